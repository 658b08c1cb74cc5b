#include "io/filtering/planning.h"

#include <algorithm>

#include "plan/linear_filter.h"
#include "plan/plan.h"

namespace halation::io {
namespace {

template <typename... Kinds>
bool is_any(const Stage& stage) {
    return (std::holds_alternative<Kinds>(stage.filter) || ...);
}

/// A kernel with negative weights that takes the image's mean away, and puts no bias in its place.
bool is_derivative(const Stage& stage) {
    const auto* convolve = std::get_if<Convolve>(&stage.filter);
    if (convolve == nullptr || convolve->kernel.bias > 0) {
        return false;
    }
    const LinearFilter filter = linear_filter_of(stage, false);
    const auto is_negative = [&](double weight) { return weight / filter.divisor < 0; };
    return total(convolve->kernel.weights) / filter.divisor < 0.5 &&
           std::ranges::any_of(convolve->kernel.weights, is_negative);
}

/// Each `--border crop` takes its window's reach from every side. Only these two windows can be off centre.
Placement placement_of(const Chain& chain, const Shape& input, const Shape& output) {
    Placement place{.left = (input.width - output.width) / 2.0, .top = (input.height - output.height) / 2.0};
    for (const Stage& stage : chain) {
        if (stage.border == Border::crop && is_any<Convolve, BoxBlur>(stage)) {
            const Window window = linear_filter_of(stage, false).window;
            place.left -= window.left + (window.width - 1) / 2.0;
            place.top -= window.top + (window.height - 1) / 2.0;
        }
    }
    return place;
}

}  // namespace

Outcome outcome_of(const Job& job, SampleType input) {
    check_chain(job.chain);
    Outcome outcome{.type = default_type(job.chain, input)};
    for (const Stage& stage : job.chain) {
        outcome.reads_input &= !is_any<Ramp>(stage);
        outcome.is_picture &= !is_any<Gradient, Edges>(stage);
        outcome.scales_itself |= is_any<Gradient>(stage) && outcome.type == SampleType::f32;
        const auto* convolve = std::get_if<Convolve>(&stage.filter);
        outcome.is_signed = is_derivative(stage) || (outcome.is_signed && !is_any<Gradient, Edges>(stage) &&
                                                     (convolve == nullptr || convolve->kernel.bias <= 0));
    }
    return outcome;
}

PlannedFilter plan_filter(const Job& job, const Header& input, const Options& options) {
    Chain chain = job.chain;
    bool has_alpha = input.has_alpha || job.options.assume_alpha;
    for (Stage& stage : chain) {
        if (!has_alpha && stage.alpha == Alpha::automatic) {
            stage.alpha = Alpha::separate;
        }
        has_alpha = (has_alpha || stage.alpha != Alpha::separate) && !is_any<Gradient, Edges>(stage);
    }
    PlannedFilter planned{Filter(chain, input.shape, options)};
    const Shape output = planned.filter.output_shape();
    planned.has_alpha = has_alpha && (output.channels == 2 || output.channels == 4);
    planned.placement = placement_of(chain, input.shape, output);
    if (input.annotations.nodata()) {
        planned.notes.emplace_back("samples with the nodata value were filtered like any others");
    }
    return planned;
}

}  // namespace halation::io
