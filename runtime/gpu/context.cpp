#include "gpu/context.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/stopwatch.h"
#include "driver/builds.h"
#include "gpu/queue.h"
#include "halation/error.h"

namespace halation::gpu {

Context::Context(Backend backend, DeviceInfo info, std::shared_ptr<Observer> observer)
    : backend_(backend), info_(std::move(info)), observer_(std::move(observer)) {}

Context::~Context() = default;

void Context::add_queue(std::unique_ptr<Queue> queue) {
    queues_.push_back(std::move(queue));
}

Program& Context::program(std::string_view name, std::string_view source, bool is_for_batch) {
    const std::scoped_lock lock(cache_mutex_);
    if (const auto found = programs_.find(name); found != programs_.end()) {
        return *found->second;
    }
    const std::string own_name(name);
    const std::string text = observer_ ? observer_->source_to_build(own_name, source) : std::string(source);
    const Stopwatch stopwatch;
    std::unique_ptr<Program> program = build(own_name, text, is_for_batch);
    program->name = own_name;
    if (observer_) {
        observer_->built(own_name, options(), stopwatch.milliseconds());
    }
    return *programs_.emplace(name, std::move(program)).first->second;
}

void Context::check_fits(std::size_t bytes) const {
    if (const std::size_t limit = largest_buffer(); bytes > limit) {
        throw Error(Error::Kind::device,
                    fmt::format("a buffer of {} MiB is past the limit of {} MiB on the device {}; use a CPU backend",
                                bytes >> 20U, limit >> 20U, info_.name));
    }
}

OwnedBuffer Context::create_buffer(std::size_t bytes) {
    check_fits(bytes);
    OwnedBuffer buffer = allocate(bytes);
    if (observer_) {
        observer_->created(buffer_numbers_[buffer.get()] = buffers_created_++, bytes);
    }
    return buffer;
}

OwnedBuffer Context::upload_table(std::span<const std::byte> bytes, const std::string& what) {
    OwnedBuffer buffer = create_buffer(bytes.size());
    const double milliseconds = write(buffer.get(), bytes);
    if (observer_) {
        observer_->transferred({true, number_of(buffer.get()), what, bytes, milliseconds});
    }
    return buffer;
}

Buffer Context::constant(std::span<const std::byte> bytes) {
    const std::scoped_lock lock(cache_mutex_);
    OwnedBuffer& buffer = constants_[bytes.data()];
    if (!buffer) {
        buffer = upload_table(bytes, "embedded table");
    }
    return buffer.get();
}

std::shared_ptr<void> Context::pin(std::size_t bytes) {
    check_fits(bytes);
    std::erase_if(pinned_, [](const auto& each) { return each.first.expired(); });
    std::shared_ptr<void> memory = allocate_pinned(bytes);
    pinned_.emplace_back(memory, bytes);
    return memory;
}

bool Context::is_pinned(const void* address) const {
    return std::ranges::any_of(pinned_, [&](const auto& each) {
        const auto start = reinterpret_cast<std::uintptr_t>(each.first.lock().get());
        return start != 0 && reinterpret_cast<std::uintptr_t>(address) - start < each.second;
    });
}

std::size_t chosen_among(const std::vector<DeviceInfo>& devices, std::string_view selector, std::string_view api) {
    const auto has_selector = [&](const std::string& text) {
        return strcasestr(text.c_str(), std::string(selector).c_str()) != nullptr;
    };
    const bool is_index =
        !selector.empty() && selector.size() <= 2 && selector.find_first_not_of("0123456789") == std::string_view::npos;
    std::optional<std::size_t> best;
    for (std::size_t index = 0; index < devices.size(); ++index) {
        const DeviceInfo& device = devices[index];
        const bool matches =
            is_index ? selector == std::to_string(index) : has_selector(device.name) || has_selector(device.platform);
        if (matches && (!best || (device.is_gpu && !devices[*best].is_gpu))) {
            best = index;
        }
    }
    if (!best) {
        throw Error(
            Error::Kind::device,
            fmt::format("--device {}: there is no such {} device; `halation devices` lists them", selector, api));
    }
    return *best;
}

std::string without_negated_extremes(const std::string& ptx) {
    std::string safe(halation_safe_ptx(ptx.data(), ptx.size(), nullptr), '\0');
    halation_safe_ptx(ptx.data(), ptx.size(), safe.data());
    return safe;
}

}  // namespace halation::gpu
