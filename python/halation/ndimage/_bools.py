"""A bool result is true where the number is not 0, so rounding must neither make a 0 nor hide one."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from halation._native import Action
from halation.ndimage._graph import WEIGHTED_SUMS, Graph, Window, holds

# A sum in float64 that is smaller than this part of its terms' absolute values is 0 to within its rounding.
ROUNDING = 2.0**-48


def type_before_bool(graph: Graph, given: np.dtype[Any], source: np.dtype[Any]) -> np.dtype[Any]:
    """The narrowest type in which no number but 0 is rounded or saturated to 0. The input is read as `source`."""
    windows = [*graph.windows()]
    actions = {value.action for value, _ in graph.steps} - {Action.rank, Action.copy}
    is_distance = given.kind == "b" and actions == {Action.difference, Action.magnitude}
    if (not actions or is_distance) and all(holds(source, window.border_value) for window in windows):
        return source
    # Sums of bytes times small whole numbers stay below 2^24, and so are exact in float32.
    numbers = [np.append(window.numbers, window.border_value) for window in windows]
    is_whole = all(np.isfinite(each).all() and not (each % 1).any() for each in numbers)
    is_exact = given.itemsize == 1 and is_whole and math.prod(1 + np.abs(each).sum() for each in numbers) < 2**16
    return np.dtype(np.float32 if is_exact else np.float64)


def scale_of_rounding(graph: Graph) -> Graph | None:
    """The same filter with absolute weights, if it has fractions of both signs.

    Their sums leave a residue where they should cancel, as a Gaussian derivative's do on a flat area.
    """
    weights = [value.window.numbers for value, _ in graph.steps if value.window and value.action in WEIGHTED_SUMS]
    if not any((each < 0).any() and (each != np.floor(each)).any() for each in weights):
        return None

    def absolute(window: Window) -> Window:
        return window._replace(cells=np.abs(window.numbers).tobytes(), border_value=abs(window.border_value))

    return Graph(graph.result.with_windows(absolute))
