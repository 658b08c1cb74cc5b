"""Chains and programs as PyTorch modules, on the CPU and on CUDA, with gradients."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

try:
    import torch
except ModuleNotFoundError as cause:
    raise ModuleNotFoundError("halation.torch needs PyTorch: pip install torch", name="torch") from cause

from halation.torch import _operators, _programs, _runs

__all__ = ["Filter"]


class Filter(torch.nn.Module):
    """A chain such as "blur --sigma 2", or a program. It has no state, and works under `torch.compile`.

    params
        Replace the numbers of a program's `param` lines. A call's keywords replace these in turn.
    jit
        Halide generates fused kernels for it and for its backward pass, which are cached on disk. It needs the extra
        `halation[jit]`.
    """

    def __init__(self, text: str, *, params: Mapping[str, float] | None = None, jit: bool = False) -> None:
        super().__init__()
        self._text = text
        self._key = _programs.key_of(text, params, jit)
        program = _programs.program_of(self._key)
        self._further = program.further
        self._ranges = program.ranges
        self._givable = program.givable

    def extra_repr(self) -> str:
        return repr(self._text)

    def forward(self, image: torch.Tensor, /, *further: torch.Tensor, **others: torch.Tensor | float) -> Any:
        """Filters `(H, W)`, `(C, H, W)` or `(N, C, H, W)`. A program with several outputs gives a tuple.

        further
            Tensors for a program's `input` lines, in their order, as in `loss(prediction, target)`.
        others
            The same by name. For a `param`, a number or a tensor with one number, or with one for each image.
        """
        if not isinstance(image, torch.Tensor):
            raise TypeError(f"a Filter takes a tensor, not {type(image).__name__}")
        tensors, names, fixed = [image], "", ""
        values: list[float] = []
        for place, tensor in enumerate(further):
            if place >= len(self._further) or self._further[place] in others:
                raise TypeError(f"too many images; beside the first, this filter takes {len(self._further)}")
            others[self._further[place]] = tensor
        if others or self._further:
            tensors, names, fixed, values = self._sorted(image, others)
        if torch.compiler.is_compiling() or _is_recorded(tensors):
            results = _operators.filter(self._key, tensors, names, fixed, values)
        else:
            results = _runs.forward(self._key, tensors, names, fixed, values)
        return results[0] if len(results) == 1 else tuple(results)

    def _sorted(self, image: torch.Tensor, others: dict[str, Any]) -> tuple[list[torch.Tensor], str, str, list[float]]:
        """The images and then the params that are tensors, these params' names, and the rest with their numbers."""
        for name in others:
            if name not in self._ranges and name not in self._further:
                known = ", ".join([*self._further, *self._ranges]) or "none"
                raise TypeError(f"this filter has no input or param {name!r}; it has {known}")
        tensors = [image]
        for name in self._further:
            if not isinstance(others.get(name), torch.Tensor):
                raise TypeError(f"this filter takes the further image {name} as a tensor")
            tensors.append(others[name])
        names, fixed, values = [], [], []
        for name, (low, high) in self._ranges.items():
            value = others.get(name)
            if isinstance(value, numbers.Real):
                if not low <= float(value) <= high:
                    raise ValueError(_programs.complaint(name, value, low, high))
                if name not in self._givable:
                    fixed.append(name)
                    values.append(float(value))
                    continue
                # As a tensor, another value needs no other plan.
                value = torch.full((), float(value), dtype=torch.float64, device=image.device)
            if isinstance(value, torch.Tensor):
                names.append(name)
                tensors.append(value)
            elif value is not None:
                raise TypeError(f"the param {name} is a number or a tensor, not {type(value).__name__}")
        return tensors, " ".join(names), " ".join(fixed), values


def _is_recorded(tensors: list[torch.Tensor]) -> bool:
    """Whether autograd, a tracer or a subclass has to see the call. Otherwise it skips the slow dispatcher."""
    needs_gradient = torch.is_grad_enabled() and any([each.requires_grad for each in tensors])
    first = tensors[0]
    return (
        needs_gradient
        or first.is_meta
        or torch.overrides.has_torch_function(tensors)
        or torch._C._len_torch_dispatch_stack() > 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )
