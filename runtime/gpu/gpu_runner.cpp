// Runs a table on a device. An image from the host goes through in bands, whose copies and kernels overlap.
#include "gpu/gpu_runner.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/interruption.h"
#include "core/stopwatch.h"
#include "core/views.h"
#include "dispatch/table.h"
#include "driver/calls.h"
#include "filters/flags.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"
#include "halation/error.h"

namespace halation::gpu {
namespace {

/// Copies of this size run at full speed, and leave an image enough bands to overlap.
constexpr std::size_t band_bytes = std::size_t{16} << 20U;
/// A few values of this size fit any device.
constexpr std::size_t slab_bytes = std::size_t{256} << 20U;

bool spans_planes(const Step& step) {
    return step.depth > 1 || step.runs_across_planes || std::ranges::any_of(step.operands, [](const Operand& operand) {
               return !operand.z.is_pointwise() && !operand.z.is_whole;
           });
}

class TableRunner final : public DeviceRunner {
public:
    TableRunner(Calls calls, std::shared_ptr<Context> context)
        : table_(std::move(calls)), plan_(table_.plan()), context_(std::move(context)) {
        find_constants();
        const std::scoped_lock lock(context_->mutex);
        for (std::size_t index = 0; index < table_.calls().calls.size(); ++index) {
            for (halation_argument& argument : table_.arguments_of(index)) {
                if (argument.role == halation_numbers) {
                    const std::string label = "table of " + table_.calls().calls[index].code.name;
                    kept_->tables.push_back(context_->upload_table(table_bytes(argument), label));
                    argument.number = handle_of(kept_->tables.back().get());
                }
            }
            // Only on CUDA can an image start anywhere.
            takes_words_.push_back(context_->backend() == Backend::cuda &&
                                   takes_whole_words(table_.calls().calls[index].code));
            const halation_kernel_call& call = table_.table().calls[index];
            needs_alignment_[call.value] = takes_words_.back();
            for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
                needs_alignment_[operand.value] = needs_alignment_[operand.value] || takes_words_.back();
            }
        }
    }

    [[nodiscard]] Report run(std::span<const halation_view> inputs,
                             std::span<const halation_view> outputs) const override {
        const halation_view& output = outputs.front();
        if (has_planes_) {
            return run_slabs(inputs, output);
        }
        const auto rows_in = [&](const halation_view& view, int value, Rows rows) {
            const ImageView all{view.data, plan_[value].shape, view.stride[halation_y]};
            return rows_of(all, {rows.first - view.box.axis[halation_y].first, rows.count});
        };
        return with_queues([&](Report& report) {
            const int height = band_rows();
            const int end = halation_end(output.box.axis[halation_y]);
            for (int top = output.box.axis[halation_y].first, turn = 0; top < end;
                 top = (top / height + 1) * height, ++turn) {
                check_for_interruption();
                const Rows band{top, std::min(end, (top / height + 1) * height) - top};
                Queue& queue = *context_->queues()[turn % context_->queues().size()];
                const std::vector<Span> needed = plan_.rows_needed(band);
                std::vector<halation_view> values(needed.size());
                queue.finish(report);
                for (int input = 0; input < std::ssize(inputs); ++input) {
                    if (needed[input].count > 0) {
                        const Rows rows = makes_bands_ ? needed[input] : Rows{0, plan_[input].shape.height};
                        // A queue stages one upload at a time.
                        queue.finish(report);
                        values[input] = allocate(queue, input, rows);
                        queue.upload(rows_in(inputs[input], input, rows), buffer_of(values[input].device),
                                     values[input].stride[halation_y]);
                    }
                }
                run_calls(queue, needed, values, &report);
                for (std::size_t index = 0; index < outputs.size(); ++index) {
                    const int value = table_.table().outputs[index];
                    // It stages one download at a time too.
                    index > 0 ? queue.finish(report) : void();
                    queue.download(buffer_of(values[value].device), plan_[value].shape.row_bytes(),
                                   rows_in(outputs[index], value, needed[value]));
                    queue.give_back(buffer_of(values[value].device));
                }
            }
        });
    }

