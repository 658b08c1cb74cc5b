#pragma once

#include <string>
#include <vector>

#include "support/images.h"

namespace halation::testing {

/// A program drawn at random, which takes `in` and one further image of one channel.
struct RandomProgram {
    std::string text;
    /// Its result in float64, and for each sample how far arithmetic in f32 may stray from that.
    Samples truth;
    Samples allowed_errors;
};

/// The text depends only on `salt` and the channels of `in`. Its result is worked out one sample at a time, by code
/// that the parser, the planner and the generators have no part in.
[[nodiscard]] RandomProgram draw_program(const std::string& salt, const ConstImageView& in, const ConstImageView& mask);

/// Runs the program of this salt on images of several sizes, whole and in bands, and compares it with its truth.
void expect_random_program_is_right(const std::string& salt, Backend backend, bool jit);

}  // namespace halation::testing
