"""From anyone's array to one that the pipelines can read, and back."""

from __future__ import annotations

import os
import sys
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from halation._native import SampleType


class HasDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Image: TypeAlias = ArrayLike | HasDLPack

SAMPLE_TYPES: dict[np.dtype[Any], SampleType] = {
    np.dtype(np.uint8): SampleType.u8,
    np.dtype(np.uint16): SampleType.u16,
    np.dtype(np.uint32): SampleType.u32,
    np.dtype(np.int16): SampleType.i16,
    np.dtype(np.int32): SampleType.i32,
    np.dtype(np.float32): SampleType.f32,
    np.dtype(np.float64): SampleType.f64,
}
NUMPY_TYPES = {sample: dtype for dtype, sample in SAMPLE_TYPES.items()}
# For the types that have no pipelines, by kind and bytes.
_STAND_INS = {"b1": "u1", "i1": "i2", "f2": "f4", "i8": "f8", "u8": "f8"}


def as_array(source: Any) -> Array:
    """Without a copy, where `source` has memory to show by NumPy's interfaces, the buffer protocol or DLPack."""
    if type(source) is np.ndarray:
        return source
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        return np.from_dlpack(source)
    return np.asarray(source)


def accepted(source: Any) -> Any:
    """A Dask array as it is, and anything else as a NumPy array."""
    if type(source) is np.ndarray:
        return source
    if isinstance(source, str | os.PathLike):
        raise TypeError(
            f"an image is an array, not a path such as {source!r}; read it first, as with Pillow or tifffile"
        )
    dask = sys.modules.get("dask.array")
    return source if dask is not None and isinstance(source, dask.Array) else as_array(source)


def dtype_named(name: DTypeLike) -> np.dtype[Any]:
    """Takes NumPy's types, and the names of `--type`. NumPy counts bytes, so its "u8" is not the shell's."""
    if not isinstance(name, str):
        return np.dtype(name)
    if name == "u8":
        raise ValueError("dtype='u8' is 8 bits in Halation's shell, but 64 in NumPy; write 'uint8' or 'uint64'")
    return NUMPY_TYPES[SampleType[name]] if name in SampleType.__members__ else np.dtype(name)


def working_type(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The type with pipelines that stands for `dtype`. It is exact, except for 64-bit integers beyond 2^53."""
    if dtype in SAMPLE_TYPES:
        return dtype
    if dtype.kind not in "biuf":
        return None
    code = f"{dtype.kind}{dtype.itemsize}"
    working = np.dtype(_STAND_INS.get(code, code))
    return working if working in SAMPLE_TYPES else None


def fits_double(array: Array) -> bool:
    is_wide = array.dtype.kind in "iu" and array.dtype.itemsize == 8 and array.size > 0
    return not is_wide or (int(array.min()) >= -(2**53) and int(array.max()) <= 2**53)


def has_packed_rows(array: Array) -> bool:
    return array.flags.aligned and (array.strides[-1] == array.itemsize or array.shape[-1] == 1)


def store(result: Array, output: Array) -> None:
    """Copies `result`, which it may change. An integer is rounded half up and saturated, and NaN becomes 0."""
    if output.dtype.kind not in "iu" or np.can_cast(result.dtype, output.dtype):
        with np.errstate(over="ignore"):
            np.copyto(output, result, casting="unsafe")
        return
    limits = np.iinfo(output.dtype)
    if result.dtype.kind != "f":
        own = np.iinfo(result.dtype)
        np.clip(result, max(limits.min, own.min), min(limits.max, own.max), out=output, casting="unsafe")
        return
    if max(limits.min, -(2**51)) <= result.min() and result.max() <= min(limits.max, 2**51):
        np.floor(np.add(result, 0.5, out=result), out=output, casting="unsafe")
        return
    # The greatest 64-bit integers are no floats, and adding a half to a large float would round it.
    is_above = result >= float(limits.max)
    whole = np.floor(np.nan_to_num(result, copy=False))
    whole += result - whole >= 0.5
    whole[is_above] = 0
    np.maximum(whole, float(limits.min), out=output, casting="unsafe")
    output[is_above] = limits.max
