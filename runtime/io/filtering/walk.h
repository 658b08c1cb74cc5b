#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace halation::io {

/// What a folder's tree holds. The paths are relative to it, and sorted.
struct Tree {
    std::vector<std::filesystem::path> images;
    std::vector<std::filesystem::path> other_files;  ///< Without the side files of images.
    std::vector<std::string> errors;                 ///< One line for each folder that cannot be listed.
};

/// Follows links, but not to a folder that it is already within, and stays out of `avoided` unless it starts there.
[[nodiscard]] Tree walk(const std::filesystem::path& root, const std::filesystem::path& avoided);

}  // namespace halation::io
