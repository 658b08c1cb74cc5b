#pragma once

#include <memory>

#include "dispatch/fused_call.h"
#include "dispatch/runner.h"

namespace halation {

/// With `threads` 0, as many as this process may use.
[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(FusedCalls calls, Backend backend, int threads);

/// Stands in for `halide_do_par_for`, so that fused code runs on this library's threads.
int run_fused_tasks(void* user_context, halide_task_t task, int first, int count, std::uint8_t* closure) noexcept;

}  // namespace halation
