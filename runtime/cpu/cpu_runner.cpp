#include <fmt/core.h>

#include <algorithm>

#include "core/scratch.h"
#include "core/threads.h"
#include "dispatch/hysteresis.h"
#include "dispatch/runner.h"
#include "halation/error.h"
#include "plan/geometry.h"

namespace halation {
namespace {

/// Waking a thread costs about as much as filtering this many samples.
constexpr std::int64_t samples_worth_a_thread = 1 << 17;

Storage part_of(Storage whole, Rows rows) {
    whole.host = static_cast<std::byte*>(whole.host) + (rows.first - whole.rows.first) * whole.row_stride;
    whole.rows = rows;
    return whole;
}

class CpuRunner final : public Runner {
public:
    CpuRunner(std::shared_ptr<const Plan> plan, Backend backend, int threads)
        : plan_(std::move(plan)),
          threads_(threads),
          band_rows_(plan_->band_rows()),
          last_reader_(plan_->last_readers()) {
        for (std::size_t index = 0; index < plan_->steps.size(); ++index) {
            steps_.push_back(plan_->steps[index].is_hysteresis() ? std::nullopt
                                                                 : std::optional(BoundStep(*plan_, index, backend)));
        }
    }

    [[nodiscard]] Report run(ConstImageView input, int input_top, ImageView output, int output_top) const override {
        const Storage source{const_cast<void*>(input.data), 0, input.row_stride, {input_top, input.shape.height}};
        const Storage target{output.data, 0, output.row_stride, {output_top, output.shape.height}};
        const std::int64_t samples = std::int64_t{plan_->values.back().row_samples()} * target.rows.count;
        const std::int64_t worthwhile = 1 + samples * (band_rows_ / usual_row_group + 1) / 2 / samples_worth_a_thread;
        const int threads =
            worthwhile == 1
                ? 1
                : static_cast<int>(std::min<std::int64_t>(worthwhile, threads_ > 0 ? threads_ : usable_processors()));
        if (plan_->needs_whole_image()) {
            run_steps(source, target, threads);
        } else {
            // All the steps of a band run back to back, so that what they hand on stays in the cache.
            for_each_band(target.rows, threads, [&](Rows band) { run_steps(source, part_of(target, band), 1); });
        }
        return {.threads = threads};
    }

    [[nodiscard]] Report run(const DeviceImage& /*input*/, DeviceImage& /*output*/) const override {
        throw Error(Error::Kind::usage, "device images need a filter whose backend is opencl");
    }

private:
    /// Bands lie at multiples of their height, as the groups of a spectral step do.
    void for_each_band(Rows rows, int threads, const std::function<void(Rows)>& work) const {
        int height = band_rows_;
        if (plan_->row_group() == usual_row_group) {
            const int fair_share = (rows.count - 1) / (threads * usual_row_group) + 1;
            height = std::min(steps_.size() == 1 ? std::max(height, 64) : height, fair_share * usual_row_group);
        }
        const int first = rows.first / height;
        parallel_for((rows.end() - 1) / height - first + 1, threads, [&](int index) {
            const int top = std::max(rows.first, (first + index) * height);
            work({top, std::min(rows.end(), (first + index + 1) * height) - top});
        });
    }

    void run_steps(const Storage& source, const Storage& target, int threads) const {
        const std::vector<Rows> needed = plan_->rows_needed(target.rows);
        std::vector<Storage> values(needed.size());
        std::vector<Scratch> owned(needed.size());
        values.front() = source;
        values.back() = target;
        for (std::size_t step = 0; step < steps_.size(); ++step) {
            if (step + 1 < steps_.size()) {
                values[step + 1] = allocate(step + 1, needed[step + 1], owned[step + 1]);
            }
            run_step(step, values, threads);
            for (const Operand& input : plan_->steps[step].inputs) {
                if (last_reader_[input.value] == step) {
                    owned[input.value].reset();
                }
            }
        }
    }

    Storage allocate(std::size_t value, Rows rows, Scratch& owner) const {
        // An odd number of cache lines keeps the rows of a column out of one cache set.
        const std::size_t stride = ((plan_->values[value].row_bytes() + 63) / 64 | 1U) * 64;
        owner.reset(take_scratch(stride * rows.count));
        if (!owner) {
            throw Error(Error::Kind::data,
                        fmt::format("out of memory for {} MiB of intermediate rows", stride * rows.count >> 20U));
        }
        return {owner.get(), 0, static_cast<std::ptrdiff_t>(stride), rows};
    }

    void run_step(std::size_t index, const std::vector<Storage>& values, int threads) const {
        const std::optional<BoundStep>& step = steps_[index];
        if (!step) {
            join_edges(values[plan_->steps[index].inputs.front().value], values[index + 1],
                       plan_->values[index + 1].width);
        } else if (threads == 1) {
            CallContext context;
            step->run(context, values);
        } else {
            for_each_band(values[index + 1].rows, threads, [&](Rows band) {
                std::vector<Storage> banded = values;
                banded[index + 1] = part_of(values[index + 1], band);
                run_step(index, banded, 1);
            });
        }
    }

    std::shared_ptr<const Plan> plan_;
    int threads_;
    int band_rows_;
    std::vector<std::size_t> last_reader_;
    std::vector<std::optional<BoundStep>> steps_;
};

}  // namespace

void join_edges(const Storage& classes, const Storage& edges, int width) {
    if (halation_hysteresis(static_cast<const std::uint8_t*>(classes.host), classes.row_stride,
                            static_cast<std::uint8_t*>(edges.host), edges.row_stride, width, edges.rows.count) != 0) {
        throw Error(Error::Kind::data, "out of memory while joining edges");
    }
}

std::unique_ptr<Runner> make_cpu_runner(std::shared_ptr<const Plan> plan, Backend backend, int threads) {
    return std::make_unique<CpuRunner>(std::move(plan), backend, threads);
}

}  // namespace halation
