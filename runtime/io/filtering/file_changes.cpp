#include "io/filtering/file_changes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <vector>

#include "halation/error.h"

namespace halation::io {

namespace fs = std::filesystem;

void FileChanges::commit_with(OutputFile& output) const {
    if (is_empty()) {
        output.commit();
        return;
    }
    output.flush();
    const SignalPause pause;
    std::error_code error;
    // Old files are only renamed until all has succeeded. So a link is replaced, and what it leads to stays as it is.
    std::map<fs::path, fs::path> moved;
    std::vector<fs::path> made;
    const auto move_away = [&](const fs::path& path, fs::path to = {}) {
        if (moved.contains(path) || (!fs::is_regular_file(path, error) && !fs::is_symlink(path, error))) {
            return;
        }
        to = to.empty() ? path.parent_path() / fmt::format(".halation-{}-{}", gettid(), moved.size()) : to;
        if (fs::rename(path, to, error); error) {
            throw Error(Error::Kind::data, fmt::format("{}: cannot be replaced: {}", path.string(), error.message()));
        }
        moved[path] = to;
    };
    try {
        for (const fs::path& path : set_aside) {
            std::string name = path.string() + kept_suffix;
            while (fs::exists(fs::symlink_status(name, error))) {
                name += kept_suffix;
            }
            move_away(path, name);
        }
        for (const fs::path& path : removed) {
            move_away(path);
        }
        for (const auto& [path, contents] : written) {
            move_away(path);
            OutputFile file(path);
            file.write(contents);
            file.commit();
            made.push_back(path);
            if (moved.contains(path) && fs::exists(moved[path], error)) {
                fs::permissions(path, fs::status(moved[path], error).permissions(), error);
            }
        }
        output.commit();
    } catch (...) {
        for (const fs::path& path : made) {
            fs::remove(path, error);
        }
        for (const auto& [path, temporary] : moved) {
            fs::rename(temporary, path, error);
        }
        throw;
    }
    for (const auto& [path, temporary] : moved) {
        if (!set_aside.contains(path)) {
            fs::remove(temporary, error);
        }
    }
}

}  // namespace halation::io
