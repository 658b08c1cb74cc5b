#pragma once

#include <string>
#include <vector>

#include "steps/segment.h"

namespace halation::generators {

/// A line of `variants.cmake`, planned.
struct Variant {
    std::string name;
    std::vector<Backend> backends;
    Specialisation specialisation;
    bool is_large = false;
    Plan plan;
    int first = 0;
    int last = 0;

    /// From the line that CMake writes: the fields of `halation_variant`, joined by '|'.
    [[nodiscard]] static Variant parse(std::string_view line);
    [[nodiscard]] Segment segment() const { return {plan, first, last}; }
    [[nodiscard]] std::string signature() const { return segment().signature(specialisation); }
};

/// The source of `all_prebuilt()`. Throws if two variants are the same pipeline.
[[nodiscard]] std::string table_source(const std::vector<Variant>& variants);

}  // namespace halation::generators
