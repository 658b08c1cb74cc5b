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
                {{"--sigma", "S[,SY]", "The Gaussian's standard deviation in pixels"},
                 {"--radius", "R", "Where it is cut off (default: 3 sigma for u8, else 4)"},
                 {"--box", "W[xH]", "The mean of a rectangle"}}};
    }

    explicit BlurFilter(const Flags& flags) {
        flags.exclude("--sigma", "--box");
        flags.exclude("--radius", "--box");
        if (flags.has("--box")) {
            const auto [width, height] = parse_size("--box", flags.text("--box"));
            check_sides("--box", width, height);
            box_ = Window::centred(width, height);
            return;
        }
        require(flags.has("--sigma"), "blur needs --sigma S or --box W");
        const auto [sigma, sigma_y] = flags.one_or_two_numbers("--sigma");
        gaussian_ = {sigma, sigma_y, flags.integer("--radius")};
        check_sigma(sigma);
        check_sigma(sigma_y.value_or(0));
        const int radius = gaussian_.radius.value_or(0);
        check_not_negative("--radius", radius);
        require(radius <= 4 * max_sigma, fmt::format("--radius {} is past the limit of {}", radius, 4 * max_sigma));
    }

    [[nodiscard]] Traits traits() const override { return {.gain = 1, .commutes_with_luma = true}; }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {filter_for(input.came_as_bytes), flags}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool input_is_u8) const override {
        return filter_for(input_is_u8);
    }

    [[nodiscard]] std::string hint(bool /*saturates*/) const override {
        const bool is_off = gaussian_.radius == 0 && std::max(gaussian_.sigma, gaussian_.sigma_y.value_or(0)) > 0;
        return is_off ? "--radius 0 leaves only the centre tap, so nothing is blurred; leave it out to have it chosen"
                      : "";
    }

private:
    [[nodiscard]] LinearFilter filter_for(bool input_is_u8) const {
        return box_ ? LinearFilter::box(*box_) : LinearFilter::gaussian(gaussian_, input_is_u8);
    }

    GaussianBlur gaussian_;
    std::optional<Window> box_;
};

}  // namespace

FilterKind blur_filter() {
    return filter_kind<BlurFilter>();
}

}  // namespace halation
