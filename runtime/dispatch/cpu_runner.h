#pragma once

#include <memory>

#include "dispatch/calls.h"
#include "dispatch/runner.h"

namespace halation {

/// With `threads` 0, as many as this process may use.
[[nodiscard]] std::unique_ptr<Runner> make_cpu_runner(Calls calls, Backend backend, int threads);

}  // namespace halation
