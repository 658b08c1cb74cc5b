#include <png.h>
#include <zlib.h>

#include "core/views.h"
#include "io/files.h"
#include "io/formats/codec.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Png = InFolder;

constexpr std::array colour_types = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                     PNG_COLOR_TYPE_RGBA};

/// Calls `describe` with libpng's structures, and then writes `rows` to a.png.
template <typename Describe>
void write_with_libpng(std::vector<png_bytep> rows, Describe describe) {
    const io::File file(std::fopen("a.png", "wb"));
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file.get());
    describe(png, info);
    png_set_rows(png, info, rows.data());
    png_write_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
    png_destroy_write_struct(&png, &info);
}

std::string big_endian(std::uint32_t value) {
    std::string bytes(4, '\0');
    png_save_uint_32(reinterpret_cast<png_bytep>(bytes.data()), value);
    return bytes;
}

std::string chunk(const std::string& name, const std::string& data) {
    const std::string checked = name + data;
    return big_endian(data.size()) + checked +
           big_endian(crc32(0, reinterpret_cast<const Bytef*>(checked.data()), checked.size()));
}

std::string deflated(const std::string& data) {
    uLongf size = compressBound(data.size());
    std::string packed(size, '\0');
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(data.data()), data.size());
    return packed.substr(0, size);
}

/// The samples of a grey file with these chunks between its header and its end.
std::vector<double> decoded_png(const std::string& chunks, int width = 2, int height = 2) {
    save("a.png", "\x89PNG\r\n\x1A\n" + chunk("IHDR", big_endian(width) + big_endian(height) + "\x08\0\0\0\0"s) +
                      chunks + chunk("IEND", ""));
    return samples_in("a.png").values;
}

std::string with_last_byte_changed(std::string bytes) {
    ++bytes.back();
    return bytes;
}

TEST_F(Png, EveryFilterForEveryPixelSizeInChunksOfAnySize) {
    for (const int filter :
         {PNG_FILTER_NONE, PNG_FILTER_SUB, PNG_FILTER_UP, PNG_FILTER_AVG, PNG_FILTER_PAETH, PNG_ALL_FILTERS}) {
        for (const SampleType type : {SampleType::u8, SampleType::u16}) {
            for (int channels = 1; channels <= 4; ++channels) {
                // The larger sizes take several batches of the reader's.
                const int least = filter == PNG_ALL_FILTERS ? 600 : 1;
                const Shape shape{least + random_.integer(0, 300), least + random_.integer(0, 200), channels, type};
                Image image = random_image(shape, random_);
                std::vector<png_bytep> rows(shape.height);
                for (int y = 0; y < shape.height; ++y) {
                    rows[y] = reinterpret_cast<png_bytep>(row_of(image.view(), y));
                }
                write_with_libpng(rows, [&](png_structp png, png_infop info) {
                    png_set_IHDR(png, info, shape.width, shape.height, type == SampleType::u8 ? 8 : 16,
                                 colour_types.at(channels - 1), PNG_INTERLACE_NONE, 0, 0);
                    png_set_filter(png, 0, filter);
                    png_set_compression_buffer_size(png, 7U << random_.integer(0, 16));
                });
                EXPECT_TRUE(is_same(samples_in("a.png"), samples_of(image.view()))) << filter << describe(shape);
            }
        }
    }
}

TEST_F(Png, InterlacedPaletteWithTransparency) {
    std::array<png_byte, 2> bits = {0x40, 0x80};
    write_with_libpng({bits.data(), bits.data() + 1}, [](png_structp png, png_infop info) {
        png_set_IHDR(png, info, 2, 2, 1, PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_ADAM7, 0, 0);
        const std::array<png_color, 2> palette = {{{1, 2, 3}, {4, 5, 6}}};
        const png_byte alpha = 7;
        png_set_PLTE(png, info, palette.data(), 2);
        png_set_tRNS(png, info, &alpha, 1, nullptr);
    });
    EXPECT_THAT(samples_in("a.png").values, ElementsAre(1, 2, 3, 7, 4, 5, 6, 255, 4, 5, 6, 255, 1, 2, 3, 7));
}

TEST_F(Png, APalettesIndicesAreReadWhereTheyAreAskedFor) {
    using enum io::Decoding::Indices;
    for (const auto& [bits, packed] : {std::pair(1, "\xA0"s), {2, "\x44"}, {4, "\x10\x10"}, {8, "\1\0\1"s}}) {
        for (const int interlace : {PNG_INTERLACE_NONE, PNG_INTERLACE_ADAM7}) {
            const png_byte alpha = interlace == PNG_INTERLACE_NONE ? 255 : 7;
            std::vector<png_byte> row(packed.begin(), packed.end());
            write_with_libpng({row.data(), row.data()}, [&, depth = bits](png_structp png, png_infop info) {
                png_set_IHDR(png, info, 3, 2, depth, PNG_COLOR_TYPE_PALETTE, interlace, 0, 0);
                const std::array<png_color, 2> palette = {{{1, 2, 3}, {4, 5, 6}}};
                png_set_PLTE(png, info, palette.data(), 2);
                png_set_tRNS(png, info, &alpha, 1, nullptr);
            });
            for (const auto when : {never, if_opaque, always}) {
                const std::unique_ptr<io::Source> source = io::open_source("a.png", {.indices = when});
                const std::unique_ptr<io::Reader> reader = source->page(0);
                Image image(reader->header.shape);
                reader->read(image.view());
                if (when == never || (when == if_opaque && alpha != 255)) {
                    EXPECT_THAT(reader->losses, ElementsAre("palette indices"));
                    EXPECT_EQ(image.shape().channels, 4);
                    continue;
                }
                EXPECT_THAT(samples_of(image.view()).values, ElementsAre(1, 0, 1, 1, 0, 1)) << bits;
                EXPECT_THAT(reader->header.palette,
                            ElementsAre(ElementsAre(257, 514, 771, 257 * alpha), ElementsAre(1028, 1285, 1542, 65535)));
                EXPECT_TRUE(reader->losses.empty());
            }
        }
    }
    refuse("halation blur a.png a.png --sigma 1", 1,
           "palette indices; name another output, or filter them with --indices");
}

