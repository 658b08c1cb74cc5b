#pragma once

#include <string>
#include <string_view>

#include "stages/recipe.h"

namespace halation {

/// What halation-compile is asked to fuse. It holds nothing that the code does not depend on, so its bytes also serve
/// as the key of a cache: no size, and no value of a param that is an argument.
struct Order {
    RecipeSource source;
    PlanRequest request;

    [[nodiscard]] static Order of(const Recipe& recipe, PlanRequest request);
    /// Only the same build reads what `bytes` wrote.
    [[nodiscard]] static Order from_bytes(std::string_view bytes);
    [[nodiscard]] std::string bytes() const;
};

}  // namespace halation
