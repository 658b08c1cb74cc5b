"""A pipeline on Dask arrays."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, cast

import dask.array
import numpy as np
from dask.array.overlap import overlap, trim_internal

from halation._arrays import Array, is_masked
from halation._pages import AXES, as_pages, from_pages, output_axes
from halation._pipeline import Call, Pipeline

# The limits of one call. A larger page is past them, but its chunks need not be.
_LONGEST_SIDE, _MOST_PIXELS = 2**20, 2**32


def _channels_and_reach(pipeline: Pipeline, call: Call) -> tuple[int, list[int] | None]:
    """The result's channels, and the planes, rows and columns by which chunks overlap, or None if a page cannot be cut.

    A plan shows this only for its own size: a resize to the size that a page has already looks like a copy, but would
    change a chunk. So the pipeline is planned for the tallest and the widest part of a page that one call can take, and
    for a slightly smaller one. A page is cut only if all three allow it.
    """
    height, width = (min(max(side, 1), _LONGEST_SIDE) for side in call.shapes[0][2:4])
    rows, columns = min(height, _MOST_PIXELS // width), min(width, _MOST_PIXELS // height)
    # A crop may pass the edge of a part. If it passes that of the page too, planning for the page says so.
    with contextlib.suppress(ValueError):
        sizes = {(height, columns), (rows, width), (rows - 1, columns - 1)}
        outlines = [pipeline._native.outline(call.request(*size)) for size in sizes]
        reaches = [reach for _, reach in outlines if reach is not None]
        if len(reaches) == len(outlines):
            return outlines[0][0][-1], [*map(max, zip(*reaches, strict=True))]
    return pipeline._native.outline(call.request())[0][-1], None


def filter_lazily(pipeline: Pipeline, images: list[Any], call: Call, out: Array | None) -> Array:
    """Each chunk is filtered with its neighbours' pixels around it, and at the image's edges with its own border.

    A page stays in one piece where the result depends on its size, on a pixel's place, or on all of its pixels.
    """
    if out is not None:
        raise TypeError("a Dask array gives a lazy result, which cannot go to out; store() the result")
    channels, reach = _channels_and_reach(pipeline, call)
    pages = [as_pages(dask.array.asarray(image), axes) for image, axes in zip(images, call.axes, strict=True)]
    first = next(each for each, image in zip(pages, images, strict=True) if isinstance(image, dask.array.Array))
    count, *sides, _ = call.shapes[0]
    stack_chunks = first.chunks[0] if first.shape[0] == count else (count,)

    chunks: list[Any]
    if reach is None or any(list(shape[1:4]) != sides for shape in call.shapes):
        depths, chunks = {}, [-1, -1, -1]
    else:
        depths = {
            axis: depth
            for axis, depth in enumerate(reach, 1)
            if depth < first.shape[axis] and first.numblocks[axis] > 1
        }
        chunks = [first.chunks[axis] if axis in depths else -1 for axis in (1, 2, 3)]
    pages = [each.rechunk((stack_chunks if each.shape[0] == count else -1, *chunks, -1)) for each in pages]
    if depths:
        pages = [overlap(each, depths, "none") for each in pages]
        chunks = pages[0].chunks[1:4]
    else:
        chunks = [(side,) for side in pipeline._native.outline(call.request())[0][:3]]

    on_chunk = functools.partial(
        _run_on_chunk, pipeline, call.dtype, None if call.view == "auto" else call.view, "z" in call.axes[0], channels
    )
    has_mask = any(is_masked(each._meta) for each in pages)
    meta = (np.ma.empty if has_mask else np.empty)((0,) * 5, call.dtype)
    result = dask.array.map_blocks(
        on_chunk, *pages, chunks=(stack_chunks, *chunks, (channels,)), dtype=call.dtype, meta=meta
    )
    result = trim_internal(result, depths, "none") if depths else result
    return cast(Array, from_pages(result, output_axes(call.axes[0], call.shapes[0][-1], channels)))


def _run_on_chunk(
    pipeline: Pipeline, dtype: np.dtype[Any], view: str | None, is_volume: bool, channels: int, *chunks: Any
) -> Array:
    image, *others = chunks if is_volume else (chunk[:, 0] for chunk in chunks)
    axes = AXES if is_volume else "nyxc"
    further = dict(zip(pipeline._further, others, strict=True))
    result: Array = pipeline(image, dtype=dtype, view=view, axes=axes, **further)
    result = result if is_volume else result[:, None]
    return result.reshape(*result.shape[:4], channels)
