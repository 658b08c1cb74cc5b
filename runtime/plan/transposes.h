#pragma once

#include "plan/linear_filter.h"

/// The way back through linear steps. Each function takes the gradient of a step's result, in floats, and makes that of
/// its operand, which has the size of the value `like`.
namespace halation {

/// For a copy of the operand with its border, whose top left pixel lies at `corner`. Each pixel of the border adds its
/// share to the one that it stands in for.
int add_folded(PlanBuilder& plan, int gradient, Cell corner, Border border, int like);

/// For a filter whose window has its border.
int add_transposed(PlanBuilder& plan, int gradient, const LinearFilter& filter, int like);

/// For a resize.
int add_transposed(PlanBuilder& plan, int gradient, Resample::Filter filter, int like);

}  // namespace halation
