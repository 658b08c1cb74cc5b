"""Stages on volumes, against SciPy."""

import functools
from typing import Any

import dask.array
import halation
import numpy as np
import pytest
import scipy.ndimage as scipy
from halation._arrays import Array
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

BORDERS = {"reflect101": "mirror", "symmetric": "reflect", "clamp": "nearest", "wrap": "wrap", "constant": "constant"}


def ball(radius: float) -> Array:
    return np.asarray(np.linalg.norm(np.indices([2 * int(radius) + 1] * 3) - int(radius), axis=0) <= radius)


def cases(rng: Generator) -> list[tuple[str, dict[str, Any], Any]]:
    """A stage with its keywords, and the same in SciPy. Each method along z has a case."""
    small, wide = rng.normal(size=(3, 2, 4)), rng.normal(size=(5, 7, 8))
    holes = rng.random((2, 3, 4)) < 0.6
    holes[0, 0, 0] = True
    return [
        ("blur", {"sigma": (1, 1.5, 0.5)}, lambda v, **b: scipy.gaussian_filter(v, (0.5, 1.5, 1), **b)),
        ("blur", {"sigma": (1, 2)}, lambda v, **b: scipy.gaussian_filter(v, (0, 2, 1), **b)),
        ("blur", {"box": 3}, lambda v, **b: scipy.uniform_filter(v, 3, **b)),
        ("blur", {"box": (2, 1, 50)}, lambda v, **b: scipy.uniform_filter(v, (50, 1, 2), **b)),
        ("sharpen", {"sigma": 0.5}, lambda v, **b: 2 * v - scipy.gaussian_filter(v, 0.5, **b)),
        ("derivative", {"sigma": 1, "order": (0, 0, 1)}, lambda v, **b: scipy.gaussian_filter(v, 1, (1, 0, 0), **b)),
        ("convolve", {"kernel": small, "bias": 2}, lambda v, **b: scipy.convolve(v, small, **b) + 2),
        ("convolve", {"kernel": wide, "correlate": True}, lambda v, **b: scipy.correlate(v, wide, **b)),
        ("median", {"size": 3}, lambda v, **b: scipy.median_filter(v, 3, **b)),
        ("median", {"size": (1, 1, 4), "rank": 1}, lambda v, **b: scipy.rank_filter(v, 1, (4, 1, 1), **b)),
        ("erode", {"size": (3, 2, 5)}, lambda v, **b: scipy.grey_erosion(v, (5, 2, 3), **b)),
        ("dilate", {"footprint": holes}, lambda v, **b: scipy.grey_dilation(v, footprint=holes, **b)),
        ("open", {"radius": 1.5}, lambda v, **b: scipy.grey_opening(v, footprint=ball(1.5), **b)),
    ]


@pytest.mark.parametrize("border", BORDERS)
def test_each_stage_and_border(border: str, backend: str, rng: Generator) -> None:
    volume = rng.random((7, 70, 19), np.float32)
    value = {"border_value": 0.25} if border == "constant" else {}
    for stage, flags, truth in cases(rng):
        result = getattr(halation, stage)(volume, **flags, border=border, **value, axes="zyx", backend=backend)
        # SciPy's later passes see the constant itself, and not what the first made of it.
        margin = 8 * (border == "constant")
        padded = np.pad(volume.astype(float), margin * (stage != "open"), constant_values=0.25)
        expected = truth(padded, mode=BORDERS[border], cval=0.25)
        expected = expected[(slice(margin, -margin),) * 3] if padded.shape != volume.shape else expected
        assert_allclose(result, expected, atol=1e-4, err_msg=f"{stage} {[*flags]}")


