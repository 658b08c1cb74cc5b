#include <unistd.h>

#include "commands.h"
#include "core/views.h"
#include "core/words.h"
#include "dump/tracing.h"
#include "gpu/rehearsal.h"
#include "inspect/check.h"
#include "inspect/readable/readable.h"
#include "measuring.h"
#include "messages.h"
#include "report/report.h"
#include "whole_files.h"

namespace halation {
namespace {

using inspect::ProgramSource;

constexpr const char* default_size = "1920x1080";

std::vector<ProgramSource> programs_of(const CommandLine& line, const Recipe& recipe) {
    const Shape input = input_shape(line, default_size);
    std::vector<ProgramSource> programs;
    for (const auto& [name, source] :
         recipe.pipeline().opencl_programs(input, result_options(line), {}, further_shapes(line, recipe, input))) {
        programs.push_back({name, source});
    }
    return programs;
}

/// The work sizes, arguments and weights of a program's kernels, at their first launch.
inspect::Notes notes_on(const ProgramSource& program, const gpu::Rehearsal& rehearsal, const Shape& input) {
    const auto numbers = [](const std::vector<std::byte>& bytes, const std::string& type) {
        return inspect::numbers_in({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, type);
    };
    inspect::Notes notes;
    for (const auto& [name, parameters] : inspect::kernel_signatures(program.source)) {
        const auto launch = std::ranges::find_if(rehearsal.launches, [&, &name = name](const gpu::Launch& each) {
            return each.program == program.name && each.kernel == name;
        });
        if (launch == rehearsal.launches.end()) {
            continue;
        }
        inspect::KernelNotes& kernel = notes[name];
        const trace::Launch sizes{.global_size = {launch->global_size.begin(), launch->global_size.end()},
                                  .local_size = {launch->local_size.begin(), launch->local_size.end()}};
        kernel.remarks.push_back(fmt::format(
            "For {}: {}{}.", describe(input), dump::work_sizes(sizes),
            launch->local_bytes == 0 ? "" : fmt::format(", with {} bytes of local memory", launch->local_bytes)));
        for (std::size_t index = 0; index < launch->arguments.size(); ++index) {
            const auto& [buffer, value] = launch->arguments[index];
            const inspect::Parameter& parameter = parameters.at(index);
            if (!buffer) {
                kernel.values[parameter.name] = numbers(value, parameter.type).front();
            } else if (const auto table = rehearsal.tables.find(*buffer); table != rehearsal.tables.end()) {
                kernel.tables[parameter.name] = numbers(table->second, parameter.type);
            }
        }
    }
    return notes;
}

std::map<std::string, inspect::Notes> notes_on_chain(const std::vector<ProgramSource>& programs,
                                                     const CommandLine& line, const Recipe& recipe) {
    const Shape input = input_shape(line, default_size);
    const Options options = result_options(line);
    // Fused code has its numbers in its text.
    const gpu::Rehearsal rehearsal =
        !recipe.jit
            ? gpu::rehearse(
                  recipe.plan({input, options.type, options.view, {}, further_shapes(line, recipe, input)}).plan)
            : gpu::Rehearsal();
    std::map<std::string, inspect::Notes> notes;
    for (const ProgramSource& program : programs) {
        notes[program.name] = notes_on(program, rehearsal, input);
    }
    return notes;
}

/// The formulas of `--stmt`, by program.
std::map<std::string, inspect::Notes> notes_on_file(const std::vector<ProgramSource>& programs,
                                                    const CommandLine& line) {
    std::map<std::string, inspect::Notes> notes;
    if (!line.has("--stmt")) {
        return notes;
    }
    const std::string file = line.value("--stmt");
    const inspect::HostCode host(read_text_file(file), file);
    for (const ProgramSource& program : programs) {
        notes[program.name] = host.notes_on(program.source);
    }
    if (std::ranges::all_of(notes, [](const auto& each) { return each.second.empty(); })) {
        throw Error(Error::Kind::data,
                    fmt::format("--stmt {}: it describes none of the kernels in {}; write it again, from the "
                                "same pipeline and target",
                                file, line.value("--from")));
    }
    return notes;
}

/// Those of one API: the wanted one, or else the first that the file has.
std::vector<ProgramSource> programs_in(const std::string& file, const std::string& wanted) {
    if (!wanted.empty() && std::ranges::count(inspect::apis, wanted, &inspect::Api::name) == 0) {
        std::vector<std::string_view> known;
        std::ranges::transform(inspect::apis, std::back_inserter(known), &inspect::Api::name);
        throw Error(Error::Kind::usage, fmt::format("--api: {} is not one of {}{}", in_quotes(wanted),
                                                    fmt::join(known, ", "), did_you_mean(wanted, known)));
    }
    std::vector<ProgramSource> programs = inspect::extract_programs(read_text_file(file), file);
    const std::string_view chosen = wanted.empty() ? programs.front().api.name : wanted;
    std::vector<std::string> others;
    for (const inspect::Api& api : inspect::apis) {
        if (api.name != chosen && std::ranges::count(programs, api, &ProgramSource::api) != 0) {
            others.push_back(fmt::format("{} (--api {})", api.language, api.name));
        }
    }
    std::erase_if(programs, [&](const ProgramSource& program) { return program.api.name != chosen; });
    if (programs.empty()) {
        throw Error(Error::Kind::data,
                    fmt::format("{}: no code for {}, only {}", file, chosen, fmt::join(others, ", ")));
    }
    if (programs.front().api != inspect::opencl_api) {
        say("note", fmt::format("{} holds {}, for the target feature {}", file, programs.front().api.language, chosen));
    }
    if (!others.empty()) {
        say("note", fmt::format("{} also holds {}", file, fmt::join(others, ", ")));
    }
    return programs;
}

/// With several programs, each binary gets its program's name before the extension.
std::filesystem::path binary_path(const CommandLine& line, const ProgramSource& program, std::size_t programs) {
    std::filesystem::path binary = line.value("--binary");
    if (!binary.empty() && binary != "-" && programs > 1) {
        binary.replace_extension(program.name + binary.extension().string());
        say("note", fmt::format("the binary of {} goes to {}", program.name, binary.string()));
    }
    return binary;
}

/// Halation has no compiler for the other languages, so their code is written as it was found.
void write_foreign(const CommandLine& line, const std::vector<ProgramSource>& programs) {
    const inspect::Api& api = programs.front().api;
    if (line.has("--check")) {
        throw Error(Error::Kind::data, fmt::format("--check builds only OpenCL C, not {}", api.language));
    }
    if (line.has("--readable")) {
        say("note", "only OpenCL C has a readable form, so this code is shown as it is");
    }
    const bool is_printed = !line.has("--binary") && !line.has("--report");
    if (is_printed && api == inspect::vulkan_api && isatty(STDOUT_FILENO) != 0) {
        throw Error(Error::Kind::usage, "SPIR-V is not text; write it to a file with --binary FILE.spv");
    }
    if (is_printed && api == inspect::vulkan_api && programs.size() > 1) {
        say("note",
            fmt::format("{} modules follow one another; --binary FILE.spv writes a file for each", programs.size()));
    }
    for (const ProgramSource& program : programs) {
        if (is_printed) {
            std::fwrite(program.source.data(), 1, program.source.size(), stdout);
        } else if (line.has("--binary")) {
            write_file(binary_path(line, program, programs.size()), program.source);
        }
    }
}

bool check_all(const CommandLine& line, const std::vector<ProgramSource>& programs) {
    for (const ProgramSource& program : programs) {
        const std::filesystem::path binary = binary_path(line, program, programs.size());
        const ProgramSource chosen{program.name,
                                   line.has("--readable") ? inspect::readable_source(program.source) : program.source};
        if (!check_in_child(chosen, {line.value("--device"), line.has("--check"), binary})) {
            return false;
        }
    }
    return true;
}

/// Records the second of two runs, since a driver does some of its work at a kernel's first launch.
void add_run(report::Contents& contents, const CommandLine& line, const Recipe& recipe) {
    if (!line.has("--device") && !is_available(Backend::opencl)) {
        contents.summary = "There is no OpenCL device here, so nothing was run.";
        return;
    }
    const Shape input = input_shape(line, default_size);
    const std::vector<FurtherImage> further = further_shapes(line, recipe, input);
    const NoiseInputs inputs(input, further);
    dump::Recorder recorder;
    dump::Edits no_edits;
    Options options = result_options(line);
    options.backend = Backend::opencl;
    options.device = dump::open_watched(Backend::opencl, line.value("--device"), recorder, no_edits);
    const Filter filter = recipe.pipeline().plan(input, options, {}, further);
    Image output(filter.output_shape());
    filter.run_with(inputs.views(), output.view());
    recorder.forget_commands();
    recipe.pipeline().plan(input, options, {}, further).run_with(inputs.views(), output.view());
    contents.run = recorder.recording();
    contents.yardstick = profile::yardstick_of(contents.run->device());
    contents.summary = fmt::format("Run on {} with noise of {}.", options.device->info().name, describe(input));
}

}  // namespace

int run_inspect(const CommandLine& line) {
    require(line.has("--from") != line.chain_text.has_value(),
            "inspect needs either a CHAIN or --from FILE; see 'halation inspect --help'");
    require(line.has("--from") || !line.has("--api"),
            "--api chooses among the code in a file, so it needs --from FILE");
    require(line.has("--from") || !line.has("--stmt"),
            "--stmt explains the kernels in a file, so it needs --from FILE");
    const std::string from = line.value("--from");
    const Recipe recipe = line.chain_text ? recipe_of(line) : Recipe();
    const std::vector<ProgramSource> programs =
        line.chain_text ? programs_of(line, recipe) : programs_in(from, line.value("--api"));

    std::map<std::string, inspect::Notes> notes = notes_on_file(programs, line);
    const bool builds = line.has("--check") || line.has("--binary");
    const bool is_foreign = !programs.empty() && programs.front().api != inspect::opencl_api;
    if (is_foreign) {
        write_foreign(line, programs);
    } else if (builds && !check_all(line, programs)) {
        return 1;
    }
    if (line.has("--report")) {
        report::Contents contents{line.chain_text.value_or(from),
                                  "A file holds source but no work sizes or data, so nothing was run.", programs};
        contents.notes = notes;
        if (line.chain_text) {
            add_run(contents, line, recipe);
        }
        write_file(line.value("--report"), report::html_page(contents));
    } else if (!builds && !is_foreign) {
        const bool is_readable = line.has("--readable") || line.has("--stmt");
        notes = is_readable && line.chain_text ? notes_on_chain(programs, line, recipe) : notes;
        for (const ProgramSource& program : programs) {
            const std::string text =
                is_readable ? inspect::readable_source(program.source, notes[program.name]) : program.source;
            std::fwrite(text.data(), 1, text.size(), stdout);
            std::fputs(text.ends_with('\n') ? "" : "\n", stdout);
        }
    }
    return 0;
}

}  // namespace halation
