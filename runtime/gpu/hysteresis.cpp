#include "embedded/hysteresis_kernels.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"

namespace halation::gpu {

const OwnProgram hysteresis_program = {"hysteresis", embedded::hysteresis_kernels};

void join_edges(Queue& queue, const halation_view& classes, const halation_view& edges) {
    Program& program = queue.program(hysteresis_program.name, hysteresis_program.source);
    const int width = edges.box.axis[halation_x].count;
    const int height = edges.box.axis[halation_y].count;
    const auto classes_stride = static_cast<int>(classes.stride[halation_y]);
    const auto edges_stride = static_cast<int>(edges.stride[halation_y]);
    const std::size_t pixels = std::size_t{1} * width * height;
    Buffer weak = queue.take_buffer((pixels + 1) * sizeof(int));
    Buffer parents = queue.take_buffer((pixels + 1) * sizeof(int));
    const std::array arguments = {Queue::Argument::of(weak),
                                  Queue::Argument::of(parents),
                                  Queue::Argument::of(buffer_of(classes.device)),
                                  Queue::Argument::of(buffer_of(edges.device)),
                                  Queue::Argument::of(width),
                                  Queue::Argument::of(height),
                                  Queue::Argument::of(classes_stride),
                                  Queue::Argument::of(edges_stride)};
    constexpr std::size_t items = gpu_tile_samples;
    const auto launch = [&](const char* kernel, std::size_t groups, std::size_t rows) {
        queue.launch(
            program,
            {.program = {}, .kernel = kernel, .global_size = {items * groups, rows, 1}, .local_size = {items, 1, 1}},
            arguments);
    };
    queue.launch(program, {.program = {}, .kernel = "empty_list", .global_size = {1, 1, 1}, .local_size = {1, 1, 1}},
                 std::span(arguments).first(1));
    launch("list_weak_edges", divide_up(width, items), divide_up(height, 8));
    // An item for every 32 pixels is about one for each weak edge of a photograph.
    const std::size_t groups = pixels / (32 * items) + 1;
    launch("unite_weak_edges", groups, 1);
    launch("keep_joined_edges", groups, 1);
    queue.give_back(weak);
    queue.give_back(parents);
}

}  // namespace halation::gpu
