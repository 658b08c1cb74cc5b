"""Masked arrays, whose masks SciPy's filters ignore."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, cast

import numpy as np

from halation._arrays import Array, writable
from halation._meaning import gap_type, is_masked, masked_result, with_gaps

Parameters = ParamSpec("Parameters")


def takes_masks(function: Callable[Parameters, Array]) -> Callable[Parameters, Array]:
    """Lets a filter leave masked samples out, as `ignore_nan` does with NaN, and return a masked array."""

    @functools.wraps(function)
    def filter_any(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Array:
        input = arguments[0] if arguments else keywords.get("input")
        # A Dask array keeps the kind of its chunks in `_meta`.
        if type(input) is np.ndarray or not is_masked(getattr(input, "_meta", input)):
            return function(*arguments, **keywords)
        return _filter_masked(function, input, arguments, keywords)

    return filter_any


def _filter_masked(function: Callable[..., Array], input: Any, arguments: Any, keywords: Any) -> Array:
    import inspect

    call = inspect.signature(function).bind(*arguments, **keywords).arguments
    output = call.pop("output", None)
    is_lazy = not is_masked(input)
    meta = np.empty((0,) * input.ndim, gap_type(input.dtype))
    gaps = input.map_blocks(with_gaps, meta=meta) if is_lazy else with_gaps(input)
    floats: Any = function(**{**call, "input": gaps, "ignore_nan": True})
    if output is None or isinstance(output, type | np.dtype | str):
        own = floats.dtype if floats.dtype.kind == "c" else input.dtype.newbyteorder("=")
        dtype = own if output is None else np.dtype(output)
        if is_lazy:
            return cast(Array, floats.map_blocks(_masked_chunk, dtype, meta=np.ma.empty(meta.shape, dtype)))
        output = np.empty(input.shape, dtype)
    elif is_lazy:
        raise TypeError("a Dask array gives a lazy result, so output can only be a type; store() the result")
    elif not is_masked(output):
        output = writable(output, "output")
    if output.shape != input.shape:
        raise RuntimeError("output shape not correct")
    return masked_result(floats, output, input)


def _masked_chunk(floats: Array, result_type: np.dtype[Any]) -> Array:
    return masked_result(floats.copy(), np.empty(floats.shape, result_type), None)
