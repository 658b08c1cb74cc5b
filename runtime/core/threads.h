#pragma once

#include <functional>
#include <string>

namespace halation {

/// The tightest quota, in processors, of this process's control group and its parents; infinite without one.
/// `root` stands before the paths /proc and /sys.
[[nodiscard]] double container_quota(const std::string& root);

/// The processors that this process may use, given its affinity mask and its container's quota.
[[nodiscard]] int usable_processors();

/// Calls `task(0)` to `task(count - 1)` on up to `threads` threads, the caller's among them.
/// Rethrows the first exception once the tasks that had started are done. Calls may nest.
void parallel_for(int count, int threads, const std::function<void(int)>& task);

}  // namespace halation
