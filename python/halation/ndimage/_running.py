"""Runs a filter on an array of any type, on a masked array, on a CUDA device, or lazily on a Dask array."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from halation import _machine
from halation._arrays import Array, accepted, as_array, has_packed_rows, is_masked, store, working_type, writable
from halation._cuda import Library, check_backend, checked_out, device_of, library_of, on_host
from halation._meaning import gap_type, masked_result, with_gaps
from halation._native import Action, Border
from halation._recent import remember
from halation.ndimage._arguments import warn
from halation.ndimage._axes import Precision, compute, plan_on_device
from halation.ndimage._bools import ROUNDING, scale_of_rounding, type_before_bool
from halation.ndimage._graph import INPUT, RANKS, WEIGHTED_SUMS, Graph, Source, Value, Window


class ComplexGraph(NamedTuple):
    """A linear filter with complex weights, input or border: the graphs whose sum is each half of the result.

    A term is the half of the input that it reads, its sign and its graph.
    """

    real: tuple[tuple[str, int, Graph], ...]
    imag: tuple[tuple[str, int, Graph], ...]


_MOST_GRAPHS, _MOST_CELLS_IN_KEY = 256, 4096
_recent: dict[Any, Graph | ComplexGraph] = {}


def _frozen(argument: Any) -> Any:
    """Can be hashed and tells the argument from any other, if that is made of numbers, names and small arrays."""
    if type(argument) in (list, tuple):
        return (*map(_frozen, argument),)
    if type(argument) is np.ndarray and argument.size <= _MOST_CELLS_IN_KEY and not argument.dtype.hasobject:
        return argument.shape, argument.dtype.str, argument.tobytes()
    return type(argument), argument


def _graph_of(*arguments: Any) -> Graph | ComplexGraph:
    """Builds a graph, unless a recent call had the same arguments: on a small array that costs more than filtering."""
    key: Any = (arguments, *map(type, arguments))
    try:
        graph = _recent.get(key)
    except (TypeError, ValueError):
        key = _frozen(arguments)
        try:
            graph = _recent.get(key)
        except (TypeError, ValueError):
            graph = key = None
    if graph is None:
        ndim, kind, ignore_nan, cval, build, *settings = arguments
        graph = build(Source(ndim, kind, ignore_nan and kind in "fc", cval), *settings)
        if key is not None:
            remember(_recent, key, graph, _MOST_GRAPHS)
    return graph


def run(
    input: Any, output: Any, backend: str, ignore_nan: bool, cval: Any, build: Callable[..., Any], *settings: Any
) -> Array:
    """Runs the graph `build(source, *settings)`. Masked samples are left out, as `ignore_nan` does with NaN."""
    if type(input) is not np.ndarray and (library := library_of(input)) is not None:
        check_backend(_machine.checked_backend(backend))
        array = library.adopted(input, "input")
        kind = library.dtype_of(array).kind
        graph = _graph_of(array.ndim, kind, ignore_nan, on_host(cval), build, *map(on_host, settings))
        return cast(Array, _run_on_device(graph, library, array, output))
    array = accepted(input)
    # A Dask array keeps the kind of its chunks in `_meta`.
    if type(array) is np.ndarray or not is_masked(getattr(array, "_meta", array)):
        graph = _graph_of(array.ndim, array.dtype.kind, ignore_nan, cval, build, *settings)
        return _run_graph(graph, array, output, backend)
    meta = np.empty((0,) * array.ndim, gap_type(array.dtype))
    gaps = with_gaps(array) if is_masked(array) else array.map_blocks(with_gaps, meta=meta)
    floats: Any = run(gaps, None, backend, True, cval, build, *settings)
    result = _destination(output, array, floats.dtype.kind == "c")
    if isinstance(result, np.dtype):
        return cast(Array, floats.map_blocks(_masked_chunk, result, meta=np.ma.empty(meta.shape, result)))
    return masked_result(floats, result, array)


def _run_on_device(graph: Graph | ComplexGraph, library: Library, input: Any, output: Any) -> Any:
    dtype, target = library.dtype_of(input), None
    if device_of(output) is not None:
        target = checked_out(library, output, "output")
        if tuple(target.shape) != tuple(input.shape):
            raise RuntimeError("output shape not correct")
    elif not (output is None or isinstance(output, type | np.dtype | str)):
        raise TypeError("for an array on a CUDA device, output is a NumPy type or an array on that device")
    wanted = _output_type(
        output if target is None else library.dtype_of(target), dtype, isinstance(graph, ComplexGraph)
    )
    source, made = working_type(dtype), working_type(wanted)
    if (
        isinstance(graph, ComplexGraph)
        or source is None
        or made is None
        or len(graph.axes) > 3
        or not (input.ndim and min(input.shape) and library.fits_double(input))
        or (wanted.kind == "b" and scale_of_rounding(graph) is not None)
    ):
        # These take steps of NumPy between the kernels.
        result = library.from_host(_run_graph(graph, library.to_host(input), wanted, "cuda"))
    else:
        made = type_before_bool(graph, dtype, source) if wanted.kind == "b" else made
        result = _fill_on_device(graph, library, library.packed(library.as_type(input, source)), made, target)
        result = result if made == wanted else library.stored(result, wanted)
    if target is None:
        return library.cast(result, input.dtype) if output is None and wanted == dtype else result
    if result is not target:
        target[...] = result
    return output


def _fill_on_device(graph: Graph, library: Library, input: Any, made: np.dtype[Any], target: Any) -> Any:
    """Returns `target` if that could take the result as it is."""
    source = library.place(input)
    bound, starts = plan_on_device(
        graph, source.shape, source.dtype, made, _precision(graph, source.dtype, made), library.device
    )
    is_direct = target is not None and target.dtype == library.own_type(made) and library.packed(target) is target
    if is_direct:
        # One run may spoil what the next has still to read.
        size = math.prod(source.shape)
        distance = library.place(target).address - source.address
        is_direct = not -size * made.itemsize < distance < size * source.dtype.itemsize
    result = target if is_direct else library.empty(source.shape, made)
    address = library.place(result).address
    for start in starts:
        library.run(bound, [source.address + start * source.dtype.itemsize, address + start * made.itemsize])
    return result


def _masked_chunk(floats: Array, result_type: np.dtype[Any]) -> Array:
    return masked_result(floats.copy(), np.empty(floats.shape, result_type), None)


def _output_type(output: Any, dtype: np.dtype[Any], is_complex: bool) -> np.dtype[Any]:
    if output is None:
        return (
            np.promote_types(dtype, np.complex64) if is_complex else dtype if dtype.isnative else dtype.newbyteorder()
        )
    chosen: np.dtype[Any] = np.dtype(output)
    if is_complex and chosen.kind != "c":
        if isinstance(output, str):
            raise RuntimeError("output must have complex dtype")
        warn("promoting specified output dtype to complex")
        return np.promote_types(chosen, np.complex64)
    if isinstance(output, str) and not issubclass(chosen.type, np.number):
        raise RuntimeError("output must have numeric dtype")
    return chosen


def _destination(output: Any, input: Any, is_complex: bool) -> Array | np.dtype[Any]:
    """The array to fill, or for a Dask array the result's type. `output` is None, a type or an array, as in SciPy."""
    if output is None or isinstance(output, type | np.dtype | str):
        dtype = _output_type(output, input.dtype, is_complex)
        return np.empty(input.shape, dtype) if isinstance(input, np.ndarray) else dtype
    if not isinstance(input, np.ndarray):
        raise TypeError("a Dask array gives a lazy result, so output can only be a type; store() the result")
    array = output if isinstance(output, np.ndarray) else writable(output, "output")
    if array.shape != input.shape:
        raise RuntimeError("output shape not correct")
    if is_complex and array.dtype.kind != "c":
        raise RuntimeError("output must have complex dtype")
    if not array.flags.writeable:
        raise ValueError("output array is read-only.")
    return array


