"""Gives the steps of a graph their types, and plans them for one shape."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from halation._arrays import SAMPLE_TYPES
from halation._native import Action, Border, VolumeFilter, VolumeStep, plan_volume
from halation.ndimage._graph import RANKS, WEIGHTED_SUMS, Graph

_F32, _F64 = np.dtype(np.float32), np.dtype(np.float64)


def holds(dtype: np.dtype[Any], number: float) -> bool:
    """A float holds any number, to within its rounding."""
    return dtype.kind == "f" or (number % 1 == 0 and np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


def _real_type(graph: Graph, source: np.dtype[Any], target: np.dtype[Any]) -> np.dtype[Any]:
    """float32, where that holds the input, and keeps an integer result within 1 of the truth."""
    if _F64 in (source, target) or not np.can_cast(source, _F32):
        return _F64
    if target.kind == "f" or source.kind == "f":
        return _F32
    bounds, is_whole = [float(np.iinfo(source).max)], True
    for value, operands in graph.steps:
        bound = sum(bounds[operand] for operand in operands)
        bound = bound if value.window is None else max(bound, abs(value.window.border_value))
        if value.window is not None and value.action not in RANKS:
            cells = np.abs(np.nan_to_num(value.window.numbers))
            bound = bound * cells.sum() if value.action in WEIGHTED_SUMS else bound + cells.max()
            is_whole = is_whole and not (cells % 1).any()
        bounds.append(bound)
    # Whole numbers and their halves are exact up to 2^23. Other sums are good to about 17 bits.
    return _F32 if max(bounds) < (2**23 if is_whole else 2**17) else _F64


@functools.lru_cache(maxsize=128)
def plan(
    graph: Graph, shape: tuple[int, ...], source: np.dtype[Any], target: np.dtype[Any], backend: str, threads: int
) -> VolumeFilter:
    real = _real_type(graph, source, target)
    is_rounded = target.kind != "f"
    steps: list[VolumeStep] = []
    types = [source]

    def add(action: Action, operands: list[int], dtype: np.dtype[Any], number: float = 0, window: Any = None) -> int:
        sides, before, cells, border, value = window or ([1] * len(shape), [0] * len(shape), bytes(8), Border.wrap, 0)
        kinds = SAMPLE_TYPES[real], SAMPLE_TYPES[dtype]
        steps.append(VolumeStep(action, operands, *kinds, number, sides, before, cells, border, value, is_rounded))
        types.append(dtype)
        return len(steps)

    places = [0]
    for value, indices in graph.steps:
        operands = [places[index] for index in indices]
        if value.window is not None and not holds(types[operands[0]], value.window.border_value):
            operands = [add(Action.copy, operands, real)]
        dtype = target if value is graph.steps[-1][0] else types[operands[0]] if value.action in RANKS else real
        places.append(add(value.action, operands, dtype, value.number, value.window))
    return plan_volume(steps, shape, SAMPLE_TYPES[source], backend, threads)
