"""Arrays on a CUDA device, and what their own library does for them: memory, the stream and other types."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from halation import _native
from halation._arrays import SAMPLE_TYPES, Array

# DLPack's numbers for device memory and managed memory, and for the default stream.
_CUDA_MEMORY = (2, 13)
_DEFAULT_STREAM = 1


class Placed(NamedTuple):
    """Where an array's samples lie. Strides are in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]

    def layout(self, axes: str) -> tuple[_native.SampleType, str, tuple[int, ...], tuple[int, ...]]:
        return SAMPLE_TYPES[self.dtype], axes, self.shape, self.strides


class Library:
    """Any that has DLPack and the array API, such as JAX. Its streams are not known, so a call waits for its work."""

    def __init__(self, array: Any, device: int) -> None:
        self.device = device
        self.own_device = array.device
        self.functions = array.__array_namespace__()
        self._held: list[Any] = []

    def owns(self, array: Any) -> bool:
        return hasattr(array, "__array_namespace__") and array.__array_namespace__() is self.functions

    def dtype_of(self, array: Any) -> np.dtype[Any]:
        """float32 stands for a float that NumPy lacks, such as bfloat16."""
        name = str(array.dtype).rpartition(".")[2]
        return np.dtype(np.float32 if name.startswith(("bfloat", "float8")) else name)

    def own_type(self, dtype: np.dtype[Any]) -> Any:
        return getattr(self.functions, dtype.name)

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
        return self.functions.empty(tuple(shape), dtype=self.own_type(dtype), device=self.own_device)

    def cast(self, array: Any, own_type: Any) -> Any:
        return array if array.dtype == own_type else self.functions.astype(array, own_type)

    def packed(self, array: Any) -> Any:
        """In C order."""
        return self.functions.reshape(self.functions.reshape(array, (-1,)), array.shape)

    def to_host(self, array: Any) -> Array:
        return np.asarray(array)

    def from_host(self, array: Array) -> Any:
        return self.functions.asarray(array, device=self.own_device)

    def place(self, array: Any) -> Placed:
        self._held.append(unpacked := _native.Unpacked(array.__dlpack__(stream=_DEFAULT_STREAM)))
        dtype = self.dtype_of(array)
        return Placed(unpacked.address, array.shape, tuple(each * dtype.itemsize for each in unpacked.strides), dtype)

    def allocate(self, size: int) -> tuple[Any, int]:
        block = self.empty([size], np.dtype(np.uint8))
        return block, self.place(block).address

    def run(self, bound: _native.BoundFilter, addresses: list[int]) -> None:
        try:
            bound.enqueue(addresses, _DEFAULT_STREAM, self.allocate)
        finally:
            _native.wait_for_default_stream(self.device)

    def is_writable(self, array: Any) -> bool:
        return False

    def adopted(self, array: Any, name: str) -> Any:
        """Another array of the same call, as one of this library."""
        if device_of(array) != self.device:
            raise ValueError(f"{name} must lie on the CUDA device {self.device}, as the first array of the call does")
        return array if self.owns(array) else self.functions.from_dlpack(array)

    def as_type(self, array: Any, dtype: np.dtype[Any]) -> Any:
        return self.cast(array, self.own_type(dtype))

    def stored(self, result: Any, dtype: np.dtype[Any]) -> Any:
        """As `store` has it: an integer is rounded half up and saturated, and NaN becomes 0."""
        own, functions = self.dtype_of(result), self.functions
        if dtype.kind not in "iu" or np.can_cast(own, dtype):
            return self.as_type(result, dtype)
        limits = np.iinfo(dtype)
        if own.kind != "f":
            return self.as_type(
                result.clip(max(limits.min, np.iinfo(own).min), min(limits.max, np.iinfo(own).max)), dtype
            )
        whole = functions.floor(functions.nan_to_num(result))
        whole = whole + (result - whole >= 0.5)
        is_above = whole >= float(limits.max)
        within = self.as_type(functions.where(is_above, 0, whole).clip(float(limits.min), None), dtype)
        return functions.where(is_above, limits.max, within)

    def fits_double(self, array: Any) -> bool:
        """It waits for the device, but only for 64-bit integers."""
        dtype = self.dtype_of(array)
        is_wide = dtype.kind in "iu" and dtype.itemsize == 8 and 0 not in array.shape
        return not is_wide or float(abs(self.as_type(array, np.dtype(np.float64))).max()) < 2**53


