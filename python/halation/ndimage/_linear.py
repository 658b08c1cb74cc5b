"""Weighted sums."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halation._arrays import Array, accepted
from halation._native import Action
from halation.ndimage._arguments import (
    Floats,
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
    one_axis,
    remembered,
)
from halation.ndimage._graph import INPUT, Graph, Value, Window, combined, weighted
from halation.ndimage._masks import takes_masks
from halation.ndimage._running import ComplexGraph, run


def _graph(
    input: Any, cval: Any, ignore_nan: bool, build: Callable[..., Graph], *settings: Any
) -> Graph | ComplexGraph:
    """Calls `build(ndim, cval, ignore_nan, *settings)`, which has real weights, for each half of complex input."""
    kind = input.dtype.kind
    if kind != "c":
        return build(input.ndim, cval, ignore_nan and kind == "f", *settings)
    real, imag = (build(input.ndim, half, ignore_nan, *settings) for half in (np.real(cval), np.imag(cval)))
    return ComplexGraph((("real", 1, real),), (("imag", 1, imag),))


def _with_any_weights(
    input: Any, weights: Array, cval: Any, ignore_nan: bool, build: Callable[..., Graph], *settings: Any
) -> Graph | ComplexGraph:
    """The same for `build(ndim, cval, ignore_nan, weights, *settings)`, with weights that may be complex."""
    if weights.dtype.kind != "c":
        return _graph(input, cval, ignore_nan, build, weights.astype(np.float64), *settings)
    if input.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError("Cannot provide a complex-valued cval when the input is real.")

    def term(half: str, sign: int, cells: Array) -> tuple[str, int, Graph]:
        return half, sign, build(input.ndim, getattr(np, half)(cval), False, cells.astype(np.float64), *settings)

    real, imag = [term("real", 1, weights.real)], [term("real", 1, weights.imag)]
    if input.dtype.kind == "c":
        real.append(term("imag", -1, weights.imag))
        imag.append(term("imag", 1, weights.real))
    return ComplexGraph(tuple(real), tuple(imag))


def _conjugate(weights: ArrayLike) -> Array:
    cells = np.asarray(weights)
    return cells.conj() if cells.dtype.kind == "c" else cells


@remembered
def _dense(
    ndim: int, cval: Any, ignore_nan: bool, weights: Array, mode: Any, origin: Any, axes: Any, flips: bool
) -> Graph:
    weights, origins = on_all_axes(weights, "weights", origin, chosen_axes(axes, ndim), ndim)
    if flips:
        weights, origins = np.flip(weights), list(map(mirrored_origin, origins, weights.shape))
    return Graph(
        weighted(INPUT, [Window.of(weights, origins, border_of(mode), cval)], ignore_nan, Action.weigh_sparsely)
    )


@remembered
def _line(
    ndim: int, cval: Any, ignore_nan: bool, weights: Array, mode: Any, origin: Any, axis: Any, flips: bool
) -> Graph:
    if weights.ndim != 1 or weights.size == 0:
        raise RuntimeError("no filter weights given")
    axis, origin = one_axis(axis, ndim), checked_origin(origin, weights.size)
    if flips:
        weights, origin = weights[::-1], mirrored_origin(origin, weights.size)
    return Graph(weighted(INPUT, [Window.along(axis, ndim, weights, origin, border_of(mode), cval)], ignore_nan))


@takes_masks
def correlate(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sum of each window's samples times `weights`, or their conjugates. Weights of 0 are left out."""
    array = accepted(input)
    graph = _with_any_weights(array, _conjugate(weights), cval, ignore_nan, _dense, mode, origin, axes, False)
    return run(graph, array, output, backend)


