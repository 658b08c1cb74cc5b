// A libOpenCL.so.1 that stands in front of a loader which takes no layers, such as the one in NVIDIA's CUDA toolkit.
// It passes each call through our layer, as a newer loader would, and then on to the real one.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "trace/environment.h"

namespace {

constexpr cl_uint entry_count = sizeof(cl_icd_dispatch) / sizeof(void*);

/// A function that the loader is too old for fails.
template <typename Result, typename... Arguments>
void find(Result (*&entry)(Arguments...), void* loader, const char* name) {
    entry = reinterpret_cast<Result (*)(Arguments...)>(loader != nullptr ? dlsym(loader, name) : nullptr);
    if (entry == nullptr) {
        entry = [](Arguments...) {
            if constexpr (std::is_integral_v<Result>) {
                return CL_INVALID_OPERATION;
            } else {
                return Result();
            }
        };
    }
}

const cl_icd_dispatch* layered_table() {
    static cl_icd_dispatch real = {};
    const char* path = std::getenv(halation::trace::loader_variable);
    void* loader = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : nullptr;
#define HALATION_FUNCTION(name) find(real.name, loader, #name);
#include "loader_functions.inc"
#undef HALATION_FUNCTION

    // Only the last layer is ours. The real loader would have ignored any others.
    const char* layers = std::getenv(halation::trace::layers_variable);
    const char* last =
        layers != nullptr && std::strrchr(layers, ':') != nullptr ? std::strrchr(layers, ':') + 1 : layers;
    void* layer = last != nullptr ? dlopen(last, RTLD_LAZY | RTLD_LOCAL) : nullptr;
    const auto start =
        reinterpret_cast<decltype(&clInitLayer)>(layer != nullptr ? dlsym(layer, "clInitLayer") : nullptr);
    const cl_icd_dispatch* layered = nullptr;
    cl_uint entries = 0;
    return start != nullptr && start(entry_count, &real, &entries, &layered) == CL_SUCCESS ? layered : &real;
}

const cl_icd_dispatch& table() {
    static const cl_icd_dispatch* const top = layered_table();
    return *top;
}

}  // namespace

// Each is an indirect function, whose resolver gives its address. That spares writing out its parameters.
using AnyFunction = void (*)();
#define HALATION_FUNCTION(name)                                                                                       \
    extern "C" AnyFunction resolve_##name() {                                                                         \
        const decltype(cl_icd_dispatch::name) pass_on = [](auto... arguments) { return table().name(arguments...); }; \
        return reinterpret_cast<AnyFunction>(pass_on);                                                                \
    }                                                                                                                 \
    extern "C" [[gnu::ifunc("resolve_" #name)]] void exported_##name() asm(#name);
#include "loader_functions.inc"
