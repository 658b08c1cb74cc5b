#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "halation/device.h"

/// The part of CUDA's driver API that Halation uses. It is declared here and loaded on first use, so that neither the
/// build nor a program without a card needs anything of CUDA.
namespace halation::cuda {

using Stream = CUstream_st*;
/// A context, module, function, event or memory pool.
using Handle = void*;

/// `CUDA_MEMCPY2D`, whose two sides have the same members.
struct RowCopy {
    struct Side {
        /// `CU_MEMORYTYPE_UNIFIED`: the address says where it lies.
        static constexpr int anywhere = 4;

        std::size_t left = 0, top = 0;
        int memory_type = anywhere;
        const void *host = nullptr, *address = nullptr, *array = nullptr;
        std::size_t stride = 0;
    };
    Side from, to;
    std::size_t row_bytes, rows;
};

/// `CUmemPoolProps`, for plain memory of one device.
struct PoolProperties {
    int allocation_type = 1, handle_types = 0, location_type = 1, device = 0;
    std::uint64_t reserved[9] = {};  // NOLINT(*-avoid-c-arrays)
};

// Each returns 0 or an error code. An address on a device has the size of a pointer.
// clang-format off
#define HALATION_CUDA_FUNCTIONS(EACH)                                                                                \
    EACH(cuInit, unsigned) EACH(cuDriverGetVersion, int*) EACH(cuGetErrorString, int, const char**)                  \
    EACH(cuDeviceGetCount, int*) EACH(cuDeviceGetName, char*, int, int) EACH(cuDeviceTotalMem_v2, std::size_t*, int) \
    EACH(cuDeviceGetAttribute, int*, int, int) EACH(cuDevicePrimaryCtxRetain, Handle*, int)                          \
    EACH(cuCtxPushCurrent_v2, Handle) EACH(cuCtxPopCurrent_v2, Handle*) EACH(cuCtxGetDevice, int*)                   \
    EACH(cuModuleLoadData, Handle*, const void*) EACH(cuModuleGetFunction, Handle*, Handle, const char*)             \
    EACH(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream,       \
         void**, void**)                                                                                             \
    EACH(cuMemPoolCreate, Handle*, const PoolProperties*) EACH(cuMemPoolSetAttribute, Handle, int, void*)            \
    EACH(cuMemAllocFromPoolAsync, void**, std::size_t, Handle, Stream) EACH(cuMemFreeAsync, void*, Stream)           \
    EACH(cuMemHostAlloc, void**, std::size_t, unsigned) EACH(cuMemFreeHost, void*)                                   \
    EACH(cuMemcpyAsync, void*, const void*, std::size_t, Stream) EACH(cuMemcpy2DAsync_v2, const RowCopy*, Stream)    \
    EACH(cuPointerGetAttributes, unsigned, int*, void**, void*)                                                      \
    EACH(cuStreamCreate, Stream*, unsigned) EACH(cuStreamDestroy_v2, Stream) EACH(cuStreamSynchronize, Stream)       \
    EACH(cuStreamGetCtx, Stream, Handle*) EACH(cuStreamIsCapturing, Stream, int*)                                    \
    EACH(cuStreamWaitEvent, Stream, Handle, unsigned) EACH(cuThreadExchangeStreamCaptureMode, int*)                  \
    EACH(cuEventCreate, Handle*, unsigned) EACH(cuEventDestroy_v2, Handle) EACH(cuEventRecord, Handle, Stream)       \
    EACH(cuEventQuery, Handle) EACH(cuEventElapsedTime, float*, Handle, Handle)
// clang-format on

struct Api {
#define HALATION_MEMBER(name, ...) int (*name)(__VA_ARGS__) = nullptr;  // NOLINT(bugprone-macro-parentheses)
    HALATION_CUDA_FUNCTIONS(HALATION_MEMBER)
#undef HALATION_MEMBER
};

/// The cause and the remedy, or "" if the driver has started and has a device.
[[nodiscard]] std::string why_no_driver();
/// Throws that.
[[nodiscard]] const Api& cu();

/// Throws a device error that says what was being done.
void check(int status, std::string_view doing);

}  // namespace halation::cuda
