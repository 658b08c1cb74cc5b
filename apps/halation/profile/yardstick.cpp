#include "halation/error.h"
#include "opencl/driver.h"
#include "profile/profile.h"

namespace halation::profile {

Yardstick yardstick_of(const std::string& device) {
    using opencl::cl;
    Yardstick yardstick;
    try {
        opencl::Context context(opencl::find_device(device), nullptr);
        yardstick.compute_units =
            opencl::query<cl_uint>(cl().clGetDeviceInfo, context.device(), CL_DEVICE_MAX_COMPUTE_UNITS);
        const std::size_t bytes =
            std::min(std::size_t{context.info().is_gpu ? 256U : 32U} << 20U, context.largest_buffer());
        const gpu::OwnedBuffer source = context.create_buffer(bytes), target = context.create_buffer(bytes);
        cl_mem from = opencl::memory_of(source.get()), to = opencl::memory_of(target.get());
        cl_command_queue queue = context.first_queue();
        // Memory that was never written may all be one page of zeros.
        const cl_uint pattern = 0x01020304;
        opencl::check(cl().clEnqueueFillBuffer(queue, from, &pattern, sizeof pattern, 0, bytes, 0, nullptr, nullptr),
                      "filling a buffer");
        for (int turn = 0; turn < 4; ++turn) {
            cl_event event = nullptr;
            opencl::check(cl().clEnqueueCopyBuffer(queue, from, to, 0, 0, bytes, 0, nullptr, &event), "copying");
            const opencl::Owned<cl_event> copy(event);
            opencl::check(cl().clFinish(queue), "copying");
            if (const double milliseconds = opencl::milliseconds_of(event); milliseconds > 0) {
                yardstick.copy_gigabytes_a_second =
                    std::max(yardstick.copy_gigabytes_a_second, 2e-6 * static_cast<double>(bytes) / milliseconds);
            }
        }
    } catch (const Error&) {
        // A traced program may have had a driver that this process lacks, or have left the device no memory.
    }
    return yardstick;
}

}  // namespace halation::profile
