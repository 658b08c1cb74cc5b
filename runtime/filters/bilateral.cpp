#include <numbers>

#include "driver/weights.h"
#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/rank.h"

namespace halation {
namespace {

constexpr int longest_radius = 64;

class BilateralFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"bilateral",
                "Smooth, but keep edges",
                "  halation bilateral in.jpg out.jpg --sigma 3 --range 30",
                {{"--sigma", "S", "The spatial sigma, in pixels"},
                 {"--range", "R", "The range sigma, in sample values; differences are summed over the colours"},
                 {"--radius", "N", "Where it is cut off (default: 2 sigma)"}}};
    }

    explicit BilateralFilter(const Flags& flags) : range_(flags.adjustable("--range").value_or(0)) {
        require(flags.has("--sigma") && flags.has("--range"),
                "bilateral needs --sigma S and --range R, such as --sigma 3 --range 30");
        spatial_ = {flags.sigmas(1).x(), 2, flags.integer("--radius")};
        require(range_.least > 0, fmt::format("--range must be above 0, not {}", range_.least));
        const int radius = spatial_.given_radius.value_or(spatial_.count() / 2);
        check_not_negative("--radius", radius);
        require(radius <= longest_radius,
                fmt::format("bilateral's radius of {} is past the limit of {}{}", radius, longest_radius,
                            flags.has("--radius") ? "" : "; give a smaller --sigma, or --radius"));
        disk_ = Footprint::disk(spatial_.radius().value);
    }

    [[nodiscard]] Traits traits() const override {
        return {.has_tuned_window = !spatial_.has_one_radius(), .mixes_channels = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        Signal signal = input;
        Window window = flags.bordered(disk_.window);
        signal.crop_by(window);
        signal.admit(window.border_value);
        if (flags.linear) {
            pad_constant_border(plan, signal, window, goal.real);
        }
        const SampleType type = type_for(signal, goal);
        const int colours = colours_of(signal, flags);
        const bool weighs = weighs_by_alpha(signal, flags);
        const Operand own = window.anchor_on(signal.value);
        // A clear pixel has no weight as a neighbour, but as a centre its colour would pick the neighbours that count.
        signal.value = weighs ? add_visible(plan, signal, 0, type) : signal.value;
        signal.hides_colour = signal.hides_colour && !weighs;
        const int light = weighs ? add_light(plan, signal, colours, flags.linear, false, type)
                                 : add_colours_alone(plan, signal, colours, flags, type);
        const bool reads_bytes = plan.type(signal.value) == SampleType::u8 && type == SampleType::f32 &&
                                 !flags.linear && (colours == 1 || colours == 3) && colours == signal.channels() &&
                                 holds(SampleType::u8, window.border_value);
        signal.value = reads_bytes && allows_fixed_point(goal) ? add_means(plan, signal.value, window, false)
                                                               : add_means(plan, light, window, weighs);
        signal.value = flags.linear ? add_encoded(plan, signal.value, colours, signal) : signal.value;
        signal.value = !weighs && colours < signal.channels() ? with_alpha_of(plan, signal.value, own) : signal.value;
        return weighs && signal.may_be_negative ? unbounded(signal) : signal;
    }

    /// A pixel with a gap has no weight. As a centre, it is compared by the plain mean of its neighbours.
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        Signal signal = input;
        Window window = flags.bordered(disk_.window);
        signal.crop_by(window);
        signal.value = window.border == Border::constant ? plan.pad(signal.value, window) : signal.value;
        const Operand own = window.anchor_on(signal.value);
        signal.value = weighs_by_alpha(signal, flags) ? add_visible(plan, signal, 0, goal.real) : signal.value;
        const LinearFilter spatial = LinearFilter::of_gaussians(spatial_, spatial_);
        const CommonFlags filling{.border = window.border == Border::crop ? Border::clamp : window.border,
                                  .alpha = Alpha::separate,
                                  .fills = true};
        const int guess = plan_linear_stage_with_gaps(plan, signal, {spatial, filling}, in_floats(goal)).value;

        const int colours = colours_of(signal, flags);
        Term weight = weighs_by_alpha(signal, flags) ? sample(signal.value, colours) : 1;
        for (int channel = 0; channel < signal.channels(); ++channel) {
            weight = select(is_gap(sample(signal.value, channel)), 0, weight);
        }
        const auto filled = [&](int channel) {
            if (channel == colours) {
                return weight;
            }
            const Term present = sample(signal.value, channel);
            const Term level =
                select(is_gap(present), select(is_gap(sample(guess, channel)), 0, sample(guess, channel)), present);
            return flags.linear ? decoded(level, signal) : level;
        };
        const int means =
            add_means(plan, add_by_channel(plan, colours + 1, false, filled, goal.real, "fill the gaps"), window, true);
        const auto result = [&](int channel) {
            const Term fallback = read(window.anchor_on(guess), 0, 0, channel);
            if (channel == colours) {
                return flags.alpha == Alpha::keep ? read(own, 0, 0, channel) : sample(means, channel);
            }
            const Term mean = flags.linear ? encoded(sample(means, channel), signal) : sample(means, channel);
            return select(sample(means, colours) > 0, mean, fallback);
        };
        signal.value = add_by_channel(plan, signal.channels(), false, result, goal.real, "drop the weights");
        signal.value = flags.fills ? signal.value : keep_gaps(plan, signal.value, own);
        return signal;
    }

