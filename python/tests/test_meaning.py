"""Masked arrays and Pillow images."""

from typing import Any

import dask.array
import halation
import halation.ndimage as ndi
import numpy as np
import pytest
from numpy.random import Generator
from numpy.testing import assert_array_equal
from PIL import Image

ROW = [[10, 20, 99, 40, 0, 0]]


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i4", "i8", "f2", "f4", "f8"])
def test_a_mask_keeps_samples_out_and_comes_back(dtype: str) -> None:
    image = np.ma.masked_equal(np.array(ROW, dtype), 99)
    results: list[Any] = [halation.blur(image, box=(3, 1), border="clamp"), ndi.uniform_filter(image, (1, 3))]
    for result in results:
        assert result.dtype == image.dtype.newbyteorder("=") and result.fill_value == 99
        assert result.round().tolist() == [[13, 15, None, 20, 13, 0]]
    assert image.data.tolist() == ROW


def test_every_kind_of_result_has_the_mask() -> None:
    image = np.ma.masked_equal(np.array(ROW, np.uint8), 99)
    assert halation.apply("out = in > 15", image, dtype=bool).tolist() == [[False, True, None, True, False, False]]
    assert halation.median(image, size=(3, 1), fill=True).tolist() == [[20, 20, 40, 40, 0, 0]]
    assert halation.resize(image, width=3, filter="box").tolist() == [[15, 40, 0]]
    summed = halation.apply("input other\nout = in + other", image.data, other=image)
    assert summed.tolist() == [[20, 40, None, 80, 0, 0]]
    assert ndi.sobel(image, output=float).tolist() == [[40, None, None, None, -160, 0]]


def test_out_gets_the_mask() -> None:
    image, out = np.ma.masked_equal(np.array(ROW, np.uint8), 99), np.ma.MaskedArray(np.empty((1, 6), np.uint8), True)
    assert halation.dilate(image, size=3, out=out) is out and out.tolist() == [[20, 20, None, 40, 40, 0]]
    assert halation.erode(image.data, size=1, out=out).tolist() == ROW
    assert ndi.minimum_filter(image, 3, output=out) is out and out.tolist() == [[10, 10, None, 0, 0, 0]]
    plain = np.empty((1, 6), np.uint8)
    assert np.shares_memory(halation.dilate(image, size=3, out=plain), plain)


def test_chunks_keep_their_masks(rng: Generator) -> None:
    image = np.ma.masked_greater(rng.integers(0, 256, (30, 20), np.uint8), 200)
    lazy = dask.array.from_array(image, chunks=8, asarray=False)
    filters: list[Any] = [lambda each: halation.median(each, size=3), lambda each: ndi.median_filter(each, 3)]
    for run in filters:
        assert run(lazy).compute().tolist() == run(image).tolist()
        assert_array_equal(run(lazy).compute().mask, image.mask)


def test_a_pillow_image_says_whether_it_has_alpha() -> None:
    pixels = bytes([200, 0, 0, 255, 0, 200, 0, 0])
    flags: dict[str, Any] = {"width": 1, "filter": "box"}
    assert halation.resize(Image.frombytes("RGBA", (2, 1), pixels), **flags).tolist() == [[[200, 0, 0, 128]]]
    assert halation.resize(Image.frombytes("CMYK", (2, 1), pixels), **flags).tolist() == [[[100, 100, 0, 128]]]
    assert halation.apply("out = 255 - in", Image.new("LA", (1, 1), (5, 9))).tolist() == [[[250, 9]]]


def test_a_palette_is_applied_unless_samples_only_move() -> None:
    labels = Image.frombytes("P", (2, 1), bytes([0, 2]))
    labels.putpalette([10, 20, 30, 255, 255, 255, 30, 40, 50])
    assert halation.resize(labels, width=1, filter="box").tolist() == [[[20, 30, 40]]]
    assert halation.resize(labels, width=4, height=1, filter="nearest").tolist() == [[0, 0, 2, 2]]
    assert halation.dilate(labels, size=3, indices=True).tolist() == [[2, 2]]
    labels.info["transparency"] = 0
    assert halation.resize(labels, width=1, filter="box").tolist() == [[[30, 40, 50, 128]]]
