#pragma once

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>
#include <string>
#include <string_view>

#include "io/files.h"

namespace halation {

using io::read_file;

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

/// For files that belong together. All are written before any is replaced, so a full disk leaves the old set whole.
inline void write_files(const std::map<std::filesystem::path, std::string>& files) {
    std::list<io::OutputFile> drafts;
    for (const auto& [path, bytes] : files) {
        drafts.emplace_back(path).write(bytes);
        drafts.back().flush();
    }
    std::ranges::for_each(drafts, &io::OutputFile::commit);
}

}  // namespace halation
