#include <fmt/format.h>

#include "filters/list.h"
#include "plan/channels.h"
#include "plan/gaps.h"
#include "plan/totals.h"

namespace halation {
namespace {

class ScanFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"scan",
                "Running sums along the rows or down the columns",
                "  halation apply 'scan --along x | scan --along y' in.png integral.npy --type f64",
                {{"--along", "AXIS", "x or y"},
                 {"--decay", "D", "What the sum before is multiplied by (default 1)"},
                 {"--reverse", "", "Start at the right or at the bottom"}}};
    }

    explicit ScanFilter(const Flags& flags)
        : decay_(flags.adjustable("--decay").value_or(1)), scan_{false, flags.has("--reverse"), decay_.value} {
        const std::string axis = flags.has("--along") ? lower_case(flags.text("--along")) : "";
        require(axis == "x" || axis == "y", "scan needs --along x or --along y");
        scan_.is_vertical = axis == "y";
    }

    [[nodiscard]] Traits traits() const override { return {.result = Result::sums}; }

    /// Alpha is copied, and the colours that it hides count as 0.
    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        require(!flags.linear, "scan adds samples as they are, so it takes no --linear");
        const bool has_alpha = skips_clear_pixels(input, flags);
        const bool needs_digits = goal.rounds() && sample_bytes(goal.type) == 4;
        const SampleType real = exact_real(plan.type(input.value), needs_digits ? SampleType::f64 : goal.real);
        Signal output = unbounded(input);
        output.value =
            add_scan(plan, has_alpha ? add_visible(plan, input, 0, real) : plan.convert(input.value, real), scan_);
        plan.tune(output.value, "decay", decay_.rule);
        output.value = has_alpha ? with_alpha_of(plan, output.value, {input.value}) : output.value;
        output.may_be_negative = input.may_be_negative || decay_.least < 0;
        return output;
    }

private:
    Adjustable decay_;
    Scan scan_;
};

}  // namespace

FilterKind scan_filter() {
    return filter_kind<ScanFilter>();
}

}  // namespace halation
