#pragma once

#include <memory>

#include "dispatch/fused_call.h"
#include "dispatch/runner.h"

namespace halation {

[[nodiscard]] std::unique_ptr<Runner> make_opencl_runner(const Plan& plan, const Device& device);
[[nodiscard]] std::unique_ptr<Runner> make_opencl_runner(FusedCalls calls, const Device& device);

}  // namespace halation