private:
    /// An f32 weight is good to a few parts in a million.
    static SampleType type_for(const Signal& input, const Goal& goal) {
        return goal.rounds() && input.is_bounded() && input.largest > 0x1p17 ? SampleType::f64 : goal.real;
    }

    /// A weight in fixed point is off by up to 0.3%, and half a unit. The first moves a mean by up to 0.4 of a level,
    /// and the second by more with each cell. Outside these ranges a distance has too few steps, or a scale too few
    /// bits.
    [[nodiscard]] bool allows_fixed_point(const Goal& goal) const {
        const int radius = disk_.window.width / 2;
        return radius >= 1 && radius <= Bilateral::most_byte_radius && range_.least >= 4 && range_.most <= 1000 &&
               0.4 + 0.003 * disk_.count() <= goal.tolerance;
    }

    int add_means(PlanBuilder& plan, int value, const Window& window, bool weighs) const {
        const bool is_for_bytes = plan.type(value) == SampleType::u8;
        const SampleType type = is_for_bytes ? SampleType::f32 : plan.type(value);
        const int colours = plan.shape(value).channels - (weighs ? 1 : 0);
        const bool is_prebuilt = type == SampleType::f32 && (colours == 3 || (colours == 1 && !weighs));
        const Tuned range_scale = lesser_of(1e37, std::sqrt(std::numbers::log2e / 2) / range_);
        // A distance past the farthest has no weight left, which is why that one may stand for it.
        const Tuned scale = range_scale * 0x1p13, farthest = lesser_of(3 * 255, rounded_down(32767 / scale) + 1);
        const Tuned whole_scale = rounded_down(65535 / farthest),
                    fine_scale = rounded_down(scale / whole_scale * 0x1p16);
        const auto for_bytes = [&](const Tuned& number) { return is_for_bytes ? static_cast<int>(number.value) : 0; };
        Bilateral step{.fixed_colours = is_prebuilt ? colours : 0,
                       .weighs = weighs,
                       .range_scale = range_scale.value,
                       .cell_count = disk_.count(),
                       .cells = Numbers(2 * disk_.cells.size()),
                       .exponents = Numbers(disk_.cells.size()),
                       .is_for_bytes = is_for_bytes,
                       .farthest = for_bytes(farthest),
                       .whole_scale = for_bytes(whole_scale),
                       .fine_scale = for_bytes(fine_scale)};
        const int most = disk_.window.width / 2;
        halation_disk_cells(step.cells.data(), most, most);
        halation_disk_exponents(step.exponents.data(), most, most, spatial_.sigma.value);

        const int means = plan.add(step, {window.on(value)}, type, "bilateral " + window.size());
        const Tuned radius = spatial_.radius();
        plan.tune(means, "cells",
                  rule_of_call(radius.varies(), "halation_disk_cells", {new_table(step.cells.size()), most, radius}));
        plan.tune(means, "exponents",
                  rule_of_call(radius.varies(), "halation_disk_exponents",
                               {new_table(step.exponents.size()), most, radius, spatial_.sigma}));
        plan.tune(means, "range_scale", range_scale.rule);
        plan.tune(means, "farthest", farthest.rule);
        plan.tune(means, "whole_scale", whole_scale.rule);
        plan.tune(means, "fine_scale", fine_scale.rule);
        return means;
    }

    Gaussian spatial_;
    Adjustable range_;
    Footprint disk_;
};

}  // namespace

FilterKind bilateral_filter() {
    return filter_kind<BilateralFilter>();
}

}  // namespace halation
