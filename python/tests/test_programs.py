"""Programs with several outputs, inputs of any size and totals."""

import pickle
from pathlib import Path
from typing import Any

import dask.array
import halation
import numpy as np
import pytest
import scipy.ndimage
from halation._arrays import Array
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

THREE = """
twice = 2 * in
half = image((width(in) + 1) // 2, (height(in) + 1) // 2, in(2 * x, 2 * y))
top = maximum(in)
output twice
output half u8
output top
"""


def example(name: str) -> str:
    return (Path(__file__).parents[2] / "examples" / "programs" / f"{name}.txt").read_text()


def assert_three(results: Any, image: Array) -> None:
    assert type(results) is tuple
    expected = 2.0 * image, image[::2, ::2], image.max((0, 1), keepdims=True)
    for result, truth in zip(results, expected, strict=True):
        assert result.shape == truth.shape
        assert_array_equal(result, truth)


@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 1), (9, 14, 3)])
def test_several_outputs_are_a_tuple(shape: tuple[int, ...], backend: str, rng: Generator) -> None:
    image = rng.integers(0, 256, shape, np.uint8)
    results = halation.apply(THREE, image, backend=backend)
    assert_three(results, image)
    assert [each.dtype for each in results] == [np.float32, np.uint8, np.float32]


@pytest.mark.parametrize("given", [np.bool_, np.int8, ">u2", np.int32, np.int64, np.float16, np.float64])
@pytest.mark.parametrize("wanted", [None, np.int16, np.int64, np.float64])
def test_dtype_is_for_the_first_output(given: Any, wanted: Any, rng: Generator) -> None:
    image = rng.integers(0, 100, (9, 14)).astype(given)
    results = halation.apply(THREE, image, dtype=wanted)
    assert_three(results, image)
    usual = halation.apply("out = in", image).dtype
    assert [each.dtype for each in results] == [wanted or usual, np.uint8, usual]


def test_several_outputs_of_pages_masked_arrays_and_dask_arrays(rng: Generator) -> None:
    pipeline = pickle.loads(pickle.dumps(halation.Pipeline(THREE)))
    pages = rng.integers(0, 256, (2, 3, 9, 14), np.uint8)
    for index, page in enumerate(pages):
        results = tuple(each[index].transpose(1, 2, 0) for each in pipeline(pages, axes="ncyx"))
        assert_three(results, page.transpose(1, 2, 0))
    image = pages[0, 0]
    assert_three(dask.array.compute(*pipeline(dask.array.from_array(image, 5))), image)
    twice, _, top = pipeline(np.ma.masked_greater(image, 200))
    assert_array_equal(twice.mask, image > 200)
    assert top == image[image <= 200].max()


@pytest.mark.parametrize("second", [np.uint8, np.int64])
def test_out_is_a_tuple_and_may_hold_the_input(second: Any, rng: Generator) -> None:
    image = rng.integers(0, 256, (9, 14)).astype(np.float32)
    out = image.copy(), np.empty((7, 5), second).T, None
    results = halation.apply(THREE, out[0], out=out)
    assert_three(results, image)
    assert results[0] is out[0] and results[1] is out[1]


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_wrong_out_changes_nothing(dtype: Any) -> None:
    image = np.ones((4, 4), dtype)
    with pytest.raises(TypeError, match="3 outputs"):
        halation.apply(THREE, image, out=image)
    with pytest.raises(ValueError, match=r"the result has \(2, 2\)"):
        halation.apply(THREE, image, out=(image, np.empty((3, 3), np.uint8), None))
    with pytest.raises(ValueError, match="share memory"):
        halation.apply(THREE, image, out=(image, None, image[:1, :1]))
    assert_array_equal(image, 1)


def test_a_program_that_reads_no_image_takes_its_size_from_itself_or_the_call() -> None:
    assert_array_equal(halation.apply("out = image(3, 1, x)"), [[0, 1, 2]])
    text = "ramp = x + y\ntotal = sum(ramp)\noutput ramp\noutput total"
    assert halation.apply(text, size=(3, 2))[1] == 9
    for dtype in np.float32, np.int64:
        assert halation.apply(text, out=(np.empty((2, 3), dtype), None))[1] == 9


def test_an_input_may_have_any_size(backend: str, rng: Generator) -> None:
    pipeline = halation.Pipeline("input table\nout = table(in * (width(table) - 1), 0)", backend=backend)
    image = rng.random((9, 14), np.float32)
    for length in 2, 300:
        table = rng.random((1, length), np.float32)
        expected = np.interp(image, np.linspace(0, 1, length), table[0])
        assert_allclose(pipeline(image, table=table), expected, atol=1e-4)


def test_jit_makes_several_outputs_from_inputs_of_any_size(rng: Generator) -> None:
    pipeline = halation.Pipeline(
        "input table\nfound = table(in, 0)\nlow = minimum(table)\noutput found\noutput low", jit=True
    )
    for length in 5, 200:
        image, table = rng.integers(0, length, (9, length), np.uint8), rng.random((1, length), np.float32)
        found, low = pipeline(image, table=table)
        assert_array_equal(found, table[0, image])
        assert low == table.min()


@pytest.mark.parametrize("name", ["auto", "opencl"])
def test_jit_counts_rows_of_any_length_in_few_bins(name: str, rng: Generator) -> None:
    pipeline = halation.Pipeline("histogram --bins 7", backend=name, jit=True)
    for width in 1, 5, 24, 131, 342, 700:
        image = rng.integers(0, 7, (19, width, 3), np.uint8)
        assert_array_equal(pipeline(image)[0], [(image == level).sum((0, 1)) for level in range(7)])


@pytest.mark.parametrize(
    "value",
    [
        "in(x + clamp(in - 4, -3, 3), y + clamp(in, 0, 2.5))",
        "in(2 * x, y / 2)",
        "in(y, x)",
        "in(in, 0)",
        "in + in(0, 0)",
        "b(in, in)",
        "in - mean(in)",
        "in | scan --along x",
        "in | scan --along y",
        "in | histogram --bins 20",
        "in + width(in)",
        "image(20, 20, in(x, y))",
    ],
)
def test_chunks_give_the_whole_arrays_result(value: str, rng: Generator) -> None:
    image, b = rng.integers(0, 20, (2, 20, 20), np.uint8)
    pipeline = halation.Pipeline(f"input b\nout = {value}")
    assert_array_equal(pipeline(dask.array.from_array(image, 8), b=b).compute(), pipeline(image, b=b))


def test_the_example_of_optical_flow_finds_a_shift(rng: Generator) -> None:
    image = 1000 * scipy.ndimage.gaussian_filter(rng.random((96, 128), np.float32), 3)
    flow = halation.apply(example("flow"), image, next=scipy.ndimage.shift(image, (-2.5, 4.25), mode="nearest"))
    assert_allclose(np.median(flow, (0, 1)), [4.25, -2.5], atol=0.1)


def test_the_examples_of_a_mosaic_give_back_smooth_colours() -> None:
    y, x = np.mgrid[:12, :16]
    colours = np.dstack([3 * x + y, 100 - 2 * y, x + 40]).astype(np.uint8)
    restored = halation.apply(example("demosaic"), halation.apply(example("mosaic"), colours))
    assert_allclose(restored[3:-3, 3:-3], colours[3:-3, 3:-3], atol=1e-3)
