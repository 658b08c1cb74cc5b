#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

/// Stops long work between its tiles, for hosts such as Python that handle signals in their own time.
namespace halation {

/// Thrown out of work that was stopped. Its output is left half written.
struct Interrupted : std::exception {};

/// While it lives, it watches over the work that its thread starts, on the pool's threads too.
class Interrupter {
public:
    static constexpr std::chrono::milliseconds interval{50};

    /// `asks_to_stop` is called on this thread alone, at most once an interval, and must not throw.
    explicit Interrupter(bool (*asks_to_stop)());
    Interrupter(const Interrupter&) = delete;
    Interrupter& operator=(const Interrupter&) = delete;
    ~Interrupter();

    /// The one that watches over this thread's work, or null.
    [[nodiscard]] static Interrupter*& current();
    /// Any thread may ask. Once true, it stays so.
    bool has_stopped();

private:
    bool (*asks_to_stop_)();
    Interrupter* outer_;
    std::thread::id owner_ = std::this_thread::get_id();
    std::chrono::steady_clock::time_point next_question_ = std::chrono::steady_clock::now() + interval;
    std::atomic<bool> has_stopped_ = false;
};

/// Throws `Interrupted` if this thread's work is to stop.
void check_for_interruption();

}  // namespace halation
