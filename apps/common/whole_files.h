#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "io/files.h"

namespace halation {

[[nodiscard]] inline std::string read_file(const std::filesystem::path& path) {
    io::InputFile file(path);
    std::string bytes(file.size(), '\0');
    file.read(bytes.data(), bytes.size());
    return bytes;
}

/// Without the byte-order mark that Windows editors add, and OpenCL compilers refuse.
[[nodiscard]] inline std::string read_text_file(const std::filesystem::path& path) {
    std::string text = read_file(path);
    return text.starts_with("\uFEFF") ? text.substr(3) : text;
}

/// The file appears whole or not at all.
inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
    io::OutputFile file(path);
    file.write(bytes.data(), bytes.size());
    file.commit();
}

}  // namespace halation
