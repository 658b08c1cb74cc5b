// The profile as text for a terminal.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "profile/profile.h"

namespace halation::profile {
namespace {

constexpr std::size_t timeline_cells = 24;

std::string strip_of(std::span<const Place> places, std::span<const std::size_t> events) {
    const auto cell = [](double at) {
        return std::min(static_cast<std::size_t>(std::max(at, 0.0) * timeline_cells), timeline_cells - 1);
    };
    std::string strip(timeline_cells, '.');
    for (const std::size_t event : events) {
        const std::size_t first = cell(places[event].start), count = cell(places[event].end) - first + 1;
        strip.replace(first, count, count, '#');
    }
    return strip;
}

std::string transfer_rows(const dump::Recording& run, std::span<const Place> places) {
    std::array<std::vector<std::size_t>, 3> events;
    for (std::size_t index = 0; index < run.events.size(); ++index) {
        const trace::Action& action = run.events[index].action;
        if (const auto* transfer = std::get_if<trace::Transfer>(&action)) {
            events[transfer->to_device ? 0 : 1].push_back(index);
        } else if (holds_alternative<trace::Copy>(action) || holds_alternative<trace::Fill>(action)) {
            events[2].push_back(index);
        }
    }
    std::string rows;
    for (const auto& [kind, name, total] : {std::tuple(0, "uploads", run.uploads),
                                            {1, "downloads", run.downloads},
                                            {2, "copies and fills", run.device_copies}}) {
        if (total.count != 0) {
            rows += fmt::format("{:6} {:9.3f} {:8}{:28}{}  {}: {} bytes\n", "", total.milliseconds, total.count, "",
                                strip_of(places, events.at(kind)), name, total.bytes);
        }
    }
    return rows;
}

}  // namespace

std::string table_of(const dump::Recording& run, std::span<const Kernel> kernels, std::string_view heading,
                     std::span<const std::string> cells) {
    std::size_t width = heading.size();
    for (const std::string& cell : cells) {
        width = std::max(width, cell.size());
    }
    const std::size_t room = width == 0 ? 0 : width + 2;
    std::string table =
        fmt::format(" share  total ms launches  least ms median ms  GB/s  {:{}}kernel\n", heading, room);
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        const Kernel& kernel = kernels[index];
        table +=
            fmt::format("{:5.1f}% {:9.3f} {:8} {:9.4f} {:9.4f} {:5.{}f}  {:{}}{}{}{}\n", 100 * kernel.share,
                        kernel.total_ms, kernel.launches, kernel.least_ms, kernel.median_ms, kernel.gigabytes_a_second,
                        kernel.gigabytes_a_second < 10 ? 1 : 0, cells.empty() ? "" : cells[index], room, kernel.name,
                        run.programs.size() > 1 ? " of " + run.programs[kernel.program].name : "",
                        kernel.remark.empty() ? "" : " (" + kernel.remark + ")");
    }
    return table;
}

std::string summary_of(const dump::Recording& run, const Yardstick& yardstick) {
    const std::vector<Kernel> kernels = kernels_of(run, yardstick);
    const std::vector<Place> places = places_of(run);
    std::uint64_t launches = 0;
    std::vector<std::string> strips;
    for (const Kernel& kernel : kernels) {
        launches += kernel.launches;
        strips.push_back(strip_of(places, kernel.events));
    }
    const std::set<std::string> devices(run.queue_devices.begin(), run.queue_devices.end());
    std::string text = fmt::format("{} and {}{}{}\n", dump::counted(run.programs.size(), "program", "programs"),
                                   dump::counted(launches, "launch", "launches"), devices.empty() ? "" : " on ",
                                   fmt::join(devices, " and "));
    if (const std::string transfers = transfer_rows(run, places); !kernels.empty() || !transfers.empty()) {
        text += table_of(run, kernels, fmt::format("{:{}}", "timeline", timeline_cells), strips) + transfers;
    }
    text += kernels.empty() ? "" : legend_of(yardstick) + "\n";
    for (const auto& [gap, count] : run.gaps) {
        text += fmt::format("cannot be replayed: {} ({}): {}\n", gap.first, dump::counted(count, "call", "calls"),
                            gap.second);
    }
    text.pop_back();
    return text;
}

}  // namespace halation::profile
