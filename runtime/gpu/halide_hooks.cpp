#include "gpu/halide_hooks.h"

#include <deque>
#include <limits>
#include <utility>

#include "core/words.h"
#include "gpu/own_kernels.h"

namespace halation::gpu {
namespace {

/// Marks a table that is embedded in a pipeline. Its `halide_buffer_t` is static, whereas each device has its own copy.
constexpr std::uint64_t embedded_table = 1;

PipelineCall& call_of(void* user_context) {
    return static_cast<PipelineCall&>(*static_cast<CallContext*>(user_context));
}

template <typename Work>
int guarded(void* user_context, const Work& work) noexcept {
    PipelineCall& call = call_of(user_context);
    try {
        work(call);
        return halide_error_code_success;
    } catch (...) {
        call.failure = call.failure ? call.failure : std::current_exception();
        return halide_error_code_gpu_device_error;
    }
}

void launch(const PipelineCall& call, const Launch& sizes, std::span<const Queue::Argument> arguments) {
    if (call.queue == nullptr) {
        call.rehearsed->emplace_back(sizes).arguments =
            recorded(arguments, [](Buffer buffer) { return static_cast<int>(handle_of(buffer)); });
    } else if (std::ranges::count(sizes.global_size, 0) == 0) {
        call.queue->launch(*call.program, sizes, arguments);
    }
}

void launch_printed(PipelineCall& context, const PrintedFormula& formula, const halation_job& job,
                    const halation_kernel_call& call, std::span<const halation_view> inputs,
                    const halation_view& output) {
    std::vector<Queue::Argument> arguments;
    std::deque<int> integers;
    std::deque<float> floats;
    const auto add_image = [&](const halation_view& view, int value, int width, int height) {
        arguments.push_back(Queue::Argument::of(buffer_of(view.device)));
        const auto stride = static_cast<int>(view.stride[halation_y] / job.table->values[value].sample_bytes);
        for (const int number : {stride, view.box.axis[halation_y].first, width, height}) {
            arguments.push_back(Queue::Argument::of(integers.emplace_back(number)));
        }
    };
    for (int index = 0; index < call.operand_count; ++index) {
        const int value = call.operands[index].value;
        add_image(inputs[index], value, job.sizes[value].length[halation_x], job.sizes[value].length[halation_y]);
    }
    const int items = output.box.axis[halation_x].count * formula.items_for_a_pixel,
              rows = output.box.axis[halation_y].count;
    add_image(output, call.value, items, rows);
    for (const double& number : formula.parameters) {
        arguments.push_back(formula.is_f64 ? Queue::Argument::of(number)
                                           : Queue::Argument::of(floats.emplace_back(static_cast<float>(number))));
    }
    for (const int& offset : formula.offsets) {
        arguments.push_back(Queue::Argument::of(offset));
    }
    context.program = context.queue != nullptr ? &context.queue->program(context.pipeline, formula.source) : nullptr;
    constexpr std::size_t group = gpu_tile_samples;
    launch(context,
           {.program = std::string(context.pipeline),
            .kernel = formula.kernel,
            .global_size = {group * divide_up(items, group), std::size_t{1} * divide_up(rows, formula.rows_for_an_item),
                            1},
            .local_size = {group, 1, 1}},
           arguments);
}

}  // namespace

void check_addressable(std::size_t row_samples, std::size_t rows) {
    if (row_samples * rows > std::numeric_limits<int>::max()) {
        throw Error(Error::Kind::device,
                    "this needs the whole image at once, which on a GPU has a limit of 2^31 - 1 samples; use a CPU "
                    "backend");
    }
}

void invoke(Destination to, const halation_job& job, const halation_kernel_call& call, const KernelCode& code,
            std::span<const halation_view> inputs, const halation_view& output) {
    PipelineCall context{{}, to, code.name, nullptr, {}};
    if (code.printed) {
        launch_printed(context, *code.printed, job, call, inputs, output);
        return;
    }
    context.check(halation_invoke(&job, &call, inputs.data(), &output, static_cast<CallContext*>(&context)));
}

std::string_view embedded_source(std::string_view program) {
    for (const OwnProgram* own : own_programs) {
        if (program == own->name) {
            return own->source;
        }
    }
    const auto found = std::ranges::find_if(
        all_prebuilt(), [&](const Prebuilt& each) { return each.backend == Backend::opencl && each.name == program; });
    if (found == all_prebuilt().end()) {
        throw Error(Error::Kind::data, fmt::format("there is no OpenCL program called {}", program));
    }
    return embedded_source(KernelCode::of("", found->call, *found->metadata()));
}

std::string_view embedded_source(const KernelCode& code) {
    if (code.call == nullptr) {
        return code.printed ? code.printed->source : hysteresis_program.source;
    }
    // A pipeline hands over its source before it checks any argument, so zeroed ones will do.
    PipelineCall call;
    CallContext* user_context = &call;
    std::array<halide_dimension_t, 3> dimensions = {};
    halide_buffer_t zeros = {};
    zeros.dim = dimensions.data();
    std::vector<void*> arguments(code.arguments.size(), &zeros);
    arguments.front() = &user_context;
    code.call(arguments.data());
    return call.source;
}

bool takes_whole_words(const KernelCode& code) {
    const std::string_view source = embedded_source(code);
    return source.find("*)_input") != std::string_view::npos || source.find("*)_output") != std::string_view::npos;
}

}  // namespace halation::gpu

