#pragma once

#include <map>

#include "gpu/observer.h"
#include "steps/plan.h"

namespace halation::gpu {

/// The launches of a plan's prebuilt pipelines, for an image that is on the device.
struct Rehearsal {
    std::vector<Launch> launches;
    /// The bytes of the buffers that are tables, by their number in `Launch::Argument`.
    std::map<int, std::vector<std::byte>> tables;
};

/// Runs the pipelines' host code, and launches nothing. It needs no device.
[[nodiscard]] Rehearsal rehearse(const Plan& plan);

}  // namespace halation::gpu
