#pragma once

#include "support/images.h"

namespace halation::testing {

/// A program whose param `s` comes as an image.
struct BackwardCase {
    std::string text;
    SampleType type;

    /// The backward pass for `in`, or else the forward one.
    [[nodiscard]] Filter plan(const Shape& input, const Options& options, bool is_backward = true) const;
    [[nodiscard]] Samples run(const Image& input, double s, const Options& options) const;
    /// The gradient of the input.
    [[nodiscard]] Samples run(const Image& input, double s, const Image& gradient, const Options& options) const;
};

/// For the prebuilt pipelines that only those two use.
[[nodiscard]] std::vector<BackwardCase> backward_cases();

}  // namespace halation::testing
