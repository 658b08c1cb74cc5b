#pragma once

#include <vector>

#include "dispatch/table.h"

namespace halation::compile {

/// A `halation_storage`.
struct Storage {
    std::vector<int> racks, blocks;
};

/// For the tiles of each pass, and then for the kept values.
[[nodiscard]] std::vector<Storage> storage_for(const CallTable& table);

}  // namespace halation::compile
