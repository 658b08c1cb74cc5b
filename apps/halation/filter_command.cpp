#include "commands.h"
#include "core/words.h"
#include "dump/dump.h"
#include "files/filter_files.h"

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
        refuse("a ramp needs one output file and --size WxH");
    } else if (!is_ramp && line.has("--size")) {
        refuse("--size is for a chain that starts with ramp");
    } else if (!is_ramp && (line.has("--out-dir") ? line.files.empty() : line.files.size() != 2)) {
        refuse(fmt::format("{} needs IN and OUT, or some files and --out-dir DIR", line.command));
    }
}

}  // namespace

int run_filter(const CommandLine& line) {
    const bool is_ramp = line.stages.front().name == "ramp";
    check_files(line, is_ramp);
    files::Job job{line.stages, build_chain(line.stages, io::load_kernel), run_options(line), line.value("--format")};
    if (line.has("--quality")) {
        job.encoding.quality = integer_within(line, "--quality", 1, 100);
    }
    if (line.has("--compression")) {
        job.encoding.compression = integer_within(line, "--compression", 0, 9);
    }
    job.strip = line.has("--strip");
    job.verbose = line.has("--verbose");

    const dump::ChosenDevice chosen(line, job.options.backend);
    job.options.device = chosen.device();
    if (job.options.device) {
        // A GPU needs larger copies to pay for its launches.
        job.band_bytes *= 8;
    }
    int failures = 0;
    if (is_ramp) {
        const Shape shape = input_shape(line, "");
        files::generate_file(job, shape.width, shape.height, line.files.front());
    } else if (line.has("--out-dir")) {
        failures = files::filter_batch(job, line.files, line.value("--out-dir"));
    } else {
        files::filter_file(job, line.files.front(), line.files.back());
    }
    chosen.finish();
    return failures == 0 ? 0 : 1;
}

}  // namespace halation
