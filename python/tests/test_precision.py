"""Results that are promised exactly, though they are sums of rounded floats."""

from typing import Any

import halation
import halation.ndimage as ndi
import numpy as np
import pytest
import scipy.ndimage
from halation._arrays import Array
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

LEVELS = [1, 0.1, -0.7, 1e9 + 0.5, 1.9999999, 3e38, 1e-30, 1e-41]
floats = pytest.mark.parametrize("code", ["f4", "f8"])


def flat_planes(rng: Generator, shape: tuple[int, ...], code: str) -> Array:
    """Along the first axis, arrays that each hold one number."""
    levels = np.array([*LEVELS, *rng.uniform(1, 2, 24)], code)
    return np.ascontiguousarray(np.broadcast_to(levels.reshape(-1, *[1] * len(shape)), (levels.size, *shape)))


def as_channels(planes: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(planes, 0, -1))


def disk(radius: int) -> Array:
    at = np.arange(-radius, radius + 1)
    inside: Array = at**2 + at[:, None] ** 2 <= radius**2
    return inside


@floats
@pytest.mark.parametrize("shape", [(300,), (20, 70), (5, 6, 7)])
def test_a_mean_of_equal_samples_is_that_sample(rng: Generator, backend: str, code: str, shape: Any) -> None:
    flat = flat_planes(rng, shape, code)
    options: dict[str, Any] = {"axes": tuple(range(1, flat.ndim)), "backend": backend}
    for size in [*range(2, 16), 46, 47, 61]:
        assert_array_equal(ndi.uniform_filter(flat, size, **options), flat, f"size {size}")
    for sigma in (0.5, 2, 7):
        assert_array_equal(ndi.gaussian_filter(flat, sigma, **options), flat, f"sigma {sigma}")
    normal = flat[np.abs(flat.reshape(len(flat), -1)[:, 0]) > 1e-35]
    assert_array_equal(ndi.uniform_filter1d(normal, 3001, backend=backend), normal)


@floats
@pytest.mark.parametrize("radius", [1, 3, 7, 9])
def test_a_mean_over_a_footprint_of_equal_samples(rng: Generator, backend: str, code: str, radius: int) -> None:
    flat = flat_planes(rng, (9, 40), code)
    assert_array_equal(ndi.correlate(flat, disk(radius)[None] / disk(radius).sum(), backend=backend), flat)


@floats
@pytest.mark.parametrize(
    "text",
    [
        *(f"blur --box {size}" for size in ("3", "2x3", "7x1", "6", "15", "23x24", "41", "3x61", "61x1")),
        *(f"blur --sigma {sigma}" for sigma in (0.2, 1, 10, 20)),
        *(f"convolve -k disk:{radius}" for radius in (2, 3, 5, 8, 14)),
    ],
)
def test_a_blur_leaves_a_flat_image_as_it_is(rng: Generator, backend: str, code: str, text: str) -> None:
    flat = as_channels(flat_planes(rng, (20, 9), code))
    for part in (flat, flat[..., 1:4].copy()):
        assert_array_equal(halation.apply(text, part, axes="yxc", backend=backend), part)


@floats
@pytest.mark.parametrize("text", ["blur --box 7", "blur --box 50", "blur --sigma 2", "convolve -k disk:14"])
def test_a_flat_image_of_integers_gives_flat_floats(backend: str, code: str, text: str) -> None:
    for flat in (np.full((30, 40, 3), (201, 77, 3), np.uint8), np.full((30, 40, 3), (65535, 4001, 1), np.uint16)):
        assert_array_equal(halation.apply(text, flat, dtype=code, backend=backend), flat)


@pytest.mark.parametrize("code", ["u1", "u2", "i4"])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_large_kernel_is_as_exact_on_a_dark_image(rng: Generator, backend: str, code: str, is_whole: bool) -> None:
    image = (rng.random((90, 70)) < 0.002).astype(code)
    kernel = rng.integers(0, 4, (27, 27)) if is_whole else rng.random((27, 27)) ** 8
    truth = scipy.ndimage.convolve(image.astype("f8"), kernel / kernel.sum(), mode="mirror")
    made = halation.convolve(image, kernel=kernel, normalize=True, dtype="f4", backend=backend)
    assert_allclose(made, truth, rtol=0, atol=1e-5)
    assert_array_equal(made[truth == 0], 0)
    assert made.min() >= 0


