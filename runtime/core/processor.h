#pragma once

#include "halation/filter.h"

namespace halation {

/// Whether this processor and its operating system run a CPU backend.
[[nodiscard]] bool processor_runs(Backend backend);

/// Whether it has the AVX-512 of Ice Lake and Zen 4, whose VNNI multiplies and adds four pairs of bytes at once.
[[nodiscard]] bool processor_has_vnni();

}  // namespace halation
