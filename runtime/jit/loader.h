#pragma once

#include "dispatch/calls.h"
#include "stages/recipe.h"

namespace halation::jit {

/// The plan on its own kernels: already loaded, from the cache on disk, or compiled now. They stay loaded.
[[nodiscard]] Calls generated_calls(const Recipe& recipe, const PlanRequest& request, Plan plan, Backend backend);

}  // namespace halation::jit
