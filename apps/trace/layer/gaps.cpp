// The calls that change memory or run code in ways that a replay does not repeat. Each is passed on, and named.
#include <string_view>

#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

/// What the call creates is remembered, so that it is recognised as a kernel's argument.
template <auto Entry>
void name_as_gap(const char* call, const char* reason) {
    after<Entry>([=]([[maybe_unused]] auto result, auto...) {
        if constexpr (std::is_pointer_v<decltype(result)>) {
            lasting<OpaqueObjects>().set(result, true);
        }
        report_now(Gap{call, reason});
    });
}

/// An extension's function goes straight to the driver. Those that only ask questions do no harm.
void looked_up(std::string_view call) {
    if (call.starts_with("clEnqueue") || call.starts_with("clSetKernelArg") || call.starts_with("clCreateProgram") ||
        call.starts_with("clCreateBuffer")) {
        report_now(Gap{std::string(call), "the program looked this extension up, and calls to it are not seen"});
    }
}

}  // namespace

void trace_gaps() {
    const char* const images = "a replay has no images or samplers";
    const char* const shared = "a replay has no shared virtual memory";
    const char* const graphics = "a replay has no memory shared with OpenGL or EGL";
    const char* const whole_source = "a replay builds each program in one step, from source or a binary";
#define HALATION_GAP(call, reason) name_as_gap<&Api::call>(#call, reason)
    HALATION_GAP(clCreateImage, images);
    HALATION_GAP(clCreateImage2D, images);
    HALATION_GAP(clCreateImage3D, images);
    HALATION_GAP(clCreateImageWithProperties, images);
    HALATION_GAP(clCreateSampler, images);
    HALATION_GAP(clCreateSamplerWithProperties, images);
    HALATION_GAP(clEnqueueReadImage, images);
    HALATION_GAP(clEnqueueWriteImage, images);
    HALATION_GAP(clEnqueueCopyImage, images);
    HALATION_GAP(clEnqueueFillImage, images);
    HALATION_GAP(clEnqueueMapImage, images);
    HALATION_GAP(clEnqueueCopyImageToBuffer, images);
    HALATION_GAP(clEnqueueCopyBufferToImage, images);
    HALATION_GAP(clSVMAlloc, shared);
    HALATION_GAP(clEnqueueSVMMemcpy, shared);
    HALATION_GAP(clEnqueueSVMMemFill, shared);
    HALATION_GAP(clEnqueueSVMMap, shared);
    HALATION_GAP(clEnqueueSVMUnmap, shared);
    HALATION_GAP(clSetKernelExecInfo, shared);
    HALATION_GAP(clCreateFromGLBuffer, graphics);
    HALATION_GAP(clCreateFromGLTexture, graphics);
    HALATION_GAP(clCreateFromGLTexture2D, graphics);
    HALATION_GAP(clCreateFromGLTexture3D, graphics);
    HALATION_GAP(clCreateFromGLRenderbuffer, graphics);
    HALATION_GAP(clCreateFromEGLImageKHR, graphics);
    HALATION_GAP(clEnqueueAcquireGLObjects, graphics);
    HALATION_GAP(clEnqueueAcquireEGLObjectsKHR, graphics);
    HALATION_GAP(clCreatePipe, "a replay has no pipes");
    HALATION_GAP(clEnqueueNativeKernel, "it runs the program's own code");
    HALATION_GAP(clCompileProgram, whole_source);
    HALATION_GAP(clSetProgramSpecializationConstant, whole_source);
#undef HALATION_GAP
    after<&Api::clGetExtensionFunctionAddress>([](void*, const char* name) { looked_up(name); });
    after<&Api::clGetExtensionFunctionAddressForPlatform>([](void*, auto, const char* name) { looked_up(name); });
}

}  // namespace halation::trace
