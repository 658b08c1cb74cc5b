"""Chains and programs, planned once for each kind of input."""

from __future__ import annotations

import functools
import itertools
import numbers
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from halation import _machine, _native
from halation._arrays import NUMPY_TYPES, SAMPLE_TYPES, Array, Image, as_array, dtype_named, is_masked, store, writable
from halation._cuda import device_of, library_of
from halation._kernels import Kernels
from halation._meaning import Meaning, gap_type, masked_result, with_gaps, with_meaning
from halation._on_device import filter_on_device
from halation._pages import AXES, axes_of, further_axes_of, output_axes, readable, sample_type
from halation._recent import remember

# The shape, type and meaning of each image of a call, the first one first.
Layouts = tuple[tuple[tuple[int, ...], np.dtype[Any], Meaning], ...]

_PLAIN = Meaning()


class Call(NamedTuple):
    """What follows from a call's shapes, types and keywords."""

    axes: list[str]
    # The types that the pipelines read and write, and that of the result.
    sources: list[np.dtype[Any]]
    target: np.dtype[Any]
    dtype: np.dtype[Any]
    view: str
    # For each image, as n, z, y, x and c.
    shapes: list[tuple[int, ...]]
    meanings: list[Meaning]

    @property
    def is_masked(self) -> bool:
        return any(meaning.is_masked for meaning in self.meanings)

    def request(self, most_rows: int = 2**62, most_columns: int = 2**62) -> _native.Request:
        """With sides of at least 1."""
        pages = [
            (min(height, most_rows) or 1, min(width, most_columns) or 1, channels or 1, SAMPLE_TYPES[source], *meaning)
            for (*_, height, width, channels), source, meaning in zip(
                self.shapes, self.sources, self.meanings, strict=True
            )
        ]
        depth = max(self.shapes[0][1], 1) if "z" in self.axes[0] else None
        return _native.Request(pages, SAMPLE_TYPES[self.target], self.view, depth)

    def ignored_channel_advice(self) -> str:
        advice = "give per_channel=True to gradient, or alpha='auto' if it is alpha"
        return f"the last of {self.shapes[0][-1]} channels is ignored; {advice}"

    def output_layout(self, page: Sequence[int]) -> tuple[str, tuple[int, ...]]:
        """The axes and the shape of a result whose pages have these sides, as z, y, x and c."""
        first = self.shapes[0]
        sides = {letter: own and made for letter, own, made in zip(AXES, first, (first[0], *page), strict=True)}
        named = output_axes(self.axes[0], first[-1], sides["c"])
        return named, tuple(sides[letter] for letter in named)


class _Planned(NamedTuple):
    call: Call
    # None if an image has no samples.
    filter: _native.StackFilter | None
    axes: str
    shape: tuple[int, ...]
    # There is one image, and neither it nor the result needs another type or another order of axes.
    is_plain: bool


def _jit_tools() -> tuple[str, str]:
    """The compiler, and the folder of its libHalide. Halide is found without being imported, which is slow."""
    import importlib.util

    spec = importlib.util.find_spec("halide")
    compiler = os.path.join(os.path.dirname(_native.__file__), "halation-compile")
    if spec is None or spec.origin is None:
        if "Halide_DIR" not in os.environ:
            raise RuntimeError("jit=True needs Halide: pip install halide==21.0.0")
        return compiler, ""
    folders = [os.path.join(os.path.dirname(spec.origin), name) for name in ("lib64", "lib")]
    return compiler, next(filter(os.path.isdir, folders), folders[0])


def _blank(size: Any) -> Array:
    """Stands for the image of a pipeline that reads none."""
    sides = [*map(operator.index, size)] if np.iterable(size) else [operator.index(size)] * 2
    if len(sides) != 2:
        raise ValueError(f"size must be (width, height), not {size!r}")
    return np.broadcast_to(np.uint8(0), sides[::-1])


