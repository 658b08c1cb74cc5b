#pragma once

#include <string>
#include <vector>

#include "steps/segment.h"

namespace halation {

/// A plan cut into calls of kernels that are generated for it. Calls that differ only in the literals and offsets of
/// their formulas, such as the turns of a loop or the pieces of a long sum, share one kernel.
struct GeneratedPlan {
    struct Kernel {
        /// The steps of its first call.
        int first = 0;
        int last = 0;
        /// For each number of `Segment::arguments()`: it differs between the calls, and so is an argument.
        std::vector<bool> varies;
        /// Unless this is 0, it prefetches the first input for the next strip, whose pixels have this many bytes.
        int ahead_bytes = 0;
    };
    struct Call {
        int first = 0;
        int last = 0;
        /// -1 for a step that has none.
        int kernel = -1;
    };

    GeneratedPlan(Plan given, bool for_gpu);

    /// Equal only for kernels that are, and for plans whose kernels are.
    [[nodiscard]] std::string fingerprint(const Kernel& kernel) const;
    [[nodiscard]] std::string fingerprint() const;

    /// With the steps of each call next to one another.
    Plan plan;
    std::vector<Kernel> kernels;
    std::vector<Call> calls;
};

/// The name of a kernel that `--jit` builds.
[[nodiscard]] std::string jit_kernel_name(std::size_t index);

}  // namespace halation
