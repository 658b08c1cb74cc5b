#pragma once

#include <utility>
#include <vector>

#include "steps/plan.h"

/// How the sizes in a plan follow its input's, for code that is compiled before that is known.
namespace halation {

/// The size of the inputs, or of what a resize or a crop makes. Other values differ from their basis by a constant.
struct SizeBasis {
    /// The size for which the plan was made.
    int width = 0;
    int height = 0;
    /// The rules apply to the size of this earlier basis, with the margins added. -1 for the inputs' basis.
    int parent = -1;
    int margin_x = 0;
    int margin_y = 0;
    LengthRule width_rule = {};
    LengthRule height_rule = {};
    /// Below this, a value would be empty or a crop would pass the edge.
    int least_width = 1;
    int least_height = 1;
};

struct Sizes {
    explicit Sizes(const Plan& plan);

    std::vector<SizeBasis> bases;
    /// By value.
    std::vector<int> basis_of;
    /// Bases whose values meet in one step, so that both must differ from their planned size by as much.
    std::vector<std::pair<int, int>> joined;
};

}  // namespace halation
