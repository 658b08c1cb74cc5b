"""Arrays seen as stacks of pages, with the axes n, z, y, x and c."""

from __future__ import annotations

from typing import Any

import numpy as np

from halation._arrays import Array, fits_double, working_type

AXES = "nzyxc"


def axes_of(shape: tuple[int, ...], axes: str | None) -> str:
    """The axes that the caller named, or those of a plain image."""
    if not 2 <= len(shape) <= (4 if axes is None else 5):
        raise ValueError(f"an image has 2 to 4 axes, but this array has the shape {shape}; halation.ndimage takes any")
    if axes is None:
        if len(shape) == 4 or (len(shape) == 3 and shape[2] > 4):
            choices = "'nyxc', 'ncyx' or 'zyxc'" if len(shape) == 4 else "'yxc', 'cyx', 'zyx' or 'nyx'"
            raise ValueError(
                f"the shape {shape} does not show which axes are channels (c), planes (z) or pages (n); "
                f"give axes={choices}"
            )
        return "yxc"[: len(shape)]
    if not isinstance(axes, str):
        raise TypeError(f"axes must be letters such as 'cyx', not {axes!r}")
    if len(set(axes)) != len(axes) or not set("yx") <= set(axes) <= set(AXES):
        raise ValueError(
            "axes must have y and x, and may have c for channels, z for a volume and n for pages, each once; "
            f"not {axes!r}"
        )
    if len(axes) != len(shape):
        raise ValueError(f"axes={axes!r} names {len(axes)} axes, but the array has the shape {shape}")
    return axes


def further_axes_of(shape: tuple[int, ...], axes: str) -> str:
    """A further image has the first one's `axes`. It may lack c, then n too, or have a c after them."""
    for choice in (axes, axes.replace("c", ""), "yx", axes.replace("c", "") + "c"):
        if len(choice) == len(shape):
            return choice
    raise ValueError(f"an image of the shape {shape} does not go with the axes {axes!r}")


def output_axes(axes: str, input_channels: int, channels: int) -> str:
    """Channels come last where the input had none, and lose their axis where several became one."""
    if "c" not in axes:
        return axes + "c" * (channels > 1)
    return axes.replace("c", "") if channels == 1 and input_channels > 1 else axes


def as_pages(array: Any, axes: str) -> Any:
    """A view of a NumPy or Dask array."""
    in_order = array.transpose([axes.index(letter) for letter in AXES if letter in axes])
    return in_order[tuple(slice(None) if letter in axes else None for letter in AXES)]


def from_pages(pages: Any, axes: str) -> Any:
    kept = [letter for letter in AXES if letter in axes]
    return pages[tuple(slice(None) if letter in axes else 0 for letter in AXES)].transpose([*map(kept.index, axes)])


def sample_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    working = working_type(dtype)
    if working is None:
        raise TypeError(f"an image holds integers or floats of up to 64 bits, not {dtype}")
    return working


def readable(image: Array, working: np.dtype[Any]) -> Array:
    """The image itself, or a copy that the pipelines can read."""
    if image.dtype == working and image.flags.aligned:
        return image
    if not fits_double(image):
        raise ValueError("no type of sample holds integers beyond 2^53; convert them, or use halation.ndimage")
    return image.astype(working, order="C")
