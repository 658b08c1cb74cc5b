#pragma once

#include "halation/files.h"
#include "io/formats/codec.h"
#include "stages/recipe.h"

/// What a pipeline and the options say about reading, filtering and writing a file.
namespace halation::io {

/// What to do to each file.
struct Job {
    Pipeline pipeline;
    FileOptions options = {};
    /// Large enough to share among threads, and small enough to stay in the cache. Results do not depend on it.
    std::size_t band_bytes = std::size_t{2} << 20U;

    [[nodiscard]] const Recipe& recipe() const { return Recipe::of(pipeline); }
    /// By `--type`, or else by a program's `output` line.
    [[nodiscard]] std::optional<SampleType> chosen_type() const {
        return options.filter.type ? options.filter.type : recipe().declared_type();
    }
    /// Throws a usage error unless the options have a file for each `input` line of a program, and no other.
    void check_further_images() const;
};

/// With `keeps_format`, an output whose extension names no format gets the input's.
void run_job(const Job& job, const std::filesystem::path& input, const std::filesystem::path& output,
             bool keeps_format);

/// Where pages go.
struct Target {
    std::filesystem::path path;
    std::string extension;  ///< A plain one, or empty where the input's format is kept.
    Format format = Format::png;

    /// The format is that of `options.format`, or of the path's extension, or else `fallback`.
    [[nodiscard]] static Target of(const std::filesystem::path& path, const FileOptions& options,
                                   std::optional<Format> fallback = {});
    [[nodiscard]] std::string name() const { return path == "-" ? "standard output" : path.string(); }
};

[[nodiscard]] int threads_of(const FileOptions& options);
[[nodiscard]] Decoding decoding_of(const FileOptions& options);
[[nodiscard]] Encoding encoding_of(const FileOptions& options);
/// A note for each option that was given but has no effect on an output of that format.
[[nodiscard]] std::vector<std::string> unused_options(const FileOptions& options, Format format);

/// How the job's input is read, for a result that goes to `output`.
[[nodiscard]] Decoding decoding_for(const Job& job, const std::filesystem::path& output);

}  // namespace halation::io
