// Each value of a volume is one buffer of packed planes. Kernels make images, so a call sees these in one of four
// ways:
// - Without a window in x or y, each plane is one long row, and one launch makes them all.
// - Where a queue takes batches and no window spans planes, each plane is a page.
// - For a sliding window, the planes are copied with their borders into one tall image. One launch filters that,
//   and the rows between the planes are thrown away.
// - Any other kernel depends on where a row lies in its image, and gets a launch for each plane.
#include <deque>
#include <utility>

#include "core/interruption.h"
#include "core/views.h"
#include "driver/calls.h"
#include "embedded/copy_planes_kernels.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"

namespace halation::gpu {
namespace {

/// Some planes of a value, of `height` rows each.
struct Planes {
    Buffer buffer = nullptr;
    Span held = {};
    int height = 0;
};

class SlabRun {
public:
    SlabRun(const CallTable& table, const std::vector<bool>& takes_words, Queue& queue, Report& report)
        : table_(table),
          takes_words_(takes_words),
          plan_(table.plan()),
          queue_(queue),
          report_(report),
          job_(table.job()),
          sizes_(job_.sizes, job_.sizes + plan_.size()),
          values_(plan_.size()) {
        job_.sizes = sizes_.data();
    }

    void run(std::span<const halation_view> inputs, const halation_view& output) {
        const halation_span planes = output.box.axis[halation_z];
        const std::vector<Span> needed = plan_.planes_needed({planes.first, planes.count});
        for (int input = 0; input < std::ssize(inputs); ++input) {
            if (inputs[input].device != 0) {
                values_[input] = on_device(inputs[input]);
            } else if (needed[input].count > 0) {
                values_[input] = take(input, needed[input]);
                transfer(inputs[input], input, true);
            }
        }
        for (index_ = 0; index_ < job_.table->call_count; ++index_) {
            check_for_interruption();
            const bool is_callers = output.device != 0 && call().value == plan_.size() - 1;
            values_[call().value] = is_callers ? on_device(output) : take(call().value, needed[call().value]);
            if (std::ranges::all_of(operands(),
                                    [&](const halation_operand& operand) { return takes_planes_as_rows(operand); })) {
                run_on_long_rows();
            } else if (takes_planes_as_pages()) {
                run_on_pages();
            } else if (may_be_stacked()) {
                run_stacked();
            } else {
                run_plane_by_plane();
            }
            for (const halation_operand& operand : operands()) {
                if (job_.table->values[operand.value].last_call == index_) {
                    queue_.give_back(values_[operand.value].buffer);
                }
            }
        }
        if (output.device == 0) {
            transfer(output, plan_.size() - 1, false);
            queue_.give_back(values_.back().buffer);
        }
    }

private:
    [[nodiscard]] static Planes on_device(const halation_view& view) {
        return {buffer_of(view.device), span_of(view.box.axis[halation_z]), view.box.axis[halation_y].count};
    }

    [[nodiscard]] const halation_kernel_call& call() const { return job_.table->calls[index_]; }
    [[nodiscard]] std::span<const halation_operand> operands() const {
        return {call().operands, static_cast<std::size_t>(call().operand_count)};
    }

    /// The call's own value, as something to copy from.
    [[nodiscard]] halation_operand result() const { return {call().value, {}, halation_clamp, 0, 0, 0}; }

    Planes take(int value, Span held, std::optional<int> height = {}) {
        const Shape& shape = plan_[value].shape;
        const std::size_t rows = std::size_t{1} * held.count * height.value_or(shape.height);
        check_addressable(shape.row_bytes() / sample_bytes(shape.type), rows);
        return {queue_.take_buffer(shape.row_bytes() * rows), held, height.value_or(shape.height)};
    }

    /// To the queue, a plane is one row. Where its rows have gaps on the host, it goes through a packed copy.
    void transfer(const halation_view& host, int value, bool is_upload) {
        const Shape& shape = plan_[value].shape;
        Buffer buffer = values_[value].buffer;
        const Span held = values_[value].held;
        char* const first = host.data + (held.first - host.box.axis[halation_z].first) * host.stride[halation_z];
        const bool is_packed = std::cmp_equal(host.stride[halation_y], shape.row_bytes());
        std::vector<char> packed(is_packed ? 0 : bytes_of(shape) * held.count);
        const auto exchange = [&] {
            for (int z = 0; !is_packed && z < held.count; ++z) {
                const ImageView own{first + z * host.stride[halation_z], shape, host.stride[halation_y]};
                const ImageView copy{&packed[z * bytes_of(shape)], shape};
                is_upload ? copy_rows(own, copy) : copy_rows(copy, own);
            }
        };
        const ImageView rows{is_packed ? first : packed.data(),
                             {shape.width * shape.height, held.count, shape.channels, shape.type},
                             is_packed && held.count > 1 ? host.stride[halation_z] : 0};
        if (is_upload) {
            exchange();
        }
        is_upload ? queue_.upload(rows, buffer, bytes_of(shape)) : queue_.download(buffer, bytes_of(shape), rows);
        queue_.finish(report_);
        if (!is_upload) {
            exchange();
        }
    }

