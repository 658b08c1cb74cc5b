#include "io/filtering/planning.h"

#include "stages/recipe.h"

namespace halation::io {

Outcome outcome_of(const Job& job, SampleType input) {
    const Recipe& recipe = Recipe::of(job.pipeline);
    const Result result = recipe.result();
    return {.type = recipe.default_type(input),
            .second_choice = recipe.program ? std::optional(input) : std::nullopt,
            .reads_input = recipe.reads_input(),
            .is_picture = result != Result::slopes && result != Result::mask,
            .scales_itself = result == Result::slopes,
            .is_signed = recipe.is_signed()};
}

PlannedFilter plan_filter(const Job& job, const Header& input, std::span<const Header> further,
                          const Options& options) {
    const auto meaning_of = [&](const Header& header) {
        return InputMeaning{header.has_alpha ? LastChannel::alpha : LastChannel::data, header.annotations.nodata()};
    };
    std::vector<FurtherImage> others;
    for (const Header& header : further) {
        others.push_back({header.shape, meaning_of(header)});
    }
    PlannedFilter planned{job.pipeline.plan(input.shape, options, meaning_of(input), others)};
    planned.has_alpha = planned.filter.output_meaning().has_alpha;
    const auto [left, top, step_x, step_y] = planned.filter.output_meaning().placement;
    planned.placement = {left, top, step_x, step_y};
    return planned;
}

}  // namespace halation::io