def _run_graph(graph: Graph | ComplexGraph, input: Any, output: Any, backend: str) -> Array:
    _machine.checked_backend(backend)
    result = _destination(output, input, isinstance(graph, ComplexGraph))
    if not isinstance(result, np.ndarray):
        return _lazily(graph, input, result, backend)
    if output is not None and np.may_share_memory(input, result):
        input = input.copy()
    if isinstance(graph, ComplexGraph):
        _fill_complex(graph, input, as_array(result), backend)
    else:
        _fill(graph, input, as_array(result), backend)
    return result


@functools.lru_cache(maxsize=128)
def _precision(graph: Graph, source: np.dtype[Any], target: np.dtype[Any]) -> Precision:
    """float32, where that holds the input, and keeps an integer result within 1 of the truth."""
    is_rounded = target.kind != "f"
    suffices = target != np.float64 and np.can_cast(source, np.float32)
    if suffices and is_rounded and source.kind != "f":
        bounds, is_whole = [float(np.iinfo(source).max)], True
        for value, operands in graph.steps:
            bound = sum(bounds[operand] for operand in operands)
            bound = bound if value.window is None else max(bound, abs(value.window.border_value))
            if value.window is not None and value.action not in RANKS:
                cells = np.abs(np.nan_to_num(value.window.numbers))
                bound = bound * cells.sum() if value.action in WEIGHTED_SUMS else bound + cells.max()
                is_whole = is_whole and not (cells % 1).any()
            bounds.append(bound)
        # Whole numbers and their halves are exact up to 2^23. Other sums are good to about 17 bits.
        suffices = max(bounds) < (2**23 if is_whole else 2**17)
    return Precision(np.dtype(np.float32 if suffices else np.float64), is_rounded)


