#include "io/filtering/side_file_names.h"

#include <algorithm>

#include "core/words.h"
#include "io/formats/codec.h"

namespace halation::io {
namespace {

namespace fs = std::filesystem;

/// The names are tried, since to list a folder for each file of a batch would take time in the square of its size.
std::vector<fs::path> others_with_stem(const fs::path& file, std::initializer_list<const char*> suffixes) {
    std::vector<fs::path> found;
    for (const char* suffix : suffixes) {
        if (const std::optional<fs::path> other = find_suffixed(stem_of_image(file), suffix); other && *other != file) {
            found.push_back(*other);
        }
    }
    return found;
}

}  // namespace

fs::path stem_of_image(const fs::path& image) {
    return fs::path(image).replace_extension();
}

std::vector<std::string> world_suffixes(const fs::path& image) {
    const std::string extension = plain_extension(image.extension().string());
    std::vector<std::string> suffixes;
    if (extension.size() >= 2) {
        suffixes = {{'.', extension.front(), extension.back(), 'w'}, "." + extension + "w"};
    }
    if (find_format(extension) == Format::jpeg) {
        suffixes.emplace_back(".jpw");
    }
    suffixes.emplace_back(".wld");
    return suffixes;
}

std::optional<fs::path> find_world_file(const fs::path& image) {
    for (const std::string& suffix : world_suffixes(image)) {
        if (std::optional<fs::path> found = find_suffixed(stem_of_image(image), suffix); found && *found != image) {
            return found;
        }
    }
    return std::nullopt;
}

std::vector<fs::path> rasters_named_like(const fs::path& image) {
    return others_with_stem(image, {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".pnm",
                                    ".pgm", ".ppm",  ".pfm", ".gif", ".bmp",  ".jp2", ".j2k",  ".jxl",  ".sid",
                                    ".ecw", ".img",  ".bil", ".bip", ".bsq",  ".asc", ".flt",  ".ntf"});
}

bool has_vectors_named_like(const fs::path& image) {
    return !others_with_stem(image, {".shp", ".csv", ".dxf", ".dwg", ".dgn", ".las", ".laz", ".xyz"}).empty();
}

bool is_overview_or_mask(const fs::path& file) {
    const std::string extension = plain_extension(file.extension().string());
    return extension == "ovr" || extension == "msk";
}

bool accompanies_raster(const fs::path& file) {
    const std::string name = lower_case(file.filename().string());
    if (std::error_code ignored; is_overview_or_mask(file) || name.ends_with(".aux.xml")) {
        return fs::is_regular_file(stem_of_image(is_overview_or_mask(file) ? file : stem_of_image(file)), ignored);
    }
    const std::string suffix = lower_case(file.extension().string());
    return (suffix.ends_with('w') || suffix == ".wld" || suffix == ".prj") &&
           std::ranges::any_of(rasters_named_like(file), [&](const fs::path& raster) {
               return suffix == ".prj" || std::ranges::count(world_suffixes(raster), suffix) != 0;
           });
}

}  // namespace halation::io
