// Canny's detector: blur, take the Sobel magnitude, keep its ridges, sort them into weak and strong, and keep the weak
// ones that are joined to strong ones. As in OpenCV, magnitudes outside the image are 0, and of two equal neighbours
// the upper or left one wins.
#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/slopes.h"

namespace halation {
namespace {

/// The magnitudes of a picture, or their squares, and how to compare them with thresholds.
struct Strength {
    int value;
    bool is_squared;

    [[nodiscard]] Tuned of(const Tuned& magnitude) const { return is_squared ? magnitude * magnitude : magnitude; }
};

struct Thresholds {
    Term low, high;
};

/// High is the magnitude that 85% of the pixels stay under, but at least a tenth of the largest, so that the noise in
/// a flat drawing is no edge. Low is 0.4 of it.
Thresholds add_automatic_thresholds(PlanBuilder& plan, const Strength& strength, double noise) {
    constexpr int rows = PartialHistograms::rows;
    const int histograms =
        plan.add({PartialHistograms{},
                  {{strength.value, whole_axis, {.size = rows, .stride = rows}, Border::constant, NAN}},
                  {PartialHistograms::bins, divide_up(plan.shape(strength.value).height, rows), 1, SampleType::u32},
                  fmt::format("count the magnitudes in every {} rows", rows),
                  {.has_fixed_width = true, .row_divisor = rows}});
    const int levels = plan.add({Quantile{0.85},
                                 {{histograms, whole_axis, whole_axis}},
                                 {1, 1, 2, SampleType::f32},
                                 "choose thresholds from the histogram",
                                 {.has_fixed_width = true, .has_fixed_height = true}});
    const Term least =
        max(statistic(levels, 1) * parameter("least_share", strength.of(0.1)), parameter("noise", strength.of(noise)));
    const Term high = max(statistic(levels, 0), least);
    return {high * parameter("low_share", strength.of(0.4)), high};
}

/// Whether the centre of a 3x3 window of strengths is the largest along the direction of its slopes.
Term is_ridge(const Operand& strengths, const Slopes& slopes) {
    const auto near = [&](int dx, int dy) { return read(strengths, 1 + dx, 1 + dy); };
    const Term here = near(0, 0);
    const Term x = widened(slopes.x);
    const Term y = widened(slopes.y);
    constexpr double tan_22_5 = 0.41421356237309503;
    const Term is_level = abs(y) < abs(x) * tan_22_5;
    const Term is_upright = abs(x) < abs(y) * tan_22_5;
    const Term falls = equal(x < 0, y < 0);
    const Term before =
        select(is_level, near(-1, 0), select(is_upright, near(0, -1), select(falls, near(-1, -1), near(1, -1))));
    const Term after =
        select(is_level, near(1, 0), select(is_upright, near(0, 1), select(falls, near(1, 1), near(-1, 1))));
    return here > before && (here > after || ((is_level || is_upright) && here >= after));
}

class EdgesFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"edges",
                "Canny's edge detector",
                "  halation edges in.jpg out.png\n  halation edges in.png out.png --low 50 --high 150",
                {{"--sigma", "S", "Blur first (default 1.4)"},
                 {"--low", "L", "An edge continues above this Sobel magnitude"},
                 {"--high", "H", "An edge starts above this one (default: both from the histogram)"}}};
    }

    explicit EdgesFilter(const Flags& flags)
        : sigma_(flags.has("--sigma") ? flags.sigmas(1).x() : 1.4),
          low_(flags.adjustable("--low")),
          high_(flags.adjustable("--high")) {
        require(low_.has_value() == high_.has_value(), "give both --low and --high, or neither");
        const Adjustable low = low_.value_or(0), high = high_.value_or(0);
        check_not_negative("--low", low.least);
        check_not_negative("--high", high.least);
        flags.require_order(low, high, false, fmt::format("--low {} is above --high {}", low.least, high.most));
    }

    [[nodiscard]] Traits traits() const override {
        return {.result = Result::mask, .takes_luma = true, .is_signed = false, .has_tuned_window = sigma_.varies()};
    }

    [[nodiscard]] std::vector<std::string> results_of_a_colour() const override {
        return {"255 on an edge, and else 0"};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& /*goal*/) const override {
        const Brightness brightness = blurred_brightness(plan, input, flags);
        const bool of_bytes = plan.type(brightness.signal.value) == SampleType::u8 &&
                              holds(SampleType::u8, brightness.window.border_value);
        const int samples = of_bytes ? brightness.signal.value : plan.convert(brightness.signal.value, SampleType::f32);
        const auto sobel = [&](const Operand& window) {
            return slopes_of(window, Read::own_channel, {1, 2}, of_bytes);
        };

        // Squares save a root, where they can neither overflow nor vanish.
        const bool is_squared = brightness.signal.largest < 1e17 && brightness.signal.largest > 1e-6;
        Operand window = brightness.window.on(samples);
        const Slopes slopes = sobel(window);
        const Strength strength{
            plan.each_sample(is_squared ? slopes.squared_magnitude() : apply(Op::hypot, {slopes.x, slopes.y}),
                             SampleType::f32, "Sobel magnitude"),
            is_squared};
        const auto given = [&](const char* name, const Tuned& magnitude) {
            return parameter(name, lesser_of(3e38, strength.of(magnitude * brightness.scale)));
        };
        const Thresholds thresholds = low_ && high_
                                          ? Thresholds{given("low", *low_), given("high", *high_)}
                                          : add_automatic_thresholds(plan, strength, 16 * brightness.signal.noise);

        // Cropping leaves the pixels whose neighbours all have a magnitude.
        Signal output{.white = 255,
                      .ranges = {{255}},
                      .placement = brightness.signal.placement,
                      .largest = 255,
                      .may_be_negative = false};
        const bool crops = flags.border == Border::crop;
        const Window around = Window::centred(3, 3, crops ? Border::crop : Border::constant);
        output.crop_by(around);
        window.x.first += crops ? 1 : 0;
        window.y.first += crops ? 1 : 0;
        const Term here = read(around.on(strength.value), 1, 1);
        const Term rank = select(is_ridge(around.on(strength.value), sobel(window)),
                                 select(here > thresholds.high, 2, here > thresholds.low), 0);
        const int classes =
            plan.convert(plan.each_sample(rank, SampleType::f32, "sort ridges into weak and strong"), SampleType::u8);
        output.value = plan.add({Hysteresis{},
                                 {{classes, whole_axis, whole_axis}},
                                 plan.shape(classes),
                                 "keep weak edges that touch strong ones"});
        return output;
    }

    /// The window is the blur's, with a pixel more on each side for the slopes and one for the ridges.
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        const int side = Gaussian::blur(sigma_, input.came_as_bytes).count() + 4;
        return spoiled(plan, Operation::plan_with_gaps(plan, input, flags, goal), input,
                       flags.bordered(Window::centred(side, side)), true);
    }

