"""NVIDIA's NPP, from an installed CUDA toolkit."""

import ctypes
from ctypes import byref, c_float, c_int, c_short, c_size_t, c_void_p
from dataclasses import replace
from functools import partial

import numpy as np
from binding import owned, pointer
from cases import Case
from contest import Entry, stepwise_entries
from pictures import Pixels
from steps import Box, Canny, Dense, Extreme, Gaussian, Median, SobelMagnitude, Step, Unsharp
from timing import Call

from peers import Pair

# NVIDIA's names and numbers, from nppdefs.h and driver_types.h.
SUFFIXES = {"uint8": "8u", "uint16": "16u", "float32": "32f"}
BORDER_REPLICATE, MASK_3X3, MASK_5X5, FILTER_SOBEL, NORM_L2, COPY_BY_ADDRESS = 2, 200, 201, 0, 2, 4

try:
    cuda, core, filters, morphology = (ctypes.CDLL(f"lib{name}.so") for name in ("cudart", "nppc", "nppif", "nppim"))
except OSError as error:
    raise ImportError(error) from error
if cuda.cudaGetDeviceCount(byref(c_int())) != 0:
    raise ImportError("CUDA finds no device")


class StreamContext(ctypes.Structure):
    """With zeros for what newer versions append."""

    _fields_ = [
        ("stream", c_void_p),
        *((name, c_int) for name in ("device", "multiprocessors", "threads_per_multiprocessor", "threads_per_block")),
        ("shared_bytes_per_block", c_size_t),
        *((name, c_int) for name in ("capability_major", "capability_minor")),
        ("rest", c_int * 8),
    ]


def call(name: str, *arguments: object) -> None:
    if status := getattr(cuda if name.startswith("cuda") else filters, name)(*arguments):
        raise RuntimeError(f"{name} failed with {status}")


def attribute(which: int) -> int:
    value = c_int()
    call("cudaDeviceGetAttribute", byref(value), which, 0)
    return value.value


CONTEXT = StreamContext(None, 0, *map(attribute, (16, 39, 1, 8, 75, 76)))
synchronise = partial(call, "cudaDeviceSynchronize")


def version() -> str:
    core.nppGetLibVersion.restype = ctypes.POINTER(c_int * 3)
    return ".".join(map(str, core.nppGetLibVersion().contents))


def allocate(size: int) -> c_void_p:
    address = c_void_p()
    call("cudaMalloc", byref(address), c_size_t(max(size, 1)))
    return owned(address.value or 0, cuda.cudaFree)


class DeviceArray:
    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        self.shape, self.dtype = shape, dtype
        self.bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
        self.address = allocate(self.bytes)
        self.rows = self.address, self.bytes // shape[0]

    def read(self) -> Pixels:
        pixels = np.empty(self.shape, self.dtype)
        call("cudaMemcpy", pointer(pixels), self.address, c_size_t(self.bytes), COPY_BY_ADDRESS)
        return pixels

    def take(self) -> Pixels:
        pixels = self.read()
        call("cudaMemset", self.address, 0, c_size_t(self.bytes))
        return pixels


def uploaded(array: Pixels) -> DeviceArray:
    copy = DeviceArray(array.shape, array.dtype.name)
    call("cudaMemcpy", copy.address, pointer(np.ascontiguousarray(array)), c_size_t(copy.bytes), COPY_BY_ADDRESS)
    return copy


def copy_call(size: int) -> Call:
    copy = partial(call, "cudaMemcpy", allocate(size), allocate(size), c_size_t(size), COPY_BY_ADDRESS)
    return lambda: (copy(), synchronise())


def scratch(size_function: str, *arguments: object) -> c_void_p:
    size = c_int()
    call(size_function, *arguments, byref(size))
    return allocate(size.value)


