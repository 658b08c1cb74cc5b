#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "halation/filter.h"
#include "opencl/context.h"

namespace halation::opencl {

/// One in-order queue with the memory that its commands use. Because they run in order, a buffer may be handed out
/// again as soon as it is given back. Between two calls of `finish`, there may be one upload and one download.
class Queue {
public:
    Queue(Context& context, Owned<cl_command_queue> queue);

    [[nodiscard]] Context& context() const { return context_; }
    [[nodiscard]] cl_command_queue handle() const { return queue_.get(); }

    /// The context's, with the time for building it kept for `finish`.
    Program& program(std::string_view name, std::string_view source);
    [[nodiscard]] cl_mem take_buffer(std::size_t bytes);
    void give_back(cl_mem buffer);
    /// Complete when it returns.
    [[nodiscard]] Owned<cl_mem> upload_table(std::span<const std::byte> bytes, const std::string& what);

    /// The host memory must stay as it is until `finish`. `device_stride` is in bytes.
    void upload(ConstImageView from, cl_mem to, std::size_t device_stride);
    void download(cl_mem from, std::size_t device_stride, ImageView to);

    struct Argument {
        const void* value;
        std::size_t size;
        cl_mem buffer;  ///< Null for a scalar.

        [[nodiscard]] static Argument of(cl_mem memory) { return {nullptr, sizeof(cl_mem), memory}; }
        /// The number must stay where it is until the launch.
        template <typename Number>
        [[nodiscard]] static Argument of(const Number& number) {
            return {&number, sizeof number, nullptr};
        }
    };
    /// `sizes` gives the kernel, work sizes and local memory.
    void launch(Program& program, Launch sizes, std::span<const Argument> arguments);

    /// Until `end_call`, kernels get no events, each of which holds a GPU up for some microseconds.
    void leave_kernels_untimed() { times_kernels_ = context_.observer() != nullptr; }

    /// Waits for the queue, and adds the times of its commands to `report`.
    void finish(Report& report);
    /// After a failure: waits, and takes all buffers back.
    void abandon() noexcept;
    /// Frees buffers that several calls in a row did not need.
    void end_call();

private:
    struct PooledBuffer {
        Owned<cl_mem> memory;
        std::size_t bytes;
        bool in_use;
        int idle_calls;
    };
    struct Timed {
        Owned<cl_event> event;
        double Report::*total;
    };

    [[nodiscard]] bool needs_staging(const ConstImageView& view) const;
    ImageView staging_for(std::shared_ptr<PinnedMemory>& memory, const Shape& shape);
    /// With an observer, waits for the command and returns its time.
    double enqueued(cl_event event, double Report::*total);

    Context& context_;
    Owned<cl_command_queue> queue_;
    std::vector<PooledBuffer> pool_;
    std::vector<Timed> timed_;
    bool times_kernels_ = true;
    double build_ms_ = 0;
    std::shared_ptr<PinnedMemory> upload_staging_;
    std::shared_ptr<PinnedMemory> download_staging_;
    /// Staged rows, and where they go when the download is complete.
    std::optional<std::pair<ImageView, ImageView>> undelivered_;
};

/// The arguments as an observer sees them: buffers by number, and scalars by value.
[[nodiscard]] std::vector<Launch::Argument> recorded(std::span<const Queue::Argument> arguments,
                                                     const std::function<int(cl_mem)>& number_of);

/// Of a command that has finished. 0 on a caller's queue that has no profiling.
[[nodiscard]] double milliseconds_of(cl_event event);

}  // namespace halation::opencl
