"""Stages, chains and programs on arrays."""

import ctypes
import inspect
import pickle
from pathlib import Path
from typing import Any, get_type_hints

import dask.array
import halation
import halation.ndimage as ndi
import numpy as np
import pytest
import scipy.ndimage
from halation import _native
from halation._arrays import Array
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal

FLAT_FIELD = "param gain = 1\ninput dark\nout = gain * (in - dark) | blur --box 3"


def blurred(image: Array, sigma: Any) -> Array:
    return np.asarray(scipy.ndimage.gaussian_filter(image.astype(float), sigma, mode="mirror", axes=(0, 1)))


def test_each_backend_runs(backend: str, rng: Generator) -> None:
    image = rng.random((30, 40, 4), np.float32)
    pipeline = halation.Pipeline("blur --sigma 2", backend=backend)
    assert_allclose(pipeline(image), blurred(image, 2), atol=1e-5)
    (planned,) = pipeline._plans.values()
    assert planned.filter is not None and planned.filter.run([image], ["yxc"], np.empty_like(image), "yxc") == backend


def test_every_stage_is_a_documented_function_with_type_hints() -> None:
    for stage in _native.stages():
        function = getattr(halation, stage.name)
        assert {*get_type_hints(function)} == {*inspect.signature(function).parameters, "return"}
        assert stage.summary in function.__doc__
        assert {flag.name[2:].replace("-", "_") for flag in stage.flags} < set(inspect.signature(function).parameters)


def test_keywords_become_flags(rng: Generator) -> None:
    image = rng.integers(0, 256, (30, 40, 3), np.uint8)
    same = {
        "blur --sigma 1,2.5 --radius 3": halation.blur(image, (1, np.float32(2.5)), radius=np.int64(3)),
        "blur --box 3x5 --border-value 9": halation.blur(image, box=[3, 5], border_value=9),
        "gradient --component x,y": halation.gradient(image, component=("x", "y"), per_channel=False),
        "convolve -k '1,2;3,4' --normalize --anchor 0,1": halation.convolve(
            image, [[1, 2], [3, 4]], normalize=True, anchor=(0, 1)
        ),
        "convolve -k '1,2;3,5' --normalize": halation.convolve(image, np.array([[1, 3], [2, 5]]).T, normalize=True),
        "convolve -k -1,0,1": halation.convolve(image, "-1,0,1"),
    }
    for text, result in same.items():
        assert_array_equal(result, halation.apply(text, image), strict=True)
    assert halation.ramp((3, 2), dy=10).tolist() == [[0, 1, 2], [10, 11, 12]]
    with pytest.raises(ValueError, match="^border: .* is not one of"):
        halation.blur(image, 1, border="clamp | gradient")


def test_any_array(rng: Generator) -> None:
    class Tensor:
        def __dlpack__(self, **options: Any) -> Any:
            return image.__dlpack__(**options)

        def __dlpack_device__(self) -> Any:
            return image.__dlpack_device__()

    image = rng.random((30, 40, 3), np.float32)
    unaligned = np.frombuffer(b"\0" + image.tobytes(), "f4", offset=1).reshape(image.shape)
    for view in (
        image[::-1],
        image[2:, 3:],
        image[:, ::-2],
        image[..., 1],
        image[..., ::-1],
        image[:, :1],
        image.swapaxes(0, 1),
        unaligned,
        image.astype(">f4"),
        np.broadcast_to(image[0], (9, 40, 3)),
    ):
        assert_allclose(halation.blur(view, 1), blurred(view, 1), atol=1e-5)
    for holder in (Tensor(), image.data, np.ctypeslib.as_ctypes(image)):
        assert_array_equal(halation.blur(holder, 1), halation.blur(image, 1))


def test_types(rng: Generator) -> None:
    image = rng.integers(0, 100, (9, 11))
    for code in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"):
        result = halation.blur(image.astype(code), box=3)
        assert result.dtype == code
        assert_allclose(result, scipy.ndimage.uniform_filter(image.astype(float), 3, mode="mirror"), atol=0.5)
    assert halation.gradient(image.astype("u1")).dtype == np.float32
    assert halation.gradient(np.zeros((3, 3), "u1"), component="x", dtype="u1")[1, 1] == 128
    assert_allclose(halation.blur(image + 1e9, 1), blurred(image + 1e9, 1), rtol=1e-14)
    assert_allclose(halation.gradient(image + 1e12, dtype="f4"), halation.gradient(image), rtol=1e-6)


