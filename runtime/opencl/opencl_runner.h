#pragma once

#include <memory>

#include "dispatch/runner.h"

namespace halation {

[[nodiscard]] std::unique_ptr<Runner> make_opencl_runner(const Plan& plan, const Device& device);

}  // namespace halation
