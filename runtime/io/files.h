#pragma once

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace halation::io {

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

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

/// The regular file whose name is `start` and then `suffix`, in lower case or else in capitals.
[[nodiscard]] std::optional<std::filesystem::path> find_suffixed(const std::filesystem::path& start,
                                                                 std::string suffix);
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

/// A file that can be read anywhere and whose size is known. A pipe is first copied to a temporary file, unless it is
/// live: then it can only be read in order, and `peek` knows only its first bytes, which have been taken from it.
class InputFile {
public:
    /// Decides from the first three bytes of a pipe whether it stays live.
    using StaysLive = bool (*)(std::string_view);

    explicit InputFile(const std::filesystem::path& path, StaysLive stays_live = nullptr);

    [[nodiscard]] bool is_live() const { return !live_head_.empty(); }
    /// Whether `path` leads to this file.
    [[nodiscard]] bool is_at(const std::filesystem::path& path) const;
    [[nodiscard]] std::FILE* stream() const { return file_.get(); }
    [[nodiscard]] const std::string& name() const { return name_; }
    /// Empty for standard input.
    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] std::uint64_t position() const;
    void seek(std::uint64_t position);
    /// Throws when the file ends first.
    void read(void* to, std::size_t bytes);
    /// The same without moving, so that threads can share the file.
    void read_at(std::uint64_t position, void* to, std::size_t bytes) const;
    /// Up to `bytes` from `position` on, without moving.
    [[nodiscard]] std::string peek(std::uint64_t position, std::size_t bytes) const;

    /// These throw data errors that name the file.
    [[noreturn]] void fail(const std::string& cause) const;
    void check_size(std::int64_t width, std::int64_t height, std::int64_t channels) const;
    /// Refuses a header that promises more than the file can hold, before memory is spent on it.
    void require_bytes(double least) const;

private:
    std::string name_;
    std::filesystem::path path_;
    File file_;
    std::uint64_t size_ = 0;
    std::string live_head_;
};

/// Collects a file that has no name yet, so that nothing is left of it if the process fails or is killed.
class OutputFile {
public:
    explicit OutputFile(const std::filesystem::path& path);

    [[nodiscard]] std::FILE* stream() const { return draft_.get(); }
    [[nodiscard]] const std::string& name() const { return name_; }
    /// It is a pipe or a device.
    [[nodiscard]] bool is_stream() const { return is_stream_; }
    void write(const void* from, std::size_t bytes);
    void write(std::string_view bytes) { write(bytes.data(), bytes.size()); }
    void seek(std::uint64_t position);
    /// Throws if what has been written does not fit the disk.
    void flush();
    /// Sends a pipe or device what has been written, and then what `write_more` writes, without collecting that first.
    /// A file still gets nothing before `commit`.
    void deliver(const std::function<void()>& write_more = [] {});
    /// Replaces the file, or the file that a link points to, in one step. A pipe or device is written to.
    void commit();

    [[noreturn]] void fail(const std::string& cause) const;
    [[noreturn]] void fail_with_errno() const;

private:
    void replace_target();

    std::string name_;
    std::filesystem::path target_;
    File draft_;
    File destination_;  ///< A pipe or device, once it is open.
    bool is_stream_ = false;
    bool draft_is_beside_target_ = false;
};

/// Bytes that wait in a temporary file for their place in an output, so that they take no memory.
class Spool {
public:
    /// Failures are reported as the output's.
    explicit Spool(const OutputFile& output) : output_(output) {}

    [[nodiscard]] std::uint64_t size() const { return size_; }
    void append(std::string_view bytes);
    [[nodiscard]] std::string read(std::uint64_t position, std::size_t bytes) const;

private:
    const OutputFile& output_;
    File file_;
    std::uint64_t size_ = 0;
};

}  // namespace halation::io
