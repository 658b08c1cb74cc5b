#pragma once

#include <string>
#include <string_view>

#include "stages/recipe.h"

namespace halation {

/// What halation-compile is asked to generate code for. It holds no value of a param that is an argument.
struct CodeRequest {
    RecipeSource source;
    PlanRequest planning;

    [[nodiscard]] static CodeRequest of(const Recipe& recipe, PlanRequest request);
    /// The same with a nominal size in place of the real one.
    [[nodiscard]] CodeRequest for_any_size() const;
    /// Only the same build reads what `bytes` wrote.
    [[nodiscard]] static CodeRequest from_bytes(std::string_view bytes);
    [[nodiscard]] std::string bytes() const;
};

}  // namespace halation
