"""Checks a tool's result against the float64 truth, so that no time is compared with that of other work."""

from dataclasses import dataclass

import numpy as np
from cases import Case
from pictures import Pixels, white
from steps import dilated

PATCH_SIDE = 96


@dataclass(frozen=True)
class Patch:
    place: tuple[slice, slice]
    plain: Pixels  # With alpha as one more channel, as the peers take it.
    weighted: Pixels  # With colour weighted by alpha. NaN where alpha rounds to 0 and nothing is promised.


def truth_of(case: Case, image: Pixels) -> Pixels:
    for step in case.steps:
        image = step.truth(image)
    if case.output_dtype == "float32":
        return image
    return np.clip(image, np.iinfo(case.output_dtype).min, np.iinfo(case.output_dtype).max)


def weighted_truth_of(case: Case, image: Pixels) -> Pixels:
    alpha = image[..., 3:] / 255
    coverage = truth_of(case, alpha)
    colour = truth_of(case, image[..., :3] * alpha) / np.where(coverage < 0.5 / 255, np.nan, coverage)
    return np.dstack([colour, coverage * 255])


def patches_of(case: Case, image: Pixels) -> list[Patch]:
    """Two opposite corners, which have all four borders, the middle, and a place on a cut-out's rim."""
    height, width, channels = case.output_shape(image)
    whole = truth_of(case, image) if case.resizes else None
    patches = []
    for centre_x, centre_y in [(0, 0), (1, 1), (0.5, 0.5), (0.1, 0.5)]:
        left = max(min(int(centre_x * width) - PATCH_SIDE // 2, width - PATCH_SIDE), 0)
        top = max(min(int(centre_y * height) - PATCH_SIDE // 2, height - PATCH_SIDE), 0)
        margin_x, margin_y = min(left, case.reach), min(top, case.reach)
        beyond = PATCH_SIDE + case.reach
        around = image[top - margin_y : top + beyond, left - margin_x : left + beyond]
        inside = np.s_[margin_y : margin_y + PATCH_SIDE, margin_x : margin_x + PATCH_SIDE]
        place = np.s_[top : top + PATCH_SIDE, left : left + PATCH_SIDE]
        plain = truth_of(case, around)[inside] if whole is None else whole[place]
        weighted = weighted_truth_of(case, around)[inside] if channels == 4 else plain
        patches.append(Patch(place, plain, weighted))
    return patches


def error_of(case: Case, patches: list[Patch], result: Pixels, is_ours: bool) -> float:
    """The largest difference from the truth, which is 0.5 for perfectly rounded integers.

    For Canny, whose ties each tool breaks in its own way, it is the percentage of edge pixels, in the result and in the
    truth, that have none in the other within one pixel.
    """
    got = np.vstack([result[patch.place] for patch in patches])
    truth = np.vstack([patch.weighted if is_ours else patch.plain for patch in patches])
    if case.finds_edges:
        got, truth = got > 0, truth > 0
        stray = (got & ~dilated(truth)).sum() + (truth & ~dilated(got)).sum()
        return float(100 * stray / max(got.sum() + truth.sum(), 1))
    return float(np.abs(got - truth)[~np.isnan(truth)].max())


def allowed_error(case: Case, is_ours: bool) -> float:
    """Halation is held to the manual's promise. A peer may round coarsely, but must apply the same filter."""
    if case.finds_edges:
        return 2 if is_ours else 15
    input_white = white(case.input_dtype)
    if is_ours:
        return 1e-5 * input_white if case.output_dtype == "float32" else 1
    # A second step multiplies the first one's error, and the sharpening kernel does so ninefold.
    return 0.02 * input_white * (4 if len(case.steps) > 1 else 1)
