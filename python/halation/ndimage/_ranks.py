"""Rank filters: minima, maxima, medians and percentiles."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halation._arrays import Array, accepted
from halation.ndimage._arguments import (
    Cells,
    Ints,
    Mode,
    Modes,
    Output,
    border_of,
    check_line,
    checked_origin,
    chosen_axes,
    for_each_axis,
    mirrored_origin,
    on_all_axes,
    refuse_complex,
    remembered,
    warn_of_both,
)
from halation.ndimage._graph import INPUT, Graph, Value, Window, extreme, ranked
from halation.ndimage._masks import takes_masks
from halation.ndimage._running import run


def extreme_of(
    ndim: int,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    ignore_nan: bool,
    value: Value,
    is_maximum: bool,
    mirrors: bool,
) -> Value:
    axes = chosen_axes(axes, ndim)
    footprint = None if footprint is None else np.asarray(footprint, dtype=bool)
    if structure is None and footprint is None and size is None:
        raise RuntimeError("no footprint provided")
    if footprint is not None and not footprint.any():
        raise ValueError("All-zero footprint is not supported.")
    if structure is None and (footprint is None or footprint.all()):
        size = size if footprint is None else footprint.shape
        windows = []
        for axis, side, shift, rule in zip(
            axes, *(for_each_axis(each, len(axes)) for each in (size, origin, mode)), strict=True
        ):
            if side > 1:
                shift = checked_origin(mirrored_origin(shift, int(side)) if mirrors else shift, int(side))
                windows.append(Window.along(axis, ndim, np.ones(int(side)), shift, border_of(rule), cval))
        return extreme(value, windows, is_maximum, ignore_nan)

    cells = footprint
    if structure is not None:
        heights = np.asarray(structure, dtype=np.float64)
        if footprint is not None and footprint.ndim == len(axes) and heights.shape != footprint.shape:
            raise RuntimeError("structure array has incorrect shape")
        footprint = np.ones(heights.shape, bool) if footprint is None else footprint
        # A structure of zeros is flat, and its results are then exact for every type.
        structure = heights if heights.any() else None
        cells = footprint
        if structure is not None and footprint.shape == heights.shape:
            cells = np.where(footprint, heights if is_maximum else -heights, np.nan)
    cells, origins = on_all_axes(cells, "footprint", origin, axes, ndim)
    if mirrors:
        cells, origins = np.flip(cells), list(map(mirrored_origin, origins, cells.shape))
    return extreme(value, [Window.of(cells, origins, border_of(mode), cval)], is_maximum, ignore_nan, structure is None)


@remembered
def _extreme_graph(*settings: Any) -> Graph:
    return Graph(extreme_of(*settings))


def _extreme_filter(
    input: Any,
    is_maximum: bool,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    backend: str,
    ignore_nan: bool,
) -> Array:
    warn_of_both(size, footprint)
    array = accepted(input)
    refuse_complex(array)
    ignores = ignore_nan and array.dtype.kind == "f"
    graph = _extreme_graph(
        array.ndim, size, footprint, None, mode, cval, origin, axes, ignores, INPUT, is_maximum, False
    )
    return run(graph, array, output, backend)


@takes_masks
def minimum_filter(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The least sample in a box of `size`, or under a `footprint`."""
    return _extreme_filter(input, False, size, footprint, output, mode, cval, origin, axes, backend, ignore_nan)


@takes_masks
def minimum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Mode = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The least of `size` samples along one axis."""
    array = accepted(input)
    axis = check_line(array.ndim, size, axis, mode, origin)
    return _extreme_filter(array, False, size, None, output, mode, cval, origin, axis, backend, ignore_nan)


@takes_masks
def maximum_filter(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The greatest sample in a box of `size`, or under a `footprint`."""
    return _extreme_filter(input, True, size, footprint, output, mode, cval, origin, axes, backend, ignore_nan)


@takes_masks
def maximum_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Mode = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The greatest of `size` samples along one axis."""
    array = accepted(input)
    axis = check_line(array.ndim, size, axis, mode, origin)
    return _extreme_filter(array, True, size, None, output, mode, cval, origin, axis, backend, ignore_nan)


@remembered
def _rank_graph(
    ndim: int,
    rank: int | None,
    percentile: float,
    size: Any,
    footprint: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    ignore_nan: bool,
) -> Graph:
    """At `rank`, or without one at `percentile`."""
    axes = chosen_axes(axes, ndim)
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    cells = np.ones(for_each_axis(size, len(axes)), bool) if footprint is None else np.asarray(footprint, dtype=bool)
    cells, origins = on_all_axes(cells, "footprint", origin, axes, ndim)
    count = int(np.count_nonzero(cells))
    if rank is None:
        percentile += 100 if percentile < 0 else 0
        if not 0 <= percentile <= 100:
            raise RuntimeError("invalid percentile")
        place = min(int(count * float(percentile) / 100), count - 1)
    else:
        place = rank + count if rank < 0 else rank
        percentile = 100 * (place + 0.5) / max(count, 1)
    if not 0 <= place < count:
        raise RuntimeError("rank not within filter footprint size")
    if place in (0, count - 1) and not (ignore_nan and rank is None):
        if not isinstance(mode, str):
            modes = dict(zip(axes, for_each_axis(mode, len(axes)), strict=True))
            mode = [modes.get(axis, "constant") for axis in range(ndim)]
        return Graph(
            extreme_of(ndim, None, cells, None, mode, cval, origins, None, ignore_nan, INPUT, place > 0, False)
        )
    return Graph(ranked(INPUT, Window.of(cells, origins, border_of(mode), cval), place, percentile, ignore_nan))


def _rank_filter(
    input: Any,
    rank: int | None,
    percentile: float,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    backend: str,
    ignore_nan: bool,
) -> Array:
    warn_of_both(size, footprint)
    array = accepted(input)
    refuse_complex(array)
    ignores = ignore_nan and array.dtype.kind == "f"
    return run(
        _rank_graph(array.ndim, rank, percentile, size, footprint, mode, cval, origin, axes, ignores),
        array,
        output,
        backend,
    )


@takes_masks
def rank_filter(
    input: ArrayLike,
    rank: int,
    size: Ints | None = None,
    footprint: Cells = None,
    output: Output = None,
    mode: Mode = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sample that sorts to the place `rank` in its window. A negative rank counts from the greatest."""
    return _rank_filter(
        input, operator.index(rank), 0, size, footprint, output, mode, cval, origin, axes, backend, ignore_nan
    )


@takes_masks
def median_filter(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    output: Output = None,
    mode: Mode = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The median of a window, and of an even number of samples the greater of the middle two."""
    return _rank_filter(input, None, 50, size, footprint, output, mode, cval, origin, axes, backend, ignore_nan)


@takes_masks
def percentile_filter(
    input: ArrayLike,
    percentile: float,
    size: Ints | None = None,
    footprint: Cells = None,
    output: Output = None,
    mode: Mode = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """Of a window's n sorted samples, number `int(n * percentile / 100)`. A negative one counts from 100."""
    return _rank_filter(input, None, percentile, size, footprint, output, mode, cval, origin, axes, backend, ignore_nan)
