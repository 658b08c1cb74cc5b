#pragma once

#include "dispatch/calls.h"
#include "dispatch/runner.h"

namespace halation {

/// The backend that runs when this one is asked for. Throws if the processor lacks it.
[[nodiscard]] Backend resolve(Backend backend);

/// On the prebuilt kernels of the backend, device and threads of `options`.
[[nodiscard]] std::unique_ptr<Runner> make_runner(const Plan& plan, const Options& options);
/// The same on any kernels for that backend.
[[nodiscard]] std::unique_ptr<Runner> make_runner(Calls calls, const Options& options);

}  // namespace halation
