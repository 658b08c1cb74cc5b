#pragma once

#include "driver/geometry.h"

/* The OpenCL functions that a compiled filter calls. They are looked up at run time, so it needs neither OpenCL's
 * headers nor its library to be built. Every handle is a `void*` here. EACH(result, name, parameters) */
#define HALATION_OPENCL_FUNCTIONS(EACH)                                                                            \
    EACH(int, GetPlatformIDs, (unsigned, void**, unsigned*))                                                       \
    EACH(int, GetDeviceIDs, (void*, uint64_t, unsigned, void**, unsigned*))                                        \
    EACH(int, GetPlatformInfo, (void*, unsigned, size_t, void*, size_t*))                                          \
    EACH(int, GetDeviceInfo, (void*, unsigned, size_t, void*, size_t*))                                            \
    EACH(int, GetCommandQueueInfo, (void*, unsigned, size_t, void*, size_t*))                                      \
    EACH(int, GetMemObjectInfo, (void*, unsigned, size_t, void*, size_t*))                                         \
    EACH(int, GetProgramInfo, (void*, unsigned, size_t, void*, size_t*))                                           \
    EACH(void*, CreateContext, (const intptr_t*, unsigned, void* const*, void*, void*, int*))                      \
    EACH(void*, CreateCommandQueue, (void*, void*, uint64_t, int*))                                                \
    EACH(void*, CreateBuffer, (void*, uint64_t, size_t, const void*, int*))                                        \
    EACH(void*, CreateProgramWithSource, (void*, unsigned, const char**, const size_t*, int*))                     \
    EACH(void*, CreateProgramWithBinary, (void*, unsigned, void* const*, const size_t*, char* const*, int*, int*)) \
    EACH(int, BuildProgram, (void*, unsigned, void* const*, const char*, void*, void*))                            \
    EACH(void*, CreateKernel, (void*, const char*, int*))                                                          \
    EACH(int, SetKernelArg, (void*, unsigned, size_t, const void*))                                                \
    EACH(int, EnqueueNDRangeKernel,                                                                                \
         (void*, void*, unsigned, const size_t*, const size_t*, const size_t*, unsigned, void* const*, void**))    \
    EACH(int, EnqueueReadBuffer, (void*, void*, unsigned, size_t, size_t, void*, unsigned, void* const*, void**))  \
    EACH(int, EnqueueWriteBuffer, (void*, void*, unsigned, size_t, size_t, void*, unsigned, void* const*, void**)) \
    EACH(int, EnqueueCopyBuffer, (void*, void*, void*, size_t, size_t, size_t, unsigned, void* const*, void**))    \
    EACH(int, EnqueueBarrierWithWaitList, (void*, unsigned, void* const*, void**))                                 \
    EACH(int, Flush, (void*))                                                                                      \
    EACH(int, RetainContext, (void*))                                                                              \
    EACH(int, ReleaseContext, (void*))                                                                             \
    EACH(int, ReleaseCommandQueue, (void*))                                                                        \
    EACH(int, ReleaseMemObject, (void*))                                                                           \
    EACH(int, ReleaseProgram, (void*))                                                                             \
    EACH(int, ReleaseKernel, (void*))                                                                              \
    EACH(int, ReleaseEvent, (void*))

struct halation_opencl_api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration.
#define HALATION_POINT_TO(result, name, parameters) result(*name) parameters;
    HALATION_OPENCL_FUNCTIONS(HALATION_POINT_TO)
#undef HALATION_POINT_TO
};

/* OpenCL's numbers. */
enum {
    halation_cl_cpu = 1 << 1,
    halation_cl_gpu = 1 << 2,
    halation_cl_accelerator = 1 << 3,
    halation_cl_read_write = 1 << 0,
    halation_cl_copy_host = 1 << 5,
    halation_cl_out_of_order = 1 << 0,
    halation_cl_platform_name = 0x0902,
    halation_cl_float_config = 0x101b,
    halation_cl_constant_bytes = 0x1020,
    halation_cl_constant_arguments = 0x1021,
    halation_cl_context_platform = 0x1084,
    halation_cl_queue_context = 0x1090,
    halation_cl_queue_device = 0x1091,
    halation_cl_queue_properties = 0x1093,
    halation_cl_buffer_bytes = 0x1102,
    halation_cl_buffer_context = 0x1106,
    halation_cl_buffer_parent = 0x1107,
    halation_cl_buffer_offset = 0x1108,
    halation_cl_program_device_count = 0x1162,
    halation_cl_program_devices = 0x1163,
    halation_cl_binary_sizes = 0x1165,
    halation_cl_binaries = 0x1166,
    halation_cl_nvidia_generation = 0x4000,
    /* From -4 to this, errors are of memory. */
    halation_cl_out_of_host_memory = -6,
};

/* One call at a time goes through all that follows. Returns null without an OpenCL library, and is locked even then. */
HALATION_DRIVER const struct halation_opencl_api* halation_lock_opencl(void);
HALATION_DRIVER void halation_unlock_opencl(void);

/* The first GPU, or else the first device, among those that Halide's environment variables allow. Null for none. */
HALATION_DRIVER void* halation_choose_device(const struct halation_opencl_api* cl, void** platform);
