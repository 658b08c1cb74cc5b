#include "processor.h"

#if defined(__x86_64__)
#include <cpuid.h>

/* Halide builds AVX2 for a Haswell, so all of that one's instructions count, and a virtual machine may hide any. The
 * compiler's checks cover the operating system's support for the registers too, but not every compiler has one for
 * F16C, MOVBE and LZCNT. */
int halation_instruction_set(void) {
    unsigned unused = 0, basic = 0, extended = 0;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
    __builtin_cpu_init();
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
          __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt") && (basic & bit_F16C) &&
          (basic & bit_MOVBE) && (extended & bit_LZCNT))) {
        return halation_baseline;
    }
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512vl"))) {
        return halation_avx2;
    }
    return __builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi") &&
                   __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512bitalg") &&
                   __builtin_cpu_supports("avx512vpopcntdq") && __builtin_cpu_supports("avx512ifma") &&
                   __builtin_cpu_supports("gfni")
               ? halation_vnni
               : halation_avx512;
}

#else

int halation_instruction_set(void) {
    return halation_baseline;
}

#endif
