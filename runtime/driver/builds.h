#pragma once

#include "geometry.h"

/* How OpenCL programs are built, by the library and by compiled filters alike. */

enum { halation_options_bytes = 256 };

/* What `clGetDeviceInfo` says. */
struct halation_device_facts {
    uint64_t constant_bytes, float_config;
    uint32_t constant_arguments;
    /* The major part of an NVIDIA card's compute capability, and else 0. */
    uint32_t nvidia_generation;
};

HALATION_DRIVER void halation_build_options(const struct halation_device_facts* facts,
                                            char options[halation_options_bytes]);

/* NVIDIA's binaries are PTX text. Its assembler (driver 580, from Hopper on) drops a negation where it merges two
 * minima or maxima into one instruction. This writes the text again, so that what these take is subtracted from a zero
 * that the assembler does not know of. Returns the length, and with a null `safe` only that. */
HALATION_DRIVER size_t halation_safe_ptx(const char* ptx, size_t length, char* safe);
