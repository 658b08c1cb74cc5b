"""Rank filters: minima, maxima, medians and percentiles, and the grey morphology that is composed of the first two."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halation._arrays import Array
from halation._native import Action
from halation.ndimage._arguments import (
    Cells,
    Ints,
    Mode,
    Modes,
    Output,
    along_axes,
    check_line,
    chosen_axes,
    for_each_axis,
    on_all_axes,
    variant,
    warn,
)
from halation.ndimage._graph import INPUT, Graph, Source, Value, extreme
from halation.ndimage._running import run


def _warn_of_both(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warn("ignoring size because footprint is set")


def _refuse_complex(source: Source) -> None:
    if source.kind == "c":
        raise TypeError("Complex type not supported")


def _extreme(source: Source, value: Value, is_maximum: bool, mirrors: bool, *neighbourhood: Any) -> Value:
    """The minimum or maximum of `value` in a neighbourhood, as SciPy's arguments give it. A dilation mirrors that."""
    size, footprint, structure, mode, origin, axes = neighbourhood
    _refuse_complex(source)
    axes = chosen_axes(axes, source.ndim)
    footprint = None if footprint is None else np.asarray(footprint, dtype=bool)
    if structure is None and footprint is None and size is None:
        raise RuntimeError("no footprint provided")
    if footprint is not None and not footprint.any():
        raise ValueError("All-zero footprint is not supported.")
    if structure is None and (footprint is None or footprint.all()):
        lines = along_axes(axes, size if footprint is None else footprint.shape, mode, origin)
        windows = [source.line(np.ones(int(side)), axis, rule, shift) for axis, side, rule, shift in lines if side > 1]
    else:
        cells: Any = footprint
        if structure is not None:
            heights = np.asarray(structure, dtype=np.float64)
            if footprint is not None and footprint.ndim == len(axes) and heights.shape != footprint.shape:
                raise RuntimeError("structure array has incorrect shape")
            cells = np.ones(heights.shape, bool) if footprint is None else footprint
            # A structure of zeros is flat, and its results are then exact for every type.
            structure = heights if heights.any() else None
            if structure is not None and cells.shape == heights.shape:
                cells = np.where(cells, heights if is_maximum else -heights, np.nan)
        windows = [source.window(*on_all_axes(cells, "footprint", origin, axes, source.ndim), mode)]
    windows = [window.mirrored() if mirrors else window for window in windows]
    return extreme(value, windows, is_maximum, source.ignore_nan, structure is None)


def _extreme_graph(source: Source, name: str, *neighbourhood: Any) -> Graph:
    return Graph(_extreme(source, INPUT, name.startswith("maximum"), False, *neighbourhood))


