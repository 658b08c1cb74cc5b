#include <algorithm>
#include <cmath>

#include "halation/error.h"
#include "plan/geometry.h"
#include "plan/routes.h"

namespace halation {
namespace {

Alpha resolve_alpha(const Signal& input, const Stage& stage, const LinearFilter& filter) {
    if (!input.has_alpha) {
        return Alpha::separate;
    }
    const bool has_negative_weight = filter.negative_gain() > 0 || filter.sharpen;
    const bool sums_to_zero = std::abs(filter.sum()) <= 1e-12 * filter.gain();
    if (stage.alpha == Alpha::weighted && sums_to_zero) {
        throw Error(Error::Kind::usage, "--alpha weighted divides by the kernel's sum, which is 0; use --alpha keep");
    }
    if (stage.alpha == Alpha::automatic) {
        return has_negative_weight || sums_to_zero ? Alpha::keep : Alpha::weighted;
    }
    return stage.alpha;
}

/// A constant border has to be weighted by its own alpha like any pixel, so it is made part of the image first.
void make_border_part_of_image(PlanBuilder& plan, Signal& input, Window& window) {
    const bool in_bytes = plan.layout(input.value).element == Element::u8 && holds(Element::u8, window.border_value);
    const int source = in_bytes ? input.value : plan.convert(input.value, Element::f32);
    Layout padded = plan.layout(source);
    padded.width += window.width - 1;
    padded.height += window.height - 1;
    input.value = plan.add({in_bytes ? "dense_fixed" : "dense",
                            "add the constant border",
                            {{source, RowWindow{window.top, 1, Border::constant}}},
                            {{"kernel_width", 1},
                             {"kernel_height", 1},
                             {"left", window.left},
                             {"top", window.top},
                             {"border", static_cast<int>(Border::constant)},
                             {"border_value", window.border_value},
                             {"bias", 0},
                             {"offset", 0},
                             {"scale", 1}},
                            {{"weights", {1}}}},
                           padded);
    window.border = Border::crop;
    window.border_value = 0;
}

void update_ranges(Signal& signal, const LinearStage& stage) {
    const std::size_t filtered = signal.ranges.size() - (signal.has_alpha && stage.alpha != Alpha::separate ? 1 : 0);
    const double reach = std::max(stage.filter.positive_gain(), stage.filter.negative_gain());
    for (ChannelRange& range : std::span(signal.ranges).first(filtered)) {
        range.reach *= reach > 0 ? reach : 1;
        range.is_signed = range.is_signed || stage.filter.negative_gain() > 0;
    }
}

}  // namespace

bool fits_local_memory(const Window& window, int channels, int bytes, int passes) {
    // A column has up to a word of padding.
    const int rows = passes * (gpu_tile_rows + 4 / bytes) + std::max(window.height - 1, least_gpu_margin);
    const int items = gpu_tile_samples + (window.width - 1) * channels;
    return items <= gpu_most_items && items * rows * bytes <= gpu_local_bytes - 64;
}

Signal plan_linear_stage(PlanBuilder& plan, Signal input, const Stage& stage, bool input_is_u8, const Goal& goal) {
    LinearStage resolved{linear_filter_of(stage, input_is_u8), Alpha::separate, stage.linear};
    resolved.alpha = resolve_alpha(input, stage, resolved.filter);
    LinearFilter& filter = resolved.filter;
    update_ranges(input, resolved);
    if (resolved.alpha == Alpha::weighted && filter.window.border_value != 0) {
        make_border_part_of_image(plan, input, filter.window);
    }

    const Element element = plan.layout(input.value).element;
    const bool owes_same_bytes = input_is_u8 && goal.is_integer() && !stage.linear && filter.is_small();
    if (owes_same_bytes && filter.sharpen && filter.sharpen->threshold == 0) {
        filter = filter.with_sharpening_folded();
    }
    if (resolved.alpha == Alpha::weighted) {
        filter = filter.with_small_weights_kept();
    }
    if (element == Element::u8 && goal.is_plain(Element::u8) && !stage.linear && resolved.alpha != Alpha::weighted) {
        if (const std::optional<int> result = plan_in_bytes(plan, input.value, filter)) {
            input.value = resolved.alpha != Alpha::keep
                              ? *result
                              : plan.add_with_original({"keep_alpha", "copy alpha", {{*result}}, {{"scale", 1}}},
                                                       input.value, filter.window);
            return input;
        }
    }
    if (const std::optional<Signal> result = plan_exactly(plan, input, resolved, goal)) {
        return *result;
    }
    input.value = owes_same_bytes && resolved.alpha == Alpha::weighted && !filter.sharpen
                      ? plan_repeatably(plan, input.value, filter)
                      : plan_in_floats(plan, input, resolved, goal);
    return input;
}

}  // namespace halation
