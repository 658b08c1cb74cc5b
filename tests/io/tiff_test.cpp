// What a TIFF's samples mean, and how they are stored.
#include <lcms2.h>
#include <tiffio.h>

#include "io/bytes.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using enum SampleType;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Tiff : public InFolder {
protected:
    /// Returns the messages.
    std::string copy(const TiffPage& page, const std::string& output = "out.tif") {
        save("in.tif", tiff({page}));
        return succeed("halation convolve in.tif " + output + " -k 1").err;
    }
};

std::string bytes_of(const Image& image) {
    return {static_cast<const char*>(image.data()), image.shape().row_bytes() * image.shape().height};
}

/// Takes the pixels by value, because libtiff's predictor changes them.
void write_with_libtiff(const char* mode, const Shape& shape, std::string pixels, int compression, int predictor) {
    const std::unique_ptr<TIFF, decltype(&TIFFClose)> file(TIFFOpen("in.tif", mode), TIFFClose);
    for (const auto& [tag, value] :
         {std::pair(TIFFTAG_IMAGEWIDTH, shape.width),
          {TIFFTAG_IMAGELENGTH, shape.height},
          {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
          {TIFFTAG_BITSPERSAMPLE, 8 * sample_bytes(shape.type)},
          {TIFFTAG_SAMPLEFORMAT, shape.type == f32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT},
          {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
          {TIFFTAG_ROWSPERSTRIP, 7},
          {TIFFTAG_COMPRESSION, compression},
          {TIFFTAG_PREDICTOR, predictor}}) {
        ASSERT_EQ(TIFFSetField(file.get(), tag, value), 1);
    }
    for (int y = 0; y < shape.height; ++y) {
        ASSERT_EQ(TIFFWriteScanline(file.get(), &pixels[y * shape.row_bytes()], y, 0), 1);
    }
}

TEST_F(Tiff, WeAndLibtiffReadWhatTheOtherWrites) {
    for (const SampleType type : {u8, u16, f32}) {
        const Image image = random_image({211, 450, 3, type}, random_);
        for (const int level : {0, 1, 9}) {
            io::write("out.tif", image.view(), {}, {.compression = level});
            EXPECT_TRUE(pages_by_libtiff("out.tif") == std::vector{bytes_of(image)}) << level;
        }
        for (const int compression : {COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE}) {
            for (const auto& [mode, predictor] :
                 {std::pair("wb", PREDICTOR_NONE),
                  {"w8b", PREDICTOR_HORIZONTAL},
                  {"wl", type == f32 ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL}}) {
                write_with_libtiff(mode, image.shape(), bytes_of(image), compression, predictor);
                EXPECT_TRUE(bytes_of(io::read("in.tif").image) == bytes_of(image)) << mode << compression;
            }
        }
    }
}

TEST_F(Tiff, NoFlippedBitOfDeflatedDataGivesOtherPixels) {
    std::string pixels;
    for (int at = 0; at < 600; ++at) {
        pixels += static_cast<char>((at % 30 + at / 30) / 7 * 9);
    }
    const std::string stream = io::deflated(pixels, 6);
    const std::string whole = tiff({TiffPage(30, 20, 1, 8, PHOTOMETRIC_MINISBLACK, stream)
                                        .with(TIFFTAG_COMPRESSION, {COMPRESSION_ADOBE_DEFLATE})});
    std::size_t refusals = 0;
    for (std::size_t bit = 0; bit < 8 * stream.size(); ++bit) {
        std::string damaged = whole;
        damaged[8 + bit / 8] ^= static_cast<char>(1 << bit % 8);
        save("in.tif", damaged);
        refusals +=
            error_of([&] { EXPECT_EQ(bytes_of(io::read("in.tif").image), pixels) << bit; }) != "no error" ? 1 : 0;
    }
    EXPECT_GT(refusals, 7 * stream.size());
}

TEST_F(Tiff, MissingBlocksReadAsZeroOrAsTheNodataValue) {
    TiffPage page(1, 2, 1, 8, PHOTOMETRIC_MINISBLACK, "\7");
    page.with(TIFFTAG_ROWSPERSTRIP, {1}).with(TIFFTAG_STRIPOFFSETS, {8, 0}).with(TIFFTAG_STRIPBYTECOUNTS, {1, 0});
    save("in.tif", tiff({page}));
    EXPECT_THAT(samples_in("in.tif").values, ElementsAre(7, 0));
    save("in.tif", tiff({page.with_text(42113, "99")}));
    EXPECT_THAT(samples_in("in.tif").values, ElementsAre(7, 99));
}

TEST_F(Tiff, AnExtraSampleIsAlphaOnlyWhereTheFileOrTheUserSaysSo) {
    const auto blurred = [&](double meaning, const std::string& flags) {
        save("in.tif", tiff({TiffPage(2, 1, 2, 8, PHOTOMETRIC_MINISBLACK, "\x1E\0\x78\xD2"s)
                                 .with(TIFFTAG_EXTRASAMPLES, {meaning})}));
        succeed("halation blur in.tif out.tif --box 3x1 --border clamp " + flags);
        return std::pair(samples_in("out.tif").values[0], first_directory("out.tif").integer(TIFFTAG_EXTRASAMPLES));
    };
    EXPECT_THAT(blurred(EXTRASAMPLE_UNSPECIFIED, ""), ::testing::Pair(60, EXTRASAMPLE_UNSPECIFIED));
    EXPECT_THAT(blurred(EXTRASAMPLE_UNSPECIFIED, "--alpha auto"), ::testing::Pair(120, EXTRASAMPLE_UNASSALPHA));
    EXPECT_THAT(blurred(EXTRASAMPLE_UNASSALPHA, ""), ::testing::Pair(120, EXTRASAMPLE_UNASSALPHA));
}

TEST_F(Tiff, AnInfraredBandIsLeftOutOfAPictureWithANote) {
    const TiffPage page = TiffPage(1, 1, 4, 8, PHOTOMETRIC_RGB, "\1\2\3\4").with(TIFFTAG_EXTRASAMPLES, {0});
    EXPECT_THAT(copy(page, "out.png"), HasSubstr("bands beside RGB"));
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(1, 2, 3));
    refuse("halation convolve in.tif in.tif -k 1 --format png", 1, "destroy");
}

TEST_F(Tiff, PlanesStayPlanes) {
    TiffPage page(2, 1, 3, 8, PHOTOMETRIC_MINISBLACK, "abcdef");
    page.with(TIFFTAG_PLANARCONFIG, {PLANARCONFIG_SEPARATE}).with(TIFFTAG_EXTRASAMPLES, {0, 0});
    EXPECT_EQ(copy(page.with(TIFFTAG_STRIPOFFSETS, {8, 10, 12}).with(TIFFTAG_STRIPBYTECOUNTS, {2, 2, 2})), "");
    EXPECT_EQ(bytes_of(io::read("out.tif").image), "acebdf");
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("abcdef"));
    EXPECT_EQ(first_directory("out.tif").integer(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_MINISBLACK);
}

TEST_F(Tiff, LabBecomesSrgb) {
    // White, the grey of L = 50, and L = 50 with a = b = -20, which is (47, 129, 152) in sRGB.
    EXPECT_THAT(copy({3, 1, 3, 8, PHOTOMETRIC_CIELAB, "\xFF\0\0\x80\0\0\x80\xEC\xEC"s}), HasSubstr("Lab"));
    const Samples expected{3, 1, 3, {255, 255, 255, 119, 119, 119, 47, 129, 152}};
    EXPECT_TRUE(is_near(samples_in("out.tif"), expected, u8, 2));
    copy({3, 1, 3, 8, PHOTOMETRIC_ICCLAB, "\xFF\x80\x80\x80\x80\x80\x80\x6C\x6C"s});
    EXPECT_TRUE(is_near(samples_in("out.tif"), expected, u8, 2));
}

/// A press whose cyan is the grey of L = 50, and whose other inks are black.
std::string grey_press_profile() {
    const std::unique_ptr<void, decltype(&cmsCloseProfile)> profile(cmsCreateProfilePlaceholder(nullptr),
                                                                    cmsCloseProfile);
    const std::unique_ptr<cmsPipeline, decltype(&cmsPipelineFree)> table(cmsPipelineAlloc(nullptr, 4, 3),
                                                                         cmsPipelineFree);
    std::vector<cmsUInt16Number> colours;
    for (int corner = 0; corner < 16; ++corner) {
        const cmsUInt16Number lightness = corner == 0 ? 0xFF00 : corner == 8 ? 0x7F80 : 0;
        colours.insert(colours.end(), {lightness, 0x8000, 0x8000});
    }
    cmsPipelineInsertStage(table.get(), cmsAT_END, cmsStageAllocCLut16bit(nullptr, 2, 4, 3, colours.data()));
    cmsSetProfileVersion(profile.get(), 2.1);
    cmsSetDeviceClass(profile.get(), cmsSigInputClass);
    cmsSetColorSpace(profile.get(), cmsSigCmykData);
    cmsSetPCS(profile.get(), cmsSigLabData);
    cmsWriteTag(profile.get(), cmsSigAToB0Tag, table.get());
    std::string bytes(4096, '\0');
    auto size = static_cast<cmsUInt32Number>(bytes.size());
    cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
    return bytes.substr(0, size);
}

TEST_F(Tiff, CmykGoesThroughItsProfile) {
    TiffPage page(1, 1, 4, 8, PHOTOMETRIC_SEPARATED, "\xFF\0\0\0"s);
    EXPECT_THAT(copy(page), HasSubstr("without a profile"));
    EXPECT_THAT(samples_in("out.tif").values, ElementsAre(0, 255, 255));
    page.tags.fields[TIFFTAG_ICCPROFILE] = {TIFF_UNDEFINED, grey_press_profile()};
    EXPECT_THAT(copy(page), HasSubstr("with its profile"));
    EXPECT_THAT(samples_in("out.tif").values, ::testing::Each(DoubleNear(119, 2)));
    EXPECT_FALSE(first_directory("out.tif").has(TIFFTAG_ICCPROFILE));
}

TEST_F(Tiff, ADisplayTableIsKeptAndTheIntensitiesAreFiltered) {
    std::vector<double> green(3 * 256);
    for (int level = 0; level < 256; ++level) {
        green[256 + level] = 257 * level;
    }
    TiffPage page = TiffPage(1, 1, 1, 8, PHOTOMETRIC_PALETTE, "\x09").with(TIFFTAG_COLORMAP, green);
    EXPECT_THAT(copy(page), HasSubstr("palette"));
    EXPECT_THAT(samples_in("out.tif").values, ElementsAre(0, 9, 0));
    EXPECT_EQ(copy(page.with_text(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\n")), "");
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("\x09"));
    EXPECT_EQ(first_directory("out.tif").numbers(TIFFTAG_COLORMAP), green);
    EXPECT_THAT(copy(page, "out.png"), HasSubstr("display table"));
}

TEST_F(Tiff, TwelveBitsAreScaledWithANote) {
    EXPECT_THAT(copy({2, 1, 1, 12, PHOTOMETRIC_MINISBLACK, "\xFF\xF0\x01"s}), HasSubstr("0..4095"));
    EXPECT_THAT(samples_in("out.tif").values, ElementsAre(65535, 16));
}

TEST_F(Tiff, TheNodataValueIsConvertedWithTheSamples) {
    copy(TiffPage(2, 1, 1, 12, PHOTOMETRIC_MINISBLACK, "\xFF\xF0\x01"s).with_text(42113, "4095"));
    EXPECT_EQ(first_directory("out.tif").text(42113), "65535");
    save("in.tif", tiff({TiffPage(1, 1, 1, 64, PHOTOMETRIC_MINISBLACK, std::string(8, '\0'))
                             .with(TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_IEEEFP})
                             .with_text(42113, "-1e308")}));
    EXPECT_EQ(decode_page("in.tif", 0, {}).header.annotations.nodata(), -HUGE_VAL);
    EXPECT_EQ(decode_page("in.tif").header.annotations.nodata(), -1e308);
}

TEST_F(Tiff, APreviewIsNeverTakenForThePicture) {
    const TiffPage preview =
        TiffPage(1, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "p").with(TIFFTAG_SUBFILETYPE, {1}, TIFF_LONG);
    save("in.tif", tiff({preview, {2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "ab"}, preview}));
    EXPECT_THAT(succeed("halation convolve in.tif out.tif -k 1").err, HasSubstr("previews"));
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("ab"));
    save("in.tif", tiff({preview, {2, 1, 1, 8, PHOTOMETRIC_CFA, "ab"}}));
    refuse("halation convolve in.tif out.tif -k 1", 1, "raw");
}

TEST_F(Tiff, ThePictureGetsTheTagsOfALeadingPreview) {
    TiffPage preview(1, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "p");
    preview.with(TIFFTAG_SUBFILETYPE, {1}, TIFF_LONG).with(TIFFTAG_ORIENTATION, {ORIENTATION_TOPRIGHT});
    preview.with_text(TIFFTAG_COPYRIGHT, "somebody").with_text(TIFFTAG_ARTIST, "the preview's");
    save("in.tif",
         tiff({preview, TiffPage(2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "ab").with_text(TIFFTAG_ARTIST, "its own")}));
    succeed("halation convolve in.tif out.tif -k 1");
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("ba"));
    EXPECT_EQ(first_directory("out.tif").text(TIFFTAG_COPYRIGHT), "somebody");
    EXPECT_EQ(first_directory("out.tif").text(TIFFTAG_ARTIST), "its own");
}

