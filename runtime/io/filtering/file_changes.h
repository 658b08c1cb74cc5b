#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "io/files.h"

namespace halation::io {

/// Changes to small files that take effect together with an output, or not at all.
struct FileChanges {
    std::map<std::filesystem::path, std::string> written;
    std::set<std::filesystem::path> removed;
    /// These get `kept_suffix` added to their names.
    std::set<std::filesystem::path> set_aside;
    static constexpr const char* kept_suffix = ".old";

    [[nodiscard]] bool is_empty() const { return written.empty() && removed.empty() && set_aside.empty(); }
    /// Commits the output last. If anything fails, the files before it are put back.
    void commit_with(OutputFile& output) const;
};

}  // namespace halation::io
