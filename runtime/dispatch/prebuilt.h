#pragma once

#include <span>
#include <string_view>

#include "HalideRuntime.h"
#include "steps/segment.h"

namespace halation {

/// One variant of `generators/variants.cmake`, built for one backend.
struct Prebuilt {
    std::string_view name;
    Backend backend;
    /// Of the segments that it computes, and their length.
    std::string_view signature;
    int steps;
    /// On OpenCL it stages tiles in local memory, so it serves only windows that fit there.
    bool uses_local_memory;
    bool needs_vnni;
    int (*call)(void** arguments);
    const halide_filter_metadata_t* (*metadata)();
};

/// The table that the build writes.
[[nodiscard]] std::span<const Prebuilt> all_prebuilt();

}  // namespace halation
