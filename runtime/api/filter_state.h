#pragma once

#include <memory>

#include "dispatch/runner.h"

namespace halation {

struct Filter::State {
    Backend backend;
    Plan plan;
    OutputMeaning meaning;
    /// The runner makes only the whole output, from the whole of each input.
    bool takes_whole_image;
    std::unique_ptr<Runner> runner = {};
};

}  // namespace halation
