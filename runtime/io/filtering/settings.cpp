#include "io/filtering/settings.h"

#include <fmt/core.h>

#include "core/threads.h"
#include "halation/error.h"
#include "io/numbers.h"

namespace halation::io {

Target Target::of(const std::filesystem::path& path, const FileOptions& options, std::optional<Format> fallback) {
    const bool is_named = !options.format.empty();
    Target target{path, plain_extension(is_named ? options.format : path.extension().string())};
    target.format = !is_named && fallback && !find_format(target.extension)
                        ? *fallback
                        : format_by_extension(target.extension, is_named ? "--format" : path.string());
    return target;
}

int threads_of(const FileOptions& options) {
    if (options.filter.threads < 0) {
        throw Error(Error::Kind::usage, fmt::format("--threads must be 0 or more, not {}", options.filter.threads));
    }
    return options.filter.threads > 0 ? options.filter.threads : usable_processors();
}

Decoding decoding_of(const FileOptions& options) {
    check_axes(options.axes);
    if (options.page && (*options.page < 0 || options.all_pages)) {
        throw Error(Error::Kind::usage, "--pages takes one page's number, counted from 0, or 'all'");
    }
    return {.axes = options.axes, .keeps_f64 = options.filter.type && kind_of(*options.filter.type) == doubles};
}

Encoding encoding_of(const FileOptions& options) {
    check_axes(options.axes);
    return {.quality = options.quality != 0 ? options.quality : 90,
            .compression = options.compression,
            .lossless = options.lossless,
            .progressive = options.progressive,
            .threads = threads_of(options),
            .axes = options.axes};
}

std::vector<std::string> unused_options(const FileOptions& options, Format format) {
    using enum Format;
    std::vector<std::string> notes;
    const auto note = [&](bool is_unused, std::string_view flag, std::string_view concern) {
        if (is_unused) {
            notes.push_back(fmt::format("{} concerns only {}, and was not used", flag, concern));
        }
    };
    const bool is_lossy = format == jpeg || (format == webp && !options.lossless);
    note(options.quality != 0 && !is_lossy, "--quality", "JPEG and lossy WebP");
    note(options.compression && format != png && format != tiff, "--compression", "PNG and TIFF");
    note(options.lossless && format != webp, "--lossless", "WebP");
    note(options.progressive && format != jpeg, "--progressive", "JPEG");
    note(options.keep_location && options.strip, "--keep-location", "a result without --strip");
    return notes;
}

}  // namespace halation::io
