// The public API as three C functions, so that Python can time it in one process with OpenCV and libvips.
#include <cstdio>

#include "halation/halation.h"

namespace {

struct Planned {
    halation::Shape input;
    halation::Filter filter;
};

}  // namespace

extern "C" {

/// `type` and `backend` count the members of their enumerations. Returns null, and says why, on failure.
void* plan_filter(const char* chain, int width, int height, int channels, int type, int backend, int threads) {
    try {
        const halation::Shape shape{width, height, channels, static_cast<halation::SampleType>(type)};
        const halation::Options options{.backend = static_cast<halation::Backend>(backend), .threads = threads};
        return new Planned{shape, {halation::parse_chain(chain), shape, options}};
    } catch (const halation::Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return nullptr;
    }
}

void run_filter(const void* handle, const void* input, void* output) {
    const auto& planned = *static_cast<const Planned*>(handle);
    planned.filter.run({input, planned.input}, {output, planned.filter.output_shape()});
}

bool has_backend(int backend) {
    return halation::is_available(static_cast<halation::Backend>(backend));
}
}
