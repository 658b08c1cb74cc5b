"""Filters as graphs of steps, before the array's shape and types are known."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halation._native import Action, Border
from halation.ndimage._arguments import border_of, checked_origin

WEIGHTED_SUMS = (Action.weigh, Action.weigh_sparsely)
RANKS = (Action.rank, Action.rank_of_numbers)
# The steps that combine arrays take at most this many.
MOST_OPERANDS = 4


def holds(dtype: np.dtype[Any], number: float) -> bool:
    """A float holds any number, to within its rounding."""
    return dtype.kind == "f" or (number % 1 == 0 and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


class Window(NamedTuple):
    """For each axis a side, and the cells before the output sample. The cells are float64 in C order."""

    sides: tuple[int, ...]
    before: tuple[int, ...]
    cells: bytes
    border: Border
    border_value: float

    @property
    def numbers(self) -> NDArray[np.float64]:
        return np.frombuffer(self.cells)

    def mirrored(self) -> Window:
        """Reversed along every axis, around the output sample."""
        after = tuple(side - 1 - before for side, before in zip(self.sides, self.before, strict=True))
        return self._replace(before=after, cells=self.numbers[::-1].tobytes())

    @property
    def axes(self) -> list[int]:
        """Those along which it has several cells."""
        return [axis for axis, side in enumerate(self.sides) if side > 1]


class Source(NamedTuple):
    """What a graph depends on of the array that it filters, and of the border around that."""

    ndim: int
    # As NumPy names it, such as "f" for floats.
    kind: str
    ignore_nan: bool
    cval: Any

    def window(self, cells: NDArray[Any], origins: list[int], mode: Any) -> Window:
        before = tuple(side // 2 + checked_origin(each, side) for side, each in zip(cells.shape, origins, strict=True))
        border = border_of(mode)
        value = float(self.cval) if border == Border.constant else 0.0
        return Window(cells.shape, before, cells.astype(np.float64).tobytes(), border, value)

    def line(self, cells: ArrayLike, axis: int, mode: Any, origin: Any = 0) -> Window:
        shaped = np.reshape(cells, [-1 if each == axis else 1 for each in range(self.ndim)])
        return self.window(shaped, [origin if each == axis else 0 for each in range(self.ndim)], mode)


class Value(NamedTuple):
    """An array that a step makes. Equal values are computed once."""

    action: Action
    operands: tuple[Value, ...] = ()
    window: Window | None = None
    number: float = 0.0

    def then(self, action: Action, window: Window | None = None, number: float = 0.0) -> Value:
        return Value(action, (self,), window, number)

    def with_windows(self, change: Callable[[Window], Window]) -> Value:
        """The same steps from the input on, with each window changed."""
        operands = tuple(operand.with_windows(change) for operand in self.operands)
        return self._replace(operands=operands, window=self.window and change(self.window))


INPUT = Value(Action.copy)


def combined(action: Action, values: list[Value]) -> Value:
    """The sum or the magnitude of any number of values. For none, SciPy gives the input."""
    while len(values) > MOST_OPERANDS:
        values = [Value(action, tuple(values[:MOST_OPERANDS])), *values[MOST_OPERANDS:]]
    return Value(action, tuple(values)) if values else INPUT


def _bordered_by(window: Window, present: float | None, missing: float) -> Window:
    """With another number for a constant border, by whether that is NaN. None keeps it."""
    if np.isnan(window.border_value):
        return window._replace(border_value=missing)
    return window if present is None or window.border != Border.constant else window._replace(border_value=present)


def weighted(value: Value, windows: list[Window], ignore_nan: bool, action: Action = Action.weigh) -> Value:
    """The correlation with each of the windows in turn."""
    # A pass along the first axis costs least when it reads the input itself. Only a constant border that is not 0
    # makes the order matter.
    if all(window.border_value == 0 for window in windows):
        windows = sorted(windows, key=lambda window: window.axes)
    if not ignore_nan or not windows or any((window.numbers < 0).any() for window in windows):
        return functools.reduce(lambda made, window: made.then(action, window), windows, value)
    sums, weights, gain = value.then(Action.fill_missing), value.then(Action.presence), 1.0
    for window in windows:
        sums = sums.then(action, _bordered_by(window, None, 0))
        weights = weights.then(action, _bordered_by(window, gain, 0))
        gain *= window.numbers.sum()
    return Value(Action.reweigh, (sums, value, weights), number=gain)


def extreme(value: Value, windows: list[Window], is_maximum: bool, ignore_nan: bool, is_flat: bool = True) -> Value:
    """The minimum or maximum over each of the windows in turn. Unless they are flat, their cells are added."""

    def over(made: Value, window: Window, is_maximum: bool) -> Value:
        return made.then(Action.rank, window, int(np.count_nonzero(window.numbers)) - 1 if is_maximum else 0)

    loser = -np.inf if is_maximum else np.inf
    result = value.then(Action.fill_missing, number=loser) if ignore_nan else value
    found = value.then(Action.presence)
    for window in sorted(windows, key=lambda window: window.axes):
        bordered = _bordered_by(window, None, loser) if ignore_nan else window
        if is_flat:
            result = over(result, bordered, is_maximum)
        else:
            result = result.then(Action.greatest_sum if is_maximum else Action.least_sum, bordered)
            window = window._replace(cells=(~np.isnan(window.numbers)).astype(np.float64).tobytes())
        found = over(found, _bordered_by(window, 1, 0), True)
    return Value(Action.mask_missing, (result, value, found)) if ignore_nan else result


class Graph:
    """The values that a result is made from, each after its operands. Graphs of equal results are equal."""

    def __init__(self, result: Value, inputs: tuple[Value, ...] = (INPUT,)) -> None:
        self.result = INPUT.then(Action.copy) if result == INPUT else result
        places = {each: place for place, each in enumerate(inputs)}

        def visit(value: Value) -> None:
            if value not in places:
                for operand in value.operands:
                    visit(operand)
                places[value] = len(places)

        visit(self.result)
        self.steps = [(value, [places[operand] for operand in value.operands]) for value in list(places)[len(inputs) :]]
        self.axes = {axis for window in self.windows() for axis in window.axes}
        self._hash = hash(self.result)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.result == other.result

    def __reduce__(self) -> tuple[type[Graph], tuple[Value]]:
        return Graph, (self.result,)

    def windows(self) -> Iterator[Window]:
        return (value.window for value, _ in self.steps if value.window is not None)

    def reach(self, axis: int) -> int:
        """How far from an output sample its inputs can lie."""
        reaches = [0]
        for value, operands in self.steps:
            window = value.window
            own = 0 if window is None else max(window.before[axis], window.sides[axis] - 1 - window.before[axis])
            reaches.append(own + max(reaches[operand] for operand in operands))
        return reaches[-1]
