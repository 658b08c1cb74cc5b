#include "core/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace halation {

/// Halide builds `avx2` for a Haswell, so all of that one's instructions count. The compiler's checks cover the
/// operating system's support for the registers too.
bool processor_runs(Backend backend) {
#if defined(__x86_64__)
    // In a virtual machine, each cpuid costs microseconds.
    static const bool avx2 = [] {
        unsigned unused = 0;
        unsigned basic = 0;
        unsigned extended = 0;
        __get_cpuid(1, &unused, &unused, &basic, &unused);
        __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
        __builtin_cpu_init();
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") && (basic & bit_F16C) != 0 &&
               (basic & bit_MOVBE) != 0 && (extended & bit_LZCNT) != 0;
    }();
    if (backend == Backend::avx2) {
        return avx2;
    }
    if (backend == Backend::avx512) {
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
    }
#endif
    return backend == Backend::cpu || backend == Backend::automatic;
}

bool processor_has_vnni() {
#if defined(__x86_64__)
    return processor_runs(Backend::avx512) && __builtin_cpu_supports("avx512vnni") &&
           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
           __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
           __builtin_cpu_supports("avx512ifma") && __builtin_cpu_supports("gfni");
#else
    return false;
#endif
}

}  // namespace halation
