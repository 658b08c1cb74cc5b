#include "io/filtering/walk.h"

#include <fmt/core.h>

#include <algorithm>

#include "halation/error.h"
#include "io/filtering/side_file_names.h"
#include "io/formats/codec.h"

namespace halation::io {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Without links, dots or a closing slash.
fs::path resolved(const fs::path& path) {
    std::error_code ignored;
    const fs::path whole = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    return whole.has_filename() ? whole : whole.parent_path();
}

/// A file with an image's extension counts even if it cannot be opened, so that the failure is reported.
bool is_image(const fs::path& path) {
    const bool has_extension = find_format(path.extension().string()).has_value();
    try {
        const std::optional<Format> format = format_by_content(InputFile(path));
        // Any text may start with "P1 ".
        return format && (has_extension || (format != Format::pnm && format != Format::pfm));
    } catch (const Error&) {
        return has_extension;
    }
}

struct Walk {
    fs::path root;
    std::optional<fs::path> avoided;
    Tree tree = {};
    std::vector<fs::path> open_folders = {};

    void visit(const fs::path& relative) {
        const fs::path place = resolved(root / relative);
        if ((avoided && is_within(place, *avoided)) ||
            std::ranges::any_of(open_folders, [&](const fs::path& open) { return is_within(open, place); })) {
            return;
        }
        std::error_code error;
        std::vector<fs::path> names;
        for (fs::directory_iterator entry(root / relative, error); !error && entry != fs::directory_iterator();
             entry.increment(error)) {
            names.push_back(relative / entry->path().filename());
        }
        if (error) {
            tree.errors.push_back(fmt::format("{}: {}", (root / relative).string(), error.message()));
        }
        std::ranges::sort(names);
        open_folders.push_back(place);
        for (const fs::path& name : names) {
            const fs::file_status status = fs::status(root / name, error);
            if (fs::is_directory(status)) {
                visit(name);
            } else if (fs::is_regular_file(status) && !is_overview_or_mask(name) && is_image(root / name)) {
                tree.images.push_back(name);
            } else if (!accompanies_raster(root / name)) {
                tree.other_files.push_back(name);
            }
        }
        open_folders.pop_back();
    }
};

}  // namespace

Tree walk(const fs::path& root, const fs::path& avoided) {
    Walk state{root, is_within(resolved(root), resolved(avoided)) ? std::nullopt : std::optional(resolved(avoided))};
    state.visit({});
    return state.tree;
}

}  // namespace halation::io
