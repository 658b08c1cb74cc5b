#include <unistd.h>

#include <atomic>

#include "chosen_device.h"
#include "commands.h"
#include "core/stopwatch.h"
#include "core/views.h"
#include "core/words.h"
#include "halation/files.h"
#include "io/filtering/job.h"
#include "messages.h"

namespace halation {
namespace {

namespace fs = std::filesystem;

int integer_within(const CommandLine& line, const std::string& flag, int least, int most) {
    const int value = parse_integer(flag, line.value(flag));
    require(value >= least && value <= most, fmt::format("{} goes from {} to {}, not {}", flag, least, most, value));
    return value;
}

void check_files(const CommandLine& line, bool is_ramp, bool needs_size) {
    const auto refuse = [&](std::string_view complaint) {
        throw Error(Error::Kind::usage, fmt::format("{}; see 'halation {} --help'", complaint, line.command));
    };
    if (is_ramp && (line.files.size() != 1 || (needs_size && !line.has("--size")) || line.has("--out-dir"))) {
        refuse(fmt::format("this reads no image, so it needs one output file{}",
                           needs_size ? " and --size WxH" : ", and no input"));
    } else if (!is_ramp && line.has("--size")) {
        refuse("--size is for a ramp, or a program that reads no image");
    } else if (!is_ramp && (line.has("--out-dir") ? line.files.empty() : line.files.size() != 2)) {
        refuse(fmt::format("{} needs IN and OUT, or some files and --out-dir DIR", line.command));
    } else if (line.has("--skip-existing") && !line.has("--out-dir")) {
        refuse("--skip-existing is for a batch, with --out-dir DIR");
    }
}

io::FileOptions file_options(const CommandLine& line) {
    io::FileOptions options{.filter = run_options(line),
                            .all_pages = line.value("--pages") == "all",
                            .axes = line.value("--axes"),
                            .format = line.value("--format"),
                            .lossless = line.has("--lossless"),
                            .progressive = line.has("--progressive"),
                            .strip = line.has("--strip"),
                            .skip_existing = line.has("--skip-existing"),
                            .keep_location = line.has("--keep-location"),
                            .indices = line.has("--indices"),
                            .volume = line.has("--volume")};
    if (line.has("--pages") && !options.all_pages) {
        options.page = parse_integer("--pages", line.value("--pages"));
    }
    if (line.has("--quality")) {
        options.quality = integer_within(line, "--quality", 1, 100);
    }
    if (line.has("--compression")) {
        options.compression = integer_within(line, "--compression", 0, 9);
    }
    for (const auto& [name, path] : named_values(line, "--with")) {
        options.further_images[name] = path;
    }
    options.on_message = [](const io::Message& message) {
        using enum io::Message::Kind;
        say(message.kind == note ? "note" : message.kind == hint ? "hint" : "error", message.text);
    };
    return options;
}

/// An output, and its file or the folder of a batch.
struct Destination {
    Pipeline pipeline;
    std::string path;
    /// Empty where the file's name says it.
    std::string format;
    bool is_first = false;
};

/// Without links, dots or a closing slash. A link is followed even to a file that is yet to be written.
fs::path place_of(const std::string& name) {
    constexpr int most_links = 40;
    std::error_code ignored;
    fs::path path = fs::absolute(name == "-" ? "/dev/stdout" : name, ignored);
    for (int link = 0; link < most_links && fs::is_symlink(path, ignored); ++link) {
        path = path.parent_path() / fs::read_symlink(path, ignored);
    }
    const fs::path whole = fs::weakly_canonical(path, ignored);
    return whole.empty() ? path : whole.has_filename() ? whole : whole.parent_path();
}

bool names_format(const fs::path& file) {
    return io::find_format(file.extension().string()).has_value();
}

/// Whether they are the same, or one is a folder that holds the other.
bool overlap(const std::string& one, const std::string& other) {
    const fs::path first = place_of(one), second = place_of(other);
    const auto [in_first, in_second] = std::ranges::mismatch(first, second);
    std::error_code ignored;
    return in_first == first.end() || in_second == second.end() || fs::equivalent(first, second, ignored);
}

/// Each output reads the inputs again, so the first goes last: it alone may replace one.
std::vector<Destination> destinations_of(const CommandLine& line, const Pipeline& pipeline, bool is_ramp) {
    const bool is_batch = line.has("--out-dir");
    const std::string first = is_batch ? line.value("--out-dir") : line.files.back(), format = line.value("--format");
    std::vector<std::string> taken = line.files;
    taken.push_back(first);
    for (const auto& [name, path] : named_values(line, "--with")) {
        taken.push_back(path);
    }
    std::vector<Destination> all;
    for (const auto& [name, path] : named_values(line, "--save")) {
        const Pipeline own = pipeline.with_output(name);
        require(!path.empty(), fmt::format("--save {}: the {}'s name is missing", name, is_batch ? "folder" : "file"));
        require(!is_batch || path != "-", fmt::format("--save {}: a batch needs a folder for each output", name));
        for (std::size_t index = 0; !is_ramp && index < (is_batch ? line.files.size() : 1); ++index) {
            std::error_code ignored;
            require(line.files[index] != "-" && !fs::is_other(line.files[index], ignored),
                    "--save: the input is read once for each output, so it must be a file");
        }
        for (const std::string& other : taken) {
            require(!overlap(path, other),
                    fmt::format("--save {}: {} {} {}, which is an input or another output; give it a {} of its own",
                                name, in_quotes(path), is_batch ? "overlaps" : "is", in_quotes(other),
                                is_batch ? "folder" : "name"));
        }
        all.push_back({own, taken.emplace_back(path), is_batch || !names_format(path) ? format : ""});
    }
    // If another output needs --format, a first one that names its own keeps that.
    const bool is_spent = !is_batch && names_format(first) &&
                          std::ranges::any_of(all, [](const Destination& each) { return !each.format.empty(); });
    all.push_back({pipeline, first, is_spent ? "" : format, true});
    // A wrong name is refused before any output is written.
    for (const Destination& each : all) {
        if (all.size() > 1 && !is_batch && (each.path != "-" || is_ramp || !each.format.empty())) {
            std::ignore = io::Target::of(each.path, {.format = each.format});
        }
    }
    return all;
}

/// A bar on standard error, drawn only on a terminal and only once the work has taken a second.
class Progress {
public:
    ~Progress() { std::fputs(shown_percent_ >= 0 ? "\r\x1b[K" : "", stderr); }

