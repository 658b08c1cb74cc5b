#include "filters/list.h"
#include "plan/gaps.h"

namespace halation {
namespace {

class SharpenFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"sharpen",
                "Unsharp mask",
                "  halation sharpen in.jpg out.jpg --sigma 2 --amount 1.5",
                {{"--sigma", "S", "The size of the detail (default 1)"},
                 {"--amount", "A", "How much of the detail to add (default 1)"},
                 {"--threshold", "T", "Leave smaller detail alone (default 0)"}}};
    }

    explicit SharpenFilter(const Flags& flags)
        : settings_{.sigma = flags.number("--sigma").value_or(1),
                    .amount = flags.number("--amount").value_or(1),
                    .threshold = flags.number("--threshold").value_or(0)} {
        check_sigma(settings_.sigma);
        check_number("--amount", settings_.amount);
        check_not_negative("--threshold", settings_.threshold);
    }

    [[nodiscard]] Traits traits() const override {
        const bool is_linear = settings_.threshold == 0;
        return {.gain = is_linear ? 1 + 2 * std::abs(settings_.amount) : HUGE_VAL, .commutes_with_luma = is_linear};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        return plan_linear_stage(plan, input, {blur_for(input.came_as_bytes), flags, settings_}, goal);
    }

    [[nodiscard]] Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& goal) const override {
        return plan_linear_stage_with_gaps(plan, input, {blur_for(input.came_as_bytes), flags, settings_}, goal);
    }

    [[nodiscard]] std::optional<LinearFilter> kernel(bool input_is_u8) const override { return blur_for(input_is_u8); }

private:
    [[nodiscard]] LinearFilter blur_for(bool input_is_u8) const {
        return LinearFilter::gaussian({.sigma = settings_.sigma}, input_is_u8);
    }

    Sharpen settings_;
};

}  // namespace

FilterKind sharpen_filter() {
    return filter_kind<SharpenFilter>();
}

}  // namespace halation
