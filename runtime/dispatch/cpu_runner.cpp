// Hands a table to the driver, and lends it the library's threads.
#include "core/threads.h"
#include "dispatch/runner.h"
#include "dispatch/table.h"
#include "driver/driver.h"
#include "driver/hysteresis.h"
#include "driver/opacity.h"
#include "halation/error.h"

namespace halation {
namespace {

struct RunContext : CallContext {
    int most_threads = 0;
    int used_threads = 1;
};

RunContext& run_of(void* context) {
    return static_cast<RunContext&>(*static_cast<CallContext*>(context));
}

int count_threads(void* context) {
    return run_of(context).most_threads > 0 ? run_of(context).most_threads : usable_processors();
}

int run_tasks(void* context, int /*pass*/, halation_task task, int count, int threads, std::uint8_t* work) noexcept {
    RunContext& run = run_of(context);
    run.used_threads = std::max(run.used_threads, threads);
    try {
        parallel_for(count, threads, [task, work](int index) {
            CallContext own;
            own.check(task(&own, index, work));
        });
        return halide_error_code_success;
    } catch (...) {
        run.failure = std::current_exception();
        return halide_error_code_generic_error;
    }
}

class CpuRunner final : public Runner {
public:
    CpuRunner(Calls calls, Backend backend, int threads)
        : table_(std::move(calls)), backend_(backend), threads_(threads) {}

    [[nodiscard]] Report run(std::span<const halation_view> inputs,
                             std::span<const halation_view> outputs) const override {
        static constexpr halation_host host{count_threads, run_tasks};
        static constexpr halation_rarities rarities{halation_make_by_opacity, halation_join_edges,
                                                    halation_keep_strong_edges};
        halation_job job = table_.job();
        job.rarities = &rarities;
        RunContext context{{}, threads_};
        context.check(halation_run(job, &host, inputs.data(), outputs.data(), static_cast<CallContext*>(&context)));
        return {.backend = backend_, .threads = context.used_threads};
    }

    [[nodiscard]] Report run(std::span<const DeviceImage* const> /*inputs*/, DeviceImage& /*output*/) const override {
        throw Error(Error::Kind::usage, "device images need a filter whose backend is opencl");
    }

    [[nodiscard]] std::string describe() const override { return table_.calls().describe(); }

private:
    CallTable table_;
    Backend backend_;
    int threads_;
};

}  // namespace

std::unique_ptr<Runner> make_cpu_runner(Calls calls, Backend backend, int threads) {
    return std::make_unique<CpuRunner>(std::move(calls), backend, threads);
}

}  // namespace halation
