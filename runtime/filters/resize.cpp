#include <array>

#include "core/limits.h"
#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/methods.h"
#include "plan/transposes.h"

namespace halation {
namespace {

using ResampleFilter = Resample::Filter;

enum class FilterName { lanczos, cubic, linear, box, nearest };
constexpr std::array filters = {ResampleFilter::lanczos, ResampleFilter::cubic, ResampleFilter::linear,
                                ResampleFilter::box, ResampleFilter::nearest};

}  // namespace

template <>
constexpr auto names<FilterName> = std::to_array<std::string_view>({"lanczos", "cubic", "linear", "box", "nearest"});

namespace {

int checked_side(std::string_view flag, int side) {
    require(side >= 1, fmt::format("{} must be 1 or more, not {}", flag, side));
    require(side <= max_image_side, fmt::format("{} {} is past the limit of {} a side", flag, side, max_image_side));
    return side;
}

/// The fraction that was meant, such as 3/20 for 0.15, so that a length of exactly one half more is rounded up.
LengthRule scaled_by(double scale) {
    require(scale >= 1.0 / max_image_side && scale <= max_image_side,
            fmt::format("--scale must be above 0, and from 1/{0} to {0}, not {1}", max_image_side, scale));
    // The convergents of its continued fraction.
    std::array<double, 2> numerators = {1, std::floor(scale)};
    std::array<double, 2> denominators = {0, 1};
    for (double rest = scale - std::floor(scale); rest > 0;) {
        const double whole = std::floor(1 / rest);
        if (whole * denominators[1] + denominators[0] > 2 * max_image_side) {
            break;
        }
        rest = 1 / rest - whole;
        numerators = {numerators[1], whole * numerators[1] + numerators[0]};
        denominators = {denominators[1], whole * denominators[1] + denominators[0]};
    }
    return {0, 0, static_cast<std::int64_t>(numerators[1]), static_cast<std::int64_t>(denominators[1])};
}

Reach reach_of(ResampleFilter filter, int from, int to) {
    return {.size = static_cast<int>(filter), .group = to, .stride = from, .is_scaled = true};
}

class ResizeFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"resize",
                "Shrink or enlarge",
                "  halation resize in.jpg out.jpg --width 1600\n"
                "  halation resize *.jpg --out-dir thumbnails --fit 256x256\n"
                "  halation resize mask.png large.png --scale 4 --filter nearest",
                {{"--width", "W", "Alone, it keeps the proportions"},
                 {"--height", "H", "Alone, it keeps the proportions"},
                 {"--scale", "F", "Multiply both sides by F"},
                 {"--fit", "WxH", "Shrink until it fits, and keep the proportions"},
                 {"--filter", "NAME", "lanczos (default), cubic, linear, box or nearest"}}};
    }

    explicit ResizeFilter(const Flags& flags) {
        for (const char* side : {"--width", "--height"}) {
            flags.exclude(side, "--scale");
            flags.exclude(side, "--fit");
        }
        flags.exclude("--scale", "--fit");
        step_.filter = filters.at(static_cast<std::size_t>(flags.name("--filter", FilterName::lanczos)));
        if (const std::optional<double> scale = flags.number("--scale")) {
            step_.width_rule = step_.height_rule = scaled_by(*scale);
        } else if (flags.has("--fit")) {
            const auto [width, height] = parse_size("--fit", flags.text("--fit"));
            step_.width_rule = {checked_side("--fit", width), checked_side("--fit", height), 1, 1};
            step_.height_rule = {height, width, 1, 1};
        } else {
            require(flags.has("--width") || flags.has("--height"),
                    "resize needs --width W, --height H, --scale F or --fit WxH");
            const auto side = [&](const std::string& flag) {
                return flags.has(flag) ? checked_side(flag, parse_integer(flag, flags.text(flag))) : 0;
            };
            const int width = side("--width");
            const int height = side("--height");
            step_.width_rule = {width, width == 0 ? height : 0, 0, 1};
            step_.height_rule = {height, height == 0 ? width : 0, 0, 1};
        }
    }

    [[nodiscard]] Traits traits() const override {
        return {.gain = gain(), .commutes_with_luma = true, .moves_samples = step_.filter == ResampleFilter::nearest};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        const bool blends = step_.filter != ResampleFilter::nearest;
        const bool weighs = blends && weighs_by_alpha(input, flags);
        const bool linear = blends && flags.linear;
        const int colours = colours_of(input, flags);
        const SampleType type = type_for(plan, input, goal);
        const SampleType stored = plan.type(input.value);
        const bool is_read_as_it_is =
            !weighs && !linear && type == SampleType::f32 && (stored == SampleType::u8 || stored == SampleType::u16);
        const bool stays_bytes = is_read_as_it_is && stored == SampleType::u8 && goal.type == stored && goal.rounds() &&
                                 first_axis(plan, input.value) == FirstAxis::both && !goal.is_unrounded &&
                                 (!blends || goal.tolerance >= Resample::error_in_bytes);
        int value =
            add_resized(plan, is_read_as_it_is ? input.value : add_light(plan, input, colours, linear, weighs, type),
                        stays_bytes ? stored : type);
        if (weighs) {
            const Term alpha = sample(value, colours);
            // Negative weights can take alpha below 0, and a later stage would then weigh by that.
            const auto term = [&](int channel) {
                return channel == colours ? max(0, alpha) : select(alpha <= 0, 0, sample(value, channel) / alpha);
            };
            value = add_by_channel(plan, input.channels(), false, term, type, "divide by alpha");
        }
        Signal output = described(plan, input, linear ? add_encoded(plan, value, colours, input) : value);
        output.hides_colour = input.hides_colour && !weighs;
        return weighs && output.may_be_negative ? unbounded(output) : output;
    }

    /// Divides by the weight that is left, and gives a gap where that is less than half. `--fill` takes those from a
    /// filter without negative weights, since a sum of weights near 0 would make any number.
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        if (step_.filter == ResampleFilter::nearest) {
            return Operation::plan_with_gaps(plan, input, flags, goal);
        }
        const SampleType type = type_for(plan, input, in_floats(goal));
        const auto add_mean = [&](ResampleFilter filter, double least_share) {
            const auto add_sums = [&](int of) { return add_resized(plan, plan.convert(of, type), type, filter); };
            return add_mean_of_present(plan, input, {.flags = flags, .add_sums = add_sums, .least_share = least_share});
        };
        // Exactly half stays valid, however its sum is rounded.
        int value = add_mean(step_.filter, flags.fills && !overshoots() ? 0 : 0.5 - float_tolerance);
        if (flags.fills && overshoots()) {
            const Term filled = sample(add_mean(ResampleFilter::linear, 0));
            value = plan.each_sample(select(is_gap(sample(value)), filled, sample(value)), type, "fill the gaps");
        }
        return described(plan, input, value);
    }

    [[nodiscard]] std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& /*flags*/,
                                                   int gradient) const override {
        return add_transposed(plan, gradient, step_.filter, input.value);
    }

