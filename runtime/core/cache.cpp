// An entry is the whole key, a digest of the bytes, and the bytes, since damaged code can crash whoever loads it.
#include "core/cache.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace halation {
namespace {

namespace fs = std::filesystem;

/// Empty when there is to be no cache.
fs::path cache_folder() {
    if (const char* chosen = std::getenv("HALATION_CACHE")) {
        return chosen;
    }
    const char* caches = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    return caches != nullptr && *caches != '\0' ? fs::path(caches) / "halation"
           : home != nullptr                    ? fs::path(home) / ".cache/halation"
                                                : fs::path();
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
    std::ostringstream contents;
    contents << std::ifstream(path_of(name, key), std::ios::binary).rdbuf();
    const std::string entry = contents.str();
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
    fs::create_directories(path.parent_path(), ignored);
    const fs::path draft = fmt::format("{}.{}-{}", path.string(), getpid(), std::random_device()());
    if ((std::ofstream(draft, std::ios::binary) << key << digest(bytes) << bytes << std::flush).good()) {
        fs::rename(draft, path, ignored);
    }
    fs::remove(draft, ignored);
}

}  // namespace halation
