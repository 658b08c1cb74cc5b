#include "io/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <vector>

#include "core/limits.h"
#include "halation/error.h"
#include "io/bytes.h"

namespace halation::io {
namespace {

namespace fs = std::filesystem;

std::string last_error() {
    return std::generic_category().message(errno);
}

File unnamed_file_in(const fs::path& folder) {
    const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    return File(descriptor < 0 ? nullptr : fdopen(descriptor, "w+b"));
}

bool copy_rest(std::FILE* from, std::FILE* to) {
    std::vector<char> block(1 << 18);
    while (const std::size_t count = std::fread(block.data(), 1, block.size(), from)) {
        if (std::fwrite(block.data(), 1, count, to) != count) {
            return false;
        }
    }
    return std::ferror(from) == 0 && std::fflush(to) == 0;
}

/// With a pipe's usual 64 KiB, a video frame takes a hundred switches between processes. Other files refuse this.
void widen_pipe(std::FILE* pipe) {
    fcntl(fileno(pipe), F_SETPIPE_SZ, 1 << 20);
}

/// In the folder TMPDIR, which `std::tmpfile` ignores. It has no name, so it is gone once it is closed.
File temporary_file() {
    const char* const chosen = std::getenv("TMPDIR");
    const fs::path folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string name = folder / "halation-XXXXXX";
    const SignalPause pause;
    File file(fdopen(mkostemp(name.data(), O_CLOEXEC), "w+b"));
    if (!file) {
        throw Error(Error::Kind::data,
                    fmt::format("cannot make a temporary file in {}; set TMPDIR to another folder", folder.string()));
    }
    unlink(name.c_str());
    return file;
}

}  // namespace

std::optional<fs::path> find_suffixed(const fs::path& start, std::string suffix) {
    std::error_code ignored;
    if (!start.empty() && !fs::is_regular_file(start.string() + suffix, ignored)) {
        std::ranges::transform(suffix, suffix.begin(), [](unsigned char letter) { return std::toupper(letter); });
    }
    const fs::path path = start.string() + suffix;
    return !start.empty() && fs::is_regular_file(path, ignored) ? std::optional(path) : std::nullopt;
}

std::string read_file(const fs::path& path) {
    const InputFile file(path);
    return file.peek(0, file.size());
}

InputFile::InputFile(const fs::path& path, StaysLive stays_live)
    : name_(path == "-" ? "standard input" : path.string()),
      path_(path == "-" ? fs::path() : path),
      file_(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe")) {
    struct stat facts {};
    if (!file_ || fstat(fileno(stream()), &facts) != 0) {
        fail(last_error());
    }
    if (!S_ISREG(facts.st_mode) || position() != 0) {
        std::string head(3, '\0');
        head.resize(std::fread(head.data(), 1, head.size(), stream()));
        if (stays_live != nullptr && stays_live(head)) {
            live_head_ = head;
            widen_pipe(stream());
            return;
        }
        File copy = temporary_file();
        if (std::fwrite(head.data(), 1, head.size(), copy.get()) != head.size() || !copy_rest(stream(), copy.get()) ||
            fstat(fileno(copy.get()), &facts) != 0) {
            fail(std::ferror(copy.get()) != 0 ? "cannot be copied to a temporary file: " + last_error() : last_error());
        }
        file_ = std::move(copy);
        seek(0);
    }
    size_ = facts.st_size;
}

bool InputFile::is_at(const fs::path& path) const {
    struct stat mine {};
    struct stat other {};
    return path != "-" && fstat(fileno(stream()), &mine) == 0 && stat(path.c_str(), &other) == 0 &&
           mine.st_dev == other.st_dev && mine.st_ino == other.st_ino;
}

std::uint64_t InputFile::position() const {
    return ftello(stream());
}

void InputFile::seek(std::uint64_t position) {
    if (fseeko(stream(), static_cast<off_t>(position), SEEK_SET) != 0) {
        fail(last_error());
    }
}

void InputFile::read(void* to, std::size_t bytes) {
    if (std::fread(to, 1, bytes, stream()) != bytes) {
        fail(std::ferror(stream()) != 0 ? last_error() : "the file is cut off");
    }
}

void InputFile::read_at(std::uint64_t position, void* to, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
        const ssize_t count = position > size_ ? 0
                                               : pread(fileno(stream()), static_cast<char*>(to) + done, bytes - done,
                                                       static_cast<off_t>(position + done));
        if (count <= 0) {
            fail(count < 0 ? last_error() : "the file is cut off");
        }
        done += count;
    }
}

std::string InputFile::peek(std::uint64_t position, std::size_t bytes) const {
    if (is_live()) {
        return std::string(slice(live_head_, position, bytes));
    }
    std::string part(position < size_ ? std::min(bytes, size_ - position) : 0, '\0');
    read_at(position, part.data(), part.size());
    return part;
}

