#include <sys/wait.h>

#include <cstring>

#include "commands.h"
#include "core/words.h"
#include "dump/tracing.h"
#include "messages.h"
#include "report/report.h"
#include "whole_files.h"

namespace halation {
namespace {

using Form = trace::NewProgram::Form;

std::string why_nothing_ran(const dump::Recording& recording, const dump::Outcome& outcome) {
    if (outcome.processes == 0) {
        return "the application made no OpenCL call. A Halide pipeline makes some only with opencl in its target "
               "(such as HL_JIT_TARGET=host-opencl) and a GPU schedule (gpu_tile() on a Func). Calls are also missed "
               "if no driver is installed, if the application clears its environment, or if it has an old loader of "
               "its own";
    }
    if (recording.programs.empty()) {
        return "the application opened OpenCL but built nothing. It may have found no device that suits it ('halation "
               "devices' lists them); in Halide, no Func has a GPU schedule such as gpu_tile()";
    }
    return "the application built its source but ran no kernel. It may have stopped early, or only asked for bounds, "
           "or no Func that it needs has a GPU schedule such as gpu_tile()";
}

void print_sources(const dump::Recording& recording) {
    for (const dump::Program& program : recording.programs) {
        if (program.form == Form::text) {
            const std::string text =
                fmt::format("\n// ---- {} ----\n{}\n", program.file_name(),
                            inspect::readable_source(program.source, notes_on(recording, program.name)));
            std::fwrite(text.data(), 1, text.size(), stderr);
        } else {
            say("note",
                fmt::format("the OpenCL program {} was not made from source, so there is none to show", program.name));
        }
    }
}

report::Contents report_on(const CommandLine& line, const dump::Recording& recording, const dump::Edits& edits,
                           const std::string& summary, const profile::Yardstick& yardstick) {
    report::Contents contents{fmt::format("{}", fmt::join(line.files, " ")), summary, {}, recording, yardstick};
    for (const dump::Program& program : recording.programs) {
        if (program.form == Form::text) {
            contents.programs.push_back({program.name, program.source});
            contents.edits[program.name] = edits.difference(program.name, program.own_source);
        }
    }
    return contents;
}

/// Nothing is lost if a file that was not edited did not run. In an earlier release's dump, its digest shows that.
void refuse_unused(const dump::Edits& edits, dump::Outcome& outcome) {
    for (const auto& [name, file] : edits.files()) {
        if (!file.is_used && (file.as_dumped ? file.is_edited : dump::program_name({.bytes = file.text}) != name)) {
            outcome.refusals.insert(
                fmt::format("{} did not run, since the application built nothing called {}; a name changes with the "
                            "source, so make a new dump with --dump-opencl, and carry the edit over",
                            file.path.string(), name));
        }
    }
}

/// The file is read last, since a program that compiles as it runs may write it itself.
void add_formulas(const std::string& file, dump::Recorder& recorder, dump::Outcome& outcome) {
    try {
        if (recorder.add(inspect::HostCode(read_text_file(file), file)) == 0) {
            outcome.refusals.insert(
                fmt::format("--stmt {}: it describes none of the application's kernels; write it again, "
                            "from the same pipeline and target",
                            file));
        }
    } catch (const Error& error) {
        outcome.refusals.insert(error.what());
    }
}

dump::Recorder recorder_for(const CommandLine& line) {
    const int limit = line.has("--replay-limit") ? parse_integer("--replay-limit", line.value("--replay-limit"))
                                                 : dump::default_replay_mib;
    require(limit >= 0 && (line.has("--dump-opencl") || !line.has("--replay-limit")),
            "--replay-limit needs --dump-opencl, and a number of MiB from 0 up");
    return line.has("--dump-opencl") ? dump::Recorder(line.value("--dump-opencl"), limit) : dump::Recorder();
}

}  // namespace

int run_trace(const CommandLine& line) {
    require(!line.files.empty(), "trace needs an application after '--', as in 'halation trace -- ./my_app'");
    // Whatever is refused, is refused before the program runs.
    dump::pass_layer_to_children();
    dump::Edits edits = line.has("--opencl-source") ? dump::Edits(line.value("--opencl-source")) : dump::Edits();
    dump::Recorder recorder = recorder_for(line);
    std::optional<io::OutputFile> page_file;
    if (line.has("--report")) {
        page_file.emplace(line.value("--report"));
    }

    dump::Outcome outcome = dump::trace_program(line.files, recorder, edits);
    const int status = outcome.status;
    const dump::Recording& recording = recorder.recording();

    if (line.has("--stmt")) {
        add_formulas(line.value("--stmt"), recorder, outcome);
    }
    // The dump is safe before this process meets a driver.
    recorder.finish();
    if (line.flags.size() == line.flags.count("--stmt")) {
        print_sources(recording);
    }
    const profile::Yardstick yardstick =
        recording.kernels.empty() ? profile::Yardstick() : profile::yardstick_of(recording.device());
    if (outcome.processes != 0) {
        say("trace", summary_of(recording, yardstick));
    }
    const std::string verdict = recording.kernels.empty() && outcome.refusals.empty()
                                    ? "nothing was launched: " + why_nothing_ran(recording, outcome)
                                    : "";
    if (!verdict.empty()) {
        say("trace", verdict);
    }
    if (outcome.still_running != 0) {
        say("note", "a process that the application started is still using OpenCL, and is no longer traced");
    }
    if (WIFSIGNALED(status)) {
        say("note", fmt::format("{} was ended by a signal: {}", line.files.front(), strsignal(WTERMSIG(status))));
    }
    if (page_file) {
        const std::string summary = verdict.empty() ? "Traced on " + recording.device() + "." : "Here " + verdict + ".";
        page_file->write(report::html_page(report_on(line, recording, edits, summary, yardstick)));
        page_file->commit();
    }
    refuse_unused(edits, outcome);
    for (const std::string& refusal : outcome.refusals) {
        say("error", refusal);
    }
    if (!outcome.refusals.empty()) {
        return 1;
    }
    if (WIFSIGNALED(status)) {
        dump::die_of(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}

}  // namespace halation
