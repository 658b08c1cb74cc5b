#pragma once

#include <functional>
#include <memory>

#include "core/backends.h"
#include "dispatch/runner.h"
#include "gpu/queue.h"
#include "steps/plan.h"

namespace halation {

/// `automatic` becomes the best backend of this processor. Throws if that lacks the one that is named.
[[nodiscard]] Backend resolve(Backend backend);

struct Filter::State {
    Backend backend;
    /// 0 for all.
    int threads;
    Plan plan;
    OutputMeaning meaning;
    /// The runner makes only the whole output, from the whole of each input.
    bool takes_whole_image;
    std::unique_ptr<Runner> runner = {};
    /// Of the outputs after the first.
    std::vector<OutputMeaning> further_meanings = {};
    /// It runs on a CPU, and reads one image that is no volume. Such a call may be a matter of microseconds.
    bool is_plain =
        !is_gpu(backend) && plan.input_count() == 1 && plan.reads_input() && !meaning.depth && further_meanings.empty();

    /// `calls_for` finds the kernels for the backend that the options come to.
    [[nodiscard]] static Filter make(Plan plan, const OutputMeaning& meaning, const Options& options,
                                     const std::function<Calls(const Plan&, Backend)>& calls_for = prebuilt_calls,
                                     std::vector<OutputMeaning> further_meanings = {});

    [[nodiscard]] static const State& of(const Filter& filter) { return *filter.state_; }

    /// With `fronts`, the arrays are slabs, and the input's and the output's start at these planes.
    [[nodiscard]] Report run_arrays(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs,
                                    std::optional<std::pair<int, int>> fronts) const;
    /// The same for whole arrays on the filter's CUDA device. The work goes into the caller's stream and is not waited
    /// for. Each input has the pages of the output, along the same axes, or only one.
    void enqueue_arrays(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs, CUstream_st* stream,
                        gpu::Queue::Allocator allocator) const;
    /// Throws if the plan is for volumes, or has several outputs.
    void check_takes_images() const;
    /// Calls `work` with the index and the name of each input that the plan reads. `given` is how many the caller has.
    void for_each_read(std::size_t given, const std::function<void(int, const std::string&)>& work) const;
};

}  // namespace halation
