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

using Api = cl_icd_dispatch;
/// The functions behind this layer, and the layer's own.
inline Api driver = {};
inline Api table = {};

/// Each of these puts one file's functions into `table`.
void trace_queues();
void trace_memory();
void trace_kernels();
void trace_gaps();

/// Passes calls of `Entry` on as they are. After each that succeeds, `observer` gets its result and its arguments.
template <auto Entry>
void after(const auto& observer) {
    static const auto kept = observer;
    table.*Entry = [](auto... arguments) {
        const auto result = (driver.*Entry)(arguments...);
        // A handle is null after a failure, whereas a status is 0 after a success.
        if (static_cast<bool>(result) == std::is_pointer_v<decltype(result)>) {
            kept(result, arguments...);
        }
        return result;
    };
}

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
    /// Empty facts for an unknown handle.
    [[nodiscard]] Facts find(const void* handle) {
        Facts copy = {};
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

/// The first is 0 if no recorder answers.
[[nodiscard]] Id new_id();
void report(Message message);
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

/// Passes calls of `Entry` on as an `Enqueuing`. After each that succeeds, `reporter` gets the arguments between the
/// queue and the wait list.
template <auto Entry, typename... Arguments>
void after_enqueuing(void (*reporter)(Enqueuing&, Arguments...)) {
    static const auto kept = reporter;
    table.*Entry = [](cl_command_queue queue, Arguments... arguments, cl_uint waits, const cl_event* wait_list,
                      cl_event* event) {
        Enqueuing command(queue, event);
        const cl_int status = (driver.*Entry)(queue, arguments..., waits, wait_list, command.event());
        if (status == CL_SUCCESS) {
            kept(command, arguments...);
        }
        return status;
    };
}

/// 0 for what is no buffer.
[[nodiscard]] Id buffer_id(const void* handle);
/// True for an image, a sampler or another object that a replay cannot make.
using OpaqueObjects = Registry<bool>;

}  // namespace halation::trace
