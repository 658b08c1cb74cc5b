#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halation/filter.h"

namespace halation::files {

/// What to do to each file. Notes, hints, progress and `verbose` output go to standard error.
struct Job {
    Chain chain = {};
    /// For each stage, whether `--alpha` was written. Missing entries count as false.
    std::vector<bool> alpha_given = {};
    /// `type` is set only by `--type`. For `opencl` without a device, one is opened for the whole job.
    Options options = {};
    std::string format = {};  ///< An extension, or empty.
    std::optional<int> quality = {};
    std::optional<int> compression = {};
    bool strip = false;
    bool verbose = false;
};

/// Either path may be "-". Throws `Error`, and then leaves `output` as it was.
void filter_file(const Job& job, const std::string& input, const std::string& output);

/// For a chain that starts with a ramp.
void generate_file(const Job& job, int width, int height, const std::string& output);

/// Makes `directory` and goes on past bad files, with an error line for each. Returns how many there were.
/// Throws before it starts if the job itself is at fault or two inputs would get one name.
[[nodiscard]] int filter_batch(const Job& job, std::span<const std::string> inputs, const std::string& directory);

}  // namespace halation::files
