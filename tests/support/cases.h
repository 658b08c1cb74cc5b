#pragma once

#include "support/images.h"

namespace halation::testing {

enum class Promise {
    exact,       ///< The rounded truth.
    same_bytes,  ///< Within 1, and alike on every backend.
    close,       ///< Within 1, or for f32 within 1e-5 of `gain` times white.
};

struct Case {
    std::string name;
    SampleType input;
    SampleType output;
    /// How the name of a pipeline in the plan starts, or with a ']' all of it, so that the case goes on testing what it
    /// is named for.
    std::string pipeline;
    Promise promise;
    std::function<std::string(Random&)> chain;
    double gain = 1;
    /// Otherwise any number of channels, as plain data.
    std::vector<int> channels = {};
};

inline void PrintTo(const Case& each, std::ostream* out) {
    *out << each.name;
}

/// One or more for each plan of a linear filter or a gradient.
[[nodiscard]] std::vector<Case> cases();

}  // namespace halation::testing
