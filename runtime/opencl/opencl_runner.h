#pragma once

#include <memory>

#include "dispatch/calls.h"
#include "dispatch/runner.h"

namespace halation {

[[nodiscard]] std::unique_ptr<Runner> make_opencl_runner(Calls calls, const Device& device);

}  // namespace halation
