"""A pipeline's call on arrays that lie on a CUDA device."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from halation import _native
from halation._arrays import dtype_named
from halation._cuda import Library, check_backend, checked_out
from halation._meaning import Meaning
from halation._recent import remember

if TYPE_CHECKING:
    from halation._pipeline import Call, Pipeline


class _Planned(NamedTuple):
    # One for each output.
    calls: list[Call]
    layouts: list[tuple[str, tuple[int, ...]]]
    filter: _native.StackFilter
    # By the strides of the arrays.
    bound: dict[Any, _native.BoundFilter]


def _plan(pipeline: Pipeline, layouts: Any, dtypes: tuple[Any, ...], view: Any, axes: Any, device: int) -> _Planned:
    check_backend(pipeline._backend)
    if pipeline._device is not None and (
        pipeline._backend != "cuda" or pipeline._device.isdigit() and int(pipeline._device) != device
    ):
        raise ValueError(f"the array lies on the CUDA device {device}, but the pipeline is for another device")
    calls = [
        each._call(layouts, dtype, None if index else view, axes)
        for index, (each, dtype) in enumerate(zip(pipeline._outputs or [pipeline], dtypes, strict=True))
    ]
    first = calls[0]
    if 0 not in first.shapes[0] and any(0 in other for other in first.shapes):
        raise ValueError("a further image is empty, but the image is not")
    native = pipeline._native.plan(first.request(), "cuda", str(device), 0)
    if pipeline._native.ignores_last_channel(first.request()):
        warnings.warn(first.ignored_channel_advice(), stacklevel=4)
    return _Planned(calls, [*map(first.output_layout, native.output_shapes)], native, {})


def filter_on_device(
    pipeline: Pipeline, library: Library, images: dict[str, Any], out: Any, dtype: Any, view: Any, axes: Any
) -> Any:
    """`images` has the first one first. A further output is made in its own type, and then converted for `out`."""
    count = len(pipeline._outputs) or 1
    outs = [None] * count if out is None else [out] if count == 1 else [*out] if isinstance(out, tuple | list) else []
    if len(outs) != count:
        raise TypeError(f"this program has {count} outputs, so out must be a tuple of as many")
    arrays = [library.adopted(each, name) for name, each in images.items()]
    targets = [None if each is None else checked_out(library, each, "out") for each in outs]
    dtypes = [None if dtype is None else dtype_named(dtype)] + [None] * (count - 1)
    if targets[0] is not None:
        if dtypes[0] is not None and dtypes[0] != library.dtype_of(targets[0]):
            raise TypeError(f"dtype is {dtypes[0]}, but out holds {targets[0].dtype}")
        dtypes[0] = library.dtype_of(targets[0])

    layouts = tuple([(tuple(each.shape), library.dtype_of(each), Meaning()) for each in arrays])
    key = layouts, tuple(dtypes), view, axes, library.device
    plans = pipeline._device_plans
    if (planned := plans.get(key)) is None:
        planned = remember(plans, key, _plan(pipeline, *key))

    first = planned.calls[0]
    if not all(map(library.fits_double, arrays)):
        raise ValueError("no type of sample holds integers beyond 2^53; convert them, or use halation.ndimage")
    sources = [*map(library.as_type, arrays, first.sources)]
    results = []
    for call, (_, shape), target in zip(planned.calls, planned.layouts, targets, strict=True):
        if target is not None and tuple(target.shape) != shape:
            raise ValueError(f"out has the shape {tuple(target.shape)}, but the result has {shape}")
        is_direct = target is not None and target.dtype == library.own_type(call.target)
        results.append(target if is_direct else library.empty(shape, call.target))
    if 0 not in first.shapes[0]:
        _run(planned, library, sources, results)

    made = []
    for call, result, target, given in zip(planned.calls, results, targets, outs, strict=True):
        if target is None:
            result = result if call.dtype == call.target else library.stored(result, call.dtype)
            # NumPy's float32 has stood in for a type such as bfloat16.
            keeps_type = dtype is None and not pipeline._native.outputs() and call.dtype == layouts[0][1]
            made.append(library.cast(result, arrays[0].dtype) if keeps_type else result)
            continue
        if result is not target:
            target[...] = library.stored(result, library.dtype_of(target))
        made.append(given)
    return tuple(made) if count > 1 else made[0]


def _run(planned: _Planned, library: Library, sources: list[Any], results: list[Any]) -> None:
    places = [*map(library.place, sources + results)]
    strides = tuple([each.strides for each in places])
    if (bound := planned.bound.get(strides)) is None:
        axes = planned.calls[0].axes + [letters for letters, _ in planned.layouts]
        layouts = [each.layout(letters) for each, letters in zip(places, axes, strict=True)]
        bound = _native.BoundFilter(planned.filter, layouts[: len(sources)], layouts[len(sources) :])
        remember(planned.bound, strides, bound)
    library.run(bound, [each.address for each in places])
