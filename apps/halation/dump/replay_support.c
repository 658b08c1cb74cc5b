/* Repeats a recorded run with plain OpenCL calls, and exits 0 only if it downloads the same bytes.
 *
 *     cc replay.c -o replay -lOpenCL && ./replay [PART OF A DEVICE'S NAME]
 *
 * It reads the programs and replay.bin from the working folder. Edit a kernel and run it again to see whether the
 * result has changed. The exit status is 1 if it has, 2 if the replay cannot run, and 3 if the same bytes came back but
 * some calls could not be repeated. The run itself is in main(), at the end. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static size_t compared_bytes;
static size_t wrong_bytes;
static size_t missing_calls;

/* A box of a buffer in bytes, rows and slices. A plain range has pitches of 0. */
struct region {
    size_t origin[3];
    size_t size[3];
    size_t row_pitch;
    size_t slice_pitch;
};
static const size_t host_origin[3];

struct region range(size_t offset, size_t bytes) {
    return (struct region){{offset, 0, 0}, {bytes, 1, 1}, 0, 0};
}

static void check(cl_int status, const char* doing) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "replay: error %d while %s\n", status, doing);
        exit(2);
    }
}

/* `*size` of 0 means the whole file, and becomes its size. The result ends with a zero byte. */
static char* read_part(const char* name, long offset, size_t* size) {
    size_t bytes = *size;
    FILE* file = fopen(name, "rb");
    if (file != NULL && bytes == 0 && fseek(file, 0, SEEK_END) == 0) {
        bytes = *size = (size_t)ftell(file);
    }
    char* part = calloc(bytes + 1, 1);
    if (file == NULL || part == NULL || fseek(file, offset, SEEK_SET) != 0 || fread(part, 1, bytes, file) != bytes) {
        fprintf(stderr, "replay: cannot read %s; run this in the dump's folder\n", name);
        exit(2);
    }
    fclose(file);
    return part;
}

/* The device with that name, or else, unless `insists`, the first there is. */
static void open_device(const char* wanted, int insists) {
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    check(clGetPlatformIDs(16, platforms, &platform_count), "looking for OpenCL platforms");
    for (cl_uint platform = 0; platform < platform_count && platform < 16; ++platform) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, 16, devices, &count);
        for (cl_uint index = 0; index < count && index < 16; ++index) {
            char name[256] = "";
            clGetDeviceInfo(devices[index], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
            if (strstr(name, wanted) != NULL || (device == NULL && !insists)) {
                device = devices[index];
            }
        }
    }
    cl_int status = CL_SUCCESS;
    check(device == NULL ? CL_DEVICE_NOT_FOUND : CL_SUCCESS, "looking for the device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating the context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "creating the queue");
}

/* An editor may have put a byte-order mark first. */
static const char* without_mark(const char* text) {
    return text + (strncmp(text, "\357\273\277", 3) == 0 ? 3 : 0);
}

/* FNV-1a of a source file, without carriage returns and the space at its end. */
static cl_uint digest_of(const char* file) {
    size_t bytes = 0;
    char* source = read_part(file, 0, &bytes);
    cl_uint hash = 2166136261U, kept = hash;
    for (const char* at = without_mark(source); *at != 0; ++at) {
        hash = *at == '\r' ? hash : (hash ^ (unsigned char)*at) * 16777619U;
        kept = strchr(" \t\r\n", *at) != NULL ? kept : hash;
    }
    free(source);
    return kept;
}

static int is_there(const char* name) {
    FILE* file = fopen(name, "rb");
    return file != NULL && fclose(file) == 0;
}

/* Of a program's two forms, the one that no longer has the digest with which it was dumped, or else the exact one. */
const char* edited_of(const char* exact, cl_uint exact_digest, const char* readable, cl_uint readable_digest) {
    if (!is_there(exact) || !is_there(readable)) {
        return is_there(readable) ? readable : exact;
    }
    if (digest_of(readable) == readable_digest) {
        return exact;
    }
    if (digest_of(exact) != exact_digest && digest_of(exact) != digest_of(readable)) {
        fprintf(stderr, "replay: %s and %s were both edited; delete the one that should not run\n", exact, readable);
        exit(2);
    }
    return readable;
}

