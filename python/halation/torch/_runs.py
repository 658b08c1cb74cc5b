"""Runs a program, forwards or backwards, on tensors that have memory.

The arguments of a call are those of the operators: the program's key, the images and then the params that are tensors,
the `names` of these params, and the `fixed` ones with their `values`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from halation import _machine, _native
from halation._cuda import PyTorch
from halation._recent import remember
from halation.torch._programs import Program, complaint, program_of
from halation.torch._shapes import (
    HALVES,
    TYPES,
    Image,
    checked_images,
    image_of,
    is_interleaved,
    layout_like,
    outline_of,
    real_type,
    request_for,
    result_type,
)

Tensors = list[torch.Tensor]
Numbers = tuple[tuple[str, float], ...]


class _Job(NamedTuple):
    # The shape, strides and type of each output.
    outputs: list[tuple[tuple[int, ...], tuple[int, ...], torch.dtype]]
    # It takes the addresses of the inputs and the outputs.
    run: Callable[[list[int]], None]


def _layout(image: Image, strides: Sequence[int], batch: Image, by_planes: bool) -> Any:
    """An image that serves for all of the batch, or a plane for all channels, has a stride of 0 there."""
    across, down, *rest = (0, 0, *(each * image.dtype.itemsize for each in strides))[-4:]
    lengths = batch.count, batch.channels if by_planes else image.channels, image.height, image.width
    steps = across if image.count > 1 else 0, down if image.channels > 1 else 0, *rest
    return TYPES[image.dtype], "nnyx" if by_planes else "ncyx", lengths, steps


def _plan(
    program: Program, given: tuple[str, ...], numbers: Numbers, wanted: tuple[int, ...], tensors: Tensors, threads: int
) -> _Job:
    first, inputs = tensors[0], 1 + len(program.further) + len(given)
    if first.device.type not in ("cpu", "cuda"):
        raise ValueError(f"a Filter takes tensors on the CPU or on CUDA, not on {first.device}")
    images = checked_images(program.further, given, tensors[:inputs])
    outline = outline_of(program.varied(numbers, given, ()), images)
    batch = images[0]._replace(channels=max(each.channels for each in images))
    by_planes = outline.takes_planes and not (is_interleaved(first) and 1 < batch.channels <= 4)
    pipeline = program.varied(numbers, given, wanted)
    images += [image_of(each, "a gradient") for each in tensors[inputs:]]
    results, likes = outline.results, [first] * len(outline.results)
    if wanted:
        real = real_type(tensors)
        results = [images[each]._replace(count=batch.count, dtype=real) for each in wanted]
        results = [each._replace(channels=batch.channels) for each in results] if by_planes else results
        likes = [tensors[each] for each in wanted]
    outputs = [(*layout_like(like, each), each.dtype) for like, each in zip(likes, results, strict=True)]
    if batch.count == 0:
        return _Job(outputs, lambda addresses: None)

    planned = [each._replace(channels=1) for each in images] if by_planes else images
    backend, device = ("cuda", str(first.device.index)) if first.is_cuda else ("auto", None)
    bound = _native.BoundFilter(
        pipeline.plan(request_for(pipeline, planned, bool(wanted)), backend, device, threads),
        [_layout(image, each.stride(), batch, by_planes) for image, each in zip(images, tensors, strict=True)],
        [_layout(image, each[1], batch, by_planes) for image, each in zip(results, outputs, strict=True)],
    )
    return _Job(
        outputs, functools.partial(PyTorch(first, first.device.index).run, bound) if first.is_cuda else bound.run
    )


def _run(
    program: Program, given: tuple[str, ...], numbers: Numbers, wanted: tuple[int, ...], tensors: Tensors
) -> Tensors:
    """The gradients of the `wanted` inputs have an image for each of the batch, maybe a plane for each channel."""
    tensors = [each.float() if each.dtype in HALVES else each.resolve_neg() for each in tensors]
    device = tensors[0].device
    threads = 0 if device.type == "cuda" else _machine.default_threads or torch.get_num_threads()
    key = given, numbers, wanted, threads, *[(each.shape, each.stride(), each.dtype, each.device) for each in tensors]
    job = program.jobs.get(key)
    if job is None:
        job = remember(program.jobs, key, _plan(program, given, numbers, wanted, tensors, threads))
    outputs = [torch.empty_strided(shape, strides, dtype=dtype, device=device) for shape, strides, dtype in job.outputs]
    job.run([each.data_ptr() for each in tensors + outputs])
    return outputs


def _values_of(program: Program, name: str, param: torch.Tensor) -> list[float]:
    """The nearest float to an end of the range counts as that end."""
    low, high = program.ranges[name]
    ends = torch.tensor([low, high], dtype=param.dtype if param.is_floating_point() else torch.float64, device="cpu")
    values = param.reshape(-1).tolist()
    for value in values:
        if not (min(low, float(ends[0])) <= value <= max(high, float(ends[1])) and abs(value) < float("inf")):
            raise ValueError(complaint(name, value, low, high))
    return [min(max(float(value), low), high) for value in values]


def _run_with_params(
    program: Program, tensors: Tensors, names: list[str], numbers: Numbers, wanted: Sequence[int], gradients: Tensors
) -> list[Tensors]:
    """One run's results, or a run's for each image if a param that the plan depends on differs between them."""
    count = len(tensors) - len(names)
    first, real = tensors[0], real_type(tensors[:count])
    batch = checked_images(program.further, names, tensors)[0]
    inputs, places, read = tensors[:count], {each: each for each in range(count)}, {}
    for place, (name, param) in enumerate(zip(names, tensors[count:], strict=True), count):
        if name not in program.givable:
            read[name] = _values_of(program, name, param)
            continue
        if not param.is_cuda:
            values = _values_of(program, name, param)
            # Unlike a copy from the host, this can be captured in a CUDA graph.
            is_single = len(values) == 1
            param = (
                first.new_full((), values[0], dtype=real)
                if is_single
                else torch.tensor(values, dtype=real, device="cpu")
            )
        places[place] = len(inputs)
        inputs.append(param.to(first.device, real, non_blocking=first.is_cuda).reshape(-1, 1, 1, 1))
    given = tuple(name for name in names if name in program.givable)
    own = tuple(places[each] for each in wanted)
    inputs += gradients
    if batch.count == 0 or all(len(set(values)) == 1 for values in read.values()):
        return [
            _run(program, given, (*numbers, *((name, each[0]) for name, each in read.items() if each)), own, inputs)
        ]
    return [
        _run(
            program,
            given,
            (*numbers, *((name, each[index % len(each)]) for name, each in read.items())),
            own,
            [each[index : index + 1] if each.ndim == 4 and len(each) > 1 else each for each in inputs],
        )
        for index in range(batch.count)
    ]


def _joined(parts: Sequence[torch.Tensor]) -> torch.Tensor:
    if len(parts) == 1:
        return parts[0]
    if len({each.shape for each in parts}) > 1:
        raise ValueError("the params give the images of the batch different sizes")
    return torch.cat([each.reshape(1, *(1, *each.shape)[-3:]) for each in parts])


def _as(result: torch.Tensor, like: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """In this type, and with the strides that the operators promise."""
    shape, strides = layout_like(like, image_of(result, "a result"))
    if result.dtype == dtype and result.stride() == strides:
        return result
    return torch.empty_strided(shape, strides, dtype=dtype, device=result.device).copy_(result)


def forward(key: str, tensors: Tensors, names: str, fixed: str, values: list[float]) -> Tensors:
    program, first = program_of(key), tensors[0]
    numbers = tuple(zip(fixed.split(), values, strict=True)) if fixed else ()
    if names:
        parts = _run_with_params(program, tensors, names.split(), numbers, (), [])
        return [_as(_joined(each), first, result_type(first, each[0].dtype)) for each in zip(*parts, strict=True)]
    return [
        each if each.dtype == first.dtype else _as(each, first, result_type(first, each.dtype))
        for each in _run(program, (), numbers, (), tensors)
    ]


def backward(
    key: str, tensors: Tensors, names: str, fixed: str, values: list[float], wanted: list[int], gradients: Tensors
) -> Tensors:
    """The gradients of the `wanted` tensors, from those of the outputs that have one."""
    numbers = tuple(zip(fixed.split(), values, strict=True))
    parts = _run_with_params(program_of(key), [*tensors], names.split(), numbers, wanted, gradients)
    results = []
    for place, own in zip(wanted, zip(*parts, strict=True), strict=True):
        like, whole = tensors[place], _joined(own)
        if place >= len(tensors) - len(names.split()):
            summed = whole.sum_to_size(like.numel(), 1, 1, 1).reshape(like.shape)
            results.append(like.new_empty(like.shape).copy_(summed))
        else:
            results.append(_as(whole.sum_to_size(like.shape), like, like.dtype))
    return results
