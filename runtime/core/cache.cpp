// An entry is the whole key, a digest of the bytes, and the bytes, since damaged code can crash whoever loads it. The
// bytes are native code that this process will run, so an entry that another user could have written is passed over.
#include "core/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>

namespace halation {
namespace {

namespace fs = std::filesystem;

/// Empty when there is to be no cache.
fs::path cache_folder() {
    if (const char* chosen = std::getenv("HALATION_CACHE")) {
        return chosen;
    }
    // An empty or relative value would leave a cache in whatever folder the program happens to run in.
    for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "halation"), {"HOME", ".cache/halation"}}) {
        if (const char* value = std::getenv(variable); value != nullptr && *value == '/') {
            return fs::path(value) / below;
        }
    }
    return {};
}

/// Empty unless `path` is a plain file that only this user or root can write. The open file is judged and not its
/// name, so it cannot be exchanged in between, whoever owns the folder. O_NONBLOCK keeps a named pipe from blocking.
std::string trusted_contents(const fs::path& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) {
        return {};
    }
    struct stat facts {};
    const bool is_trusted = fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) &&
                            (facts.st_uid == geteuid() || facts.st_uid == 0) &&
                            (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
    std::string contents(is_trusted ? facts.st_size : 0, '\0');
    const bool is_whole = read(file, contents.data(), contents.size()) == std::ssize(contents);
    close(file);
    return is_whole ? contents : std::string();
}

fs::path path_of(std::string_view name, const std::string& key) {
    return cache_folder() / fmt::format("{}-{}.bin", name, digest(key));
}

}  // namespace

std::string digest(std::string_view bytes) {
    return fmt::format("{:016x}", std::hash<std::string_view>{}(bytes));
}

bool has_cache() {
    return !cache_folder().empty();
}

std::string read_cached(std::string_view name, const std::string& key) {
    if (!has_cache()) {
        return {};
    }
    const std::string entry = trusted_contents(path_of(name, key));
    std::string bytes = entry.substr(std::min(entry.size(), key.size() + digest("").size()));
    return entry.starts_with(key + digest(bytes)) ? bytes : std::string();
}

/// A rename puts the entry there in one step. Containers that share the folder may have the same process numbers.
void write_cached(std::string_view name, const std::string& key, const std::string& bytes) {
    if (!has_cache()) {
        return;
    }
    const fs::path path = path_of(name, key);
    std::error_code ignored;
    if (fs::create_directories(path.parent_path(), ignored)) {
        fs::permissions(path.parent_path(), fs::perms::owner_all, ignored);
    }
    const fs::path draft = fmt::format("{}.{}-{}", path.string(), getpid(), std::random_device()());
    const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (file < 0) {
        return;
    }
    const std::string entry = key + digest(bytes) + bytes;
    const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
    if (close(file) == 0 && is_whole) {
        fs::rename(draft, path, ignored);
    }
    fs::remove(draft, ignored);
}

}  // namespace halation
