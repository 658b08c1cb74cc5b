#include <array>

#include "filters/list.h"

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
                {{"--sigma", "S[,SY[,SZ]]", "The Gaussian's standard deviation in pixels"},
                 {"--order", "X,Y[,Z]", "How often to differentiate along each axis, from 0 to 3"}}};
    }

    explicit DerivativeFilter(const Flags& flags) {
        require(flags.has("--sigma") && flags.has("--order"),
                "derivative needs --sigma S and --order X,Y, such as --sigma 2 --order 1,0");
        const Sigmas sigma = flags.sigmas();
        const PerAxis orders = flags.per_axis("--order");
        has_tuned_window_ = sigma.has_tuned_window();
        const auto taps = [](const Adjustable& along, double order) {
            require(is_whole(order) && order >= 0 && order <= highest_order,
                    fmt::format("--order must be whole and from 0 to {}, not {}", highest_order, order));
            require(order == 0 || along.least >= least_derivative_sigma,
                    fmt::format("--sigma must be at least {} along an axis that is differentiated, not {}",
                                least_derivative_sigma, along.least));
            return Gaussian{.sigma = along, .order = static_cast<int>(order)};
        };
        for (const bool is_volume : {false, true}) {
            const bool has_z = is_volume || orders.numbers.size() == 3;
            filters_.at(is_volume ? 1 : 0) =
                LinearFilter::of_gaussians(taps(sigma.x(), orders.x()), taps(sigma.y(), orders.y()),
                                           taps(sigma.z(has_z), orders.z(has_z && sigma.numbers.size() != 2, 0)));
        }
    }

    [[nodiscard]] Traits traits() const override {
        return {.result = Result::slopes,
                .gain = std::max(filters_[0].gain(), filters_[1].gain()),
                .commutes_with_luma = true,
                .is_signed = false,
                .takes_volumes = true,
                .has_tuned_window = has_tuned_window_,
                .takes_given_numbers = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {filters_.at(plan.is_volume() ? 1 : 0), flags}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool /*input_is_u8*/, bool is_volume) const override {
        return filters_.at(is_volume ? 1 : 0);
    }

    [[nodiscard]] std::vector<std::string> results_of_a_colour() const override { return {"the derivative"}; }

private:
    /// For an image, and for a volume.
    std::array<LinearFilter, 2> filters_;
    bool has_tuned_window_;
};

}  // namespace

FilterKind derivative_filter() {
    return filter_kind<DerivativeFilter>();
}

}  // namespace halation
