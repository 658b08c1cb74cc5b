#include "core/limits.h"
#include "filters/list.h"

namespace halation {
namespace {

class RampFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"ramp",
                "Draw offset + dx * x + dy * y",
                "  halation ramp out.png --size 128x128",
                {{"--dx", "N", "Default 1"}, {"--dy", "N", "Default 1"}, {"--offset", "N", "Default 0"}},
                false};
    }

    explicit RampFilter(const Flags& flags)
        : dx_(flags.number("--dx").value_or(1)),
          dy_(flags.number("--dy").value_or(1)),
          offset_(flags.number("--offset").value_or(0)) {
        check_number("--dx", dx_);
        check_number("--dy", dy_);
        check_number("--offset", offset_);
    }

    [[nodiscard]] Traits traits() const override { return {.result = Result::counts}; }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& /*flags*/,
                              const Goal& goal) const override {
        // Of the largest image, so that the plan is the same at every size.
        const double reach = std::abs(offset_) + (std::abs(dx_) + std::abs(dy_)) * max_image_side;
        Signal output{.white = 255, .ranges = {{255}}};
        if (dx_ == 1 && dy_ == 1 && offset_ == 0) {
            const Shape size = plan.shape(input.value);
            output.value = plan.add({PlainRamp{}, {}, {size.width, size.height, 1, SampleType::i32}, "x + y"});
            return output;
        }
        // Decimal slopes are exact with a power of ten, so that their halves round up as they should.
        const bool is_exact = goal.rounds() && reach < 0x1p48;
        const double scale = is_exact ? std::pow(10.0, std::floor(std::log10(0x1p49 / (reach + 1)))) : 1;
        const auto number = [&](const char* name, double value) {
            return parameter(name, is_exact ? std::round(value * scale) : value);
        };
        const Term sum =
            number("offset", offset_) + number("dx", dx_) * apply(Op::x) + number("dy", dy_) * apply(Op::y);
        output.value = plan.each_pixel({sum}, is_exact ? SampleType::f64 : goal.real, "offset + dx * x + dy * y");
        if (is_exact) {
            output.value = plan.each_sample(exact_quotient(sample(output.value), 0, scale), SampleType::f64, "divide");
        }
        return output;
    }

private:
    double dx_;
    double dy_;
    double offset_;
};

}  // namespace

FilterKind ramp_filter() {
    return filter_kind<RampFilter>();
}

}  // namespace halation