@pytest.mark.parametrize(("code", "scale"), [("u1", 1e18), ("u2", 1e15)])
def test_a_large_kernel_of_huge_gain_leaves_zeros_alone(rng: Generator, backend: str, code: str, scale: float) -> None:
    image = np.zeros((90, 70), code)
    image[:20] = rng.integers(0, np.iinfo(code).max, (20, 70))
    # So wide a kernel is transformed in f64.
    made = halation.convolve(image, kernel=(rng.random((27, 601)) + 0.1) * scale, dtype="f4", backend=backend)
    assert made[:20].min() > 0
    assert_array_equal(made[33:], 0)


@floats
def test_a_mean_of_equal_samples_beside_missing_ones(rng: Generator, code: str) -> None:
    flat = flat_planes(rng, (20, 30), code)[[0, 1, 2, 3, *range(len(LEVELS), 20)]]
    flat[rng.random(flat.shape) < 0.2] = np.nan
    assert_array_equal(ndi.uniform_filter(flat, (1, 5, 7), ignore_nan=True), flat)
    assert_array_equal(ndi.gaussian_filter(flat, (0, 2, 2), ignore_nan=True), flat)


@floats
@pytest.mark.parametrize("size", [3, 9, 50])
@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_fills_its_window_in_a_flat_image(backend: str, code: str, size: int, wild: float) -> None:
    image = np.full((70, 80), 0.1, code)
    image[35, 40] = wild
    expected = np.where(scipy.ndimage.maximum_filter(~np.isfinite(image), size), image[35, 40], image[0, 0])
    assert_array_equal(ndi.uniform_filter(image, size, backend=backend), expected)
    assert_array_equal(halation.blur(image, box=size, backend=backend), expected)


def test_faint_noise_on_a_large_offset_is_still_smoothed(rng: Generator, backend: str) -> None:
    image = (1000 + rng.normal(0, 1e-3, (100, 100))).astype(np.float32)
    assert halation.blur(image, sigma=2, backend=backend).std(dtype="f8") < 0.25 * image.std(dtype="f8")


