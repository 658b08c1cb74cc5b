"""libvips, at integer precision for integer images. A case's steps form one of its lazy pipelines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyvips
from cases import Case
from contest import Entry
from pictures import Pixels
from steps import Box, Dense, Gaussian, Resize, Step, Unsharp, whole_weights

from peers import take

FORMATS = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}
Operation = Callable[[pyvips.Image], pyvips.Image]


def version() -> str:
    return ".".join(str(pyvips.version(part)) for part in range(3))


def wrapped(array: Pixels) -> pyvips.Image:
    height, width, channels = array.shape
    return pyvips.Image.new_from_memory(array.data, width, height, channels, FORMATS[array.dtype.name])


def mask_of(kernel: Pixels, precision: str) -> pyvips.Image:
    if precision == "float":
        return pyvips.Image.new_from_list(kernel.tolist())
    whole = whole_weights(kernel)
    return pyvips.Image.new_from_list(whole.tolist(), scale=whole.sum())


def operation_for(step: Step, precision: str) -> Operation | None:
    """Its `sobel` and `canny` compute other things than the cases ask for, and its `sharpen` works on lightness."""
    match step:
        case Dense():
            mask = mask_of(step.kernel, precision)
            return lambda image: image.conv(mask, precision=precision)
        case Gaussian() | Box():
            mask = mask_of(step.taps[None, :], precision)
            return lambda image: image.convsep(mask, precision=precision)
        case Unsharp():
            mask = mask_of(step.blur.taps[None, :], precision)
            return lambda image: (image + image - image.convsep(mask, precision=precision)).cast(image.format)
        case Resize() if step.filter != "box" and step.scale < 1:
            kernel = step.filter.replace("lanczos", "lanczos3")
            return lambda image: image.resize(float(step.scale), kernel=kernel, gap=0)
    return None


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    pyvips.cache_set_max(0)
    pyvips.concurrency_set(threads)
    precision = "float" if image.dtype == np.float32 else "integer"
    operations = [operation for step in case.steps if (operation := operation_for(step, precision))]
    if len(operations) < len(case.steps):
        return []
    out = np.zeros(case.output_shape(image), image.dtype)

    def call() -> None:
        pipeline = wrapped(image)
        for operation in operations:
            pipeline = operation(pipeline)
        pipeline.write(wrapped(out))

    return [Entry("libvips", f"{precision} precision", call, partial(take, out))]
