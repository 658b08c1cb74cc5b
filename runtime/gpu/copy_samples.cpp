#include <fmt/format.h>

#include <bit>

#include "embedded/copy_samples_kernels.h"
#include "gpu/own_kernels.h"

namespace halation::gpu {

const OwnProgram copy_samples_program = {"copy_samples", embedded::copy_samples_kernels};

std::string OwnProgram::kernel_for(SampleType type) const {
    constexpr std::array types = {"uchar", "ushort", "uint", "ulong"};
    return fmt::format("{}_{}", name, types.at(std::countr_zero(sample_bytes(type))));
}

void copy_samples(Queue& queue, const Strided& array, Buffer packed, const Shape& shape, int depth, bool packs) {
    std::array steps = array.strides;
    std::vector arguments = {Queue::Argument::of(array.buffer), Queue::Argument::of(packed)};
    for (std::int64_t& step : steps) {
        arguments.push_back(Queue::Argument::of(step /= static_cast<std::int64_t>(sample_bytes(shape.type))));
    }
    const std::array numbers = {shape.width * shape.channels, shape.channels, shape.height, packs ? 1 : 0};
    for (const int& number : numbers) {
        arguments.push_back(Queue::Argument::of(number));
    }
    constexpr std::size_t items = gpu_tile_samples;
    queue.launch(queue.program(copy_samples_program.name, copy_samples_program.source),
                 {.program = {},
                  .kernel = copy_samples_program.kernel_for(shape.type),
                  .global_size = {items * divide_up(numbers[0], items), std::size_t{1} * divide_up(shape.height, 4),
                                  std::size_t{1} * depth},
                  .local_size = {items, 1, 1}},
                 arguments);
}

}  // namespace halation::gpu
