#include "dispatch/pipelines.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace halation {

const Pipeline& find_pipeline(std::string_view name, Backend backend) {
    for (const Pipeline& pipeline : all_pipelines()) {
        if (pipeline.backend == backend && pipeline.name == name) {
            return pipeline;
        }
    }
    throw std::logic_error(fmt::format("generators/variants.cmake lacks {} for {}", name, name_of(backend)));
}

std::string pipeline_for(const Plan& plan, std::size_t step) {
    std::string general = plan.pipeline_name(step);
    const std::map<std::string, double>& scalars = plan.steps[step].scalars;
    if (!scalars.contains("kernel_width")) {
        return general;
    }
    const std::string twin = fmt::format("{}_{}x{}", general, scalars.at("kernel_width"), scalars.at("kernel_height"));
    const std::span<const Pipeline> all = all_pipelines();
    return std::ranges::find(all, twin, &Pipeline::name) != all.end() ? twin : general;
}

}  // namespace halation
