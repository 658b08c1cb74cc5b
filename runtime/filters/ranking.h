#pragma once

#include "filters/operation.h"
#include "plan/rank.h"

/// What `median` and the morphological filters share.
namespace halation {

/// `--size`, `--radius`, `--footprint` and `--anchor`.
[[nodiscard]] std::vector<FlagSyntax> footprint_flags();
[[nodiscard]] Footprint footprint_of(const Flags& flags, std::string_view stage, int longest_side);

/// A filter that takes one rank after another.
class RankingOperation : public Operation {
public:
    [[nodiscard]] Traits traits() const final { return {.gain = 1, .keeps_type = true}; }
    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const final;
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const final;

protected:
    struct Pass {
        Footprint footprint;
        Ranking ranking;
    };

    explicit RankingOperation(std::vector<Pass> passes) : passes_(std::move(passes)) {}

private:
    [[nodiscard]] Signal ranked(PlanBuilder& plan, Signal signal, const CommonFlags& flags, bool has_gaps) const;

    std::vector<Pass> passes_;
};

}  // namespace halation
