#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/stopwatch.h"
#include "core/views.h"
#include "dispatch/runner.h"
#include "halation/error.h"
#include "opencl/halide_hooks.h"

namespace halation {
namespace {

using opencl::Access;
using opencl::buffer_of;
using opencl::handle_of;
using opencl::Lane;

/// Copies of this size run at full speed, and leave an image enough bands to overlap.
constexpr std::size_t band_bytes = std::size_t{16} << 20U;

class OpenClRunner final : public Runner {
public:
    OpenClRunner(std::shared_ptr<const Plan> plan, std::shared_ptr<opencl::Context> context)
        : plan_(std::move(plan)),
          context_(std::move(context)),
          last_reader_(plan_->last_readers()),
          steps_(plan_->steps.size()) {
        const std::scoped_lock lock(context_->mutex);
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            if (plan_->steps[index].is_hysteresis()) {
                continue;
            }
            DeviceStep& step = steps_[index];
            const BoundStep& bound = step.bound.emplace(*plan_, index, Backend::opencl);
            for (const std::vector<std::byte>& table : bound.tables()) {
                step.tables.push_back(
                    context_->lanes().front()->upload_table(table, fmt::format("table of {}", bound.name())));
                step.handles.push_back(handle_of(step.tables.back().get()));
            }
        }
    }

    [[nodiscard]] Report run(ConstImageView input, int input_top, ImageView output, int output_top) const override {
        return with_lanes([&](Report& report) {
            const int height = band_rows();
            const int end = output_top + output.shape.height;
            for (int top = output_top, turn = 0; top < end; top = (top / height + 1) * height, ++turn) {
                const Rows band{top, std::min(end, (top / height + 1) * height) - top};
                Lane& lane = *context_->lanes()[turn % context_->lanes().size()];
                lane.finish(report);

                const std::vector<Rows> needed = plan_->rows_needed(band);
                std::vector<Storage> values(needed.size());
                if (plan_->reads_input()) {
                    values.front() = allocate(lane, 0, needed.front());
                    lane.upload(rows_of(input, {needed.front().first - input_top, needed.front().count}),
                                buffer_of(values.front().device), input.shape.row_bytes());
                }
                const ImageView rows = rows_of(output, {top - output_top, band.count});
                values.back() = {rows.data, 0, rows.row_stride, band};
                run_steps(lane, needed, values, report);
                if (values.back().device != 0) {
                    lane.download(buffer_of(values.back().device), output.shape.row_bytes(), rows);
                    lane.give_back(buffer_of(values.back().device));
                }
            }
        });
    }

    [[nodiscard]] Report run(const DeviceImage& input, DeviceImage& output) const override {
        if (Access::context(input) != context_ || Access::context(output) != context_) {
            throw Error(Error::Kind::usage, "device images must be on the filter's device");
        }
        if (plan_->reads_input() && Access::memory(input) == Access::memory(output)) {
            throw Error(Error::Kind::usage, "a device image cannot be both the input and the output");
        }
        const auto storage_of = [](const DeviceImage& image) {
            check_addressable(Access::row_stride(image) / sample_bytes(image.shape().type), image.shape().height);
            return Storage{nullptr,
                           handle_of(Access::memory(image)),
                           static_cast<std::ptrdiff_t>(Access::row_stride(image)),
                           {0, image.shape().height}};
        };
        return with_lanes([&](Report& report) {
            std::vector<Storage> values(plan_->values.size());
            values.front() = storage_of(input);
            values.back() = storage_of(output);
            Lane& lane = *context_->lanes().front();
            lane.leave_kernels_untimed();
            const Stopwatch stopwatch;
            run_steps(lane, plan_->rows_needed(values.back().rows), values, report);
            lane.finish(report);
            report.kernel_ms = stopwatch.milliseconds() - report.build_ms - report.upload_ms - report.download_ms;
        });
    }

private:
    struct DeviceStep {
        std::optional<BoundStep> bound;
        std::vector<opencl::Owned<cl_mem>> tables;
        std::vector<std::uint64_t> handles;
    };

