#include "fuzz/file_parsers.h"

#include <isa-l/crc.h>
#include <png.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "core/views.h"
#include "halation/error.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/jpeg_segments.h"
#include "io/formats/srgb_converter.h"
#include "io/formats/transfer_curve.h"
#include "io/metadata/blocks.h"
#include "io/metadata/location.h"
#include "io/metadata/maps.h"

namespace halation::testing {
namespace {

constexpr std::string_view png_signature = "\x89PNG\r\n\x1A\n";

io::InputFile opened_again(std::FILE* file) {
    std::fflush(file);
    return io::InputFile("/proc/self/fd/" + std::to_string(fileno(file)));
}

io::InputFile file_of(std::string_view bytes) {
    const io::File memory(fdopen(memfd_create("sample", 0), "w"));
    if (!bytes.empty()) {
        std::fwrite(bytes.data(), 1, bytes.size(), memory.get());
    }
    io::InputFile file = opened_again(memory.get());
    if (const std::optional<io::Format> format = io::format_by_content(file);
        format == io::Format::jpeg || format == io::Format::webp) {
        file.fail("this is for another library to parse");
    }
    return file;
}

Image pixels_of(io::Reader& reader) {
    const Shape& shape = reader.header.shape;
    // A few bytes of a compressed or sparse file may rightly stand for gigabytes.
    if (shape.row_bytes() * shape.height > 1 << 22) {
        reader.file.fail("this is too large to be quick");
    }
    Image image(shape);
    reader.read(image.view());
    return image;
}

/// As filtering does where it shrinks a picture and changes its type.
io::Annotations corrected(io::Annotations annotations, const Shape& from) {
    io::remove_previews(annotations);
    io::correct(annotations, {.from = from,
                              .to = {1, 1, 1, SampleType::i16},
                              .placement = {.left = 1, .step_x = 2},
                              .bands = {-1},
                              .is_lone_page = true});
    io::take_xmp_orientation(annotations.xmp);
    io::remove_location(annotations);
    std::ignore = annotations.contents();
    return annotations;
}

/// As --strip and --linear do.
void interpret_colours(const io::Annotations& annotations) {
    std::array<std::uint16_t, 3> pixel = {0, 1000, 65535};
    io::SrgbConverter(io::ColourSpace::of(annotations), {.type = SampleType::u16, .white = 65535})
        .convert(pixel.data(), 1);
    try {
        std::ignore = io::transfer_curve_of(annotations);
    } catch (const Error&) {
        // The file is sound all the same.
        return;
    }
}

void read_first_pages(std::string_view bytes, const io::Decoding& decoding) {
    const std::unique_ptr<io::Source> source = io::open_source(file_of(bytes), decoding);
    for (int index = 0; index < 4 && source->has_page(index); ++index) {
        const std::unique_ptr<io::Reader> reader = source->page(index);
        const Image image = pixels_of(*reader);
        interpret_colours(corrected(reader->header.annotations, image.shape()));
    }
}

/// As for a result whose bands are swapped and whose pixels are moved. No text is refused.
void correct_side_file(const std::string& text) {
    const io::Change change{.from = {4, 4, 2}, .to = {2, 2, 2}, .placement = {.left = 1, .step_x = 2}, .bands = {1, 0}};
    std::ignore = io::aux_nodata(text, 2);
    std::ignore = io::corrected_aux(text, {}, change, false);
    std::ignore = io::corrected_world_file(text, change.placement);
}

std::string png_chunk(std::string_view name_and_data) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(name_and_data.data());
    return io::integer_bytes(name_and_data.size() - 4, 4).append(name_and_data) +
           io::integer_bytes(crc32_gzip_refl(0, bytes, name_and_data.size()), 4);
}

/// The rows of a sound file, packed, with 16-bit samples in this machine's order.
std::string rows_by_libpng(const std::string& file) {
    const io::InputFile input = file_of(file);
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, input.stream());
    png_read_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
    std::string rows;
    for (png_bytep row : std::span(png_get_rows(png, info), png_get_image_height(png, info))) {
        rows.append(row, row + png_get_rowbytes(png, info));
    }
    png_destroy_read_struct(&png, &info, nullptr);
    return rows;
}

void write_and_open(const io::Annotations& annotations, io::Format format) {
    const std::array<std::uint8_t, 3> pixel = {};
    io::Header header{{}, annotations};
    header.set_picture({1, 1, 3});
    io::OutputFile file("/dev/null");
    io::check_page(header, format, file.name());
    const std::unique_ptr<io::Writer> writer = io::open_writer(file, format, {});
    writer->start_page(header);
    writer->write({pixel.data(), header.shape, pixel.size()});
    writer->end_page();
    writer->finish();
    try {
        std::ignore = pixels_of(*io::open_source(opened_again(file.stream()))->page(0));
    } catch (const Error& error) {
        throw std::logic_error(error.what());
    }
}

}  // namespace

