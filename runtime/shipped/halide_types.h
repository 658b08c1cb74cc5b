#pragma once

/* What the driver uses of Halide's runtime header, whose place this takes in a compiled library's sources. */
#include <stdint.h>

enum { halide_type_int, halide_type_uint, halide_type_float };
enum { halide_buffer_flag_device_dirty = 2, halide_error_code_out_of_memory = -11 };

struct halide_type_t {
    uint8_t code, bits;
    uint16_t lanes;
};

struct halide_dimension_t {
    int32_t min, extent, stride;
    uint32_t flags;
};

struct halide_buffer_t {
    uint64_t device;
    const struct halide_device_interface_t* device_interface;
    uint8_t* host;
    uint64_t flags;
    struct halide_type_t type;
    int32_t dimensions;
    struct halide_dimension_t* dim;
    void* padding;
};
