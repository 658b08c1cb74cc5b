#include "opencl/hysteresis.h"

#include "core/stopwatch.h"
#include "embedded/hysteresis_kernels.h"
#include "opencl/halide_hooks.h"

namespace halation::opencl {

std::string_view hysteresis_source() {
    return embedded::hysteresis_kernels;
}

double join_edges(Lane& lane, const halation_view& classes, const halation_view& edges) {
    const Stopwatch stopwatch;
    Program& program = lane.context().program(hysteresis_name, hysteresis_source());
    const double build_ms = stopwatch.milliseconds();

    const int width = edges.box.axis[halation_x].count;
    const int height = edges.box.axis[halation_y].count;
    const auto classes_stride = static_cast<int>(classes.stride[halation_y]);
    const auto edges_stride = static_cast<int>(edges.stride[halation_y]);
    cl_mem parents = lane.take_buffer((std::size_t{1} * width * height + 1) * sizeof(cl_int));
    const auto buffer = [](cl_mem memory) { return Lane::Argument{nullptr, sizeof(cl_mem), memory}; };
    const auto number = [](const int& value) { return Lane::Argument{&value, sizeof value, nullptr}; };
    std::vector arguments = {buffer(buffer_of(classes.device)), buffer(parents), number(width), number(height),
                             number(classes_stride)};
    const auto launch = [&](const char* kernel) {
        constexpr int items = gpu_tile_samples;
        constexpr int rows_an_item = 8;
        lane.launch(program,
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
    lane.give_back(parents);
    return build_ms;
}

}  // namespace halation::opencl
