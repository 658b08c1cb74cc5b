"""What a masked array or a Pillow image says about its samples, beyond their numbers."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from halation._arrays import Array, accepted, as_array, fits_double, is_masked, store


class Meaning(NamedTuple):
    has_alpha: bool = False
    is_masked: bool = False


def with_meaning(source: Any, takes_indices: bool) -> tuple[Any, Meaning]:
    """As `accepted`, but a Pillow image gets straight alpha for any transparency, and the colours of its palette."""
    pillow = sys.modules.get("PIL.Image")
    if pillow is None or not isinstance(source, pillow.Image):
        return accepted(source), Meaning(is_masked=is_masked(source))
    mode = {"RGBa": "RGBA", "La": "LA"}.get(source.mode, source.mode)
    is_keyed = "transparency" in source.info
    if mode in ("P", "PA") and not takes_indices:
        has_alpha = is_keyed or mode == "PA" or source.palette.mode == "RGBA"
        mode = "RGBA" if has_alpha else "RGB"
    elif mode in ("L", "RGB") and is_keyed:
        mode += "A"
    return as_array(source if mode == source.mode else source.convert(mode)), Meaning(has_alpha=mode.endswith("A"))


def gap_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The narrowest float with pipelines that holds every number of `dtype`."""
    return np.result_type(np.float32, dtype)


def with_gaps(masked: Any) -> Array:
    """A copy in floats, with NaN for each masked sample."""
    if not fits_double(np.ma.filled(masked, 0)):
        raise ValueError("a masked array is filtered in floats, which hold no integers beyond 2^53; convert it")
    floats = as_array(masked).astype(gap_type(masked.dtype), order="C")
    floats[np.ma.getmaskarray(masked)] = np.nan
    return floats


def masked_result(floats: Array, out: Array, like: Any) -> Array:
    """Stores `floats`, which it may change, and masks their NaNs. `out` is returned if it is a masked array itself."""
    mask = np.isnan(floats)
    store(floats, as_array(out))
    if is_masked(out):
        out.mask = mask
        return out
    fill_value = like.fill_value if is_masked(like) and like.dtype.type == out.dtype.type else None
    return np.ma.MaskedArray(out, mask, fill_value=fill_value)
