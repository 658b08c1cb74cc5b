// The part of the OpenCL 1.2 API that runtime/opencl uses. A wheel is built with this, since no Python package has the
// Khronos headers. tests/same_as_khronos.cpp holds it against them.
#pragma once

#include <cstddef>
#include <cstdint>

// NOLINTBEGIN: OpenCL's own names.
#define CL_SUCCESS 0
#define CL_DEVICE_NOT_AVAILABLE -2
#define CL_MEM_OBJECT_ALLOCATION_FAILURE -4
#define CL_OUT_OF_RESOURCES -5
#define CL_OUT_OF_HOST_MEMORY -6
#define CL_BUILD_PROGRAM_FAILURE -11
#define CL_INVALID_KERNEL_NAME -46
#define CL_INVALID_ARG_INDEX -49
#define CL_INVALID_ARG_SIZE -51
#define CL_INVALID_KERNEL_ARGS -52
#define CL_INVALID_WORK_GROUP_SIZE -54
#define CL_INVALID_BUFFER_SIZE -61

#define CL_FALSE 0
#define CL_TRUE 1
#define CL_DEVICE_TYPE_GPU (1 << 2)
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
#define CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE (1 << 0)
#define CL_QUEUE_PROFILING_ENABLE (1 << 1)
#define CL_MEM_READ_WRITE (1 << 0)
#define CL_MEM_ALLOC_HOST_PTR (1 << 4)
#define CL_MAP_READ (1 << 0)
#define CL_MAP_WRITE (1 << 1)

#define CL_PLATFORM_NAME 0x0902
#define CL_DEVICE_TYPE 0x1000
#define CL_DEVICE_MAX_MEM_ALLOC_SIZE 0x1010
#define CL_DEVICE_GLOBAL_MEM_SIZE 0x101F
#define CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE 0x1020
#define CL_DEVICE_MAX_CONSTANT_ARGS 0x1021
#define CL_DEVICE_LOCAL_MEM_SIZE 0x1023
#define CL_DEVICE_NAME 0x102B
#define CL_DRIVER_VERSION 0x102D
#define CL_DEVICE_VERSION 0x102F
#define CL_DEVICE_EXTENSIONS 0x1030
#define CL_DEVICE_PLATFORM 0x1031
#define CL_QUEUE_CONTEXT 0x1090
#define CL_QUEUE_DEVICE 0x1091
#define CL_QUEUE_PROPERTIES 0x1093
#define CL_MEM_SIZE 0x1102
#define CL_MEM_CONTEXT 0x1106
#define CL_PROGRAM_NUM_DEVICES 0x1162
#define CL_PROGRAM_DEVICES 0x1163
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BINARIES 0x1166
#define CL_PROGRAM_BUILD_LOG 0x1183
#define CL_KERNEL_WORK_GROUP_SIZE 0x11B0
#define CL_PROFILING_COMMAND_START 0x1282
#define CL_PROFILING_COMMAND_END 0x1283

using cl_int = std::int32_t;
using cl_uint = std::uint32_t;
using cl_ulong = std::uint64_t;
using cl_device_info = cl_uint;
using cl_program_info = cl_uint;
using cl_device_type = cl_ulong;
using cl_command_queue_properties = cl_ulong;
using cl_platform_id = struct _cl_platform_id*;
using cl_device_id = struct _cl_device_id*;
using cl_context = struct _cl_context*;
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;
using cl_program = struct _cl_program*;
using cl_kernel = struct _cl_kernel*;
using cl_event = struct _cl_event*;

// How the queries end, and the commands: where the answer goes, and the events before and after.
#define HALATION_ANSWER cl_uint, size_t, void*, size_t*
#define HALATION_EVENTS cl_uint, const cl_event*, cl_event*
// Two origins, a size, and the row and slice pitches of the buffer and of the host.
#define HALATION_RECTANGLE const size_t*, const size_t*, const size_t*, size_t, size_t, size_t, size_t

extern "C" {
cl_int clGetPlatformIDs(cl_uint, cl_platform_id*, cl_uint*);
cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id*, cl_uint*);

cl_int clGetPlatformInfo(cl_platform_id, HALATION_ANSWER);
cl_int clGetDeviceInfo(cl_device_id, HALATION_ANSWER);
cl_int clGetCommandQueueInfo(cl_command_queue, HALATION_ANSWER);
cl_int clGetMemObjectInfo(cl_mem, HALATION_ANSWER);
cl_int clGetProgramInfo(cl_program, HALATION_ANSWER);
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, HALATION_ANSWER);
cl_int clGetKernelInfo(cl_kernel, HALATION_ANSWER);
cl_int clGetKernelArgInfo(cl_kernel, cl_uint, HALATION_ANSWER);
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, HALATION_ANSWER);
cl_int clGetEventProfilingInfo(cl_event, HALATION_ANSWER);

cl_context clCreateContext(const std::intptr_t*, cl_uint, const cl_device_id*,
                           void (*)(const char*, const void*, size_t, void*), void*, cl_int*);
cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties, cl_int*);
cl_mem clCreateBuffer(cl_context, cl_ulong, size_t, void*, cl_int*);
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char**, const size_t*, cl_int*);
cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id*, const size_t*, const unsigned char**,
                                     cl_int*, cl_int*);
cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id*, const char*, void (*)(cl_program, void*), void*);
cl_kernel clCreateKernel(cl_program, const char*, cl_int*);
cl_int clCreateKernelsInProgram(cl_program, cl_uint, cl_kernel*, cl_uint*);
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void*);

cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*, const size_t*,
                              HALATION_EVENTS);
cl_int clEnqueueCopyBuffer(cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, HALATION_EVENTS);
cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, void*, HALATION_EVENTS);
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void*, HALATION_EVENTS);
cl_int clEnqueueReadBufferRect(cl_command_queue, cl_mem, cl_uint, HALATION_RECTANGLE, void*, HALATION_EVENTS);
cl_int clEnqueueWriteBufferRect(cl_command_queue, cl_mem, cl_uint, HALATION_RECTANGLE, const void*, HALATION_EVENTS);
void* clEnqueueMapBuffer(cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t, HALATION_EVENTS, cl_int*);
cl_int clEnqueueUnmapMemObject(cl_command_queue, cl_mem, void*, HALATION_EVENTS);
cl_int clFlush(cl_command_queue);
cl_int clFinish(cl_command_queue);

cl_int clRetainContext(cl_context);
cl_int clRetainCommandQueue(cl_command_queue);
cl_int clRetainMemObject(cl_mem);
cl_int clReleaseContext(cl_context);
cl_int clReleaseCommandQueue(cl_command_queue);
cl_int clReleaseMemObject(cl_mem);
cl_int clReleaseProgram(cl_program);
cl_int clReleaseKernel(cl_kernel);
cl_int clReleaseEvent(cl_event);
}
// NOLINTEND
