"""The Rust library fast_image_resize. It keeps images in memory of its own, which is filled beforehand."""

from functools import partial
from importlib import metadata

import cykooz_resizer as library
import numpy as np
from cases import Case
from contest import Entry
from pictures import Pixels
from steps import Resize

FILTERS = {"lanczos": "lanczos3", "linear": "bilinear", "box": "box"}


def version() -> str:
    return f"through cykooz.resizer {metadata.version('cykooz.resizer')}"


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    step, shape = case.steps[-1], case.output_shape(image)
    if not isinstance(step, Resize):
        return []
    pixel = library.PixelType.U8x3 if shape[2] == 3 else library.PixelType.U8
    source = library.ImageData(*image.shape[1::-1], pixel, image.tobytes())
    target = library.ImageData(*shape[1::-1], pixel)
    options = library.ResizeOptions(
        library.ResizeAlg.convolution(library.FilterType[FILTERS[step.filter]]),
        thread_pool=library.ResizerThreadPool(threads),
    )
    call = partial(library.Resizer().resize, source, target, options)
    return [
        Entry("fast_image_resize", "convolution", call, lambda: np.frombuffer(target.get_buffer(), "u1").reshape(shape))
    ]
