#pragma once

#include "filters/operation.h"
#include "plan/rank.h"

/// What `median` and the morphological filters share.
namespace halation {

/// `--size`, `--radius`, `--footprint` and `--anchor`.
[[nodiscard]] std::vector<FlagSyntax> footprint_flags();

/// A filter that takes one rank after another.
class RankingOperation : public Operation {
public:
    [[nodiscard]] Traits traits() const final { return {.gain = 1, .keeps_type = true, .takes_volumes = true}; }
    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const final;
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const final;

protected:
    struct Pass {
        Ranking ranking;
        bool mirrors_footprint = false;
    };

    RankingOperation(const Flags& flags, std::string_view stage, int longest_side, std::vector<Pass> passes);

private:
    [[nodiscard]] Signal ranked(PlanBuilder& plan, Signal signal, const CommonFlags& flags, bool has_gaps) const;

    [[nodiscard]] Footprint footprint(bool is_volume) const;

    std::vector<Pass> passes_;
    /// The footprint is one of these three. The first two get their depth once the input is known.
    std::optional<PerAxis> sides_;
    std::optional<double> radius_;
    Footprint given_;
    std::optional<Cell> anchor_;
};

}  // namespace halation