@takes_masks
def convolve(
    input: ArrayLike,
    weights: ArrayLike,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sum of each window's samples times `weights`, reversed along every axis. Weights of 0 are left out."""
    array = accepted(input)
    graph = _with_any_weights(array, np.asarray(weights), cval, ignore_nan, _dense, mode, origin, axes, True)
    return run(graph, array, output, backend)


@takes_masks
def correlate1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sum of the samples along `axis` times `weights`, or their conjugates."""
    array = accepted(input)
    graph = _with_any_weights(array, _conjugate(weights), cval, ignore_nan, _line, mode, origin, axis, False)
    return run(graph, array, output, backend)


@takes_masks
def convolve1d(
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sum of the samples along `axis` times the reversed `weights`."""
    array = accepted(input)
    graph = _with_any_weights(array, np.asarray(weights), cval, ignore_nan, _line, mode, origin, axis, True)
    return run(graph, array, output, backend)


@remembered
def _gaussian_taps(sigma: float, order: int, truncate: float, radius: Any) -> Array:
    """For a correlation. The Gaussian sums to 1 before it is differentiated."""
    radius = int(truncate * sigma + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or radius < 0:
        raise ValueError("Radius must be a nonnegative integer.")
    if operator.index(order) < 0:
        raise ValueError("order must be non-negative")
    slope = 1 / sigma**2
    x = np.arange(int(radius), -int(radius) - 1, -1)
    bell = np.exp(-0.5 * slope * x**2)
    # The derivatives are Hermite polynomials times the bell, and follow their recurrence.
    earlier, taps = np.zeros(x.size), bell / bell.sum()
    for step in range(order):
        earlier, taps = taps, -slope * (x * taps + step * earlier)
    result: Array = taps
    return result


def _gaussian_value(
    ndim: int,
    cval: Any,
    ignore_nan: bool,
    sigma: Any,
    order: Any,
    mode: Any,
    axes: Any,
    truncate: float = 4.0,
    radius: Any = None,
) -> Value:
    axes = chosen_axes(axes, ndim)
    settings = zip(axes, *(for_each_axis(each, len(axes)) for each in (sigma, order, mode, radius)), strict=True)
    windows = [
        Window.along(axis, ndim, _gaussian_taps(float(sigma), order, truncate, radius), 0, border_of(mode), cval)
        for axis, sigma, order, mode, radius in settings
        if sigma > 1e-15
    ]
    return weighted(INPUT, windows, ignore_nan)


@remembered
def _gaussian(*settings: Any) -> Graph:
    return Graph(_gaussian_value(*settings))


@takes_masks
def gaussian_filter(
    input: ArrayLike,
    sigma: Floats,
    order: Ints = 0,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """A Gaussian blur, or its derivative of `order` along each axis, out to `truncate` sigmas or to `radius`."""
    array = accepted(input)
    return run(
        _graph(array, cval, ignore_nan, _gaussian, sigma, order, mode, axes, truncate, radius), array, output, backend
    )


@takes_masks
def gaussian_filter1d(
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """`gaussian_filter` along one axis."""
    array = accepted(input)
    taps = _gaussian_taps(float(sigma), order, truncate, radius)
    return run(_graph(array, cval, ignore_nan, _line, taps, mode, 0, axis, False), array, output, backend)


@remembered
def _gaussian_derivatives(
    ndim: int, cval: Any, _: bool, sigma: Any, order: int, mode: Any, axes: Any, options: tuple[tuple[str, Any], ...]
) -> Graph:
    """The magnitude of the first derivatives, or the sum of the second. Each has its own mode on all axes."""
    axes = chosen_axes(axes, ndim)
    # SciPy's gradient is smoothed along every axis, and its Laplacian only along those that it differentiates.
    smoothed = axes if order == 2 and len(axes) < ndim else list(range(ndim))
    sigmas = dict(zip(smoothed, for_each_axis(sigma, len(smoothed)), strict=True))
    derivatives = [
        _gaussian_value(
            ndim,
            cval,
            False,
            [sigmas.get(each, 0) for each in range(ndim)],
            [order * (each == axis) for each in range(ndim)],
            mode,
            None,
            **dict(options),
        )
        for axis, mode in zip(axes, for_each_axis(mode, len(axes)), strict=True)
    ]
    return Graph(combined(Action.magnitude if order == 1 else Action.sum, derivatives) if axes else INPUT)


@takes_masks
def gaussian_laplace(
    input: ArrayLike,
    sigma: Floats,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
    **kwargs: Any,
) -> Array:
    """The sum of the second Gaussian derivatives. `truncate` and `radius` are those of `gaussian_filter`."""
    array = accepted(input)
    graph = _graph(array, cval, ignore_nan, _gaussian_derivatives, sigma, 2, mode, axes, tuple(kwargs.items()))
    return run(graph, array, output, backend)


def _complex_magnitude(
    array: Any, sigma: Any, output: Any, mode: Any, cval: Any, axes: Any, backend: str, options: dict[str, Any]
) -> Array:
    """As in SciPy, the derivatives are squared as they are, and so the root is complex too."""
    axes = chosen_axes(axes, array.ndim)
    squares = [
        gaussian_filter(
            array,
            sigma,
            [int(each == axis) for each in range(array.ndim)],
            None,
            rule,
            cval,
            backend=backend,
            **options,
        )
        ** 2
        for axis, rule in zip(axes, for_each_axis(mode, len(axes)), strict=True)
    ]
    root = sum(squares[1:], squares[0]) ** 0.5 if axes else array
    return run(_graph(root, 0, False, lambda *_: Graph(INPUT)), root, output, backend)


@takes_masks
def gaussian_gradient_magnitude(
    input: ArrayLike,
    sigma: Floats,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
    **kwargs: Any,
) -> Array:
    """The magnitude of the first Gaussian derivatives. `truncate` and `radius` are those of `gaussian_filter`."""
    array = accepted(input)
    if array.dtype.kind == "c":
        return _complex_magnitude(array, sigma, output, mode, cval, axes, backend, kwargs)
    graph = _graph(array, cval, ignore_nan, _gaussian_derivatives, sigma, 1, mode, axes, tuple(kwargs.items()))
    return run(graph, array, output, backend)


@remembered
def _laplace(ndim: int, cval: Any, _: bool, mode: Any, axes: Any) -> Graph:
    axes = chosen_axes(axes, ndim)
    derivatives = [
        INPUT.then(Action.weigh, Window.along(axis, ndim, np.array([1, -2, 1]), 0, border_of(mode), cval))
        for axis, mode in zip(axes, for_each_axis(mode, len(axes)), strict=True)
    ]
    return Graph(combined(Action.sum, derivatives) if axes else INPUT)


@takes_masks
def laplace(
    input: ArrayLike,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The sum of the second differences."""
    array = accepted(input)
    return run(_graph(array, cval, ignore_nan, _laplace, mode, axes), array, output, backend)


@remembered
def _slope(ndim: int, cval: Any, _: bool, axis: Any, mode: Any, centre: int) -> Graph:
    axis, modes = one_axis(axis, ndim), for_each_axis(mode, ndim)
    windows = [
        Window.along(
            each, ndim, np.array([-1, 0, 1] if each == axis else [1, centre, 1]), 0, border_of(modes[each]), cval
        )
        for each in sorted(range(ndim), key=lambda each: each != axis)
    ]
    return Graph(weighted(INPUT, windows, False))


@takes_masks
def prewitt(
    input: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The central difference along `axis`, smoothed by 1 1 1 along every other."""
    array = accepted(input)
    return run(_graph(array, cval, ignore_nan, _slope, axis, mode, 1), array, output, backend)


@takes_masks
def sobel(
    input: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The central difference along `axis`, smoothed by 1 2 1 along every other."""
    array = accepted(input)
    return run(_graph(array, cval, ignore_nan, _slope, axis, mode, 2), array, output, backend)


@remembered
def _uniform(
    ndim: int, cval: Any, ignore_nan: bool, size: Any, mode: Any, origin: Any, axes: Any, is_whole: bool
) -> Graph:
    axes = chosen_axes(axes, ndim)
    settings = zip(axes, *(for_each_axis(each, len(axes)) for each in (size, mode, origin)), strict=True)
    sides = [(axis, int(size), mode, origin) for axis, size, mode, origin in settings if size > 1]
    # The mean of an even number of integers can end in a half, which only an exact sum rounds up for certain.
    divides_last = is_whole and any(side % 2 == 0 for _, side, _, _ in sides)
    windows, gain = [], 1
    for axis, side, mode, origin in sides:
        cells = np.full(side, 1 if divides_last else 1 / side)
        windows.append(Window.along(axis, ndim, cells, checked_origin(origin, side), border_of(mode), cval * gain))
        gain *= side if divides_last else 1
    sums = weighted(INPUT, windows, ignore_nan)
    return Graph(sums.then(Action.rounded_mean, number=gain) if divides_last else sums)


def _is_whole(input: Any, output: Any) -> bool:
    """Whether both the input and the result are integers."""
    if input.dtype.kind not in "iu" or output is None:
        return input.dtype.kind in "iu"
    return (np.dtype(output) if isinstance(output, type | np.dtype | str) else np.asarray(output).dtype).kind in "iu"


@takes_masks
def uniform_filter(
    input: ArrayLike,
    size: Ints = 3,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Ints = 0,
    *,
    axes: Ints | None = None,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The mean of a box."""
    array = accepted(input)
    graph = _graph(array, cval, ignore_nan, _uniform, size, mode, origin, axes, _is_whole(array, output))
    return run(graph, array, output, backend)


@takes_masks
def uniform_filter1d(
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Output = None,
    mode: Mode = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    """The mean of `size` samples along one axis."""
    array = accepted(input)
    axis = check_line(array.ndim, size, axis, mode, origin)
    graph = _graph(array, cval, ignore_nan, _uniform, size, mode, origin, axis, _is_whole(array, output))
    return run(graph, array, output, backend)