@pytest.mark.parametrize("code", ["?", "u1", "i4", "f4", "f8"])
def test_a_bool_result_is_true_where_the_number_is_not_zero(code: str) -> None:
    image = np.array([[0, 0, 0, 1, 0, 0, 0]], code)
    for text, places in {
        "gradient --component x": [2, 4],
        "convolve -k -1,0,1": [2, 4],
        "blur --box 3x1": [2, 3, 4],
        "dilate --size 3x1": [2, 3, 4],
        "dilate --size 3x1 --border-value 0.25": [0, 2, 3, 4, 6],
        "out = -in / 1000": [3],
    }.items():
        for result in (halation.apply(text, image, dtype=bool), halation.apply(text, image, out=np.ones((1, 7), bool))):
            assert result.dtype == bool and np.flatnonzero(result).tolist() == places, text
    assert halation.convolve(image.astype(bool), [-1, 0, 1]).tolist() == [[0, 0, 1, 0, 1, 0, 0]]
    assert halation.convolve([[1e-300]], [1], dtype=bool, view="abs").all()


def test_channels_are_data_unless_alpha_is_named() -> None:
    image = np.array([[[200, 255], [0, 0], [200, 255]]], np.uint8)
    assert halation.blur(image, box=(3, 1))[0, 1].tolist() == [133, 170]
    for alpha in ("weighted", "auto"):
        assert halation.blur(image, box=(3, 1), alpha=alpha)[0, 1].tolist() == [200, 170]


def test_an_ignored_channel_of_data_gets_a_warning() -> None:
    with pytest.warns(UserWarning, match="last of 4 channels"):
        halation.gradient(np.ones((5, 5, 4)))


def test_types_may_have_the_names_of_the_shell() -> None:
    for name, dtype in {"u16": np.uint16, "f32": np.float32, "uint8": np.uint8, "int8": np.int8}.items():
        assert halation.blur(np.ones((3, 3)), 1, dtype=name).dtype == dtype


def test_axes(rng: Generator) -> None:
    stack = rng.random((70, 40, 50, 3), np.float32)
    expected = np.stack([halation.blur(page, 1) for page in stack])
    for axes in ("nyxc", "ncyx", "xcny"):
        order = [*map("nyxc".index, axes)]
        assert_array_equal(halation.blur(stack.transpose(order).copy(), 1, axes=axes), expected.transpose(order))
    assert halation.gradient(stack, axes="nyxc").shape == (70, 40, 50)
    assert halation.gradient(stack[..., 0], component="x,y", axes="nyx").shape == (70, 40, 50, 2)
    assert halation.blur(stack[0, ..., :1], 1).shape == (40, 50, 1)
    assert halation.blur(stack[:0], 1, axes="nyxc").shape == (0, 40, 50, 3)
    assert halation.blur(np.zeros((0, 5)), 1).shape == (0, 5)


def test_out(rng: Generator) -> None:
    memory = rng.random((301, 400), np.float32)
    for out in (memory[:-1], memory[1:], memory[:0:-1], np.empty((400, 300), "f4").T, np.empty((300, 400), ">f4")):
        expected = halation.blur(memory[:-1], 2)
        assert halation.blur(memory[:-1], 2, out=out) is out
        assert_array_equal(out, expected)
    buffer: Any = (ctypes.c_uint8 * 2 * 1)()
    assert halation.blur(np.array([[1.5, 300]], "f4"), 0, out=buffer) is buffer and list(buffer[0]) == [2, 255]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_out_must_show_its_own_memory() -> None:
    class Holder:
        def __init__(self, show: Any) -> None:
            self.samples, self.show = np.zeros((2, 3)), show

        def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
            return self.show(self.samples, copy)

    def honest_copy(samples: Array, copy: Any) -> Array:
        if copy is False:
            raise ValueError("a copy is needed")
        return samples.copy()[:]

    image = np.full((2, 3), 7.0)
    calls: list[Any] = [
        lambda out: halation.blur(image, 1, out=out),
        lambda out: ndi.median_filter(image, 3, output=out),
    ]
    for call in calls:
        owner = Holder(lambda samples, _: samples)
        call(owner)
        assert_allclose(owner.samples, image)
        for out in (Holder(honest_copy), Holder(lambda samples, _: samples.copy()[:]), dask.array.zeros((2, 3))):
            with pytest.raises(TypeError, match="only a copy"):
                call(out)


@pytest.mark.parametrize("jit", [False, True])
def test_programs(jit: bool, rng: Generator) -> None:
    stack, dark = rng.random((3, 20, 30), np.float32), rng.random((20, 30), np.float32)
    pipeline = halation.Pipeline(FLAT_FIELD, params={"gain": 3}, jit=jit)
    truth = scipy.ndimage.uniform_filter(3 * (stack - dark), (1, 3, 3), mode="mirror")
    assert_allclose(pipeline(stack, dark=dark, axes="nyx"), truth, atol=1e-5)
    (planned,) = pipeline._plans.values()
    assert planned.filter is not None and (planned.filter.describe().count("\n") == 1) == jit


