// A compiled filter on a caller's OpenCL queue and buffers.
#include <fmt/format.h>

#include "support/folder.h"

namespace halation::testing {
namespace {

/// Each result is compared with that of the filter on the CPU. `check` names the line that fails.
constexpr std::string_view caller_support = R"(#define CL_TARGET_OPENCL_VERSION 120
    #include <CL/cl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include "f.h"
    #define check(truth) ((truth) || (fprintf(stderr, "failed: %s", #truth), exit(1), 0))
    enum { width = 157, height = 83, stride = 163, bytes = stride * (height - 1) + width };
    static uint8_t in[bytes], expected[bytes], out[bytes];
    static cl_device_id device;
    static cl_context open_context(void) {
        cl_platform_id platform;
        check(clGetPlatformIDs(1, &platform, NULL) == 0 && clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == 0);
        return clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    }
    static void expect(float sigma) {
        for (int index = 0; index < bytes; ++index) expected[index] = in[index] = (index * index >> 7) % 200 + index % 31;
        check(f(in, stride, expected, stride, width, height, sigma) == 0);
    }
    static cl_mem upload(cl_context context) { return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, in, NULL); }
    static int holds_expected(cl_command_queue queue, cl_mem buffer) {
        clFinish(queue);
        return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, out, 0, NULL, NULL) == 0 && !memcmp(out, expected, bytes);
    }
)";

class Queues : public InFolder {
protected:
    void build(const std::string& stages, const std::string& main) const {
        save("p.txt", "param s = 1 within 0.5..2\nout = in | " + stages);
        save("main.c", fmt::format("{} int main(void) {{ {} return 0; }}", caller_support, main));
        succeed(
            "halation compile @p.txt --name f --out-dir . --channels 1 --type u8 --backend cpu,opencl --shared; "
            "cc main.c libf.a -lOpenCL -lpthread -ldl -lm");
    }
};

TEST_F(Queues, WorkGoesOnAnyQueueAndIsNotWaitedFor) {
    build("edges --sigma $s --low 20 --high 90", R"(
        for (int turn = 0; turn < 6; ++turn) {
            const cl_context context = open_context();
            const cl_command_queue queues[] = {clCreateCommandQueue(context, device, 0, NULL),
                clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL)};
            expect(0.5f + 0.25f * turn);
            const cl_mem from = upload(context), to = upload(context), both = upload(context);
            cl_event gate = clCreateUserEvent(context, NULL);
            check(clEnqueueBarrierWithWaitList(queues[0], 1, &gate, NULL) == 0);
            check(f_opencl_enqueue(queues[0], from, stride, to, stride, width, height, 0.5f + 0.25f * turn) == 0);
            check(f_opencl_enqueue(queues[1], both, stride, both, stride, width, height, 0.5f + 0.25f * turn) == 0);
            clSetUserEventStatus(gate, CL_COMPLETE);
            check(holds_expected(queues[0], to) && holds_expected(queues[1], both));
        })");
    succeed("timeout 300 ./a.out");
}

TEST_F(Queues, AWrongBufferGetsACodeAndReleasingLetsGoOfTheContext) {
    build("blur --sigma $s", R"(
        const cl_context context = open_context();
        const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        const cl_mem from = upload(context), to = upload(context), foreign = upload(open_context());
        cl_uint before, after;
        clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof before, &before, NULL);
        check(f_opencl_enqueue(queue, from, stride, to, stride, width, height + 1, 1) == F_ERROR_BUFFER);
        check(f_opencl_enqueue(queue, from, stride, foreign, stride, width, height, 1) == F_ERROR_BUFFER);
        check(f_opencl_enqueue(queue, from, -stride, to, stride, width, height, 1) == F_ERROR_STRIDE);
        check(f_opencl_enqueue(queue, from, stride, to, stride, width, height, 3) == F_ERROR_PARAM);
        check(f_opencl_enqueue(NULL, from, stride, to, stride, width, height, 1) == F_ERROR_POINTER);
        check(holds_expected(queue, to));
        f_opencl_release();
        clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof after, &after, NULL);
        check(before == after);
        setenv("HL_OCL_PLATFORM_NAME", "nowhere", 1);
        check(f_opencl(in, stride, out, stride, width, height, 1) == F_ERROR_NO_DEVICE);)");
    succeed("./a.out");
}

TEST_F(Queues, LaterCallsMakeNoBuffersAndALibraryUnloads) {
    save("count.c", R"(#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <string.h>
        int made;
        static void* (*create)(void*, unsigned long, size_t, void*, int*);
        static void* counting(void* context, unsigned long flags, size_t bytes, void* host, int* code) {
            return ++made, create(context, flags, bytes, host, code);
        }
        void* __real_dlsym(void*, const char*);
        void* __wrap_dlsym(void* library, const char* name) {
            void* const found = __real_dlsym(library, name);
            return strcmp(name, "clCreateBuffer") == 0 ? (create = found, counting) : found;
        })");
    save("more.c", R"(#include <dlfcn.h>
        #include <stdio.h>
        #include "f.h"
        extern int made;
        static uint8_t in[64 * 64] = {255}, out[64 * 64];
        int main(void) {
            const int status = f_opencl(in, 64, out, 64, 64, 64, 1), first = made;
            for (int turn = 0; turn < 100; ++turn) f_opencl(in, 64, out, 64, 64, 64, 1);
            void* const library = dlopen("./libf.so", RTLD_NOW);
            const int other = ((__typeof__(f)*)dlsym(library, "f_opencl"))(in, 64, out, 64, 64, 64, 2) || dlclose(library);
            printf("%d %d %d %d %d", status, first >= 3, made - first, other, f_opencl(in, 64, out, 64, 64, 64, 1));
        })");
    build("blur --sigma $s | median --size 5", "");
    EXPECT_EQ(succeed("cc more.c count.c libf.a -Wl,--wrap=dlsym -lm; ./a.out").out, "0 1 0 0 0");
}

}  // namespace
}  // namespace halation::testing