void InputFile::fail(const std::string& cause) const {
    throw Error(Error::Kind::data, fmt::format("{}: {}", name_, cause));
}

void InputFile::check_size(std::int64_t width, std::int64_t height, std::int64_t channels) const {
    try {
        halation::check_size(width, height, channels);
    } catch (const Error& error) {
        fail(error.what());
    }
}

void InputFile::require_bytes(double least) const {
    if (!is_live() && least > static_cast<double>(size_)) {
        fail(fmt::format("the file is cut off: its header promises more pixels than {} bytes can hold", size_));
    }
}

OutputFile::OutputFile(const fs::path& path) : name_(path == "-" ? "standard output" : path.string()), target_(path) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    is_stream_ = path == "-" || fs::is_other(status);
    if (!is_stream_) {
        constexpr int most_links = 40;
        for (int links = 0; fs::is_symlink(target_, ignored); ++links) {
            if (links == most_links) {
                fail("too many levels of symbolic links");
            }
            target_ = target_.parent_path() / fs::read_symlink(target_, ignored);
        }
        const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
        if (fs::is_directory(status) || !target_.has_filename()) {
            fail("this is a folder; name a file, or use --out-dir");
        }
        if (access(folder.c_str(), W_OK) != 0 || (fs::exists(status) && access(target_.c_str(), W_OK) != 0)) {
            fail_with_errno();
        }
        draft_ = unnamed_file_in(folder);
        draft_is_beside_target_ = draft_ != nullptr;
    }
    // Not every file system has unnamed files.
    if (!draft_) {
        draft_ = temporary_file();
    }
}

void OutputFile::write(const void* from, std::size_t bytes) {
    if (std::fwrite(from, 1, bytes, stream()) != bytes) {
        fail_with_errno();
    }
}

void OutputFile::seek(std::uint64_t position) {
    if (fseeko(stream(), static_cast<off_t>(position), SEEK_SET) != 0) {
        fail_with_errno();
    }
}

void OutputFile::deliver(const std::function<void()>& write_more) {
    if (!is_stream_) {
        write_more();
        return;
    }
    if (!destination_) {
        destination_.reset(target_ == "-" ? fdopen(dup(STDOUT_FILENO), "wb") : std::fopen(target_.c_str(), "wbe"));
        if (!destination_) {
            fail(errno == EINVAL ? "cannot be written: it is closed" : "cannot be written: " + last_error());
        }
        widen_pipe(destination_.get());
    }
    seek(0);
    if (!copy_rest(stream(), destination_.get()) || ftruncate(fileno(stream()), 0) != 0) {
        fail_with_errno();
    }
    seek(0);
    std::swap(draft_, destination_);
    write_more();
    flush();
    std::swap(draft_, destination_);
}

void OutputFile::flush() {
    if (std::fflush(stream()) != 0) {
        fail_with_errno();
    }
}

void OutputFile::commit() {
    flush();
    seek(0);
    is_stream_ ? deliver() : replace_target();
}

void OutputFile::replace_target() {
    const SignalPause pause;
    const fs::path named = target_.parent_path() / fmt::format(".halation-{}", gettid());
    const std::string unnamed = fmt::format("/proc/self/fd/{}", fileno(stream()));
    bool done =
        draft_is_beside_target_ && linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, named.c_str(), AT_SYMLINK_FOLLOW) == 0;
    if (!done) {
        File copy(std::fopen(named.c_str(), "wbxe"));
        done = copy && copy_rest(stream(), copy.get()) && std::fclose(copy.release()) == 0;
    }
    if (struct stat old{}; done && stat(target_.c_str(), &old) == 0) {
        // Only root may give a file away, and other users still get their file.
        std::ignore = chown(named.c_str(), old.st_uid, old.st_gid);
        chmod(named.c_str(), old.st_mode & 0777U);
    }
    if (!done || std::rename(named.c_str(), target_.c_str()) != 0) {
        const std::string cause = last_error();
        unlink(named.c_str());
        fail("cannot be written: " + cause);
    }
}

void OutputFile::fail(const std::string& cause) const {
    throw Error(Error::Kind::data, fmt::format("{}: {}", name_, cause));
}

void OutputFile::fail_with_errno() const {
    fail("cannot be written: " + last_error());
}

void Spool::append(std::string_view bytes) {
    if (!file_) {
        file_ = temporary_file();
    }
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() || std::fflush(file_.get()) != 0) {
        output_.fail_with_errno();
    }
    size_ += bytes.size();
}

std::string Spool::read(std::uint64_t position, std::size_t bytes) const {
    std::string part(bytes, '\0');
    if (bytes > 0 &&
        pread(fileno(file_.get()), part.data(), bytes, static_cast<off_t>(position)) != static_cast<ssize_t>(bytes)) {
        output_.fail_with_errno();
    }
    return part;
}

}  // namespace halation::io