    [[nodiscard]] Report run(std::span<const DeviceImage* const> inputs, DeviceImage& output) const override {
        require(table_.table().output_count == 1, "a filter of several outputs takes images on the host");
        const auto is_here = [&](const DeviceImage* image) { return Access::context(*image) == context_; };
        if (!std::ranges::all_of(inputs, is_here) || !is_here(&output)) {
            throw Error(Error::Kind::usage, "device images must be on the filter's device");
        }
        const auto is_output = [&](const DeviceImage* image) { return overlap(*image, output); };
        if (plan_.reads_input() && std::ranges::any_of(inputs, is_output)) {
            throw Error(Error::Kind::usage, "a device image cannot be both the input and the output");
        }
        const auto view_of_image = [](const DeviceImage* image) {
            check_addressable(Access::row_stride(*image) / sample_bytes(image->shape().type), image->shape().height);
            return device_view(handle_of(Access::memory(*image)), image->shape(), {0, image->shape().height},
                               Access::row_stride(*image));
        };
        std::vector<halation_view> values(plan_.size());
        std::ranges::transform(inputs.first(plan_.reads_input() ? inputs.size() : 0), values.begin(), view_of_image);
        values.back() = view_of_image(&output);
        Queue& queue = *context_->queues().front();
        if (context_->leaves_work_running()) {
            const std::scoped_lock lock(context_->mutex);
            enqueue_aligned(queue, values);
            return {.backend = context_->backend()};
        }
        return with_queues([&](Report& report) {
            queue.leave_kernels_untimed();
            const Stopwatch stopwatch;
            const auto needs_copy = [&](const halation_view& view) {
                return is_misaligned(values, static_cast<int>(&view - values.data()));
            };
            std::ranges::any_of(values, needs_copy) ? enqueue_aligned(queue, values)
                                                    : run_calls(queue, all_rows_, values, &report);
            queue.finish(report);
            report.kernel_ms = stopwatch.milliseconds() - report.build_ms - report.upload_ms - report.download_ms;
        });
    }

    void enqueue(Queue& queue, std::span<const halation_view> inputs,
                 std::span<const halation_view> outputs) const override {
        queue.leave_kernels_untimed();
        try {
            if (has_planes_) {
                Report unused;
                run_slab(table_, takes_words_, queue, inputs, outputs.front(), unused);
            } else {
                std::vector<halation_view> values(plan_.size());
                std::ranges::copy(inputs, values.begin());
                for (std::size_t index = 0; index < outputs.size(); ++index) {
                    values[table_.table().outputs[index]] = outputs[index];
                }
                run_calls(queue, all_rows_, values, nullptr);
            }
        } catch (...) {
            queue.leave_running(kept_);
            throw;
        }
        queue.leave_running(kept_);
    }

    [[nodiscard]] Context& context() const override { return *context_; }
    [[nodiscard]] bool has_planes() const override { return has_planes_; }
    [[nodiscard]] bool needs_alignment(int value) const override { return needs_alignment_[value]; }
    [[nodiscard]] std::string describe() const override { return table_.calls().describe(); }

private:
    /// What launches read, beside their images.
    struct Kept {
        std::shared_ptr<Context> context;
        std::vector<OwnedBuffer> tables = {};
    };

    /// A `cl_mem` is no address.
    [[nodiscard]] bool overlap(const DeviceImage& a, const DeviceImage& b) const {
        const auto starts_within = [&](const DeviceImage& one, const DeviceImage& other) {
            const std::size_t bytes =
                Access::row_stride(other) * (other.shape().height - 1) + other.shape().row_bytes();
            return address_of(Access::memory(one)) - address_of(Access::memory(other)) <
                   (context_->backend() == Backend::cuda ? bytes : 1);
        };
        return starts_within(a, b) || starts_within(b, a);
    }

