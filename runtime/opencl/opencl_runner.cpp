#include "opencl/opencl_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/interruption.h"
#include "core/stopwatch.h"
#include "core/views.h"
#include "halation/error.h"
#include "opencl/halide_hooks.h"
#include "opencl/hysteresis.h"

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
    OpenClRunner(const Plan& plan, std::shared_ptr<opencl::Context> context)
        : calls_(calls_for(plan, Backend::opencl)),
          plan_(calls_.plan),
          context_(std::move(context)),
          last_readers_(plan_.last_readers()),
          bound_(calls_.calls.size()) {
        const std::scoped_lock lock(context_->mutex);
        for (std::size_t index = 0; index < bound_.size(); ++index) {
            if (calls_.calls[index].prebuilt == nullptr) {
                continue;
            }
            DeviceCall& device = bound_[index];
            const BoundCall& call = device.call.emplace(plan_, calls_.calls[index]);
            for (const std::vector<std::byte>& table : call.tables()) {
                device.tables.push_back(
                    context_->lanes().front()->upload_table(table, fmt::format("table of {}", call.name())));
                device.handles.push_back(handle_of(device.tables.back().get()));
            }
        }
    }

    OpenClRunner(FusedCalls fused, std::shared_ptr<opencl::Context> context)
        : calls_{std::move(fused.plan), {}},
          plan_(calls_.plan),
          context_(std::move(context)),
          fused_(std::move(fused.calls)),
          makes_bands_(fused.makes_bands) {}

    [[nodiscard]] Report run(std::span<const Band> inputs, ImageView output, int output_top) const override {
        return with_lanes([&](Report& report) {
            const int height = band_rows();
            const int end = output_top + output.shape.height;
            for (int top = output_top, turn = 0; top < end; top = (top / height + 1) * height, ++turn) {
                check_for_interruption();
                const Rows band{top, std::min(end, (top / height + 1) * height) - top};
                Lane& lane = *context_->lanes()[turn % context_->lanes().size()];
                const std::vector<Region> needed = plan_.rows_needed(band);
                std::vector<Storage> values(needed.size());
                lane.finish(report);
                for (int input = 0; input < std::ssize(inputs); ++input) {
                    if (needed[input].y.count > 0) {
                        const Rows rows = makes_bands_ ? needed[input].y : Rows{0, plan_[input].shape.height};
                        // A lane stages one upload at a time.
                        lane.finish(report);
                        values[input] = allocate(lane, input, rows);
                        lane.upload(rows_of(inputs[input].rows, {rows.first - inputs[input].top, rows.count}),
                                    buffer_of(values[input].device), values[input].row_stride);
                    }
                }
                run_calls(lane, needed, values, report);
                lane.download(buffer_of(values.back().device), output.shape.row_bytes(),
                              rows_of(output, {top - output_top, band.count}));
                lane.give_back(buffer_of(values.back().device));
            }
        });
    }

    [[nodiscard]] Report run(std::span<const DeviceImage* const> inputs, DeviceImage& output) const override {
        const auto is_here = [&](const DeviceImage* image) { return Access::context(*image) == context_; };
        if (!std::ranges::all_of(inputs, is_here) || !is_here(&output)) {
            throw Error(Error::Kind::usage, "device images must be on the filter's device");
        }
        const auto is_output = [&](const DeviceImage* image) {
            return Access::memory(*image) == Access::memory(output);
        };
        if (plan_.reads_input() && std::ranges::any_of(inputs, is_output)) {
            throw Error(Error::Kind::usage, "a device image cannot be both the input and the output");
        }
        const auto storage_of = [](const DeviceImage& image) {
            check_addressable(Access::row_stride(image) / sample_bytes(image.shape().type), image.shape().height);
            return Storage{nullptr, handle_of(Access::memory(image)),
                           static_cast<std::ptrdiff_t>(Access::row_stride(image)), region_of(image.shape())};
        };
        return with_lanes([&](Report& report) {
            std::vector<Storage> values(plan_.size());
            for (std::size_t input = 0; plan_.reads_input() && input < inputs.size(); ++input) {
                values[input] = storage_of(*inputs[input]);
            }
            values.back() = storage_of(output);
            Lane& lane = *context_->lanes().front();
            lane.leave_kernels_untimed();
            const Stopwatch stopwatch;
            run_calls(lane, plan_.rows_needed(values.back().region.y), values, report);
            lane.finish(report);
            report.kernel_ms = stopwatch.milliseconds() - report.build_ms - report.upload_ms - report.download_ms;
        });
    }

    [[nodiscard]] std::string describe() const override {
        return fused_.empty() ? calls_.describe() : halation::describe(plan_, fused_);
    }

