#pragma once

#include <vector>

#include "inspect/readable/expressions.h"

namespace halation::inspect {

/// Puts each of Halide's numbered temporaries that is used once where it is used, and drops unused ones.
/// `lines` is a kernel's body; `types` has its parameters.
void fold_temporaries(std::vector<Tokens>& lines, Types types);

}  // namespace halation::inspect
