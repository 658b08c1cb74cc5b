// Richardson and Lucy's iteration: blur the estimate, see by what factor that misses the image, and spread the factor
// back over the pixels that it came from.

#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/methods.h"

namespace halation {
namespace {

constexpr int usual_iterations = 20;
constexpr int most_iterations = 1000;

class DeconvolveFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"deconvolve",
                "Undo a known blur (Richardson-Lucy)",
                "  halation deconvolve in.tif out.tif -k psf.tif\n"
                "  halation deconvolve in.png out.png -k gaussian:1.5 --iterations 40",
                {{"--kernel", "K", "The point-spread function: numbers, a file or a name, as for convolve", "-k"},
                 {"--iterations", "N", "More give more detail, and more noise (default 20)"}}};
    }

    explicit DeconvolveFilter(const Flags& flags)
        : iterations_(flags.integer("--iterations").value_or(usual_iterations)) {
        require(flags.has("--kernel"), "deconvolve needs --kernel, such as -k psf.tif or -k gaussian:1.5");
        require(iterations_ >= 0 && iterations_ <= most_iterations,
                fmt::format("--iterations must be from 0 to {}, not {}", most_iterations, iterations_));
        const Kernel psf = flags.kernel("--kernel");
        const Window window = check_kernel(psf);
        const double sum = total(psf.weights);
        require(sum > 1e-12 * positive_part(psf.weights, -1),
                "--kernel: a point-spread function's weights must have a sum above 0");
        correlation_ = LinearFilter::of_cells(window, psf.weights, sum, 0);
        convolution_ = LinearFilter::of_cells(window.mirrored(), {psf.weights.rbegin(), psf.weights.rend()}, sum, 0);
    }

    [[nodiscard]] Traits traits() const override { return {.takes_volumes = true}; }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return iterated(plan, input, flags, goal, false);
    }

    /// Both of an iteration's filters divide by the weight that is left.
    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        return iterated(plan, input, flags, goal, true);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool /*input_is_u8*/, bool /*is_volume*/) const override {
        return convolution_;
    }

private:
    static int add_filtered(PlanBuilder& plan, int value, LinearFilter filter, const CommonFlags& flags,
                            bool has_gaps) {
        const SampleType type = plan.type(value);
        if (has_gaps) {
            const Signal plain{.value = value, .ranges = std::vector<ChannelRange>(plan.shape(value).channels)};
            const CommonFlags filling{.border = flags.border, .border_value = flags.border_value, .fills = true};
            return plan_linear_stage_with_gaps(plan, plain, {filter, filling}, {.type = type, .real = type}).value;
        }
        filter.window = flags.bordered(filter.window);
        // An error beside the brightest sample would swamp the quotients of a dark background. But f32 samples are
        // transformed in f64, whose noise lies far below their last digit. That pays from about 24x24 on.
        const bool is_local = type == SampleType::f64 || filter.window.cells() < 600;
        const SumRequest request{
            .input = value, .filter = filter, .real = type, .is_local = is_local, .is_inner = true};
        return plan.convert(plan_sums(plan, request).value, type);
    }

    /// The colours as amounts of light, which cannot be negative. Those of clear pixels become gaps.
    static int add_observed(PlanBuilder& plan, Signal signal, const CommonFlags& flags, SampleType type) {
        signal.value = skips_clear_pixels(signal, flags) ? add_visible(plan, signal, NAN, type) : signal.value;
        const int light = add_colours_alone(plan, signal, colours_of(signal, flags), flags, type);
        return signal.may_be_negative ? plan.each_sample(max(0, sample(light)), type, "take negative samples as 0")
                                      : light;
    }

    /// The estimate with the input's alpha, and black where that is clear.
    static int add_alpha(PlanBuilder& plan, int estimate, const Signal& input, const Operand& own) {
        const Term alpha = read(own, 0, 0, input.colours());
        const auto term = [&](int channel) {
            return channel < input.colours() ? select(input.is_clear(alpha), 0, sample(estimate, channel)) : alpha;
        };
        return add_by_channel(plan, input.channels(), false, term, plan.type(estimate), "copy alpha");
    }

    Signal iterated(PlanBuilder& plan, Signal signal, CommonFlags flags, const Goal& goal, bool has_missing) const {
        require(flags.alpha != Alpha::weighted, "deconvolve cannot weigh by alpha; use --alpha keep or separate");
        const int colours = colours_of(signal, flags);
        const bool has_gaps = has_missing || skips_clear_pixels(signal, flags);
        const int image = add_observed(plan, signal, flags, goal.real);
        flags.border_value = flags.border_value < 0 ? 0 : flags.border_value;
        // Where the windows crop, this leads from a pixel of the latest value to the same one of the image.
        struct Offset {
            int x = 0, y = 0, z = 0;
        } offset;
        const auto after = [&](const LinearFilter& filter) {
            const Operand anchor = flags.bordered(filter.window).anchor_on(0);
            offset = {offset.x + anchor.x.first, offset.y + anchor.y.first, offset.z + anchor.z.first};
        };
        const auto since = [&](int value, const Offset& then) {
            return Operand{
                .value = value, .x = {offset.x - then.x}, .y = {offset.y - then.y}, .z = {offset.z - then.z}};
        };

        int estimate = image;
        for (int iteration = 0; iteration < iterations_; ++iteration) {
            const Offset start = offset;
            const Term blurred = sample(add_filtered(plan, estimate, convolution_, flags, has_gaps));
            after(convolution_);
            const Term observed = read(since(image, {}), 0, 0);
            const Term otherwise = has_gaps ? select(is_gap(observed), observed, 0) : 0;
            const int quotient = plan.each_sample(select(blurred > 0, observed / blurred, otherwise), goal.real,
                                                  "divide the image by it");
            const Term factor = sample(add_filtered(plan, quotient, correlation_, flags, has_gaps));
            after(correlation_);
            estimate = plan.each_sample(factor * read(since(estimate, start), 0, 0), goal.real, "correct the estimate");
            plan.store_whole(estimate);
        }
        if (has_missing && flags.fills) {
            const Term near = sample(add_filtered(plan, estimate, convolution_, {}, true));
            estimate =
                plan.each_sample(select(is_gap(sample(estimate)), near, sample(estimate)), goal.real, "fill the gaps");
        }
        estimate = flags.linear ? add_encoded(plan, estimate, colours, signal) : estimate;
        signal.value =
            colours < signal.channels() ? add_alpha(plan, estimate, signal, since(signal.value, {})) : estimate;
        signal.hides_colour = signal.hides_colour && colours == signal.channels();
        signal.move_by(offset.x, offset.y);
        signal.may_be_negative = true;
        return unbounded(signal);
    }

    int iterations_;
    LinearFilter convolution_;
    LinearFilter correlation_;
};

}  // namespace

FilterKind deconvolve_filter() {
    return filter_kind<DeconvolveFilter>();
}

}  // namespace halation
