#pragma once

#include "io/formats/codec.h"

/// The tags of a TIFF page that say nothing about how its pixels are stored.
namespace halation::io {

[[nodiscard]] Annotations read_tiff_metadata(const Directory& page, bool is_big_endian);
/// A file that starts with a preview has the picture's tags there. The page gets those that it lacks.
void inherit_from_preview(Directory& page, const Directory& preview);
/// Takes out of `annotations` what the directory holds.
[[nodiscard]] Directory take_tiff_metadata(Annotations& annotations);
/// Sets which channels are colours and alpha, and the colour map, for a page that is stored in this shape.
void describe_channels(Header& header, const Shape& shape, Directory& page);
/// ImageJ's binary tags and cameras' maker notes are in the byte order of the file around them.
[[nodiscard]] bool needs_big_endian(const Annotations& annotations);

}  // namespace halation::io
