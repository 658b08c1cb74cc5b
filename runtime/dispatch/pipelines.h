#pragma once

#include <span>
#include <string_view>

#include "HalideRuntime.h"
#include "plan/plan.h"

namespace halation {

/// One variant built for one backend.
struct Pipeline {
    std::string_view name;
    Backend backend;
    int (*call)(void** arguments);
    const halide_filter_metadata_t* (*metadata)();
};

/// The table that the build writes from `generators/variants.cmake`.
[[nodiscard]] std::span<const Pipeline> all_pipelines();

[[nodiscard]] const Pipeline& find_pipeline(std::string_view name, Backend backend);

/// The name of the pipeline that runs a step: the twin for its kernel's size, where there is one.
[[nodiscard]] std::string pipeline_for(const Plan& plan, std::size_t step);

}  // namespace halation
