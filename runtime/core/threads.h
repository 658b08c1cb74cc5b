#pragma once

#include <functional>

namespace halation {

/// The processors that this process may use, given its affinity mask and its container's quota.
[[nodiscard]] int usable_processors();

/// Calls `task(0)` to `task(count - 1)` on up to `threads` threads, the caller's among them.
/// Rethrows the first exception once the tasks that had started are done. Calls may nest.
void parallel_for(int count, int threads, const std::function<void(int)>& task);

}  // namespace halation