def test_crop_leaves_the_inside(backend: str, rng: Generator) -> None:
    volume = rng.random((9, 12, 14), np.float32)
    calls: list[tuple[str, dict[str, Any], tuple[int, ...]]] = [
        ("sharpen", {"sigma": 0.5}, (2, 2, 2)),
        ("convolve", {"kernel": rng.random((3, 7, 9))}, (1, 3, 4)),
        ("median", {"size": (3, 1, 5)}, (2, 0, 1)),
        ("deconvolve", {"kernel": rng.random((3, 3, 1)), "iterations": 1}, (2, 2, 0)),
    ]
    for stage, flags, margins in calls:
        inside = tuple(slice(margin, side - margin) for margin, side in zip(margins, volume.shape, strict=True))
        result, whole = (
            getattr(halation, stage)(volume, **flags, border=border, axes="zyx", backend=backend)
            for border in ("crop", "clamp")
        )
        assert_allclose(result, whole[inside], rtol=1e-5, atol=1e-6, err_msg=stage)


def test_integers_are_exact_and_flat_floats_stay_flat(backend: str, rng: Generator) -> None:
    volume = rng.integers(0, 256, (6, 9, 11), np.uint8)
    for kernel in (np.ones((3, 3, 3)), rng.integers(0, 9, (3, 3, 3)), rng.integers(0, 9, (3, 7, 7))):
        truth = np.floor(scipy.convolve(volume.astype(float), kernel, mode="mirror") / kernel.sum() + 0.5)
        assert_array_equal(halation.convolve(volume, kernel, normalize=True, axes="zyx", backend=backend), truth)
        for flat in (np.full(volume.shape, 0.3, code) for code in ("f4", "f8")):
            assert_array_equal(halation.convolve(flat, kernel, normalize=True, axes="zyx", backend=backend), flat)


def test_deconvolve(backend: str, rng: Generator) -> None:
    volume, psf = rng.random((6, 10, 13), np.float32) + 1, rng.random((3, 7, 7))
    estimate, unit = volume.astype(float), psf / psf.sum()
    for _ in range(2):
        ratio = volume / scipy.convolve(estimate, unit, mode="mirror")
        estimate = estimate * scipy.correlate(ratio, unit, mode="mirror")
    assert_allclose(halation.deconvolve(volume, psf, iterations=2, axes="zyx", backend=backend), estimate, rtol=1e-4)


def test_missing_samples_and_hidden_colours_reach_nothing(backend: str, rng: Generator) -> None:
    volume = rng.random((5, 6, 7), np.float32)
    present = rng.random(volume.shape) < 0.7
    mean = scipy.uniform_filter(volume * present, 3, float, "mirror") / scipy.uniform_filter(
        present, 3, float, "mirror"
    )
    masked: Any = halation.blur(np.ma.array(volume, mask=~present), box=3, axes="zyx", backend=backend)
    assert_array_equal(masked.mask, ~present)
    assert_allclose(masked[present], mean[present], rtol=1e-5)
    with_alpha = np.stack([np.where(present, volume, 1e3), present], -1).astype(np.float32)
    assert_allclose(halation.blur(with_alpha, box=3, alpha="auto", axes="zyxc", backend=backend)[..., 0], mean, 1e-5)
    greatest = halation.dilate(with_alpha, 3, alpha="auto", axes="zyxc", backend=backend)
    assert_array_equal(greatest[..., 0], scipy.maximum_filter(volume * present, 3))
    slopes = halation.derivative(
        np.where(present, volume, -1), (0, 0, 0.2), order=(0, 0, 1), nodata=-1, axes="zyx", backend=backend
    )
    assert_array_equal(np.isnan(slopes), scipy.maximum_filter(~present, (3, 1, 1)))