TEST_F(Png, APaletteKeepsItsLengthUnlessAnIndexPassesItsEnd) {
    for (const int highest : {1, 200}) {
        // Large enough for the file to be moved in several blocks.
        Samples indices{700, 500, 1, std::vector<double>(std::size_t{700} * 500)};
        std::ranges::generate(indices.values, [&] { return random_.integer(0, highest); });
        const Image image = image_of(indices, SampleType::u8);
        const io::Palette palette = {{257, 514, 771, 0}, {65535, 0, 0, 65535}, {0, 65535, 0, 65535}};
        io::Header header{.shape = image.shape(), .palette = palette};
        io::OutputFile file("a.png");
        const std::unique_ptr<io::Writer> writer = io::open_writer(file, io::Format::png, {});
        writer->prepare_page(header, image.view())();
        writer->finish();
        file.commit();

        const std::unique_ptr<io::Source> source = io::open_source("a.png", {.indices = io::Decoding::Indices::always});
        const std::unique_ptr<io::Reader> reader = source->page(0);
        Image result(reader->header.shape);
        reader->read(result.view());
        EXPECT_TRUE(is_same(samples_of(result.view()), indices));
        io::Palette expected = palette;
        for (std::uint16_t grey = 3 * 257; grey <= highest * 257; grey += 257) {
            expected.push_back({grey, grey, grey, 65535});
        }
        EXPECT_EQ(reader->header.palette, expected);
    }
}

TEST_F(Png, HarmlessOdditiesAreRead) {
    const std::string rows = "\0\1\2\0\3\4"s, stream = deflated(rows);
    for (const std::string& chunks :
         {chunk("IDAT", "") + chunk("IDAT", stream.substr(0, 1)) + chunk("IDAT", stream.substr(1)) + chunk("IDAT", ""),
          chunk("IDAT", deflated(rows + "surplus")), chunk("IDAT", stream + "surplus"),
          chunk("IDAT", stream) + with_last_byte_changed(chunk("tEXt", "a\0b"s))}) {
        EXPECT_THAT(decoded_png(chunks), ElementsAre(1, 2, 3, 4));
    }
    EXPECT_THAT(decoded_png(chunk("tRNS", "\0\2"s) + chunk("IDAT", stream)), ElementsAre(1, 255, 2, 0, 3, 255, 4, 255));
}

TEST_F(Png, DamageIsNamed) {
    const std::string stream = deflated("\0\1\2\0\3\4"s);
    for (const auto& damage :
         std::vector<std::pair<std::string, std::string>>{{with_last_byte_changed(chunk("IDAT", stream)), "CRC"},
                                                          {chunk("IDAT", with_last_byte_changed(stream)), "corrupt"},
                                                          {chunk("IDAT", stream.substr(0, 6)), "not enough"},
                                                          {chunk("IDAT", deflated("\0\1\2\0\3"s)), "not enough"},
                                                          {chunk("IDAT", deflated("\0\1\2\5\3\4"s)), "filter"}}) {
        EXPECT_THAT(error_of([&] { decoded_png(damage.first); }), HasSubstr(damage.second));
    }
}

TEST_F(Png, AChangedStreamUnderARightCrcIsRefusedOrReadAsZlibReadsIt) {
    std::string rows;
    for (int index = 0; index < 41 * 40; ++index) {
        rows += static_cast<char>(random_.integer(0, 4));
    }
    int refused = 0;
    for (int round = 0; round < 500; ++round) {
        std::string stream = deflated(rows);
        stream[random_.integer(2, static_cast<int>(stream.size()) - 1)] = static_cast<char>(random_.integer(0, 255));
        // Adler-32 is weak enough to let a few changes pass.
        std::string unpacked = rows;
        uLongf size = unpacked.size();
        const bool passes = uncompress(reinterpret_cast<Bytef*>(unpacked.data()), &size,
                                       reinterpret_cast<const Bytef*>(stream.data()), stream.size()) == Z_OK;
        try {
            const std::vector<double> actual = decoded_png(chunk("IDAT", stream), 40, 40);
            EXPECT_EQ(actual, decoded_png(chunk("IDAT", deflated(passes ? unpacked : rows)), 40, 40));
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 450);
}

}  // namespace
}  // namespace halation::testing
