"""From anyone's array to one that the pipelines can read, and back."""

from __future__ import annotations

import os
import sys
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from halation._native import SampleType


class HasDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


class HasArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


Array: TypeAlias = NDArray[Any]
Image: TypeAlias = ArrayLike | HasDLPack | HasArrayInterface

# The shell counts bits, and NumPy bytes.
SAMPLE_TYPES = {np.dtype(f"{name[0]}{int(name[1:]) // 8}"): each for name, each in SampleType.__members__.items()}
NUMPY_TYPES = {sample: dtype for dtype, sample in SAMPLE_TYPES.items()}
_AMBIGUOUS_NAMES = {"u8": ("uint8", "uint64"), "i8": ("int8", "int64"), "f16": ("float16", "float128")}
# For the types that have no pipelines, by kind and bytes.
_STAND_INS = {"b1": "u1", "i1": "i2", "f2": "f4", "i8": "f8", "u8": "f8"}


def as_array(source: Any) -> Array:
    """Without a copy, where `source` has memory to show by NumPy's interfaces, the buffer protocol or DLPack."""
    if type(source) is np.ndarray:
        return source
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        return np.from_dlpack(source)
    return np.asarray(source)


def is_masked(source: Any) -> TypeGuard[np.ma.MaskedArray[Any, Any]]:
    """NumPy imports its masked arrays only when they are asked for, which is slow."""
    module = sys.modules.get("numpy.ma")
    return module is not None and isinstance(source, module.MaskedArray)


def accepted(source: Any) -> Any:
    """A masked array as it is, and so a Dask array, also from inside an xarray. Anything else as a NumPy array."""
    if type(source) is np.ndarray or is_masked(source):
        return source
    if isinstance(source, str | os.PathLike):
        raise TypeError(
            f"an image is an array, not a path such as {source!r}; read it first, as with Pillow or tifffile"
        )
    lazy = _dask_array_in(source)
    return as_array(source) if lazy is None else lazy


def _dask_array_in(source: Any) -> Any:
    """`source` itself or its `data`, which is where xarray keeps one. None if neither is a Dask array."""
    dask = sys.modules.get("dask.array")
    if dask is None or not hasattr(source, "__dask_graph__"):
        return None
    array = source if isinstance(source, dask.Array) else getattr(source, "data", None)
    return array if isinstance(array, dask.Array) else None


def writable(out: Any, name: str) -> Array:
    """The memory of `out` itself. Results that were written to a copy would be lost, so that is refused."""
    if isinstance(out, np.ndarray):
        return as_array(out)
    refusal = TypeError(
        f"{name} must be an array in memory, but this {type(out).__name__} gives only a copy of its samples; "
        "assign the result to it"
    )
    if _dask_array_in(out) is not None:
        raise refusal
    # NumPy 1 cannot forbid a copy, and PyTorch's tensors do not take the keyword. Two copies never share memory, so
    # asking twice finds those out, and any class that ignores the keyword.
    can_forbid = np.lib.NumpyVersion(np.__version__).major >= 2 and not hasattr(out, "__dlpack__")
    try:
        array = np.asarray(out, copy=False) if can_forbid else as_array(out)
    except ValueError as cause:
        raise refusal from cause
    if array.size > 0 and not np.may_share_memory(array, as_array(out)):
        raise refusal
    return array


def dtype_named(name: DTypeLike) -> np.dtype[Any]:
    """Takes NumPy's types, and the names of `--type`, except those that mean something else to each."""
    if not isinstance(name, str):
        return np.dtype(name)
    if name in _AMBIGUOUS_NAMES:
        ours, numpys = _AMBIGUOUS_NAMES[name]
        raise ValueError(f"dtype={name!r} means {ours!r} to Halation's shell, but {numpys!r} to NumPy; write it out")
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
    """Copies `result`, which it may change.

    An integer is rounded half up and saturated, and NaN becomes 0. A bool is true where the number is not 0.
    """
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
