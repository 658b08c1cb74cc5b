#include <fmt/core.h>

#include "commands.h"
#include "core/views.h"
#include "dispatch/pipelines.h"
#include "dump/dump.h"
#include "halation/error.h"
#include "halation/io.h"
#include "inspect/check.h"
#include "inspect/readable/readable.h"
#include "inspect/report.h"
#include "measuring.h"
#include "messages.h"
#include "opencl/halide_hooks.h"
#include "whole_files.h"

namespace halation {
namespace {

using inspect::ProgramSource;

constexpr const char* default_size = "1920x1080";

std::vector<ProgramSource> programs_of(const CommandLine& line, const Chain& chain) {
    const Options options = result_options(line);
    const Plan plan = make_plan(chain, input_shape(line, default_size), options.type, options.view);
    std::vector<ProgramSource> programs;
    for (std::size_t step = 0; step < plan.steps.size(); ++step) {
        const std::string name = pipeline_for(plan, step);
        if (!plan.steps[step].is_hysteresis() && std::ranges::count(programs, name, &ProgramSource::name) == 0) {
            programs.push_back({name, std::string(opencl::embedded_source(name))});
        }
    }
    return programs;
}

/// With several programs, each binary gets its program's name before the extension.
bool check_all(const CommandLine& line, const std::vector<ProgramSource>& programs) {
    for (const ProgramSource& program : programs) {
        std::filesystem::path binary = line.value("--binary");
        if (!binary.empty() && binary != "-" && programs.size() > 1) {
            binary.replace_extension(program.name + binary.extension().string());
            say("note", fmt::format("the binary of {} goes to {}", program.name, binary.string()));
        }
        const ProgramSource chosen{program.name,
                                   line.has("--readable") ? inspect::readable_source(program.source) : program.source};
        if (!check_in_child(chosen, {line.value("--device"), line.has("--check"), binary})) {
            return false;
        }
    }
    return true;
}

/// Records the second of two runs, since a driver does some of its work at a kernel's first launch.
void add_run(inspect::ReportContents& contents, const CommandLine& line, const Chain& chain) {
    if (!line.has("--device") && !is_available(Backend::opencl)) {
        contents.summary = "There is no OpenCL device here, so nothing was run.";
        return;
    }
    Image input(input_shape(line, default_size));
    fill_with_noise(input.view());
    const auto recorder = std::make_shared<dump::Recorder>("", "");
    Options options = result_options(line);
    options.backend = Backend::opencl;
    options.device = dump::open_recorded(line.value("--device"), recorder);
    std::ignore = apply_chain(chain, input.view(), options);
    const auto first_run = std::ssize(recorder->recording().events);
    std::ignore = apply_chain(chain, input.view(), options);
    dump::Recording& run = contents.run.emplace(recorder->recording());
    run.events.erase(run.events.begin(), run.events.begin() + first_run);
    contents.summary = fmt::format("Run on {} with noise of {}.", options.device->info().name, describe(input.shape()));
}

}  // namespace

int run_inspect(const CommandLine& line) {
    if (line.has("--from") == !line.stages.empty()) {
        throw Error(Error::Kind::usage, "inspect needs either a CHAIN or --from FILE; see 'halation inspect --help'");
    }
    const std::string from = line.value("--from");
    const Chain chain = line.stages.empty() ? Chain() : build_chain(line.stages, io::load_kernel);
    const std::vector<ProgramSource> programs =
        chain.empty() ? inspect::extract_programs(read_text_file(from), from) : programs_of(line, chain);

    const bool builds = line.has("--check") || line.has("--binary");
    if (builds && !check_all(line, programs)) {
        return 1;
    }
    if (line.has("--report")) {
        inspect::ReportContents contents{chain.empty() ? from : line.chain_text,
                                         "A file holds source but no work sizes or data, so nothing was run.",
                                         programs};
        if (!chain.empty()) {
            add_run(contents, line, chain);
        }
        write_file(line.value("--report"), html_report(contents));
    } else if (!builds) {
        for (const ProgramSource& program : programs) {
            const std::string text = line.has("--readable") ? inspect::readable_source(program.source) : program.source;
            std::fwrite(text.data(), 1, text.size(), stdout);
            std::fputs(text.ends_with('\n') ? "" : "\n", stdout);
        }
    }
    return 0;
}

}  // namespace halation
