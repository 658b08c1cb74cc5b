// halation-compile: builds everything in a temporary folder, and only then writes to the one that was asked for.
#include <csignal>

#include "compile/c_interface.h"
#include "compile/lifetime.h"
#include "compile/request.h"
#include "compile/shared_library.h"
#include "compile/toolchain.h"
#include "compiled.h"
#include "core/cache.h"
#include "messages.h"
#include "stages/order.h"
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

void build(const Request& request, const Order& order) {
    check_name(request.name);
    const Halide::Target base = base_target(request.target);
    const std::vector<Backend> backends = backends_for(request.backends, base);
    const std::map<OutputFileType, std::string> extras = extra_outputs(request.emit);
    const Recipe recipe = Recipe::read(order.source);
    const Plan plan = recipe.plan(order.request).plan;
    Interface interface { request.name, order.source.text, plan, backends, recipe.further_images() };
    std::ranges::transform(recipe.free_params(), std::back_inserter(interface.params), &program::Param::name);

    const TemporaryFolder& work = TemporaryFolder::of_process();
    const std::string library = "lib" + request.name + ".a";
    std::vector<std::string> results = {request.name + ".h"};
    std::vector<std::string> objects = {work / "interface.o"};
    write_file(work / results.front(), header_text(interface));
    write_file(work / "interface.c", source_text(interface));
    compile_c(work / "interface.c", objects[0], base);
    if (!base.has_feature(Halide::Target::NoRuntime)) {
        const bool has_opencl = std::ranges::count(backends, Backend::opencl) != 0;
        write_runtime(objects.emplace_back(work / "runtime.o"),
                      has_opencl ? base.with_feature(Halide::Target::OpenCL) : base);
    }

    for (const Backend backend : backends) {
        const Halide::Target target = target_for(backend, base);
        const std::string stem = fmt::format("{}_{}", request.name, name_of(backend));
        std::map<OutputFileType, std::string> outputs = {
            {OutputFileType::object, objects.emplace_back(work / (stem + ".o"))}};
        for (const auto& [kind, extension] : extras) {
            outputs[kind] = work / results.emplace_back(stem + extension);
        }
        if (backend == Backend::opencl) {
            outputs[OutputFileType::device_code] = work / results.emplace_back(request.name + ".cl");
        }
        generators::compiled_module(plan, interface.params, target, entry_point(request.name, backend),
                                    hysteresis_function(request.name))
            .compile(outputs);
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
    if (words.size() == 3 && words.front() == "--jit") {
        end_with_parent(parse_integer("the parent", words[2]));
        const Order order = Order::from_bytes(read_file("-"));
        const std::string code =
            shared_library(Recipe::read(order.source).plan(order.request).plan, parse_name<Backend>("--jit", words[1]));
        write_file("-", code + digest(code));
        return;
    }
    const Request request = from_words(words);
    build(request, Order::from_bytes(read_file("-")));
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
