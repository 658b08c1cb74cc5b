#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "cuda/api.h"

namespace halation::cuda {

/// What a process has once for each CUDA device: its primary context, which the caller's libraries use too, the built
/// programs and a pool of memory. It is never destroyed, since a captured graph may launch its kernels at any time. Any
/// number of threads may use it.
class Card {
public:
    /// Makes the card's context current. Meanwhile this thread may allocate and wait though some stream is being
    /// captured.
    class Use {
    public:
        explicit Use(const Card& card);
        Use(const Use&) = delete;
        Use& operator=(const Use&) = delete;
        ~Use();

    private:
        /// `CU_STREAM_CAPTURE_MODE_RELAXED`, and then the thread's own.
        int capture_mode_ = 2;
    };

    [[nodiscard]] static Card& of(int device);

    [[nodiscard]] Handle context() const { return context_; }
    [[nodiscard]] int capability() const { return capability_; }
    [[nodiscard]] Handle module(const std::string& name, const std::string& source, bool is_for_batch);

    /// Ready for any stream. It is freed once the work that was left running by then is complete.
    [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes);
    /// For one stream, in whose order it comes and goes.
    [[nodiscard]] std::shared_ptr<void> allocate_in(Stream stream, std::size_t bytes);
    /// For destructors: uses the card, unless that is no longer possible.
    void while_freeing(const std::function<void()>& work) const noexcept;
    /// Waits for this copy alone.
    void write(void* to, std::span<const std::byte> bytes);
    /// Notes work that nobody waits for. If it is being captured, `used` is kept for good.
    void leave_running(Stream stream, const std::shared_ptr<const void>& used);

private:
    explicit Card(int device);
    void free_after_running_work(void* address);

    Handle context_ = nullptr, pool_ = nullptr;
    int capability_ = 0, driver_version_ = 0;
    /// The second waits for callers' streams, which must not hold the first up.
    Stream own_ = nullptr, freeing_ = nullptr;
    std::mutex modules_mutex_, running_mutex_;
    std::map<std::pair<std::string, bool>, Handle> modules_;
    /// For each stream, an event after its latest work.
    std::map<std::uintptr_t, Handle> running_;
    std::set<std::shared_ptr<const void>> captured_;
};

/// One that does not wait for the default stream. A card must be in use.
[[nodiscard]] Stream new_stream();

}  // namespace halation::cuda
