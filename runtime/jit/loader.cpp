#include "jit/loader.h"

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>

#include "core/cache.h"
#include "driver/processor.h"
#include "jit/compiler.h"
#include "jit/hooks.h"
#include "stages/code_request.h"
#include "steps/generated.h"

// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name): Halide has some.
#define HALATION_DECLARE(result, name, parameters, arguments) extern "C" result name parameters;
HALATION_HOOKS(HALATION_DECLARE)
#undef HALATION_DECLARE
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)

namespace halation::jit {
namespace {

namespace fs = std::filesystem;

/// A shared library of generated kernels. OpenCL contexts know its programs and tables by their addresses, so it is
/// never unloaded.
class Library {
public:
    /// Threads that want the same code wait for the first, and the others do not.
    void load(const CompilerPlace& place, const std::string& target, const std::string& wanted,
              const std::string& key) {
        const std::scoped_lock lock(mutex_);
        if (handle_ != nullptr) {
            return;
        }
        // A sound entry may still not load here, as when a machine with a newer C library shares the cache.
        if (const std::string cached = read_cached("fused", key); !cached.empty() && open(cached).empty()) {
            return;
        }
        const std::string code = run_compiler(place, target, wanted);
        if (const std::string failure = open(code); !failure.empty()) {
            throw Error(Error::Kind::device, fmt::format("--jit: the compiled code cannot be loaded: {}", failure));
        }
        write_cached("fused", key, code);
    }

    template <typename Thing>
    [[nodiscard]] Thing* find(const std::string& name, void* handle = nullptr) const {
        void* const address = dlsym(handle != nullptr ? handle : handle_, name.c_str());
        if (address == nullptr) {
            throw Error(Error::Kind::device, "--jit: halation-compile is of another version than this library");
        }
        return reinterpret_cast<Thing*>(address);
    }

private:
    /// Returns why it failed, or "". The mapping keeps the file alive, so its descriptor is closed at once.
    std::string open(std::string_view code) {
        const MemoryFile file(code);
        const std::string path = file.path();
        void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        if (handle == nullptr) {
            return replaced(dlerror(), path + ": ", "");
        }
#define HALATION_SET(result, name, parameters, arguments) *find<decltype(&(name))>(#name "_hook", handle) = &(name);
        HALATION_HOOKS(HALATION_SET)
#undef HALATION_SET
        handle_ = handle;
        return "";
    }

    std::mutex mutex_;
    /// Null until it is ready.
    void* handle_ = nullptr;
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

Calls generated_calls(const Recipe& recipe, const PlanRequest& request, Plan plan, Backend backend) {
    const CompilerPlace place = recipe.jit.value_or(CompilerPlace{});
    const CodeRequest wanted = CodeRequest::of(recipe, request);
    GeneratedPlan generated(std::move(plan), backend == Backend::opencl);
    // The size is no part of the key, unless it has chosen a method.
    const std::string identity = wanted.for_any_size().bytes() + generated.fingerprint();
    const std::string target =
        std::to_string(backend == Backend::opencl ? halation_instruction_sets : instruction_set_for(backend));
    const std::string key = fmt::format("{}{}\n{}", version_of(compiler_path(place)), target, identity);
    Library& library = library_for(key);
    library.load(place, target, wanted.bytes(), key);

    std::vector<KernelCode> kernels;
    for (const std::string mark = digest(identity).substr(0, 8); kernels.size() < generated.kernels.size();) {
        const std::string name = jit_kernel_name(kernels.size());
        kernels.push_back(KernelCode::of(fmt::format("{}_{}", name, mark), library.find<int(void**)>(name + "_argv"),
                                         *library.find<const halide_filter_metadata_t*()>(name + "_metadata")()));
    }
    Calls calls{std::move(generated.plan), {}};
    for (const auto& [first, last, kernel] : generated.calls) {
        calls.calls.push_back({first, last, kernel < 0 ? KernelCode{} : kernels[kernel]});
    }
    return calls;
}

}  // namespace halation::jit