    /// Copies `rows` of `planes` to the planes of `to`, from its row `to_row` on.
    void copy(const Planes& from, const halation_operand& source, Span rows, Span planes, const Planes& to,
              int to_row) {
        Program& program = queue_.program(copy_planes_program.name, copy_planes_program.source);
        const Step& step = plan_[source.value];
        const int samples = step.shape.width * step.shape.channels;
        const std::array numbers = {source.border,   samples,         from.height, step.depth,
                                    from.held.first, from.held.count, rows.first,  planes.first,
                                    to_row,          to.height,       rows.count};
        std::vector<Queue::Argument> arguments = {Queue::Argument::of(from.buffer), Queue::Argument::of(to.buffer),
                                                  Queue::Argument::of(source.blank)};
        for (const int& number : numbers) {
            arguments.push_back(Queue::Argument::of(number));
        }
        constexpr std::size_t items = gpu_tile_samples;
        constexpr int rows_of_item = 8;
        queue_.launch(
            program,
            {.program = {},
             .kernel = copy_planes_program.kernel_for(step.shape.type),
             .global_size = {items * divide_up(samples, items), std::size_t{1} * divide_up(rows.count, rows_of_item),
                             std::size_t{1} * planes.count},
             .local_size = {items, 1, 1}},
            arguments);
    }

    /// The buffer's rows have these numbers. The kernel finds the border of an image of `width` by `height`.
    halation_view as_image(int value, const Planes& planes, Span rows, int width, int height) {
        Shape shape = plan_[value].shape;
        shape.width = width;
        sizes_[value] = {{width, height, height}};
        return device_view(handle_of(planes.buffer), shape, rows, shape.row_bytes());
    }

    void launch(const std::vector<halation_view>& inputs, const halation_view& output) {
        invoke({.queue = &queue_}, job_, call(), table_.calls().calls[index_].code, inputs, output);
    }

    [[nodiscard]] bool takes_planes_as_rows(const halation_operand& operand) const {
        const Shape &own = plan_[operand.value].shape, &made = plan_[call().value].shape;
        const auto is_pointwise = [&](int axis) { return Reach::of(operand.reach[axis]).is_pointwise(); };
        return call().row_axis == halation_z || operand.reach[halation_z].is_whole != 0 ||
               (is_pointwise(halation_x) && is_pointwise(halation_y) && is_pointwise(halation_z) &&
                own.width == made.width && own.height == made.height);
    }

    void run_on_long_rows() {
        const auto as_rows = [&](int value) {
            const Step& step = plan_[value];
            return as_image(value, values_[value], values_[value].held, step.shape.width * step.shape.height,
                            step.depth);
        };
        std::vector<halation_view> inputs;
        std::ranges::transform(operands(), std::back_inserter(inputs), as_rows, &halation_operand::value);
        launch(inputs, as_rows(call().value));
    }

    [[nodiscard]] bool takes_planes_as_pages() const {
        const auto is_aligned = [&](int value) {
            return !takes_words_[index_] || bytes_of(plan_[value].shape) % buffer_alignment == 0;
        };
        const auto stays_in_plane = [&](const halation_operand& operand) {
            return Reach::of(operand.reach[halation_z]).is_pointwise() && is_aligned(operand.value);
        };
        const auto tells_plane = [](const halation_argument& argument) {
            return argument.role == halation_first && argument.index == halation_z;
        };
        return queue_.takes_batches() && is_aligned(call().value) && std::ranges::all_of(operands(), stays_in_plane) &&
               std::ranges::none_of(std::span(call().arguments, call().argument_count), tells_plane);
    }

    void run_on_pages() {
        const Span planes = values_[call().value].held;
        std::deque<Memory> pages;
        const auto as_pages = [&](int value) {
            const Planes& own = values_[value];
            const Shape& shape = plan_[value].shape;
            const auto bytes = static_cast<std::int64_t>(bytes_of(shape));
            pages.push_back({static_cast<char*>(own.buffer->handle) + (planes.first - own.held.first) * bytes,
                             {own.buffer->page_strides[0], bytes}});
            return as_image(value, {&pages.back()}, {0, shape.height}, shape.width, shape.height);
        };
        std::vector<halation_view> inputs;
        std::ranges::transform(operands(), std::back_inserter(inputs), as_pages, &halation_operand::value);
        queue_.pages[1] = planes.count;
        launch(inputs, as_pages(call().value));
        queue_.pages[1] = 1;
    }

