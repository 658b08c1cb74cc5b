#pragma once

#include <string_view>

#include "dispatch/table.h"
#include "gpu/queue.h"

/// The work that needs one of the programs that Halide did not write.
namespace halation::gpu {

struct OwnProgram {
    std::string_view name, source;

    /// Of one that has a kernel for each size of sample.
    [[nodiscard]] std::string kernel_for(SampleType type) const;
};
extern const OwnProgram hysteresis_program, copy_planes_program, copy_samples_program;
inline constexpr std::array own_programs = {&hysteresis_program, &copy_planes_program, &copy_samples_program};

/// Hysteresis, as a union-find.
void join_edges(Queue& queue, const halation_view& classes, const halation_view& edges);

/// Makes whole planes of a volume. From the host, each input is uploaded once, and only the result comes back. On the
/// device they are whole and packed. `takes_words` is `takes_whole_words` for each call.
void run_slab(const CallTable& table, const std::vector<bool>& takes_words, Queue& queue,
              std::span<const halation_view> inputs, const halation_view& output, Report& report);

/// A page of an array with any strides, in bytes along z, y, x and c.
struct Strided {
    Buffer buffer;
    std::array<std::int64_t, 4> strides;
};
/// Copies the samples of `depth` planes to a packed buffer, or else back from it.
void copy_samples(Queue& queue, const Strided& array, Buffer packed, const Shape& shape, int depth, bool packs);

}  // namespace halation::gpu
