"""The filters of `scipy.ndimage`, with its signatures, for arrays of any number of axes.

An integer result is rounded once and saturated, where SciPy truncates after each axis and wraps. A Dask array gives a
lazy result. Every function takes two more keywords:

backend
    "auto" (the best for this processor), "cpu", "avx2", "avx512" or "opencl".
ignore_nan
    Leaves NaN out of each window: weights that are not negative are scaled to make up for it, and a rank filter ranks
    what is left. A NaN stays one, and any other filter gives NaN wherever its window holds one.
"""

from typing import TYPE_CHECKING

from halation.ndimage._linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
    uniform_filter,
    uniform_filter1d,
)
from halation.ndimage._morphology import (
    black_tophat,
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    morphological_gradient,
    white_tophat,
)
from halation.ndimage._ranks import (
    maximum_filter,
    maximum_filter1d,
    median_filter,
    minimum_filter,
    minimum_filter1d,
    percentile_filter,
    rank_filter,
)

__all__ = [
    "black_tophat",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "laplace",
    "maximum_filter",
    "maximum_filter1d",
    "median_filter",
    "minimum_filter",
    "minimum_filter1d",
    "morphological_gradient",
    "percentile_filter",
    "prewitt",
    "rank_filter",
    "sobel",
    "uniform_filter",
    "uniform_filter1d",
    "white_tophat",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> None:
        raise AttributeError(
            f"halation.ndimage has no {name!r}. It has the {len(__all__)} filters in its __all__; "
            "take any other function from SciPy"
        )
