#pragma once

#include "halation/filter.h"

namespace halation {

/// Both run the same source.
[[nodiscard]] constexpr bool is_gpu(Backend backend) {
    return backend == Backend::opencl || backend == Backend::cuda;
}

}  // namespace halation
