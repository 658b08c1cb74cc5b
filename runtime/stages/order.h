#pragma once

#include <string>
#include <string_view>

#include "stages/recipe.h"

namespace halation {

/// What halation-compile is asked to build. It holds no value of a param that is an argument.
struct Order {
    RecipeSource source;
    PlanRequest request;

    [[nodiscard]] static Order of(const Recipe& recipe, PlanRequest request);
    /// The same with a nominal size in place of the real one.
    [[nodiscard]] Order for_any_size() const;
    /// Only the same build reads what `bytes` wrote.
    [[nodiscard]] static Order from_bytes(std::string_view bytes);
    [[nodiscard]] std::string bytes() const;
};

}  // namespace halation