private:
    enum class FirstAxis { both, x, y };

    [[nodiscard]] bool overshoots() const { return step_.filter >= ResampleFilter::cubic; }
    /// With taps dropped at an edge, the sizes of Lanczos's weights sum to nearly 1.7 along each axis.
    [[nodiscard]] double gain() const { return overshoots() ? 3 : 1; }

    [[nodiscard]] static Step step_for(const PlanBuilder& plan, int value, Resample resample) {
        const Shape from = plan.shape(value);
        const ResampleFilter filter = resample.filter;
        resample.width = halation_length_by(&resample.width_rule, from.width, from.height);
        resample.height = halation_length_by(&resample.height_rule, from.height, from.width);
        plan.check_limits({resample.width, resample.height, from.channels});
        return {resample,
                {{value, reach_of(filter, from.width, resample.width), reach_of(filter, from.height, resample.height)}},
                {resample.width, resample.height, from.channels},
                plan.is_nominal() ? "resize" : fmt::format("resize to {}x{}", resample.width, resample.height)};
    }

    int add_resized(PlanBuilder& plan, int value, SampleType type, std::optional<ResampleFilter> filter = {}) const {
        const auto add = [&](int of, Resample resample) {
            resample.filter = filter.value_or(step_.filter);
            Step step = step_for(plan, of, resample);
            step.shape.type = type;
            return plan.add(std::move(step));
        };
        const FirstAxis first = first_axis(plan, value);
        if (first == FirstAxis::both) {
            return add(value, step_);
        }
        constexpr LengthRule same = {0, 0, 1, 1};
        const Resample across{.width_rule = step_.width_rule, .height_rule = same};
        const Resample down{.width_rule = same, .height_rule = step_.height_rule};
        const int shrunk = add(value, first == FirstAxis::x ? across : down);
        plan.store_whole(shrunk);
        return add(shrunk, first == FirstAxis::x ? down : across);
    }

    /// Where one side shrinks much and the other grows much, one step would make far more than either image holds, or
    /// make the same sums again for each tile. Code for any size can only tell that from the output's proportions.
    [[nodiscard]] FirstAxis first_axis(const PlanBuilder& plan, int value) const {
        const std::int64_t width = step_.width_rule.own_limit, height = step_.height_rule.own_limit;
        if (width == 0 || height == 0 || step_.width_rule.other_limit != 0) {
            return FirstAxis::both;
        }
        const Shape from = plan.shape(value);
        const auto swaps = [&](std::int64_t short_side, int from_long, std::int64_t long_side, int from_short) {
            return plan.is_nominal() ? long_side >= 16 * short_side
                                     : from_long >= 4 * short_side && long_side / 4 >= from_short;
        };
        return swaps(width, from.width, height, from.height)   ? FirstAxis::x
               : swaps(height, from.height, width, from.width) ? FirstAxis::y
                                                               : FirstAxis::both;
    }

    /// f32, unless the sums are so long or the samples so large that its rounding would show.
    [[nodiscard]] SampleType type_for(const PlanBuilder& plan, const Signal& input, const Goal& goal) const {
        if (step_.filter == ResampleFilter::nearest) {
            return exact_real(plan.type(input.value), goal.real);
        }
        // Only a scale says how long the sums are at any size. But f32 is enough for bytes up to 80,000 taps.
        const bool has_scale = step_.width_rule.numerator != 0 && step_.width_rule.own_limit == 0;
        if (plan.is_nominal() && !has_scale) {
            return input.white == white_of(SampleType::u8) ? goal.real : SampleType::f64;
        }
        const Operand taps = step_for(plan, input.value, step_).operands.front();
        const double error = error_of_f32_sum(taps.x.cells() + taps.y.cells());
        const double allowed = input.is_bounded() && goal.tolerance > 0 && !input.has_alpha
                                   ? goal.tolerance / input.largest
                                   : float_tolerance;
        return error > std::max(allowed, is_float(goal.type) ? float_tolerance : 0) ? SampleType::f64 : goal.real;
    }

    [[nodiscard]] Signal described(const PlanBuilder& plan, Signal signal, int value) const {
        signal.placement.step_x *= 1.0 * plan.shape(signal.value).width / plan.shape(value).width;
        signal.placement.step_y *= 1.0 * plan.shape(signal.value).height / plan.shape(value).height;
        signal.value = value;
        signal.largest *= gain();
        signal.noise = signal.noise * gain() + (signal.is_bounded() ? signal.largest * error_of_f32_sum(1) : 0);
        signal.may_be_negative = signal.may_be_negative || overshoots();
        return signal;
    }

    Resample step_;
};

}  // namespace

FilterKind resize_filter() {
    return filter_kind<ResizeFilter>();
}

}  // namespace halation