TEST_F(Tiff, CanonsMarkIsToldFromAPixel) {
    const std::string start = "CR\2\0\x10\0\0\0"s;
    TiffPage page(8, 1, 1, 8, PHOTOMETRIC_MINISBLACK, start);
    save("in.tif", tiff({page}));
    EXPECT_EQ(bytes_of(io::read("in.tif").image), start);
    save("in.tif", tiff({page.with(TIFFTAG_STRIPOFFSETS, {16})}));
    refuse("halation convolve in.tif out.tif -k 1", 1, "raw");
}

TEST_F(Tiff, OneBitIsInvertedWithANoteUnlessItIsTifffilesBoolean) {
    TiffPage page(2, 1, 1, 1, PHOTOMETRIC_MINISWHITE, "\x80");
    EXPECT_THAT(copy(page), HasSubstr("inverted"));
    EXPECT_THAT(samples_in("out.tif").values, ElementsAre(0, 255));
    copy(page.with_text(TIFFTAG_SOFTWARE, "tifffile.py"));
    EXPECT_THAT(samples_in("out.tif").values, ElementsAre(255, 0));
}

TEST_F(Tiff, WhatIsConvertedForGoodIsNotWrittenOver) {
    for (const TiffPage& page :
         {TiffPage(1, 1, 4, 8, PHOTOMETRIC_SEPARATED, "abcd"), TiffPage(1, 1, 3, 8, PHOTOMETRIC_CIELAB, "abc"),
          TiffPage(1, 1, 2, 8, PHOTOMETRIC_MINISBLACK, "ab").with(TIFFTAG_EXTRASAMPLES, {EXTRASAMPLE_ASSOCALPHA})}) {
        EXPECT_NE(copy(page), "");
        refuse("halation convolve in.tif in.tif -k 1", 1, "another output");
    }
    save("in.tif", tiff({TiffPage(2, 1, 1, 12, PHOTOMETRIC_MINISWHITE, "abc")}));
    EXPECT_THAT(decode_page("in.tif").losses, ::testing::IsEmpty());
}

