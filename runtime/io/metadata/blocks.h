#pragma once

#include <string>
#include <string_view>

#include "io/metadata/annotations.h"

/// What is known about the inside of each kind of metadata. Any of it may be damaged in any way.
namespace halation::io {

// exif.cpp

/// Returns the orientation, or 1, and sets it to 1 in the block.
int take_orientation(std::string& exif);
/// The first directory, which is empty if it cannot be read.
[[nodiscard]] Directory exif_directory(std::string_view exif);
[[nodiscard]] std::string exif_block(Directory directory, bool is_big_endian);
/// Cameras' maker notes point into themselves by offsets from the start of the block, so they should not move.
/// If this one lay near the start, it is marked as placed and returned, and the caller writes it at its position.
const Field* place_maker_note(Directory& directory);
void remove_exif_previews(std::string& exif);
void correct_exif(std::string& exif, const Change& change);

/// Whether the bytes hold the start of a JPEG or PNG stream, which may be a preview.
[[nodiscard]] bool embeds_picture(std::string_view bytes);

// xmp.cpp

/// Returns the orientation, as EXIF numbers it, or 1, and sets it to 1 in the packet.
int take_xmp_orientation(std::string& packet);
void remove_xmp_previews(Annotations& annotations);
void correct_xmp(Annotations& annotations, const Change& change);
/// A JPEG segment holds 64 KiB. A longer packet is split into a standard one and an extension, which the standard one
/// names by a digest.
struct SplitXmp {
    std::string standard;
    std::string extension = {};
    std::string digest = {};
};
/// Nothing if it is too long and cannot be parsed.
[[nodiscard]] std::optional<SplitXmp> split_xmp(const std::string& xmp, std::size_t longest);
/// Nothing if a part cannot be parsed.
[[nodiscard]] std::optional<std::string> joined_xmp(const std::string& standard, const std::string& extension);

// photoshop.cpp

/// Sorts image resource blocks into `iptc` and `photoshop`, and leaves out their thumbnails.
void read_photoshop_resources(Annotations& annotations, std::string_view resources);
/// Both as image resource blocks. They are taken out of `annotations`.
[[nodiscard]] std::string take_photoshop_resources(Annotations& annotations);
void remove_iptc_previews(std::string& iptc);
void correct_photoshop_resources(Annotations& annotations, const Change& change);

// geotiff.cpp and gdal_items.cpp

inline constexpr int gdal_nodata_tag = 42113;
[[nodiscard]] bool is_georeferencing(int tag);
void correct_georeferencing(Annotations& annotations, const Change& change);
void correct_gdal_tags(Annotations& annotations, const Change& change);

// stack_descriptions.cpp

inline constexpr int imagej_sizes_tag = 50838;
inline constexpr int imagej_data_tag = 50839;
/// What a TIFF's description is, if it says how the pages make up a stack.
enum class StackDescription { none, imagej, ome, tifffile };
[[nodiscard]] StackDescription kind_of_description(std::string_view description);
/// Which of a page's two descriptions is of that kind, or 0.
[[nodiscard]] int tag_of_description(const Directory& page, StackDescription kind);
/// ImageJ, MetaMorph and tifffile can store a stack as one directory whose pixels are followed by those of the other
/// pages. Returns the number of pages that the first directory claims, or 0.
[[nodiscard]] std::uint64_t claimed_pages(const Directory& first);
void correct_stack_description(Annotations& annotations, const Change& change);

}  // namespace halation::io
