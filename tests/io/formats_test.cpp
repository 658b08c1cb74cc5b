#include <fmt/core.h>
#include <tiffio.h>

// After <stdio.h>, which it needs.
#include <jpeglib.h>

#include "core/views.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using enum SampleType;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Formats = InFolder;

std::vector<double> decoded(const std::string& bytes) {
    save("file", bytes);
    return samples_in("file").values;
}

/// Little-endian, with that orientation as its only tag.
std::vector<std::uint8_t> exif_with(std::uint8_t orientation) {
    return {'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, orientation, 0, 0, 0, 0, 0, 0, 0};
}

/// A header and an empty tag table, padded with noise so that libpng does not find it too short.
std::vector<std::uint8_t> rgb_profile(Random& random) {
    std::string bytes = "\0\0\1\0none\2\0\0\0mntrRGB XYZ "s + std::string(12, '\0') + "acsp" + std::string(28, '\0') +
                        "\0\0\xF6\xD6\0\1\0\0\0\0\xD3\x2D"s;
    bytes.resize(132);
    while (bytes.size() < 256) {
        bytes += static_cast<char>(random.integer(0, 255));
    }
    return {bytes.begin(), bytes.end()};
}

TEST_F(Formats, RoundTripEveryTypeTheyHold) {
    for (const std::string extension : {"png", "tif", "pnm", "pfm", "npy"}) {
        const io::Format format = io::format_by_extension(extension, "");
        for (const SampleType type : {u8, u16, i16, i32, f32}) {
            for (int channels = 1; channels <= 4; ++channels) {
                const Shape shape{random_.integer(1, 70), random_.integer(1, 70), channels, type};
                if (facts_of(format).holds(type) && facts_of(format).holds_channels(channels)) {
                    const Samples written = make_image("a." + extension, shape);
                    EXPECT_TRUE(is_same(samples_in("a." + extension), written)) << extension << describe(shape);
                } else {
                    EXPECT_THAT(error_of([&] { make_image("a." + extension, shape); }), HasSubstr("cannot hold"));
                }
            }
        }
    }
}

TEST_F(Formats, BytesDoNotDependOnThreadsAndEveryLevelIsLossless) {
    const Image image = random_image({700, 900, 3}, random_);
    for (const std::string name : {"a.png", "a.tif"}) {
        for (const int level : {0, 1, 2, 6}) {
            io::write(name, image.view(), {}, {.compression = level, .threads = 1});
            const std::string first = contents_of(name);
            io::write(name, image.view(), {}, {.compression = level, .threads = 5});
            EXPECT_TRUE(contents_of(name) == first) << name << level;
            EXPECT_TRUE(is_same(samples_in(name), samples_of(image.view()))) << name << level;
        }
    }
}

TEST_F(Formats, PnmInEverySpelling) {
    EXPECT_THAT(decoded("P1\n# comment\n3 1\n101"), ElementsAre(0, 255, 0));
    EXPECT_THAT(decoded("P4 3 1 \xA0"), ElementsAre(0, 255, 0));
    EXPECT_THAT(decoded("P2\r\n2 1\r\n15\r\n5 15\r\n"), ElementsAre(85, 255));
    EXPECT_THAT(decoded("P5 2 1 1023\n\x03\xFF\0\0"s), ElementsAre(65535, 0));
    EXPECT_THAT(decoded("P3 1 1 255 1 2 3"), ElementsAre(1, 2, 3));
    EXPECT_THAT(decoded("Pf\n1 2\n1.0\n\x3F\x80\0\0\x40\0\0\0"s), ElementsAre(2, 1))
        << "big-endian, from the bottom up";
}

TEST_F(Formats, NpyInEitherOrderAndEndianness) {
    EXPECT_THAT(decoded(npy("|u1", "True", "2, 3", "\1\2\3\4\5\6")), ElementsAre(1, 3, 5, 2, 4, 6));
    EXPECT_THAT(decoded(npy(">i2", "False", "1, 1, 2", "\xFF\xFE\1\0"s)), ElementsAre(-2, 256));
    EXPECT_THAT(decoded(npy(">f8", "False", "1, 1", "\x3F\xE0\0\0\0\0\0\0"s)), ElementsAre(0.5));
    EXPECT_THAT(error_of([] { decoded(npy("<c8", "False", "1, 1", "12345678")); }), HasSubstr("c8"));
    EXPECT_THAT(error_of([] { decoded(npy("|u1", "False", "1, 1, 5", "12345")); }), HasSubstr("--axes"));
}

TEST_F(Formats, OtherKindsOfNumberGetTheNarrowestTypeThatHoldsThem) {
    const auto expect = [](const std::string& kind, const std::string& data, SampleType type, double value) {
        EXPECT_THAT(decoded(npy(kind, "False", "1, 1", data)), ElementsAre(value)) << kind;
        EXPECT_EQ(io::read("file").image.shape().type, type) << kind << " " << value;
    };
    const auto long_integer = [](std::int64_t value) { return io::integer_bytes(value, 8); };
    expect("|b1", "\1", u8, 1);
    expect("|i1", "\xFE", i16, -2);
    expect(">f2", "\xC1\0"s, f32, -2.5);
    expect(">i8", long_integer(255), u8, 255);
    expect(">u8", long_integer(256), u16, 256);
    expect(">i8", long_integer(-32768), i16, -32768);
    expect(">i8", long_integer(-32769), i32, -32769);
    EXPECT_THAT(error_of([&] { decoded(npy(">i8", "False", "1, 1", long_integer((1LL << 53) + 1))); }),
                HasSubstr("exactly"));
}

TEST_F(Formats, WebpIsExactWhenLosslessAndCloseOtherwise) {
    for (const int channels : {3, 4}) {
        const Samples written = make_image("a.png", {37, 21, channels});
        succeed("halation convolve a.png a.webp -k 1 --alpha separate --lossless");
        EXPECT_TRUE(is_same(samples_in("a.webp"), written)) << channels;
    }
    succeed("halation ramp a.png --size 64x64; halation ramp a.webp --size 64x64; halation convolve a.png a.ppm -k 1");
    EXPECT_THAT(contents_of("a.webp"), HasSubstr("VP8 "));
    EXPECT_TRUE(is_near(samples_in("a.webp"), samples_in("a.ppm"), u8, 4));
    refuse("halation ramp wide.webp --size 16384x1", 1, "WebP's limit");
    refuse("halation convolve a.png a.jpg -k 1 --lossless", 2, "--lossless");
}

TEST_F(Formats, AnOptionForAnotherFormatGetsANote) {
    make_image("a.png", {8, 8, 3});
    for (const std::string unused : {"b.png --quality 50", "b.webp --lossless --quality 50", "b.jpg --compression 9",
                                     "b.tif --lossless", "b.webp --progressive"}) {
        const std::string flag = unused.substr(unused.rfind("--"));
        EXPECT_THAT(succeed("halation sharpen a.png " + unused).err,
                    HasSubstr(flag.substr(0, flag.find(' ')) + " concerns only"));
    }
    EXPECT_EQ(succeed("halation sharpen a.png b.jpg --quality 50 --progressive; halation sharpen a.png b.webp "
                      "--quality 50; halation sharpen a.png b.tif --compression 9")
                  .err,
              "");
}

TEST_F(Formats, ProgressiveJpegHasTheSamePixels) {
    make_image("a.png", {50, 40, 3});
    succeed("halation convolve a.png plain.jpg -k 1; halation convolve a.png steps.jpg -k 1 --progressive");
    EXPECT_THAT(contents_of("steps.jpg"), HasSubstr("\xFF\xC2"));
    EXPECT_TRUE(is_same(samples_in("steps.jpg"), samples_in("plain.jpg")));
}

TEST_F(Formats, ACmykJpegIsNotReplacedByRgb) {
    {
        const io::File file(std::fopen("a.jpg", "wb"));
        jpeg_error_mgr errors{};
        jpeg_compress_struct jpeg{};
        jpeg.err = jpeg_std_error(&errors);
        jpeg_create_compress(&jpeg);
        jpeg_stdio_dest(&jpeg, file.get());
        jpeg.image_width = jpeg.image_height = 1;
        jpeg.input_components = 4;
        jpeg.in_color_space = JCS_CMYK;
        jpeg_set_defaults(&jpeg);
        jpeg_start_compress(&jpeg, TRUE);
        std::array<JSAMPLE, 4> inks = {10, 20, 30, 40};
        JSAMPROW row = inks.data();
        jpeg_write_scanlines(&jpeg, &row, 1);
        jpeg_finish_compress(&jpeg);
        jpeg_destroy_compress(&jpeg);
    }
    EXPECT_THAT(succeed("halation sharpen a.jpg b.jpg").err, HasSubstr("CMYK"));
    refuse("halation sharpen a.jpg a.jpg", 1, "lacks: CMYK inks; name another output");
}

TEST_F(Formats, SpareBytesAfterTheLastPixelOfAJpegGetANote) {
    make_image("a.jpg", {16, 16, 3});
    std::string bytes = contents_of("a.jpg");
    save("spare.jpg", bytes.insert(bytes.size() - 2, 20, 'U'));
    EXPECT_THAT(succeed("halation convolve spare.jpg out.png -k 1").err, HasSubstr("spare bytes"));
    EXPECT_TRUE(is_same(samples_in("out.png"), samples_in("a.jpg")));
}

TEST_F(Formats, ScaledCountsGetANote) {
    save("counts.pgm", "P2 1 1 4095 100");
    EXPECT_THAT(succeed("halation convolve counts.pgm out.npy -k 1").err, HasSubstr("0..4095 were scaled to 0..65535"));
}

TEST_F(Formats, TiffInPlanarTilesOrMinIsWhite) {
    const auto write = [](const char* mode, int channels, int bits, int photometric) {
        TIFF* tiff = TIFFOpen("a.tif", mode);
        for (const auto& [tag, value] : std::vector<std::pair<int, int>>{{TIFFTAG_IMAGEWIDTH, 17},
                                                                         {TIFFTAG_IMAGELENGTH, 1},
                                                                         {TIFFTAG_SAMPLESPERPIXEL, channels},
                                                                         {TIFFTAG_BITSPERSAMPLE, bits},
                                                                         {TIFFTAG_PHOTOMETRIC, photometric},
                                                                         {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE},
                                                                         {TIFFTAG_TILEWIDTH, 16},
                                                                         {TIFFTAG_TILELENGTH, 16},
                                                                         {TIFFTAG_COMPRESSION, COMPRESSION_LZW}}) {
            TIFFSetField(tiff, tag, value);
        }
        for (int tile = 0; tile < 2 * channels; ++tile) {
            std::vector<std::uint8_t> bytes(TIFFTileSize(tiff), 17 * (tile + 1));
            TIFFWriteEncodedTile(tiff, tile, bytes.data(), std::ssize(bytes));
        }
        TIFFClose(tiff);
        return samples_in("a.tif");
    };
    const Samples colour = write("w8b", 3, 8, PHOTOMETRIC_RGB);
    EXPECT_THAT(std::vector(colour.values.end() - 6, colour.values.end()), ElementsAre(17, 51, 85, 34, 68, 102));
    const Samples grey = write("w", 1, 4, PHOTOMETRIC_MINISWHITE);
    EXPECT_THAT(std::vector(grey.values.end() - 2, grey.values.end()), ElementsAre(255 - 17, 255 - 34));
}

TEST_F(Formats, OrientationIsAppliedAndReset) {
    const std::vector<std::vector<double>> upright = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                      {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                                      {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    for (std::uint8_t orientation = 1; orientation <= 8; ++orientation) {
        io::write("a.png", image_of({3, 2, 1, upright[0]}, u8).view(), {.exif = exif_with(orientation)});
        EXPECT_EQ(samples_in("a.png").values, upright[orientation - 1]);
        EXPECT_EQ(io::read("a.png").metadata.exif, exif_with(1));
    }
}

TEST_F(Formats, MetadataIsKeptWhileItDescribesThePixels) {
    const io::Metadata metadata{rgb_profile(random_), exif_with(1), io::Resolution{254, 127}};
    make_image("a.png", {20, 10, 3}, metadata);
    succeed(
        "halation blur a.png b.jpg --sigma 1; halation blur b.jpg c.png --sigma 1; halation blur c.png d.tif --sigma 1;"
        "halation blur a.png stripped.png --sigma 1 --strip; halation gradient a.png slopes.png --per-channel");
    EXPECT_EQ(io::read("c.png").metadata, metadata);
    EXPECT_EQ(io::read("d.tif").metadata, (io::Metadata{metadata.icc_profile, {}, metadata.resolution}))
        << "an orientation alone is no EXIF";
    EXPECT_EQ(io::read("stripped.png").metadata, io::Metadata{});
    EXPECT_EQ(io::read("slopes.png").metadata, (io::Metadata{{}, metadata.exif, metadata.resolution}));
}

TEST_F(Formats, ACutOffFileFails) {
    for (const std::string name : {"a.png", "a.jpg", "a.tif", "a.ppm", "a.pfm", "a.npy", "a.webp"}) {
        make_image(name, {64, 64, 3, name == "a.pfm" ? f32 : u8});
        const std::string whole = contents_of(name);
        for (const std::size_t size : {std::size_t{0}, std::size_t{9}, whole.size() / 2, whole.size() - 40}) {
            save(name, whole.substr(0, size));
            EXPECT_THAT(error_of([&] { std::ignore = io::read(name); }), HasSubstr(name + ": ")) << size;
        }
    }
}

}  // namespace
}  // namespace halation::testing
