// Runs a filter on strided arrays in a CUDA device's memory. A launch covers the pages along two axes, or for volumes
// along one. An array that the kernels cannot step through goes through a packed copy, which is one more launch.
#include <deque>

#include "api/pages.h"
#include "cuda/driver.h"
#include "gpu/gpu_runner.h"
#include "gpu/halide_hooks.h"
#include "gpu/own_kernels.h"

namespace halation {
namespace {

/// An axis that counts pages, with each array's stride along it.
struct BatchAxis {
    int length;
    std::vector<std::int64_t> strides;
};

/// The fastest first. Neighbours become one where all arrays allow it.
std::vector<BatchAxis> batch_axes(const std::vector<const Pages*>& arrays) {
    const std::vector<ArrayAxis>& lengths = arrays.back()->stack();
    std::vector<BatchAxis> axes;
    for (std::size_t index = 0; index < lengths.size(); ++index) {
        BatchAxis axis{lengths[index].length, {}};
        bool joins = !axes.empty();
        for (const Pages* array : arrays) {
            const bool is_shared = array == nullptr || array->count() == 1;
            require(
                is_shared || (array->stack().size() == lengths.size() && array->stack()[index].length == axis.length),
                "arrays on a device must count their pages along the same axes");
            const std::int64_t stride = is_shared ? 0 : array->stack()[index].stride;
            joins = joins && stride == axes.back().strides[axis.strides.size()] * axes.back().length;
            axis.strides.push_back(stride);
        }
        if (joins) {
            axes.back().length *= axis.length;
        } else if (axis.length > 1) {
            axes.push_back(std::move(axis));
        }
    }
    return axes;
}

class BatchRun {
public:
    BatchRun(const Plan& plan, const gpu::DeviceRunner& runner, const ArraysOfRun& arrays, gpu::Queue& queue)
        : runner_(runner), queue_(queue), inputs_(arrays.inputs.size()) {
        for (const std::optional<Pages>& input : arrays.inputs) {
            values_.push_back(static_cast<int>(arrays_.size()));
            arrays_.push_back(input ? &*input : nullptr);
        }
        for (const int value : plan.outputs()) {
            values_.push_back(value);
            arrays_.push_back(&arrays.outputs[arrays_.size() - inputs_]);
        }
        axes_ = batch_axes(arrays_);
        memories_.resize(arrays_.size());
        for (std::size_t level = runner.has_planes() ? 1 : 2; level-- > 0 && !axes_.empty();) {
            queue.pages.at(level) = axes_.front().length;
            for (std::size_t index = 0; index < arrays_.size(); ++index) {
                memories_[index].page_strides.at(level) = axes_.front().strides[index];
            }
            axes_.erase(axes_.begin());
        }
    }

    /// The host goes through the axes that a launch does not cover.
    void run() {
        for (int turn = 0; turn < arrays_.back()->count() / queue_.pages[0] / queue_.pages[1]; ++turn) {
            std::vector<halation_view> views(arrays_.size());
            for (std::size_t index = 0; index < arrays_.size(); ++index) {
                views[index] = arrays_[index] != nullptr ? view_for(index, turn) : halation_view{};
            }
            runner_.enqueue(queue_, std::span(views).first(inputs_), std::span(views).subspan(inputs_));
            for (std::size_t index = inputs_; index < arrays_.size(); ++index) {
                if (gpu::buffer_of(views[index].device) != &memories_[index]) {
                    exchange(index, gpu::buffer_of(views[index].device));
                    queue_.give_back(gpu::buffer_of(views[index].device));
                }
            }
        }
    }

private:
    /// The runner gives a copy of an input back after its last use.
    halation_view view_for(std::size_t index, int turn) {
        const Pages& array = *arrays_[index];
        gpu::Memory& memory = memories_[index];
        std::byte* start = array.start();
        for (const BatchAxis& axis : axes_) {
            start += turn % axis.length * axis.strides[index];
            turn /= axis.length;
        }
        memory.handle = start;
        const Shape shape = array.shape();
        const auto bits = reinterpret_cast<std::intptr_t>(start) | memory.page_strides[0] | memory.page_strides[1];
        const auto [z, y, x, c] = array.strides();
        require(((bits | z | y | x | c) & static_cast<std::int64_t>(sample_bytes(shape.type) - 1)) == 0,
                "the samples of an array on a device must be aligned");
        const int depth = array.planes().count;
        gpu::check_addressable(shape.row_bytes() / sample_bytes(shape.type), std::size_t{1} * shape.height * depth);

        const std::optional<std::size_t> own = row_stride_in_place(index, bits);
        gpu::Buffer buffer = own ? &memory : queue_.take_buffer(bytes_of(shape) * depth);
        if (!own && index < inputs_) {
            exchange(index, buffer);
        }
        halation_view view =
            gpu::device_view(gpu::handle_of(buffer), shape, {0, shape.height}, own.value_or(shape.row_bytes()));
        view.box.axis[halation_z] = {0, depth};
        return view;
    }

    /// `bits` has those of the addresses of all its pages.
    [[nodiscard]] std::optional<std::size_t> row_stride_in_place(std::size_t index, std::int64_t bits) const {
        const Pages& array = *arrays_[index];
        const Shape shape = array.shape();
        const std::optional<Page> page = array.in_place(0);
        const auto is_spoiled_by = [&](const Pages* output) { return index < inputs_ && array.may_overlap(*output); };
        if (!page || (runner_.needs_alignment(values_[index]) && bits % gpu::buffer_alignment != 0) ||
            std::ranges::any_of(std::span(arrays_).subspan(inputs_), is_spoiled_by)) {
            return std::nullopt;
        }
        const std::ptrdiff_t row = page->view.stride[halation_y], plane = page->view.stride[halation_z];
        const bool is_packed = std::cmp_equal(row, shape.row_bytes()) &&
                               (array.planes().count == 1 || std::cmp_equal(plane, bytes_of(shape)));
        const bool is_addressable = row > 0 && row / sample_bytes(shape.type) * shape.height <= INT_MAX;
        return (runner_.has_planes() ? is_packed : is_addressable) ? std::optional(row) : std::nullopt;
    }

    void exchange(std::size_t index, gpu::Buffer packed) {
        const Pages& array = *arrays_[index];
        gpu::copy_samples(queue_, {&memories_[index], array.strides()}, packed, array.shape(), array.planes().count,
                          index < inputs_);
    }

    const gpu::DeviceRunner& runner_;
    gpu::Queue& queue_;
    std::size_t inputs_;
    /// These three have the inputs, and then the outputs.
    std::vector<const Pages*> arrays_;
    std::vector<int> values_;
    std::vector<gpu::Memory> memories_;
    std::vector<BatchAxis> axes_;
};

}  // namespace

void Filter::State::enqueue_arrays(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs,
                                   CUstream_st* stream, gpu::Queue::Allocator allocator) const {
    require(backend == Backend::cuda, "arrays on a CUDA device need the backend cuda");
    const auto& on_device = static_cast<const gpu::DeviceRunner&>(*runner);
    const ArraysOfRun arrays(*this, inputs, outputs);
    const std::unique_ptr<gpu::Queue> queue =
        static_cast<cuda::Context&>(on_device.context()).queue_for(stream, std::move(allocator));
    queue->leave_kernels_untimed();
    BatchRun(plan, on_device, arrays, *queue).run();
}

}  // namespace halation
