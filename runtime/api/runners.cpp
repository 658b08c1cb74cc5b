#include "api/runners.h"

#include "core/words.h"
#include "dispatch/cpu_runner.h"
#include "opencl/opencl_runner.h"

namespace halation {

Backend resolve(Backend backend) {
    if (backend == Backend::automatic) {
        return processor_runs(Backend::avx512) ? Backend::avx512
               : processor_runs(Backend::avx2) ? Backend::avx2
                                               : Backend::cpu;
    }
    if (backend != Backend::opencl && !processor_runs(backend)) {
        throw Error(Error::Kind::device,
                    fmt::format("--backend {}: this processor or its operating system lacks those instructions; use "
                                "--backend auto",
                                name_of(backend)));
    }
    return backend;
}

std::unique_ptr<Runner> make_runner(const Plan& plan, const Options& options) {
    return make_runner(prebuilt_calls(plan, resolve(options.backend)), options);
}

std::unique_ptr<Runner> make_runner(Calls calls, const Options& options) {
    const Backend backend = resolve(options.backend);
    return backend == Backend::opencl
               ? make_opencl_runner(std::move(calls), options.device ? *options.device : Device::open())
               : make_cpu_runner(std::move(calls), backend, options.threads);
}

}  // namespace halation