    /// Only the border of a kernel's input can be copied, and not that of a value between its steps.
    [[nodiscard]] bool may_be_stacked() const {
        const Call& own = table_.calls().calls[index_];
        const std::span steps = Segment(plan_, own.first, own.last).steps();
        const halation_operand& operand = operands().front();
        return (operands().size() == 1 || operand.plane_pitch != 0) && Reach::of(operand.reach[halation_y]).slides() &&
               std::ranges::all_of(steps.subspan(1), [&](const Step& step) {
                   return step.is_pointwise() ||
                          (&step == &steps[1] && steps[0].is_pointwise() && operand.border != halation_constant);
               });
    }

    /// A window across planes has its own distance between them, which leaves room for a band of rows. Any operand
    /// after the first has no window.
    void run_stacked() {
        const halation_operand& first = operands().front();
        const halation_reach& y = first.reach[halation_y];
        const Planes& made = values_[call().value];
        const int pitch = first.plane_pitch != 0 ? first.plane_pitch : made.height + y.size - 1;
        const int most_rows = pitch - y.size + 1;
        std::vector<Planes> stacks;
        for (const halation_operand& operand : operands()) {
            stacks.push_back(take(operand.value, Reach::of(operand.reach[halation_z]).wanted(made.held, 1), pitch));
        }
        const Planes results = take(call().value, made.held, pitch);
        for (int top = 0; top < made.height; top += most_rows) {
            const int rows = std::min(most_rows, made.height - top), height = stacks.front().held.count * pitch;
            std::vector<halation_view> inputs;
            for (const halation_operand& operand : operands()) {
                const Planes& stack = stacks[inputs.size()];
                copy(values_[operand.value], operand, {top + y.first, pitch}, stack.held, stack, 0);
                inputs.push_back(as_image(operand.value, stack, {0, stack.held.count * pitch},
                                          plan_[operand.value].shape.width, height));
            }
            launch(inputs, as_image(call().value, results, {-y.first, (made.held.count - 1) * pitch + rows},
                                    plan_[call().value].shape.width, height));
            copy(results, result(), {0, rows}, made.held, made, top);
        }
        std::ranges::for_each(stacks, [&](const Planes& stack) { queue_.give_back(stack.buffer); });
        queue_.give_back(results.buffer);
    }

    void run_plane_by_plane() {
        const Planes& made = values_[call().value];
        const auto as_plane = [&](int value, const Planes& plane) {
            return as_image(value, plane, {0, plane.height}, plan_[value].shape.width, plane.height);
        };
        for (int z = made.held.first; z < made.held.end(); ++z) {
            std::vector<halation_view> inputs;
            for (const halation_operand& operand : operands()) {
                const Planes plane = take(operand.value, Reach::of(operand.reach[halation_z]).wanted({z, 1}, 1));
                copy(values_[operand.value], operand, {0, plane.height}, plane.held, plane, 0);
                inputs.push_back(as_plane(operand.value, plane));
            }
            const Planes plane = take(call().value, {z, 1});
            halation_view output = as_plane(call().value, plane);
            output.box.axis[halation_z].first = z;
            launch(inputs, output);
            copy(plane, result(), {0, plane.height}, plane.held, made, (z - made.held.first) * made.height);
            queue_.give_back(plane.buffer);
            std::ranges::for_each(inputs,
                                  [&](const halation_view& input) { queue_.give_back(buffer_of(input.device)); });
        }
    }

    const CallTable& table_;
    const std::vector<bool>& takes_words_;
    const Plan& plan_;
    Queue& queue_;
    Report& report_;
    halation_job job_;
    /// As the latest launch saw each value.
    std::vector<halation_size> sizes_;
    std::vector<Planes> values_;
    /// Of the call that is being made.
    int index_ = 0;
};

}  // namespace

const OwnProgram copy_planes_program = {"copy_planes", embedded::copy_planes_kernels};

void run_slab(const CallTable& table, const std::vector<bool>& takes_words, Queue& queue,
              std::span<const halation_view> inputs, const halation_view& output, Report& report) {
    SlabRun(table, takes_words, queue, report).run(inputs, output);
}

}  // namespace halation::gpu
