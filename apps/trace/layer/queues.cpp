// Queues and events. Every queue is made with profiling, which the program is not told. A command's event is kept until
// it is seen to be complete, and its times are then reported, so timing never makes the program wait.
#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

/// Times are collected when the program has waited for the device, and otherwise once in this many commands.
constexpr unsigned commands_between_collections = 64;

struct QueueFacts {
    Id id = 0;
    bool hides_profiling = false;
};
using Queues = Registry<QueueFacts>;

struct Untimed {
    Id command;
    cl_event event;
    double enqueued_ms;
};

struct Backlog {
    std::mutex mutex;
    std::map<Id, std::deque<Untimed>> by_queue;
};

/// User events that the program has still to set. Any command may be waiting for one of them.
std::atomic<int> open_user_events = 0;
/// Waiting for the device is forbidden in a callback.
thread_local bool is_in_callback = false;

Id announce(cl_command_queue queue, bool hides_profiling) {
    cl_device_id device = nullptr;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the answer is a handle.
    driver.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, nullptr);
    const QueueFacts facts{new_id(), hides_profiling};
    report(Queue{facts.id, text_from(driver.clGetDeviceInfo, device, CL_DEVICE_NAME)});
    lasting<Queues>().set(queue, facts);
    return facts.id;
}

/// Adds its times and releases its event, if the command has ended.
bool collect(const Untimed& untimed, std::vector<Timing>& timings) {
    cl_int state = CL_COMPLETE;
    driver.clGetEventInfo(untimed.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
    if (state > CL_COMPLETE) {
        return false;
    }
    const auto ask = [&](cl_profiling_info what, cl_ulong& nanoseconds) {
        return driver.clGetEventProfilingInfo(untimed.event, what, sizeof nanoseconds, &nanoseconds, nullptr) == 0;
    };
    const auto between = [](cl_ulong from, cl_ulong to) {
        return static_cast<double>(std::max(from, to) - from) / 1e6;
    };
    cl_ulong queued = 0;
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (ask(CL_PROFILING_COMMAND_QUEUED, queued) && ask(CL_PROFILING_COMMAND_START, start) &&
        ask(CL_PROFILING_COMMAND_END, end)) {
        // The device has its own clock. The moment of enqueuing is known on both.
        timings.push_back({untimed.command, untimed.enqueued_ms + between(queued, start), between(start, end)});
    }
    driver.clReleaseEvent(untimed.event);
    return true;
}

void collect_times() {
    auto& backlog = lasting<Backlog>();
    std::unique_lock lock(backlog.mutex);
    auto taken = std::exchange(backlog.by_queue, {});
    lock.unlock();
    std::vector<Timing> timings;
    for (auto& [queue, commands] : taken) {
        while (!commands.empty() && collect(commands.front(), timings)) {
            commands.pop_front();
        }
    }
    std::erase_if(taken, [](const auto& entry) { return entry.second.empty(); });
    lock.lock();
    for (const auto& [queue, newer] : std::exchange(backlog.by_queue, std::move(taken))) {
        std::ranges::copy(newer, std::back_inserter(backlog.by_queue[queue]));
    }
    lock.unlock();
    if (!timings.empty()) {
        report(std::move(timings));
    }
}

cl_int then_collect_times(cl_int status) {
    collect_times();
    return status;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties flags,
                              cl_int* status) {
    cl_command_queue queue = driver.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status);
    if (queue != nullptr) {
        announce(queue, (flags & CL_QUEUE_PROFILING_ENABLE) == 0);
    }
    return queue;
}

cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device, const cl_queue_properties* given,
                                              cl_int* status) {
    std::vector<cl_queue_properties> properties;
    cl_queue_properties flags = 0;
    for (; given != nullptr && given[0] != 0; given += 2) {
        if (given[0] == CL_QUEUE_PROPERTIES) {
            flags = given[1];
        } else {
            properties.insert(properties.end(), given, given + 2);
        }
    }
    properties.insert(properties.end(), {CL_QUEUE_PROPERTIES, flags | CL_QUEUE_PROFILING_ENABLE, 0});
    cl_command_queue queue = driver.clCreateCommandQueueWithProperties(context, device, properties.data(), status);
    if (queue != nullptr) {
        announce(queue, (flags & CL_QUEUE_PROFILING_ENABLE) == 0);
    }
    if ((flags & CL_QUEUE_ON_DEVICE) != 0) {
        report_now(Gap{"clCreateCommandQueueWithProperties", "what kernels enqueue on the device is not seen"});
    }
    return queue;
}

void hide_profiling(cl_int /*status*/, cl_command_queue queue, cl_command_queue_info what, std::size_t /*room*/,
                    void* answer, std::size_t* /*size*/) {
    if (what == CL_QUEUE_PROPERTIES && answer != nullptr && lasting<Queues>().find(queue).hides_profiling) {
        *static_cast<cl_command_queue_properties*>(answer) &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    }
}

cl_int set_event_callback(cl_event event, cl_int state, void (*function)(cl_event, cl_int, void*), void* data) {
    struct Callback {
        decltype(function) call;
        void* data;
    };
    const auto marked = [](cl_event ended, cl_int reached, void* held) {
        const std::unique_ptr<Callback> callback(static_cast<Callback*>(held));
        const bool was_in_callback = std::exchange(is_in_callback, true);
        callback->call(ended, reached, callback->data);
        is_in_callback = was_in_callback;
    };
    auto* callback = new Callback{function, data};
    const cl_int status = driver.clSetEventCallback(event, state, function != nullptr ? +marked : nullptr, callback);
    if (status != CL_SUCCESS) {
        delete callback;
    }
    return status;
}

}  // namespace

bool Enqueuing::await() {
    return open_user_events == 0 && !is_in_callback && driver.clWaitForEvents(1, event()) == CL_SUCCESS;
}

void Enqueuing::succeeded(Action action, bool has_blocked) {
    if (callers_event_ != nullptr) {
        driver.clRetainEvent(*callers_event_);
    }
    const Id known = lasting<Queues>().find(queue_).id;
    const Id queue = known != 0 ? known : announce(queue_, false);
    const Id command = new_id();
    report(Command{std::move(action), command, queue, start_ms_});
    {
        auto& backlog = lasting<Backlog>();
        const std::lock_guard lock(backlog.mutex);
        backlog.by_queue[queue].push_back({command, *event(), start_ms_});
    }
    static std::atomic<unsigned> commands = 0;
    if (!is_in_callback && (has_blocked || ++commands % commands_between_collections == 0)) {
        collect_times();
    }
}

void trace_queues() {
    table.clCreateCommandQueue = create_queue;
    table.clCreateCommandQueueWithProperties = create_queue_with_properties;
    after<&Api::clGetCommandQueueInfo>(&hide_profiling);
    after<&Api::clCreateUserEvent>([](auto...) { ++open_user_events; });
    after<&Api::clSetUserEventStatus>([](auto...) { --open_user_events; });
    table.clSetEventCallback = set_event_callback;
    table.clFinish = [](cl_command_queue queue) { return then_collect_times(driver.clFinish(queue)); };
    table.clWaitForEvents = [](auto... events) { return then_collect_times(driver.clWaitForEvents(events...)); };
}

}  // namespace halation::trace
