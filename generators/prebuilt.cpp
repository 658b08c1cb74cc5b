#include "prebuilt.h"

#include <map>

#include "core/limits.h"
#include "fuse.h"
#include "parts/lowering.h"

namespace halation::generators {
namespace {

/// Makes an argument of each number and table that a definition asks for, unless the variant has fixed it.
class Arguments final : public Binding {
public:
    explicit Arguments(const Segment& segment) : fields_(segment.arguments()) {}

    void fix(const int& member) { fixed_[&member] = member; }
    void bound(const int& member, int least, int most) { ranges_[&member] = {least, most}; }

    Expr number(const void* member, double /*value*/, Type type) override {
        if (fixed_.contains(member)) {
            return Internal::make_const(type, fixed_.at(member));
        }
        const auto field = std::ranges::find(fields_.numbers, member, &Fields::Number::member);
        if (field == fields_.numbers.end()) {
            throw std::logic_error("a definition asks for a number that its step's fields() does not list");
        }
        Param<> parameter = scalar(field->name, type);
        if (ranges_.contains(member)) {
            parameter.set_range(ranges_.at(member).first, ranges_.at(member).second);
        }
        return cast(type, Expr(parameter));
    }

    Lookup table(const Numbers& member, Type type) override {
        const auto field = std::ranges::find(fields_.tables, &member, &Fields::Table::member);
        if (field == fields_.tables.end()) {
            throw std::logic_error("a definition asks for a table that its step's fields() does not list");
        }
        ImageParam table = buffer(field->name, type, 1);
        table.dim(0).set_min(0);
        return [table](const Expr& index) { return table(unsafe_promise_clamped(index, 0, table.dim(0).max())); };
    }

    [[nodiscard]] bool knows_tables() const override { return false; }

    Param<> scalar(const std::string& name, Type type) {
        const auto [found, is_new] = scalars_.try_emplace(name, type, name);
        if (is_new) {
            list.push_back(found->second);
        }
        return found->second;
    }

    ImageParam buffer(const std::string& name, Type type, int dimensions) {
        const auto [found, is_new] = buffers_.try_emplace(name, type, dimensions, name);
        if (is_new) {
            list.push_back(found->second);
        }
        return found->second;
    }

    std::vector<Argument> list;

private:
    Fields fields_;
    std::map<const void*, int> fixed_;
    std::map<const void*, std::pair<int, int>> ranges_;
    std::map<std::string, Param<>> scalars_;
    std::map<std::string, ImageParam> buffers_;
};

}  // namespace

Module prebuilt_module(const Variant& variant, const Target& any_target, const std::string& name) {
    const Segment segment = variant.segment();
    const Plan& plan = variant.plan;
    const Target target = with_needed_features(any_target, segment);
    const bool has_fixed_channels = variant.specialisation.has_fixed_channels || segment.counts_channels();
    Arguments arguments(segment);
    for (const Step& step : std::span(plan.steps).subspan(variant.first, variant.last - variant.first + 1)) {
        for (const Operand& operand : step.operands) {
            const int& channels = plan[operand.value].shape.channels;
            has_fixed_channels || operand.y.is_whole ? arguments.fix(channels)
                                                     : arguments.bound(channels, 1, max_channels);
            for (const int* side : {&operand.x.size, &operand.y.size}) {
                variant.specialisation.has_fixed_window ? arguments.fix(*side)
                                                        : arguments.bound(*side, 1, max_image_side);
            }
        }
    }
    // Only the sizes of values that something reads are asked for.
    const auto size_of = [&](int value) {
        const Shape& shape = plan[value].shape;
        const auto number = [&](const int& member) {
            return value == variant.last ? Expr() : arguments.number(&member, member, Int(32));
        };
        return Image{Func(), number(shape.width), number(shape.height), number(shape.channels)};
    };
    // A pointwise step has the size of its operand, so that a kernel gets each size once.
    const auto size_of_origin = [&](int value) {
        while (value >= variant.first && value != variant.last && !has_fixed_channels && plan[value].is_pointwise()) {
            value = plan[value].operands.front().value;
        }
        return size_of(value);
    };

    Grouping grouping = group_steps(segment, false, has_fixed_channels);
    grouping.groups[variant.last] = {
        .gpu_width = gpu_tile_samples / (has_fixed_channels ? plan[variant.last].shape.channels : 1),
        .gpu_rows = segment.gpu_rows(),
        .uses_global_memory = variant.is_large,
        .is_exclusive = grouping.groups[variant.last].is_exclusive};
    const auto position = [&](std::string_view which) {
        return [&arguments, which] { return Expr(arguments.scalar(std::string(which), Int(32))); };
    };
    Fusion fusion{segment,
                  target,
                  arguments,
                  grouping,
                  {},
                  size_of_origin,
                  false,
                  position(first_column_name),
                  position(first_row_name),
                  has_fixed_channels};
    fusion.columns = position(made_columns_name);
    fusion.rows = position(made_rows_name);
    for (const int input : segment.inputs()) {
        ImageParam buffer = arguments.buffer(input_name(fusion.inputs.size()), type_of(plan[input].shape.type), 2);
        Image& image = fusion.inputs.emplace_back(size_of(input));
        image.samples = image.buffer = buffer;
        if (target.has_gpu_feature()) {
            buffer.dim(0).set_min(0);
            image.first_held_row = buffer.dim(1).min();
            image.last_held_row = buffer.dim(1).max();
        } else {
            // The runner provides all that is read. Halide's own check would refuse some of it, since it bounds the
            // start and the length of a tile's rows apart.
            const Var x("x"), y("y");
            image.samples = Func("held");
            image.samples(x, y) = buffer(unsafe_promise_clamped(x, buffer.dim(0).min(), buffer.dim(0).max()), y);
        }
    }
    const Func output = fuse(fusion);
    return lowered(output, arguments.list, name, target);
}

}  // namespace halation::generators