void read_image(std::string_view bytes, const std::string& axes) {
    read_first_pages(bytes, {.axes = axes});
}

void read_volumes(std::string_view bytes) {
    std::ignore = io::open_source(file_of(bytes))->volumes();
}

void read_array_as_kernel(std::string_view bytes) {
    std::ignore = io::read_npy_kernel(file_of(bytes));
}

void read_png_with_checksums_mended(std::string_view bytes) {
    std::string file(png_signature);
    for (bytes = io::slice(bytes, file.size()); bytes.size() >= 8;) {
        const std::size_t size = io::integer_at(bytes, 0, 4);
        file += png_chunk(io::slice(bytes, 4, 4 + size));
        bytes = io::slice(bytes, 12 + size);
    }
    read_image(file);
    read_first_pages(file, {.indices = io::Decoding::Indices::always});
}

void read_png_rows(std::string_view bytes) {
    constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                         PNG_COLOR_TYPE_RGBA};
    const std::size_t pixel = io::integer_at(bytes, 0, 1), width = 1 + io::integer_at(bytes, 1, 1) % 40;
    const std::size_t channels = 1 + pixel % 4, sample_size = 1 + pixel / 4 % 2;
    const std::size_t row_size = 1 + width * channels * sample_size;
    const std::string_view data = io::slice(bytes, 2), rows = data.substr(0, data.size() / row_size * row_size);
    const std::string file =
        std::string(png_signature) +
        png_chunk("IHDR" + io::integer_bytes(width, 4) + io::integer_bytes(rows.size() / row_size, 4) +
                  io::integer_bytes(8 * sample_size, 1) + io::integer_bytes(colour_types.at(channels - 1), 1) +
                  std::string(3, '\0')) +
        png_chunk("IDAT" + io::deflated(rows, 1)) + png_chunk("IEND");
    const Image ours = pixels_of(*io::open_source(file_of(file))->page(0));
    if (rows_by_libpng(file) !=
        std::string_view(static_cast<const char*>(ours.data()), ours.shape().row_bytes() * ours.shape().height)) {
        throw std::logic_error("libpng decodes other pixels");
    }
}

void read_jpeg_segments(std::string_view bytes) {
    std::vector<io::JpegSegment> segments;
    for (std::size_t size = 0; (size = io::integer_at(bytes, 2, 2)) >= 2; bytes = io::slice(bytes, 2 + size)) {
        segments.push_back({static_cast<int>(io::integer_at(bytes, 1, 1)), std::string(io::slice(bytes, 4, size - 2))});
    }
    io::Annotations annotations;
    io::read_jpeg_segments(segments, annotations);
    corrected(annotations, {4, 4});
    std::ignore = io::take_jpeg_segments(annotations);
}

void read_exif(std::string_view bytes) {
    std::string exif(bytes);
    std::ignore = io::Density::in(io::exif_directory(exif));
    const io::Directory cleaned = io::exif_directory(corrected({.exif = exif}, {4, 4}).exif);
    if (std::ranges::any_of(cleaned.children, [](const io::Directory& child) {
            return child.tag == TIFFTAG_GPSIFD && child.has(GPSTAG_LATITUDE);
        })) {
        throw std::logic_error("the location is still there");
    }
    const int orientation = io::take_orientation(exif);
    if (orientation < 1 || orientation > 8 || io::take_orientation(exif) != 1) {
        throw std::logic_error("the orientation is out of range, or was not reset");
    }
}

void carry_metadata(std::string_view bytes) {
    const std::string block(io::slice(bytes, 1));
    io::Annotations annotations{.source = io::Format::tiff};
    switch (io::integer_at(bytes, 0, 1)) {
        case 'c':
            annotations.texts.push_back({.value = block});
            break;
        case 'd':
            annotations.tiff_tags.fields[TIFFTAG_IMAGEDESCRIPTION] = io::Field::of_text(block);
            break;
        case 'e':
            annotations.exif = block;
            break;
        case 'g':
            annotations.tiff_tags.fields[TIFFTAG_GDAL_METADATA] = io::Field::of_text(block);
            break;
        case 'i':
            annotations.iptc = block;
            break;
        case 'p':
            io::read_photoshop_resources(annotations, block);
            break;
        case 's':
            correct_side_file(block);
            return;
        case 'x':
            annotations.xmp = block;
            std::ignore = io::split_xmp(block, block.size() / 2);
            std::ignore = io::joined_xmp(block, block);
            break;
        default:
            annotations.icc_profile = block;
    }
    annotations = corrected(annotations, {4, 4});
    interpret_colours(annotations);
    for (const io::Format format : {io::Format::png, io::Format::jpeg, io::Format::tiff, io::Format::pnm}) {
        write_and_open(annotations, format);
    }
}

}  // namespace halation::testing
