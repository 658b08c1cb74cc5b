// The public API as C functions, so that Python can time it in one process with its peers.
#include <cstdio>
#include <exception>

#include "halation/halation.h"

namespace {

using namespace halation;

struct Planned {
    Shape input;
    Filter filter;
};

/// A filter's input and output on its default device, and their counterparts in page-locked host memory.
struct Resident {
    Filter filter;
    Image input;
    Image output;
    DeviceImage device_input;
    DeviceImage device_output;
    Report report = {};
};

/// No exception may reach Python. On failure this says why, and returns null or false.
template <typename Work>
auto guarded(const Work& work) -> decltype(work()) {
    try {
        return work();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return {};
    }
}

template <typename Work>
bool succeeds(const Work& work) {
    return guarded([&] {
        work();
        return true;
    });
}

}  // namespace

extern "C" {

/// The types and `backend` count the members of their enumerations.
Planned* plan_filter(const char* chain, int width, int height, int channels, int input_type, int output_type,
                     int backend, int threads, bool jit) {
    return guarded([&] {
        const Shape shape{width, height, channels, static_cast<SampleType>(input_type)};
        const Options options{
            .backend = static_cast<Backend>(backend), .threads = threads, .type = static_cast<SampleType>(output_type)};
        return new Planned{shape, Pipeline(chain, {.jit = jit}).plan(shape, options)};
    });
}

void free_filter(const Planned* planned) {
    delete planned;
}

bool run_filter(const Planned* planned, const void* input, void* output) {
    return succeeds([&] { planned->filter.run({input, planned->input}, {output, planned->filter.output_shape()}); });
}

bool has_backend(int backend) {
    return is_available(static_cast<Backend>(backend));
}

const char* device_name() {
    return guarded([] { return Device::open().info().name.c_str(); });
}

const char* driver_version() {
    return guarded([] { return Device::open().info().driver_version.c_str(); });
}

Resident* make_resident(const Planned* planned) {
    return guarded([&] {
        const Device device = planned->filter.backend() == Backend::cuda ? Device::open_cuda() : Device::open();
        const Shape output = planned->filter.output_shape();
        return new Resident{planned->filter, device.pinned_image(planned->input), device.pinned_image(output),
                            DeviceImage(device, planned->input), DeviceImage(device, output)};
    });
}

void free_resident(const Resident* resident) {
    delete resident;
}

void* pinned_input(Resident* resident) {
    return resident->input.data();
}

void* pinned_output(Resident* resident) {
    return resident->output.data();
}

bool upload(Resident* resident) {
    return succeeds([&] { resident->device_input.upload(resident->input.view()); });
}

bool run_on_device(Resident* resident) {
    return succeeds([&] { resident->report = resident->filter.run(resident->device_input, resident->device_output); });
}

bool download(Resident* resident) {
    return succeeds([&] { resident->device_output.download(resident->output.view()); });
}

double last_build_ms(const Resident* resident) {
    return resident->report.build_ms;
}

double last_kernel_ms(const Resident* resident) {
    return resident->report.kernel_ms;
}
}
