"""CuPy's counterpart of scipy.ndimage, with its outputs allocated beforehand."""

from functools import partial
from typing import Any

import cupy
from cases import Case
from contest import Entry, stepwise_entries
from cupyx.scipy import ndimage
from pictures import Pixels
from steps import Box, Dense, Extreme, Gaussian, Median, Step
from timing import Call


def version() -> str:
    return str(cupy.__version__)


def methods_for(step: Step, source: cupy.ndarray, target: cupy.ndarray) -> dict[str, Call]:
    rest = {"output": target, "mode": "nearest"}
    match step:
        case Dense():
            kernel = cupy.asarray(step.kernel[..., None], cupy.float32)
            return {"correlate": partial(ndimage.correlate, source, kernel, **rest)}
        case Gaussian():
            sigmas, truncate = (step.sigma, step.sigma, 0), step.reach / step.sigma
            return {"gaussian_filter": partial(ndimage.gaussian_filter, source, sigmas, truncate=truncate, **rest)}
        case Box():
            sides = len(step.taps), len(step.taps), 1
            return {"uniform_filter": partial(ndimage.uniform_filter, source, sides, **rest)}
        case Median() | Extreme():
            name = "median_filter" if isinstance(step, Median) else "minimum_filter"
            sides = 2 * step.reach + 1, 2 * step.reach + 1, 1
            return {name: partial(getattr(ndimage, name), source, sides, **rest)}
    return {}


def resident_calls(name: str, array: Pixels, options: dict[str, Any]) -> tuple[partial[Any], partial[Any]]:
    """CuPy's function of this name and Halation's, on a copy in the device's memory. Each waits for its result."""
    import halation.ndimage

    def complete(function: Any, keywords: dict[str, Any]) -> Any:  # noqa: ANN401
        result = function(source, **keywords)
        cupy.cuda.runtime.deviceSynchronize()
        return result

    source = cupy.asarray(array)
    theirs = {key: cupy.asarray(each) if key == "weights" else each for key, each in options.items()}
    return partial(complete, getattr(ndimage, name), theirs), partial(
        complete, getattr(halation.ndimage, name), options
    )


def take(buffer: cupy.ndarray) -> Pixels:
    pixels: Pixels = buffer.get()
    buffer.fill(0)
    return pixels


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    buffers = [cupy.asarray(image), *(cupy.zeros(image.shape, case.output_dtype) for _ in case.steps)]
    return stepwise_entries("CuPy", case, buffers, methods_for, take, cupy.cuda.runtime.deviceSynchronize)
