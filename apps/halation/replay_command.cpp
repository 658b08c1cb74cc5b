#include <limits>

#include "commands.h"
#include "core/words.h"
#include "json.h"
#include "messages.h"
#include "profile/profile.h"
#include "replay/comparing.h"

namespace halation {
namespace {

using replay::Difference;

constexpr int default_repeats = 10;
/// A longer list leaves out the downloads that agree, and then those after this many.
constexpr std::size_t most_listed_downloads = 20;

/// The milliseconds of each launch in each repeat, by event.
class Times {
public:
    void add_run_of(replay::Player& player, const dump::Recording& run) {
        for (std::size_t event = 0; event < run.events.size(); ++event) {
            player.play(event);
        }
        for (const auto& [event, milliseconds] : player.finish()) {
            repeats_[event].push_back(milliseconds);
        }
    }

    /// Each launch counts with the median of its repeats.
    [[nodiscard]] std::vector<profile::Kernel> kernels(dump::Recording run, const profile::Yardstick& yardstick) const {
        for (const auto& [event, times] : repeats_) {
            const auto& launch = std::get<trace::Launch>(run.events[event].action);
            run.events[event].milliseconds = profile::median_of(times);
            run.kernels.at({run.builds[launch.program].program, launch.kernel}).total.milliseconds +=
                run.events[event].milliseconds;
        }
        std::vector<profile::Kernel> all = profile::kernels_of(run, yardstick);
        for (profile::Kernel& kernel : all) {
            for (const std::size_t event : kernel.events) {
                kernel.least_ms = std::min(kernel.least_ms, std::ranges::min(repeats_.at(event)));
            }
        }
        return all;
    }

private:
    std::map<std::size_t, std::vector<double>> repeats_;
};

/// Without `--device`, the one that the dump was made on, if it is here.
cl_device_id device_for(const CommandLine& line, const dump::Recording& run) {
    const bool is_here = std::ranges::count(Device::list(), run.device(), &DeviceInfo::name) != 0;
    return opencl::find_device(line.value("--device", is_here ? run.device() : ""));
}

/// The same kernel with the edit, if its program has one.
const profile::Kernel* edit_of(const profile::Kernel& kernel, const std::vector<profile::Kernel>& edited,
                               const replay::StoredRun& stored) {
    const auto same = std::ranges::find(edited, kernel.events, &profile::Kernel::events);
    return same != edited.end() && stored.edits.contains(kernel.program) ? &*same : nullptr;
}

std::string times_in_words(const replay::StoredRun& stored, const std::vector<profile::Kernel>& kernels,
                           const std::vector<profile::Kernel>& edited) {
    std::vector<std::string> gains;
    double before_ms = 0, after_ms = 0;
    for (const profile::Kernel& kernel : kernels) {
        const profile::Kernel* edit = edit_of(kernel, edited, stored);
        before_ms += kernel.total_ms;
        after_ms += edit != nullptr ? edit->total_ms : kernel.total_ms;
        gains.push_back(
            edit != nullptr ? fmt::format("{:9.4f} {:5.2f}x", edit->median_ms, kernel.total_ms / edit->total_ms) : "");
    }
    return table_of(stored.run, kernels, edited.empty() ? "" : "edited ms   gain", gains) +
           (edited.empty()
                ? fmt::format("All kernels take {:.3f} ms.\n", before_ms)
                : fmt::format("All kernels take {:.3f} ms, and {:.3f} ms with the edit: a gain of {:.2f}x.\n",
                              before_ms, after_ms, before_ms / after_ms));
}

std::string downloads_in_words(const std::vector<Difference>& downloads, std::string_view reference) {
    std::string text;
    std::size_t listed = 0, agreeing = 0;
    for (std::size_t index = 0; index < downloads.size(); ++index) {
        const auto& [type, samples, differing, largest] = downloads[index];
        if (differing == 0 && downloads.size() > most_listed_downloads) {
            ++agreeing;
        } else if (++listed <= most_listed_downloads) {
            text += fmt::format("Download {}: {} of {} {} differ from {}{}{}.\n", index + 1, differing, samples,
                                type.empty() ? "bytes" : type + " samples", reference,
                                differing == 0 ? "" : fmt::format("; the largest difference is {:.6g}", largest),
                                type.empty() ? ". The samples' type is not known, so bytes are compared" : "");
        }
    }
    if (downloads.size() > most_listed_downloads) {
        text += fmt::format("Of all {} downloads, {} differ from {}{}.\n", downloads.size(),
                            downloads.size() - agreeing, reference,
                            listed == 0 ? ""
                                        : fmt::format("; the largest difference is {:.6g}",
                                                      std::ranges::max(downloads, {}, &Difference::largest).largest));
    }
    return text;
}

void say_what_is_unknown(const replay::StoredRun& stored, const replay::Comparison& comparison,
                         const std::string& device) {
    for (const std::string& note : stored.notes) {
        say("note", note);
    }
    for (const auto& [gap, count] : stored.run.gaps) {
        say("note", fmt::format("not repeated: {}: {}", gap.first, gap.second));
    }
    if (device != stored.run.device()) {
        say("note", fmt::format("the dump was made on {}, whose floats may round differently", stored.run.device()));
    }
    if (comparison.downloads.empty()) {
        say("note", "the run downloads nothing, so there is no result to compare");
    }
    if (comparison.unrepeated_samples != 0) {
        say("note", fmt::format("even the original differs from the recorded run, in {}",
                                dump::counted(comparison.unrepeated_samples, "sample", "samples")));
    }
    if (std::ranges::count(comparison.downloads, "", &Difference::type) != 0) {
        say("note",
            "where the samples' type is not known, bytes are compared, and any difference exceeds the tolerance");
    }
}

}  // namespace

int run_replay(const CommandLine& line) {
    const int repeats = line.has("--repeat") ? parse_integer("--repeat", line.value("--repeat")) : default_repeats;
    const double tolerance = parse_number("--tolerance", line.value("--tolerance", "0"));
    require(repeats >= 1, "--repeat needs a number from 1 up");
    require(tolerance >= 0, "--tolerance needs a number from 0 up");
    const replay::StoredRun stored = replay::read_dump(line.files.front());
    const opencl::Context context(device_for(line, stored.run), nullptr);
    replay::Player original(context, stored, false);
    const auto edit = stored.edits.empty() ? nullptr : std::make_unique<replay::Player>(context, stored, true);

    // This run also lets the driver do what it does at a kernel's first launch.
    const replay::Comparison comparison = compare(stored, original, edit.get());
    Times before, after;
    for (int repeat = 0; repeat < repeats; ++repeat) {
        before.add_run_of(original, stored.run);
        edit ? after.add_run_of(*edit, stored.run) : void();
    }
    const profile::Yardstick yardstick =
        line.has("--json") ? profile::Yardstick() : profile::yardstick_of(context.info().name);
    const std::vector<profile::Kernel> kernels = before.kernels(stored.run, yardstick);
    const std::vector<profile::Kernel> edited =
        edit ? after.kernels(stored.run, yardstick) : std::vector<profile::Kernel>();

    say_what_is_unknown(stored, comparison, context.info().name);
    const std::optional<std::size_t> first = comparison.first_differing_launch;
    const std::string first_kernel = first ? std::get<trace::Launch>(stored.run.events[*first].action).kernel : "";
    if (line.has("--json")) {
        Json json = {{"kernels", Json::array()},
                     {"largest_difference", nullptr},
                     {"first_differing_kernel", first ? Json(first_kernel) : Json()}};
        for (const profile::Kernel& kernel : kernels) {
            const profile::Kernel* other = edit_of(kernel, edited, stored);
            json["kernels"].push_back({{"name", kernel.name},
                                       {"launches", kernel.launches},
                                       {"median_ms", kernel.median_ms},
                                       {"edited_median_ms", other != nullptr ? Json(other->median_ms) : Json()}});
        }
        if (!comparison.downloads.empty()) {
            // JSON has no infinity.
            json["largest_difference"] =
                std::min(std::ranges::max(comparison.downloads, {}, &Difference::largest).largest,
                         std::numeric_limits<double>::max());
        }
        fmt::print("{}", text_of(json));
    } else {
        std::vector<std::string> files;
        std::ranges::transform(stored.edits, std::back_inserter(files),
                               [](const auto& each) { return each.second.string(); });
        fmt::print("{} on {}, {}\n{}{}\n{}{}", dump::counted(repeats, "run", "runs"), context.info().name,
                   edit ? fmt::format("in turns with the edit in {}", fmt::join(files, " and ")) : "with no edit",
                   times_in_words(stored, kernels, edited), legend_of(yardstick),
                   downloads_in_words(comparison.downloads, edit ? "the original's" : "the recorded run's"),
                   first ? fmt::format("The first kernel whose result differs is {}.\n", first_kernel) : "");
    }
    const auto exceeds = [&](const Difference& each) { return each.largest > (each.type.empty() ? 0 : tolerance); };
    return std::ranges::any_of(comparison.downloads, exceeds) ? 1 : 0;
}

}  // namespace halation