def _fill(graph: Graph, input: Array, output: Array, backend: str) -> None:
    source, target = working_type(input.dtype), working_type(output.dtype)
    if source is None or target is None or "e" in (input.dtype.char, output.dtype.char):
        refused = input.dtype if source is None or input.dtype.char == "e" else output.dtype
        raise RuntimeError(f"array type {refused} not supported")
    if input.size == 0:
        return
    if input.ndim == 0:
        return store(input.reshape(1).copy(), output.reshape(1))
    if input.dtype.kind in "iu" and input.itemsize == 8 and _only_selects(graph):
        least, greatest = int(input.min()), int(input.max())
        if max(-least, greatest) > 2**52:
            return _fill_wide(graph.result, input, output, backend)
        # Such arrays mostly hold labels or counts, and narrow samples are ranked several times as fast.
        source = np.min_scalar_type(greatest) if least >= 0 and greatest < 2**16 else source
    if output.dtype.kind == "b":
        target = type_before_bool(graph, input.dtype, source)
    if source != input.dtype or not has_packed_rows(input):
        input = input.astype(source, order="C")
    result = output if target == output.dtype and has_packed_rows(output) else np.empty(input.shape, target)
    compute(graph, [input], result, _precision(graph, source, target), backend)
    if output.dtype.kind == "b" and (scale := scale_of_rounding(graph)) is not None:
        result[np.abs(result) < ROUNDING * _run_graph(scale, np.abs(input, dtype=np.float64), None, backend)] = 0
    if result is not output:
        store(result, output)


def _fill_complex(graph: ComplexGraph, input: Array, output: Array, backend: str) -> None:
    for terms, half in ((graph.real, output.real), (graph.imag, output.imag)):
        (first_half, _, first), *others = terms
        _fill(first, getattr(input, first_half), half, backend)
        for name, sign, other in others:
            half += sign * _run_graph(other, getattr(input, name), half.dtype, backend)


def _only_selects(graph: Graph) -> bool:
    return all(value.action in (Action.rank, Action.copy, Action.difference) for value, _ in graph.steps)


def _fill_wide(result: Value, input: Array, output: Array, backend: str) -> None:
    """For 64-bit integers that no float holds. Ranks depend only on order, so each sample's place in it stands in."""
    limits = np.iinfo(input.dtype)
    borders = {
        window.border_value: int(min(max(np.nan_to_num(window.border_value), limits.min), limits.max))
        for window in Graph(result).windows()
    }
    table, places = np.unique(np.append(input, np.array([*borders.values()], input.dtype)), return_inverse=True)
    border_places = dict(zip(borders, places[input.size :].tolist(), strict=True))
    places = places[: input.size].reshape(input.shape)

    def on_places(window: Window) -> Window:
        return window._replace(border_value=float(border_places[window.border_value]))

    def selected(value: Value) -> Array:
        graph = Graph(value.with_windows(on_places))
        return input if value == INPUT else table[_run_graph(graph, places, None, backend)]

    if result.action != Action.difference:
        return store(selected(result), output)
    a, b = map(selected, result.operands)
    # The distance of two 64-bit integers fits an unsigned one.
    distance = np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
    if output.dtype.kind in "fb":
        return store(np.where(a < b, -1.0, 1.0) * distance, output)
    store(np.where(a < b, np.uint64(0), distance), output)
    if output.dtype.kind == "i":
        below = -np.minimum(distance, np.uint64(-np.iinfo(output.dtype).min))
        np.copyto(output, below.astype(np.int64), where=a < b, casting="unsafe")


def _lazily(graph: Graph | ComplexGraph, input: Any, dtype: np.dtype[Any], backend: str) -> Array:
    """Each chunk is filtered with its neighbours' samples around it, and at the array's edges with its own border."""
    graphs = [term[2] for term in graph.real + graph.imag] if isinstance(graph, ComplexGraph) else [graph]
    depths, boundaries = {}, {}
    for axis, length in enumerate(input.shape):
        depth = max(each.reach(axis) for each in graphs)
        wraps = {w.border == Border.wrap for each in graphs for w in each.windows() if w.sides[axis] > 1}
        # An axis that wraps for some steps only, or that is no longer than their reach, cannot be cut.
        if depth > 0 and (len(wraps) > 1 or depth >= length or input.numblocks[axis] == 1):
            input, depth = input.rechunk({axis: -1}), 0
        depths[axis], boundaries[axis] = depth, "periodic" if depth > 0 and True in wraps else "none"
    on_chunk = functools.partial(_run_on_chunk, graph, dtype, backend)
    meta = np.empty((0,) * input.ndim, dtype)
    return cast(Array, input.map_overlap(on_chunk, depth=depths, boundary=boundaries, dtype=dtype, meta=meta))


def _run_on_chunk(graph: Graph | ComplexGraph, dtype: np.dtype[Any], backend: str, chunk: Any) -> Any:
    return _run_graph(graph, as_array(chunk), dtype, backend)
