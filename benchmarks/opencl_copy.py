"""A copy between two buffers of an OpenCL device, which is the floor for any filter there."""

import ctypes
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p

from binding import owned
from timing import Call

DEVICE_TYPE_ALL = c_uint64(0xFFFFFFFF)
DEVICE_NAME = 0x102B
PLATFORM_NAME = 0x0902
MEM_READ_WRITE = c_uint64(1)


class OpenClCopies:
    def __init__(self, device_name: str) -> None:
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        for create in (self.cl.clCreateContext, self.cl.clCreateCommandQueue, self.cl.clCreateBuffer):
            create.restype = c_void_p
        device = self.find(device_name)
        self.context = c_void_p(self.cl.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(self.context, device, c_uint64(0), None))

    def find(self, device_name: str) -> c_void_p:
        platforms, devices, count = (c_void_p * 64)(), (c_void_p * 64)(), c_uint()
        name = ctypes.create_string_buffer(1024)
        self.cl.clGetPlatformIDs(len(platforms), platforms, byref(count))
        for platform in platforms[: count.value]:
            if self.cl.clGetDeviceIDs(c_void_p(platform), DEVICE_TYPE_ALL, len(devices), devices, byref(count)) == 0:
                for device in map(c_void_p, devices[: count.value]):
                    self.cl.clGetDeviceInfo(device, DEVICE_NAME, c_size_t(len(name)), name, None)
                    if name.value.decode().strip() == device_name.strip():
                        self.cl.clGetPlatformInfo(c_void_p(platform), PLATFORM_NAME, c_size_t(len(name)), name, None)
                        self.platform_name = name.value.decode()
                        return device
        raise LookupError(device_name)

    def call_for(self, size: int) -> Call:
        source, target = (
            owned(
                self.cl.clCreateBuffer(self.context, MEM_READ_WRITE, c_size_t(size), None, None),
                self.cl.clReleaseMemObject,
            )
            for _ in range(2)
        )
        start, length = c_size_t(0), c_size_t(size)
        # A buffer that was never written may have no memory of its own yet.
        self.cl.clEnqueueFillBuffer(self.queue, source, b"x", c_size_t(1), start, length, 0, None, None)

        def copy() -> None:
            status = self.cl.clEnqueueCopyBuffer(self.queue, source, target, start, start, length, 0, None, None)
            if status or self.cl.clFinish(self.queue):
                raise RuntimeError(f"copying on the device failed with {status}")

        return copy
