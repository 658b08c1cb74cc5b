#include "core/threads.h"

#include <atomic>
#include <cmath>
#include <latch>
#include <thread>

#include "support/folder.h"

namespace halation::testing {
namespace {

using Threads = InFolder;

TEST_F(Threads, AContainersQuotaIsFoundUnderEachSpelling) {
    succeed("mkdir -p proc/self sys/fs/cgroup/{cpu,'cpuacct,cpu',.}/job:1/step");
    const auto quota_of = [](const std::string& groups) {
        save("proc/self/cgroup", groups);
        return container_quota(".");
    };
    save("sys/fs/cgroup/job:1/cpu.max", "150000 100000\n");
    save("sys/fs/cgroup/job:1/step/cpu.max", "max 100000\n");
    EXPECT_EQ(quota_of("0::/job:1/step\n"), 1.5);
    EXPECT_EQ(quota_of("0::/\n"), HUGE_VAL);

    save("sys/fs/cgroup/cpuacct,cpu/job:1/cpu.cfs_quota_us", "300000\n");
    save("sys/fs/cgroup/cpuacct,cpu/job:1/cpu.cfs_period_us", "100000\n");
    EXPECT_EQ(quota_of("5:memory:/\n4:cpuacct,cpu:/job:1/step\n"), 3);

    // Inside a container, the group's own folder is mounted at the top.
    save("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    save("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    for (const std::string controllers : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
        EXPECT_EQ(quota_of("4:" + controllers + ":/docker/abc\n"), 2) << controllers;
    }
    EXPECT_EQ(quota_of("4:cpuset:/docker/abc\n"), HUGE_VAL);
}

/// Workers meet these jobs awake, asleep, and while they leave another.
TEST_F(Threads, EachTaskOfManySmallJobsRunsOnce) {
    const auto call = [] {
        for (int job = 0; job < 300; ++job) {
            std::vector<int> runs(1 + job % 9);
            parallel_for(static_cast<int>(runs.size()), 4, [&](int task) { ++runs[task]; });
            ASSERT_EQ(std::ranges::count(runs, 1), std::ssize(runs));
            std::this_thread::sleep_for(std::chrono::microseconds(job % 10 == 0 ? 300 : 0));
        }
    };
    const std::jthread other(call);
    call();
}

TEST_F(Threads, IdleWorkersFreeWhatTheyKeepAndComeBack) {
    static std::atomic<int> kept = 0;
    struct Kept {
        Kept() { ++kept; }
        ~Kept() { --kept; }
    };
    const std::thread::id caller = std::this_thread::get_id();
    for (int round = 0; round < 2; ++round) {
        std::latch all_started(3);
        parallel_for(3, 3, [&](int /*index*/) {
            if (std::this_thread::get_id() != caller) {
                thread_local const Kept memory;
            }
            all_started.arrive_and_wait();
        });
        EXPECT_EQ(kept, 2);
        for (int waits = 0; kept > 0 && waits < 600; ++waits) {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
        EXPECT_EQ(kept, 0);
    }
}

}  // namespace
}  // namespace halation::testing