    /// Kernels index with 32 bits.
    static void check_addressable(std::size_t row_samples, int rows) {
        if (row_samples * rows > std::numeric_limits<int>::max()) {
            throw Error(Error::Kind::device,
                        "this needs the whole image at once, which on OpenCL has a limit of 2^31 - 1 samples; use a "
                        "CPU backend");
        }
    }

    [[nodiscard]] int band_rows() const {
        if (plan_->needs_whole_image()) {
            return plan_->values.back().height;
        }
        const int least = plan_->band_rows();
        const std::size_t row_bytes = std::max(plan_->values.front().row_bytes(), plan_->values.back().row_bytes());
        return least *
               static_cast<int>(std::clamp<std::size_t>(band_bytes / (row_bytes * least), 1, 32768 / least + 1));
    }

    Report with_lanes(const std::function<void(Report&)>& work) const {
        const std::scoped_lock lock(context_->mutex);
        Report report;
        try {
            work(report);
            for (const std::unique_ptr<Lane>& lane : context_->lanes()) {
                lane->finish(report);
                lane->end_call();
            }
        } catch (...) {
            std::ranges::for_each(context_->lanes(), &Lane::abandon);
            throw;
        }
        return report;
    }

    Storage allocate(Lane& lane, std::size_t value, Rows rows) const {
        const Layout& layout = plan_->values[value];
        check_addressable(layout.row_samples(), rows.count);
        return {nullptr, handle_of(lane.take_buffer(layout.row_bytes() * rows.count)),
                static_cast<std::ptrdiff_t>(layout.row_bytes()), rows};
    }

    /// The last value ends up on the device, unless it comes with host memory and hysteresis can write it there.
    void run_steps(Lane& lane, const std::vector<Rows>& needed, std::vector<Storage>& values, Report& report) const {
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            const DeviceStep& step = steps_[index];
            Storage& output = values[index + 1];
            if (output.device == 0 && (step.bound || output.host == nullptr)) {
                output = allocate(lane, index + 1, needed[index + 1]);
            }
            if (step.bound) {
                opencl::PipelineCall call;
                call.lane = &lane;
                call.pipeline = step.bound->name();
                step.bound->run(call, values, step.handles);
                report.build_ms += call.build_ms;
            } else {
                join_edges_on_host(lane, values[plan_->steps[index].inputs.front().value], output,
                                   plan_->values[index + 1], report);
            }
            for (const Operand& input : plan_->steps[index].inputs) {
                if (last_reader_[input.value] == index) {
                    lane.give_back(buffer_of(values[input.value].device));
                }
            }
        }
    }

    static void join_edges_on_host(Lane& lane, const Storage& classes, const Storage& edges, const Layout& layout,
                                   Report& report) {
        const Shape shape{layout.width, layout.height};
        const auto storage_of = [&](Image& image) { return Storage{image.data(), 0, layout.width, edges.rows}; };
        Image sorted(shape);
        lane.download(buffer_of(classes.device), classes.row_stride, sorted.view());
        lane.finish(report);
        if (edges.device == 0) {
            join_edges(storage_of(sorted), edges, layout.width);
            return;
        }
        Image joined(shape);
        join_edges(storage_of(sorted), storage_of(joined), layout.width);
        lane.upload(joined.view(), buffer_of(edges.device), edges.row_stride);
        lane.finish(report);
    }

    std::shared_ptr<const Plan> plan_;
    std::shared_ptr<opencl::Context> context_;
    std::vector<std::size_t> last_reader_;
    std::vector<DeviceStep> steps_;
};

}  // namespace

std::unique_ptr<Runner> make_opencl_runner(std::shared_ptr<const Plan> plan, const Device& device) {
    return std::make_unique<OpenClRunner>(std::move(plan), Access::context(device));
}

}  // namespace halation
