#pragma once

#include <memory>

#include "core/processor.h"
#include "dispatch/runner.h"

namespace halation {

/// Waking a thread costs about as much as one small step on this many samples.
inline constexpr double samples_worth_a_thread = 1 << 17;

/// With `threads` 0, as many as this process may use.
[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(const Plan& plan, Backend backend, int threads);

/// Runs a hysteresis step in place.
void join_edges(const Storage& edges, int threads);

}  // namespace halation
