"""Runs a graph on arrays of any number of axes, by giving them the library's names.

Windows lie along x, y and z. Every other axis counts channels (c) or volumes (n), wherever it lies.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from halation import _machine
from halation._arrays import NUMPY_TYPES, SAMPLE_TYPES, Array
from halation._native import Action, Border, BoundFilter, Node, StackFilter, plan_graph
from halation._pages import AXES
from halation.ndimage._graph import INPUT, Graph, Value, Window, holds

# The kernels make rows of at least this many samples, and throw away what is not wanted.
_LEAST_ROW = 128
_MOST_CHANNELS = 256
_LONGEST_MERGED = 2**24
_ONE_CELL = (1, 1, 1), (0, 0, 0), bytes(8), Border.wrap, 0.0
_PAD_MODES = {Border.clamp: "edge", Border.reflect101: "reflect"}


class Precision(NamedTuple):
    """The type to compute in, and whether the result ends up as integers."""

    real: np.dtype[Any]
    is_rounded: bool


def _letters(lengths: list[int], spanned: list[int]) -> str:
    """The axes that no window spans fill the places that are left, so that a call has much to do."""
    last = len(lengths) - 1
    channels = last if last not in spanned and (len(spanned) == 3 or 1 < lengths[last] < _LEAST_ROW) else None
    others = [axis for axis in range(last + 1) if axis not in spanned and axis != channels]
    others.sort(key=lambda axis: (axis == last, lengths[axis], axis), reverse=True)
    zyx = sorted([*spanned, *others][:3])
    row = lengths[zyx[2]] * (1 if channels is None else lengths[channels])
    longest = lengths.index(max(lengths))
    # Rows this short waste more than a transposed copy costs.
    if row < _LEAST_ROW / 4 and lengths[longest] > 4 * row:
        if longest in zyx:
            zyx.sort(key=lambda axis: axis == longest)
        else:
            channels = longest
    return "".join("zyx"[zyx.index(axis)] if axis in zyx else "nc"[axis == channels] for axis in range(last + 1))


@functools.lru_cache(maxsize=128)
def plan(
    graph: Graph,
    shape: tuple[int, ...],
    sources: tuple[np.dtype[Any], ...],
    target: np.dtype[Any] | None,
    precision: Precision,
    backend: str,
    threads: int,
    device: str | None = None,
) -> tuple[StackFilter, list[int], str, bool]:
    """The filter, the shape and the axes as which it takes arrays, and whether these are in the order that it likes.

    Neighbouring axes that no window spans become one.
    """
    lengths, places = [1, 1, 1], {}
    for axis, length in enumerate(shape):
        if axis in graph.axes:
            places[len(lengths)] = axis
            lengths.append(length)
        elif len(lengths) > 3 and len(lengths) - 1 not in places and lengths[-1] * length <= _LONGEST_MERGED:
            lengths[-1] *= length
        elif length > 1:
            lengths.append(length)
    letters = _letters(lengths, [*places])
    zyx = [places.get(letters.index(letter)) for letter in "zyx"]

    def along_zyx(window: Window) -> tuple[Any, ...]:
        sides = [1 if axis is None else window.sides[axis] for axis in zyx]
        before = [0 if axis is None else window.before[axis] for axis in zyx]
        order = [axis for axis in zyx if axis is not None]
        cells = np.moveaxis(window.numbers.reshape(window.sides), order, range(len(order)))
        return sides, before, cells.tobytes(), window.border, window.border_value

    nodes = [
        Node(value.action, operands, value.number, *(along_zyx(value.window) if value.window else _ONE_CELL))
        for value, operands in graph.steps
    ]
    sides = [math.prod(side for side, own in zip(lengths, letters, strict=True) if own == letter) for letter in "zyxc"]
    is_plain = len(sources) == 1 and sides[-1] <= _MOST_CHANNELS and [*letters] == sorted(letters, key=AXES.index)
    sides[-1] = min(sides[-1], _MOST_CHANNELS)
    types = [SAMPLE_TYPES[each] for each in sources], SAMPLE_TYPES[precision.real]
    last = None if target is None else SAMPLE_TYPES[target]
    native = plan_graph(nodes, sides, *types, last, precision.is_rounded, backend, device, threads)
    return native, lengths, letters, is_plain


def _first_channels(channels: int) -> list[int]:
    """Of each run. The last overlaps the one before, so that one plan serves all."""
    spare = max(channels - _MOST_CHANNELS, 0)
    return [*range(0, spare, _MOST_CHANNELS), spare]


def _few_channels_at_a_time(arrays: list[Array], axis: int) -> list[list[Array]]:
    if axis < 0:
        return [arrays]
    parts = [slice(first, first + _MOST_CHANNELS) for first in _first_channels(arrays[0].shape[axis])]
    return [[each[(slice(None),) * axis + (part,)] for each in arrays] for part in parts]


@functools.lru_cache(maxsize=128)
def plan_on_device(
    graph: Graph,
    shape: tuple[int, ...],
    source: np.dtype[Any],
    target: np.dtype[Any],
    precision: Precision,
    device: int,
) -> tuple[BoundFilter, list[int]]:
    """For packed arrays. Also the sample at which each of its runs starts."""
    native, lengths, letters, _ = plan(graph, shape, (source,), target, precision, "cuda", 0, str(device))
    steps = [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]
    sides = [min(side, _MOST_CHANNELS) if own == "c" else side for side, own in zip(lengths, letters, strict=True)]
    first, last = (
        [(SAMPLE_TYPES[own], letters, sides, [step * own.itemsize for step in steps])] for own in (source, target)
    )
    axis = letters.find("c")
    starts = [0] if axis < 0 else [each * steps[axis] for each in _first_channels(lengths[axis])]
    return BoundFilter(native, first, last), starts


def compute(graph: Graph, inputs: list[Array], output: Array | None, precision: Precision, backend: str) -> Array:
    """Without `output`, the result is a new array in the type of the last step."""
    if len(graph.axes) > 3:
        return _in_turn(graph, inputs[0], output, precision, backend)
    shape, sources = inputs[0].shape, tuple([each.dtype for each in inputs])
    target = None if output is None else output.dtype
    native, lengths, letters, is_plain = plan(
        graph, shape, sources, target, precision, backend, _machine.default_threads
    )
    if output is None:
        output = np.empty(shape, NUMPY_TYPES[native.output_type])
    if is_plain and native.run_packed(inputs[0], output):
        return output
    result = output.reshape(lengths)
    arrays = [each.reshape(lengths) for each in inputs]
    for *parts, made in _few_channels_at_a_time([*arrays, result], letters.find("c")):
        native.run(parts, [letters] * len(parts), made, letters)
    # Axes that cannot be merged where they lie have given a copy.
    if not output.flags.c_contiguous and not np.may_share_memory(result, output):
        output[...] = result.reshape(shape)
    return output


def _in_turn(graph: Graph, input: Array, output: Array | None, precision: Precision, backend: str) -> Array:
    """For windows along more than three axes: the last step by itself, on whole arrays of its operands."""
    last = graph.result
    operands = [
        input if each == INPUT else compute(Graph(each), [input], None, precision, backend) for each in last.operands
    ]
    if last.window is not None and len(last.window.axes) > 3:
        return _with_fewer_axes(last, last.window, operands[0], output, precision, backend)
    inputs = tuple(INPUT._replace(number=place) for place in range(len(operands)))
    return compute(Graph(last._replace(operands=inputs), inputs), operands, output, precision, backend)


def _with_fewer_axes(
    step: Value, window: Window, input: Array, output: Array | None, precision: Precision, backend: str
) -> Array:
    """Two axes become one once their borders are part of the array. Along it, the window has gaps."""
    pair = window.axes[:2]
    input = np.moveaxis(
        input if holds(input.dtype, window.border_value) else input.astype(precision.real), pair, (0, 1)
    )
    cells = np.moveaxis(window.numbers.reshape(window.sides), pair, (0, 1))
    rest = [(0, 0)] * (input.ndim - 2)
    margins = [(window.before[axis], window.sides[axis] - 1 - window.before[axis]) for axis in pair]
    mode: Any = _PAD_MODES.get(window.border, window.border.name)
    constant: Any = {"constant_values": window.border_value} if mode == "constant" else {}
    padded = np.pad(input, margins + rest, mode, **constant)

    gap = input.shape[1] - 1
    left_out = np.nan if step.action in (Action.least_sum, Action.greatest_sum) else 0
    cells = np.pad(cells, [(0, 0), (0, gap), *rest], constant_values=left_out).reshape(-1, *cells.shape[2:])
    cells = cells[: len(cells) - gap]
    before = (0, *(each for axis, each in enumerate(window.before) if axis not in pair))
    merged = INPUT.then(
        step.action, window._replace(sides=cells.shape, before=before, cells=cells.tobytes()), step.number
    )

    flat = np.ascontiguousarray(padded).reshape(-1, *padded.shape[2:])
    result = compute(
        Graph(merged), [flat], None if output is None else np.empty(flat.shape, output.dtype), precision, backend
    )
    result = np.moveaxis(result.reshape(padded.shape)[: input.shape[0], : input.shape[1]], (0, 1), pair)
    if output is None:
        return np.ascontiguousarray(result)
    output[...] = result
    return output
