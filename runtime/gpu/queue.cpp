#include "gpu/queue.h"

#include <algorithm>
#include <utility>

#include "core/stopwatch.h"
#include "core/threads.h"
#include "core/views.h"
#include "halation/error.h"

namespace halation::gpu {
namespace {

constexpr int most_idle_calls = 8;

/// One core copies more slowly than PCIe does.
void copy_in_parallel(const ConstImageView& from, const ImageView& to) {
    const int height = from.shape.height;
    const int parts = std::clamp(static_cast<int>(from.shape.row_bytes() * height >> 20U), 1, std::min(height, 8));
    parallel_for(parts, parts == 1 ? 1 : usable_processors(), [&](int part) {
        const Rows rows{height * part / parts, height * (part + 1) / parts - height * part / parts};
        copy_rows(rows_of(from, rows), rows_of(to, rows));
    });
}

std::span<const std::byte> bytes_of(const ConstImageView& packed) {
    return {row_of(packed, 0), packed.shape.row_bytes() * packed.shape.height};
}

}  // namespace

Program& Queue::program(std::string_view name, std::string_view source) {
    const Stopwatch stopwatch;
    Program& built = context_.program(name, source, pages != Pages{1, 1});
    build_ms_ += stopwatch.milliseconds();
    return built;
}

Queue::PooledBuffer& Queue::free_buffer(std::size_t bytes) {
    for (PooledBuffer& buffer : pool_) {
        if (!buffer.in_use && buffer.bytes >= bytes && buffer.bytes / 2 <= bytes) {
            return buffer;
        }
    }
    return pool_.emplace_back(
        PooledBuffer{allocator_ ? owning_buffer(allocator_(bytes)) : context_.create_buffer(bytes), bytes, false, 0});
}

Buffer Queue::take_buffer(std::size_t bytes) {
    const auto stride = static_cast<std::int64_t>((bytes + buffer_alignment - 1) / buffer_alignment * buffer_alignment);
    PooledBuffer& buffer = free_buffer(stride * (std::int64_t{pages[0]} * pages[1] - 1) + bytes);
    buffer.in_use = true;
    buffer.idle_calls = 0;
    buffer.memory->page_strides = {stride * pages[1], stride};
    return buffer.memory.get();
}

void Queue::give_back(Buffer buffer) {
    for (PooledBuffer& pooled : pool_) {
        pooled.in_use = pooled.in_use && pooled.memory.get() != buffer;
    }
    std::erase_if(pool_, [&](const PooledBuffer& pooled) { return allocator_ && !pooled.in_use; });
}

void Queue::end_call() {
    times_kernels_ = true;
    std::erase_if(pool_, [](PooledBuffer& buffer) { return ++buffer.idle_calls > most_idle_calls; });
}

bool Queue::needs_staging(const ConstImageView& view) const {
    // A driver takes neither rows that run backwards, nor those that overlap.
    return context_.observer() != nullptr || std::cmp_less(stride_of(view), view.shape.row_bytes()) ||
           (context_.info().is_gpu && !context_.is_pinned(view.data));
}

ImageView Queue::staging_for(Staging& staging, const Shape& shape) {
    if (const std::size_t bytes = shape.row_bytes() * shape.height; staging.bytes < bytes) {
        context_.check_fits(bytes);
        staging = {};
        // An eighth to spare, since the bands of one image differ a little in height.
        const std::size_t room = std::min(bytes + bytes / 8, context_.largest_buffer());
        staging = {context_.pin(room), room};
    }
    return {staging.memory.get(), shape};
}

double Queue::enqueued(Timer timer, double Report::*total) {
    timed_.emplace_back(std::move(timer), total);
    if (context_.observer() == nullptr) {
        return 0;
    }
    wait();
    return timed_.back().first();
}

void Queue::upload(ConstImageView from, Buffer to, std::size_t device_stride) {
    if (needs_staging(from)) {
        const ImageView staged = staging_for(upload_staging_, from.shape);
        copy_in_parallel(from, staged);
        from = staged;
    }
    const double time = enqueued(
        copy(true, to, device_stride, {const_cast<void*>(from.data), from.shape, from.row_stride}), &Report::upload_ms);
    if (Observer* observer = context_.observer()) {
        observer->transferred({true, context_.number_of(to), describe(from.shape), bytes_of(from), time});
    }
}

void Queue::download(Buffer from, std::size_t device_stride, ImageView to) {
    if (needs_staging(to)) {
        undelivered_ = {staging_for(download_staging_, to.shape), to};
        to = undelivered_->first;
    }
    const double time = enqueued(copy(false, from, device_stride, to), &Report::download_ms);
    if (Observer* observer = context_.observer()) {
        observer->transferred({false, context_.number_of(from), describe(to.shape), bytes_of(to), time});
    }
}

std::vector<Launch::Argument> recorded(std::span<const Queue::Argument> arguments,
                                       const std::function<int(Buffer)>& number_of) {
    std::vector<Launch::Argument> copies;
    for (const auto& [value, size, buffer] : arguments) {
        const auto* bytes = static_cast<const std::byte*>(value);
        copies.push_back(buffer != nullptr ? Launch::Argument{number_of(buffer), {}}
                                           : Launch::Argument{std::nullopt, {bytes, bytes + size}});
    }
    return copies;
}

void Queue::launch(Program& program, Launch sizes, std::span<const Argument> arguments) {
    if (Observer* observer = context_.observer()) {
        observer->launching(program.name, sizes.kernel);
    }
    Timer timer = start(program, sizes, arguments, times_kernels_);
    if (!times_kernels_) {
        return;
    }
    sizes.milliseconds = enqueued(std::move(timer), &Report::kernel_ms);

    if (Observer* observer = context_.observer()) {
        sizes.arguments = recorded(arguments, [&](Buffer buffer) { return context_.number_of(buffer); });
        sizes.program = program.name;
        observer->launched(sizes);
    }
}

void Queue::finish(Report& report) {
    report.build_ms += std::exchange(build_ms_, 0);
    if (timed_.empty() && times_kernels_) {
        return;
    }
    wait();
    for (const auto& [timer, total] : std::exchange(timed_, {})) {
        report.*total += timer();
    }
    if (const auto rows = std::exchange(undelivered_, std::nullopt)) {
        copy_in_parallel(rows->first, rows->second);
    }
}

void Queue::abandon() noexcept {
    try {
        wait();
    } catch (const Error&) {
        // The first failure is the one to report.
    }
    pages = {1, 1};
    timed_.clear();
    build_ms_ = 0;
    times_kernels_ = true;
    undelivered_.reset();
    pool_.clear();
}

}  // namespace halation::gpu
