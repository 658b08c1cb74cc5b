#pragma once

#include <string_view>

#include "dispatch/table.h"
#include "opencl/queue.h"

/// The work that needs one of the two programs that Halide did not write.
namespace halation::opencl {

struct OwnProgram {
    std::string_view name, source;
};
extern const OwnProgram hysteresis_program, copy_planes_program;

/// Hysteresis, as a union-find.
void join_edges(Queue& queue, const halation_view& classes, const halation_view& edges);

/// Makes whole planes of a volume. Each input is uploaded once, and only the result comes back.
void run_slab(const CallTable& table, Queue& queue, std::span<const halation_view> inputs, const halation_view& output,
              Report& report);

}  // namespace halation::opencl
