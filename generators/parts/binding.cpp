#include "parts/binding.h"

#include "core/limits.h"
#include "core/types.h"
#include "parts/site.h"

namespace halation::generators {

Binding::Binding(const Segment& segment) : fields_(segment.arguments()) {
    for (const Step& step : segment.steps()) {
        for (const Operand& operand : step.operands) {
            limits_[&segment.plan()[operand.value].shape.channels] = max_channels;
            limits_[&operand.x.size] = limits_[&operand.y.size] = max_image_side;
        }
    }
}

Binding::Binding(const Segment& segment, const Specialisation& specialisation) : Binding(segment) {
    has_fixed_channels_ = specialisation.has_fixed_channels || segment.counts_channels();
    for (const Fields::Number& field : fields_.numbers) {
        constants_.insert(field.is_literal ? field.member : nullptr);
    }
    for (const Step& step : segment.steps()) {
        for (const Operand& operand : step.operands) {
            if (has_fixed_channels_ || (operand.y.is_whole && !operand.is_sampled)) {
                constants_.insert(&segment.plan()[operand.value].shape.channels);
            }
            if (specialisation.has_fixed_window || step.is<Formula>() || step.is<Convert>()) {
                constants_.insert({&operand.x.size, &operand.y.size});
            }
        }
    }
}

Binding::Binding(const Segment& segment, const std::vector<bool>& varies) : Binding(segment) {
    is_generated_ = true;
    for (std::size_t index = 0; index < varies.size(); ++index) {
        constants_.insert(varies[index] ? nullptr : fields_.numbers.at(index).member);
    }
}

Expr Binding::number(const void* member, Type type) {
    const auto field = std::ranges::find(fields_.numbers, member, &Fields::Number::member);
    if (field == fields_.numbers.end()) {
        throw std::logic_error("a definition asks for a number that its step's fields() does not list");
    }
    if (is_constant(member)) {
        return Internal::make_const(type, field->value);
    }
    const bool is_length = field->origin == Origin::width || field->origin == Origin::height;
    Param<> parameter = scalar(field->name, is_length ? Int(32) : type);
    if (limits_.contains(member)) {
        parameter.set_range(1, limits_.at(member));
    }
    return cast(type, Expr(parameter));
}

Lookup Binding::table(const Numbers& member, Type type) {
    const auto field = std::ranges::find(fields_.tables, &member, &Fields::Table::member);
    if (field == fields_.tables.end()) {
        throw std::logic_error("a definition asks for a table that its step's fields() does not list");
    }
    if (!is_generated_ || !field->rule.empty() || field->follows_size) {
        ImageParam table = buffer(field->name, type, 1);
        table.dim(0).set_min(0);
        return [table](const Expr& index) { return table(unsafe_promise_clamped(index, 0, table.dim(0).max())); };
    }
    // Steps with equal tables share one, and so do their loads from it.
    Buffer<>& table = tables_[{member, halide_type_t(type).as_u32()}];
    if (!table.defined()) {
        table = Buffer<>(type, std::vector{static_cast<int>(member.size())}, Internal::unique_name(field->name));
    }
    for (const SampleType each :
         {SampleType::i16, SampleType::i32, SampleType::u32, SampleType::f32, SampleType::f64}) {
        with_sample_type(each, [&]<typename Number>(Number) {
            if (type == type_of(each)) {
                std::ranges::transform(member, table.as<Number>().data(),
                                       [](double number) { return static_cast<Number>(number); });
            }
        });
    }
    return [table](const Expr& index) { return table(unsafe_promise_clamped(index, 0, table.width() - 1)); };
}

Param<> Binding::scalar(const std::string& name, Type type) {
    const auto [found, is_new] = scalars_.try_emplace(name, type, name);
    if (is_new) {
        arguments_.push_back(found->second);
    }
    return found->second;
}

ImageParam Binding::buffer(const std::string& name, Type type, int dimensions) {
    const auto [found, is_new] = buffers_.try_emplace(name, type, dimensions, name);
    if (is_new) {
        arguments_.push_back(found->second);
    }
    return found->second;
}

}  // namespace halation::generators