private:
    /// With the 3x3 window for its slopes.
    [[nodiscard]] Brightness blurred_brightness(PlanBuilder& plan, const Signal& input,
                                                const CommonFlags& flags) const {
        if (sigma_.most == 0) {
            return add_brightness(plan, input, {flags, Window::centred(3, 3)});
        }
        const Gaussian taps = Gaussian::blur(sigma_, input.came_as_bytes);
        const LinearFilter blur = LinearFilter::of_gaussians(taps, taps);
        Brightness brightness = add_brightness(plan, input, {flags, blur.window});
        const Placement placement = brightness.signal.placement;
        brightness.signal = plan_linear_stage(plan, brightness.signal,
                                              {.filter = blur,
                                               .flags = {brightness.window.border, brightness.window.border_value},
                                               .is_decided_on = true},
                                              {});
        brightness.signal.placement = placement;
        brightness.window = flags.bordered(Window::centred(3, 3));
        brightness.window.border_value = brightness_of_border(input, flags) * brightness.scale;
        brightness.signal.crop_by(brightness.window);
        return brightness;
    }

    static double brightness_of_border(const Signal& input, const CommonFlags& flags) {
        const double value = flags.bordered({}).border_value;
        const bool weighted = input.has_alpha && (flags.alpha == Alpha::automatic || flags.alpha == Alpha::weighted);
        return (flags.linear ? decoded(value, input) : value) * (weighted ? value / input.white : 1);
    }

    Adjustable sigma_;
    std::optional<Adjustable> low_;
    std::optional<Adjustable> high_;
};

}  // namespace

FilterKind edges_filter() {
    return filter_kind<EdgesFilter>();
}

}  // namespace halation
