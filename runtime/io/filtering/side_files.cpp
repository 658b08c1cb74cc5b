// GIS programs read overviews, masks, statistics and georeferencing from files beside an image, and trust them over the
// image. Overviews and statistics can be worked out again, so they are removed. Georeferencing and what describes the
// bands may be the only copy, so the input's is corrected for the result. What was beside an older output goes with it.
#include "io/filtering/side_files.h"

#include <unistd.h>

#include <map>
#include <mutex>
#include <set>

#include "core/words.h"
#include "io/bytes.h"
#include "io/filtering/side_file_names.h"
#include "io/formats/codec.h"
#include "io/metadata/location.h"
#include "io/metadata/maps.h"

namespace halation::io {
namespace {

namespace fs = std::filesystem;

/// Changes to small files that take effect together with an output, or not at all.
struct FileChanges {
    std::map<fs::path, std::string> written;
    std::set<fs::path> removed;
    /// These get `kept_suffix` added to their names.
    std::set<fs::path> set_aside;
    static constexpr const char* kept_suffix = ".old";

    [[nodiscard]] bool is_empty() const { return written.empty() && removed.empty() && set_aside.empty(); }
    /// Commits the output last. If anything fails, the files before it are put back.
    void commit_with(OutputFile& output) const;
};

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

/// Plans the side files of one name of the result.
class SideFilePlan {
public:
    SideFilePlan(const Derivation& derivation, fs::path result, bool is_in_place, FileChanges& changes, Notes& notes)
        : derivation_(derivation),
          result_(std::move(result)),
          is_in_place_(is_in_place),
          changes_(changes),
          notes_(notes) {
        std::error_code ignored;
        // Standard input may come from the very file that is replaced.
        knows_their_image_ = derivation.input != "-" && fs::exists(result_, ignored);
        if (is_in_place || (derivation.input != "-" && !derivation.strips && !is_array(derivation.output_format))) {
            source_ = is_in_place ? result_ : derivation.input;
        }
    }

    void make() {
        for (const char* suffix : {".ovr", ".ovr.aux.xml", ".msk.ovr", ".msk.aux.xml"}) {
            if (const std::optional<fs::path> file = find_suffixed(result_, suffix)) {
                remove(*file);
            }
        }
        plan_mask();
        plan_aux();
        plan_world_file();
        plan_projection();
        plan_uncorrectable_files();
    }

private:
    /// The header is read once more, since only images with side files need to know this.
    const Origin& origin() {
        if (origin_) {
            return *origin_;
        }
        if (derivation_.input_format == Format::npy) {
            return origin_.emplace();
        }
        const auto source = open_source(source_, {.keeps_f64 = true, .indices = Decoding::Indices::always});
        const Header header = source->page(0)->header;
        Origin& origin = origin_.emplace(header.annotations.origin);
        origin.has_converted_colours |= !header.palette.empty() && derivation_.change.from.channels > 1;
        return origin;
    }

    Placement placement() { return origin().placement.then(derivation_.change.placement); }
    bool moves_pixels() { return derivation_.change.moves_pixels() || placement() != Placement{}; }

    void note(const std::string& text) { notes_.add(result_.string(), text); }

    void write(const fs::path& file, const std::string& text) {
        if (std::error_code ignored; !fs::is_regular_file(file, ignored) || read_file(file) != text) {
            changes_.written[file] = text;
        }
    }

    void remove(const fs::path& file) {
        changes_.removed.insert(file);
        note(fmt::format("{} no longer fits it, and was removed", file.filename().string()));
    }

    void set_aside(const fs::path& file) {
        changes_.set_aside.insert(file);
        note(fmt::format("{} does not fit it, and got {} added to its name", file.filename().string(),
                         FileChanges::kept_suffix));
    }

    /// For a file that cannot be made again. It may go with the image that it described, if that is known.
    void discard(const fs::path& file) { knows_their_image_ && !is_in_place_ ? remove(file) : set_aside(file); }

    [[noreturn]] void refuse(const fs::path& file, std::string_view cause) const {
        throw Error(Error::Kind::data,
                    fmt::format("{}: {} {}; name another output", result_.string(), file.string(), cause));
    }

    /// The TIFF reader applies a mask file, and the TIFF writer stores the mask inside.
    void plan_mask() {
        const bool was_applied = derivation_.input_format == Format::tiff;
        const std::optional<fs::path> old = find_suffixed(result_, ".msk"), own = find_suffixed(source_, ".msk");
        if (own && !was_applied) {
            notes_.add(source_.string(), fmt::format("{} was not applied: only a TIFF's mask is", own->string()));
        }
        if (old && !is_in_place_) {
            discard(*old);
        } else if (old && was_applied && derivation_.output_format == Format::tiff) {
            changes_.removed.insert(*old);
            note(fmt::format("{} was removed, since the result holds its own mask", old->filename().string()));
        } else if (old && (moves_pixels() || derivation_.change.from.channels != derivation_.change.to.channels)) {
            refuse(*old, "would no longer fit the result");
        }
    }

