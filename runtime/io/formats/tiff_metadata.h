#pragma once

#include "io/metadata/annotations.h"

/// The tags of a TIFF page that say nothing about how its pixels are stored.
namespace halation::io {

[[nodiscard]] Annotations read_tiff_metadata(const Directory& page, bool is_big_endian);
/// A file that starts with a preview has the picture's tags there. The page gets those that it lacks.
void inherit_from_preview(Directory& page, const Directory& preview);
/// Takes out of `annotations` what the directory holds.
[[nodiscard]] Directory take_tiff_metadata(Annotations& annotations);
/// ImageJ's binary tags and cameras' maker notes are in the byte order of the file around them.
[[nodiscard]] bool needs_big_endian(const Annotations& annotations);

}  // namespace halation::io
