#include "core/limits.h"
#include "filters/list.h"

namespace halation {
namespace {

class BlurFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"blur",
                "Gaussian or box blur",
                "  halation blur in.jpg out.jpg --sigma 2\n  halation blur *.png --out-dir soft --box 31 --format jpg",
                {{"--sigma", "S[,SY[,SZ]]", "The Gaussian's standard deviation in pixels"},
                 {"--radius", "R", "Where it is cut off (default: 3 sigma for u8, else 4)"},
                 {"--box", "W[xH[xD]]", "The mean of a rectangle, or in a volume of a box"}}};
    }

    explicit BlurFilter(const Flags& flags) {
        flags.exclude("--sigma", "--box");
        flags.exclude("--radius", "--box");
        if (flags.has("--box")) {
            box_ = flags.sides("--box", max_kernel_side);
            return;
        }
        require(flags.has("--sigma"), "blur needs --sigma S or --box W");
        sigma_ = flags.sigmas();
        radius_ = flags.integer("--radius");
        const int radius = radius_.value_or(0);
        check_not_negative("--radius", radius);
        require(radius <= 4 * max_sigma, fmt::format("--radius {} is past the limit of {}", radius, 4 * max_sigma));
    }

    [[nodiscard]] Traits traits() const override {
        return {.gain = 1,
                .commutes_with_luma = true,
                .takes_volumes = true,
                .has_tuned_window = sigma_.has_tuned_window(radius_),
                .takes_given_numbers = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {filter_for(input.came_as_bytes, plan.is_volume()), flags}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool input_is_u8, bool is_volume) const override {
        return filter_for(input_is_u8, is_volume);
    }

    [[nodiscard]] std::string hint(bool /*saturates*/) const override {
        const bool is_off = radius_ == 0 && std::ranges::max(sigma_.numbers, {}, &Adjustable::most).most > 0;
        return is_off ? "--radius 0 leaves only the centre tap, so nothing is blurred; leave it out to have it chosen"
                      : "";
    }

private:
    [[nodiscard]] LinearFilter filter_for(bool input_is_u8, bool is_volume) const {
        const auto along = [&](const Adjustable& sigma) { return Gaussian::blur(sigma, input_is_u8, radius_); };
        return box_ ? LinearFilter::box(box_->window(is_volume))
                    : LinearFilter::of_gaussians(along(sigma_.x()), along(sigma_.y()), along(sigma_.z(is_volume)));
    }

    Sigmas sigma_;
    std::optional<int> radius_;
    std::optional<PerAxis> box_;
};

}  // namespace

FilterKind blur_filter() {
    return filter_kind<BlurFilter>();
}

}  // namespace halation