using namespace halation::gpu;  // NOLINT(google-build-using-namespace)

extern "C" {

const halide_device_interface_t* halide_opencl_device_interface() {
    static const halide_device_interface_t only_compared = {};
    return &only_compared;
}

int halide_opencl_initialize_kernels(void* user_context, void** /*state*/, const char* source, int /*size*/) {
    if (call_of(user_context).queue == nullptr) {
        call_of(user_context).source = source;
        return call_of(user_context).rehearsed != nullptr ? 0 : halide_error_code_gpu_device_error;
    }
    return guarded(user_context,
                   [&](PipelineCall& call) { call.program = &call.queue->program(call.pipeline, source); });
}

void halide_opencl_finalize_kernels(void* /*user_context*/, void* /*state*/) {}

int halide_opencl_run(void* user_context, void* /*state*/, const char* kernel, int groups_x, int groups_y, int groups_z,
                      int items_x, int items_y, int items_z, int local_bytes, const std::size_t* sizes, void** values,
                      const std::int8_t* is_buffer) {
    return guarded(user_context, [&](PipelineCall& call) {
        std::vector<Queue::Argument> arguments;
        for (std::size_t index = 0; sizes[index] != 0; ++index) {
            Buffer memory = nullptr;
            if (is_buffer[index] != 0) {
                const auto& buffer = *static_cast<const halide_buffer_t*>(values[index]);
                memory =
                    buffer.device != embedded_table || call.queue == nullptr
                        ? buffer_of(buffer.device)
                        : call.queue->context().constant(std::as_bytes(std::span(buffer.host, buffer.size_in_bytes())));
            }
            arguments.push_back({values[index], sizes[index], memory});
        }
        const auto size = [](int count) { return static_cast<std::size_t>(std::max(count, 0)); };
        const Launch sizes_only{
            .program = std::string(call.pipeline),
            .kernel = kernel,
            .global_size = {size(groups_x) * items_x, size(groups_y) * items_y, size(groups_z) * items_z},
            .local_size = {size(items_x), size(items_y), size(items_z)},
            .local_bytes = size(local_bytes)};
        launch(call, sizes_only, arguments);
    });
}

int halide_device_malloc(void* user_context, halide_buffer_t* buffer, const halide_device_interface_t* /*interface*/) {
    return guarded(user_context, [&](PipelineCall& call) {
        if (buffer->device == 0) {
            buffer->device =
                buffer->host != nullptr ? embedded_table
                : call.queue == nullptr
                    ? rehearsed_image
                    : handle_of(call.queue->take_buffer(std::max<std::size_t>(buffer->size_in_bytes(), 1)));
        }
    });
}

int halide_copy_to_device(void* user_context, halide_buffer_t* buffer, const halide_device_interface_t* interface) {
    return halide_device_malloc(user_context, buffer, interface);
}

int halide_device_free(void* user_context, halide_buffer_t* buffer) {
    const std::uint64_t handle = std::exchange(buffer->device, 0);
    if (Queue* queue = call_of(user_context).queue) {
        queue->give_back(buffer_of(handle));
    }
    return halide_error_code_success;
}

void halide_device_free_as_destructor(void* user_context, void* buffer) {
    halide_device_free(user_context, static_cast<halide_buffer_t*>(buffer));
}
}