    [[nodiscard]] static std::uintptr_t address_of(Buffer buffer) {
        return reinterpret_cast<std::uintptr_t>(buffer->handle);
    }

    [[nodiscard]] bool is_misaligned(const std::vector<halation_view>& values, int value) const {
        return needs_alignment_[value] && values[value].device != 0 &&
               address_of(buffer_of(values[value].device)) % buffer_alignment != 0;
    }

    /// A caller's image that does not start where the kernels need it goes through a copy.
    void enqueue_aligned(Queue& queue, const std::vector<halation_view>& given) const {
        const int last = plan_.size() - 1;
        std::vector<halation_view> values = given;
        const auto exchange = [&](int value) {
            const Shape& shape = plan_[value].shape;
            const auto sample = static_cast<std::int64_t>(sample_bytes(shape.type));
            copy_samples(
                queue,
                {buffer_of(given[value].device), {0, given[value].stride[halation_y], sample * shape.channels, sample}},
                buffer_of(values[value].device), shape, 1, value != last);
        };
        queue.leave_kernels_untimed();
        for (int value = 0; value <= last; ++value) {
            if (is_misaligned(given, value)) {
                values[value] = allocate(queue, value, {0, plan_[value].shape.height});
                value != last ? exchange(value) : void();
            }
        }
        enqueue(queue, std::span(values).first(plan_.input_count()), std::span(values).last(1));
        if (is_misaligned(given, last)) {
            exchange(last);
            queue.give_back(buffer_of(values[last].device));
            queue.leave_running(kept_);
        }
    }

