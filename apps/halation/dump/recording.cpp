// Puts a recording into words.
#include "dump/recording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "inspect/numbers.h"

namespace halation::dump {
namespace {

using Kind = trace::Argument::Kind;

/// Source that chooses between kernels of one name by `#if`, or makes arguments by macros, may have none that fits.
std::vector<inspect::Parameter> parameters_of(const Recording& recording, const trace::Launch& launch) {
    for (const inspect::KernelSignature& kernel : recording.program_of(launch).kernels) {
        if (kernel.name == launch.kernel && kernel.parameters.size() == launch.arguments.size()) {
            return kernel.parameters;
        }
    }
    return std::vector<inspect::Parameter>(launch.arguments.size());
}

std::string value_of(const trace::Argument& argument, const inspect::Parameter& parameter) {
    switch (argument.kind) {
        case Kind::buffer:
            return fmt::format("buffer {}", argument.number);
        case Kind::local:
            return fmt::format("{} bytes", argument.number);
        case Kind::scalar:
            return fmt::format("{}", fmt::join(inspect::numbers_in(argument.bytes, parameter.type), " "));
        case Kind::opaque:
            break;
    }
    return "not recorded";
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view several) {
    return fmt::format("{} {}", count, count == 1 ? one : several);
}

}  // namespace

std::string Recording::device() const {
    const auto launch = std::ranges::find_if(
        events, [](const Event& event) { return std::holds_alternative<trace::Launch>(event.action); });
    return queue_devices.empty() ? "" : queue_devices[launch != events.end() ? launch->queue : 0];
}

std::vector<ShownArgument> shown_arguments(const Recording& recording, const trace::Launch& launch) {
    std::vector<ShownArgument> shown;
    for (const inspect::Parameter& parameter : parameters_of(recording, launch)) {
        shown.push_back({parameter.name, parameter.type, parameter.address_space,
                         value_of(launch.arguments[shown.size()], parameter)});
    }
    return shown;
}

std::string why_not_replayable(const Recording& recording, const trace::Launch& launch) {
    if (recording.program_of(launch).form == trace::NewProgram::Form::other) {
        return "its program comes from clLinkProgram, clCreateProgramWithIL or clCreateProgramWithBuiltInKernels";
    }
    return std::ranges::count(launch.arguments, Kind::opaque, &trace::Argument::kind) != 0
               ? "an argument is not a number, a buffer or local memory"
               : "";
}

std::uint64_t local_bytes(const trace::Launch& launch) {
    std::uint64_t bytes = 0;
    for (const trace::Argument& argument : launch.arguments) {
        bytes += argument.kind == Kind::local ? argument.number : 0;
    }
    return bytes;
}

std::string work_sizes(const trace::Launch& launch) {
    auto dimensions = std::ssize(launch.global_size);
    while (dimensions > 1 && launch.global_size[dimensions - 1] == 1) {
        --dimensions;
    }
    const auto product = [&](const std::vector<std::uint64_t>& sizes) {
        return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + dimensions, " x "));
    };
    return fmt::format("{} work-items in groups of {}", product(launch.global_size),
                       launch.local_size.empty() ? "the driver's choice" : product(launch.local_size));
}

inspect::Notes notes_on(const Recording& recording, std::size_t program) {
    inspect::Notes notes;
    for (const auto& [key, use] : recording.kernels) {
        if (key.first != program) {
            continue;
        }
        inspect::KernelNotes& kernel = notes[key.second];
        kernel.remarks.push_back(fmt::format(
            "{}: {}.", use.total.count == 1 ? "Its launch" : fmt::format("The first of {} launches", use.total.count),
            work_sizes(use.first)));
        const std::vector<inspect::Parameter> parameters = parameters_of(recording, use.first);
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            const inspect::Parameter& parameter = parameters[index];
            if (use.first.arguments[index].kind != Kind::buffer) {
                kernel.values[parameter.name] = value_of(use.first.arguments[index], parameter);
            } else if (use.tables.contains(index) && parameter.is_const) {
                kernel.tables[parameter.name] = inspect::numbers_in(use.tables.at(index), parameter.type);
            }
        }
    }
    return notes;
}

std::string summary_of(const Recording& recording) {
    std::uint64_t launches = 0;
    std::string rows;
    for (const auto& [key, use] : recording.kernels) {
        launches += use.total.count;
        rows +=
            fmt::format("  {:>14} {:10.3f} ms  {} of {}: {}\n", counted(use.total.count, "launch", "launches"),
                        use.total.milliseconds, key.second, recording.programs[key.first].name, work_sizes(use.first));
    }
    const auto add_row = [&](const Total& total, std::string_view one, std::string_view several) {
        rows += fmt::format("  {:>14} {:10.3f} ms  {} bytes\n", counted(total.count, one, several), total.milliseconds,
                            total.bytes);
    };
    add_row(recording.uploads, "upload", "uploads");
    add_row(recording.downloads, "download", "downloads");
    if (recording.device_copies.count != 0) {
        add_row(recording.device_copies, "copy or fill", "copies, fills");
    }
    for (const auto& [gap, count] : recording.gaps) {
        rows +=
            fmt::format("  cannot be replayed: {} ({}): {}\n", gap.first, counted(count, "call", "calls"), gap.second);
    }
    std::vector<std::string> devices = recording.queue_devices;
    std::ranges::sort(devices);
    devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
    rows.pop_back();
    return fmt::format("{} and {}{}{}\n{}", counted(recording.programs.size(), "program", "programs"),
                       counted(launches, "launch", "launches"), devices.empty() ? "" : " on ",
                       fmt::join(devices, " and "), rows);
}

}  // namespace halation::dump