private:
    struct DeviceCall {
        std::optional<BoundCall> call;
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
        if (!makes_bands_) {
            return plan_.output_shape().height;
        }
        const int least = plan_.band_rows();
        const std::size_t row_bytes = plan_.bytes_for_each_row();
        return least *
               static_cast<int>(std::clamp<std::size_t>(band_bytes / (row_bytes * least), 1, 32768 / least + 1));
    }

    Report with_lanes(const std::function<void(Report&)>& work) const {
        const std::scoped_lock lock(context_->mutex);
        Report report{.backend = Backend::opencl};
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

    /// Whole rows, since a kernel finds the border by the image's width.
    Storage allocate(Lane& lane, int value, Rows rows) const {
        const Shape& shape = plan_[value].shape;
        check_addressable(shape.row_bytes() / sample_bytes(shape.type), rows.count);
        return {nullptr,
                handle_of(lane.take_buffer(shape.row_bytes() * rows.count)),
                static_cast<std::ptrdiff_t>(shape.row_bytes()),
                {{0, shape.width}, rows}};
    }

    void run_fused(Lane& lane, const std::vector<Region>& needed, std::vector<Storage>& values, Report& report) const {
        const auto provide = [&](int value) {
            if (values[value].device == 0) {
                values[value] =
                    allocate(lane, value, makes_bands_ ? needed[value].y : Rows{0, plan_[value].shape.height});
            }
        };
        for (const FusedCall& call : fused_) {
            provide(call.made());
            opencl::PipelineCall context;
            context.lane = &lane;
            context.pipeline = call.pipeline().name;
            call.run(context, values, makes_bands_ ? needed : std::span<const Region>());
            report.build_ms += context.build_ms;
            if (call.joined() != 0) {
                provide(call.joined());
                report.build_ms += opencl::join_edges(lane, values[call.made()], values[call.joined()]);
            }
        }
        for (const Storage& value : std::span(values).first(values.size() - 1)) {
            lane.give_back(buffer_of(value.device));
        }
    }

    void run_calls(Lane& lane, const std::vector<Region>& needed, std::vector<Storage>& values, Report& report) const {
        if (!fused_.empty()) {
            run_fused(lane, needed, values, report);
        }
        for (std::size_t index = 0; index < bound_.size(); ++index) {
            const DeviceCall& device = bound_[index];
            const int made = calls_.calls[index].last;
            if (values[made].device == 0) {
                values[made] = allocate(lane, made, needed[made].y);
            }
            const std::vector<Operand>& operands = device.call ? device.call->operands() : plan_[made].operands;
            std::vector<Storage> inputs;
            inputs.reserve(operands.size());
            for (const Operand& operand : operands) {
                inputs.push_back(values[operand.value]);
            }
            if (device.call) {
                opencl::PipelineCall context;
                context.lane = &lane;
                context.pipeline = device.call->name();
                device.call->run(context, inputs, values[made], device.handles);
                report.build_ms += context.build_ms;
            } else {
                report.build_ms += opencl::join_edges(lane, inputs.front(), values[made]);
            }
            for (const Operand& operand : operands) {
                if (last_readers_[operand.value] <= made) {
                    lane.give_back(buffer_of(values[operand.value].device));
                }
            }
        }
    }

    Calls calls_;
    const Plan& plan_;
    std::shared_ptr<opencl::Context> context_;
    std::vector<int> last_readers_;
    /// A runner has either these or fused calls.
    std::vector<DeviceCall> bound_;
    std::vector<FusedCall> fused_;
    bool makes_bands_ = !plan_.needs_whole_image();
};

}  // namespace

std::unique_ptr<Runner> make_opencl_runner(const Plan& plan, const Device& device) {
    return std::make_unique<OpenClRunner>(plan, Access::context(device));
}

std::unique_ptr<Runner> make_opencl_runner(FusedCalls calls, const Device& device) {
    return std::make_unique<OpenClRunner>(std::move(calls), Access::context(device));
}

}  // namespace halation
