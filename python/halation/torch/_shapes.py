"""What a call makes, from its tensors' shapes and types alone. That also serves tensors that have no memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from halation import _native
from halation._arrays import SAMPLE_TYPES

TYPES = {getattr(torch, dtype.name): each for dtype, each in SAMPLE_TYPES.items()}
_TORCH_TYPES = {each: dtype for dtype, each in TYPES.items()}
HALVES = (torch.float16, torch.bfloat16)
_WIDE = (torch.float64, torch.int32, torch.uint32)


class Image(NamedTuple):
    """A tensor as a batch. Under `torch.compile` its sides may be symbols."""

    count: Any
    channels: Any
    height: Any
    width: Any
    dtype: torch.dtype


def image_of(tensor: torch.Tensor, name: str) -> Image:
    if not 2 <= tensor.ndim <= 4:
        raise ValueError(f"{name} must be (H, W), (C, H, W) or (N, C, H, W), but has the shape {tuple(tensor.shape)}")
    dtype = torch.float32 if tensor.dtype in HALVES else tensor.dtype
    if dtype not in TYPES or tensor.layout != torch.strided:
        raise TypeError(f"{name} must be a dense tensor of floats, uint8, int16 or int32, not of {tensor.dtype}")
    count, channels, height, width = (1, 1, *tensor.shape)[-4:]
    return Image(count, channels, height, width, dtype)


def real_type(images: Sequence[torch.Tensor] | Sequence[Image]) -> torch.dtype:
    """The type that params and gradients are computed in."""
    return torch.float64 if any([each.dtype in _WIDE for each in images]) else torch.float32


def checked_images(further: Sequence[str], params: Sequence[str], tensors: Sequence[torch.Tensor]) -> list[Image]:
    """`tensors` has the first image, the further ones, and the params, each of which becomes an image of one sample."""
    names = ["the image", *further]
    images = [*map(image_of, tensors, names)]
    first = images[0]
    for name, image, tensor in zip(names, images, tensors, strict=False):
        if tensor.device != tensors[0].device:
            raise ValueError(f"{name} is on the device {tensor.device}, but the image is on {tensors[0].device}")
        if image.count != 1 and image.count != first.count:
            raise ValueError(f"{name} has {image.count} images, but the batch has {first.count}")
    for name, tensor in zip(params, tensors[len(names) :], strict=True):
        if (
            tensor.is_complex()
            or tensor.numel() not in (1, first.count)
            or any([side != 1 for side in tensor.shape[1:]])
        ):
            raise ValueError(
                f"the param {name} takes one real number, or one for each of {first.count} images, "
                f"but has the shape {tuple(tensor.shape)}"
            )
        images.append(Image(tensor.numel(), 1, 1, 1, real_type(tensors[: len(names)])))
    return images


def request_for(pipeline: _native.Pipeline, images: Sequence[Image], is_backward: bool) -> _native.Request:
    """A last channel is never taken for alpha, unless a stage says so."""
    types = [TYPES[each.dtype] for each in images]
    made = TYPES[real_type(images)] if is_backward else pipeline.default_type(types)
    pages = [
        (int(e.height), int(e.width), int(e.channels), own, False, False) for e, own in zip(images, types, strict=True)
    ]
    return _native.Request(pages, made, "auto", None)


class Outline(NamedTuple):
    results: list[Image]
    # Each plane can be filtered as an image of its own.
    takes_planes: bool
    keeps_size: bool


def outline_of(pipeline: _native.Pipeline, images: Sequence[Image], is_backward: bool = False) -> Outline:
    """It plans, and so raises what a run would, but builds nothing."""
    channels = max(int(each.channels) for each in images)
    is_alike = pipeline.treats_channels_alike() and all(each.channels in (1, channels) for each in images)
    # Two channels stand for any number, which may be more than an image can have.
    asked = [each._replace(channels=min(int(each.channels), 2)) for each in images] if is_alike else images
    made = pipeline.results(request_for(pipeline, asked, is_backward))
    results = [
        Image(images[0].count, channels if is_alike and own == 2 else own, height, width, _TORCH_TYPES[dtype])
        for (_, height, width, own), dtype, _ in made
    ]
    takes_planes = is_alike and (is_backward or all(each.channels == channels for each in results))
    return Outline(results, takes_planes, all(keeps_size for _, _, keeps_size in made))


def is_interleaved(tensor: torch.Tensor) -> bool:
    """Channels-last, or a (C, H, W) that was permuted from (H, W, C)."""
    return tensor.ndim > 2 and bool(tensor.stride(-3) == 1) and bool(tensor.stride(-1) >= tensor.shape[-3])


def layout_like(tensor: torch.Tensor, image: Image) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The shape and the strides of a result. It gets an axis of channels where it needs one."""
    count, channels, height, width, _ = image
    axes = max(tensor.ndim, 4 if count != 1 else 3 if channels != 1 else 2)
    plane = height * width
    strides = (channels * plane, *((1, width * channels, channels) if is_interleaved(tensor) else (plane, width, 1)))
    return (count, channels, height, width)[-axes:], strides[-axes:]


def result_type(first: torch.Tensor, made: torch.dtype) -> torch.dtype:
    return first.dtype if made.is_floating_point and first.is_floating_point() else made
