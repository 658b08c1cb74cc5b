#pragma once

#include "io/metadata/annotations.h"

/// The tags of a TIFF page that say nothing about how its pixels are stored.
namespace halation::io {

[[nodiscard]] Annotations read_tiff_metadata(const Directory& page, bool is_big_endian);
/// Takes out of `annotations` what the directory holds.
[[nodiscard]] Directory take_tiff_metadata(Annotations& annotations);
/// ImageJ's binary tags and cameras' maker notes are in the byte order of the file around them.
[[nodiscard]] bool needs_big_endian(const Annotations& annotations);

}  // namespace halation::io
