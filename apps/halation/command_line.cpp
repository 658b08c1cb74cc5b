#include <CLI/CLI.hpp>

#include "commands.h"
#include "core/words.h"

namespace halation {
namespace {

using FlagList = std::vector<FlagSyntax>;
using FlagValues = decltype(CommandLine::flags);

FlagList operator+(FlagList first, const FlagList& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

const FlagSyntax device_flag = {"--device", "N|NAME", "The OpenCL or CUDA device (default: a GPU)"};
const FlagSyntax size_flag = {"--size", "WxH", "The image's size"};
const FlagSyntax ramp_size_flag = {"--size", "WxH", "The image's size, for a ramp or a program that reads no image"};
const FlagSyntax stmt_flag = {"--stmt", "FILE", "Take the formulas of numbered arguments from Halide's .stmt"};
const FlagSyntax json_flag = {"--json", "", "Print JSON"};

const FlagList result_flags = {
    {"--type", "TYPE",
     "u8, u16, i16, i32, u32, f32 or f64; no rescaling (default: the input's; for a program or scan, or after gradient "
     "f32, after edges u8, for ramp and histogram i32)"},
    {"--view", "NAME", "raw, scaled, abs, normalize or color: how results fill the type's range"}};

const FlagSyntax jit_flag = {"--jit", "", "Let Halide generate fused kernels for this machine, cached on disk"};
const FlagSyntax set_flag = {"--set", "NAME=NUMBER", "A program's param; once for each"};
const FlagSyntax with_file_flag = {"--with", "NAME=FILE", "The image for a program's 'input NAME'; once for each"};
const FlagSyntax with_type_flag = {"--with", "NAME=u8x1",
                                   "The type and channels of a program's 'input NAME'; u8x2:data has no alpha"};

const FlagList backend_flags = {
    {"--backend", "NAME", "auto (default), cpu, avx2, avx512, opencl or cuda"},
    device_flag,
    {"--threads", "N", "Default: all that this process may use"},
    jit_flag,
    {"--verbose", "", "Show the kernel, plan, backend, device and times"},
    {"--dump-opencl", "DIR", "Write the OpenCL source, the launches and C code that replays them"},
    {"--opencl-source", "DIR", "Run a dump's edited source in place of the built-in one"}};

const FlagList file_flags = {
    {"--format", "EXT", "png, jpg, webp, tif, pgm, ppm, pfm, npy or csv (default: by OUT's extension)"},
    {"--quality", "Q", "For JPEG and WebP, 1 to 100 (default 90; a lossless WebP stays lossless)"},
    {"--compression", "N", "0 to 9, for PNG (default 1, the fastest) and TIFF (default 0)"},
    {"--lossless", "", "Write WebP without loss"},
    {"--progressive", "", "Write progressive JPEG"},
    {"--axes", "AXES", "An NPY array's axes: y, x, c for channels, z for a volume and n for pages, such as cyx"},
    {"--volume", "", "Filter a TIFF's pages as the planes of a volume"},
    {"--strip", "", "Convert colours to sRGB, and leave out the metadata"},
    {"--keep-location", "", "Keep where a photograph was taken"}};

/// A stage has this among its own flags.
const FlagSyntax indices_flag = {"--indices", "", "Filter a palette's indices, and not its colours"};

const FlagList source_flags = {{"--pages", "N|all", "Take one page, counted from 0, or stack all in NPY, CSV or WebP"},
                               {"--out-dir", "DIR", "Filter all the files, and the trees of folders, into this folder"},
                               {"--skip-existing", "", "Skip inputs whose output exists, to resume a batch"}};

const FlagList input_flags = {{"--input", "TYPE", "The input's sample type (default u8)"},
                              {"--channels", "N", "The input's channels (default 3)"}};

const FlagList inspect_flags = {
    {"--from", "FILE", "Anyone's Halide pipeline: .o, .a, .so, an executable, a .cl or an HL_DEBUG_CODEGEN log"},
    {"--api", "NAME", "Which of that file's code: opencl, cuda, metal, d3d12compute, webgpu or vulkan"},
    {"--readable", "", "Rewrite the source for people"},
    stmt_flag,
    {"--check", "", "Build it on the device; print the log and each kernel's resources"},
    {"--binary", "FILE", "Write the driver's binary (PTX on NVIDIA), or another API's code as it is"},
    {"--report", "FILE.html", "Write a page with the profile, a timeline and the source"},
    device_flag,
    size_flag};

const FlagList trace_flags = {
    {"--dump-opencl", "DIR", "Write the OpenCL source, the launches and C code that replays them"},
    {"--opencl-source", "DIR", "Build a dump's edited source in place of the application's own"},
    {"--report", "FILE.html", "Write a page with the profile, a timeline and the source"},
    stmt_flag,
    {"--replay-limit", "MIB", "The most data that a dump keeps for its replay (default 1024)"}};

const FlagList replay_flags = {{"--repeat", "N", "How often the run is timed (default 10)"},
                               {"--tolerance", "T", "The largest difference with which it exits 0 (default 0)"},
                               {"--device", "N|NAME", "The OpenCL device (default: that of the dump, if it is here)"},
                               json_flag};

const FlagList compile_flags = {
    {"--name", "NAME", "The C function; writes libNAME.a and NAME.h"},
    {"--out-dir", "DIR", "Where they go"},
    {"--backend", "LIST", "Of cpu, avx2, avx512 and opencl (default: the first three)"},
    {"--target", "TARGET",
     "Such as arm-64-linux, arm-32-android, x86-64-windows or wasm-32-wasmrt (default: this system)"},
    {"--emit", "LIST", "Any of stmt, html and assembly; or sources, for objects and C in place of a library"},
    {"--freestanding", "", "No threads, allocation or environment: only NAME_with and its helpers"},
    {"--shared", "", "Also write libNAME.so, or the target's kind of shared library"},
    {"--kernel-dir", "DIR", "Where kernel files are (default: here, or beside @FILE)"},
    {"--depfile", "FILE", "List the program and kernel files that were read, for Make or Ninja"}};

const std::map<std::string, std::string> examples = {
    {"apply",
     "  halation apply 'blur --sigma 2 | gradient --component x' in.png out.png\n"
     "  halation apply 'out = in - (in | blur --sigma 8) + 128' in.png out.png\n"
     "  halation apply @harris.txt in.png corners.tif --set k=0.05 --jit"},
    {"inspect", "  halation inspect ramp --readable\n  halation inspect --from libmine.a --check"},
    {"trace",
     "  halation trace -- ./my_app input.png\n"
     "  halation trace --dump-opencl dump --report trace.html -- python3 my_pipeline.py\n"
     "  halation trace --opencl-source dump -- python3 my_pipeline.py"},
    {"replay", "  halation replay dump\n  halation replay dump --repeat 50 --tolerance 1e-6 --json"},
    {"compile", "  halation compile 'blur --sigma 2 | gradient' --name soft_edges --channels 1 --out-dir gen"},
    {"bench", "  halation bench 'convolve -k sharpen' --size 1920x1080 --threads 1"},
    {"devices", "  halation devices --json"}};

void add_flags(CLI::App& app, const FlagList& flags, const std::string& group, FlagValues& values) {
    for (const FlagSyntax& flag : flags) {
        const std::string names = flag.short_name.empty() ? flag.name : flag.short_name + "," + flag.name;
        const auto store = [&values, name = flag.name](const std::string& value) { values[name] = value; };
        CLI::Option* option =
            flag.value.empty() ? app.add_flag_callback(
                                     names, [store] { store(""); }, flag.help)
                               : app.add_option_function<std::string>(names, store, flag.help)->type_name(flag.value);
        option->group(group);
    }
}

std::string as_chain(const StageSyntax& syntax, const FlagValues& values) {
    std::string text = syntax.name;
    for (const FlagSyntax& flag : syntax.flags) {
        if (const auto given = values.find(flag.name); given != values.end()) {
            text += " " + flag.name;
            text += flag.value.empty() ? "" : fmt::format(" '{}'", replaced(given->second, "'", R"('\'')"));
        }
    }
    return text;
}

/// Names the first word that `app` or its command could not place, and the nearest that it knows.
std::string describe_stray_word(const CLI::App& app) {
    const std::string word = app.remaining(true).front();
    std::vector<std::string> known;
    if (app.get_subcommands().empty() && !word.starts_with('-')) {
        for (const CLI::App* command : app.get_subcommands({})) {
            known.push_back(command->get_name());
        }
        return fmt::format("{} is not a command; the commands are {}{}", in_quotes(word), fmt::join(known, ", "),
                           did_you_mean(word, known));
    }
    if (app.remaining_size() > 0) {
        return fmt::format("{} stands where the command should; see 'halation --help'", in_quotes(word));
    }
    const CLI::App& command = *app.get_subcommands().front();
    for (const CLI::Option* option : command.get_options()) {
        if (!option->get_lnames().empty()) {
            known.push_back("--" + option->get_lnames().front());
        }
    }
    const auto has_flag = [&](const FilterKind& kind) {
        return std::ranges::count(kind.syntax.flags, word, &FlagSyntax::name) > 0;
    };
    if (command.get_option_no_throw("CHAIN") != nullptr && std::ranges::any_of(filter_kinds(), has_flag)) {
        return fmt::format("{} does not take {}; write it inside the chain, after its stage", command.get_name(),
                           in_quotes(word));
    }
    if (command.get_name() == "trace" && !word.starts_with('-')) {
        return fmt::format("trace does not take {}; put -- before the application to run", in_quotes(word));
    }
    return fmt::format("{0} does not take {1}; see 'halation {0} --help'{2}", command.get_name(), in_quotes(word),
                       did_you_mean(word.substr(0, word.find('=')), known));
}

}  // namespace

std::optional<CommandLine> parse_command_line(int count, char** words) {
    CommandLine line;
    line.run = run_filter;
    FlagValues stage_flags;
    CLI::App app("Fast, exact image filters and pipelines, and the OpenCL that Halide writes for them.", "halation");
    app.set_version_flag("--version", "halation " HALATION_VERSION);
    app.require_subcommand(0, 1);
    app.footer("Examples:\n  halation blur in.jpg out.jpg --sigma 2\n" + examples.at("apply") + "\n" +
               examples.at("inspect") +
               "\n\n'halation COMMAND --help' lists a command's flags. '-' is standard input or output.");

    const auto add_command = [&](const std::string& name, auto* run, const std::string& summary,
                                 const FlagList& flags) {
        CLI::App* command = app.add_subcommand(name, summary)->footer("Examples:\n" + examples.at(name));
        add_flags(*command, flags, "Run flags", line.flags);
        return command->callback([&line, run] { line.run = run; });
    };
    const auto add_chain = [&](CLI::App* command, const FlagSyntax& with = with_type_flag) {
        for (const FlagSyntax& flag : {set_flag, with}) {
            command->add_option(flag.name, line.lists[flag.name], flag.help)
                ->allow_extra_args(false)
                ->type_name(flag.value)
                ->group("Program flags");
        }
        return command
            ->add_option_function<std::string>(
                "CHAIN", [&](const std::string& text) { line.chain_text = text; },
                "Stages joined by '|', or a program, in quotes; or @FILE that holds either")
            ->type_name("");
    };
    const FlagList run_flags = backend_flags + result_flags + file_flags;
    const char* const in_and_out = "IN OUT, or IN... with --out-dir";
    for (const FilterKind& kind : filter_kinds()) {
        const StageSyntax& syntax = kind.syntax;
        CLI::App* command = app.add_subcommand(syntax.name, syntax.summary)->footer("Examples:\n" + syntax.examples);
        add_flags(*command, syntax.flags, "Stage flags", stage_flags);
        add_flags(*command, (syntax.reads_image ? source_flags : FlagList{size_flag}) + run_flags, "Run flags",
                  line.flags);
        command->callback([&] { line.chain_text = as_chain(syntax, stage_flags); });
        command->add_option("FILES", line.files, syntax.reads_image ? in_and_out : "OUT")->type_name("");
    }
    CLI::App* apply = add_command("apply", run_filter, "Run a chain of stages or a program, rounding once",
                                  source_flags + run_flags + FlagList{indices_flag, ramp_size_flag});
    add_chain(apply, with_file_flag)->required();
    apply->add_option("--save", line.lists["--save"], "Where another of a program's outputs goes; once for each")
        ->allow_extra_args(false)
        ->type_name("NAME=FILE")
        ->group("Program flags");
    apply->add_option("FILES", line.files, in_and_out)->type_name("");
    add_chain(add_command("inspect", run_inspect, "Show the OpenCL of a chain, or in a binary",
                          inspect_flags + FlagList{jit_flag} + input_flags + result_flags));
    add_chain(add_command("compile", run_compile, "Build a chain or a program into a C library",
                          compile_flags + input_flags + result_flags))
        ->required();
    add_chain(add_command("bench", run_bench, "Time a chain on each backend",
                          FlagList{size_flag, json_flag} + input_flags + backend_flags + result_flags))
        ->required();
    // CLI11 would take the application's own flags, and split words such as "[a,b]".
    add_command("trace", run_trace, "Run any application, given after '--', and record its OpenCL calls", trace_flags);
    if (count > 1 && std::string_view(words[1]) == "trace") {
        char** const end = words + count;
        char** const dashes = std::find(words, end, std::string_view("--"));
        line.files.assign(std::min(dashes + 1, end), end);
        count = static_cast<int>(dashes - words);
    }
    add_command("replay", run_replay, "Time a dump's kernels, and measure what an edit gains and changes", replay_flags)
        ->add_option("DIR", line.files, "A folder that --dump-opencl wrote")
        ->type_name("")
        ->expected(1)
        ->required();
    add_command("devices", run_devices, "List the backends, and OpenCL and CUDA devices", {json_flag});

    try {
        app.parse(count, words);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ExtrasError&) {
        throw Error(Error::Kind::usage, describe_stray_word(app));
    } catch (const CLI::ParseError& error) {
        const std::string command =
            app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + " ";
        throw Error(Error::Kind::usage, std::string(error.what()) + "; see 'halation " + command + "--help'");
    }
    require(!app.get_subcommands().empty(),
            "give a command, such as 'halation blur in.png out.png --sigma 2'; see 'halation --help'");
    line.command = app.get_subcommands().front()->get_name();
    return line;
}

}  // namespace halation
