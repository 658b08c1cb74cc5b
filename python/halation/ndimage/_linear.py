"""Weighted sums."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from halation._arrays import Array, accepted
from halation._cuda import library_of, on_host
from halation._native import Action
from halation.ndimage._arguments import (
    Floats,
    Ints,
    Mode,
    Modes,
    Output,
    along_axes,
    check_line,
    chosen_axes,
    on_all_axes,
    one_axis,
    variant,
)
from halation.ndimage._graph import INPUT, Graph, Source, Value, combined, weighted
from halation.ndimage._running import ComplexGraph, run


def _real_weights(source: Source, build: Callable[..., Value], *settings: Any) -> Graph | ComplexGraph:
    """The graph of `build(source, *settings)`, or one for each half of complex input."""
    if source.kind != "c":
        return Graph(build(source, *settings))
    real, imag = (Graph(build(source._replace(cval=half(source.cval)), *settings)) for half in (np.real, np.imag))
    return ComplexGraph((("real", 1, real),), (("imag", 1, imag),))


def _any_weights(
    source: Source, build: Callable[..., Value], weights: Array, flips: bool, *settings: Any
) -> Graph | ComplexGraph:
    """The same for `build(source, weights, flips, *settings)`. A correlation conjugates complex weights."""
    if weights.dtype.kind != "c":
        return _real_weights(source, build, weights, flips, *settings)
    if source.kind != "c" and np.iscomplexobj(source.cval):
        raise ValueError("Cannot provide a complex-valued cval when the input is real.")
    weights = weights if flips else weights.conj()

    def term(half: str, sign: int, cells: Array) -> tuple[str, int, Graph]:
        own = source._replace(ignore_nan=False, cval=getattr(np, half)(source.cval))
        return half, sign, Graph(build(own, cells, flips, *settings))

    real, imag = [term("real", 1, weights.real)], [term("real", 1, weights.imag)]
    if source.kind == "c":
        real.append(term("imag", -1, weights.imag))
        imag.append(term("imag", 1, weights.real))
    return ComplexGraph(tuple(real), tuple(imag))


def _dense(source: Source, weights: Array, flips: bool, mode: Any, origin: Any, axes: Any) -> Value:
    window = source.window(*on_all_axes(weights, "weights", origin, chosen_axes(axes, source.ndim), source.ndim), mode)
    if not window.numbers.any():
        # No cell is left to sum. Only a sample that `ignore_nan` leaves out stays NaN.
        same = INPUT if source.ignore_nan else INPUT.then(Action.presence)
        return Value(Action.difference, (same, same))
    return weighted(INPUT, [window.mirrored() if flips else window], source.ignore_nan, Action.weigh_sparsely)


def _correlate(
    name: str,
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
    settings = np.asarray(on_host(weights)), name == "convolve", mode, origin, axes
    return run(input, output, backend, ignore_nan, cval, _any_weights, _dense, *settings)


correlate = variant(
    "correlate",
    _correlate,
    "The sum of each window's samples times `weights`, or their conjugates. Weights of 0 are left out.",
)
convolve = variant(
    "convolve",
    _correlate,
    "The sum of each window's samples times `weights`, reversed along every axis. Weights of 0 are left out.",
)


def _line(source: Source, weights: Array, flips: bool, mode: Any, origin: Any, axis: Any) -> Value:
    if weights.ndim != 1 or weights.size == 0:
        raise RuntimeError("no filter weights given")
    window = source.line(weights, one_axis(axis, source.ndim), mode, origin)
    return weighted(INPUT, [window.mirrored() if flips else window], source.ignore_nan)


def _correlate1d(
    name: str,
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
    settings = np.asarray(on_host(weights)), name == "convolve1d", mode, origin, axis
    return run(input, output, backend, ignore_nan, cval, _any_weights, _line, *settings)


correlate1d = variant(
    "correlate1d", _correlate1d, "The sum of the samples along `axis` times `weights`, or their conjugates."
)
convolve1d = variant("convolve1d", _correlate1d, "The sum of the samples along `axis` times the reversed `weights`.")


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


def _gaussian(
    source: Source, sigma: Any, order: Any, mode: Any, axes: Any, truncate: float = 4.0, radius: Any = None
) -> Value:
    windows = [
        source.line(_gaussian_taps(float(sigma), order, truncate, radius), axis, mode)
        for axis, sigma, order, mode, radius in along_axes(chosen_axes(axes, source.ndim), sigma, order, mode, radius)
        if sigma > 1e-15
    ]
    return weighted(INPUT, windows, source.ignore_nan)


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
    settings = sigma, order, mode, axes, truncate, radius
    return run(input, output, backend, ignore_nan, cval, _real_weights, _gaussian, *settings)


def _gaussian_line(source: Source, sigma: Any, order: Any, mode: Any, axis: Any, truncate: float, radius: Any) -> Value:
    return _line(source, _gaussian_taps(sigma, order, truncate, radius), False, mode, 0, axis)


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
    settings = float(sigma), order, mode, axis, truncate, radius
    return run(input, output, backend, ignore_nan, cval, _real_weights, _gaussian_line, *settings)


def _gaussian_derivatives(source: Source, sigma: Any, order: int, mode: Any, axes: Any, options: Any) -> Value:
    """The magnitude of the first derivatives, or the sum of the second. Each has its own mode on all axes."""
    axes, every_axis = chosen_axes(axes, source.ndim), [*range(source.ndim)]
    # SciPy's gradient is smoothed along every axis, and its Laplacian only along those that it differentiates.
    given = dict(along_axes(axes if order == 2 and len(axes) < source.ndim else every_axis, sigma))
    sigmas = [given.get(each, 0) for each in every_axis]
    source = source._replace(ignore_nan=False)
    derivatives = [
        _gaussian(source, sigmas, [order * (each == axis) for each in every_axis], rule, None, **dict(options))
        for axis, rule in along_axes(axes, mode)
    ]
    return combined(Action.magnitude if order == 1 else Action.sum, derivatives)


def _differentiate(
    name: str,
    /,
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
    library = library_of(input)
    array: Any = accepted(input) if library is None else input
    order = 2 if name == "gaussian_laplace" else 1
    if order == 2 or (array.dtype if library is None else library.dtype_of(array)).kind != "c":
        settings = sigma, order, mode, axes, tuple(kwargs.items())
        return run(array, output, backend, ignore_nan, cval, _real_weights, _gaussian_derivatives, *settings)
    # As in SciPy, complex derivatives are squared as they are, and so the root is complex too.
    orders = np.eye(array.ndim, dtype=np.int64).tolist()
    square = np.square if library is None else library.functions.square
    squares = [
        square(gaussian_filter(array, sigma, orders[axis], None, rule, cval, backend=backend, **kwargs))
        for axis, rule in along_axes(chosen_axes(axes, array.ndim), mode)
    ]
    # The power of a masked array comes in a wider type.
    root = sum(squares[1:], squares[0]) ** 0.5 if squares else array
    root = root.astype(array.dtype, copy=False) if library is None else root
    return gaussian_filter(root, sigma=0, output=output, backend=backend)


gaussian_laplace = variant(
    "gaussian_laplace",
    _differentiate,
    "The sum of the second Gaussian derivatives. `truncate` and `radius` are those of `gaussian_filter`.",
)
gaussian_gradient_magnitude = variant(
    "gaussian_gradient_magnitude",
    _differentiate,
    "The magnitude of the first Gaussian derivatives. `truncate` and `radius` are those of `gaussian_filter`.",
)


def _laplace(source: Source, mode: Any, axes: Any) -> Value:
    windows = [source.line([1, -2, 1], axis, rule) for axis, rule in along_axes(chosen_axes(axes, source.ndim), mode)]
    return combined(Action.sum, [INPUT.then(Action.weigh, window) for window in windows])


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
    return run(input, output, backend, ignore_nan, cval, _real_weights, _laplace, mode, axes)


def _slope(source: Source, axis: Any, mode: Any, centre: int) -> Value:
    axis, modes = one_axis(axis, source.ndim), dict(along_axes([*range(source.ndim)], mode))
    across = [source.line([1, centre, 1], each, rule) for each, rule in modes.items() if each != axis]
    return weighted(INPUT, [source.line([-1, 0, 1], axis, modes[axis]), *across], False)


def _find_slope(
    name: str,
    input: ArrayLike,
    axis: int = -1,
    output: Output = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    backend: str = "auto",
    ignore_nan: bool = False,
) -> Array:
    centre = 2 if name == "sobel" else 1
    return run(input, output, backend, ignore_nan, cval, _real_weights, _slope, axis, mode, centre)


prewitt = variant("prewitt", _find_slope, "The central difference along `axis`, smoothed by 1 1 1 along every other.")
sobel = variant("sobel", _find_slope, "The central difference along `axis`, smoothed by 1 2 1 along every other.")


def _uniform(source: Source, size: Any, mode: Any, origin: Any, axes: Any, allows_integers: bool) -> Value:
    settings = along_axes(chosen_axes(axes, source.ndim), size, mode, origin)
    sides = [(axis, int(size), mode, origin) for axis, size, mode, origin in settings if size > 1]
    # The mean of an even number of integers can end in a half, which only an exact sum rounds up for certain.
    divides_last = source.kind in "iu" and allows_integers and any(side % 2 == 0 for _, side, _, _ in sides)
    windows, gain = [], 1
    for axis, side, mode, origin in sides:
        cells = np.full(side, 1 if divides_last else 1 / side)
        windows.append(source._replace(cval=source.cval * gain).line(cells, axis, mode, origin))
        gain *= side if divides_last else 1
    sums = weighted(INPUT, windows, source.ignore_nan)
    return sums.then(Action.rounded_mean, number=gain) if divides_last else sums


def _uniform_line(source: Source, size: Any, mode: Any, origin: Any, axis: Any, allows_integers: bool) -> Value:
    return _uniform(source, size, mode, origin, check_line(source.ndim, size, axis, mode, origin), allows_integers)


def _allows_integers(output: Any) -> bool:
    """Whether the result of integers is integers too."""
    if output is None:
        return True
    if (library := library_of(output)) is not None:
        return library.dtype_of(output).kind in "iu"
    return (np.dtype(output) if isinstance(output, type | np.dtype | str) else np.asarray(output).dtype).kind in "iu"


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
    settings = size, mode, origin, axes, _allows_integers(output)
    return run(input, output, backend, ignore_nan, cval, _real_weights, _uniform, *settings)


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
    settings = size, mode, origin, axis, _allows_integers(output)
    return run(input, output, backend, ignore_nan, cval, _real_weights, _uniform_line, *settings)