@pytest.mark.parametrize("border", ["symmetric", "constant", "crop"])
def test_a_window_in_x_and_z_is_that_of_an_image(border: str, rng: Generator) -> None:
    """So alpha, light and missing samples are treated alike."""
    volume, kernel = rng.integers(0, 5, (12, 2, 13, 4), np.uint8) * 60, rng.normal(size=(3, 4))
    psf = abs(kernel[:2, :1])
    calls: list[tuple[Any, Any, Any]] = [
        (halation.sharpen, (1, 0, 0.5), (1, 0.5)),
        (halation.close, (2, 1, 3), (2, 3)),
        (halation.convolve, kernel[:, None], kernel),
        (functools.partial(halation.deconvolve, iterations=2), psf[:, None], psf),
    ]
    for flags in ({"alpha": "auto"}, {"alpha": "auto", "linear": True}, {"nodata": 60, "fill": True}):
        for stage, of_volume, of_image in calls:
            call = functools.partial(stage, volume, **flags, border=border, dtype="f4")
            assert_allclose(call(of_volume, axes="zyxc"), call(of_image, axes="ynxc"), atol=0.01)


def test_normalize_stretches_each_volume_as_one(backend: str, rng: Generator) -> None:
    volumes = rng.random((2, 5, 40, 9), np.float32) * np.arange(1, 11, dtype=np.float32).reshape(2, 5, 1, 1)
    for result, volume in zip(
        halation.dilate(volumes, 3, view="normalize", axes="nzyx", backend=backend), volumes, strict=True
    ):
        truth = scipy.maximum_filter(volume, 3)
        assert_allclose(result, (truth - truth.min()) / np.ptp(truth), atol=1e-6)


def test_axes_in_any_order_and_dask(backend: str, rng: Generator) -> None:
    array = rng.random((2, 12, 9, 10, 3), np.float32)
    expected = scipy.median_filter(array, (1, 5, 1, 3, 1), mode="mirror")
    for axes in ("nzyxc", "cznxy", "ynzxc"):
        order = [*map("nzyxc".index, axes)]
        assert_array_equal(
            halation.median(array.transpose(order), (3, 1, 5), axes=axes, backend=backend), expected.transpose(order)
        )
    assert_array_equal(
        halation.median(array[:, :, :, 2:], (1, 1, 5), axes="nzyxc", backend=backend),
        scipy.median_filter(array[:, :, :, 2:], (1, 5, 1, 1, 1), mode="mirror"),
    )
    lazy: Any = halation.median(dask.array.from_array(array, (1, 4, 5, 5, 3)), (3, 1, 5), axes="nzyxc")
    assert lazy.numblocks[1] == 3
    assert_array_equal(lazy.compute(), expected)


def test_a_program_fused_or_not(backend: str, rng: Generator) -> None:
    volume = rng.random((6, 10, 13), np.float32)
    truth = volume - scipy.median_filter(scipy.gaussian_filter(volume, 0.5, mode="mirror"), 3, mode="mirror")
    for jit in (False, True) if backend in ("cpu", "opencl") else (False,):
        text = "soft = in | blur --sigma 0.5 | median --size 3\nout = in - soft"
        assert_allclose(halation.apply(text, volume, axes="zyx", backend=backend, jit=jit), truth, atol=1e-5)


def test_refusals() -> None:
    volume = np.zeros((3, 4, 5), np.float32)
    for text in (
        "edges",
        "resize --scale 2",
        "bilateral --sigma 1 --range 1",
        "out = in * y",
        "out = in | erode --size 3 --border crop",
    ):
        with pytest.raises(ValueError, match="planes only"):
            halation.apply(text, volume, axes="zyx")
    with pytest.raises(ValueError, match="further images takes planes only.*give n for z"):
        halation.apply("input b\nout = in + b", volume, b=volume, axes="zyx")
    for text in ("blur --sigma 1,1,1", "median --size 3x3x2", "derivative --sigma 1 --order 0,0,1"):
        with pytest.raises(ValueError, match="needs a volume"):
            halation.apply(text, volume, axes="nyx")
    with pytest.raises(ValueError, match="none of the 3 planes"):
        halation.erode(volume, (1, 1, 4), border="crop", axes="zyx")
    with pytest.raises(ValueError, match="limit"):
        halation.erode(volume, radius=200, axes="zyx")