def test_a_program_may_read_no_image() -> None:
    assert halation.apply("gradient(x, y) = x + 2 * y", size=(3, 2)).tolist() == [[0, 1, 2], [2, 3, 4]]


def test_the_opencl_is_shown() -> None:
    pipeline, image = halation.Pipeline("blur --sigma 2"), np.zeros((8, 8), np.uint8)
    raw, readable = pipeline.opencl(image, readable=False), pipeline.opencl(image)
    assert "__kernel" in readable and "__address_space_" in raw and "__address_space_" not in readable


def test_a_pickle_holds_its_kernel_files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, rng: Generator) -> None:
    monkeypatch.chdir(tmp_path)
    Path("k.csv").write_text("1;2,5\n3;4\n", encoding="utf-8-sig")
    np.save("k.npy", [[1, 0, -1]])
    image = rng.random((9, 9))
    stored = pickle.dumps(
        halation.Pipeline("param a = 1\nb = a * in | convolve -k k.csv | convolve -k k.npy", params={"a": 2})
    )
    for path in tmp_path.iterdir():
        path.unlink()
    assert_allclose(
        pickle.loads(stored)(image), halation.apply("convolve -k '2,5;6,8' | convolve -k 1,0,-1", image), atol=1e-12
    )


def test_a_changed_kernel_file_is_read_again(tmp_path: Path) -> None:
    for weight in (2, 3):
        (tmp_path / "it's a kernel.txt").write_text(str(weight))
        assert halation.convolve([[1.0]], tmp_path / "it's a kernel.txt") == weight


@pytest.mark.parametrize(
    "text, is_cut",
    [
        ("blur --sigma 2 | gradient --component x,y", True),
        ("convolve -k '1,2,3;4,5,6' --anchor 0,0 --border constant", True),
        ("out = in(x + 3, y - 1) - in", True),
        ("blur --sigma 2 --border wrap", False),
        ("blur --box 5 --border crop", False),
        ("edges", False),
        ("resize --width 61 --height 50", False),
        ("crop --area 0,0,61,50", False),
        ("out = in * x", False),
        ("out = in / width", False),
    ],
)
def test_dask_gives_the_result_of_the_whole_array(text: str, is_cut: bool, rng: Generator) -> None:
    stack, pipeline = rng.random((3, 2, 50, 61)), halation.Pipeline(text)
    lazy: Any = pipeline(dask.array.from_array(stack, (1, 1, 20, 30)), axes="cnyx")
    assert isinstance(lazy, dask.array.Array) and (lazy.npartitions > 2) == is_cut
    assert_allclose(lazy.compute(), pipeline(stack, axes="cnyx"), atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "crop --area 1,66000,2,100",
        "crop --area 0,0,4,65536",
        "resize --height 65536 --width 4",
        "resize --fit 68000x68000",
        "pad --by 2",
        "blur --sigma 2",
    ],
)
def test_dask_takes_tall_and_wide_arrays(text: str, rng: Generator) -> None:
    image = rng.random((70000, 4), np.float32)
    expected = halation.apply(text, image)
    for whole, axes in ((image, "yx"), (image.T, "xy")):
        lazy: Any = halation.apply(text, dask.array.from_array(whole, 30000), axes=axes)
        truth = expected if axes == "yx" else expected.T
        assert lazy.shape == truth.shape
        assert_allclose(lazy.compute(), truth, atol=1e-6)


@pytest.mark.parametrize("text", ["blur --sigma 2", "blur --sigma 90", "convolve -k disk:40", "median --size 5"])
def test_dask_takes_pages_past_the_limits_of_one_call(text: str) -> None:
    lazy: Any = halation.apply(text, dask.array.full((2**21, 2**21), 9, dtype="u1", chunks=2**17))
    assert lazy.shape == (2**21, 2**21) and lazy.npartitions == 256


def test_a_dask_array_in_a_labelled_array_stays_lazy(rng: Generator) -> None:
    class Labelled:
        """The part of xarray's DataArray that matters here."""

        data = dask.array.from_array(rng.random((20, 30)), 10)

        def __dask_graph__(self) -> Any:
            return self.data.dask

        def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
            raise AssertionError("the array was loaded")

    functions: list[Any] = [halation.blur, ndi.gaussian_filter]
    for function in functions:
        assert_allclose(function(Labelled(), 1).compute(), function(Labelled.data.compute(), 1), atol=1e-12)


