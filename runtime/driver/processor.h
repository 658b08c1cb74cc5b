#pragma once

#include "geometry.h"

/* The instructions that a kernel may use. Each set holds those before it. VNNI is the AVX-512 of Ice Lake and Zen 4,
 * which multiplies and adds four pairs of bytes at once. */
enum { halation_baseline, halation_avx2, halation_avx512, halation_vnni, halation_instruction_sets };

/* A compiled filter's second set on 64-bit Arm: NEON with the dot products of bytes. */
enum { halation_dot_product = 1 };

/* The best that this processor and its operating system run. In a virtual machine, asking takes microseconds. */
HALATION_DRIVER int halation_instruction_set(void);  // NOLINT(modernize-redundant-void-arg): this is C.
