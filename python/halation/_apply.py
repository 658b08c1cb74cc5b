"""Chains, programs and single stages in one call."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from halation._arrays import Array, Image
from halation._kernels import Kernels, weights_of
from halation._pipeline import Pipeline
from halation._recent import remember

_MOST_PIPELINES = 32
_recent: dict[str, Pipeline] = {}


def _pipeline(text: str, arrays: dict[str, Array], **options: Any) -> Pipeline:
    """A recent one with its plans, unless it read a file, which may have changed since."""
    params = dict(options.pop("params", None) or {})
    key: Any = (text, *options.items(), *params.items(), *((each.shape, each.tobytes()) for each in arrays.values()))
    pipeline = _recent.get(key) if isinstance(text, str) else None
    if pipeline is None:
        kernels = Kernels({**arrays})
        pipeline = Pipeline(text, **options, params=params, _kernels=kernels)
        if not kernels.has_read_files:
            remember(_recent, key, pipeline, _MOST_PIPELINES)
    return pipeline


def apply(
    text: str,
    image: Image | None = None,
    *,
    out: Any = None,
    dtype: DTypeLike | None = None,
    view: str | None = None,
    axes: str | None = None,
    backend: str = "auto",
    device: int | str | None = None,
    threads: int | None = None,
    jit: bool = False,
    params: Mapping[str, float] | None = None,
    **further_images: Any,
) -> Any:
    """Runs a chain or a program. The keywords are those of `Pipeline` and of its call."""
    pipeline = _pipeline(text, {}, backend=backend, device=device, threads=threads, jit=jit, params=params)
    return pipeline(image, out=out, dtype=dtype, view=view, axes=axes, **further_images)


def _word(value: Any) -> str:
    """A float that is whole serves as an integer, and any other keeps all its digits."""
    if isinstance(value, str):
        return value
    if isinstance(value, complex) or not hasattr(value, "__float__"):
        raise TypeError(f"a stage takes numbers and names, not {value!r}")
    return repr(float(value)).removesuffix(".0")


def run_stage(
    stage: str,
    flags: tuple[tuple[str, str, Any], ...],
    *,
    backend: str,
    device: int | str | None,
    threads: int | None,
    jit: bool,
    **arguments: Any,
) -> Array:
    """Each of the `flags` has its name, what the help calls its value, and the caller's value."""
    words, arrays = [stage], {}
    for flag, form, value in flags:
        if value is None or not form:
            words += [flag] * bool(value)
            continue
        if isinstance(value, str | os.PathLike):
            text = os.fspath(value)
        elif form in ("K", "PSF"):
            text = f"<{flag}>"
            arrays[text] = weights_of(value)
        else:
            text = ("x" if "x" in form else ",").join(map(_word, value)) if np.iterable(value) else _word(value)
        words += [flag, shlex.quote(text)]
    try:
        pipeline = _pipeline(" ".join(words), arrays, backend=backend, device=device, threads=threads, jit=jit)
        return cast("Array", pipeline(**arguments))
    except ValueError as error:
        # The caller wrote keywords, and not flags.
        raise ValueError(
            re.sub(r"(?<![\w'-])--([a-z][a-z-]*)", lambda found: found[1].replace("-", "_"), str(error))
        ) from None