cl_program build(const char* file, const char* options) {
    cl_int status = CL_SUCCESS;
    size_t bytes = 0;
    char* source = read_part(file, 0, &bytes);
    const char* text = without_mark(source);
    cl_program program =
        strcmp(strrchr(file, '.'), ".cl") == 0
            ? clCreateProgramWithSource(context, 1, &text, NULL, &status)
            : clCreateProgramWithBinary(context, 1, &device, &bytes, (const unsigned char**)&source, NULL, &status);
    check(status, "creating a program");
    if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        size_t size = 0;
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char* log = calloc(size + 1, 1);
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        fprintf(stderr, "replay: %s does not build\n%s\n", file, log);
        exit(2);
    }
    free(source);
    return program;
}

/* A buffer starts as zeros, so that bytes which nothing writes compare equal. */
cl_mem create_buffer(size_t bytes) {
    cl_int status = CL_SUCCESS;
    void* zeros = calloc(bytes, 1);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, zeros, &status);
    check(status, "creating a buffer");
    free(zeros);
    return buffer;
}

cl_mem create_sub_buffer(cl_mem parent, size_t origin, size_t bytes) {
    cl_int status = CL_SUCCESS;
    const cl_buffer_region part = {origin, bytes};
    cl_mem buffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &status);
    check(status, "creating a sub-buffer");
    return buffer;
}

void release(cl_mem buffer) {
    check(clReleaseMemObject(buffer), "releasing a buffer");
}

cl_kernel create_kernel(cl_program program, const char* name) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "creating a kernel");
    return kernel;
}

void set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    check(clSetKernelArg(kernel, index, size, value), "setting an argument");
}

void enqueue(cl_kernel kernel, cl_uint dimensions, const size_t* offset, const size_t* global_size,
             const size_t* local_size) {
    check(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global_size, local_size, 0, NULL, NULL),
          "launching a kernel");
}

/* `recorded_at` is where the bytes lie in replay.bin. */
void upload(cl_mem buffer, struct region to, long recorded_at) {
    size_t bytes = to.size[0] * to.size[1] * to.size[2];
    char* data = read_part("replay.bin", recorded_at, &bytes);
    check(to.row_pitch == 0 ? clEnqueueWriteBuffer(queue, buffer, CL_TRUE, to.origin[0], bytes, data, 0, NULL, NULL)
                            : clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, to.origin, host_origin, to.size,
                                                       to.row_pitch, to.slice_pitch, 0, 0, data, 0, NULL, NULL),
          "uploading");
    free(data);
}

void download_and_compare(cl_mem buffer, struct region from, long recorded_at) {
    size_t bytes = from.size[0] * from.size[1] * from.size[2];
    char* recorded = read_part("replay.bin", recorded_at, &bytes);
    char* got = malloc(bytes);
    check(from.row_pitch == 0 ? clEnqueueReadBuffer(queue, buffer, CL_TRUE, from.origin[0], bytes, got, 0, NULL, NULL)
                              : clEnqueueReadBufferRect(queue, buffer, CL_TRUE, from.origin, host_origin, from.size,
                                                        from.row_pitch, from.slice_pitch, 0, 0, got, 0, NULL, NULL),
          "downloading");
    for (size_t at = 0; at < bytes; ++at) {
        wrong_bytes += got[at] != recorded[at];
    }
    compared_bytes += bytes;
    free(got);
    free(recorded);
}

void copy(cl_mem source, struct region from, cl_mem target, struct region to) {
    check(from.row_pitch == 0
              ? clEnqueueCopyBuffer(queue, source, target, from.origin[0], to.origin[0], from.size[0], 0, NULL, NULL)
              : clEnqueueCopyBufferRect(queue, source, target, from.origin, to.origin, from.size, from.row_pitch,
                                        from.slice_pitch, to.row_pitch, to.slice_pitch, 0, NULL, NULL),
          "copying");
}

void fill(cl_mem buffer, struct region to, size_t pattern_bytes, const void* pattern) {
    check(clEnqueueFillBuffer(queue, buffer, pattern, pattern_bytes, to.origin[0], to.size[0], 0, NULL, NULL),
          "filling");
}

void not_replayed(const char* call, const char* reason) {
    fprintf(stderr, "replay: not repeated: %s: %s\n", call, reason);
    ++missing_calls;
}

static int verdict(void) {
    check(clFinish(queue), "running the kernels");
    printf("%zu of %zu bytes differ from the recorded run\n", wrong_bytes, compared_bytes);
    return wrong_bytes != 0 ? 1 : missing_calls != 0 ? 3 : 0;
}
