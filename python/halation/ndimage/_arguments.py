"""SciPy's conventions for arguments, with its errors."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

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

_MOST_REMEMBERED, _MOST_REMEMBERED_CELLS = 64, 4096
_R = TypeVar("_R")


def _frozen(argument: Any) -> Any:
    """Can be hashed and tells the argument from any other, if that is made of numbers, names and small arrays."""
    if type(argument) in (list, tuple):
        return (*map(_frozen, argument),)
    if type(argument) is np.ndarray and argument.size <= _MOST_REMEMBERED_CELLS and not argument.dtype.hasobject:
        return argument.shape, argument.dtype.str, argument.tobytes()
    return type(argument), argument


def remembered(build: Callable[..., _R]) -> Callable[..., _R]:
    """Keeps recent results. On a small array, building costs more than filtering."""
    recent: dict[Any, _R] = {}

    def call(*arguments: Any) -> _R:
        key: Any = (arguments, *map(type, arguments))
        try:
            result = recent.get(key)
        except (TypeError, ValueError):
            key = _frozen(arguments)
            try:
                result = recent.get(key)
            except (TypeError, ValueError):
                return build(*arguments)
        if result is None:
            if len(recent) >= _MOST_REMEMBERED:
                recent.clear()
            result = recent[key] = build(*arguments)
        return result

    return call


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


def mirrored_origin(origin: Any, side: int) -> int:
    """The origin of a window once that is reversed."""
    return -operator.index(origin) - (side % 2 == 0)


def on_all_axes(cells: Array, name: str, origin: Any, axes: list[int], ndim: int) -> tuple[Array, list[int]]:
    """A window and its origins, with a side of 1 on the axes that are not filtered.

    As in SciPy, the window's axes are the filtered ones in the array's order, whatever the order of `axes`.
    """
    if cells.ndim != len(axes) or cells.size == 0:
        raise RuntimeError(f"{name}.ndim ({sum(side > 0 for side in cells.shape)}) must match len(axes) ({len(axes)})")
    origins = dict(zip(axes if len(axes) < ndim else range(ndim), for_each_axis(origin, len(axes)), strict=True))
    cells = np.expand_dims(cells, tuple(axis for axis in range(ndim) if axis not in axes))
    return cells, [checked_origin(origins.get(axis, 0), side) for axis, side in enumerate(cells.shape)]


def refuse_complex(input: Any) -> None:
    if input.dtype.kind == "c":
        raise TypeError("Complex type not supported")


def warn_of_both(size: Any, footprint: Any) -> None:
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", UserWarning, stacklevel=4)


def check_line(ndim: int, size: Any, axis: Any, mode: Any, origin: Any) -> int:
    """For a filter over `size` samples of one axis, which it returns."""
    chosen = one_axis(axis, ndim)
    if size < 1:
        raise RuntimeError("incorrect filter size")
    checked_origin(origin, operator.index(size))
    border_of(mode)
    return chosen
