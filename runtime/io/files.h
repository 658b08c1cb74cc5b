#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace halation::io {

struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// A file that can be read anywhere and whose size is known. A pipe is first copied to a temporary file.
class InputFile {
public:
    explicit InputFile(const std::filesystem::path& path);

    [[nodiscard]] std::FILE* stream() const { return file_.get(); }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] std::uint64_t position() const;
    void seek(std::uint64_t position);
    /// Throws when the file ends first.
    void read(void* to, std::size_t bytes);
    /// Up to `bytes` from `position` on, without moving.
    [[nodiscard]] std::string peek(std::uint64_t position, std::size_t bytes) const;

    /// These throw data errors that name the file.
    [[noreturn]] void fail(const std::string& cause) const;
    void check_size(std::int64_t width, std::int64_t height, std::int64_t channels) const;
    /// Refuses a header that promises more than the file can hold, before memory is spent on it.
    void require_bytes(double least) const;

private:
    std::string name_;
    File file_;
    std::uint64_t size_ = 0;
};

/// Collects a file that has no name yet, so that nothing is left of it if the process fails or is killed.
class OutputFile {
public:
    explicit OutputFile(const std::filesystem::path& path);

    [[nodiscard]] std::FILE* stream() const { return draft_.get(); }
    [[nodiscard]] const std::string& name() const { return name_; }
    void write(const void* from, std::size_t bytes);
    void seek(std::uint64_t position);
    /// Replaces the file, or the file that a link points to, in one step. A pipe or device is written to.
    void commit();

    [[noreturn]] void fail(const std::string& cause) const;
    [[noreturn]] void fail_with_errno() const;

private:
    void replace_target();

    std::string name_;
    std::filesystem::path target_;
    File draft_;
    bool is_stream_ = false;
    bool draft_is_beside_target_ = false;
};

}  // namespace halation::io
