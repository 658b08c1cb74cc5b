#pragma once

/* The functions of Halide's runtime that libhalation replaces. It exports none of them, so fused code reaches each
   through a pointer called NAME_hook, which is set when the code is loaded. Both C and C++ read this list.
   HOOK(result, name, parameters, arguments) */
#define HALATION_HOOKS(HOOK)                                                                                           \
    HOOK(void, halide_error, (void* context, const char* message), (context, message))                                 \
    HOOK(void*, halide_malloc, (void* context, size_t bytes), (context, bytes))                                        \
    HOOK(void, halide_free, (void* context, void* block), (context, block))                                            \
    HOOK(const struct halide_device_interface_t*, halide_opencl_device_interface, (void), ())                          \
    HOOK(int, halide_opencl_initialize_kernels, (void* context, void** state, const char* source, int size),           \
         (context, state, source, size))                                                                               \
    HOOK(void, halide_opencl_finalize_kernels, (void* context, void* state), (context, state))                         \
    HOOK(int, halide_opencl_run,                                                                                       \
         (void* context, void* state, const char* kernel, int groups_x, int groups_y, int groups_z, int items_x,       \
          int items_y, int items_z, int local_bytes, const size_t* sizes, void** values, const int8_t* is_buffer),     \
         (context, state, kernel, groups_x, groups_y, groups_z, items_x, items_y, items_z, local_bytes, sizes, values, \
          is_buffer))                                                                                                  \
    HOOK(int, halide_device_malloc,                                                                                    \
         (void* context, struct halide_buffer_t* buffer, const struct halide_device_interface_t* device_interface),    \
         (context, buffer, device_interface))                                                                          \
    HOOK(int, halide_copy_to_device,                                                                                   \
         (void* context, struct halide_buffer_t* buffer, const struct halide_device_interface_t* device_interface),    \
         (context, buffer, device_interface))                                                                          \
    HOOK(int, halide_device_free, (void* context, struct halide_buffer_t* buffer), (context, buffer))                  \
    HOOK(void, halide_device_free_as_destructor, (void* context, void* buffer), (context, buffer))
