"""OpenCV, with every output and temporary image allocated beforehand."""

from functools import partial

import cv2
import numpy as np
from cases import Case
from contest import Entry, stepwise_entries
from pictures import Pixels
from steps import (
    Bilateral,
    Box,
    Canny,
    Dense,
    Derivative,
    Extreme,
    Gaussian,
    Median,
    Resize,
    SobelMagnitude,
    SobelX,
    Step,
    Unsharp,
)
from timing import Call

from peers import host_buffers, take

CLAMP = cv2.BORDER_REPLICATE


def version() -> str:
    return str(cv2.__version__)


def methods_for(step: Step, source: Pixels, target: Pixels) -> dict[str, Call]:
    window = (2 * step.reach + 1,) * 2
    sobel = partial(cv2.Sobel, source, borderType=CLAMP)
    match step:
        case Dense():
            kernel = step.kernel.astype(np.float32)
            return {"filter2D": partial(cv2.filter2D, source, -1, kernel, dst=target, borderType=CLAMP)}
        case Gaussian():
            return {"GaussianBlur": partial(cv2.GaussianBlur, source, window, step.sigma, dst=target, borderType=CLAMP)}
        case Box():
            return {"blur": partial(cv2.blur, source, window, dst=target, borderType=CLAMP)}
        case Unsharp():
            blur = methods_for(step.blur, source, target)["GaussianBlur"]
            return {"GaussianBlur, addWeighted": lambda: (blur(), cv2.addWeighted(source, 2, target, -1, 0, target))}
        case SobelX():
            return {"Sobel": partial(sobel, cv2.CV_16S if target.dtype == np.int16 else cv2.CV_32F, 1, 0, dst=target)}
        case SobelMagnitude():
            across, down = np.empty((2, *source.shape), np.float32)
            return {
                "Sobel, magnitude": lambda: cv2.magnitude(
                    sobel(cv2.CV_32F, 1, 0, dst=across), sobel(cv2.CV_32F, 0, 1, dst=down), target
                )
            }
        case Canny():
            return {"Canny": partial(cv2.Canny, source, step.low, step.high, target, L2gradient=True)}
        case Median() if source.dtype == np.uint8 or step.reach <= 2:
            return {"medianBlur": partial(cv2.medianBlur, source, window[0], target)}
        case Extreme():
            extreme = cv2.dilate if step.dilates else cv2.erode
            return {extreme.__name__: partial(extreme, source, step.footprint, target, borderType=CLAMP)}
        case Bilateral():
            settings = window[0], step.range, step.sigma
            return {"bilateralFilter": partial(cv2.bilateralFilter, source, *settings, target, CLAMP)}
        case Derivative():
            taps = step.taps, step.smooth.taps
            return {"sepFilter2D": partial(cv2.sepFilter2D, source, -1, *taps, dst=target, borderType=CLAMP)}
        # Its other filters do not widen when they shrink.
        case Resize() if step.filter == "box" or (step.filter == "linear" and step.scale > 1):
            kind = cv2.INTER_AREA if step.filter == "box" else cv2.INTER_LINEAR
            return {"resize": partial(cv2.resize, source, target.shape[1::-1], target, interpolation=kind)}
    return {}


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    cv2.setNumThreads(threads)
    return stepwise_entries("OpenCV", case, host_buffers(case, image), methods_for, take)
