#pragma once

#include <string_view>

#include "io/files.h"
#include "io/metadata/annotations.h"

/// PNG's chunks other than those of the pixels. libpng is not asked, because it drops what it finds odd, and comes
/// too late upon chunks that follow the pixels.
namespace halation::io {

/// `keeps_samples` is false where a palette, tRNS or fewer than 8 bits are expanded. Returns whether the file holds
/// further pictures: it is animated, or another PNG follows it.
bool read_png_chunks(const InputFile& file, bool keeps_samples, Annotations& annotations);
/// Takes out of `annotations` what it writes.
void write_png_chunks(OutputFile& file, Annotations& annotations);
void write_png_chunk(OutputFile& file, std::string_view name, std::string_view data);

}  // namespace halation::io
