#pragma once

#include <span>

#include "halation/files.h"
#include "io/formats/codec.h"
#include "stages/recipe.h"

/// From what a file says about its samples to what a filter is asked for.
namespace halation::io {

/// What to do to each file.
struct Job {
    Pipeline pipeline;
    FileOptions options = {};
    /// Large enough to share among threads, and small enough to stay in the cache. Results do not depend on it.
    std::size_t band_bytes = std::size_t{2} << 20U;

    [[nodiscard]] const Recipe& recipe() const { return Recipe::of(pipeline); }
};

/// How the job's input is read, for a result that goes to `output`.
[[nodiscard]] Decoding decoding_for(const Job& job, const std::filesystem::path& output);

/// It has the shape and the meaning of each image, and the job's view.
[[nodiscard]] PlanRequest request_for(const Job& job, const Header& input, std::span<const Header> further);

}  // namespace halation::io
