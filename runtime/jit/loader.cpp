#include "jit/loader.h"

#include <dlfcn.h>
#include <pthread.h>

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

/// A shared library of fused code. OpenCL contexts know its programs and tables by their addresses, so it is never
/// unloaded.
class Library {
public:
    /// Threads that want the same code wait for the first, and the others do not.
    void load(const CompilerPlace& place, Backend backend, const std::string& order, const std::string& key) {
        const std::scoped_lock lock(mutex_);
        if (is_ready_) {
            return;
        }
        // A sound entry may still not load here, as when a machine with a newer C library shares the cache.
        if (const std::string cached = read_cached("fused", key); !cached.empty() && open(cached)) {
            connect();
            return;
        }
        const std::string code = run_compiler(place, backend, order);
        if (!open(code)) {
            throw Error(Error::Kind::device, fmt::format("--jit: the compiled code cannot be loaded: {}", failure_));
        }
        connect();
        write_cached("fused", key, code);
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
    /// The mapping keeps the file alive, so its descriptor is closed at once.
    bool open(std::string_view code) {
        const MemoryFile file(code);
        const std::string path = file.path();
        handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        failure_ = handle_ == nullptr ? replaced(dlerror(), path + ": ", "") : "";
        return handle_ != nullptr;
    }

    void connect() {
#define HALATION_SET(result, name, parameters, arguments) set_hook(#name, &(name));
        HALATION_HOOKS(HALATION_SET)
#undef HALATION_SET
        set_hook("halide_do_par_for", &run_fused_tasks);
        is_ready_ = true;
    }

    template <typename Function>
    void set_hook(const std::string& name, Function* function) const {
        *find<Function*>(name + "_hook") = function;
    }

    std::mutex mutex_;
    void* handle_ = nullptr;
    std::string failure_;
    bool is_ready_ = false;
};

struct Libraries {
    std::mutex mutex;
    std::map<std::string, Library> by_key;
    /// The parent's, in a forked child. They are never used again, but stay reachable for leak checkers.
    const Libraries* inherited = nullptr;
};

/// A forked child starts anew, since a thread that it does not have may hold any of the locks.
Library& library_for(const std::string& key) {
    static Libraries* libraries = [] {
        pthread_atfork(nullptr, nullptr, [] { libraries = new Libraries{{}, {}, libraries}; });
        return new Libraries;
    }();
    const std::scoped_lock lock(libraries->mutex);
    return libraries->by_key[key];
}

/// Each build of halation-compile has its own entries, even within one version, and so has each choice of C compiler.
std::string version_of(const fs::path& compiler) {
    const char* c_compiler = std::getenv("CC");
    std::error_code ignored;
    return fmt::format("{} {} {} {} CC={}\n", HALATION_VERSION, HALATION_SYSTEM, fs::file_size(compiler, ignored),
                       fs::last_write_time(compiler, ignored).time_since_epoch().count(),
                       c_compiler != nullptr ? c_compiler : "");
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
    const std::string key = fmt::format("{}{}\n{}", version_of(compiler_path(place)), name_of(backend), bytes);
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