    void plan_aux() {
        const Change& change = derivation_.change;
        const std::optional<fs::path> old = find_suffixed(result_, ".aux.xml");
        CorrectedAux aux;
        if (const std::optional<fs::path> own = find_suffixed(source_, ".aux.xml")) {
            // The TIFF reader has taken the nodata value over, and a TIFF marks its own missing samples.
            const bool was_applied = derivation_.input_format == Format::tiff;
            aux = corrected_aux(read_file(*own), origin(), change,
                                !was_applied || derivation_.output_format != Format::tiff);
            if (aux.lost_georeferencing && is_in_place_) {
                refuse(*own, "holds georeferencing that cannot be corrected");
            }
            if (aux.lost_georeferencing) {
                note(fmt::format("the georeferencing in {} cannot be corrected, and was left out", own->string()));
            }
            if (!derivation_.keeps_location && remove_aux_location(aux.text)) {
                note(location_note);
            }
            if (aux.had_nodata && !was_applied) {
                notes_.add(source_.string(),
                           fmt::format("the nodata value in {} is read only for a TIFF; give --nodata", own->string()));
            }
        }
        if (!aux.text.empty()) {
            write(old.value_or(result_.string() + ".aux.xml"), aux.text);
        } else if (old) {
            const CorrectedAux rest = is_in_place_ ? aux : corrected_aux(read_file(*old), {}, {}, true);
            (rest.is_sound && rest.text.empty()) ? remove(*old) : discard(*old);
        }
    }

    /// Whether another raster has this world file, or would take it for its own.
    [[nodiscard]] bool is_claimed(const fs::path& file) const {
        const std::string suffix = lower_case(file.extension().string());
        return std::ranges::any_of(rasters_named_like(result_), [&](const fs::path& other) {
            for (const std::string& tried : world_suffixes(other)) {
                if (tried == suffix || find_suffixed(stem_of_image(other), tried)) {
                    return tried == suffix;
                }
            }
            return false;
        });
    }

    /// The result's world file is named as the input's is, unless a file that is tried earlier has to stay.
    [[nodiscard]] fs::path world_file_name(const fs::path& own) const {
        const fs::path stem = stem_of_image(result_);
        const std::string own_suffix = lower_case(own.extension().string());
        const std::vector<std::string> suffixes = world_suffixes(result_);
        // In a batch, the rasters that share the input's .wld get results beside this one.
        const bool keeps_suffix = std::ranges::count(suffixes, own_suffix) != 0 &&
                                  (own_suffix != ".wld" || is_in_place_ || rasters_named_like(source_).empty());
        const auto name_with = [&](const std::string& suffix) {
            return find_suffixed(stem, suffix).value_or(stem.string() + suffix);
        };
        for (const std::string& suffix : suffixes) {
            const std::optional<fs::path> old = find_suffixed(stem, suffix);
            if (old && is_claimed(*old)) {
                break;
            }
            if (keeps_suffix && suffix == own_suffix && !is_claimed(name_with(suffix))) {
                return name_with(suffix);
            }
        }
        for (const std::string& suffix : suffixes) {
            if (find_suffixed(stem, suffix) || !is_claimed(name_with(suffix))) {
                return name_with(suffix);
            }
        }
        return name_with(suffixes.front());
    }

    void plan_world_file() {
        const std::optional<fs::path> own = source_.empty() ? std::nullopt : find_world_file(source_);
        const bool is_lost = own && derivation_.change.is_displaced;
        if (is_lost) {
            is_in_place_ ? refuse(*own, "would no longer fit the result")
                         : note(fmt::format("the result no longer lies on its input, so {} was left out",
                                            own->filename().string()));
        }
        const std::optional<std::string> text =
            own && !is_lost ? corrected_world_file(read_file(*own), placement()) : std::nullopt;
        if (is_in_place_ && own && (!moves_pixels() || (text && *text == read_file(*own)))) {
            return;
        }
        fs::path name;
        if (own && text) {
            name = world_file_name(*own);
            write(name, *text);
            if (changes_.written.contains(name) && is_claimed(name)) {
                refuse(name, "is the world file of another image too, and would not fit both");
            }
        }
        has_world_file_ = !name.empty();
        for (const std::string& suffix : world_suffixes(result_)) {
            const std::optional<fs::path> old = find_suffixed(stem_of_image(result_), suffix);
            if (!old || *old == name || is_array(derivation_.output_format)) {
                continue;
            }
            if (!is_claimed(*old)) {
                had_world_file_ = true;
                discard(*old);
            } else if (name.empty()) {
                note(fmt::format("{} is another image's, but programs will place this one by it too", old->string()));
            }
        }
    }

