#include "io/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "core/limits.h"
#include "halation/error.h"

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

/// Holds back Ctrl-C and its like while a temporary file has a name.
class SignalPause {
public:
    SignalPause() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    SignalPause(const SignalPause&) = delete;
    SignalPause& operator=(const SignalPause&) = delete;
    ~SignalPause() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

}  // namespace

InputFile::InputFile(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      file_(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe")) {
    struct stat facts {};
    if (!file_ || fstat(fileno(stream()), &facts) != 0) {
        fail(last_error());
    }
    if (!S_ISREG(facts.st_mode) || position() != 0) {
        File copy(std::tmpfile());
        if (!copy || !copy_rest(stream(), copy.get()) || fstat(fileno(copy.get()), &facts) != 0) {
            fail(last_error());
        }
        file_ = std::move(copy);
        seek(0);
    }
    size_ = facts.st_size;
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

std::string InputFile::peek(std::uint64_t position, std::size_t bytes) const {
    std::string head(bytes, '\0');
    head.resize(std::max<ssize_t>(0, pread(fileno(stream()), head.data(), bytes, static_cast<off_t>(position))));
    return head;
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
    if (least > static_cast<double>(size_)) {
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
        draft_.reset(std::tmpfile());
    }
    if (!draft_) {
        fail_with_errno();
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

void OutputFile::commit() {
    if (std::fflush(stream()) != 0) {
        fail_with_errno();
    }
    seek(0);
    if (!is_stream_) {
        replace_target();
        return;
    }
    const File destination(target_ == "-" ? fdopen(dup(STDOUT_FILENO), "wb") : std::fopen(target_.c_str(), "wbe"));
    if (!destination || !copy_rest(stream(), destination.get())) {
        fail_with_errno();
    }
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

}  // namespace halation::io
