#pragma once

#include <string>
#include <vector>

#include "io/formats/codec.h"

/// Files as other programs store them, put together byte by byte.
namespace halation::testing {

[[nodiscard]] std::string npy(const std::string& type, const std::string& order, const std::string& shape,
                              const std::string& data);

/// A page of one uncompressed strip, until its tags are changed.
struct TiffPage {
    TiffPage(int width, int height, int channels, int bits, int photometric, std::string bytes);

    TiffPage& with(int tag, const std::vector<double>& numbers, TIFFDataType type = TIFF_SHORT);
    TiffPage& with_text(int tag, const std::string& text);

    std::string pixels;
    io::Directory tags;
};

/// Each directory follows its pixels. The first page's start at byte 8.
[[nodiscard]] std::string tiff(std::vector<TiffPage> pages, bool is_big_endian = false);
[[nodiscard]] io::Directory first_directory(const std::string& path);
/// The pixels of each page as libtiff decodes them, strip by strip.
[[nodiscard]] std::vector<std::string> pages_by_libtiff(const std::string& path);

/// The directories of a TIFF's main chain.
[[nodiscard]] std::vector<io::Directory> directories_of(const std::string& path);

/// A page as a reader gives it.
struct DecodedPage {
    io::Header header;
    std::vector<double> values;
    std::vector<std::string> losses;
};
[[nodiscard]] DecodedPage decode_page(const std::string& path, int index = 0,
                                      const io::Decoding& decoding = {.keeps_f64 = true, .applies_masks = true});
void encode_pages(io::Writer& writer, std::vector<DecodedPage> pages);
void encode_tiff(const std::string& path, const std::vector<DecodedPage>& pages, const io::Encoding& encoding = {});

/// These put a chunk after the header, and a segment after the start, of a file that exists.
void add_png_chunk(const std::string& path, const std::string& name, const std::string& data);
void add_jpeg_segment(const std::string& path, int marker, const std::string& data);

}  // namespace halation::testing
