#pragma once

#include "support/images.h"

namespace halation::testing {

enum class Promise {
    exact,       ///< The rounded truth.
    same_bytes,  ///< Within 1, and alike on every backend.
    close,       ///< Within 1, or for f32 within 1e-5 of `gain` times white.
    alike,       ///< As `close`, but to the portable backend's result. Other tests check the values.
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
    View view = View::raw;

    /// A random one of its chains. The border is that of the last stage, if that can have it.
    [[nodiscard]] std::string chain_with(Border border, Random& random) const;
    /// One of its numbers of channels.
    [[nodiscard]] int some_channels(Random& random) const;
    /// How far a result may be from the truth.
    [[nodiscard]] double tolerance() const;
};

inline void PrintTo(const Case& each, std::ostream* out) {
    *out << each.name;
}

/// One or more for each filter, and for each prebuilt pipeline. Every case is run prebuilt and with `--jit`, and some
/// of each filter's are compiled.
[[nodiscard]] std::vector<Case> cases();

struct ProgramCase {
    std::string text;
    SampleType input;
    int channels;
    SampleType output;
};

/// For the prebuilt pipelines that no chain uses. The tests of programs check their values.
[[nodiscard]] std::vector<ProgramCase> program_cases();

}  // namespace halation::testing
