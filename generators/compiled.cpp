#include "compiled.h"

#include <map>

#include "core/types.h"
#include "fuse.h"
#include "parts/lowering.h"
#include "steps/sizes.h"

namespace halation::generators {
namespace {

class Constants final : public Binding {
public:
    /// The numbers that are no constants after all, by their members.
    std::map<const void*, Expr> variables;

    Expr number(const void* member, double value, Type type) override {
        return variables.contains(member) ? cast(type, variables.at(member)) : Internal::make_const(type, value);
    }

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

/// A pipeline's arguments, in the order in which they are first asked for. Their names are kept from its Funcs.
class Signature {
public:
    Expr scalar(std::string_view name, Type type) {
        const auto [found, is_new] = scalars_.try_emplace(std::string(name), type, std::string(name));
        if (is_new) {
            add(found->second);
        }
        return found->second;
    }

    ImageParam image(const Plan& plan, int input) {
        ImageParam buffer(type_of(plan[input].shape.type), 2, input_name(input));
        buffer.dim(0).set_min(0);
        add(buffer);
        return buffer;
    }

    std::vector<Argument> list;

private:
    void add(const Argument& argument) { std::ignore = Internal::unique_name(list.emplace_back(argument).name); }

    std::map<std::string, Param<>> scalars_;
};

/// What differs between the two kinds of module.
struct Frame {
    /// Of the first input.
    Expr width, height;
    std::function<Func(int)> input;
    std::function<Expr(const std::string&)> param;
    std::function<Range(int)> band_of = {};
    std::string hysteresis = {};
};

/// The size of each basis when the code runs.
std::vector<Image> real_bases(const Sizes& sizes, const Frame& frame) {
    std::vector<Image> bases = {{Func(), frame.width, frame.height, {}}};
    for (const SizeBasis& basis : std::span(sizes.bases).subspan(1)) {
        const Expr width = i64(bases[basis.parent].width + basis.margin_x);
        const Expr height = i64(bases[basis.parent].height + basis.margin_y);
        bases.push_back(
            {Func(), i32(basis.width_rule.applied(width, height)), i32(basis.height_rule.applied(height, width)), {}});
    }
    return bases;
}

Module module_of(const Plan& plan, const Frame& frame, const Signature& signature, const Target& any_target,
                 const std::string& name) {
    const Segment segment(plan, plan.input_count(), plan.size() - 1);
    const Sizes sizes(plan);
    const std::vector<Image> bases = real_bases(sizes, frame);
    const auto size_of = [&](int value) {
        const Shape& shape = plan[value].shape;
        const Sizing& sizing = plan[value].sizing;
        const SizeBasis& planned = sizes.bases[sizes.basis_of[value]];
        const Image& real = bases[sizes.basis_of[value]];
        const Expr more = real.height - planned.height;
        const Expr more_rows = sizing.row_divisor == 1 ? more : more / sizing.row_divisor + 1;
        return Image{
            Func(),
            Internal::simplify(sizing.has_fixed_width ? shape.width : real.width + (shape.width - planned.width)),
            Internal::simplify(sizing.has_fixed_height ? shape.height : more_rows + shape.height), shape.channels};
    };

    Constants constants;
    for (int value = 0; value < plan.size(); ++value) {
        const auto* formula = std::get_if<Formula>(&plan[value].kind);
        for (const Node& node : formula != nullptr ? formula->nodes : std::span<const Node>()) {
            if (node.origin != Origin::planner) {
                constants.variables[&node.value] = node.origin == Origin::caller  ? frame.param(node.name)
                                                   : node.origin == Origin::width ? size_of(value).width
                                                                                  : size_of(value).height;
            }
        }
    }

    const Target target = with_needed_features(any_target, segment);
    const auto zero = [] { return Expr(0); };
    Fusion fusion{segment,
                  target,
                  constants,
                  group_steps(segment, target.has_gpu_feature(), true),
                  {},
                  size_of,
                  true,
                  zero,
                  zero,
                  true,
                  frame.hysteresis,
                  frame.band_of};
    std::map<int, Func> inputs;
    for (const int input : segment.inputs()) {
        fusion.inputs.push_back(size_of(input));
        fusion.inputs.back().samples = inputs[input] = inputs.contains(input) ? inputs[input] : frame.input(input);
    }
    const Func output = fuse(fusion);
    return lowered(output, signature.list, name, target);
}

}  // namespace

Module compiled_module(const Plan& plan, const std::vector<std::string>& params, const Target& target,
                       const std::string& name, const std::string& hysteresis) {
    Signature signature;
    std::vector<ImageParam> buffers;
    while (std::ssize(buffers) < plan.input_count()) {
        buffers.push_back(signature.image(plan, static_cast<int>(buffers.size())));
        buffers.back().dim(1).set_min(0);
    }
    const auto param = [&](const std::string& own) { return signature.scalar(param_name(own), Float(32)); };
    std::ranges::for_each(params, param);
    const Frame frame{.width = buffers.front().width() / plan.input_shape().channels,
                      .height = buffers.front().height(),
                      .input = [&](int input) { return Func(buffers[input]); },
                      .param = param,
                      .hysteresis = hysteresis};
    return module_of(plan, frame, signature, target, name);
}

Module banded_module(const Plan& plan, const Target& target, const std::string& name) {
    Signature signature;
    const auto integer = [&](std::string_view own) { return signature.scalar(own, Int(32)); };
    const auto input = [&](int index) {
        // A tile may reach past the rows of a band, and then any row will do.
        const ImageParam buffer = signature.image(plan, index);
        const Var x("x"), y("y");
        Func held("held");
        held(x, y) = buffer(x, clamp(y, buffer.dim(1).min(), buffer.dim(1).max()));
        return held;
    };
    // OpenCL has doubles only where the plan asks for them.
    const bool has_doubles =
        std::ranges::any_of(plan.steps, [](const Step& step) { return step.shape.type == SampleType::f64; });
    const Frame frame{
        .width = integer(width_name),
        .height = integer(height_name),
        .input = input,
        .param =
            [&](const std::string& own) { return signature.scalar(param_name(own), Float(has_doubles ? 64 : 32)); },
        .band_of =
            [&](int value) {
                return Range(integer(first_row_name_of(plan, value)), integer(row_count_name_of(plan, value)));
            }};
    return module_of(plan, frame, signature, target, name);
}

}  // namespace halation::generators
