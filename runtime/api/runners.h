#pragma once

#include "dispatch/runner.h"

namespace halation {

/// The backend that runs when this one is asked for. Throws if the processor lacks it.
[[nodiscard]] Backend resolve(Backend backend);

/// On the prebuilt pipelines of the backend, device and threads of `options`.
[[nodiscard]] std::unique_ptr<Runner> make_runner(const Plan& plan, const Options& options);

}  // namespace halation
