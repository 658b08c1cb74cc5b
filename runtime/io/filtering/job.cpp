#include "io/filtering/job.h"

#include "core/threads.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

/// Labels that are only moved stay labels, wherever the output can hold their palette.
Decoding::Indices indices_for(const Job& job, const std::filesystem::path& output) {
    using enum Decoding::Indices;
    const FileOptions& options = job.options;
    if (options.indices || job.recipe().takes_indices()) {
        return always;
    }
    const bool has_view = options.filter.view != View::automatic && options.filter.view != View::raw;
    if (!job.recipe().moves_samples() || has_view || job.chosen_type().value_or(SampleType::u8) != SampleType::u8) {
        return never;
    }
    // An output that names no format gets the input's.
    const Format format =
        find_format(options.format.empty() ? output.extension().string() : options.format).value_or(Format::png);
    return format == Format::png ? always : format == Format::tiff ? if_opaque : never;
}

}  // namespace

void Job::check_further_images() const {
    std::vector<std::string> given;
    for (const auto& [name, path] : options.further_images) {
        require(path != "-",
                fmt::format("--with {}: this image is read once for each page, so it must be a file", name));
        given.push_back(name);
    }
    recipe().check_further(given, "FILE");
}

Target Target::of(const std::filesystem::path& path, const FileOptions& options, std::optional<Format> fallback) {
    const bool is_named = !options.format.empty();
    Target target{path, plain_extension(is_named ? options.format : path.extension().string())};
    target.format = !is_named && fallback && !find_format(target.extension)
                        ? *fallback
                        : format_by_extension(target.extension, is_named ? "--format" : path.string());
    return target;
}

int threads_of(const FileOptions& options) {
    require(options.filter.threads >= 0, fmt::format("--threads must be 0 or more, not {}", options.filter.threads));
    return options.filter.threads > 0 ? options.filter.threads : usable_processors();
}

Decoding decoding_of(const FileOptions& options) {
    check_axes(options.axes);
    require(!options.page || (*options.page >= 0 && !options.all_pages),
            "--pages takes one page's number, counted from 0, or 'all'");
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

Decoding decoding_for(const Job& job, const std::filesystem::path& output) {
    Decoding decoding = decoding_of(job.options);
    decoding.keeps_f64 = decoding.applies_masks = true;
    decoding.indices = indices_for(job, output);
    return decoding;
}

}  // namespace halation::io
