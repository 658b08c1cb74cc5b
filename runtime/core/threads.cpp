#include "core/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <exception>
#include <filesystem>
#include <fstream>
#include <list>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>

#include "core/interruption.h"
#include "core/words.h"

namespace halation {
namespace {

/// A worker that has had no job for this long ends, which frees its stack and its scratch memory. That is long
/// enough to keep both between the frames of a video.
constexpr std::chrono::seconds idle_lifetime{2};

struct Job {
    const std::function<void(int)>& task;
    const int count;
    int vacancies;  ///< Helpers that may still join.
    std::atomic<int> helpers = 0;
    std::atomic<int> next = 0;
    std::atomic_flag failed = ATOMIC_FLAG_INIT;
    std::exception_ptr failure = nullptr;
    Interrupter* interrupter = Interrupter::current();

    void work() {
        Interrupter::current() = interrupter;
        try {
            for (int index = next++; index < count; index = next++) {
                check_for_interruption();
                task(index);
            }
        } catch (...) {
            next = count;
            if (!failed.test_and_set()) {
                failure = std::current_exception();
            }
        }
    }
};

/// Whether `holds` comes true within about the time that it takes to fall asleep and be woken.
bool comes_true_soon(const auto& holds) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (!holds()) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
        std::this_thread::yield();
    }
    return true;
}

/// A small job takes less time than waking its workers. So they stay awake for a moment after each, and those that
/// sleep are woken by one another, while the caller is already at work.
class Pool {
public:
    void run(Job& job) {
        std::unique_lock lock = locked();
        grow_to(job.vacancies);
        open_jobs_.push_back(&job);
        has_open_job_ = true;
        unlock_and_wake(lock, job.vacancies, 1);
        job.work();
        lock = locked();
        close(job);
        lock.unlock();
        if (comes_true_soon([&] { return job.helpers == 0; })) {
            return;
        }
        lock.lock();
        while (!helper_left_.wait_for(lock, Interrupter::interval, [&] { return job.helpers == 0; })) {
            // A helper's task may be long, and have tasks of its own between which it can stop.
            if (job.interrupter != nullptr) {
                lock.unlock();
                job.interrupter->has_stopped();
                lock.lock();
            }
        }
    }

private:
    std::unique_lock<std::mutex> locked() {
        return comes_true_soon([&] { return mutex_.try_lock(); }) ? std::unique_lock(mutex_, std::adopt_lock)
                                                                  : std::unique_lock(mutex_);
    }

    void close(Job& job) {
        open_jobs_.remove(&job);
        has_open_job_ = !open_jobs_.empty();
    }

    void unlock_and_wake(std::unique_lock<std::mutex>& lock, int vacancies, int most) {
        const int wanted = std::min(most, vacancies - awake_);
        lock.unlock();
        for (int each = 0; each < wanted; ++each) {
            job_opened_.notify_one();
        }
    }

    /// False after the idle lifetime.
    bool await_job(std::unique_lock<std::mutex>& lock) {
        ++awake_;
        lock.unlock();
        const bool has_job = comes_true_soon([&] {
            if (has_open_job_ && lock.try_lock() && open_jobs_.empty()) {
                lock.unlock();
            }
            return lock.owns_lock();
        });
        if (!has_job) {
            lock.lock();
        }
        --awake_;
        return job_opened_.wait_for(lock, idle_lifetime, [&] { return !open_jobs_.empty(); });
    }

    void grow_to(int workers) {
        try {
            for (; workers_ < workers; ++workers_) {
                std::thread([this] { serve(); }).detach();
            }
        } catch (const std::system_error&) {
            // Under a memory or process cap, the threads that exist do all the work.
        }
    }

    void serve() {
        // The application's own threads are the ones that expect its signals.
        sigset_t signals;
        sigemptyset(&signals);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
            sigaddset(&signals, signal);
        }
        pthread_sigmask(SIG_BLOCK, &signals, nullptr);

        std::unique_lock lock(mutex_);
        while (await_job(lock)) {
            Job& job = *open_jobs_.front();
            ++job.helpers;
            if (--job.vacancies == 0) {
                close(job);
            }
            unlock_and_wake(lock, open_jobs_.empty() ? 0 : open_jobs_.front()->vacancies, 3);
            job.work();
            lock = locked();
            close(job);
            // From here on the job may be gone.
            --job.helpers;
            helper_left_.notify_all();
        }
        --workers_;
    }

    std::mutex mutex_;
    std::condition_variable job_opened_;
    std::condition_variable helper_left_;
    std::list<Job*> open_jobs_;
    std::atomic<bool> has_open_job_ = false;
    int workers_ = 0;
    /// The workers that have no job and are not asleep.
    int awake_ = 0;
};

/// Never destroyed, since workers may wait in it when the process ends. A forked child has no workers and starts anew.
Pool& pool() {
    static Pool* current = [] {
        pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
        return new Pool;
    }();
    return *current;
}

}  // namespace

double container_quota(const std::string& root) {
    double tightest = HUGE_VAL;
    const auto tighten = [&](std::istream& quota_file, std::istream& period_file) {
        double quota = 0;
        double period = 0;
        if (quota_file >> quota && period_file >> period && quota > 0 && period > 0) {
            tightest = std::min(tightest, quota / period);
        }
    };
    std::ifstream groups(root + "/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        // "NUMBER:CONTROLLERS:PATH". Version 2 lists no controllers, and version 1 lists them in any order.
        const std::vector<std::string_view> fields = split(line, ":");
        if (fields.size() < 3) {
            continue;
        }
        const std::string_view controllers = fields[1];
        const bool is_version_1 = std::ranges::count(split(controllers, ","), "cpu") > 0;
        for (std::filesystem::path group = line.substr(fields[0].size() + controllers.size() + 2);;
             group = group.parent_path()) {
            const auto open = [&](std::string_view mount, std::string_view file) {
                return std::ifstream(fmt::format("{}/sys/fs/cgroup/{}{}/{}", root, mount, group.string(), file));
            };
            if (controllers.empty()) {
                std::ifstream both = open("", "cpu.max");
                tighten(both, both);
            } else if (is_version_1) {
                for (const std::string_view mount : {controllers, std::string_view("cpu")}) {
                    std::ifstream quota = open(mount, "cpu.cfs_quota_us");
                    std::ifstream period = open(mount, "cpu.cfs_period_us");
                    tighten(quota, period);
                }
            }
            if (!group.has_relative_path()) {
                break;
            }
        }
    }
    return tightest;
}

int usable_processors() {
    static const double quota = std::ceil(container_quota(""));
    cpu_set_t allowed;
    const int in_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                            ? CPU_COUNT(&allowed)
                            : static_cast<int>(std::thread::hardware_concurrency());
    return std::max(1, static_cast<int>(std::min<double>(in_mask, quota)));
}

void parallel_for(int count, int threads, const std::function<void(int)>& task) {
    Job job{task, count, std::min(threads, count) - 1};
    if (job.vacancies > 0) {
        pool().run(job);
    } else {
        job.work();
    }
    if (job.failure) {
        std::rethrow_exception(job.failure);
    }
}

}  // namespace halation
