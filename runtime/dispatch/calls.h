#pragma once

#include <string>
#include <vector>

#include "dispatch/prebuilt.h"

namespace halation {

/// The steps from `first` to `last` as one call of a pipeline.
struct Call {
    int first = 0;
    int last = 0;
    /// Null for a step that the runner does itself.
    const Prebuilt* prebuilt = nullptr;
};

/// A plan cut into calls for one backend.
struct Calls {
    /// The plan as given, except that formulas without a pipeline of their own are interpreted.
    Plan plan;
    std::vector<Call> calls;

    /// One line for each call.
    [[nodiscard]] std::string describe() const;
};

/// Each call takes as many steps as any pipeline can, with the most specialised pipeline that does.
[[nodiscard]] Calls calls_for(Plan plan, Backend backend);

}  // namespace halation