    /// From 0 to 1.
    void show(double done) {
        const auto percent = static_cast<int>(100 * done);
        if (percent != shown_percent_ && stopwatch_.milliseconds() > 1000 && isatty(STDERR_FILENO) != 0) {
            shown_percent_ = percent;
            std::fputs(fmt::format("\r[{:<40}] {:3}%", std::string(percent * 40 / 100, '#'), percent).c_str(), stderr);
        }
    }

private:
    Stopwatch stopwatch_;
    int shown_percent_ = -1;
};

/// Names likely mistakes in the stages' settings, once a process.
void say_hints(const Recipe& recipe, View view, SampleType output) {
    static std::atomic_flag said;
    if (!said.test_and_set()) {
        const bool saturates =
            (view == View::automatic || view == View::raw) && (output == SampleType::u8 || output == SampleType::u16);
        for (const std::string& hint : recipe.hints(saturates)) {
            say("hint", hint);
        }
    }
}

/// For `--verbose`.
void describe_run(const Recipe& recipe, const Options& options, const io::FileReport& file) {
    const Shape& input = file.input;
    const Filter& filter = file.filter;
    std::string text = fmt::format("input: {}\noutput: {}\n", describe(input), describe(file.output));
    text += file.pages > 1 ? fmt::format("pages: {}\n", file.pages) : "";
    text += recipe.describe_kernels(input.type, filter.output_meaning().depth.has_value());
    const Report& report = file.filtering;
    text += fmt::format("plan:\n  {}", replaced(filter.describe(), "\n", "\n  "));
    text.resize(text.size() - 2);
    text += fmt::format("backend: {}\n", name_of(report.backend));
    if (options.device) {
        text +=
            fmt::format("device: {}\n{}: build {:.1f} ms, upload {:.1f} ms, kernels {:.1f} ms, download {:.1f} ms\n",
                        options.device->info().name, name_of(report.backend), report.build_ms, report.upload_ms,
                        report.kernel_ms, report.download_ms);
    } else {
        text += fmt::format("device: the processor, {} thread{}\n", report.threads, report.threads == 1 ? "" : "s");
    }
    text += fmt::format("times: read {:.1f} ms, filter {:.1f} ms, write {:.1f} ms, overlapping within {:.1f} ms\n",
                        file.read_ms, report.total_ms, file.write_ms, file.total_ms);
    std::fputs(text.c_str(), stderr);
}

}  // namespace

int run_filter(const CommandLine& line) {
    const Recipe recipe = recipe_of(line);
    const Pipeline pipeline = recipe.pipeline();
    const bool is_ramp = !recipe.reads_input();
    check_files(line, is_ramp, recipe.needs_size());
    const std::vector<Destination> destinations = destinations_of(line, pipeline, is_ramp);
    io::FileOptions options = file_options(line);
    ChosenDevice chosen(line, options.filter.backend);
    options.filter.device = chosen.device();
    Progress progress;
    options.on_progress = [&](double done) { progress.show(done); };
    options.on_report = [&](const io::FileReport& report) {
        say_hints(recipe, options.filter.view, report.output.type);
        if (line.has("--verbose")) {
            describe_run(recipe, options.filter, report);
        }
    };

    int failures = 0;
    for (const auto& [own, path, format, is_first] : destinations) {
        io::FileOptions for_it = options;
        for_it.format = format;
        if (!is_first) {
            for_it.filter.type = {};
            for_it.filter.view = View::automatic;
        }
        if (is_ramp) {
            const Shape shape = input_shape(line, "1x1");
            io::generate_file(own, shape.width, shape.height, path, for_it);
        } else if (line.has("--out-dir")) {
            failures +=
                io::filter_files(own, std::vector<fs::path>(line.files.begin(), line.files.end()), path, for_it);
        } else {
            io::filter_file(own, line.files.front(), path, for_it);
        }
    }
    chosen.finish();
    return failures == 0 ? 0 : 1;
}

}  // namespace halation
