#include "processor.h"

#if defined(__x86_64__)
#include <cpuid.h>

static int halation_has_all(unsigned bits, unsigned wanted) {
    return (bits & wanted) == wanted;
}

/* Halide builds AVX2 for a Haswell, so all of that one's instructions count, and a virtual machine may hide any. The
 * compiler's own checks would need its support library. */
int halation_instruction_set(void) {
    /* The registers that the operating system saves: those of SSE and AVX, and the three kinds of AVX-512. */
    enum { avx_state = 0x06, avx512_state = 0xe6 };
    unsigned unused = 0, basic = 0, extended = 0, later = 0, latest = 0, state = 0;
    __get_cpuid(1, &unused, &unused, &basic, &unused);
    if (!halation_has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE | bit_POPCNT)) {
        return halation_baseline;
    }
    __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
    __get_cpuid_count(7, 0, &unused, &later, &latest, &unused);
    __asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
    if (!halation_has_all(state, avx_state) || !halation_has_all(later, bit_AVX2 | bit_BMI | bit_BMI2) ||
        !halation_has_all(extended, bit_LZCNT)) {
        return halation_baseline;
    }
    if (!halation_has_all(state, avx512_state) ||
        !halation_has_all(later, bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) {
        return halation_avx2;
    }
    return halation_has_all(later, bit_AVX512IFMA) &&
                   halation_has_all(latest, bit_AVX512VNNI | bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG |
                                                bit_AVX512VPOPCNTDQ | bit_GFNI)
               ? halation_vnni
               : halation_avx512;
}

#else

int halation_instruction_set(void) {
    return halation_baseline;
}

#endif
