// The two functions by which the OpenCL loader takes a layer in.
#include "trace/layer/layer.h"

#include <algorithm>
#include <cstring>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetLayerInfo(cl_layer_info what, std::size_t room, void* answer, std::size_t* size) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (what != CL_LAYER_API_VERSION || (answer != nullptr && room < sizeof version)) {
        return CL_INVALID_VALUE;
    }
    if (answer != nullptr) {
        std::memcpy(answer, &version, sizeof version);
    }
    if (size != nullptr) {
        *size = sizeof version;
    }
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries, const cl_icd_dispatch** own) {
    using namespace halation::trace;
    // A second loader in the same process would send the first one's calls to its own drivers.
    if (driver.clGetPlatformIDs != nullptr) {
        report_now(Gap{"clInitLayer", "the process has a second OpenCL loader, whose calls are not seen"});
        return CL_INVALID_OPERATION;
    }
    if (new_id() == 0) {
        return CL_INVALID_OPERATION;
    }
    *own_entries = std::min<cl_uint>(entries, sizeof table / sizeof(void*));
    std::memcpy(&driver, target, *own_entries * sizeof(void*));
    table = driver;
    trace_queues();
    trace_memory();
    trace_kernels();
    trace_gaps();
    *own = &table;
    return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
