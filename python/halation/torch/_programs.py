"""A filter's text with its options, and the pipelines that are derived from it."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from halation import _native
from halation._kernels import Kernels
from halation._pipeline import Pipeline


def key_of(text: str, params: Mapping[str, float] | None, jit: bool) -> str:
    """All that a filter is, with the kernel files that it names. An operator's arguments cannot be objects."""
    pipeline = Pipeline(text, params=params, jit=jit)
    files = {
        name: each.hex() if isinstance(each, bytes) else each.tolist() for name, each in pipeline._kernels.found.items()
    }
    return json.dumps([text, pipeline._params, bool(jit), files])


def complaint(name: str, value: Any, low: float, high: float) -> str:
    wanted = "finite" if high == sys.float_info.max else f"within {low:g}..{high:g}"
    return f"the param {name} must be {wanted}, not {value}"


class Program:
    def __init__(self, key: str) -> None:
        text, self._params, jit, files = json.loads(key)
        kernels = {
            name: bytes.fromhex(each) if isinstance(each, str) else np.array(each) for name, each in files.items()
        }
        self.native = Pipeline(text, params=self._params, jit=jit, _kernels=Kernels(kernels))._native
        self.further = tuple(self.native.further_images())
        self.takes_gradients = self.native.takes_gradients()
        self.varied = functools.lru_cache(maxsize=64)(self._varied)
        params = self.native.params()
        self.ranges = {name: own or (-sys.float_info.max, sys.float_info.max) for name, (_, own) in params.items()}
        # These can come as tensors whose values the host never sees.
        self.givable = tuple(name for name, (is_fixed, _) in params.items() if not is_fixed or self._can_give(name))
        # For `_runs`, by all that a call depends on.
        self.jobs: dict[Any, Any] = {}

    def _varied(
        self, numbers: tuple[tuple[str, float], ...], given: tuple[str, ...], gradients: tuple[int, ...]
    ) -> _native.Pipeline:
        """With other `numbers` for some params, and others `given` as images. `gradients` makes it backward."""
        return self.native.varied({**self._params, **dict(numbers)}, given, gradients)

    def _can_give(self, name: str) -> bool:
        try:
            self.varied((), (name,), ())
        except ValueError:
            return False
        return True


@functools.lru_cache(maxsize=256)
def program_of(key: str) -> Program:
    return Program(key)
