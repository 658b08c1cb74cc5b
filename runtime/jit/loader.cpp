#include "jit/loader.h"

#include <dlfcn.h>

#include <mutex>

#include "core/cache.h"
#include "cpu/fused_runner.h"
#include "jit/compiler.h"
#include "jit/hooks.h"
#include "stages/order.h"

// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name): Halide has some.
#define HALATION_DECLARE(result, name, parameters, arguments) extern "C" result name parameters;
HALATION_HOOKS(HALATION_DECLARE)
#undef HALATION_DECLARE
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)

namespace halation::jit {
namespace {

namespace fs = std::filesystem;

/// A shared library of fused code. OpenCL contexts know its programs and tables by their addresses, and the dynamic
/// loader knows it by its file's number, so neither is ever given up.
class Library {
public:
    /// Threads that want the same code wait for the first, and the others do not.
    void load(const CompilerPlace& place, Backend backend, const std::string& order, const std::string& key) {
        const std::scoped_lock lock(mutex_);
        if (handle_ != nullptr) {
            return;
        }
        std::string code = read_cached("fused", key);
        if (code.empty()) {
            code = run_compiler(place, {"--jit", std::string(name_of(backend))}, order);
            write_cached("fused", key, code);
        }
        handle_ = dlopen(file_.emplace(code).path().c_str(), RTLD_NOW | RTLD_LOCAL);
        if (handle_ == nullptr) {
            throw Error(Error::Kind::device, fmt::format("--jit: the compiled code cannot be loaded: {}", dlerror()));
        }
#define HALATION_SET(result, name, parameters, arguments) set_hook(#name, &(name));
        HALATION_HOOKS(HALATION_SET)
#undef HALATION_SET
        set_hook("halide_do_par_for", &run_fused_tasks);
    }

    template <typename Thing>
    [[nodiscard]] Thing* find(const std::string& name) const {
        void* const address = dlsym(handle_, name.c_str());
        if (address == nullptr) {
            throw Error(Error::Kind::device, "--jit: halation-compile is of another version than this library");
        }
        return reinterpret_cast<Thing*>(address);
    }

private:
    template <typename Function>
    void set_hook(const std::string& name, Function* function) const {
        *find<Function*>(name + "_hook") = function;
    }

    std::mutex mutex_;
    std::optional<MemoryFile> file_;
    void* handle_ = nullptr;
};

Library& library_for(const std::string& key) {
    static std::mutex mutex;
    static auto* const libraries = new std::map<std::string, Library>;
    const std::scoped_lock lock(mutex);
    return (*libraries)[key];
}

/// Each build of the compiler has its own entries, even within one version.
std::string version_of(const fs::path& compiler) {
    std::error_code ignored;
    return fmt::format("{} {} {} {}", HALATION_VERSION, HALATION_SYSTEM, fs::file_size(compiler, ignored),
                       fs::last_write_time(compiler, ignored).time_since_epoch().count());
}

}  // namespace

FusedCalls fused_calls(const Recipe& recipe, const PlanRequest& request, Plan plan, Backend backend) {
    for (std::size_t index = 0; index < request.further.size(); ++index) {
        const Shape &own = request.further[index].shape, &first = request.input;
        require(
            own.width == first.width && own.height == first.height,
            fmt::format("--jit takes images of one size, but {} is {}x{} and 'in' is {}x{}; run without --jit",
                        in_quotes(recipe.further_images()[index]), own.width, own.height, first.width, first.height));
    }
    const CompilerPlace place = recipe.jit.value_or(CompilerPlace{});
    const Order order = Order::of(recipe, request);
    const Plan nominal = recipe.plan(order.request).plan;
    const std::string bytes = order.bytes();
    const std::string key = fmt::format("{} {}\n{}", version_of(compiler_path(place)), name_of(backend), bytes);
    Library& library = library_for(key);
    library.load(place, backend, bytes, key);

    std::vector<FusedPipeline> pipelines;
    for (const std::size_t count = pieces_of(nominal).size(); pipelines.size() < count;) {
        const std::string name = piece_name(pipelines.size());
        pipelines.push_back({fmt::format("{}_{:.8}", name, digest(bytes)), library.find<int(void**)>(name + "_argv"),
                             library.find<const halide_filter_metadata_t*()>(name + "_metadata")()});
    }
    std::map<std::string, double> params;
    for (const program::Param& param : recipe.free_params()) {
        params[param.name] = param.value;
    }
    return fused_calls_for(std::move(plan), nominal, pipelines, params);
}

}  // namespace halation::jit
