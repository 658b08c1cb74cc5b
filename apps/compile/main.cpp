// halation-compile: builds everything in a temporary folder, and only then writes to the one that was asked for.
#include <unistd.h>

#include <csignal>

#include "compile/c_interface.h"
#include "compile/kernels.h"
#include "compile/lifetime.h"
#include "compile/request.h"
#include "compile/shared_library.h"
#include "compile/table_source.h"
#include "compile/toolchain.h"
#include "core/cache.h"
#include "driver/processor.h"
#include "messages.h"
#include "stages/code_request.h"
#include "whole_files.h"

namespace halation::compile {
namespace {

namespace fs = std::filesystem;
using Halide::OutputFileType;

/// Each with its file extension.
std::map<OutputFileType, std::string> extra_outputs(const std::string& list) {
    const std::map<std::string_view, std::pair<OutputFileType, std::string>> known = {
        {"stmt", {OutputFileType::stmt, ".stmt"}},
        {"html", {OutputFileType::stmt_html, ".html"}},
        {"assembly", {OutputFileType::assembly, ".s"}}};
    std::map<OutputFileType, std::string> outputs;
    for (const std::string_view name : list.empty() ? std::vector<std::string_view>() : split(list, ",")) {
        if (!known.contains(name)) {
            throw Error(Error::Kind::usage,
                        fmt::format("--emit: {} is not one of stmt, html, assembly", in_quotes(name)));
        }
        outputs.insert(known.at(name));
    }
    return outputs;
}

std::string for_makefile(const fs::path& path) {
    return replaced(replaced(replaced(fs::absolute(path).string(), " ", "\\ "), "#", "\\#"), "$", "$$");
}

/// Halide's runtime is the same for all filters, and takes longer to build than most of them, so it is cached.
void write_runtime(const std::string& object, const Halide::Target& target) {
    const std::string key = fmt::format("Halide {}.{}.{} {}\n", HALIDE_VERSION_MAJOR, HALIDE_VERSION_MINOR,
                                        HALIDE_VERSION_PATCH, target.to_string());
    if (const std::string cached = read_cached("runtime", key); !cached.empty()) {
        write_file(object, cached);
        return;
    }
    Halide::compile_standalone_runtime(object, target);
    write_cached("runtime", key, read_file(object));
}

/// Builds one backend's kernels, and adds the source of its tables. A table for VNNI is made only if it has other
/// kernels than the one before.
std::vector<const BuiltKernel*> build_backend(const Interface& interface, const GeneratedPlan& generated,
                                              Backend backend, const Halide::Target& base, KernelBuilder& builder,
                                              std::map<int, std::string>& tables) {
    std::vector<const BuiltKernel*> first, kernels(generated.kernels.size());
    for (const int set : instruction_sets_of(backend)) {
        for (std::size_t index = 0; index < kernels.size(); ++index) {
            if (set != halation_vnni || gains_from_vnni(generated.plan, generated.kernels[index])) {
                const std::string name = fmt::format("{}{}_{}", entry_point(interface.name, backend),
                                                     set == halation_vnni ? "_vnni" : "", index + 1);
                kernels[index] = &builder.build(generated, index, target_for(set, base), name);
            }
        }
        if (kernels != first) {
            Calls calls{generated.plan, {}};
            for (const GeneratedPlan::Call& call : generated.calls) {
                calls.calls.push_back(
                    {call.first, call.last, call.kernel < 0 ? KernelCode{} : kernels[call.kernel]->code()});
            }
            tables[set] = table_source(CallTable(calls, interface.params), filter_name(set));
        }
        first = first.empty() ? kernels : first;
    }
    return first;
}

/// All the kernels in one file of each kind.
void emit(const std::vector<const BuiltKernel*>& kernels, const std::string& name,
          const std::map<OutputFileType, std::string>& outputs) {
    std::vector<Halide::Module> modules;
    std::ranges::transform(kernels, std::back_inserter(modules), &BuiltKernel::module);
    Halide::Module linked(name, modules.front().target());
    for (const Halide::Module& module : modules) {
        std::ranges::for_each(module.buffers(), [&](const Halide::Buffer<>& buffer) { linked.append(buffer); });
        std::ranges::for_each(module.functions(), [&](const auto& function) { linked.append(function); });
        linked.set_any_strict_float(linked.any_strict_float() || module.any_strict_float());
    }
    linked.compile(outputs);
}

/// Each kernel's program as the driver gets it, one after another.
std::string opencl_source(const std::vector<const BuiltKernel*>& kernels) {
    std::string text;
    for (const BuiltKernel* kernel : kernels) {
        const Halide::Buffer<> source = kernel->module.get_device_code_buffer();
        const std::string_view bytes(static_cast<const char*>(source.get()->data()), source.size_in_bytes());
        text.append(bytes.substr(0, bytes.find('\0'))).append("\n");
    }
    return text;
}

void build(const Request& request, const CodeRequest& wanted) {
    check_name(request.name);
    const Halide::Target base = base_target(request.target);
    const std::vector<Backend> backends = backends_for(request.backends, base);
    const std::map<OutputFileType, std::string> extras = extra_outputs(request.emit);
    const Recipe recipe = Recipe::read(wanted.source);
    const Planned planned = recipe.plan(wanted.planning);
    const Plan& plan = planned.plan;
    Interface interface { request.name, wanted.source.text, plan, planned.sizes, backends, recipe.further_images() };
    std::ranges::transform(recipe.outputs(), std::back_inserter(interface.outputs), &program::Output::name);
    for (const program::Param& param : recipe.free_params()) {
        if (param.range) {
            interface.ranges[interface.params.size()] = *param.range;
        }
        interface.params.push_back(param.name);
    }

    const TemporaryFolder& work = TemporaryFolder::of_process();
    const std::string library = "lib" + request.name + ".a";
    std::vector<std::string> results = {request.name + ".h"};
    write_file(work / results.front(), header_text(interface));

    const GeneratedPlan for_cpu(plan, false), for_gpu(plan, true);
    const auto generated_for = [&](Backend backend) -> const auto& {
        return backend == Backend::opencl ? for_gpu : for_cpu;
    };
    std::size_t count = 0;
    for (const Backend backend : backends) {
        for (const GeneratedPlan::Kernel& kernel : generated_for(backend).kernels) {
            count += backend == Backend::avx512 && gains_from_vnni(for_cpu.plan, kernel) ? 2 : 1;
        }
    }
    KernelBuilder builder(isatty(STDERR_FILENO) != 0 ? ttyname(STDERR_FILENO) : "", count);
    check_c_compiler(base);
    std::map<int, std::string> tables;
    for (const Backend backend : backends) {
        const auto kernels = build_backend(interface, generated_for(backend), backend, base, builder, tables);
        const std::string stem = fmt::format("{}_{}", request.name, name_of(backend));
        std::map<OutputFileType, std::string> outputs;
        for (const auto& [kind, extension] : extras) {
            outputs[kind] = work / results.emplace_back(stem + extension);
        }
        if (!outputs.empty()) {
            emit(kernels, stem, outputs);
        }
        if (backend == Backend::opencl) {
            write_file(work / results.emplace_back(request.name + ".cl"), opencl_source(kernels));
        }
    }
    std::vector<std::string> objects = builder.objects();
    write_file(work / "interface.c", source_text(interface, tables));
    compile_c(work / "interface.c", objects.emplace_back(work / "interface.o"), base);
    if (!base.has_feature(Halide::Target::NoRuntime)) {
        const bool has_opencl = std::ranges::count(backends, Backend::opencl) != 0;
        write_runtime(objects.emplace_back(work / "runtime.o"),
                      has_opencl ? base.with_feature(Halide::Target::OpenCL) : base);
    }
    Halide::create_static_library(objects, base, work / results.emplace_back(library));

    const fs::path folder = request.folder;
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--out-dir {}: {}", request.folder, error.message()));
    }
    std::map<fs::path, std::string> files;
    for (const std::string& result : results) {
        files[folder / result] = read_file(work / result);
    }
    if (!request.depfile.empty()) {
        std::string rule = for_makefile(folder / library) + ":";
        for (const std::string& file : request.files_read) {
            rule += " " + for_makefile(file);
        }
        files[request.depfile] = rule + "\n";
    }
    write_files(files);
}

void run(const std::vector<std::string>& words) {
    // A host that ignores SIGCHLD passes that on, and then neither we nor the C compiler could wait for a child.
    std::signal(SIGCHLD, SIG_DFL);
    if (words.size() == 4 && words.front() == "--jit") {
        end_with_parent(parse_integer("the parent", words[2]));
        const CodeRequest wanted = CodeRequest::from_bytes(read_file("-"));
        const std::string code = shared_library(Recipe::read(wanted.source).plan(wanted.planning).plan,
                                                parse_integer("--jit", words[1]), words[3]);
        write_file("-", code + digest(code));
        return;
    }
    const Request request = from_words(words);
    build(request, CodeRequest::from_bytes(read_file("-")));
}

}  // namespace
}  // namespace halation::compile

int main(int count, char** words) {
    try {
        halation::compile::run({words + 1, words + count});
        return 0;
    } catch (const Halide::Error& failure) {
        halation::say("error", fmt::format("Halide could not build this: {}", halation::trimmed(failure.what())));
        return 1;
    } catch (const std::exception& failure) {
        return halation::report_failure(failure);
    }
}
