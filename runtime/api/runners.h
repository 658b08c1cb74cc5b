#pragma once

#include "dispatch/fused_call.h"
#include "dispatch/runner.h"

namespace halation {

/// The backend that runs when this one is asked for. Throws if the processor lacks it.
[[nodiscard]] Backend resolve(Backend backend);

/// On the prebuilt pipelines of the backend, device and threads of `options`.
[[nodiscard]] std::unique_ptr<Runner> make_runner(const Plan& plan, const Options& options);
/// The same on fused code, which was compiled for that backend.
[[nodiscard]] std::unique_ptr<Runner> make_runner(FusedCalls calls, const Options& options);

}  // namespace halation
