// halation-compile: builds everything in a temporary folder, and only then writes to the one that was asked for.
#include <cstdlib>

#include "compile/c_interface.h"
#include "compile/toolchain.h"
#include "compiled.h"
#include "halation/io.h"
#include "messages.h"
#include "stages/recipe.h"
#include "text/kernel_text.h"
#include "whole_files.h"

namespace halation::compile {
namespace {

namespace fs = std::filesystem;
using Halide::OutputFileType;

class TemporaryFolder {
public:
    TemporaryFolder() : path_(fs::temp_directory_path() / "halation-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) {
            throw Error(Error::Kind::data, fmt::format("cannot make the temporary folder {}", path_));
        }
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    [[nodiscard]] std::string operator/(const std::string& name) const { return fs::path(path_) / name; }

private:
    std::string path_;
};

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

void build(const Request& request) {
    check_name(request.name);
    const Halide::Target base = base_target(request.target);
    const std::vector<Backend> backends = backends_for(request.backends, base);
    const std::map<OutputFileType, std::string> extras = extra_outputs(request.emit);
    std::string kernel_files;
    const Recipe recipe = Recipe::of(split_chain(request.chain), [&](std::string_view text) {
        std::error_code ignored;
        kernel_files += !is_kernel_name(text) && fs::exists(text, ignored) ? " " + for_makefile(text) : "";
        return io::load_kernel(text);
    });
    const Plan plan = recipe
                          .plan({{generators::nominal_side, generators::nominal_side, request.channels, request.input},
                                 request.type,
                                 request.view})
                          .plan;

    const TemporaryFolder work;
    const std::string library = "lib" + request.name + ".a";
    std::vector<std::string> results = {request.name + ".h"};
    std::vector<std::string> objects = {work / "interface.o", work / "runtime.o"};
    write_file(work / results.front(), header_text(request, plan, backends));
    write_file(work / "interface.c", source_text(request, plan, backends));
    compile_c(work / "interface.c", objects[0], base);
    const bool has_opencl = std::ranges::count(backends, Backend::opencl) != 0;
    Halide::compile_standalone_runtime(objects[1], has_opencl ? base.with_feature(Halide::Target::OpenCL) : base);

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
        generators::compiled_module(plan, target, entry_point(request.name, backend), hysteresis_function(request.name))
            .compile(outputs);
    }
    Halide::create_static_library(objects, base, work / results.emplace_back(library));

    const fs::path folder = request.folder;
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--out-dir {}: {}", request.folder, error.message()));
    }
    for (const std::string& result : results) {
        write_file(folder / result, read_file(work / result));
    }
    if (!request.depfile.empty()) {
        write_file(request.depfile, fmt::format("{}:{}\n", for_makefile(folder / library), kernel_files));
    }
}

}  // namespace
}  // namespace halation::compile

int main(int count, char** words) {
    try {
        halation::compile::build(halation::compile::from_words({words + 1, words + count}));
        return 0;
    } catch (const Halide::Error& failure) {
        halation::say("error", fmt::format("Halide could not build this chain: {}", halation::trimmed(failure.what())));
        return 1;
    } catch (const std::exception& failure) {
        return halation::report_failure(failure);
    }
}