def _checked_output(out: Array | None, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if out is None:
        return np.empty(shape, dtype)
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    return out


class Pipeline:
    """A chain such as "blur --sigma 2 | gradient", or a program. It can be pickled, and called from many threads.

    backend
        "auto" (the best for this processor), "cpu", "avx2", "avx512", "opencl" or "cuda". It runs, or the call raises.
        For an array on a CUDA device, "auto" is "cuda".
    device
        A place in `devices()`, or a part of a name. Without a backend it implies "opencl", whose default prefers a GPU.
    threads
        0 is every processor. The default is that of `set_threads`.
    jit
        Halide generates code for it, which is cached on disk. It needs the extra `halation[jit]`.
    params
        Replace the numbers of a program's `param` lines.
    """

    def __init__(
        self,
        text: str,
        *,
        backend: str = "auto",
        device: int | str | None = None,
        threads: int | None = None,
        jit: bool = False,
        params: Mapping[str, float] | None = None,
        _kernels: Kernels | None = None,
        _output: str | None = None,
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a pipeline is made from the text of a chain or a program, not from {type(text).__name__}")
        if text.startswith("@"):
            raise ValueError(f"@FILE is for the shell; pass the text, as from Path({text[1:]!r}).read_text()")
        for name, value in dict(params or {}).items():
            if not isinstance(name, str) or not isinstance(value, numbers.Real):
                raise TypeError(f"params must map names to numbers, not {name!r} to {value!r}")
        self._text = text
        self._backend = _machine.checked_backend(backend)
        self._device = device if device is None or isinstance(device, str) else str(operator.index(device))
        self._threads = None if threads is None else _machine.checked_threads(threads)
        self._jit = bool(jit)
        self._params = {name: float(value) for name, value in dict(params or {}).items()}
        self._kernels = _kernels or Kernels()
        self._native = _native.Pipeline(
            text, self._params, self._kernels, self._jit, *(_jit_tools() if jit else ("", ""))
        )
        self._output = _output
        self._native = self._native if _output is None else self._native.with_output(_output)
        # Of a program with several: a pipeline for each alone.
        self._outputs: list[Pipeline] = []
        if _output is None and len(names := self._native.outputs()) > 1:
            self._outputs = [Pipeline(text, **dict[str, Any](self._options(), _output=name)) for name in names]
            self._native = self._native.with_all_outputs()
        self._further = self._native.further_images()
        for name in {*self._further} & {"image", "out", "dtype", "view", "axes"}:
            raise ValueError(f"the program's input {name!r} has the name of a keyword of the call; rename it")
        self._plans: dict[Any, _Planned] = {}
        self._device_plans: dict[Any, Any] = {}
        # What the last call with two plain arrays was given, and what ran it. The frames of a video repeat that.
        self._repeated: tuple[Any, Any] = None, None

    def __repr__(self) -> str:
        return f"halation.Pipeline({self._text!r})"

    def _options(self) -> dict[str, Any]:
        options: Any = {"backend": self._backend, "device": self._device, "threads": self._threads, "jit": self._jit}
        return {**options, "params": self._params, "_kernels": self._kernels, "_output": self._output}

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Pipeline, **self._options()), (self._text,)

    def __call__(
        self,
        image: Image | None = None,
        *,
        out: Any = None,
        dtype: DTypeLike | None = None,
        view: str | None = None,
        axes: str | None = None,
        **further_images: Any,
    ) -> Any:
        """Filters an array or a Pillow image. A masked array gives a masked result, and a Dask array a lazy one.

        An array on a CUDA device gives one of the same library there. The work goes into that library's current stream.
        A program with several outputs gives a tuple. `out` is then one too, and `dtype` and `view` are for the first.

        out
            Receives the result, and is returned. It may be one of the inputs.
        dtype
            The result's type. Numbers are kept, rounded and saturated, and not rescaled. A bool is true where the
            number is not 0.
        view
            How signed results go into unsigned types: "raw", "scaled", "abs", "normalize" or "color".
        axes
            y, x, c for channels, and n for pages, each of which is filtered by itself: "cyx", "nyx", "nyxc".
            z makes a volume: "zyx". The default is "yx", or "yxc" with up to 4 channels.
        further_images
            One for each `input` line of a program. A program that reads no image takes `size=(width, height)`.
        """
        if type(image) is not np.ndarray and (library := library_of(image)) is not None:
            self._check_further(further_images)
            arrays = {"the image": image, **{name: further_images[name] for name in self._further}}
            return filter_on_device(self, library, arrays, out, dtype, view, axes)
        if self._outputs:
            return self._several(image, further_images, out, dtype, view, axes)
        given = None
        if type(image) is np.ndarray and type(out) is np.ndarray and not further_images:
            given = image.shape, image.dtype, out.shape, out.dtype, view, axes, _machine.default_threads
            last, run_packed = self._repeated
            if dtype is None and given == last and run_packed(image, out):
                return out
        if out is not None and type(out) is not np.ndarray:
            result = self(image, out=writable(out, "out"), dtype=dtype, view=view, axes=axes, **further_images)
            if is_masked(out):
                out.mask = np.ma.getmask(result)
            return out
        if type(image) is np.ndarray and not further_images and not self._further:
            images = [image]
            layouts: Layouts = ((image.shape, image.dtype, _PLAIN),)
        else:
            images, layouts = self._images(image, further_images, out)
            if not all(isinstance(each, np.ndarray) for each in images):
                from halation._lazy import filter_lazily

                return filter_lazily(self, images, self._call(layouts, dtype, view, axes), out)
        if dtype is not None:
            dtype = dtype_named(dtype)
        if out is not None:
            if dtype is not None and dtype != out.dtype:
                raise TypeError(f"dtype is {dtype}, but out holds {out.dtype}")
            dtype = out.dtype
        threads = _machine.default_threads if self._threads is None else self._threads
        key = (layouts, dtype, view, axes, threads)
        planned = self._plans.get(key) or self._plan(key)
        result = self._run(planned, images, out)
        if given is not None and planned.is_plain and planned.filter is not None:
            self._repeated = given, planned.filter.run_packed
        return result

    def _several(self, image: Any, further: dict[str, Any], out: Any, dtype: Any, view: Any, axes: Any) -> Any:
        """Plain arrays of the outputs' own types share one run. Otherwise each output has a run of its own."""
        count = len(self._outputs)
        outs = [None] * count if out is None else [*out] if isinstance(out, tuple | list) else []
        if len(outs) != count:
            raise TypeError(f"this program has {count} outputs, so out must be a tuple of as many")
        given = [writable(own, "out") for own in outs if own is not None]
        if any(np.shares_memory(*pair) for pair in itertools.combinations(given, 2)):
            raise ValueError("two arrays of out share memory")
        keywords = [{"dtype": dtype, "view": view}, *[{"dtype": None, "view": None}] * (count - 1)]
        images, layouts = self._images(image, {**further}, outs[0])
        calls = [each._call(layouts, axes=axes, **own) for each, own in zip(self._outputs, keywords, strict=True)]
        if not all(type(each) is np.ndarray and each.size for each in images) or not all(
            call.dtype == call.target
            and (own is None or (type(own) is np.ndarray and own.dtype == call.dtype and own.flags.aligned))
            for call, own in zip(calls, outs, strict=True)
        ):
            # No array of `out` changes until all outputs are made, since it may be an input, or another may not fit.
            image = images[0] if image is None else image
            further = {name: further[name] for name in self._further}
            made = [
                each(
                    image,
                    out=None if own is None else np.empty_like(writable(own, "out")),
                    axes=axes,
                    **more,
                    **further,
                )
                for each, own, more in zip(self._outputs, outs, keywords, strict=True)
            ]
            for own, result in zip(outs, made, strict=True):
                if own is not None:
                    writable(own, "out")[...] = np.ma.getdata(result)
                if is_masked(own):
                    own.mask = np.ma.getmask(result)
            return tuple(result if own is None else own for own, result in zip(outs, made, strict=True))

        threads = _machine.default_threads if self._threads is None else self._threads
        key = (layouts, calls[0].dtype, view, axes, threads)
        native = (self._plans.get(key) or self._plan(key)).filter
        assert native is not None
        laid_out = [calls[0].output_layout(sides) for sides in native.output_shapes]
        results = [
            _checked_output(own, shape, call.dtype) for own, (_, shape), call in zip(outs, laid_out, calls, strict=True)
        ]
        native.run_all(
            [*map(readable, images, calls[0].sources)], calls[0].axes, results, [each for each, _ in laid_out]
        )
        return tuple(results)

    def opencl(
        self,
        image: Image | None = None,
        *,
        readable: bool = True,
        dtype: DTypeLike | None = None,
        view: str | None = None,
        axes: str | None = None,
        **further_images: Any,
    ) -> str:
        """The OpenCL source of what this call would run on the backend "opencl". It needs no device.

        Unless it is `readable`, each program is byte for byte what the driver gets.
        """
        _, layouts = self._images(image, further_images, None)
        programs = self._native.opencl(self._call(layouts, dtype, view, axes).request(), bool(readable))
        return "\n".join(f"// {name}.cl\n" * (len(programs) > 1) + source for name, source in programs)

    def _check_further(self, further: dict[str, Any]) -> None:
        if set(further) != set(self._further):
            wanted = f"the further images {', '.join(self._further)}" if self._further else "no further image"
            advice = "; a stage's flags go into the text, and a param's value into params" * bool(
                {*further} - {*self._further}
            )
            raise TypeError(f"this pipeline takes {wanted}, but was given {', '.join(further) or 'none'}{advice}")

    def _images(self, image: Any, further: dict[str, Any], out: Array | None) -> tuple[list[Any], Layouts]:
        size = None if self._native.reads_input() or "size" in self._further else further.pop("size", None)
        self._check_further(further)
        if any(device_of(each) is not None for each in further.values()):
            raise ValueError("a further image lies on a CUDA device, but the first image does not")
        size = (1, 1) if size is None and not self._native.needs_size() else size
        others = [with_meaning(further[name], takes_indices=False) for name in self._further]
        if image is None and self._native.reads_input():
            raise TypeError("this pipeline needs an image")
        if image is None and size is None and out is None and not others:
            raise TypeError("this pipeline reads no image, and needs size=(width, height)")
        if image is None:
            image = _blank(size) if size is not None else others[0][0] if others else _blank(as_array(out).shape[1::-1])
        given = [with_meaning(image, self._native.takes_indices()), *others]
        return [each for each, _ in given], tuple((each.shape, each.dtype, meaning) for each, meaning in given)

    def _call(self, layouts: Layouts, dtype: Any, view: Any, axes: Any) -> Call:
        if view is not None and not isinstance(view, str):
            raise TypeError(f"view must be a name such as 'scaled', not {view!r}")
        (shape, given, _), *others = layouts
        named = [axes_of(shape, axes)]
        named += [further_axes_of(other, named[0]) for other, _, _ in others]
        sources = [sample_type(each) for _, each, _ in layouts]
        if dtype is not None:
            dtype = dtype_named(dtype)
        else:
            keeps_type = (
                not self._native.outputs()
                and self._native.default_type([_native.SampleType.u16]) == _native.SampleType.u16
            )
            dtype = (
                given.newbyteorder("=")
                if keeps_type
                else NUMPY_TYPES[self._native.default_type([SAMPLE_TYPES[each] for each in sources])]
            )
        target = sample_type(np.dtype(dtype))
        # A bool is true where the number is not 0, so that number must be neither rounded nor saturated first.
        if dtype == np.bool_ and not (sources[0] == target and view is None and self._native.only_selects()):
            target = np.result_type(np.float32, *sources)
        shapes = [
            tuple(dict(zip(letters, sides, strict=True)).get(letter, 1) for letter in AXES)
            for (sides, _, _), letters in zip(layouts, named, strict=True)
        ]
        for name, other in zip(self._further, shapes[1:], strict=True):
            if other[0] not in (1, shapes[0][0]):
                raise ValueError(f"{name} has {other[0]} pages, but the image has {shapes[0][0]}")
        return Call(named, sources, target, np.dtype(dtype), view or "auto", shapes, [each for _, _, each in layouts])

    def _plan(self, key: tuple[Layouts, Any, Any, Any, int]) -> _Planned:
        layouts, dtype, view, axes, threads = key
        call = self._call(layouts, dtype, view, axes)
        native = self._native.plan(call.request(), self._backend, self._device, threads)
        if self._native.ignores_last_channel(call.request()):
            warnings.warn(call.ignored_channel_advice(), stacklevel=3)
        first = call.shapes[0]
        if 0 not in first and any(0 in other for other in call.shapes):
            raise ValueError("a further image is empty, but the image is not")
        named, shape = call.output_layout(native.output_shape)
        is_plain = (
            [each for _, each, _ in layouts] == call.sources[:1]
            and not call.is_masked
            and call.dtype == call.target
            and all([*letters] == sorted(letters, key=AXES.index) for letters in (call.axes[0], named))
        )
        planned = _Planned(call, None if 0 in first else native, named, shape, is_plain)
        return remember(self._plans, key, planned)

    def _run(self, planned: _Planned, images: list[Any], out: Array | None) -> Array:
        call, native, axes, shape, is_plain = planned
        out = _checked_output(out, shape, call.dtype)
        if native is None or (is_plain and native.run_packed(images[0], out)):
            return out
        if call.is_masked:
            floats = np.empty(shape, gap_type(call.target))
            sources = [
                with_gaps(image) if is_masked(image) else readable(image, source)
                for image, source in zip(images, call.sources, strict=True)
            ]
            native.run(sources, call.axes, floats, axes)
            return masked_result(floats, out, images[0])
        is_writable = out.dtype == call.target and out.flags.aligned
        result = out if is_writable else np.empty(shape, call.target)
        native.run([*map(readable, images, call.sources)], call.axes, result, axes)
        if result is not out:
            store(result, out)
        return out
