#include "compiled.h"

#include "core/types.h"
#include "fuse.h"
#include "parts/lowering.h"

namespace halation::generators {
namespace {

class Constants final : public Binding {
public:
    Expr number(const void* /*member*/, double value, Type type) override { return Internal::make_const(type, value); }

    Lookup table(const Numbers& member, Type type) override {
        Buffer<> table(type, std::vector{static_cast<int>(member.size())}, Internal::unique_name("weights"));
        for (const SampleType each : {SampleType::i16, SampleType::i32, SampleType::f32, SampleType::f64}) {
            with_sample_type(each, [&]<typename Number>(Number) {
                if (type == type_of(each)) {
                    std::ranges::transform(member, table.as<Number>().data(),
                                           [](double number) { return static_cast<Number>(number); });
                }
            });
        }
        return [table](const Expr& index) { return table(unsafe_promise_clamped(index, 0, table.width() - 1)); };
    }

    [[nodiscard]] bool knows_tables() const override { return true; }
};

}  // namespace

Module compiled_module(const Plan& plan, const Target& any_target, const std::string& name,
                       const std::string& hysteresis) {
    const int first = static_cast<int>(std::ranges::count_if(plan.steps, &Step::is<Input>));
    const Segment segment(plan, first, plan.size() - 1);
    std::vector<ImageParam> buffers;
    buffers.reserve(first);
    for (int input = 0; input < first; ++input) {
        buffers.emplace_back(type_of(plan[input].shape.type), 2, input_name(input)).dim(0).set_min(0).dim(1).set_min(0);
    }
    const Expr width = buffers.front().width() / plan.input_shape().channels, height = buffers.front().height();
    const auto size_of = [&](int value) {
        const Shape& shape = plan[value].shape;
        const Sizing& sizing = plan[value].sizing;
        const Expr more_rows =
            sizing.row_divisor == 1 ? height - nominal_side : (height - nominal_side) / sizing.row_divisor + 1;
        return Image{
            Func(), Internal::simplify(sizing.has_fixed_width ? shape.width : width + (shape.width - nominal_side)),
            Internal::simplify(sizing.has_fixed_height ? shape.height : more_rows + shape.height), shape.channels};
    };

    const Target target = with_needed_features(any_target, segment);
    Constants constants;
    const auto zero = [] { return Expr(0); };
    Fusion fusion{segment, target,  constants, group_steps(segment, target.has_gpu_feature(), true),
                  {},      size_of, true,      zero,
                  zero,    true,    hysteresis};
    for (const int input : segment.inputs()) {
        fusion.inputs.push_back(size_of(input));
        fusion.inputs.back().samples = buffers[input];
    }
    return lowered(fuse(fusion), {buffers.begin(), buffers.end()}, name, target);
}

}  // namespace halation::generators