    [[nodiscard]] Report run_slabs(std::span<const halation_view> inputs, const halation_view& output) const {
        const std::size_t plane_bytes = plan_.bytes_for_each_row() * plan_.output_shape().height;
        const int depth = std::max(plan_.slab_planes(), static_cast<int>(slab_bytes / plane_bytes));
        return with_queues([&](Report& report) {
            halation_box slab = output.box;
            const int end = halation_end(slab.axis[halation_z]);
            for (int front = slab.axis[halation_z].first; front < end; front += depth) {
                slab.axis[halation_z] = {front, std::min(depth, end - front)};
                run_slab(table_, takes_words_, *context_->queues().front(), inputs, halation_part(&output, slab),
                         report);
            }
        });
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

    Report with_queues(const std::function<void(Report&)>& work) const {
        const std::scoped_lock lock(context_->mutex);
        Report report{.backend = context_->backend()};
        try {
            work(report);
            for (const std::unique_ptr<Queue>& queue : context_->queues()) {
                queue->finish(report);
                queue->end_call();
            }
        } catch (...) {
            std::ranges::for_each(context_->queues(), &Queue::abandon);
            throw;
        }
        return report;
    }

    /// Whole rows, since a kernel finds the border by the image's width.
    halation_view allocate(Queue& queue, int value, Rows rows) const {
        const Shape& shape = plan_[value].shape;
        check_addressable(shape.row_bytes() / sample_bytes(shape.type), rows.count);
        return device_view(handle_of(queue.take_buffer(shape.row_bytes() * rows.count)), shape, rows,
                           shape.row_bytes());
    }

    /// Without a report, it waits for nothing.
    void run_calls(Queue& queue, const std::vector<Span>& needed, std::vector<halation_view>& values,
                   Report* report) const {
        const halation_job job = table_.job();
        const auto drop = [&](int value) { queue.give_back(buffer_of(std::exchange(values[value].device, 0))); };
        std::map<int, int> turns;
        for (int index = 0; index < job.table->call_count; ++index) {
            const halation_kernel_call& call = job.table->calls[index];
            const std::span operands(call.operands, call.operand_count);
            if (report != nullptr && constants_.contains(call.value)) {
                values[call.value] = constant(queue, index, values, *report);
            } else if (call.turns == 0) {
                run_call(queue, index, needed[call.value], values);
            }
            for (std::size_t carried = 0; call.turns != 0 && carried < operands.size() / 2; ++carried) {
                drop(operands[carried].value);
                values[operands[carried].value] =
                    std::exchange(values[operands[operands.size() / 2 + carried].value], {});
            }
            if (call.turns != 0 && ++turns[index] % call.turns != 0) {
                // A queue holds on to each launch until it is waited for.
                constexpr int turns_between_waits = 256;
                report != nullptr&& turns[index] % turns_between_waits == 0 ? queue.finish(*report) : void();
                check_for_interruption();
                index = call.loop_start - 1;
                continue;
            }
            // The end of a loop is also the last use of what its turns have read.
            for (int value = 0; call.turns != 0 && value < call.value; ++value) {
                job.table->values[value].last_call == index ? drop(value) : void();
            }
            for (const halation_operand& operand : operands) {
                job.table->values[operand.value].last_call == index ? drop(operand.value) : void();
            }
        }
    }

    /// Small images that follow from no input, such as a program's tables, are the same in every run.
    void find_constants() {
        constexpr std::size_t most_bytes = std::size_t{1} << 20U;
        const halation_table& table = table_.table();
        const std::vector<int> outputs = plan_.outputs();
        for (const halation_kernel_call& call : std::span(table.calls, table.call_count)) {
            const Step& step = plan_[call.value];
            const auto is_constant = [&](const halation_operand& each) { return constants_.contains(each.value); };
            if (step.has_kernel() && !step.is_stored_whole && std::ranges::count(outputs, call.value) == 0 &&
                step.shape.height == 1 && step.shape.row_bytes() <= most_bytes &&
                std::ranges::all_of(std::span(call.operands, call.operand_count), is_constant)) {
                constants_[call.value] = {};
            }
        }
    }

    /// The first run makes it, and waits for it, since another queue may be the next to read it.
    halation_view constant(Queue& queue, int index, std::vector<halation_view>& values, Report& report) const {
        const int value = table_.table().calls[index].value;
        const Shape& shape = plan_[value].shape;
        OwnedBuffer& kept = constants_.at(value);
        const auto view_of = [&](const OwnedBuffer& memory) {
            return device_view(handle_of(memory.get()), shape, {0, 1}, shape.row_bytes());
        };
        if (!kept) {
            OwnedBuffer made = context_->create_buffer(shape.row_bytes());
            values[value] = view_of(made);
            run_call(queue, index, {0, 1}, values);
            queue.finish(report);
            kept = std::move(made);
        }
        return view_of(kept);
    }

    void run_call(Queue& queue, int index, Rows rows, std::vector<halation_view>& values) const {
        const halation_job job = table_.job();
        const halation_kernel_call& call = job.table->calls[index];
        if (values[call.value].device == 0) {
            values[call.value] = allocate(queue, call.value, rows);
        }
        std::vector<halation_view> inputs;
        inputs.reserve(call.operand_count);
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            inputs.push_back(values[operand.value]);
        }
        if (!plan_[call.value].is<Hysteresis>()) {
            invoke({.queue = &queue}, job, call, table_.calls().calls[index].code, inputs, values[call.value]);
        } else {
            join_edges(queue, inputs.front(), values[call.value]);
        }
    }

    CallTable table_;
    const Plan& plan_;
    std::shared_ptr<Context> context_;
    std::shared_ptr<Kept> kept_ = std::make_shared<Kept>(Kept{context_});
    /// By call, and by value.
    std::vector<bool> takes_words_, needs_alignment_ = std::vector<bool>(plan_.size());
    std::vector<Span> all_rows_ = plan_.rows_needed({0, plan_.output_shape().height});
    bool has_planes_ = std::ranges::any_of(plan_.steps, spans_planes);
    /// By value. The context's mutex guards them.
    mutable std::map<int, OwnedBuffer> constants_;
    bool makes_bands_ = !plan_.needs_whole_image();
};

}  // namespace

std::unique_ptr<DeviceRunner> make_runner(Calls calls, const Device& device) {
    return std::make_unique<TableRunner>(std::move(calls), Access::context(device));
}

}  // namespace halation::gpu
