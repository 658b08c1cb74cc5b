#include "dispatch/bound_call.h"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "halation/error.h"

namespace halation {
namespace {

constexpr std::size_t most_arguments = 64;
constexpr std::size_t most_buffers = 16;

template <typename Number>
void store_as(double value, void* to) {
    const auto number = static_cast<Number>(value);
    std::memcpy(to, &number, sizeof number);
}

/// The planner has made sure that `type` can hold the value.
void store(halide_type_t type, double value, void* to) {
    if (type.code == halide_type_float) {
        type.bits == 32 ? store_as<float>(value, to) : store_as<double>(value, to);
        return;
    }
    const auto whole = static_cast<std::int64_t>(value);
    std::memcpy(to, &whole, type.bytes());  // Halide has no big-endian target.
}

}  // namespace

BoundCall::BoundCall(const Plan& plan, const Call& call) : prebuilt_(call.prebuilt) {
    const Segment segment(plan, call.first, call.last);
    operands_ = segment.operands();
    const Fields fields = segment.arguments();
    const halide_filter_metadata_t& signature = *prebuilt_->metadata();
    for (const halide_filter_argument_t& wanted : std::span(signature.arguments, signature.num_arguments)) {
        arguments_.push_back(bind(wanted, segment, fields));
    }
    if (const auto* interpreted = std::get_if<Interpreted>(&plan[call.last].kind)) {
        results_ = static_cast<int>(interpreted->results.size());
    }
}

/// The generator took each argument's name from the same list, so each is found.
BoundCall::Argument BoundCall::bind(const halide_filter_argument_t& wanted, const Segment& segment,
                                    const Fields& fields) {
    using Role = Argument::Role;
    const std::string_view name = wanted.name;
    if (wanted.type.code == halide_type_handle) {
        return {Role::context, wanted.type};
    }
    if (wanted.kind == halide_argument_kind_output_buffer) {
        return {.role = Role::output, .type = wanted.type, .samples = segment.plan()[segment.last()].shape.channels};
    }
    if (name == first_column_name || name == first_row_name) {
        return {name == first_row_name ? Role::first_row : Role::first_column, wanted.type};
    }
    if (name == made_columns_name || name == made_rows_name) {
        return {name == made_rows_name ? Role::rows : Role::columns, wanted.type};
    }
    for (std::size_t input = 0; input < operands_.size(); ++input) {
        if (name == input_name(input)) {
            return {Role::input, wanted.type, {}, input, segment.plan()[operands_[input].value].shape.channels};
        }
    }
    if (const auto number = std::ranges::find(fields.numbers, name, &Fields::Number::name);
        number != fields.numbers.end()) {
        Argument argument{Role::number, wanted.type};
        store(wanted.type, number->value, &argument.value);
        return argument;
    }
    const auto table = std::ranges::find(fields.tables, name, &Fields::Table::name);
    if (table == fields.tables.end()) {
        throw std::logic_error(fmt::format("{} was built for another segment: it takes {}", prebuilt_->name, name));
    }
    const Numbers& numbers = *table->member;
    std::vector<std::byte>& bytes = tables_.emplace_back(numbers.size() * wanted.type.bytes());
    for (std::size_t entry = 0; entry < numbers.size(); ++entry) {
        store(wanted.type, numbers[entry], &bytes[entry * wanted.type.bytes()]);
    }
    return {Role::table, wanted.type, {}, tables_.size() - 1, static_cast<int>(numbers.size())};
}

void BoundCall::run(CallContext& context, std::span<const Storage> inputs, const Storage& output,
                    std::span<const std::uint64_t> device_tables) const {
    std::array<void*, most_arguments> pointers;
    std::array<halide_buffer_t, most_buffers> buffers;
    std::array<std::array<halide_dimension_t, 3>, most_buffers> dimensions;
    std::size_t used = 0;
    void* user_context = &context;
    Region place = output.region;

    const auto add_buffer = [&](const Argument& argument, const void* host, std::uint64_t device,
                                std::initializer_list<halide_dimension_t> axes) {
        std::ranges::copy(axes, dimensions.at(used).begin());
        buffers[used] = {.device = device,
                         .device_interface = nullptr,
                         .host = static_cast<std::uint8_t*>(const_cast<void*>(host)),
                         .flags = 0,
                         .type = argument.type,
                         .dimensions = static_cast<int>(axes.size()),
                         .dim = dimensions[used].data(),
                         .padding = nullptr};
        return &buffers[used++];
    };
    const auto pointer_for = [&](const Argument& argument) -> void* {
        const auto stride_of = [&](const Storage& image) {
            return static_cast<int>(image.row_stride / argument.type.bytes());
        };
        switch (argument.role) {
            case Argument::Role::context:
                return &user_context;
            case Argument::Role::first_column:
                return &place.x.first;
            case Argument::Role::first_row:
                return &place.y.first;
            case Argument::Role::columns:
                return &place.x.count;
            case Argument::Role::rows:
                return &place.y.count;
            case Argument::Role::number:
                return const_cast<halide_scalar_value_t*>(&argument.value);
            case Argument::Role::table:
                return add_buffer(argument, tables_[argument.index].data(),
                                  device_tables.empty() ? 0 : device_tables[argument.index],
                                  {{0, argument.samples, 1}});
            case Argument::Role::input: {
                // A sliding window's columns count from the output's first, and rows from the top of the image.
                const Storage& image = inputs[argument.index];
                const int left = image.region.x.first - (operands_[argument.index].x.slides() ? place.x.first : 0);
                return add_buffer(argument, image.host, image.device,
                                  {{left * argument.samples, image.region.x.count * argument.samples, 1},
                                   {image.region.y.first, image.region.y.count, stride_of(image)}});
            }
            case Argument::Role::output:
                break;
        }
        const int samples = place.x.count * argument.samples;
        const halide_dimension_t rows{0, place.y.count, stride_of(output)};
        return results_ == 0 ? add_buffer(argument, output.host, output.device, {{0, samples, 1}, rows})
                             : add_buffer(argument, output.host, output.device,
                                          {{0, samples / results_, results_}, {0, results_, 1}, rows});
    };
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
        pointers.at(index) = pointer_for(arguments_[index]);
    }
    if (const int status = prebuilt_->call(pointers.data()); context.failure) {
        std::rethrow_exception(context.failure);
    } else if (status != 0) {
        throw Error(Error::Kind::device, fmt::format("{} failed with Halide's error {}", name(), status));
    }
}

}  // namespace halation
