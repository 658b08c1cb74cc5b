#include "cuda/card.h"

#include <pthread.h>

#include "cuda/compiler.h"

namespace halation::cuda {

Card::Use::Use(const Card& card) {
    check(cu().cuCtxPushCurrent_v2(card.context()), "choosing the device");
    cu().cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

Card::Use::~Use() {
    Handle own = nullptr;
    cu().cuThreadExchangeStreamCaptureMode(&capture_mode_);
    cu().cuCtxPopCurrent_v2(&own);
}

Stream new_stream() {
    constexpr unsigned non_blocking = 1;
    Stream stream = nullptr;
    check(cu().cuStreamCreate(&stream, non_blocking), "creating a stream");
    return stream;
}

Card::Card(int device) {
    constexpr int major_capability = 75, minor_capability = 76, release_threshold = 4;
    int minor = 0;
    check(cu().cuDevicePrimaryCtxRetain(&context_, device), "opening the device");
    const Use use(*this);
    cu().cuDeviceGetAttribute(&capability_, major_capability, device);
    cu().cuDeviceGetAttribute(&minor, minor_capability, device);
    capability_ = 10 * capability_ + minor;
    cu().cuDriverGetVersion(&driver_version_);
    own_ = new_stream();
    freeing_ = new_stream();
    const PoolProperties properties{.device = device};
    check(cu().cuMemPoolCreate(&pool_, &properties), "creating a memory pool");
    // Without this, each wait would give all free memory back, and the next run would have to map it again.
    std::uint64_t kept_bytes = std::uint64_t{1} << 30U;
    check(cu().cuMemPoolSetAttribute(pool_, release_threshold, &kept_bytes), "creating a memory pool");
    // Nor may an allocation wait for work that still uses what was freed.
    constexpr int may_insert_waits = 3;
    int never = 0;
    check(cu().cuMemPoolSetAttribute(pool_, may_insert_waits, &never), "creating a memory pool");
}

Card& Card::of(int device) {
    static std::mutex mutex;
    static auto* const cards = new std::map<int, std::unique_ptr<Card>>;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Card>& card = (*cards)[device];
    if (!card) {
        card.reset(new Card(device));
    }
    return *card;
}

Handle Card::module(const std::string& name, const std::string& source, bool is_for_batch) {
    const std::scoped_lock lock(modules_mutex_);
    Handle& module = modules_[{source, is_for_batch}];
    if (module == nullptr) {
        const std::string ptx = ptx_of(name, source, {capability_, driver_version_, is_for_batch});
        const Use use(*this);
        check(cu().cuModuleLoadData(&module, ptx.c_str()), "loading " + name);
    }
    return module;
}

std::shared_ptr<void> Card::allocate(std::size_t bytes) {
    const Use use(*this);
    void* address = nullptr;
    check(cu().cuMemAllocFromPoolAsync(&address, bytes, pool_, own_), "allocating device memory");
    std::shared_ptr<void> memory(address, [this](void* own) { free_after_running_work(own); });
    check(cu().cuStreamSynchronize(own_), "allocating device memory");
    return memory;
}

std::shared_ptr<void> Card::allocate_in(Stream stream, std::size_t bytes) {
    const Use use(*this);
    void* address = nullptr;
    check(cu().cuMemAllocFromPoolAsync(&address, bytes, pool_, stream), "allocating device memory");
    return {address, [this, stream](void* own) { while_freeing([&] { cu().cuMemFreeAsync(own, stream); }); }};
}

void Card::while_freeing(const std::function<void()>& work) const noexcept {
    try {
        const Use use(*this);
        work();
    } catch (const std::exception&) {
        // The process was forked or is ending, and the driver has let go of everything.
    }
}

void Card::free_after_running_work(void* address) {
    while_freeing([&] {
        const std::scoped_lock lock(running_mutex_);
        for (const auto& [stream, event] : running_) {
            cu().cuStreamWaitEvent(freeing_, event, 0);
        }
        cu().cuMemFreeAsync(address, freeing_);
    });
}

void Card::write(void* to, std::span<const std::byte> bytes) {
    const Use use(*this);
    check(cu().cuMemcpyAsync(to, bytes.data(), bytes.size(), own_), "uploading a table");
    check(cu().cuStreamSynchronize(own_), "uploading a table");
}

void Card::leave_running(Stream stream, const std::shared_ptr<const void>& used) {
    const Use use(*this);
    int capture = 0;
    check(cu().cuStreamIsCapturing(stream, &capture), "asking about the stream");
    const std::scoped_lock lock(running_mutex_);
    if (capture != 0) {
        captured_.insert(used);
        return;
    }
    if (constexpr std::size_t many_streams = 64; running_.size() > many_streams) {
        std::erase_if(running_, [](const auto& each) {
            return cu().cuEventQuery(each.second) == 0 && cu().cuEventDestroy_v2(each.second) == 0;
        });
    }
    // One handle stands for each thread's own default stream.
    constexpr std::uintptr_t per_thread = 2;
    const auto key = reinterpret_cast<std::uintptr_t>(stream);
    Handle& event = running_[key == per_thread ? pthread_self() : key];
    if (constexpr unsigned without_timing = 2; event == nullptr) {
        check(cu().cuEventCreate(&event, without_timing), "creating an event");
    }
    check(cu().cuEventRecord(event, stream), "recording an event");
}

}  // namespace halation::cuda
