#pragma once

#include "dispatch/fused_call.h"
#include "stages/recipe.h"

namespace halation::jit {

/// The fused code for a request: already loaded, from the cache on disk, or compiled now. It stays loaded.
[[nodiscard]] FusedCalls fused_calls(const Recipe& recipe, const PlanRequest& request, Plan plan, Backend backend);

}  // namespace halation::jit