    /// The map's projection does not change. A .prj is used only together with a world file.
    void plan_projection() {
        if (is_in_place_ || (!has_world_file_ && !had_world_file_)) {
            return;
        }
        const std::optional<fs::path> old = find_suffixed(stem_of_image(result_), ".prj");
        const auto own = has_world_file_ ? find_suffixed(stem_of_image(source_), ".prj") : std::nullopt;
        const bool is_shared = old && (has_vectors_named_like(result_) || !rasters_named_like(result_).empty());
        if (own && old && is_shared && read_file(*own) != read_file(*old)) {
            refuse(*old, "is another file's, and would give the result the wrong projection");
        } else if (own) {
            write(old.value_or(stem_of_image(result_).string() + ".prj"), read_file(*own));
        } else if (old && !is_shared) {
            discard(*old);
        }
    }

    /// Satellites' polynomials, MapInfo's control points, and ERDAS's overviews and georeferencing. The last two name
    /// their image, which tells them from other files with those suffixes.
    void plan_uncorrectable_files() {
        const fs::path stem = stem_of_image(result_);
        for (const auto& [start, suffix] : {std::pair<fs::path, std::string>(stem, ".rpb"),
                                            {stem, "_rpc.txt"},
                                            {stem, ".tab"},
                                            {stem, ".aux"},
                                            {result_, ".aux"}}) {
            const std::optional<fs::path> old = find_suffixed(start, suffix);
            if (!old) {
                continue;
            }
            const std::string head = InputFile(*old).peek(0, 1 << 20);
            const bool is_its_own = suffix == ".aux" || suffix == ".tab"
                                        ? contains(lower_case(head), lower_case(result_.filename().string())) &&
                                              (head.starts_with("EHFA") || head.starts_with("!table"))
                                        : is_in_place_ || rasters_named_like(result_).empty();
            if (is_its_own && !is_in_place_) {
                set_aside(*old);
            } else if (is_its_own && (suffix == ".aux" || moves_pixels())) {
                refuse(*old, "cannot be corrected for the result");
            }
        }
    }

    const Derivation& derivation_;
    fs::path result_;
    fs::path source_;  ///< Whose side files the result gets. Empty for none.
    bool is_in_place_;
    FileChanges& changes_;
    Notes& notes_;
    /// The side files under the result's name are those of an image that is being replaced.
    bool knows_their_image_ = false;
    bool has_world_file_ = false, had_world_file_ = false;
    std::optional<Origin> origin_;
};

/// A file that is reached through links may have side files under each of its names.
std::vector<fs::path> names_of_result(const Derivation& derivation, bool is_in_place) {
    std::error_code ignored;
    const auto in_real_folder = [&](const fs::path& name) {
        return fs::weakly_canonical(fs::absolute(name, ignored).parent_path(), ignored) / name.filename();
    };
    std::vector<fs::path> names = {derivation.output};
    const auto add = [&](const fs::path& name) {
        if (!name.empty() && std::ranges::count(names, in_real_folder(name), in_real_folder) == 0) {
            names.push_back(name);
        }
    };
    if (fs::is_symlink(derivation.output, ignored)) {
        add(fs::canonical(derivation.output, ignored));
    }
    if (is_in_place && fs::is_symlink(derivation.input, ignored)) {
        add(derivation.input);
    }
    return names;
}

}  // namespace

void commit_with_side_files(OutputFile& file, const Derivation& derivation, Notes& notes) {
    const fs::path& input = derivation.input;
    std::error_code ignored;
    const bool is_file = input != "-" && fs::is_regular_file(input, ignored);
    const bool is_in_place = is_file && fs::canonical(input, ignored) == fs::canonical(derivation.output, ignored);
    if (is_file && !is_in_place && !derivation.strips && (file.is_stream() || is_array(derivation.output_format))) {
        if (const std::optional<fs::path> world = find_world_file(input)) {
            notes.add(file.name(), fmt::format("it cannot have a world file, so {} was left out", world->string()));
        }
    }
    // Two results of a batch may share a side file, as map.tif and map.png share map.prj.
    static std::mutex side_files_mutex;
    std::unique_lock lock(side_files_mutex);
    FileChanges changes;
    if (!file.is_stream()) {
        // A named pipe cannot be read twice, and is as unknown as standard input.
        Derivation known = derivation;
        known.input = is_file || input.empty() ? input : "-";
        for (const fs::path& name : names_of_result(derivation, is_in_place)) {
            SideFilePlan(known, name, is_in_place, changes, notes).make();
        }
    }
    if (changes.is_empty()) {
        lock.unlock();
    }
    changes.commit_with(file);
}

}  // namespace halation::io
