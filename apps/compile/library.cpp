#include "compile/library.h"

#include <unistd.h>

#include <utility>

#include "compile/header.h"
#include "compile/kernels.h"
#include "compile/sources.h"
#include "compile/toolchain.h"
#include "whole_files.h"

namespace halation::compile {
namespace {

namespace fs = std::filesystem;
using Halide::OutputFileType;

struct Extras {
    explicit Extras(const std::string& list) {
        const std::map<std::string_view, std::pair<OutputFileType, std::string>> known = {
            {"stmt", {OutputFileType::stmt, ".stmt"}},
            {"html", {OutputFileType::stmt_html, ".html"}},
            {"assembly", {OutputFileType::assembly, ".s"}}};
        for (const std::string_view name : list.empty() ? std::vector<std::string_view>() : split(list, ",")) {
            require(known.contains(name) || name == "sources",
                    fmt::format("--emit: {} is not one of sources, stmt, html, assembly", in_quotes(name)));
            has_sources = has_sources || name == "sources";
            if (known.contains(name)) {
                listings.insert(known.at(name));
            }
        }
    }

    /// Each with its file extension.
    std::map<OutputFileType, std::string> listings;
    bool has_sources = false;
};

std::string for_makefile(const fs::path& path) {
    return replaced(replaced(replaced(fs::absolute(path).string(), " ", "\\ "), "#", "\\#"), "$", "$$");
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

/// A kernel that the library will have. Pieces share those that are equal.
struct Wanted {
    const GeneratedPlan* generated;
    std::size_t kernel;
    const BuiltKernel* built = nullptr;
};

/// The kernels and tables of one instruction set.
struct Variant {
    Backend backend;
    int set;
    /// Of the backend's second set: its first, whose kernels serve where they would be the same.
    std::optional<std::size_t> plainer = {};
    std::vector<Wanted> kernels = {};
    /// Their places, by their fingerprints.
    std::map<std::string, std::size_t> places = {};

    [[nodiscard]] std::string suffix() const { return !plainer ? "" : backend == Backend::avx512 ? "_vnni" : "_dot"; }
};

class LibraryBuilder {
public:
    explicit LibraryBuilder(Interface& interface) : interface_(interface) {
        for (const Backend backend : interface.backends) {
            std::vector<GeneratedPlan>& plans = plans_of(backend);
            while (plans.size() < interface.pieces.size()) {
                plans.emplace_back(interface.pieces[plans.size()].planned.plan, backend == Backend::opencl);
            }
            std::optional<std::size_t> plainer;
            for (const int set : interface.system.instruction_sets_of(backend)) {
                add_variant({backend, set, std::exchange(plainer, variants_.size())});
            }
        }
    }

    [[nodiscard]] std::size_t kernel_count() const {
        std::size_t count = 0;
        std::ranges::for_each(variants_, [&](const Variant& variant) { count += variant.kernels.size(); });
        return count;
    }

    /// Writes the kernels' objects, listings and OpenCL source, and returns the names of the last two kinds.
    std::vector<std::string> build_kernels(KernelBuilder& builder, const Extras& extras) {
        const TemporaryFolder& work = TemporaryFolder::of_process();
        std::vector<std::string> results;
        for (Variant& variant : variants_) {
            std::vector<const BuiltKernel*> built;
            for (Wanted& each : variant.kernels) {
                const std::string& name = names_.emplace_back(fmt::format(
                    "{}{}_{}", entry_point(interface_.name, variant.backend), variant.suffix(), built.size() + 1));
                each.built = built.emplace_back(
                    &builder.build(*each.generated, each.kernel, interface_.system.target_for(variant.set), name));
            }
            const std::string stem =
                fmt::format("{}_{}{}", interface_.name, name_of(variant.backend), variant.suffix());
            std::map<OutputFileType, std::string> outputs;
            for (const auto& [kind, extension] : extras.listings) {
                outputs[kind] = work / results.emplace_back(stem + extension);
            }
            if (!outputs.empty()) {
                emit(built, stem, outputs);
            }
            if (variant.backend == Backend::opencl) {
                write_file(work / results.emplace_back(interface_.name + ".cl"), opencl_source(built));
            }
        }
        return results;
    }

    /// Once the kernels are built.
    std::map<std::string, std::string> sources() {
        std::map<int, std::vector<PieceSource>> tables;
        for (const Variant& variant : variants_) {
            for (const GeneratedPlan& generated : plans_of(variant.backend)) {
                std::vector<PieceSource>& pieces = tables[variant.set];
                pieces.push_back(table_for(variant, generated, pieces.size()));
            }
        }
        return c_sources(interface_, tables, names_);
    }

private:
    std::vector<GeneratedPlan>& plans_of(Backend backend) { return backend == Backend::opencl ? for_gpu_ : for_cpu_; }

    void add_variant(Variant variant) {
        for (const GeneratedPlan& generated : plans_of(variant.backend)) {
            for (std::size_t index = 0; index < generated.kernels.size(); ++index) {
                const GeneratedPlan::Kernel& kernel = generated.kernels[index];
                if ((!variant.plainer || gains_from_dot_products(generated.plan, kernel)) &&
                    variant.places.try_emplace(generated.fingerprint(kernel), variant.kernels.size()).second) {
                    variant.kernels.push_back({&generated, index});
                }
            }
        }
        if (!variant.kernels.empty()) {
            variants_.push_back(std::move(variant));
        }
    }

    PieceSource table_for(const Variant& variant, const GeneratedPlan& generated, std::size_t piece) {
        std::vector<const BuiltKernel*> kernels;
        for (const GeneratedPlan::Kernel& kernel : generated.kernels) {
            const std::string fingerprint = generated.fingerprint(kernel);
            const Variant& owner = variant.places.contains(fingerprint) ? variant : variants_[variant.plainer.value()];
            kernels.push_back(owner.kernels[owner.places.at(fingerprint)].built);
        }
        Calls calls{generated.plan, {}};
        std::vector<int> rooms;
        for (const auto& [first, last, kernel] : generated.calls) {
            calls.calls.push_back({first, last, kernel < 0 ? KernelCode{} : kernels[kernel]->code()});
            if (variant.backend != Backend::opencl) {
                rooms.push_back(kernel < 0 ? 0 : kernels[kernel]->rooms);
            }
        }
        std::vector<std::string> params;
        std::ranges::transform(interface_.params, std::back_inserter(params), &program::Param::name);
        CallTable table(calls, params);
        note_memory(table, rooms, interface_.pieces[piece].planned.sizes);
        return piece_source(table, rooms, rules_name(piece), fmt::format("halation_tune_{}_{}", variant.set, piece));
    }

    /// An input of any size costs no memory where kernels without arrays read it in place.
    void note_memory(const CallTable& table, const std::vector<int>& rooms, const SizeRules& sizes) {
        const auto follows = [&](int value) {
            return sizes.rules()[table.size_rules()[value]].follows_further_input != 0;
        };
        for (std::size_t index = 0; index < rooms.size(); ++index) {
            const halation_kernel_call& call = table.table().calls[index];
            const auto costs = [&](const halation_operand& operand) {
                const bool is_whole =
                    operand.reach[halation_x].is_whole != 0 && operand.reach[halation_y].is_whole != 0;
                return follows(operand.value) && (!is_whole || rooms[index] > 0);
            };
            interface_.memory_follows_inputs = interface_.memory_follows_inputs || follows(call.value) ||
                                               std::ranges::any_of(std::span(call.operands, call.operand_count), costs);
        }
    }

    Interface& interface_;
    /// One for each piece.
    std::vector<GeneratedPlan> for_cpu_, for_gpu_;
    std::vector<Variant> variants_;
    std::vector<std::string> names_;
};

void deliver(const Request& request, const std::vector<std::string>& results, const std::string& main_result) {
    const fs::path folder = request.folder;
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--out-dir {}: {}", request.folder, error.message()));
    }
    std::map<fs::path, std::string> files;
    for (const std::string& result : results) {
        files[folder / result] = read_file(TemporaryFolder::of_process() / result);
    }
    if (!request.depfile.empty()) {
        std::string rule = for_makefile(folder / main_result) + ":";
        for (const std::string& file : request.files_read) {
            rule += " " + for_makefile(file);
        }
        files[request.depfile] = rule + "\n";
    }
    write_files(files);
}

/// NAME.c is a likely name for a program's own source, which must not be lost.
void check_is_ours(const fs::path& source) {
    std::error_code ignored;
    require(
        !fs::exists(source, ignored) || read_file(source).starts_with("/* Written by `halation compile`"),
        fmt::format("{} exists, and was not written by compile; choose another --name or --out-dir", source.string()));
}

}  // namespace

void build_library(const Request& request, const CodeRequest& wanted) {
    const System system(request.target, request.is_freestanding);
    const Extras extras(request.emit);
    require(!request.is_shared || !extras.has_sources, "give --shared or --emit sources, not both");
    require(!request.is_shared || !system.is(Halide::Target::NoOS), "--shared needs a system that can load a library");
    Interface interface(request.name, wanted, system, request.backends);
    if (extras.has_sources) {
        check_is_ours(fs::path(request.folder) / (request.name + ".c"));
    }
    LibraryBuilder library(interface);
    KernelBuilder builder(isatty(STDERR_FILENO) != 0 ? ttyname(STDERR_FILENO) : "", library.kernel_count(),
                          driver_prefix());
    const std::optional<CCompiler> compiler = extras.has_sources ? std::nullopt : std::optional(CCompiler(system));

    const TemporaryFolder& work = TemporaryFolder::of_process();
    std::vector<std::string> results = library.build_kernels(builder, extras), objects = builder.objects();
    for (const auto& [name, text] : library.sources()) {
        write_file(work / name, text);
        if (compiler) {
            // The filter's own file works out weights, and the rarities go through pixels.
            const bool has_hot_loops = name == request.name + ".c" || name == "halation_rarities.c";
            compiler->compile(work / name, objects.emplace_back(work / (name + ".o")), has_hot_loops);
        } else {
            results.push_back(name);
        }
    }
    write_file(work / results.emplace_back(request.name + ".h"), header_text(interface));
    if (extras.has_sources) {
        std::ranges::transform(objects, std::back_inserter(results),
                               [](const fs::path& each) { return each.filename(); });
        deliver(request, results, request.name + ".c");
        return;
    }
    const std::string archive = "lib" + request.name + ".a";
    // Every linker for Windows reads GNU's archives too.
    Halide::Target format = system.base;
    format.os = system.is_apple() ? format.os : Halide::Target::Linux;
    Halide::create_static_library(objects, format, work / results.emplace_back(archive));
    if (request.is_shared) {
        std::vector<std::string> exported;
        std::ranges::transform(interface.functions(), std::back_inserter(exported), &CFunction::name);
        link_shared(objects, work / results.emplace_back(shared_library_name(request.name, system)), system, exported);
    }
    deliver(request, results, archive);
}

}  // namespace halation::compile
