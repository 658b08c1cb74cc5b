#include "chosen_device.h"
#include "commands.h"
#include "core/words.h"
#include "halation/files.h"
#include "messages.h"
#include "progress.h"
#include "remarks.h"

namespace halation {
namespace {

int integer_within(const CommandLine& line, const std::string& flag, int least, int most) {
    const int value = parse_integer(flag, line.value(flag));
    if (value < least || value > most) {
        throw Error(Error::Kind::usage, fmt::format("{} goes from {} to {}, not {}", flag, least, most, value));
    }
    return value;
}

void check_files(const CommandLine& line, bool is_ramp) {
    const auto refuse = [&](std::string_view complaint) {
        throw Error(Error::Kind::usage, fmt::format("{}; see 'halation {} --help'", complaint, line.command));
    };
    if (is_ramp && (line.files.size() != 1 || !line.has("--size") || line.has("--out-dir"))) {
        refuse("this reads no image, so it needs one output file and --size WxH");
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

}  // namespace

int run_filter(const CommandLine& line) {
    const Recipe recipe = recipe_of(line);
    const Pipeline pipeline = recipe.pipeline();
    const bool is_ramp = !recipe.reads_input();
    check_files(line, is_ramp);
    io::FileOptions options = file_options(line);
    const ChosenDevice chosen(line, options.filter.backend);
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
    if (is_ramp) {
        const Shape shape = input_shape(line, "");
        io::generate_file(pipeline, shape.width, shape.height, line.files.front(), options);
    } else if (line.has("--out-dir")) {
        const std::vector<std::filesystem::path> inputs(line.files.begin(), line.files.end());
        failures = io::filter_files(pipeline, inputs, line.value("--out-dir"), options);
    } else {
        io::filter_file(pipeline, line.files.front(), line.files.back(), options);
    }
    chosen.finish();
    return failures == 0 ? 0 : 1;
}

}  // namespace halation
