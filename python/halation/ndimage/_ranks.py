"""Rank filters and grey morphology."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halation._arrays import Array, accepted
from halation._native import Action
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
from halation.ndimage._running import run

# Makes the erosion of a value, or with True its dilation.
Morph = Callable[[Value, bool], Value]


def _extreme(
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
    return Graph(_extreme(*settings))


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
        return Graph(_extreme(ndim, None, cells, None, mode, cval, origins, None, ignore_nan, INPUT, place > 0, False))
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


def _eroded(morph: Morph) -> Value:
    return morph(INPUT, False)


def _dilated(morph: Morph) -> Value:
    return morph(INPUT, True)


def _opened(morph: Morph) -> Value:
    return morph(_eroded(morph), True)


def _closed(morph: Morph) -> Value:
    return morph(_dilated(morph), False)


def _spread(morph: Morph) -> Value:
    return Value(Action.difference, (_dilated(morph), _eroded(morph)))


def _peaks(morph: Morph) -> Value:
    return Value(Action.difference, (INPUT, _opened(morph)))


def _pits(morph: Morph) -> Value:
    return Value(Action.difference, (_closed(morph), INPUT))


@remembered
def _morphology_graph(compose: Callable[[Morph], Value], is_bool: bool, *settings: Any) -> Graph:
    step: Callable[..., Value] = functools.partial(_extreme, *settings)
    result = compose(lambda value, dilates: step(value, dilates, dilates))
    # The difference of two truth values is whether they differ.
    return Graph(result.then(Action.magnitude) if is_bool and result.action == Action.difference else result)


def _morphology(
    compose: Callable[[Morph], Value],
    input: Any,
    size: Any,
    footprint: Any,
    structure: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    backend: str,
    ignore_nan: bool,
) -> Array:
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    warn_of_both(size, footprint)
    array = accepted(input)
    refuse_complex(array)
    kind = array.dtype.kind
    graph = _morphology_graph(
        compose,
        kind == "b",
        array.ndim,
        size,
        footprint,
        structure,
        mode,
        cval,
        origin,
        axes,
        ignore_nan and kind == "f",
    )
    return run(graph, array, output, backend)


def grey_erosion(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The least sample under a footprint, each less its cell of `structure`."""
    return _morphology(
        _eroded, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan
    )


def grey_dilation(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The greatest sample under the mirrored footprint, each plus its cell of `structure`."""
    return _morphology(
        _dilated, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan
    )


def grey_opening(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The dilation of the erosion, which removes small peaks."""
    return _morphology(
        _opened, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan
    )


def grey_closing(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The erosion of the dilation, which fills small pits."""
    return _morphology(
        _closed, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan
    )


def morphological_gradient(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The dilation less the erosion."""
    return _morphology(
        _spread, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan
    )


def white_tophat(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The input less its opening: the small peaks."""
    return _morphology(_peaks, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan)


def black_tophat(
    input: ArrayLike,
    size: Ints | None = None,
    footprint: Cells = None,
    structure: Cells = None,
    output: Output = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The closing less the input: the small pits."""
    return _morphology(_pits, input, size, footprint, structure, output, mode, cval, origin, axes, backend, ignore_nan)
