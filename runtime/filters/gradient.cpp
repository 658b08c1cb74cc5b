#include <algorithm>
#include <array>
#include <numbers>

#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/slopes.h"
#include "plan/transposes.h"

namespace halation {
namespace {

using Component = Gradient::Component;

constexpr int most_components = 4;

/// The smoothing across the difference, by `Gradient::Operator`.
struct Weights {
    double side, centre;

    [[nodiscard]] double sum() const { return 2 * side + centre; }
};
constexpr std::array<Weights, 4> smoothings = {{{1, 2}, {3, 10}, {1, 1}, {0, 1}}};

class GradientFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"gradient",
                "Image gradient (Sobel, Scharr, Prewitt)",
                "  halation gradient in.png out.png --view color\n  halation gradient in.png out.npy --component x,y",
                {{"--operator", "NAME", "sobel (default), scharr, prewitt or central"},
                 {"--sigma", "S", "Gaussian derivatives in place of an operator; a slope of 1 gives 1"},
                 {"--component", "LIST", "magnitude (default), x, y or angle; a list gives a channel each"},
                 {"--per-channel", "", "The gradient of each channel, not of luma"}}};
    }

    explicit GradientFilter(const Flags& flags)
        : operator_(flags.name("--operator", Gradient::Operator::sobel)), per_channel_(flags.has("--per-channel")) {
        const std::string names = flags.has("--component") ? flags.text("--component") : "magnitude";
        for (const std::string_view name : split(names, ",")) {
            components_.push_back(parse_name<Component>("--component", name));
        }
        require(std::ssize(components_) <= most_components,
                fmt::format("--component takes 1 to {} names", most_components));
        flags.exclude("--operator", "--sigma");
        if (flags.has("--sigma")) {
            const Adjustable sigma = flags.sigmas(1).x();
            require(
                sigma.least >= least_derivative_sigma,
                fmt::format("--sigma must be at least {} for a gradient, not {}", least_derivative_sigma, sigma.least));
            const Gaussian smooth{sigma}, steep{.sigma = sigma, .order = 1};
            derivatives_ = {LinearFilter::of_gaussians(steep, smooth), LinearFilter::of_gaussians(smooth, steep)};
        }
    }

    [[nodiscard]] Traits traits() const override {
        const bool has_angle = std::ranges::count(components_, Component::angle) != 0;
        return {.result = Result::slopes,
                .gain = has_angle ? HUGE_VAL : 3 * step_response(),
                .takes_luma = !per_channel_,
                .is_signed = false,
                .has_tuned_window = is_tuned(),
                .mixes_channels = components_.size() > 1,
                .takes_given_numbers = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        const std::vector<Component> components =
            goal.view == View::color ? std::vector{Component::magnitude, Component::angle} : components_;
        const bool is_exact =
            input.came_as_bytes && goal.rounds() && !flags.linear && derivatives_.empty() &&
            std::ranges::all_of(components, [](Component c) { return c == Component::x || c == Component::y; });
        const SampleType type = type_for(input, flags, goal, is_exact);
        const Brightness brightness = add_brightness(plan, input, {flags, window(), per_channel_, type});
        const int channels = brightness.signal.channels();
        require(goal.view != View::color || channels == 1, "--view color draws one gradient; leave out --per-channel");

        const bool of_bytes = plan.type(brightness.signal.value) == SampleType::u8 && type == SampleType::f32 &&
                              holds(SampleType::u8, brightness.window.border_value) && derivatives_.empty();
        const bool needs_one_slope = components == std::vector{Component::x} || components == std::vector{Component::y};
        const std::function<Slopes(int)> slopes_in =
            derivatives_.empty() ? add_operator(plan, brightness, of_bytes, needs_one_slope, type)
                                 : add_derivatives(plan, brightness, components,
                                                   {.type = type, .real = type, .is_bit_exact = goal.is_bit_exact});
        const bool divides_later = is_exact && brightness.scale != 1;
        const Term unit = parameter("unit", divides_later ? 1 : 1 / brightness.scale);

        Signal output = brightness.signal;
        output.ranges.clear();
        std::vector<Term> results;
        for (int channel = 0; channel < channels; ++channel) {
            const Slopes slopes = slopes_in(components.size() == 1 ? Read::own_channel : channel);
            for (const Component component : components) {
                const Term value = component_of(slopes, component, of_bytes, components.size() == 1);
                const bool is_angle = component == Component::angle;
                const Term scaled = of_bytes ? value : value * unit;
                results.push_back(is_angle ? value : flags.linear ? encoded(scaled, input) : scaled);
                output.ranges.push_back(
                    is_angle ? ChannelRange{std::numbers::pi, true, true}
                             : ChannelRange{input.ranges[channel].reach * (is_tuned() ? NAN : step_response()),
                                            component != Component::magnitude});
            }
        }
        const std::string description =
            fmt::format("{} gradient", derivatives_.empty() ? name_of(operator_) : "Gaussian");
        output.value = components.size() == 1 ? plan.each_sample(results.front(), type, description)
                                              : plan.each_pixel(results, type, description);
        if (divides_later) {
            output.value = plan.each_sample(exact_quotient(sample(output.value), 0, brightness.scale), type, "divide");
        }
        output.largest = std::max(4.0, output.largest * 3 * step_response() / brightness.scale);
        output.noise *= 3 * step_response() / brightness.scale;
        output.may_be_negative = true;
        return output;
    }

    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        return spoiled(plan, Operation::plan_with_gaps(plan, input, flags, goal), input, flags.bordered(window()),
                       !per_channel_);
    }

    [[nodiscard]] std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                                   int gradient) const override {
        const SampleType type = plan.type(gradient);
        const Brightness brightness = add_brightness(plan, unbounded(input), {flags, window(), per_channel_, type});
        const std::function<Slopes(int)> slopes_in =
            derivatives_.empty() ? add_operator(plan, brightness, false, false, type)
                                 : add_derivatives(plan, brightness, components_, {.type = type, .real = type});
        std::optional<Term> sum;
        for (const Component axis : {Component::x, Component::y}) {
            const Component other = axis == Component::x ? Component::y : Component::x;
            if (std::ranges::count(components_, other) < std::ssize(components_)) {
                const int of_slope = add_gradient_of_slope(plan, axis, slopes_in, gradient);
                const Term own = sample(add_transposed(plan, of_slope, filter_along(axis, flags), input.value));
                sum = sum ? *sum + own : own;
            }
        }
        const int of_brightness = plan.each_sample(sum.value(), type, "gradient backwards");
        if (per_channel_ || input.channels() == 1) {
            return of_brightness;
        }
        std::vector<Term> colours(input.channels(), 0);
        for (int channel = 0; channel < 3; ++channel) {
            colours[channel] = sample(of_brightness, 0) * luma_of([&](int each) { return each == channel ? 1 : 0; }, 1);
        }
        return plan.each_pixel(colours, type, "luma backwards");
    }

    [[nodiscard]] std::vector<std::string> results_of_a_colour() const override {
        constexpr std::array words = {"the gradient's magnitude", "the slope along x", "the slope along y",
                                      "the gradient's angle in radians"};
        std::vector<std::string> results(components_.size());
        std::ranges::transform(components_, results.begin(),
                               [&](Component each) { return words.at(static_cast<std::size_t>(each)); });
        return results;
    }

