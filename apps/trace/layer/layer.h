#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <mutex>
#include <optional>
#include <unordered_map>

#include "trace/calls.h"

/// An OpenCL layer: the loader calls its functions in place of the driver's. Each passes the call on, and reports it to
/// the recorder if it succeeded. No lock is held during a call to the driver, whose threads may call back.
namespace halation::trace {

/// The functions behind this layer.
extern cl_icd_dispatch driver;

/// Each of these puts one file's functions into the layer's table.
void trace_queues(cl_icd_dispatch& table);
void trace_memory(cl_icd_dispatch& table);
void trace_kernels(cl_icd_dispatch& table);
void trace_gaps(cl_icd_dispatch& table);

/// What the layer knows about the driver's handles of one kind, for any thread.
template <typename Facts>
class Registry {
public:
    void set(const void* handle, Facts facts) {
        const std::lock_guard lock(mutex_);
        facts_.insert_or_assign(handle, std::move(facts));
    }
    void erase(const void* handle) {
        const std::lock_guard lock(mutex_);
        facts_.erase(handle);
    }
    [[nodiscard]] std::optional<Facts> find(const void* handle) {
        std::optional<Facts> copy;
        change(handle, [&](const Facts& facts) { copy = facts; });
        return copy;
    }
    /// Does nothing for an unknown handle.
    void change(const void* handle, const auto& changer) {
        const std::lock_guard lock(mutex_);
        if (const auto found = facts_.find(handle); found != facts_.end()) {
            changer(found->second);
        }
    }

private:
    std::mutex mutex_;
    std::unordered_map<const void*, Facts> facts_;
};

/// One object that is never destroyed, since programs call OpenCL from their own exit handlers.
template <typename Value>
Value& lasting() {
    static auto* value = new Value;
    return *value;
}

/// The answer of a `clGet...Info` function that gives text, or nothing.
std::string text_from(auto function, auto... arguments) {
    std::size_t size = 0;
    function(arguments..., 0, nullptr, &size);
    std::string text(size + 1, '\0');
    function(arguments..., size, text.data(), nullptr);
    text.resize(text.find('\0'));
    return text;
}

// reporting.cpp: the connection to the recorder.

/// Connects, and says whether a recorder answered.
[[nodiscard]] bool has_recorder();
[[nodiscard]] Id new_id();
[[nodiscard]] double now_ms();
void report(const Message& message);
/// Reports an action that is no command of a queue.
void report_now(Action action);
[[nodiscard]] std::optional<Verdict> ask_verdict(const NewProgram& source);
/// Whether a replay is being recorded and has room for that many bytes.
[[nodiscard]] bool has_room_for(std::uint64_t bytes);
/// The same, and takes that room. After one refusal there is none left.
[[nodiscard]] bool take_room_for(std::uint64_t bytes);

// queues.cpp

/// One `clEnqueue...` call, which gets an event for timing whether or not the program asked for one.
class Enqueuing {
public:
    Enqueuing(cl_command_queue queue, cl_event* callers_event) : queue_(queue), callers_event_(callers_event) {}

    /// For the driver to fill in.
    [[nodiscard]] cl_event* event() { return callers_event_ != nullptr ? callers_event_ : &own_event_; }
    /// Waits for the command, unless the wait might never end. Returns whether the command has finished.
    [[nodiscard]] bool await();
    /// Call it once if the driver accepted the command.
    void succeeded(Action action, bool has_blocked = false);

private:
    cl_command_queue queue_;
    cl_event* callers_event_;
    cl_event own_event_ = nullptr;
    double start_ms_ = now_ms();
};

// memory.cpp and gaps.cpp

/// 0 for what is no buffer.
[[nodiscard]] Id buffer_id(const void* handle);
/// Whether it is an image, a sampler or another object that a replay cannot make.
[[nodiscard]] bool is_opaque(const void* handle);

}  // namespace halation::trace
