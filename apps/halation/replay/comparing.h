#pragma once

#include "replay/player.h"

namespace halation::replay {

struct Difference {
    /// OpenCL's name for the samples. Empty where it is not known, and bytes are compared.
    std::string type;
    std::uint64_t samples = 0, differing = 0;
    /// Infinite between a NaN and a number. Two NaNs do not differ.
    double largest = 0;
};

/// `type` is a scalar type of OpenCL C. Any other word compares bytes.
[[nodiscard]] Difference difference_between(std::string_view one, std::string_view other, const std::string& type);

struct Comparison {
    /// For each download: the edit against the original or, without an edit, the run against the recorded one.
    std::vector<Difference> downloads;
    /// With an edit: the original against the recorded run, over all downloads.
    std::uint64_t unrepeated_samples = 0;
    /// The first launch after which a buffer differs, by its event.
    std::optional<std::size_t> first_differing_launch;
};

/// Plays the run once, with the two players in step. `edited` may be null.
[[nodiscard]] Comparison compare(const StoredRun& stored, Player& original, Player* edited);

}  // namespace halation::replay
