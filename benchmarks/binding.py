"""Calls Halation's public API through binding.cpp."""

import ctypes
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pictures import Pixels
from timing import Call

BUILD = Path(__file__).resolve().parent.parent / "build"
HALATION = BUILD / "bin" / "halation"
BACKENDS = ["auto", "cpu", "avx2", "avx512", "opencl", "cuda"]
TYPES = ["uint8", "uint16", "int16", "int32", "float32"]

library = ctypes.CDLL(str(BUILD / "benchmarks" / "libbinding.so"))


def stop_on_failure(result: Any, *_: object) -> Any:  # noqa: ANN401
    """The binding has printed the reason."""
    if not result:
        raise SystemExit(1)
    return result


for result_type, names in {
    ctypes.c_void_p: "plan_filter make_resident pinned_input pinned_output",
    ctypes.c_bool: "run_filter upload run_on_device download",
    ctypes.c_char_p: "device_name driver_version",
}.items():
    for name in names.split():
        getattr(library, name).restype = result_type
        getattr(library, name).errcheck = stop_on_failure
library.has_backend.restype = ctypes.c_bool
library.last_build_ms.restype = library.last_kernel_ms.restype = ctypes.c_double


def has_backend(name: str) -> bool:
    return bool(library.has_backend(BACKENDS.index(name)))


def pointer(array: Pixels) -> ctypes.c_void_p:
    """Keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


def owned(address: int, free: Callable[[ctypes.c_void_p], object]) -> ctypes.c_void_p:
    """A pointer that calls `free` when the last reference to it goes."""
    handle = ctypes.c_void_p(address)
    weakref.finalize(handle, free, ctypes.c_void_p(address))
    return handle


def plan(chain: str, image: Pixels, output_dtype: str, backend: str, threads: int, jit: bool) -> ctypes.c_void_p:
    height, width, channels = image.shape
    types = TYPES.index(image.dtype.name), TYPES.index(output_dtype)
    how = BACKENDS.index(backend), threads, jit
    address = library.plan_filter(chain.encode(), width, height, channels, *types, *how)
    return owned(address, library.free_filter)


def halation(
    chain: str, image: Pixels, out: Pixels, backend: str = "auto", threads: int = 1, jit: bool = False
) -> Call:
    """Plans now, and runs when the result is called."""
    planned = plan(chain, image, out.dtype.name, backend, threads, jit)
    return partial(library.run_filter, planned, pointer(image), pointer(out))


class Resident:
    """A filter with its input uploaded to a backend's default device. Each call returns when its work is complete."""

    def __init__(
        self,
        chain: str,
        image: Pixels,
        output_dtype: str,
        jit: bool = False,
        output_shape: tuple[int, ...] = (),
        backend: str = "opencl",
    ) -> None:
        planned = plan(chain, image, output_dtype, backend, 0, jit)
        self.handle = owned(library.make_resident(planned), library.free_resident)
        self.input = self.pinned(library.pinned_input(self.handle), image.shape, image.dtype.name)
        self.output = self.pinned(library.pinned_output(self.handle), output_shape or image.shape, output_dtype)
        self.upload = partial(library.upload, self.handle)
        self.run = partial(library.run_on_device, self.handle)
        self.download = partial(library.download, self.handle)
        self.run_host_to_host = partial(library.run_filter, planned, pointer(self.input), pointer(self.output))
        self.input[:] = image
        self.upload()

    @staticmethod
    def pinned(address: int, shape: tuple[int, ...], dtype: str) -> Pixels:
        samples = ctypes.cast(address, ctypes.POINTER(np.ctypeslib.as_ctypes_type(dtype)))
        return np.ctypeslib.as_array(samples, shape)

    def result(self) -> Pixels:
        self.download()
        return self.output.copy()

    def last_build_ms(self) -> float:
        return float(library.last_build_ms(self.handle))

    def last_kernel_ms(self) -> float:
        return float(library.last_kernel_ms(self.handle))
