// Draws a run as SVG, with one lane for each queue's uploads, launches, downloads and copies.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "inspect/readable/naming.h"
#include "report/report.h"

namespace halation::report {
namespace {

/// More would make the page slow to open. The totals count all calls, and launches.json lists them.
constexpr std::size_t most_drawn_calls = 2000;
constexpr std::size_t most_listed_calls = 200;

// In the drawing's units, which are about pixels.
constexpr double label_width = 140;
constexpr double plot_width = 1030;
constexpr double lane_height = 24;
constexpr double thinnest_bar = 1.5;
constexpr double time_label_width = 110;
constexpr double letter_width = 6.6;

struct Call {
    std::string_view kind;  ///< Also its class in the style sheet.
    std::string what;
    std::string size;
    const dump::Event* event;
    /// Of a launch: its kernel's place in the profile, from 1.
    std::size_t rank = 0;
};

std::vector<Call> calls_of(const dump::Recording& run, std::span<const profile::Kernel> kernels) {
    const auto bytes = [](const trace::Region& region) { return fmt::format("{} bytes", region.bytes()); };
    std::vector<Call> calls;
    for (const dump::Event& event : run.events) {
        if (calls.size() == most_drawn_calls) {
            break;
        }
        if (const auto* launch = std::get_if<trace::Launch>(&event.action)) {
            const auto kernel = std::ranges::find_if(kernels, [&](const profile::Kernel& each) {
                return each.name == launch->kernel && each.program == run.builds[launch->program].program;
            });
            calls.push_back(
                {"launch", launch->kernel,
                 fmt::format("{}; {} bytes of local memory", dump::work_sizes(*launch), dump::local_bytes(*launch)),
                 &event, static_cast<std::size_t>(kernel - kernels.begin()) + 1});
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

/// The longest that fits a bar: a kernel's number in the profile and its Func, that number, or a transfer's size.
std::string label_of(const Call& call, double width) {
    const std::string func = inspect::func_of_kernel(call.what), rank = std::to_string(call.rank);
    for (const std::string& label :
         call.rank == 0 ? std::vector{call.size} : std::vector{rank + " " + (func.empty() ? call.what : func), rank}) {
        if (letter_width * static_cast<double>(label.size()) + 2 <= width) {
            return label;
        }
    }
    return "";
}

struct Box {
    double left, top, width;
};

/// That of a launch leads to its source.
std::string bar_of(const dump::Recording& run, const Call& call, double start_ms, const Box& box) {
    std::string bar = fmt::format(
        "<rect class={} x={:.1f} y={} width={:.1f} height={}><title>{}\n{}\n{:.3f} ms, from {:.3f} ms</title></rect>",
        call.kind, box.left, box.top + 2, std::max(box.width, thinnest_bar), lane_height - 4, escaped(call.what),
        escaped(call.size), call.event->milliseconds, start_ms);
    if (const std::string label = label_of(call, box.width); !label.empty()) {
        bar += fmt::format("<text class=label x={:.1f} y={}>{}</text>", box.left + box.width / 2, box.top + 16,
                           escaped(label));
    }
    const auto* launch = std::get_if<trace::Launch>(&call.event->action);
    return launch == nullptr
               ? bar + "\n"
               : fmt::format("<a href=\"#{}\">{}</a>\n", anchor_of(run.program_of(*launch).name, launch->kernel), bar);
}

/// On a GPU, transfers and pauses leave the launches too thin for labels. This lane has them end to end.
std::string launches_alone(const dump::Recording& run, std::span<const Call> calls, double top) {
    double all_ms = 0;
    for (const Call& call : calls) {
        all_ms += call.rank != 0 ? call.event->milliseconds : 0;
    }
    std::string svg = all_ms > 0 ? fmt::format("<text y={}>launches, end to end</text>", top + 16) : "";
    double left = label_width;
    for (const Call& call : calls) {
        if (call.rank != 0 && all_ms > 0) {
            const double width = plot_width * call.event->milliseconds / all_ms;
            svg += bar_of(run, call, call.event->start_ms - calls.front().event->start_ms, {left, top, width});
            left += width;
        }
    }
    return svg;
}

std::string drawing(const dump::Recording& run, std::span<const Call> calls) {
    const bool has_several_queues = run.queue_devices.size() > 1;
    const std::vector<profile::Place> places = profile::places_of(run);
    const auto place_of = [&](const Call& call) { return places[call.event - run.events.data()]; };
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
    const double end = place_of(std::ranges::max(calls, {}, [&](const Call& call) { return place_of(call).end; })).end;
    const double scale = (plot_width - thinnest_bar) / std::max(end, 1e-9);
    double free_x = 0;
    for (const Call& call : calls) {
        const dump::Event& event = *call.event;
        const profile::Place place = place_of(call);
        const double x = label_width + place.start * scale;
        const double start_ms = event.start_ms - calls.front().event->start_ms;
        const bool has_label = x >= free_x && x + time_label_width / 2 < label_width + plot_width;
        if (has_label || place.follows_cut) {
            svg += fmt::format("<line x1={0:.1f} x2={0:.1f} y2={1} {2}/>", x, bottom + 16,
                               place.follows_cut ? "stroke-dasharray=3 stroke-width=3 " : "");
        }
        if (has_label) {
            svg += fmt::format("<text x={:.1f} y={}>{:.3f} ms</text>", x + 4, bottom + 14, start_ms);
            free_x = x + time_label_width;
        }
        svg +=
            bar_of(run, call, start_ms, {x, lane_tops.at({event.queue, call.kind}), (place.end - place.start) * scale});
    }
    svg += launches_alone(run, calls, bottom + lane_height);
    const bool has_cuts = std::ranges::any_of(calls, [&](const Call& call) { return place_of(call).follows_cut; });
    return fmt::format(
        "<svg viewBox=\"0 0 {} {}\" role=img aria-label=\"Timeline\">\n{}</svg>\n<p class=legend>Launches have their "
        "kernels' numbers in the profile. Point at a bar to see its "
        "call.{}{}</p>\n",
        label_width + plot_width, bottom + 2 * lane_height, svg,
        has_cuts ? " Before each dashed line, a pause is drawn short." : "",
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
    add("copy or fill", fmt::format("{} bytes", run.device_copies.bytes), run.device_copies);
    add("download", fmt::format("{} bytes", run.downloads.bytes), run.downloads);
    for (const auto& [gap, count] : run.gaps) {
        html += fmt::format("<tr><td>not recorded<td>{}: {}<td class=figure>{}<td>\n", escaped(gap.first),
                            escaped(gap.second), count);
    }
    return foldout("Builds and transfers", html + "</table>", !run.gaps.empty());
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

std::string timeline_section(const dump::Recording& run, std::span<const profile::Kernel> kernels) {
    const std::vector<Call> calls = calls_of(run, kernels);
    const std::string heading = "<h2 id=timeline>Timeline</h2>\n";
    return calls.empty() ? heading + "<p>There were no transfers or launches.</p>\n" + totals(run)
                         : heading + drawing(run, calls) + totals(run) + listing(run, calls);
}

}  // namespace halation::report