class CuPy(Library):
    def __init__(self, array: Any, device: int) -> None:
        self.device, self.own_device, self.functions = device, array.device, sys.modules["cupy"]

    def owns(self, array: Any) -> bool:
        return isinstance(array, self.functions.ndarray)

    def dtype_of(self, array: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype if dtype.kind != "V" else np.dtype(np.float32)

    def own_type(self, dtype: np.dtype[Any]) -> Any:
        return dtype

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
        with self.own_device:
            return self.functions.empty(shape, dtype)

    def cast(self, array: Any, own_type: Any) -> Any:
        return array if array.dtype == own_type else array.astype(own_type)

    def packed(self, array: Any) -> Any:
        return array if array.flags.c_contiguous else array.copy()

    def to_host(self, array: Any) -> Array:
        return np.asarray(array.get())

    def from_host(self, array: Array) -> Any:
        with self.own_device:
            return self.functions.asarray(array)

    def place(self, array: Any) -> Placed:
        return Placed(array.data.ptr, array.shape, array.strides, array.dtype)

    def allocate(self, size: int) -> tuple[Any, int]:
        with self.own_device:
            block = self.functions.cuda.alloc(size)
        return block, block.ptr

    def run(self, bound: _native.BoundFilter, addresses: list[int]) -> None:
        bound.enqueue(addresses, self.functions.cuda.get_current_stream(self.device).ptr, self.allocate)

    def is_writable(self, array: Any) -> bool:
        return True


class PyTorch(Library):
    def __init__(self, array: Any, device: int) -> None:
        self.device, self.own_device, self.functions = device, array.device, sys.modules["torch"]

    def owns(self, array: Any) -> bool:
        return isinstance(array, self.functions.Tensor)

    def adopted(self, array: Any, name: str) -> Any:
        tensor = super().adopted(array, name)
        if tensor.requires_grad and self.functions.is_grad_enabled():
            raise RuntimeError(f"{name} requires a gradient; use halation.torch.Filter, or detach it")
        return tensor.resolve_neg()

    def cast(self, array: Any, own_type: Any) -> Any:
        return array if array.dtype == own_type else array.to(own_type)

    def packed(self, array: Any) -> Any:
        return array.contiguous()

    def to_host(self, array: Any) -> Array:
        return np.asarray(self.as_type(array.detach(), self.dtype_of(array)).cpu())

    def place(self, array: Any) -> Placed:
        size = array.element_size()
        strides = tuple([each * size for each in array.stride()])
        return Placed(array.data_ptr(), tuple(array.shape), strides, self.dtype_of(array))

    def allocate(self, size: int) -> tuple[Any, int]:
        block = self.functions.empty(size, dtype=self.functions.uint8, device=self.own_device)
        return block, block.data_ptr()

    def run(self, bound: _native.BoundFilter, addresses: list[int]) -> None:
        # The public way to the stream takes as long as a launch. PyTorch's own compiler asks as this does.
        bound.enqueue(addresses, self.functions._C._cuda_getCurrentRawStream(self.device), self.allocate)

    def is_writable(self, array: Any) -> bool:
        return True


def device_of(array: Any) -> int | None:
    """The number of the CUDA device that it lies on."""
    if type(array) is np.ndarray or isinstance(array, type) or not hasattr(array, "__dlpack_device__"):
        return None
    kind, device = array.__dlpack_device__()
    return int(device) if kind in _CUDA_MEMORY else None


def library_of(array: Any) -> Library | None:
    """None unless it lies on a CUDA device."""
    device = device_of(array)
    if device is None:
        return None
    if isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CuPy(array, device)
    if isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ())):
        return PyTorch(array, device)
    if not hasattr(array, "__array_namespace__"):
        raise TypeError(
            f"no result can be made as a {type(array).__name__}; view it with cupy.from_dlpack or torch.from_dlpack"
        )
    return Library(array, device)


def on_host(argument: Any) -> Any:
    """For a kernel's weights and the like, which a plan needs to know."""
    library = library_of(argument)
    return argument if library is None else library.to_host(argument)


def check_backend(backend: str) -> None:
    if backend not in ("auto", "cuda"):
        raise ValueError(f"an array on a CUDA device is filtered there, and not by the backend {backend!r}")


def checked_out(library: Library, out: Any, name: str) -> Any:
    """`out` as an array of the library, in the same memory."""
    out = library.adopted(out, name)
    if not library.is_writable(out):
        raise TypeError(f"{name} cannot be a {type(out).__name__}, which is never changed in place")
    return out
