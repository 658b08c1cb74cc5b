#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// Which files beside an image belong to it. Some are named after its whole name, as map.tif.ovr is. Others are named
/// after its stem, as map.wld is, and may then be another file's too.
namespace halation::io {

[[nodiscard]] std::filesystem::path stem_of_image(const std::filesystem::path& image);
/// The suffixes that its world file may have, in the order in which GDAL tries them: .tfw, .tifw and .wld.
[[nodiscard]] std::vector<std::string> world_suffixes(const std::filesystem::path& image);
[[nodiscard]] std::optional<std::filesystem::path> find_world_file(const std::filesystem::path& image);
/// The other rasters that have its stem.
[[nodiscard]] std::vector<std::filesystem::path> rasters_named_like(const std::filesystem::path& image);
/// Whether shapes or a table, which may have a .prj too, have its stem.
[[nodiscard]] bool has_vectors_named_like(const std::filesystem::path& image);

/// GDAL's overviews and masks are TIFFs, but no pictures of their own.
[[nodiscard]] bool is_overview_or_mask(const std::filesystem::path& file);
/// Whether it is a side file of a raster that exists.
[[nodiscard]] bool accompanies_raster(const std::filesystem::path& file);

}  // namespace halation::io
