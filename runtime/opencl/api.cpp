#include "opencl/api.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include <optional>

#include "halation/error.h"

namespace halation::opencl {
namespace {

bool forked_after_loading = false;

std::optional<Api> load() {
    // A loader that is already in the process wins, which is how Oclgrind steps in.
    void* library =
        dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr ? RTLD_DEFAULT : dlopen("libOpenCL.so.1", RTLD_NOW);
    Api api;
    bool complete = true;
#define HALATION_LOAD(name) \
    complete = complete && (api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name))) != nullptr;
    HALATION_OPENCL_FUNCTIONS(HALATION_LOAD)
#undef HALATION_LOAD
    if (complete) {
        pthread_atfork(nullptr, nullptr, [] { forked_after_loading = true; });
    }
    return complete ? std::optional(api) : std::nullopt;
}

std::string_view cause_of(cl_int status) {
    switch (status) {
        case CL_MEM_OBJECT_ALLOCATION_FAILURE:
        case CL_OUT_OF_RESOURCES:
            return "the device is out of memory or resources";
        case CL_OUT_OF_HOST_MEMORY:
            return "out of host memory";
        case CL_INVALID_BUFFER_SIZE:
            return "the buffer is larger than the device allows";
        case CL_DEVICE_NOT_AVAILABLE:
            return "the device is not available";
        case CL_INVALID_KERNEL_NAME:
            return "the program has no such kernel";
        case CL_INVALID_ARG_INDEX:
        case CL_INVALID_ARG_SIZE:
        case CL_INVALID_KERNEL_ARGS:
            return "the kernel's arguments are not those that the pipeline passes";
        case CL_INVALID_WORK_GROUP_SIZE:
            return "the work-group is larger than the device allows";
        default:
            return "the driver refused";
    }
}

}  // namespace

Api* loaded_api() {
    static std::optional<Api> api = load();
    return api ? &*api : nullptr;
}

bool is_lost_to_fork() {
    return forked_after_loading;
}

const Api& cl() {
    if (is_lost_to_fork()) {
        throw Error(Error::Kind::device,
                    "OpenCL cannot be used after a fork from a process that had started it; fork first, start a new "
                    "process (in Python, multiprocessing's 'spawn'), or use a CPU backend");
    }
    const Api* api = loaded_api();
    if (api == nullptr) {
        throw Error(Error::Kind::device, "OpenCL is not installed: libOpenCL.so.1 cannot be loaded");
    }
    return *api;
}

void check(cl_int status, std::string_view doing) {
    if (status != CL_SUCCESS) {
        throw Error(Error::Kind::device,
                    fmt::format("OpenCL failed while {}: {} (error {})", doing, cause_of(status), status));
    }
}

}  // namespace halation::opencl
