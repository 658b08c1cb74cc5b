#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dispatch/prebuilt.h"
#include "dispatch/printed.h"

namespace halation {

/// A kernel that can be called, be it prebuilt or generated.
struct KernelCode {
    /// Differs from that of any other code, since OpenCL dumps name their files by it.
    std::string name = "hysteresis";
    int (*call)(void** arguments) = nullptr;
    std::span<const halide_filter_argument_t> arguments = {};
    /// In place of those two.
    std::optional<PrintedFormula> printed = {};
    /// No vector of its processor is wider.
    int vector_bytes = 64;

    [[nodiscard]] static KernelCode of(std::string name, int (*call)(void**),
                                       const halide_filter_metadata_t& metadata) {
        return {std::move(name), call, std::span(metadata.arguments, metadata.num_arguments)};
    }
};

/// The steps from `first` to `last` as one call of a kernel. Hysteresis and the end of a loop have none.
struct Call {
    int first = 0;
    int last = 0;
    KernelCode code = {};
};

/// A plan cut into calls for one backend.
struct Calls {
    /// It may have other steps than the plan that was given, but has the same inputs and output.
    Plan plan;
    std::vector<Call> calls;

    /// One line for each call.
    [[nodiscard]] std::string describe() const;
};

/// Each call takes as many steps as any prebuilt kernel can, with the most specialised one that does. Formulas without
/// a kernel of their own are interpreted on a CPU, and printed for OpenCL.
[[nodiscard]] Calls prebuilt_calls(Plan plan, Backend backend);

/// The best of the driver's instruction sets that this processor runs and a CPU backend allows.
[[nodiscard]] int instruction_set_for(Backend backend);
/// Whether this processor and its operating system run a CPU backend.
[[nodiscard]] bool processor_runs(Backend backend);

}  // namespace halation
