#pragma once

#include <string>
#include <string_view>

/// Ways to feed any bytes to the readers of files and metadata. Each throws `Error` to refuse them, and anything else
/// where it finds a fault.
namespace halation::testing {

/// Reads the first pages of a PNG, TIFF, PNM or NPY file, and corrects their metadata.
void read_image(std::string_view bytes, const std::string& axes = "");
/// Sorts a TIFF's pages into volumes, by its description.
void read_volumes(std::string_view bytes);
void read_array_as_kernel(std::string_view bytes);
/// Mends each chunk's checksum first, since random changes would not get past it. Reads colours and indices.
void read_png_with_checksums_mended(std::string_view bytes);
/// Two bytes choose the pixel and the width, and the rest are filtered rows. Our decoder must agree with libpng's.
void read_png_rows(std::string_view bytes);
/// The segments as they stand in a JPEG file, after its first marker.
void read_jpeg_segments(std::string_view bytes);
void read_exif(std::string_view bytes);
/// The first byte says which kind of metadata or side file the rest is. It is corrected. Metadata is written too, and
/// the file must open.
void carry_metadata(std::string_view bytes);

}  // namespace halation::testing
