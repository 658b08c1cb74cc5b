"""`halation.ndimage` against SciPy, whose result in float64 is the truth."""

import inspect
import itertools
import pickle
import warnings
from typing import Any

import dask.array
import halation.ndimage as ndi
import numpy as np
import pytest
import scipy.ndimage
from halation._arrays import Array
from halation.ndimage import _axes, _filters
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", ">u2", ">f4"]
SHAPES = [
    (1,),
    (7,),
    (70000,),
    (1, 1),
    (5, 3),
    (40, 300),
    (3000, 2),
    (300, 310),
    (9, 20, 33),
    (40, 50, 3),
    (2, 140, 260),
    (45, 47, 150),
    (3, 4, 5, 6),
    (2, 3, 2, 3, 4),
]
SELECTING = {
    name
    for name in _filters.__all__
    if any(part in name for part in ("grey", "m_filter", "median", "rank", "percentile"))
} - {"uniform_filter", "uniform_filter1d"}


def noise(rng: Generator, shape: tuple[int, ...], code: str) -> Array:
    dtype = np.dtype(code)
    if dtype.kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**32)), min(limits.max, 2**32), shape, endpoint=True).astype(dtype)


def options_for(name: str, ndim: int, rng: Generator) -> dict[str, Any]:
    """Random values for the parameters that the function has."""
    has = inspect.signature(getattr(ndi, name)).parameters
    is_line = name.endswith("1d")
    sides = [
        int(side)
        for side in rng.integers(1, {1: 40, 2: 10, 3: 6}.get(1 if is_line else ndim, 4), 1 if is_line else ndim)
    ]
    origins = [int(rng.integers(-((side - 1) // 2), (side - 1) // 2, endpoint=True)) for side in sides]
    footprint = rng.random(sides) < 0.6
    footprint.flat[rng.integers(footprint.size)] = True
    window: dict[str, Any] = {"size": sides[0] if is_line else sides}
    if "footprint" in has and rng.random() < 0.5:
        window = {"footprint": footprint}
    options = {
        **window,
        "mode": str(rng.choice(MODES)),
        "cval": int(rng.integers(0, 100)),
        "axis": int(rng.integers(-ndim, ndim)),
        "origin": origins[0] if is_line else origins,
        "weights": rng.normal(size=sides) * footprint,
        "sigma": rng.uniform(0.5, 5) if is_line else list(rng.uniform(0.5, 3 if ndim < 4 else 1, ndim)),
        "order": int(rng.integers(0, 3)),
        "rank": int(rng.integers(np.sum(window.get("footprint", np.ones(sides))))),
        "percentile": rng.uniform(0, 100),
    }
    return {key: value for key, value in options.items() if key in has}


def truth_of(name: str, array: Array, options: dict[str, Any]) -> Array:
    """SciPy's own border is wrong where a window passes an axis more than once, so it gets a padded array."""
    function = getattr(scipy.ndimage, name)
    if name in (
        "median_filter",
        "rank_filter",
        "percentile_filter",
        "minimum_filter",
        "maximum_filter",
        "correlate",
        "convolve",
    ):
        margin = max(np.shape(options.get("footprint", options.get("weights", 0))) or options["size"])
        rule: Any = {"reflect": "symmetric", "nearest": "edge", "mirror": "reflect"}.get(
            options["mode"], options["mode"]
        )
        value: Any = {"constant_values": options["cval"]} if rule == "constant" else {}
        padded = np.pad(array.astype(float), margin, rule, **value)
        # With a single axis, its rank filters ignore a footprint's holes.
        truth = function(padded[None], **options, axes=range(1, array.ndim + 1))[0]
        return np.asarray(truth[(slice(margin, -margin),) * array.ndim])
    return np.asarray(function(array.astype(float), **options))


def check(name: str, array: Array, options: dict[str, Any], backend: str = "auto") -> None:
    result, truth = getattr(ndi, name)(array, **options, backend=backend), truth_of(name, array, options)
    assert result.dtype == array.dtype.newbyteorder("=")
    largest = max(100, np.abs(array.astype(float)).max()) * max(1, np.abs(options.get("weights", 1)).sum())
    tolerance = 0 if name in SELECTING else largest * (3e-5 if array.itemsize < 4 or array.dtype.char == "f" else 1e-12)
    if result.dtype.kind != "f":
        truth = np.clip(truth, np.iinfo(result.dtype).min, np.iinfo(result.dtype).max)
        tolerance = tolerance and 0.5 + min(tolerance, 0.49)
    assert_allclose(result, truth, rtol=0, atol=tolerance, err_msg=f"{array.shape} {array.dtype} {options}")


@pytest.mark.parametrize("name", _filters.__all__)
def test_signatures_are_scipys(name: str) -> None:
    ours, theirs = (inspect.signature(getattr(module, name)).parameters for module in (ndi, scipy.ndimage))
    assert [
        (each.name, each.kind, each.default) for each in ours.values() if each.name not in ("backend", "ignore_nan")
    ] == [(each.name, each.kind, each.default) for each in theirs.values()]


@pytest.mark.parametrize("name", _filters.__all__)
def test_filters_are_named_documented_and_picklable(name: str) -> None:
    function = getattr(ndi, name)
    assert function.__name__ == name and function.__doc__ and pickle.loads(pickle.dumps(function)) is function


def test_warnings_point_at_the_caller() -> None:
    image = np.ones((3, 3))
    with pytest.warns(UserWarning) as caught:
        for name in ("median_filter", "minimum_filter", "grey_opening"):
            getattr(ndi, name)(image, size=3, footprint=image)
        ndi.laplace(image * 1j, output=float)
        assert ndi.convolve(np.ma.masked_array(image), [[1j]], output=float)[0, 0] == 1j
    assert [each.filename for each in caught] == [__file__] * 5


@pytest.mark.parametrize("name", _filters.__all__)
def test_any_shape_and_type(name: str, rng: Generator) -> None:
    for shape in SHAPES:
        check(name, noise(rng, shape, rng.choice(TYPES)), options_for(name, len(shape), rng))


@pytest.mark.parametrize(
    "name", ["correlate", "gaussian_gradient_magnitude", "uniform_filter", "median_filter", "white_tophat"]
)
def test_each_backend_runs(name: str, backend: str, rng: Generator, monkeypatch: pytest.MonkeyPatch) -> None:
    ran, plan = set(), _axes.plan

    class Watched:
        def __init__(self, native: Any) -> None:
            self.filter = native

        def run_packed(self, *_: Any) -> bool:
            return False

        def run(self, *arrays: Any) -> None:
            ran.add(self.filter.run(*arrays))

    monkeypatch.setattr(_axes, "plan", lambda *given: (Watched(plan(*given)[0]), *plan(*given)[1:]))
    for shape, code in (((9, 20, 33), "f4"), ((12, 13, 140), "f8"), ((30, 140), "u2")):
        check(name, noise(rng, shape, code), options_for(name, len(shape), rng), backend)
    assert ran == {backend}


def test_any_strides(rng: Generator) -> None:
    volume = noise(rng, (20, 30, 280), "f4")
    unaligned = np.frombuffer(b"\0" + volume.tobytes(), "f4", offset=1).reshape(volume.shape)
    for view in (
        volume[::-1],
        volume[:, ::-2],
        volume[..., ::2],
        volume[3:, 1:, 5:],
        volume.T,
        unaligned,
        np.broadcast_to(volume[0, 0], (9, 9, 280)),
    ):
        for name in ("gaussian_filter", "median_filter"):
            assert_array_equal(getattr(ndi, name)(view, 2), getattr(ndi, name)(view.copy(), 2))
    for out in (volume.copy()[::-1], np.asfortranarray(volume), np.zeros((20, 40, 300), "f4")[:, 5:35, 10:290]):
        assert ndi.uniform_filter(volume, 3, out) is out
        assert_array_equal(out, ndi.uniform_filter(volume, 3))


@pytest.mark.parametrize("shape", [(3, 200, 4, 2), (1100, 3, 2, 4), (2, 3, 4, 1100)])
def test_any_choice_of_axes(shape: tuple[int, ...], rng: Generator) -> None:
    array, memory = noise(rng, shape, "f4"), np.zeros([side + 1 for side in shape], "f4")
    for axes in (each for count in range(1, 5) for each in itertools.combinations(range(4), count)):
        out = ndi.maximum_filter(array, 2, output=memory[1:, 1:, 1:, 1:], axes=axes)
        assert_array_equal(out, scipy.ndimage.maximum_filter(array, 2, axes=axes), str(axes))
        weights = rng.random([2] * len(axes))
        truth = scipy.ndimage.correlate(array, weights, axes=axes)
        assert_allclose(ndi.correlate(array, weights, axes=axes), truth, atol=1e-3, err_msg=str(axes))


def test_the_output_may_overlap_the_input(rng: Generator) -> None:
    memory = noise(rng, (41, 50, 200), "f4")
    for out in (memory[:-1], memory[1:], memory[:0:-1]):
        expected = ndi.gaussian_filter(memory[:-1], 1)
        assert_array_equal(ndi.gaussian_filter(memory[:-1], 1, output=out), expected)


def test_integers_are_rounded_once_and_saturated() -> None:
    assert ndi.uniform_filter(np.array([0, 1, 2, 255], "u1"), 2).tolist() == [0, 1, 2, 129]
    assert ndi.correlate1d(np.array([200, 0, 0, 200], "u1"), [-2, 0, 2]).tolist() == [0, 0, 255, 255]
    assert ndi.correlate1d(np.array([100, -100], "i1"), [2]).tolist() == [127, -128]
    assert ndi.correlate1d(np.array([2**62, -(2**62)], "i8"), [4]).tolist() == [2**63 - 1, -(2**63)]
    assert (ndi.gaussian_filter(np.full((9, 9, 9), 65535, "u2"), 3) == 65535).all()


@pytest.mark.parametrize("code", ["i8", "u8"])
def test_wide_integers_keep_every_bit_in_ranks(code: str, rng: Generator) -> None:
    small = rng.integers(0, 50, (9, 12)).astype(code)
    base = np.array(np.iinfo(code).max - 50, code)
    for name in ("median_filter", "minimum_filter", "grey_closing"):
        assert_array_equal(getattr(ndi, name)(small + base, 3), getattr(scipy.ndimage, name)(small, 3) + base)
    assert_array_equal(ndi.white_tophat(small + base, 3), scipy.ndimage.white_tophat(small, 3))


def test_booleans_complex_numbers_and_structures(rng: Generator) -> None:
    mask, waves = rng.random((8, 9, 10)) < 0.7, rng.normal(size=(8, 9, 10, 2)).view(complex)[..., 0]
    calls: list[tuple[str, Array, dict[str, Any]]] = [
        *((name, mask, {"size": 3}) for name in ("median_filter", "grey_opening", "black_tophat")),
        *(
            (name, waves, {"sigma": 1, "mode": "constant", "cval": 2j})
            for name in ("gaussian_filter", "gaussian_gradient_magnitude")
        ),
        *((name, waves, {"weights": waves[:2, :3, :2]}) for name in ("correlate", "convolve")),
        *((name, waves.real, {"structure": waves.imag[:2, :3, :2]}) for name in ("grey_dilation", "grey_opening")),
    ]
    for name, array, options in calls:
        assert_allclose(
            getattr(ndi, name)(array, **options),
            getattr(scipy.ndimage, name)(array, **options),
            atol=1e-11,
            strict=True,
        )


def test_a_bool_result_is_true_where_the_number_is_not_zero(rng: Generator) -> None:
    mask = rng.random((30, 40)) < 0.02
    calls: list[tuple[str, Any, dict[str, Any]]] = [
        ("sobel", mask, {}),
        ("laplace", mask, {}),
        ("gaussian_filter", mask, {"sigma": 1}),
        ("correlate", mask, {"weights": [[1e-60, -0.25]]}),
        ("correlate1d", mask, {"weights": [256, -512]}),
        ("uniform_filter", mask, {"size": 4}),
        ("maximum_filter", mask, {"size": 3, "mode": "constant", "cval": 0.25}),
        ("median_filter", mask * -1e-300, {"size": 1}),
        ("minimum_filter", mask * -256, {"size": 3}),
        ("white_tophat", mask.astype("u1"), {"size": 3, "mode": "constant", "cval": 9}),
    ]
    for name, array, options in calls:
        numbers = getattr(ndi, name)(array, **options, output=float)
        assert 0 < np.count_nonzero(numbers) < numbers.size, name
        assert_array_equal(getattr(ndi, name)(array, **options, output=bool), numbers != 0, name, strict=True)
    assert ndi.sobel(np.array([0, 0, 1, 1, 1, 0, 0], bool)).tolist() == [0, 1, 1, 0, 1, 1, 0]
    assert ndi.correlate1d([1, 0], [1e-60], output=bool).tolist() == [True, False]
    square = np.pad(np.ones((20, 20), bool), 8)
    slopes = scipy.ndimage.gaussian_gradient_magnitude(square.astype(float), 1)
    assert_array_equal(ndi.gaussian_gradient_magnitude(square, 1), slopes != 0)
    wide, shifted = np.array([2**62, 2**62 + 1]), [1, 0, 0]
    assert ndi.morphological_gradient(wide, footprint=shifted, mode="nearest", output=bool).all()
    assert ndi.morphological_gradient(wide[::-1], footprint=shifted, mode="nearest", output=bool).all()


def test_weights_may_all_be_zero() -> None:
    line = np.array([1, np.nan, 3])
    assert_array_equal(ndi.correlate(line, [0, 0], mode="constant", cval=np.nan), [0, 0, 0])
    assert_array_equal(ndi.correlate(line, [0, 0], ignore_nan=True), [0, np.nan, 0])
    assert_array_equal(ndi.convolve(np.array([1, 2], "u1"), [1j]), [1j, 2j])


def test_a_nan_reaches_only_the_windows_that_hold_it() -> None:
    volume = np.zeros((30, 40, 200), "f4")
    volume[15, 20, 100] = np.nan
    assert np.isnan(ndi.uniform_filter(volume, (3, 5, 61))).sum() == 3 * 5 * 61
    assert np.isnan(ndi.gaussian_filter(volume, 1)).sum() == 9**3
    assert np.isnan(ndi.correlate(volume, scipy.ndimage.generate_binary_structure(3, 1))).sum() == 7


@pytest.mark.parametrize("mode", ["reflect", "constant"])
def test_nan_can_be_ignored(mode: str, rng: Generator) -> None:
    volume = rng.random((6, 7, 8))
    volume[rng.random(volume.shape) < 0.3] = np.nan

    def median(window: Array) -> float:
        left = np.sort(window[~np.isnan(window)])
        return float(left[left.size // 2]) if left.size else np.nan

    reducers: dict[str, Any] = {"uniform": np.nanmean, "minimum": np.nanmin, "maximum": np.nanmax, "median": median}
    for name, reduce in reducers.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            truth = scipy.ndimage.generic_filter(volume, reduce, (3, 2, 3), mode=mode, cval=0.25)
        result = getattr(ndi, f"{name}_filter")(volume, (3, 2, 3), mode=mode, cval=0.25, ignore_nan=True)
        assert_allclose(result, np.where(np.isnan(volume), np.nan, truth), atol=1e-12, err_msg=name)


def test_empty_arrays_and_scalars() -> None:
    for name, shape in itertools.product(("gaussian_filter", "median_filter", "grey_opening"), ((0,), (3, 0, 2))):
        assert getattr(ndi, name)(np.zeros(shape, "u2"), 3).shape == shape
    assert ndi.gaussian_filter(7.5, 2) == 7.5
    assert ndi.median_filter([7.5], 1).tolist() == [7.5]


def test_mistakes_raise_what_scipy_raises() -> None:
    image = np.zeros((4, 5))
    mistakes: list[tuple[str, Any, dict[str, Any]]] = [
        ("gaussian_filter", image, {"sigma": 1, "output": np.zeros((5, 4))}),
        ("gaussian_filter", image, {"sigma": 1, "output": np.broadcast_to(0.0, (4, 5))}),
        ("gaussian_filter", image, {"sigma": (1, 2, 3)}),
        ("gaussian_filter", image, {"sigma": 1, "mode": "edge"}),
        ("gaussian_filter", image, {"sigma": 1, "axes": (0, 0)}),
        ("gaussian_filter", image.astype("f2"), {"sigma": 1}),
        ("correlate", image, {"weights": [1, 2]}),
        ("correlate", image, {"weights": [[1, 2]], "origin": 3}),
        ("median_filter", image, {}),
        ("median_filter", image.astype(complex), {"size": 3}),
        ("rank_filter", image, {"rank": 9, "size": 3}),
        ("sobel", image, {"axis": 2}),
        ("uniform_filter1d", image, {"size": 0}),
    ]
    for name, array, options in mistakes:
        with pytest.raises(Exception) as theirs:  # noqa: B017
            getattr(scipy.ndimage, name)(array, **options)
        with pytest.raises(theirs.type):
            getattr(ndi, name)(array, **options)
    with pytest.raises(ValueError, match="backend"):
        ndi.sobel(image, backend="metal")


def test_windows_far_larger_than_the_array(rng: Generator) -> None:
    volume = rng.random((3, 4, 5))
    assert_allclose(ndi.gaussian_filter(volume, 700), scipy.ndimage.gaussian_filter(volume, 700), atol=1e-12)
    assert_allclose(ndi.uniform_filter(volume, 5001), scipy.ndimage.uniform_filter(volume, 5001), atol=1e-12)
    assert (ndi.maximum_filter(volume, 5001) == volume.max()).all()
    long = rng.random((700, 2, 130), np.float32)
    assert_array_equal(ndi.minimum_filter(long, (1301, 2, 2)), scipy.ndimage.minimum_filter(long, (1301, 2, 2)))
    with pytest.raises((ValueError, MemoryError)):
        ndi.median_filter(volume, 10**6)


@pytest.mark.parametrize("name", _filters.__all__)
def test_dask_gives_the_result_of_the_whole_array(name: str, rng: Generator) -> None:
    volume, options = noise(rng, (25, 41, 60), "f8"), options_for(name, 3, rng)
    lazy = getattr(ndi, name)(dask.array.from_array(volume, (12, 20, 30)), **options)
    assert isinstance(lazy, dask.array.Array) and lazy.npartitions > 1
    assert_allclose(lazy.compute(), getattr(ndi, name)(volume, **options), rtol=0, atol=1e-10, strict=True)
