#include "dispatch/fused_call.h"

#include <fmt/format.h>

#include <array>
#include <limits>
#include <numeric>

#include "halation/error.h"

namespace halation {
namespace {

/// A method may depend on the size, as the length of a Fourier transform does.
bool read_the_same_rows(const Plan& a, const Plan& b) {
    // The code of a resize works its windows out from the real sizes.
    return std::ranges::equal(a.steps, b.steps, [](const Step& left, const Step& right) {
        return left.kind.index() == right.kind.index() && (left.is<Resample>() || left.operands == right.operands);
    });
}

/// The values that pass between calls, which are the same at any size.
std::vector<int> outer_values(const Plan& plan) {
    std::vector<int> values;
    for (int value = 0; value < plan.size(); ++value) {
        if (plan[value].is<Hysteresis>()) {
            values.push_back(plan[value].operands.front().value);
        }
        if (plan[value].is<Input>() || plan[value].is<Hysteresis>() || value == plan.size() - 1) {
            values.push_back(value);
        }
    }
    return values;
}

}  // namespace

FusedCall::FusedCall(FusedPipeline pipeline, const Piece& piece, const std::vector<int>& values, const Plan& plan,
                     const std::map<std::string, double>& params)
    : pipeline_(std::move(pipeline)), made_(values.back()) {
    using Role = Argument::Role;
    for (int value = made_; value < plan.size(); ++value) {
        joined_ = plan[value].is<Hysteresis>() && plan[value].operands.front().value == made_ ? value : joined_;
    }
    std::map<std::string, Argument, std::less<>> known;
    known[std::string(width_name)] = {Role::number, {}, {}};
    known[std::string(height_name)] = {Role::number, {}, {}};
    known.find(width_name)->second.number.u.i32 = plan.input_shape().width;
    known.find(height_name)->second.number.u.i32 = plan.input_shape().height;
    for (const auto& [name, number] : params) {
        (known[param_name(name)] = {Role::number, {}}).number.u.f64 = number;
    }
    for (int step = 0; step < piece.plan.size(); ++step) {
        if (piece.plan[step].is<Input>()) {
            known[input_name(step)] = {Role::image, {}, {}, values[step], piece.plan[step].shape.channels};
            continue;
        }
        known[first_row_name_of(piece.plan, step)] = {Role::first_row, {}, {}, values[step]};
        known[row_count_name_of(piece.plan, step)] = {Role::row_count, {}, {}, values[step]};
        description_ += (description_.empty() ? "" : ", ") + piece.plan[step].description;
    }
    const halide_filter_metadata_t& signature = *pipeline_.metadata;
    for (const halide_filter_argument_t& wanted : std::span(signature.arguments, signature.num_arguments)) {
        arguments_.push_back(wanted.type.code == halide_type_handle ? Argument{Role::context, {}}
                             : wanted.kind == halide_argument_kind_output_buffer
                                 ? Argument{Role::image, {}, {}, made_, plan[made_].shape.channels}
                                 : known.at(wanted.name));
        Argument& argument = arguments_.back();
        argument.type = wanted.type;
        if (argument.role == Role::number && wanted.type == halide_type_of<float>()) {
            argument.number.u.f32 = static_cast<float>(argument.number.u.f64);
        }
    }
}

void FusedCall::run(CallContext& context, std::span<const Storage> values, std::span<const Region> needed) const {
    struct Slot {
        halide_scalar_value_t number;
        halide_buffer_t buffer;
        std::array<halide_dimension_t, 2> axes;
    };
    std::vector<Slot> slots(arguments_.size());
    std::vector<void*> pointers;
    for (const Argument& argument : arguments_) {
        Slot& slot = slots[pointers.size()];
        slot.number = argument.number;
        pointers.push_back(&slot.number);
        if (argument.role == Argument::Role::context) {
            slot.number.u.handle = &context;
        } else if (argument.role == Argument::Role::first_row) {
            slot.number.u.i32 = needed.empty() ? 0 : needed[argument.value].y.first;
        } else if (argument.role == Argument::Role::row_count) {
            // The pipeline stops at the value's last row.
            slot.number.u.i32 = needed.empty() ? std::numeric_limits<int>::max() : needed[argument.value].y.count;
        } else if (argument.role == Argument::Role::image) {
            // An input's rows count from the top of the image, and the output's from its own first.
            const auto& [host, device, row_stride, region] = values[argument.value];
            slot.axes = {{{0, region.x.count * argument.channels, 1},
                          {argument.value == made_ ? 0 : region.y.first, region.y.count,
                           static_cast<int>(row_stride / argument.type.bytes())}}};
            slot.buffer = {device,           nullptr, static_cast<std::uint8_t*>(host), 0, argument.type, 2,
                           slot.axes.data(), nullptr};
            pointers.back() = &slot.buffer;
        }
    }
    if (const int status = pipeline_.call(pointers.data()); context.failure) {
        std::rethrow_exception(context.failure);
    } else if (status != 0) {
        throw Error(Error::Kind::device, fmt::format("{} failed with Halide's error {}", pipeline_.name, status));
    }
}

std::string describe(const Plan& plan, std::span<const FusedCall> calls) {
    std::string text;
    for (const FusedCall& call : calls) {
        text += fmt::format("{} [{}]\n", call.description(), call.pipeline().name);
        text += call.joined() != 0 ? plan[call.joined()].description + " [hysteresis]\n" : "";
    }
    return text;
}

FusedCalls fused_calls_for(Plan plan, const Plan& nominal, const std::vector<FusedPipeline>& pipelines,
                           const std::map<std::string, double>& params) {
    const bool is_alike = read_the_same_rows(plan, nominal);
    std::vector<int> real_value(nominal.size(), -1);
    if (is_alike) {
        std::iota(real_value.begin(), real_value.end(), 0);
    }
    const std::vector<int> from = outer_values(nominal), to = outer_values(plan);
    for (std::size_t index = 0; index < from.size(); ++index) {
        real_value[from[index]] = to.at(index);
    }
    FusedCalls fused{std::move(plan), {}};
    fused.makes_bands = is_alike && !fused.plan.needs_whole_image();
    for (const Piece& piece : pieces_of(nominal)) {
        std::vector<int> values;
        std::ranges::transform(piece.values, std::back_inserter(values), [&](int value) { return real_value[value]; });
        fused.calls.emplace_back(pipelines.at(fused.calls.size()), piece, values, fused.plan, params);
    }
    return fused;
}

}  // namespace halation
