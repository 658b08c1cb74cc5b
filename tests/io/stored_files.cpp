#include "io/stored_files.h"

#include <fmt/core.h>
#include <isa-l/crc.h>
#include <tiffio.h>

#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/numbers.h"
#include "support/folder.h"

namespace halation::testing {

using io::integer_bytes;

std::string npy(const std::string& type, const std::string& order, const std::string& shape, const std::string& data) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, order, shape);
    return std::string("\x93NUMPY\x01\x00", 8) + integer_bytes(header.size(), 2, false) + header + data;
}

TiffPage::TiffPage(int width, int height, int channels, int bits, int photometric, std::string bytes)
    : pixels(std::move(bytes)) {
    for (const auto& [tag, value] : {std::pair(TIFFTAG_IMAGEWIDTH, width),
                                     {TIFFTAG_IMAGELENGTH, height},
                                     {TIFFTAG_SAMPLESPERPIXEL, channels},
                                     {TIFFTAG_BITSPERSAMPLE, bits},
                                     {TIFFTAG_PHOTOMETRIC, photometric}}) {
        with(tag, {static_cast<double>(value)});
    }
    with(TIFFTAG_STRIPBYTECOUNTS, {static_cast<double>(pixels.size())}, TIFF_LONG);
}

TiffPage& TiffPage::with(int tag, const std::vector<double>& numbers, TIFFDataType type) {
    tags.set(tag, type, numbers);
    return *this;
}

TiffPage& TiffPage::with_text(int tag, const std::string& text) {
    tags.fields[tag] = io::Field::of_text(text);
    return *this;
}

std::string tiff(std::vector<TiffPage> pages, bool is_big_endian) {
    const io::TagLayout layout{is_big_endian};
    std::string file = layout.header(0);
    std::size_t pointer = 4;
    for (TiffPage& page : pages) {
        if (!page.tags.has(TIFFTAG_STRIPOFFSETS)) {
            page.with(TIFFTAG_STRIPOFFSETS, {static_cast<double>(file.size())}, TIFF_LONG);
        }
        file += page.pixels + std::string(page.pixels.size() % 2, '\0');
        file.replace(pointer, 4, integer_bytes(file.size(), 4, is_big_endian));
        pointer = file.size() + 2 + 12 * (page.tags.fields.size() + page.tags.children.size());
        file += layout.encode(page.tags, file.size());
    }
    return file;
}

io::Directory first_directory(const std::string& path) {
    return io::exif_directory(contents_of(path));
}

std::vector<std::string> pages_by_libtiff(const std::string& path) {
    const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(TIFFOpen(path.c_str(), "r"), TIFFClose);
    std::vector<std::string> pages;
    for (bool has_page = file != nullptr; has_page; has_page = TIFFReadDirectory(file.get()) == 1) {
        pages.emplace_back();
        for (std::uint32_t index = 0; index < TIFFNumberOfStrips(file.get()); ++index) {
            std::string strip(TIFFStripSize(file.get()), '\0');
            strip.resize(std::max<tmsize_t>(0, TIFFReadEncodedStrip(file.get(), index, strip.data(), -1)));
            pages.back() += strip;
        }
    }
    return pages;
}

std::vector<io::Directory> directories_of(const std::string& path) {
    const std::string file = contents_of(path);
    const io::TagReader tags(file);
    std::vector<io::Directory> chain;
    for (auto directory = tags.read(tags.first()); directory; directory = tags.read(chain.back().next)) {
        chain.push_back(*directory);
    }
    return chain;
}

DecodedPage decode_page(const std::string& path, int index, const io::Decoding& decoding) {
    const std::unique_ptr<io::Source> source = io::open_source(path, decoding);
    const std::unique_ptr<io::Reader> reader = source->page(index);
    Image image(reader->header.shape);
    reader->read(image.view());
    return {reader->header, samples_of(image.view()).values, reader->losses};
}

void encode_pages(io::Writer& writer, std::vector<DecodedPage> pages) {
    for (DecodedPage& page : pages) {
        Image image(page.header.shape);
        io::from_doubles(page.values, image.shape().type, image.data());
        writer.start_page(page.header);
        writer.write(image.view());
        writer.end_page();
    }
    writer.finish();
    writer.file.commit();
}

void encode_tiff(const std::string& path, const std::vector<DecodedPage>& pages, const io::Encoding& encoding) {
    io::OutputFile file(path);
    encode_pages(*io::start_tiff(file, encoding), pages);
}

void add_png_chunk(const std::string& path, const std::string& name, const std::string& data) {
    constexpr std::size_t after_header = 33;
    const std::string body = name + data;
    const std::uint32_t crc = crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(body.data()), body.size());
    save(path, contents_of(path).insert(after_header, integer_bytes(data.size(), 4) + body + integer_bytes(crc, 4)));
}

void add_jpeg_segment(const std::string& path, int marker, const std::string& data) {
    save(path,
         contents_of(path).insert(2, integer_bytes(0xFF00 + marker, 2) + integer_bytes(data.size() + 2, 2) + data));
}

}  // namespace halation::testing