@pytest.mark.parametrize("result", ["f4", "f8"])
@pytest.mark.parametrize("code", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize(
    "text",
    ["convolve -k disk:14", "convolve -k disk:14 --divisor 3", "blur --sigma 6 --radius 40", "blur --box 51"],
)
def test_zeros_stay_zeros_and_nothing_turns_negative(backend: str, code: str, result: str, text: str) -> None:
    image = np.zeros((200, 120), code)
    image[60, 50], image[170, 55] = 250, 1
    footprint = disk(14) if "disk" in text else np.ones((51, 51) if "box" in text else (81, 81))
    reached = np.zeros(image.shape, bool)
    for row, column in np.argwhere(image):
        rows, columns = (np.argwhere(footprint) - len(footprint) // 2 + (row, column)).T
        reached[rows[rows < 200], columns[rows < 200]] = True
    made = halation.apply(f"{text} --border constant", image, dtype=result, backend=backend)
    assert_array_equal(made != 0, reached)
    assert made.min() == 0


@floats
def test_tiny_weights_of_a_large_kernel_give_nothing_negative(rng: Generator, backend: str, code: str) -> None:
    image = np.where(rng.random((150, 90)) < 0.002, 1e6, 0).astype(code)
    at = np.arange(-14, 15)
    weights = np.exp(-2 * np.hypot(at, at[:, None]) ** 1.5)
    made = ndi.convolve(image, weights, backend=backend)
    assert made.min() == 0
    assert not made[~scipy.ndimage.maximum_filter(image > 0, 29)].any()
    assert_allclose(made, scipy.ndimage.convolve(image, weights), rtol=1e-6, atol=1e-6)


def test_a_signed_large_kernel_keeps_its_negative_results(rng: Generator, backend: str) -> None:
    image = np.zeros((96, 96))
    image[30, 30], image[70, 60] = 1, -1
    for weights in (rng.normal(size=(25, 25)), rng.random((25, 25))):
        made, truth = ndi.convolve(image, weights, backend=backend), scipy.ndimage.convolve(image, weights)
        assert_allclose(made, truth, atol=1e-12)
        assert_array_equal(np.sign(made), np.sign(truth))


def test_zero_cells_of_a_nearly_separable_kernel_count_for_nothing() -> None:
    row = np.exp(-(np.arange(-6, 7) ** 2) / 2)
    weights = np.where(np.outer(row, row) < 1e-10, 0, np.outer(row, row))
    image = np.zeros((13, 13), np.float32)
    image[6, 6] = 1
    assert_array_equal(halation.convolve(image, kernel=weights, border="constant") != 0, weights != 0)


@floats
@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_a_nan_spoils_all_colours_of_its_bilateral_window(backend: str, code: str, channels: int) -> None:
    image = np.full((7, 40, channels), 10, code)
    image[3, 20, 0] = np.nan
    expected = np.full_like(image, 10)
    expected[2:5, 19:22][disk(1)] = np.nan
    assert_array_equal(halation.bilateral(image, sigma=1, radius=1, range=40, axes="yxc", backend=backend), expected)


@floats
@pytest.mark.parametrize("footprint", [np.ones((3, 3)), np.ones((2, 5)), np.ones((7, 7)), disk(2)])
@pytest.mark.parametrize("percentile", [20, 50, 90])
def test_a_small_rank_leaves_nan_out(
    rng: Generator, backend: str, code: str, footprint: Array, percentile: int
) -> None:
    image = rng.normal(size=(23, 150)).astype(code)
    image[rng.random(image.shape) < np.linspace(0, 1.1, 150)] = np.nan
    image[rng.random(image.shape) < 0.02] = np.inf

    def rank(window: Array) -> float:
        numbers = np.sort(window[~np.isnan(window)])
        return float(numbers[int(numbers.size * percentile / 100)]) if numbers.size else np.nan

    expected = np.where(np.isnan(image), np.nan, scipy.ndimage.generic_filter(image, rank, footprint=footprint))
    made = ndi.percentile_filter(image, percentile, footprint=footprint, ignore_nan=True, backend=backend)
    assert_array_equal(made, expected)


@floats
def test_nan_is_neither_below_nor_above_a_number(backend: str, code: str) -> None:
    # Weighted alpha asks whether `abs(alpha) <= 0`, and must not take NaN for clear.
    image = np.ones((3, 9, 4), code)
    image[1, 4, 3] = np.nan
    made = halation.blur(image, box=3, alpha="weighted", backend=backend)
    assert np.isnan(made[:, 3:6]).all() and (made[:, :3] == 1).all()


@pytest.mark.parametrize("backend", ["auto", "opencl"])
@pytest.mark.parametrize("text", ["blur --box 7", "blur --box 3", "blur --box 50x3", "convolve -k disk:14"])
def test_compiled_means_are_exact_too(rng: Generator, backend: str, text: str) -> None:
    image = np.zeros((130, 70, 3), np.float32)
    image[:60] = rng.uniform(1, 2, 3)
    made = halation.apply(text, image, jit=True, backend=backend)
    assert_array_equal(made[:45], image[:45])
    assert not made[75:].any()


@pytest.mark.parametrize("backend", ["auto", "opencl"])
@pytest.mark.parametrize("text", ["bilateral --sigma 1 --range 40 --nodata 0", "median --size 3 --nodata 0"])
def test_filters_with_missing_data_can_be_compiled(rng: Generator, backend: str, text: str) -> None:
    image = rng.integers(0, 9, (21, 70, 3)).astype(np.float32)
    assert_allclose(halation.apply(text, image, jit=True, backend=backend), halation.apply(text, image), atol=1e-4)
