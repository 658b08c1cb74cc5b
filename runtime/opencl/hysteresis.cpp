#include "embedded/hysteresis_kernels.h"
#include "opencl/halide_hooks.h"
#include "opencl/own_kernels.h"

namespace halation::opencl {

const OwnProgram hysteresis_program = {"hysteresis", embedded::hysteresis_kernels};

void join_edges(Queue& queue, const halation_view& classes, const halation_view& edges) {
    Program& program = queue.program(hysteresis_program.name, hysteresis_program.source);
    const int width = edges.box.axis[halation_x].count;
    const int height = edges.box.axis[halation_y].count;
    const auto classes_stride = static_cast<int>(classes.stride[halation_y]);
    const auto edges_stride = static_cast<int>(edges.stride[halation_y]);
    cl_mem parents = queue.take_buffer((std::size_t{1} * width * height + 1) * sizeof(cl_int));
    const auto buffer = [](cl_mem memory) { return Queue::Argument{nullptr, sizeof(cl_mem), memory}; };
    const auto number = [](const int& value) { return Queue::Argument{&value, sizeof value, nullptr}; };
    std::vector arguments = {buffer(buffer_of(classes.device)), buffer(parents), number(width), number(height),
                             number(classes_stride)};
    const auto launch = [&](const char* kernel) {
        constexpr int items = gpu_tile_samples;
        constexpr int rows_an_item = 8;
        queue.launch(program,
                     {.program = {},
                      .kernel = kernel,
                      .global_size = {std::size_t{items} * divide_up(width, items),
                                      std::size_t{1} * divide_up(height, rows_an_item), 1},
                      .local_size = {items, 1, 1}},
                     arguments);
    };
    launch("start_weak_edges");
    launch("unite_weak_edges");
    arguments.insert(arguments.end(), {buffer(buffer_of(edges.device)), number(edges_stride)});
    launch("keep_joined_edges");
    queue.give_back(parents);
}

}  // namespace halation::opencl
