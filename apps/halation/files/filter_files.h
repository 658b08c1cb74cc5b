#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halation/filter.h"
#include "halation/io.h"
#include "text/stage_syntax.h"

namespace halation::files {

/// What to do to each file. Notes, hints, progress and `verbose` output go to standard error.
struct Job {
    std::vector<WrittenStage> written = {};
    Chain chain = {};
    /// `type` is set only by `--type`.
    Options options = {};
    std::string format = {};  ///< An extension, or empty.
    io::WriteOptions encoding = {};
    bool strip = false;
    bool verbose = false;
    /// Large enough to share among threads, and small enough to stay in the cache. Results do not depend on it.
    std::size_t band_bytes = std::size_t{2} << 20U;
};

/// Either path may be "-". Throws `Error`, and then leaves `output` as it was.
void filter_file(const Job& job, const std::string& input, const std::string& output, bool shows_progress = true);

/// For a chain that starts with a ramp.
void generate_file(const Job& job, int width, int height, const std::string& output);

/// Makes `directory` and goes on past bad files, with an error line for each. Returns how many there were.
/// Throws before it starts if two inputs would get one name.
[[nodiscard]] int filter_batch(const Job& job, std::span<const std::string> inputs, const std::string& directory);

}  // namespace halation::files
