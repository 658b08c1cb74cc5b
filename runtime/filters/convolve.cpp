#include <algorithm>

#include "filters/list.h"
#include "text/kernel_text.h"

namespace halation {
namespace {

class ConvolveFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"convolve",
                "Convolve with any kernel",
                "  halation convolve in.jpg out.png -k sharpen\n"
                "  halation convolve in.png out.png -k '1,2,1;2,4,2;1,2,1' --normalize\n"
                "  halation convolve in.png out.tif -k kernel.csv --type f32 --border clamp",
                {{"--kernel", "K", "Numbers such as '1,2,1;2,4,2;1,2,1', a file, or one of " + kernel_names(), "-k"},
                 {"--correlate", "", "Do not flip the kernel, like OpenCV's filter2D"},
                 {"--anchor", "X,Y", "The cell that lies on the output pixel (default: the centre)"},
                 {"--normalize", "", "Divide by the sum of the weights"},
                 {"--divisor", "D", "Divide by D"},
                 {"--bias", "B", "Add B after dividing"}}};
    }

    explicit ConvolveFilter(const Flags& flags)
        : filter_(filter_of(flags)), has_given_divisor_(flags.has("--divisor")) {}

    [[nodiscard]] Traits traits() const override {
        const bool is_derivative = filter_.negative_gain() > 0 && filter_.sum() < 0.5;
        return {.gain = filter_.gain(),
                .commutes_with_luma = true,
                .is_signed = filter_.bias > 0 ? false
                             : is_derivative  ? std::optional(true)
                                              : std::nullopt,
                // Weights such as 0.333 are meant to sum to 1.
                .changes_units = std::abs(filter_.sum() - 1) > 2e-3 || filter_.bias != 0,
                .takes_volumes = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {filter_, flags}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool /*input_is_u8*/, bool /*is_volume*/) const override {
        return filter_;
    }

    [[nodiscard]] std::string hint(bool saturates) const override {
        const double sum = filter_.sum();
        const bool is_meant = has_given_divisor_ || filter_.bias != 0 || !saturates;
        return is_meant || (sum < 1.5 && sum > -0.5)
                   ? ""
                   : fmt::format(
                         "the kernel sums to {:g}, which washes the image out; add --normalize, or "
                         "--divisor 1 if that is meant",
                         sum);
    }

private:
    static LinearFilter filter_of(const Flags& flags) {
        require(flags.has("--kernel"), "convolve needs --kernel, such as -k sharpen or -k '1,2,1;2,4,2;1,2,1'");
        flags.exclude("--normalize", "--divisor");
        Kernel kernel = flags.kernel("--kernel");
        kernel.divisor *= flags.number("--divisor").value_or(1);
        const Adjustable bias = flags.adjustable("--bias").value_or(kernel.bias);
        kernel.bias = bias.value;
        if (flags.has("--anchor")) {
            const std::vector<int> cell = flags.integers("--anchor", "X,Y");
            kernel.anchor = {cell[0], cell[1]};
        }
        Window window = check_kernel(kernel);
        Numbers cells = kernel.weights;
        if (!flags.has("--correlate")) {
            std::ranges::reverse(cells);
            window = window.mirrored();
        }
        // Decimal weights such as 0.1, 0.2, -0.3 sum to 0, though not in binary.
        const double sum = total(cells);
        const bool sums_to_zero = std::abs(sum) <= 1e-12 * (positive_part(cells, 1) + positive_part(cells, -1));
        LinearFilter filter = LinearFilter::of_cells(
            window, std::move(cells), flags.has("--normalize") && !sums_to_zero ? sum : kernel.divisor, kernel.bias);
        filter.bias_rule = bias.rule;
        return filter;
    }

    LinearFilter filter_;
    bool has_given_divisor_;
};

}  // namespace

FilterKind convolve_filter() {
    return filter_kind<ConvolveFilter>();
}

}  // namespace halation
