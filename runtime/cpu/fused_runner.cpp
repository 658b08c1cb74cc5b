// Runs fused code, which has its own tiles and borders.
#include "cpu/fused_runner.h"

#include "core/threads.h"
#include "cpu/bordered_call.h"
#include "cpu/cpu_runner.h"
#include "halation/error.h"

namespace halation {
namespace {

struct ThreadedCall : CallContext {
    int threads = 1;
};

class FusedRunner final : public Runner {
public:
    FusedRunner(FusedCalls fused, Backend backend, int threads)
        : fused_(std::move(fused)), backend_(backend), threads_(threads) {}

    [[nodiscard]] Report run(std::span<const Band> inputs, ImageView output, int output_top) const override {
        const Plan& plan = fused_.plan;
        const auto storage_of = [](const ConstImageView& rows, int top) {
            return Storage{
                const_cast<void*>(rows.data), 0, rows.row_stride, {{0, rows.shape.width}, {top, rows.shape.height}}};
        };
        std::vector<Storage> values(plan.size());
        std::ranges::transform(inputs, values.begin(),
                               [&](const Band& band) { return storage_of(band.rows, band.top); });
        values.back() = storage_of(output, output_top);
        const std::vector<Region> needed =
            fused_.makes_bands ? plan.rows_needed(values.back().region.y) : std::vector<Region>();

        ThreadedCall context;
        const double samples = 1.0 * output.shape.width * output.shape.height * output.shape.channels;
        const double worthwhile = 1 + samples * plan.size() / samples_worth_a_thread;
        context.threads =
            worthwhile < 2
                ? 1
                : static_cast<int>(std::min<double>(worthwhile, threads_ > 0 ? threads_ : usable_processors()));
        std::vector<OwnedStorage> owned;
        for (const FusedCall& call : fused_.calls) {
            // Hysteresis works in place.
            const int kept = std::max(call.made(), call.joined());
            if (values[kept].host == nullptr) {
                values[kept] = owned.emplace_back(plan[kept].shape, region_of(plan[kept].shape)).storage();
            }
            values[call.made()] = values[kept];
            call.run(context, values, needed);
            if (call.joined() != 0) {
                join_edges(values[kept], context.threads);
            }
        }
        return {.backend = backend_, .threads = context.threads};
    }

    [[nodiscard]] Report run(std::span<const DeviceImage* const> /*inputs*/, DeviceImage& /*output*/) const override {
        throw Error(Error::Kind::usage, "device images need a filter whose backend is opencl");
    }

    [[nodiscard]] std::string describe() const override { return halation::describe(fused_.plan, fused_.calls); }

private:
    FusedCalls fused_;
    Backend backend_;
    int threads_;
};

}  // namespace

int run_fused_tasks(void* user_context, halide_task_t task, int first, int count, std::uint8_t* closure) noexcept {
    auto& call = static_cast<ThreadedCall&>(*static_cast<CallContext*>(user_context));
    try {
        parallel_for(count, call.threads, [&](int index) {
            ThreadedCall own;
            if (task(static_cast<CallContext*>(&own), first + index, closure) != 0) {
                std::rethrow_exception(own.failure ? own.failure : std::make_exception_ptr(std::bad_alloc()));
            }
        });
        return halide_error_code_success;
    } catch (...) {
        call.failure = std::current_exception();
        return halide_error_code_generic_error;
    }
}

std::unique_ptr<Runner> make_cpu_runner(FusedCalls calls, Backend backend, int threads) {
    return std::make_unique<FusedRunner>(std::move(calls), backend, threads);
}

}  // namespace halation
