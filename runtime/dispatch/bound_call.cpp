#include "dispatch/bound_step.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "core/scratch.h"
#include "halation/error.h"

namespace halation {
namespace {

constexpr std::size_t most_arguments = 24;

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

BoundStep::BoundStep(const Plan& plan, std::size_t index, Backend backend)
    : pipeline_(&find_pipeline(pipeline_for(plan, index), backend)), output_(index + 1) {
    const Step& step = plan.steps[index];
    const Layout& first = plan.values[step.inputs.empty() ? output_ : step.inputs.front().value];
    const auto scalar = [&](const std::string& name) -> double {
        return name == "width"      ? first.width
               : name == "height"   ? first.height
               : name == "channels" ? first.channels
                                    : step.scalars.at(name);
    };

    const halide_filter_metadata_t& signature = *pipeline_->metadata();
    for (const halide_filter_argument_t& wanted : std::span(signature.arguments, signature.num_arguments)) {
        const std::string name = wanted.name;
        Argument& argument = arguments_.emplace_back(Argument{Argument::Kind::scalar, wanted.type});
        if (wanted.type.code == halide_type_handle) {
            argument.kind = Argument::Kind::context;
        } else if (name == "first_row") {
            argument.kind = Argument::Kind::first_row;
        } else if (wanted.kind == halide_argument_kind_input_scalar) {
            store(wanted.type, scalar(name), &argument.value);
        } else if (wanted.dimensions == 2) {
            argument.kind = Argument::Kind::image;
            argument.index = wanted.kind == halide_argument_kind_output_buffer
                                 ? output_
                                 : step.inputs.at(name == "input" ? 0 : 1).value;
            argument.samples = plan.values[argument.index].row_samples();
        } else {
            const std::vector<double>& numbers = step.tables.at(name);
            argument.kind = Argument::Kind::table;
            argument.index = tables_.size();
            argument.samples = static_cast<int>(numbers.size());
            std::vector<std::byte>& bytes = tables_.emplace_back(numbers.size() * wanted.type.bytes());
            for (std::size_t entry = 0; entry < numbers.size(); ++entry) {
                store(wanted.type, numbers[entry], &bytes[entry * wanted.type.bytes()]);
            }
        }
    }
}

void BoundStep::run(CallContext& context, std::span<const Storage> values,
                    std::span<const std::uint64_t> device_tables) const {
    std::array<void*, most_arguments> pointers{};
    std::array<halide_buffer_t, most_arguments> buffers;
    std::array<std::array<halide_dimension_t, 2>, most_arguments> dimensions;
    void* user_context = &context;
    int first_row = values[output_].rows.first;

    for (std::size_t index = 0; index < arguments_.size(); ++index) {
        const Argument& argument = arguments_[index];
        halide_buffer_t& buffer = buffers.at(index) = {};
        buffer.type = argument.type;
        buffer.dim = dimensions[index].data();
        buffer.dim[0] = {0, argument.samples, 1};
        pointers[index] = &buffer;
        switch (argument.kind) {
            case Argument::Kind::context:
                pointers[index] = &user_context;
                break;
            case Argument::Kind::first_row:
                pointers[index] = &first_row;
                break;
            case Argument::Kind::scalar:
                pointers[index] = const_cast<halide_scalar_value_t*>(&argument.value);
                break;
            case Argument::Kind::table:
                buffer.dimensions = 1;
                buffer.host = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(tables_[argument.index].data()));
                buffer.device = device_tables.empty() ? 0 : device_tables[argument.index];
                break;
            case Argument::Kind::image: {
                const Storage& image = values[argument.index];
                buffer.dimensions = 2;
                buffer.host = static_cast<std::uint8_t*>(image.host);
                buffer.device = image.device;
                buffer.dim[1] = {argument.index == output_ ? 0 : image.rows.first, image.rows.count,
                                 static_cast<int>(image.row_stride / argument.type.bytes())};
            }
        }
    }
    if (const int status = pipeline_->call(pointers.data()); context.failure) {
        std::rethrow_exception(context.failure);
    } else if (status != 0) {
        throw Error(Error::Kind::device, fmt::format("{} failed with Halide's error {}", name(), status));
    }
}

}  // namespace halation

// These replace weak functions of Halide's runtime, whose own handler aborts.
extern "C" {

void halide_error(void* user_context, const char* message) {
    auto* context = static_cast<halation::CallContext*>(user_context);
    if (context != nullptr && !context->failure) {
        const std::string_view text = message;
        const std::string line(text.starts_with("Out of memory") ? "out of memory" : text.substr(0, text.find('\n')));
        context->failure = std::make_exception_ptr(halation::Error(halation::Error::Kind::data, line));
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): Halide calls them x and ptr.
void* halide_malloc(void* /*user_context*/, std::size_t bytes) {
    return halation::take_scratch(bytes);
}

void halide_free(void* /*user_context*/, void* block) {
    halation::return_scratch(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
