// Draws a run as SVG, with one lane for each queue's uploads, launches, downloads and copies. A program spends most of
// its time away from the device, so long pauses are cut short and labelled.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "report/report.h"

namespace halation::report {
namespace {

/// More would make the page slow to open. The totals count all calls, and launches.json lists them.
constexpr std::size_t most_drawn_calls = 2000;
constexpr std::size_t most_listed_calls = 200;

// In the drawing's units, which are about pixels.
constexpr double label_width = 130;
constexpr double plot_width = 1040;
constexpr double lane_height = 24;
constexpr double thinnest_bar = 1.5;
constexpr double time_label_width = 110;

struct Call {
    std::string_view kind;  ///< Also its class in the style sheet.
    std::string what;
    std::string size;
    const dump::Event* event;
    /// Where it starts on the time axis, from which the long pauses have been cut.
    double axis_ms = 0;
    bool follows_cut = false;
};

std::vector<Call> calls_of(const dump::Recording& run) {
    const auto bytes = [](const trace::Region& region) { return fmt::format("{} bytes", region.bytes()); };
    std::vector<Call> calls;
    for (const dump::Event& event : run.events) {
        if (calls.size() == most_drawn_calls) {
            break;
        }
        if (const auto* launch = std::get_if<trace::Launch>(&event.action)) {
            calls.push_back(
                {"launch", launch->kernel,
                 fmt::format("{}; {} bytes of local memory", dump::work_sizes(*launch), dump::local_bytes(*launch)),
                 &event});
        } else if (const auto* transfer = std::get_if<trace::Transfer>(&event.action)) {
            calls.push_back({transfer->to_device ? "upload" : "download",
                             fmt::format("buffer {}: {}", transfer->buffer, transfer->what), bytes(transfer->region),
                             &event});
        } else if (const auto* copy = std::get_if<trace::Copy>(&event.action)) {
            calls.push_back(
                {"copy", fmt::format("buffer {} to {}", copy->from, copy->to), bytes(copy->source), &event});
        } else if (const auto* fill = std::get_if<trace::Fill>(&event.action)) {
            calls.push_back({"fill", fmt::format("buffer {}", fill->buffer), bytes(fill->region), &event});
        }
    }
    std::ranges::stable_sort(calls, {}, [](const Call& call) { return call.event->start_ms; });
    return calls;
}

/// A pause is long if it lasts longer than all calls together. Returns the length of the axis.
double place_on_axis(std::span<Call> calls) {
    double busy_ms = 0;
    for (const Call& call : calls) {
        busy_ms += call.event->milliseconds;
    }
    double origin_ms = calls.front().event->start_ms;
    double length_ms = 0;
    for (Call& call : calls) {
        const double pause_ms = call.event->start_ms - origin_ms - length_ms;
        call.follows_cut = pause_ms > busy_ms;
        origin_ms += call.follows_cut ? pause_ms - busy_ms / 10 : 0;
        call.axis_ms = call.event->start_ms - origin_ms;
        length_ms = std::max(length_ms, call.axis_ms + call.event->milliseconds);
    }
    return length_ms;
}

std::string drawing(std::span<Call> calls, bool has_several_queues) {
    std::map<std::pair<std::size_t, std::string_view>, double> lane_tops;
    std::string svg;
    for (const Call& call : calls) {
        const double top = lane_height * static_cast<double>(lane_tops.size());
        if (lane_tops.try_emplace({call.event->queue, call.kind}, top).second) {
            svg += fmt::format("<text y={}>{}{}</text><rect class=lane x={} y={} width={} height={} />\n", top + 16,
                               has_several_queues ? fmt::format("queue {}: ", call.event->queue) : "", call.kind,
                               label_width, top + 2, plot_width, lane_height - 4);
        }
    }
    const double bottom = lane_height * static_cast<double>(lane_tops.size());
    const double scale = (plot_width - thinnest_bar) / std::max(place_on_axis(calls), 1e-6);
    double free_x = 0;
    for (const Call& call : calls) {
        const dump::Event& event = *call.event;
        const double x = label_width + call.axis_ms * scale;
        const double start_ms = event.start_ms - calls.front().event->start_ms;
        const bool has_label = x >= free_x && x + time_label_width / 2 < label_width + plot_width;
        if (has_label || call.follows_cut) {
            svg += fmt::format("<line x1={0:.1f} x2={0:.1f} y2={1} {2}/>", x, bottom + 16,
                               call.follows_cut ? "stroke-dasharray=3 stroke-width=3 " : "");
        }
        if (has_label) {
            svg += fmt::format("<text x={:.1f} y={}>{:.3f} ms</text>", x + 4, bottom + 14, start_ms);
            free_x = x + time_label_width;
        }
        svg += fmt::format(
            "<rect class={} x={:.1f} y={} width={:.1f} height={}><title>{}\n{}\n{:.3f} ms, from {:.3f} "
            "ms</title></rect>\n",
            call.kind, x, lane_tops.at({event.queue, call.kind}) + 2,
            std::max(event.milliseconds * scale, thinnest_bar), lane_height - 4, escaped(call.what), escaped(call.size),
            event.milliseconds, start_ms);
    }
    const bool has_cuts = std::ranges::any_of(calls, &Call::follows_cut);
    return fmt::format(
        "<svg viewBox=\"0 0 {} {}\" role=img aria-label=\"Timeline\">\n{}</svg>\n<p>Point at a bar to see its "
        "call.{}{}</p>\n",
        label_width + plot_width, bottom + 20, svg, has_cuts ? " Before each dashed line, a pause is drawn short." : "",
        calls.size() == most_drawn_calls ? fmt::format(" The first {} calls are drawn.", most_drawn_calls) : "");
}

std::string totals(const dump::Recording& run) {
    std::string html = "<table><tr><th>Call<th>What<th class=figure>Times<th class=figure>ms\n";
    const auto add = [&](std::string_view kind, const std::string& what, const dump::Total& total) {
        if (total.count != 0) {
            html += fmt::format("<tr><td>{}<td>{}<td class=figure>{}<td class=figure>{:.3f}\n", kind, escaped(what),
                                total.count, total.milliseconds);
        }
    };
    for (const trace::Build& build : run.builds) {
        add(build.failed ? "failed build" : "build", run.programs[build.program].name + " " + build.options,
            {1, 0, build.milliseconds});
    }
    add("upload", fmt::format("{} bytes", run.uploads.bytes), run.uploads);
    for (const auto& [key, use] : run.kernels) {
        add("launch", fmt::format("{} of {}", key.second, run.programs[key.first].name), use.total);
    }
    add("copy or fill", fmt::format("{} bytes", run.device_copies.bytes), run.device_copies);
    add("download", fmt::format("{} bytes", run.downloads.bytes), run.downloads);
    for (const auto& [gap, count] : run.gaps) {
        html += fmt::format("<tr><td>not recorded<td>{}: {}<td class=figure>{}<td>\n", escaped(gap.first),
                            escaped(gap.second), count);
    }
    return html + "</table>\n";
}

std::string argument_table(const std::vector<dump::ShownArgument>& arguments) {
    std::string html = "<table><tr><th>Argument<th>Type<th>Address space<th>Value";
    for (const dump::ShownArgument& argument : arguments) {
        html += fmt::format("<tr><td>{}<td>{}<td>{}<td>{}", escaped(argument.name), escaped(argument.type),
                            escaped(argument.address_space), escaped(argument.value));
    }
    return html + "</table>";
}

std::string listing(const dump::Recording& run, std::span<const Call> calls) {
    std::string html = "<table><tr><th class=figure>From ms<th class=figure>ms<th>Call<th>What<th>Size\n";
    for (const Call& call : calls.first(std::min(calls.size(), most_listed_calls))) {
        const auto* launch = std::get_if<trace::Launch>(&call.event->action);
        html += fmt::format(
            "<tr><td class=figure>{:.3f}<td class=figure>{:.3f}<td>{}<td>{}<td>{}\n",
            call.event->start_ms - calls.front().event->start_ms, call.event->milliseconds, call.kind,
            launch != nullptr ? foldout(call.what, argument_table(shown_arguments(run, *launch))) : escaped(call.what),
            escaped(call.size));
    }
    return foldout(
        calls.size() > most_listed_calls ? fmt::format("The first {} calls", most_listed_calls) : "Each call",
        html + "</table>");
}

}  // namespace

std::string timeline_section(const dump::Recording& run) {
    std::vector<Call> calls = calls_of(run);
    const std::string heading = "<h2 id=timeline>Transfers and launches</h2>\n";
    return calls.empty() ? heading + "<p>There were none.</p>\n" + totals(run)
                         : heading + drawing(calls, run.queue_devices.size() > 1) + totals(run) + listing(run, calls);
}

}  // namespace halation::report