private:
    [[nodiscard]] bool is_tuned() const { return !derivatives_.empty() && derivatives_.front().has_tuned_taps(); }

    [[nodiscard]] Window window() const {
        return derivatives_.empty() ? Window::centred(3, 3) : derivatives_.front().window;
    }

    /// The slope at a step of 1.
    [[nodiscard]] double step_response() const {
        return derivatives_.empty() ? weights().sum() : derivatives_.front().positive_gain();
    }

    /// These two return the slopes of a channel.
    std::function<Slopes(int)> add_operator(PlanBuilder& plan, const Brightness& brightness, bool of_bytes,
                                            bool needs_one_slope, SampleType type) const {
        const Operand cells =
            brightness.window.on(of_bytes ? brightness.signal.value : plan.convert(brightness.signal.value, type));
        const Smoothing smoothing{parameter("side", weights().side), parameter("centre", weights().centre)};
        return [=](int channel) {
            return of_bytes && needs_one_slope ? byte_slopes_by_rows(cells, channel, smoothing)
                                               : slopes_of(cells, channel, smoothing, of_bytes);
        };
    }

    std::function<Slopes(int)> add_derivatives(PlanBuilder& plan, const Brightness& brightness,
                                               const std::vector<Component>& components, const Goal& goal) const {
        const auto along = [&](Component axis) {
            const CommonFlags flags{brightness.window.border, brightness.window.border_value};
            return plan_linear_stage(plan, brightness.signal, {derivatives_.at(axis == Component::x ? 0 : 1), flags},
                                     goal)
                .value;
        };
        // A slope that no component needs is stood in for by the other.
        const auto is_only = [&](Component axis) {
            return std::ranges::count(components, axis) == std::ssize(components);
        };
        const int x = along(is_only(Component::y) ? Component::y : Component::x);
        const int y = is_only(Component::x) || is_only(Component::y) ? x : along(Component::y);
        return [=](int channel) { return Slopes{sample(x, channel), sample(y, channel)}; };
    }

    [[nodiscard]] LinearFilter filter_along(Component axis, const CommonFlags& flags) const {
        const Numbers rise = {-1, 0, 1}, smoothing = {weights().side, weights().centre, weights().side};
        LinearFilter filter = !derivatives_.empty()  ? derivatives_.at(axis == Component::x ? 0 : 1)
                              : axis == Component::x ? LinearFilter::of_factors(rise, smoothing)
                                                     : LinearFilter::of_factors(smoothing, rise);
        filter.window = flags.bordered(filter.window);
        return filter;
    }

    /// From the gradients of all components. Where both slopes are 0, neither magnitude nor angle passes any back.
    int add_gradient_of_slope(PlanBuilder& plan, Component axis, const std::function<Slopes(int)>& slopes_in,
                              int gradient) const {
        const int count = static_cast<int>(components_.size());
        std::vector<Term> results;
        for (int channel = 0; channel < (count == 1 ? 1 : plan.shape(gradient).channels / count); ++channel) {
            const auto [x, y] = slopes_in(count == 1 ? Read::own_channel : channel);
            const Term length = apply(Op::hypot, {x, y});
            const Term along = (axis == Component::x ? x : y) / length,
                       around = (axis == Component::x ? 0 - y : x) / length;
            std::optional<Term> sum;
            for (int index = 0; index < count; ++index) {
                const Component component = components_[index];
                const Term own = sample(gradient, count == 1 ? Read::own_channel : channel * count + index);
                const Term share = component == Component::magnitude ? select(length, own * along, 0)
                                   : component == Component::angle   ? select(length, own * around / length, 0)
                                   : component == axis               ? own
                                                                     : 0;
                sum = sum ? *sum + share : share;
            }
            results.push_back(sum.value());
        }
        const std::string description = fmt::format("gradient of the slope along {}", name_of(axis));
        return count == 1 ? plan.each_sample(results.front(), plan.type(gradient), description)
                          : plan.each_pixel(results, plan.type(gradient), description);
    }

    /// A single x or y of floats is picked by a parameter, so that one pipeline serves both.
    static Term component_of(const Slopes& slopes, Component component, bool of_bytes, bool is_single) {
        if (component == Component::angle) {
            return apply(Op::atan2, {widened(slopes.y), widened(slopes.x)});
        }
        if (component == Component::magnitude) {
            return of_bytes ? apply(Op::sqrt, {slopes.squared_magnitude()}) : apply(Op::hypot, {slopes.x, slopes.y});
        }
        const Term is_x = parameter("is_x", component == Component::x ? 1 : 0);
        return widened(is_single && !of_bytes      ? select(is_x, slopes.x, slopes.y)
                       : component == Component::x ? slopes.x
                                                   : slopes.y);
    }

    [[nodiscard]] Weights weights() const { return smoothings.at(static_cast<std::size_t>(operator_)); }

    /// Slopes of luma in thousandths fit an f32 exactly, but not those of luma times alpha, or of 32-bit samples.
    [[nodiscard]] SampleType type_for(const Signal& input, const CommonFlags& flags, const Goal& goal,
                                      bool is_exact) const {
        const bool weighs_luma = input.has_alpha && input.channels() > 2 && !per_channel_ &&
                                 (flags.alpha == Alpha::automatic || flags.alpha == Alpha::weighted);
        const bool has_odd_border = flags.border == Border::constant && !holds(SampleType::u8, flags.border_value);
        const bool is_too_coarse = goal.rounds() && input.is_bounded() && input.largest * step_response() > 0x1p21;
        return (is_exact && (weighs_luma || has_odd_border)) || is_too_coarse ? SampleType::f64 : goal.real;
    }

    Gradient::Operator operator_;
    bool per_channel_;
    std::vector<Component> components_;
    /// Along x and y, with `--sigma`.
    std::vector<LinearFilter> derivatives_;
};

}  // namespace

FilterKind gradient_filter() {
    return filter_kind<GradientFilter>();
}

}  // namespace halation
