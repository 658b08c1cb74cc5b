"""Keeps what recent calls planned."""

from __future__ import annotations

from typing import Any, TypeVar

_Value = TypeVar("_Value")


def remember(cache: dict[Any, _Value], key: Any, value: _Value, most: int = 64) -> _Value:
    """A full cache is emptied. So a hit is one lookup in a plain dict, with no order to keep and no lock."""
    if len(cache) >= most:
        cache.clear()
    cache[key] = value
    return value
