"""Grey morphology, composed of erosions and dilations."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from halation._arrays import Array, accepted
from halation._native import Action
from halation.ndimage._arguments import (
    Cells,
    Ints,
    Modes,
    Output,
    refuse_complex,
    remembered,
    warn_of_both,
)
from halation.ndimage._graph import INPUT, Graph, Value
from halation.ndimage._masks import takes_masks
from halation.ndimage._ranks import extreme_of
from halation.ndimage._running import run

# Makes the erosion of a value, or with True its dilation.
Morph = Callable[[Value, bool], Value]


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
    step: Callable[..., Value] = functools.partial(extreme_of, *settings)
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


@takes_masks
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


@takes_masks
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


@takes_masks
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


@takes_masks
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


@takes_masks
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


@takes_masks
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


@takes_masks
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
