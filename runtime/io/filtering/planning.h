#pragma once

#include <string>
#include <vector>

#include "halation/files.h"
#include "io/formats/codec.h"

/// All that filtering a file needs to know about what it runs.
namespace halation::io {

/// What to do to each file.
struct Job {
    Pipeline pipeline;
    FileOptions options = {};
    /// Large enough to share among threads, and small enough to stay in the cache. Results do not depend on it.
    std::size_t band_bytes = std::size_t{2} << 20U;
};

/// What a job makes, whatever the size of its input.
struct Outcome {
    SampleType type = SampleType::u8;  ///< Where none is asked for.
    /// Where the format cannot hold that one, a program's result gets the type of its input.
    std::optional<SampleType> second_choice = {};
    bool reads_input = true;
    /// The samples are still colours or intensities, and not slopes or edges.
    bool is_picture = true;
    /// The filter has a default view of its own for unsigned types, as a gradient has.
    bool scales_itself = false;
    /// About half of the results are negative.
    bool is_signed = false;
    /// What `--nodata` puts into missing samples.
    std::optional<double> nodata = {};
};

[[nodiscard]] Outcome outcome_of(const Job& job, SampleType input);

/// How the job's input is read, for a result that goes to `output`.
[[nodiscard]] Decoding decoding_for(const Job& job, const std::filesystem::path& output);

struct PlannedFilter {
    Filter filter;
    bool has_alpha = false;  ///< In the result.
    Placement placement = {};
    /// Says that the result is probably not what was meant. Mostly empty.
    std::string hint = {};
};

/// Takes the shape, the meaning of the last channel and the nodata value from each header.
[[nodiscard]] PlannedFilter plan_filter(const Job& job, const Header& input, std::span<const Header> further,
                                        const Options& options);

}  // namespace halation::io
