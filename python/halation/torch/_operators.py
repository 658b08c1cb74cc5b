"""A filter and its backward pass as operators, which autograd and `torch.compile` take as they are."""

# PyTorch reads the operators' schemas from their annotations, so these are not postponed.
import functools
from typing import Any

import torch

from halation.torch import _runs
from halation.torch._programs import program_of
from halation.torch._shapes import Image, checked_images, image_of, layout_like, outline_of, result_type

# For a plan of any size. It is odd, and no power of two.
_NOMINAL_SIDE = 4099


@torch.library.custom_op("halation::filter", mutates_args=())
def filter(key: str, tensors: list[torch.Tensor], names: str, fixed: str, values: list[float]) -> list[torch.Tensor]:
    return _runs.forward(key, [*tensors], names, fixed, values)


@torch.library.custom_op("halation::filter_backward", mutates_args=())
def filter_backward(
    key: str,
    tensors: list[torch.Tensor],
    names: str,
    fixed: str,
    values: list[float],
    wanted: list[int],
    gradients: list[torch.Tensor],
) -> list[torch.Tensor]:
    return _runs.backward(key, tensors, names, fixed, values, wanted, gradients)


@functools.lru_cache(maxsize=256)
def _outline(
    key: str, numbers: _runs.Numbers, given: tuple[str, ...], images: tuple[Image, ...], wanted: tuple[int, ...]
) -> Any:
    """It also plans the backward pass for the `wanted` inputs, and so raises if there is none."""
    program = program_of(key)
    outline = outline_of(program.varied(numbers, given, ()), images)
    if wanted:
        gradients = [each for each, has in zip(outline.results, program.takes_gradients, strict=True) if has]
        outline_of(program.varied(numbers, given, wanted), [*images, *gradients], is_backward=True)
    return outline


def _results(
    key: str, tensors: list[torch.Tensor], names: str, fixed: str, values: list[float], wanted: list[int]
) -> list[Image]:
    """Sides that are symbols stay so where the filter keeps the size. Otherwise the graph is for these values."""
    program, params = program_of(key), names.split()
    images = checked_images(program.further, params, tensors)
    count = len(tensors) - len(params)
    kept = [place for place in range(len(tensors)) if place < count or params[place - count] in program.givable]
    for place in {*wanted} - {*kept}:
        raise ValueError(
            f"the plan depends on the value of {params[place - count]}, which so has no gradient; detach it"
        )

    def outline_at(side: int | None) -> Any:
        concrete = tuple(
            Image(1, int(channels), *(side if side and place < count else int(each) for each in sides), dtype)  # type: ignore[call-arg,arg-type]
            for place in kept
            for _, channels, *sides, dtype in [images[place]]
        )
        given = tuple(name for name in params if name in program.givable)
        numbers = tuple(zip(fixed.split(), values, strict=True))
        return _outline(key, numbers, given, concrete, tuple(map(kept.index, wanted)))

    first = images[0]
    if isinstance(first.height, torch.SymInt) or isinstance(first.width, torch.SymInt):
        try:
            if (outline := outline_at(_NOMINAL_SIDE)).keeps_size:
                return [
                    each._replace(count=first.count, height=first.height, width=first.width) for each in outline.results
                ]
        except ValueError:
            # The real size says whether that was the cause.
            pass
    return [each._replace(count=first.count) for each in outline_at(None).results]


def _empty(like: torch.Tensor, image: Image, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty_strided(*layout_like(like, image), dtype=dtype, device=like.device)


@filter.register_fake
def _(key: str, tensors: list[torch.Tensor], names: str, fixed: str, values: list[float]) -> list[torch.Tensor]:
    first = tensors[0]
    return [
        _empty(first, each, result_type(first, each.dtype)) for each in _results(key, tensors, names, fixed, values, [])
    ]


@filter_backward.register_fake
def _(
    key: str,
    tensors: list[torch.Tensor],
    names: str,
    fixed: str,
    values: list[float],
    wanted: list[int],
    gradients: list[torch.Tensor],
) -> list[torch.Tensor]:
    count = len(tensors) - len(names.split())
    return [
        _empty(like, image_of(like, "an image"), like.dtype) if place < count else like.new_empty(like.shape)
        for place in wanted
        for like in [tensors[place]]
    ]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: list[torch.Tensor]) -> None:
    key, tensors, *rest = inputs
    ctx.call = key, *rest
    ctx.wanted = [place for place, each in enumerate(tensors) if each.requires_grad]
    _results(key, tensors, rest[0], rest[1], rest[2], ctx.wanted)
    ctx.save_for_backward(*tensors)


def _pass_back(ctx: Any, gradients: list[torch.Tensor]) -> tuple[Any, ...]:
    key, *rest = ctx.call
    tensors = [*ctx.saved_tensors]
    taken = [each for each, has in zip(gradients, program_of(key).takes_gradients, strict=True) if has]
    made = dict(zip(ctx.wanted, filter_backward(key, tensors, *rest, ctx.wanted, taken), strict=True))
    # An empty list counts as one of tensors.
    return None, [made.get(place) for place in range(len(tensors))], None, None, None if rest[2] else []


def _refuse_second_derivative(ctx: Any, gradients: list[torch.Tensor]) -> None:
    raise RuntimeError("a halation.torch.Filter has no second derivative")


filter.register_autograd(_pass_back, setup_context=_remember)
filter_backward.register_autograd(_refuse_second_derivative)
