"""SciPy's conventions for arguments, with its errors."""

from __future__ import annotations

import functools
import operator
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Concatenate, Literal, ParamSpec, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from halation._arrays import Array
from halation._native import Border

Mode: TypeAlias = (
    Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-mirror", "grid-constant", "grid-wrap"] | str
)
Modes: TypeAlias = Mode | Sequence[Mode]
Ints: TypeAlias = int | Sequence[int]
Floats: TypeAlias = float | Sequence[float]
Output: TypeAlias = Array | DTypeLike | None
Cells: TypeAlias = ArrayLike | None

_BORDERS = {
    "nearest": Border.clamp,
    "mirror": Border.reflect101,
    "reflect": Border.symmetric,
    "grid-mirror": Border.symmetric,
    "wrap": Border.wrap,
    "grid-wrap": Border.wrap,
    "constant": Border.constant,
    "grid-constant": Border.constant,
}

_Parameters = ParamSpec("_Parameters")


def variant(
    name: str, shared: Callable[Concatenate[str, _Parameters], Array], summary: str
) -> Callable[_Parameters, Array]:
    """One of several filters with the same signature. It calls the function that they share, with its `name` first."""

    @functools.wraps(functools.partial(shared, name))
    def function(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Array:
        return shared(name, *arguments, **keywords)

    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = shared.__module__, summary
    return function


def warn(text: str) -> None:
    """Points at the line that called the package."""
    level = 1
    while (frame := sys._getframe(level - 1)).f_back and frame.f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(text, stacklevel=level)


def border_of(mode: Any) -> Border:
    if not isinstance(mode, str) and isinstance(mode, Iterable):
        raise RuntimeError("A sequence of modes is not supported for non-separable footprints")
    if mode not in _BORDERS:
        raise RuntimeError("boundary mode not supported")
    return _BORDERS[mode]


def for_each_axis(argument: Any, count: int) -> list[Any]:
    if isinstance(argument, str) or not np.iterable(argument):
        return [argument] * count
    values = list(argument)
    if len(values) != count:
        raise RuntimeError("sequence argument must have length equal to input rank")
    return values


def one_axis(axis: Any, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return operator.index(axis) % ndim


def chosen_axes(axes: Any, ndim: int) -> list[int]:
    if axes is None:
        return list(range(ndim))
    if not np.isscalar(axes) and not isinstance(axes, Iterable):
        raise ValueError("axes must be an integer, iterable of integers, or None")
    listed: Any = [axes] if np.isscalar(axes) else axes
    chosen = [operator.index(axis) for axis in listed]
    for axis in chosen:
        if not -ndim <= axis < ndim:
            raise ValueError(f"specified axis: {axis} is out of range")
    if len({axis % ndim for axis in chosen}) != len(chosen):
        raise ValueError("axes must be unique")
    return [axis % ndim for axis in chosen]


def checked_origin(origin: Any, side: int) -> int:
    if not 0 <= side // 2 + operator.index(origin) < side:
        raise ValueError(
            f"Invalid origin {origin}: for a window of {side}, an invalid origin is one outside "
            f"{-(side // 2)} to {(side - 1) // 2}"
        )
    return operator.index(origin)


def along_axes(axes: list[int], *arguments: Any) -> Iterable[tuple[Any, ...]]:
    """Each axis, with its value of each argument."""
    return zip(axes, *(for_each_axis(each, len(axes)) for each in arguments), strict=True)


def on_all_axes(cells: Array, name: str, origin: Any, axes: list[int], ndim: int) -> tuple[Array, list[int]]:
    """A window and its origins, with a side of 1 on the axes that are not filtered.

    As in SciPy, the window's axes are the filtered ones in the array's order, whatever the order of `axes`.
    """
    if cells.ndim != len(axes) or cells.size == 0:
        raise RuntimeError(f"{name}.ndim ({sum(side > 0 for side in cells.shape)}) must match len(axes) ({len(axes)})")
    origins = dict(along_axes(axes if len(axes) < ndim else sorted(axes), origin))
    cells = np.expand_dims(cells, tuple(axis for axis in range(ndim) if axis not in axes))
    return cells, [checked_origin(origins.get(axis, 0), side) for axis, side in enumerate(cells.shape)]


def check_line(ndim: int, size: Any, axis: Any, mode: Any, origin: Any) -> int:
    """For a filter over `size` samples of one axis, which it returns."""
    chosen = one_axis(axis, ndim)
    if size < 1:
        raise RuntimeError("incorrect filter size")
    checked_origin(origin, operator.index(size))
    border_of(mode)
    return chosen
