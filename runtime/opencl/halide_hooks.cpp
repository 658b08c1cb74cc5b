#include "opencl/halide_hooks.h"

#include <limits>
#include <utility>

#include "core/words.h"
#include "opencl/own_kernels.h"

namespace halation::opencl {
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

}  // namespace

void check_addressable(std::size_t row_samples, std::size_t rows) {
    if (row_samples * rows > std::numeric_limits<int>::max()) {
        throw Error(Error::Kind::device,
                    "this needs the whole image at once, which on OpenCL has a limit of 2^31 - 1 samples; use a CPU "
                    "backend");
    }
}

void invoke(Queue& queue, const halation_job& job, const halation_kernel_call& call, std::string_view name,
            std::span<const halation_view> inputs, const halation_view& output) {
    PipelineCall context;
    context.queue = &queue;
    context.pipeline = name;
    context.check(halation_invoke(&job, &call, inputs.data(), &output, static_cast<CallContext*>(&context)));
}

std::string_view embedded_source(std::string_view program) {
    for (const OwnProgram& own : {hysteresis_program, copy_planes_program}) {
        if (program == own.name) {
            return own.source;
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
        return hysteresis_program.source;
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

}  // namespace halation::opencl

using namespace halation::opencl;  // NOLINT(google-build-using-namespace)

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
            cl_mem memory = nullptr;
            if (is_buffer[index] != 0) {
                const auto& buffer = *static_cast<const halide_buffer_t*>(values[index]);
                memory = buffer.device != embedded_table || call.queue == nullptr
                             ? buffer_of(buffer.device)
                             : call.queue->context().constant(
                                   *call.queue, std::as_bytes(std::span(buffer.host, buffer.size_in_bytes())));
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
        if (call.queue == nullptr) {
            call.rehearsed->emplace_back(sizes_only).arguments =
                recorded(arguments, [](cl_mem buffer) { return static_cast<int>(handle_of(buffer)); });
        } else if (size(groups_x) * size(groups_y) * size(groups_z) != 0) {
            call.queue->launch(*call.program, sizes_only, arguments);
        }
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