TEST_F(Tiff, IndicesAreReadAndWrittenWithTheirPalette) {
    for (const int bits : {4, 8, 12, 16}) {
        std::vector<double> map(3 << bits);
        map[(1 << bits) + 3] = 1000;
        const std::string three = io::integer_bytes(3 << (16 - bits), 2, bits < 16);
        save("in.tif", tiff({TiffPage(1, 1, 1, bits, PHOTOMETRIC_PALETTE, three).with(TIFFTAG_COLORMAP, map)}));
        EXPECT_THAT(decode_page("in.tif").losses, ElementsAre("palette indices"));
        const io::Decoding indices{.indices = io::Decoding::Indices::if_opaque};
        encode_tiff("out.tif", {decode_page("in.tif", 0, indices)});
        const DecodedPage page = decode_page("out.tif", 0, indices);
        EXPECT_THAT(page.values, ElementsAre(3)) << bits;
        EXPECT_THAT(page.losses, ::testing::IsEmpty());
        EXPECT_THAT(page.header.palette.at(3), ElementsAre(0, 1000, 0, 65535));
        EXPECT_EQ(page.header.palette.back()[0], bits % 8 == 0 ? 0 : 65535) << "grey past the palette's end";
    }
}

TEST_F(Tiff, TheHostsMessageHandlersAreLeftAlone) {
    const TIFFErrorHandler ours = [](const char*, const char* text, va_list) { ADD_FAILURE() << text; };
    const TIFFErrorHandler before = TIFFSetErrorHandler(ours);
    save("in.tif",
         tiff({TiffPage(9, 9, 1, 8, PHOTOMETRIC_MINISBLACK, "junk").with(TIFFTAG_COMPRESSION, {COMPRESSION_LZW})}));
    EXPECT_THAT(error_of([] { std::ignore = io::read("in.tif"); }), HasSubstr("damaged TIFF"));
    EXPECT_EQ(TIFFSetErrorHandler(before), ours);
}

}  // namespace
}  // namespace halation::testing
