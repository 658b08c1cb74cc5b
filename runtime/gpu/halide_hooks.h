#pragma once

#include <string_view>

#include "dispatch/calls.h"
#include "dispatch/runner.h"
#include "driver/calls.h"
#include "gpu/queue.h"

/// The prebuilt pipelines call these hooks in place of Halide's OpenCL runtime. That one has a single context for the
/// process, frees every buffer after every call, cuts build logs short and cannot be watched.
namespace halation::gpu {

/// Where launches go.
struct Destination {
    Queue* queue = nullptr;
    /// In place of a queue: they are only listed here. A buffer's number is its handle.
    std::vector<Launch>* rehearsed = nullptr;
};

/// The user context of one call of an OpenCL pipeline.
struct PipelineCall : CallContext, Destination {
    std::string_view pipeline;
    Program* program = nullptr;
    /// Without a destination, the call only stores the embedded source here, and fails.
    std::string_view source;
};

/// The handle of every image in a rehearsal.
inline constexpr std::uint64_t rehearsed_image = 2;

[[nodiscard]] inline std::uint64_t handle_of(Buffer buffer) {
    return reinterpret_cast<std::uintptr_t>(buffer);
}

[[nodiscard]] inline Buffer buffer_of(std::uint64_t handle) {
    return reinterpret_cast<Buffer>(handle);
}

/// Whole rows of a value in a device's buffer.
[[nodiscard]] inline halation_view device_view(std::uint64_t handle, const Shape& shape, Rows rows,
                                               std::size_t row_bytes) {
    halation_view view = view_of({nullptr, shape, static_cast<std::ptrdiff_t>(row_bytes)});
    view.device = handle;
    view.box.axis[halation_y] = driver_span(rows);
    return view;
}

/// Throws if a buffer is too large for the kernels, which index with 32 bits.
void check_addressable(std::size_t row_samples, std::size_t rows);

/// Launches one call of a table.
void invoke(Destination to, const halation_job& job, const halation_kernel_call& call, const KernelCode& code,
            std::span<const halation_view> inputs, const halation_view& output);

/// Byte for byte what the driver gets. Needs no device. Throws if there is no such program.
[[nodiscard]] std::string_view embedded_source(std::string_view program);
/// The same for a printed formula, or any pipeline that calls these hooks.
[[nodiscard]] std::string_view embedded_source(const KernelCode& code);

/// Whether it loads or stores several samples of an image at once, and so needs `buffer_alignment`.
[[nodiscard]] bool takes_whole_words(const KernelCode& code);

}  // namespace halation::gpu