def _find_extreme(
    name: str,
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
    _warn_of_both(size, footprint)
    return run(
        input, output, backend, ignore_nan, cval, _extreme_graph, name, size, footprint, None, mode, origin, axes
    )


minimum_filter = variant(
    "minimum_filter", _find_extreme, "The least sample in a box of `size`, or under a `footprint`."
)
maximum_filter = variant(
    "maximum_filter", _find_extreme, "The greatest sample in a box of `size`, or under a `footprint`."
)


def _extreme_line(source: Source, name: str, size: Any, axis: Any, mode: Any, origin: Any) -> Graph:
    axis = check_line(source.ndim, size, axis, mode, origin)
    return _extreme_graph(source, name, size, None, None, mode, origin, axis)


def _find_extreme1d(
    name: str,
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
    return run(input, output, backend, ignore_nan, cval, _extreme_line, name, size, axis, mode, origin)


minimum_filter1d = variant("minimum_filter1d", _find_extreme1d, "The least of `size` samples along one axis.")
maximum_filter1d = variant("maximum_filter1d", _find_extreme1d, "The greatest of `size` samples along one axis.")


_COMPOSITIONS: dict[str, Callable[..., Value]] = {
    "grey_erosion": lambda erode, dilate: erode(INPUT),
    "grey_dilation": lambda erode, dilate: dilate(INPUT),
    "grey_opening": lambda erode, dilate: dilate(erode(INPUT)),
    "grey_closing": lambda erode, dilate: erode(dilate(INPUT)),
    "morphological_gradient": lambda erode, dilate: Value(Action.difference, (dilate(INPUT), erode(INPUT))),
    "white_tophat": lambda erode, dilate: Value(Action.difference, (INPUT, dilate(erode(INPUT)))),
    "black_tophat": lambda erode, dilate: Value(Action.difference, (erode(dilate(INPUT)), INPUT)),
}


def _morphology_graph(source: Source, name: str, *neighbourhood: Any) -> Graph:
    result = _COMPOSITIONS[name](
        erode=lambda value: _extreme(source, value, False, False, *neighbourhood),
        dilate=lambda value: _extreme(source, value, True, True, *neighbourhood),
    )
    # The difference of two truth values is whether they differ.
    return Graph(result.then(Action.magnitude) if source.kind == "b" and result.action == Action.difference else result)


def _morphology(
    name: str,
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
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    _warn_of_both(size, footprint)
    neighbourhood = size, footprint, structure, mode, origin, axes
    return run(input, output, backend, ignore_nan, cval, _morphology_graph, name, *neighbourhood)


grey_erosion = variant(
    "grey_erosion", _morphology, "The least sample under a footprint, each less its cell of `structure`."
)
grey_dilation = variant(
    "grey_dilation", _morphology, "The greatest sample under the mirrored footprint, each plus its cell of `structure`."
)
grey_opening = variant("grey_opening", _morphology, "The dilation of the erosion, which removes small peaks.")
grey_closing = variant("grey_closing", _morphology, "The erosion of the dilation, which fills small pits.")
morphological_gradient = variant("morphological_gradient", _morphology, "The dilation less the erosion.")
white_tophat = variant("white_tophat", _morphology, "The input less its opening: the small peaks.")
black_tophat = variant("black_tophat", _morphology, "The closing less the input: the small pits.")


def _rank_graph(source: Source, rank: int | None, percentile: float, *neighbourhood: Any) -> Graph:
    """At `rank`, or without one at `percentile`."""
    size, footprint, mode, origin, axes = neighbourhood
    _refuse_complex(source)
    axes = chosen_axes(axes, source.ndim)
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    cells = np.ones(for_each_axis(size, len(axes)), bool) if footprint is None else np.asarray(footprint, dtype=bool)
    cells, origins = on_all_axes(cells, "footprint", origin, axes, source.ndim)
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
    if place in (0, count - 1) and not (source.ignore_nan and rank is None):
        if not isinstance(mode, str):
            modes = dict(along_axes(axes, mode))
            mode = [modes.get(axis, "constant") for axis in range(source.ndim)]
        return Graph(_extreme(source, INPUT, place > 0, False, None, cells, None, mode, origins, None))
    window = source.window(cells, origins, mode)
    if not source.ignore_nan:
        return Graph(INPUT.then(Action.rank, window, place))
    ranked = INPUT.then(Action.rank_of_numbers, window, percentile)
    return Graph(Value(Action.mask_missing, (ranked, INPUT, INPUT.then(Action.presence))))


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
    _warn_of_both(size, footprint)
    neighbourhood = size, footprint, mode, origin, axes
    return run(input, output, backend, ignore_nan, cval, _rank_graph, operator.index(rank), 0, *neighbourhood)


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
    _warn_of_both(size, footprint)
    neighbourhood = size, footprint, mode, origin, axes
    return run(input, output, backend, ignore_nan, cval, _rank_graph, None, 50, *neighbourhood)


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
    _warn_of_both(size, footprint)
    neighbourhood = size, footprint, mode, origin, axes
    return run(input, output, backend, ignore_nan, cval, _rank_graph, None, percentile, *neighbourhood)
