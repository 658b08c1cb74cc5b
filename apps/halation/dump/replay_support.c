/* Repeats a run of Halation with plain OpenCL calls, and exits 0 only if it downloads the same bytes.
 *
 *     cc replay.c -o replay -lOpenCL && ./replay [PART OF A DEVICE'S NAME]
 *
 * It reads the .cl files and replay.bin from the working folder. Edit a kernel and run it again to see whether the
 * result has changed. The run itself is in main(), at the end. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static int differences;

static void check(cl_int status, const char* doing) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "replay: error %d while %s\n", status, doing);
        exit(2);
    }
}

/* `bytes` of 0 means the whole file. The result ends with a zero byte. */
static char* read_part(const char* name, long offset, size_t bytes) {
    FILE* file = fopen(name, "rb");
    if (file != NULL && bytes == 0 && fseek(file, 0, SEEK_END) == 0) {
        bytes = (size_t)ftell(file);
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

static cl_program build(const char* file, const char* options) {
    cl_int status = CL_SUCCESS;
    char* source = read_part(file, 0, 0);
    cl_program program = clCreateProgramWithSource(context, 1, (const char**)&source, NULL, &status);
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

static cl_mem create_buffer(size_t bytes) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(status, "creating a buffer");
    return buffer;
}

static cl_kernel create_kernel(cl_program program, const char* name) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, "creating a kernel");
    return kernel;
}

static void set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
    check(clSetKernelArg(kernel, index, size, value), "setting an argument");
}

static void enqueue(cl_kernel kernel, const size_t global_size[3], const size_t local_size[3]) {
    check(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global_size, local_size, 0, NULL, NULL), "launching a kernel");
    clReleaseKernel(kernel);
}

static void upload(cl_mem buffer, long offset, size_t bytes) {
    char* data = read_part("replay.bin", offset, bytes);
    check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL), "uploading");
    free(data);
}

static void download_and_compare(cl_mem buffer, long offset, size_t bytes) {
    char* recorded = read_part("replay.bin", offset, bytes);
    char* got = malloc(bytes);
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, got, 0, NULL, NULL), "downloading");
    size_t wrong = 0;
    for (size_t at = 0; at < bytes; ++at) {
        wrong += got[at] != recorded[at];
    }
    printf("%zu of %zu bytes differ from the recorded run\n", wrong, bytes);
    differences |= wrong != 0;
    free(got);
    free(recorded);
}
