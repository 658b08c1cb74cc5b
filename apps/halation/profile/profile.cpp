#include "profile/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace halation::profile {
namespace {

/// A compute unit of NVIDIA's holds 2048 work-items but only 32 groups, and AMD's run 64 work-items in step.
constexpr std::uint64_t fewest_items_to_fill = 64;

std::uint64_t product_of(const std::vector<std::uint64_t>& sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{1}, std::multiplies());
}

std::string remark_on(const trace::Launch& launch, const Yardstick& yardstick) {
    const std::uint64_t items = product_of(launch.local_size);
    if (launch.local_size.empty() || items == 0) {
        return "";
    }
    const std::uint64_t groups = product_of(launch.global_size) / items;
    if (groups < yardstick.compute_units) {
        return fmt::format("{} for {} compute units", dump::counted(groups, "work-group", "work-groups"),
                           yardstick.compute_units);
    }
    return items < fewest_items_to_fill ? fmt::format("work-groups of {} are too small to fill a GPU", items) : "";
}

double bytes_in_reach(const dump::Recording& run, const trace::Launch& launch) {
    std::set<std::uint64_t> buffers;
    double bytes = 0;
    for (const trace::Argument& argument : launch.arguments) {
        if (argument.kind == trace::Argument::Kind::buffer && buffers.insert(argument.number).second) {
            bytes += static_cast<double>(run.buffer_bytes[argument.number]);
        }
    }
    return bytes;
}

void measure(Kernel& kernel, const dump::Recording& run, const Yardstick& yardstick) {
    std::vector<double> times;
    double bytes = 0, timed_ms = 0;
    for (const std::size_t index : kernel.events) {
        // A program may end before the device has told it a launch's time.
        if (const dump::Event& event = run.events[index]; event.milliseconds > 0) {
            times.push_back(event.milliseconds);
            timed_ms += event.milliseconds;
            bytes += bytes_in_reach(run, std::get<trace::Launch>(event.action));
        }
    }
    if (times.empty()) {
        return;
    }
    const std::size_t longest =
        std::ranges::max(kernel.events, {}, [&](std::size_t index) { return run.events[index].milliseconds; });
    kernel.remark = remark_on(std::get<trace::Launch>(run.events[longest].action), yardstick);
    kernel.least_ms = std::ranges::min(times);
    kernel.median_ms = median_of(times);
    kernel.gigabytes_a_second = bytes / timed_ms / 1e6;
}

}  // namespace

std::vector<Kernel> kernels_of(const dump::Recording& run, const Yardstick& yardstick) {
    std::map<std::pair<std::size_t, std::string>, Kernel> known;
    double all_ms = 0;
    for (const auto& [key, use] : run.kernels) {
        known[key] = {key.first, key.second, use.total.count, use.total.milliseconds};
        all_ms += use.total.milliseconds;
    }
    for (std::size_t index = 0; index < run.events.size(); ++index) {
        if (const auto* launch = std::get_if<trace::Launch>(&run.events[index].action)) {
            known.at({run.builds[launch->program].program, launch->kernel}).events.push_back(index);
        }
    }
    std::vector<Kernel> kernels;
    for (auto& [key, kernel] : known) {
        measure(kernel, run, yardstick);
        kernel.share = all_ms > 0 ? kernel.total_ms / all_ms : 0;
        kernels.push_back(std::move(kernel));
    }
    std::ranges::stable_sort(kernels, std::greater(), &Kernel::total_ms);
    return kernels;
}

double median_of(std::vector<double> numbers) {
    std::ranges::sort(numbers);
    return numbers.empty() ? 0 : (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
}

std::string legend_of(const Yardstick& yardstick) {
    return "GB/s is the size of a kernel's buffers over its time" +
           (yardstick.copy_gigabytes_a_second > 0
                ? fmt::format("; a copy on this device reaches {:.0f} GB/s.", yardstick.copy_gigabytes_a_second)
                : ". A copy could not be timed on this device.");
}

std::vector<Place> places_of(const dump::Recording& run) {
    std::vector<std::size_t> order;
    double busy_ms = 0;
    for (std::size_t index = 0; index < run.events.size(); ++index) {
        const trace::Action& action = run.events[index].action;
        if (!holds_alternative<trace::Allocation>(action) && !holds_alternative<trace::Release>(action) &&
            !holds_alternative<trace::Gap>(action)) {
            order.push_back(index);
            busy_ms += run.events[index].milliseconds;
        }
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return run.events[index].start_ms; });
    std::vector<Place> places(run.events.size());
    double origin_ms = order.empty() ? 0 : run.events[order.front()].start_ms, length_ms = 0;
    for (const std::size_t index : order) {
        const dump::Event& event = run.events[index];
        const double pause_ms = event.start_ms - origin_ms - length_ms;
        origin_ms += pause_ms > busy_ms ? pause_ms - busy_ms / 10 : 0;
        const double start = event.start_ms - origin_ms;
        places[index] = {start, start + event.milliseconds, pause_ms > busy_ms};
        length_ms = std::max(length_ms, places[index].end);
    }
    for (Place& place : places) {
        place.start /= std::max(length_ms, 1e-6);
        place.end /= std::max(length_ms, 1e-6);
    }
    return places;
}

}  // namespace halation::profile
