#include "filters/list.h"
#include "plan/gaps.h"
#include "plan/transposes.h"

namespace halation {
namespace {

class SharpenFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"sharpen",
                "Unsharp mask",
                "  halation sharpen in.jpg out.jpg --sigma 2 --amount 1.5",
                {{"--sigma", "S[,SY[,SZ]]", "The size of the detail (default 1)"},
                 {"--amount", "A", "How much of the detail to add (default 1)"},
                 {"--threshold", "T", "Leave smaller detail alone (default 0)"}}};
    }

    explicit SharpenFilter(const Flags& flags) : sigma_(flags.has("--sigma") ? flags.sigmas() : Sigmas{}) {
        const Adjustable threshold = flags.adjustable("--threshold").value_or(0);
        check_not_negative("--threshold", threshold.least);
        settings_ = {flags.adjustable("--amount").value_or(1), threshold};
    }

    [[nodiscard]] Traits traits() const override {
        const bool is_linear = settings_.threshold.value == 0;
        return {.gain = is_linear ? 1 + 2 * std::abs(settings_.amount.value) : HUGE_VAL,
                .commutes_with_luma = is_linear,
                .takes_volumes = true,
                .has_tuned_window = sigma_.has_tuned_window(),
                .takes_given_numbers = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {blur_for(input.came_as_bytes, plan.is_volume()), flags, settings_},
                                 goal);
    }

    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        return plan_linear_stage_with_gaps(plan, input,
                                           {blur_for(input.came_as_bytes, plan.is_volume()), flags, settings_}, goal);
    }

    [[nodiscard]] std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                                   int gradient) const override {
        const SampleType type = plan.type(gradient);
        LinearFilter blur = blur_for(false, false);
        blur.window = flags.bordered(blur.window);
        Term added = sample(gradient) * parameter("amount", settings_.amount);
        if (settings_.threshold.value > 0) {
            const int blurred = plan_linear_stage(plan, input, {blur, flags}, {.type = type, .real = type}).value;
            const Term detail = read(blur.window.anchor_on(input.value), 0, 0) - sample(blurred);
            added = select(abs(detail) < parameter("threshold", settings_.threshold), 0, added);
        }
        const int of_detail = plan.each_sample(added, type, "gradient of the detail");
        int of_own = plan.each_sample(sample(gradient) + sample(of_detail), type, "gradient of the pixel");
        if (flags.border == Border::crop) {
            of_own = add_folded(plan, of_own, {-blur.window.left, -blur.window.top}, Border::crop, input.value);
        }
        return plan.each_sample(sample(of_own) - sample(add_transposed(plan, of_detail, blur, input.value)), type,
                                "sharpen backwards");
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool input_is_u8, bool is_volume) const override {
        return blur_for(input_is_u8, is_volume);
    }

private:
    [[nodiscard]] LinearFilter blur_for(bool input_is_u8, bool is_volume) const {
        const auto along = [&](const Adjustable& sigma) { return Gaussian::blur(sigma, input_is_u8); };
        return LinearFilter::of_gaussians(along(sigma_.x()), along(sigma_.y()), along(sigma_.z(is_volume)));
    }

    Sigmas sigma_;
    UnsharpMask settings_;
};

}  // namespace

FilterKind sharpen_filter() {
    return filter_kind<SharpenFilter>();
}

}  // namespace halation