def methods_for(step: Step, source: DeviceArray, target: DeviceArray) -> dict[str, Call]:
    height, width, channels = source.shape
    size, origin, side = Pair(width, height), Pair(0, 0), 2 * step.reach + 1
    window = Pair(side, side), Pair(step.reach, step.reach)
    flavour = f"{SUFFIXES[source.dtype]}_C{channels}R"
    real_weights = "" if source.dtype == "float32" else "32f"

    def bordered(
        name: str, *settings: object, start: DeviceArray = source, end: DeviceArray = target, buffer: object = None
    ) -> Call:
        images = *start.rows, size, origin, *end.rows, size
        last = (CONTEXT,) if buffer is None else (buffer, CONTEXT)
        return partial(call, f"nppiFilter{name}_{flavour}_Ctx", *images, *settings, BORDER_REPLICATE, *last)

    def on_device(weights: Pixels) -> c_void_p:
        return uploaded(weights.astype(np.float32)).address

    def rows_then_columns(taps: Pixels) -> dict[str, Call]:
        between, settings = DeviceArray(source.shape, source.dtype), (on_device(taps), side, step.reach)
        rows = bordered(f"RowBorder{real_weights}", *settings, end=between)
        columns = bordered(f"ColumnBorder{real_weights}", *settings, start=between)
        return {"FilterRowBorder, FilterColumnBorder": lambda: (rows(), columns())}

    match step:
        case Dense():
            # NPP convolves.
            return {"FilterBorder": bordered(f"Border{real_weights}", on_device(step.kernel[::-1, ::-1]), *window)}
        case Gaussian():
            methods = {"FilterGaussAdvancedBorder": bordered("GaussAdvancedBorder", side, on_device(step.taps))}
            if side == 5:
                methods["FilterGaussBorder"] = bordered("GaussBorder", MASK_5X5)
            return methods | rows_then_columns(step.taps)
        case Box():
            buffer = scratch("nppiFilterBoxBorderAdvancedGetDeviceBufferSize", size, channels)
            return {
                "FilterBoxBorder": bordered("BoxBorder", *window),
                "FilterBoxBorderAdvanced": bordered("BoxBorderAdvanced", *window, buffer=buffer),
            } | rows_then_columns(step.taps)
        case Unsharp():
            blur = c_float(step.reach), c_float(step.blur.sigma)
            buffer = scratch(f"nppiFilterUnsharpGetBufferSize_{flavour}", *blur)
            rest = *target.rows, size, *blur, c_float(1), c_float(0), BORDER_REPLICATE, buffer, CONTEXT
            name = f"nppiFilterUnsharpBorder_{flavour}_Ctx"
            return {"FilterUnsharpBorder": partial(call, name, *source.rows, origin, *rest)}
        case SobelMagnitude():
            outputs = None, 0, None, 0, *target.rows, None, 0
            arguments = *source.rows, size, origin, *outputs, size, MASK_3X3, NORM_L2, BORDER_REPLICATE, CONTEXT
            name = "nppiGradientVectorSobelBorder_8u16s_C1R_Ctx"
            return {"GradientVectorSobelBorder": partial(call, name, *arguments)}
        case Canny():
            settings = FILTER_SOBEL, MASK_3X3, c_short(step.low), c_short(step.high), NORM_L2
            buffer = scratch("nppiFilterCannyBorderGetBufferSize", size)
            return {"FilterCannyBorder": bordered("CannyBorder", *settings, buffer=buffer)}
        case Median():
            # NPP's own figure for the buffer has 32 bits, and wraps around for large windows.
            buffer = allocate(2 * source.bytes * side**2)
            # The form without a border gets one beforehand, outside the timing.
            padded = uploaded(np.pad(source.read(), [(step.reach,) * 2] * 2 + [(0, 0)], "edge"))
            inside = *padded.rows, *target.rows, size, window[0], origin, buffer, CONTEXT
            return {
                "FilterMedianBorder": bordered("MedianBorder", *window, buffer),
                "FilterMedian": partial(call, f"nppiFilterMedian_{flavour}_Ctx", *inside),
            }
        case Extreme():
            methods = {"FilterMinBorder": bordered("MinBorder", *window)}
            if side == 3:
                images = *source.rows, size, origin, *target.rows, size
                name = f"nppiErode3x3Border_{flavour}_Ctx"
                methods["Erode3x3Border"] = partial(morphology[name], *images, BORDER_REPLICATE, CONTEXT)
            return methods
    return {}


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    # Its Sobel magnitude is i16, half the bytes of our f32.
    dtype = "int16" if isinstance(case.steps[-1], SobelMagnitude) else case.output_dtype
    buffers = [uploaded(image), *(DeviceArray(image.shape, dtype) for _ in case.steps)]
    found = stepwise_entries("NPP", case, buffers, methods_for, DeviceArray.take, synchronise)
    # Its 5x5 Gaussian has fixed weights, which on noise give up to a sixth of white more or less than sigma 1.
    return [replace(entry, slack=10) if entry.method == "FilterGaussBorder" else entry for entry in found]
