#pragma once

#include <memory>

#include "core/processor.h"
#include "dispatch/runner.h"

namespace halation {

/// With `threads` 0, as many as this process may use.
[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(const Plan& plan, Backend backend, int threads);

/// Runs a hysteresis step in place.
void join_edges(const Storage& edges, int threads);

}  // namespace halation
