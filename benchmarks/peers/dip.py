"""DIPlib, for the medians that OpenCV refuses."""

from functools import partial

import diplib
import numpy as np
from cases import Case
from contest import Entry, stepwise_entries
from pictures import Pixels
from steps import Median, Step
from timing import Call

from peers import host_buffers, take


def version() -> str:
    return str(diplib.__version__)


def methods_for(step: Step, source: Pixels, target: Pixels) -> dict[str, Call]:
    if not isinstance(step, Median) or source.dtype == np.uint8 or step.reach <= 2:
        return {}
    settings = {"kernel": diplib.Kernel(2 * step.reach + 1, "rectangular"), "boundaryCondition": ["zero order"]}
    return {"MedianFilter": partial(diplib.MedianFilter, source[..., 0], out=diplib.Image(target[..., 0]), **settings)}


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    diplib.SetNumberOfThreads(threads)
    return stepwise_entries("DIPlib", case, host_buffers(case, image), methods_for, take)
