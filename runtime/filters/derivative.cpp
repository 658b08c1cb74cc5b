#include "filters/list.h"
#include "plan/derivatives.h"

namespace halation {
namespace {

constexpr int highest_order = 3;

class DerivativeFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"derivative",
                "Gaussian derivative of each channel",
                "  halation derivative in.png out.tif --sigma 2 --order 1,0\n"
                "  halation derivative in.tif ridges.tif --sigma 3 --order 0,2",
                {{"--sigma", "S[,SY]", "The Gaussian's standard deviation in pixels"},
                 {"--order", "X,Y", "How often to differentiate along each axis, from 0 to 3"}}};
    }

    explicit DerivativeFilter(const Flags& flags) {
        require(flags.has("--sigma") && flags.has("--order"),
                "derivative needs --sigma S and --order X,Y, such as --sigma 2 --order 1,0");
        const auto [sigma, sigma_y] = flags.one_or_two_numbers("--sigma");
        const std::vector<int> orders = flags.integers("--order", "X,Y");
        const auto taps = [](double along, int order) {
            check_sigma(along);
            require(order >= 0 && order <= highest_order,
                    fmt::format("--order must be from 0 to {}, not {}", highest_order, order));
            require(order == 0 || along >= least_derivative_sigma,
                    fmt::format("--sigma must be at least {} along an axis that is differentiated, not {}",
                                least_derivative_sigma, along));
            return derivative_taps(along, order);
        };
        filter_ = LinearFilter::of_factors(taps(sigma, orders[0]), taps(sigma_y.value_or(sigma), orders[1]));
    }

    [[nodiscard]] Traits traits() const override {
        return {.result = Result::slopes, .gain = filter_.gain(), .commutes_with_luma = true, .is_signed = false};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {filter_, flags}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool /*input_is_u8*/) const override { return filter_; }

private:
    LinearFilter filter_;
};

}  // namespace

FilterKind derivative_filter() {
    return filter_kind<DerivativeFilter>();
}

}  // namespace halation