def test_dask_takes_further_images(rng: Generator) -> None:
    stack, dark, pipeline = rng.random((4, 50, 61)), rng.random((50, 61)), halation.Pipeline(FLAT_FIELD)
    lazy: Any = pipeline(dask.array.from_array(stack, (2, 20, 30)), dark=dark, axes="nyx")
    assert_allclose(lazy.compute(), pipeline(stack, dark=dark, axes="nyx"), atol=1e-12)


def test_mistakes_raise() -> None:
    image, program = np.zeros((4, 5), np.uint8), halation.Pipeline(FLAT_FIELD)
    blur: Any = halation.blur
    mistakes: list[tuple[type[Exception], str, Any]] = [
        (ValueError, "^sigma must be 0 or more", lambda: blur(image, -1)),
        (ValueError, "sigma", lambda: blur(image, np.nan)),
        (TypeError, "numbers", lambda: blur(image, object())),
        (TypeError, "sigmas", lambda: blur(image, sigmas=1)),
        (ValueError, "axes='yxc', 'cyx', 'zyx' or 'nyx'", lambda: blur(np.zeros((6, 7, 8)), 1)),
        (ValueError, "axes", lambda: blur(image, 1, axes="yy")),
        (ValueError, "2 to 4 axes", lambda: blur(image[0], 1)),
        (TypeError, "complex", lambda: blur(image.astype(complex), 1)),
        (TypeError, "object", lambda: blur(image.astype(object), 1)),
        (ValueError, "2\\^53", lambda: blur(np.full((2, 2), 2**60), 1)),
        (ValueError, "shape", lambda: blur(image, 1, out=image.T)),
        (ValueError, "read-only", lambda: blur(image, 1, out=np.broadcast_to(image, (4, 5)))),
        (TypeError, "out", lambda: blur(image, 1, out=image.tolist())),
        (TypeError, "dtype", lambda: blur(image, 1, out=image, dtype="f4")),
        (ValueError, "threads", lambda: blur(image, 1, threads=-1)),
        (ValueError, "backend", lambda: blur(image, 1, backend="metal")),
        (ValueError, "opencl", lambda: blur(image, 1, backend="cpu", device=0)),
        (RuntimeError, "no such", lambda: blur(image, 1, backend="opencl", device="no such")),
        (ValueError, "limit", lambda: blur(np.broadcast_to(image[0, 0], (2**21, 1)), 1)),
        (MemoryError, "allocate", lambda: blur(np.broadcast_to(0.0, (2**28, 2**10, 2**10)), 1, axes="nyx")),
        (ValueError, "uint8", lambda: blur(image, 1, dtype="u8")),
        (ValueError, "'int8' .* 'int64'", lambda: blur(image, 1, dtype="i8")),
        (ValueError, "float16", lambda: blur(image, 1, dtype="f16")),
        (TypeError, "not a path", lambda: blur("image.png", 1)),
        (TypeError, "positional", lambda: halation.resize(image, 2)),  # type: ignore[call-arg]
        (TypeError, "text of a chain", lambda: halation.apply(image, "sharpen")),  # type: ignore[arg-type]
        (TypeError, "into params", lambda: program(image, dark=image, gain=2)),
        (ValueError, "read_text", lambda: halation.Pipeline("@harris.txt")),
        (ValueError, "rename", lambda: halation.Pipeline("input view\nresult = view * in")),
        (ValueError, "finite", lambda: halation.convolve(image, [np.inf])),
        (ValueError, "empty", lambda: halation.convolve(image, [])),
        (ValueError, "did you mean 'blur'", lambda: halation.Pipeline("blurr --sigma 1")),
        (ValueError, "gian", lambda: halation.Pipeline(FLAT_FIELD, params={"gian": 1})),
        (TypeError, "dark", lambda: program(image)),
        (ValueError, "dark", lambda: program(image, dark=image.T)),
    ]
    for kind, words, call in mistakes:
        with pytest.raises(kind, match=words):
            call()


def test_a_repeated_call_checks_its_arrays_again(rng: np.random.Generator) -> None:
    pipeline, image = halation.Pipeline("blur --box 3"), rng.integers(0, 256, (40, 50), np.uint8)
    out, wide = np.empty_like(image), np.zeros((40, 100), np.uint8)
    expected = halation.blur(image, box=3)
    for _ in range(2):
        assert_array_equal(pipeline(image, out=out), expected)
    assert_array_equal(pipeline(image[::-1], out=out), expected[::-1])
    assert_array_equal(pipeline(image, out=wide[:, ::2]), expected)
    assert not wide[:, 1::2].any()
    in_place = image.copy()
    assert_array_equal(pipeline(in_place, out=in_place), expected)
    out.flags.writeable = False
    with pytest.raises((ValueError, TypeError)):
        pipeline(image, out=out)
