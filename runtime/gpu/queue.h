#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "gpu/context.h"

namespace halation::gpu {

/// One in-order queue with the memory that its commands use. Because they run in order, a buffer may be handed out
/// again as soon as it is given back. Between two calls of `finish`, there may be one upload and one download.
class Queue {
public:
    /// Gives device memory that may be let go of as soon as its last use is in the queue.
    using Allocator = std::function<std::shared_ptr<void>(std::size_t bytes)>;

    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    virtual ~Queue() = default;

    [[nodiscard]] Context& context() const { return context_; }

    /// The context's, with the time for building it kept for `finish`.
    Program& program(std::string_view name, std::string_view source);
    /// With these bytes for each page.
    [[nodiscard]] Buffer take_buffer(std::size_t bytes);
    void give_back(Buffer buffer);

    /// The host memory must stay as it is until `finish`. `device_stride` is in bytes.
    void upload(ConstImageView from, Buffer to, std::size_t device_stride);
    void download(Buffer from, std::size_t device_stride, ImageView to);

    struct Argument {
        const void* value;
        std::size_t size;
        Buffer buffer;  ///< Null for a scalar.

        [[nodiscard]] static Argument of(Buffer memory) { return {nullptr, sizeof(void*), memory}; }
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
    /// In place of that, for work that nobody waits for. What it has `used` stays for as long as the device may need
    /// it.
    virtual void leave_running(const std::shared_ptr<const void>& /*used*/) {}
    /// After a failure: waits, and takes all buffers back.
    void abandon() noexcept;
    /// Frees buffers that several calls in a row did not need.
    void end_call();

    /// Whether `pages` may be several.
    [[nodiscard]] virtual bool takes_batches() const { return false; }
    /// Each launch runs once for each of these.
    Pages pages = {1, 1};

protected:
    /// Gives the milliseconds of a command that has finished.
    using Timer = std::function<double()>;

    /// Without an allocator, it keeps a pool of the context's buffers.
    explicit Queue(Context& context, Allocator allocator = {}) : context_(context), allocator_(std::move(allocator)) {}

private:
    struct PooledBuffer {
        OwnedBuffer memory;
        std::size_t bytes;
        bool in_use;
        int idle_calls;
    };
    struct Staging {
        std::shared_ptr<void> memory;
        std::size_t bytes = 0;
    };

    /// The host's rows run forwards.
    virtual Timer copy(bool to_device, Buffer buffer, std::size_t device_stride, const ImageView& host) = 0;
    /// The timer is empty unless it `is_timed`.
    virtual Timer start(Program& program, const Launch& sizes, std::span<const Argument> arguments, bool is_timed) = 0;
    virtual void wait() = 0;

    PooledBuffer& free_buffer(std::size_t bytes);
    [[nodiscard]] bool needs_staging(const ConstImageView& view) const;
    ImageView staging_for(Staging& staging, const Shape& shape);
    /// With an observer, waits for the command and returns its time.
    double enqueued(Timer timer, double Report::*total);

    Context& context_;
    Allocator allocator_;
    std::vector<PooledBuffer> pool_;
    std::vector<std::pair<Timer, double Report::*>> timed_;
    bool times_kernels_ = true;
    double build_ms_ = 0;
    Staging upload_staging_, download_staging_;
    /// Staged rows, and where they go when the download is complete.
    std::optional<std::pair<ImageView, ImageView>> undelivered_;
};

/// The arguments as an observer sees them: buffers by number, and scalars by value.
[[nodiscard]] std::vector<Launch::Argument> recorded(std::span<const Queue::Argument> arguments,
                                                     const std::function<int(Buffer)>& number_of);

}  // namespace halation::gpu
