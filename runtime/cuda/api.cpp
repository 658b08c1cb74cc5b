#include "cuda/api.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include "halation/error.h"

namespace halation::cuda {
namespace {

bool forked_after_starting = false;

struct Driver {
    Api api;
    std::string failure;
};

std::string cause_of(const Api& api, int status) {
    const char* text = nullptr;
    return fmt::format("{} (error {})", api.cuGetErrorString(status, &text) == 0 ? text : "the driver refused", status);
}

Driver start_driver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) {
        return {{}, "libcuda.so.1 cannot be loaded; install NVIDIA's driver"};
    }
    Api api;
    bool complete = true;
#define HALATION_LOAD(name, ...) \
    complete = complete && (api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name))) != nullptr;
    HALATION_CUDA_FUNCTIONS(HALATION_LOAD)
#undef HALATION_LOAD
    if (!complete) {
        return {{}, "NVIDIA's driver is older than CUDA 11.2; install a newer one"};
    }
    if (const int status = api.cuInit(0); status != 0) {
        return {{}, fmt::format("NVIDIA's driver does not start: {}; check nvidia-smi", cause_of(api, status))};
    }
    pthread_atfork(nullptr, nullptr, [] { forked_after_starting = true; });
    return {api, ""};
}

const Driver& driver() {
    static const Driver* const started = new Driver(start_driver());
    return *started;
}

}  // namespace

std::string why_no_driver() {
    return forked_after_starting ? "this process was forked from one that had started CUDA; fork first, or start a new "
                                   "process (in Python, multiprocessing's 'spawn')"
                                 : driver().failure;
}

const Api& cu() {
    if (forked_after_starting || !driver().failure.empty()) {
        throw Error(Error::Kind::device,
                    fmt::format("CUDA cannot be used: {}, or use another backend", why_no_driver()));
    }
    return driver().api;
}

void check(int status, std::string_view doing) {
    if (status != 0) {
        throw Error(Error::Kind::device, fmt::format("CUDA failed while {}: {}", doing, cause_of(cu(), status)));
    }
}

}  // namespace halation::cuda
