// Missing samples as a TIFF holds them: masks and nodata values.
#include <cmath>

#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsNan;
using ::testing::SizeIs;
using TiffGaps = InFolder;

TiffPage two_bands() {
    return {2, 1, 2, 8, PHOTOMETRIC_MINISBLACK, "\1\2\3\4"};
}

TiffPage mask_of(int width, int samples, int bits, const std::string& bytes, int role = FILETYPE_MASK) {
    return TiffPage(width, 1, samples, bits, PHOTOMETRIC_MASK, bytes)
        .with(TIFFTAG_SUBFILETYPE, {1.0 * role}, TIFF_LONG);
}

DecodedPage masked_page(const Shape& shape, SampleType type, const std::vector<double>& values,
                        const std::string& description = "") {
    DecodedPage page{{.shape = shape, .masked_type = type}, values, {}};
    if (!description.empty()) {
        page.header.annotations.tiff_tags.fields[TIFFTAG_IMAGEDESCRIPTION] = io::Field::of_text(description);
    }
    return page;
}

TEST_F(TiffGaps, MasksOfOneOrEightBitsHideAllBandsOrEach) {
    const auto with_mask = [](const TiffPage& mask) {
        save("in.tif", tiff({two_bands(), mask}));
        return decode_page("in.tif").values;
    };
    EXPECT_THAT(with_mask(mask_of(2, 1, 1, "\x80")), ElementsAre(1, 2, IsNan(), IsNan()));
    EXPECT_THAT(with_mask(mask_of(2, 1, 8, "\0\1"s)), ElementsAre(IsNan(), IsNan(), 3, 4));
    EXPECT_THAT(with_mask(mask_of(2, 2, 1, "\x90")), ElementsAre(1, IsNan(), IsNan(), 4));
    EXPECT_EQ(decode_page("in.tif").header.masked_type, SampleType::u8);
    const DecodedPage unmasked = decode_page("in.tif", 0, {});
    EXPECT_THAT(unmasked.values, ElementsAre(1, 2, 3, 4));
    EXPECT_THAT(unmasked.losses, ElementsAre("mask"));
}

TEST_F(TiffGaps, EachMaskFindsItsPage) {
    const TiffPage overview = TiffPage(1, 1, 2, 8, PHOTOMETRIC_MINISBLACK, "ab").with(TIFFTAG_SUBFILETYPE, {1});
    save("in.tif", tiff({two_bands(), overview, mask_of(1, 1, 1, "\0"s, 5), mask_of(2, 1, 1, "\x40")}));
    EXPECT_THAT(decode_page("in.tif").values, ElementsAre(IsNan(), IsNan(), 3, 4));
    EXPECT_THAT(decode_page("in.tif").losses, IsEmpty());
    save("in.tif", tiff({two_bands(), two_bands(), mask_of(2, 1, 1, "\x40"), mask_of(2, 1, 1, "\x80")}));
    EXPECT_THAT(decode_page("in.tif", 1).values, ElementsAre(1, 2, IsNan(), IsNan()));
    save("in.tif", tiff({two_bands(), mask_of(4, 1, 1, "\x40")}));
    refuse("halation convolve in.tif in.tif -k 1", 1, "another output");
    save("in.tif", tiff({two_bands(), mask_of(2, 1, 1, "junk").with(TIFFTAG_COMPRESSION, {COMPRESSION_DEFLATE})}));
    refuse("halation convolve in.tif out.tif -k 1", 1, "damaged TIFF");
}

TEST_F(TiffGaps, TheWriterRoundsSaturatesAndMasks) {
    const Shape shape{5, 1, 1, SampleType::f32};
    encode_tiff("out.tif", {masked_page(shape, SampleType::u8, {0.5, -3, 300, NAN, 7.49})});
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("\1\0\xFF\0\7"s, "\xEF"));
    EXPECT_EQ(directories_of("out.tif").at(1).integer(TIFFTAG_SUBFILETYPE), FILETYPE_MASK);
    encode_tiff("out.tif", {masked_page(shape, SampleType::u8, {1, 2, 3, 4, 5})});
    EXPECT_THAT(directories_of("out.tif"), SizeIs(1));
    encode_tiff("out.tif", {masked_page({2, 1, 1, SampleType::f64}, SampleType::i32, {(1 << 30) + 1, NAN})});
    EXPECT_THAT(decode_page("out.tif").values, ElementsAre((1 << 30) + 1, IsNan()));
}

TEST_F(TiffGaps, BandsThatDifferInOneStripGetAMaskEach) {
    const Shape shape{1031, 1100, 2, SampleType::f32};
    std::vector<double> values(shape.row_bytes() / 4 * shape.height, 9);
    values[0] = values[1] = values.back() = NAN;
    encode_tiff("out.tif", {masked_page(shape, SampleType::i16, values)}, {.compression = 1});
    EXPECT_THAT(directories_of("out.tif").at(1).numbers(TIFFTAG_STRIPOFFSETS), SizeIs(4));
    EXPECT_TRUE(std::ranges::equal(decode_page("out.tif").values, values,
                                   [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }));
}

TEST_F(TiffGaps, MasksStayOutOfTheChainWhereTheyWouldMisleadReaders) {
    const Shape shape{2, 1, 1, SampleType::f32};
    const DecodedPage second = masked_page(shape, SampleType::u8, {NAN, 'd'});
    for (const std::string description : {"ImageJ=1.54\nimages=2\n", R"({"shape": [2, 1, 2]})", ""}) {
        encode_tiff("out.tif", {masked_page(shape, SampleType::u8, {'a', 'b'}, description), second});
        EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("ab", "\0d"s));
        EXPECT_TRUE(io::contains(contents_of("out.tif"), "ab\0d"s));
        EXPECT_THAT(decode_page("out.tif", 0).values, ElementsAre('a', 'b'));
        EXPECT_THAT(decode_page("out.tif", 1).values, ElementsAre(IsNan(), 'd'));
    }
    encode_tiff("out.tif", {second, second});
    EXPECT_THAT(directories_of("out.tif"), SizeIs(4));
    EXPECT_TRUE(directories_of("out.tif").at(2).has(TIFFTAG_SUBIFD));
    EXPECT_THAT(decode_page("out.tif", 1).values, ElementsAre(IsNan(), 'd'));
    EXPECT_THAT(decode_page("out.tif", 1).losses, IsEmpty());
}

TEST_F(TiffGaps, NodataValuesHideAPixelWhereAllBandsHaveTheirs) {
    save("in.tif", tiff({TiffPage(2, 1, 2, 8, PHOTOMETRIC_MINISBLACK, "\1\2\1\4")
                             .with_text(TIFFTAG_GDAL_METADATA,
                                        "<GDALMetadata><Item name='NODATA_VALUES'>1 2</Item></GDALMetadata>")}));
    const DecodedPage page = decode_page("in.tif");
    EXPECT_THAT(page.values, ElementsAre(IsNan(), IsNan(), 1, 4));
    EXPECT_FALSE(page.header.annotations.tiff_tags.has(TIFFTAG_GDAL_METADATA));
}

TEST_F(TiffGaps, SideFilesMarkMissingSamplesToo) {
    save("in.tif", tiff({two_bands().with_text(io::gdal_nodata_tag, "9")}));
    const auto with_aux = [](const std::string& first, const std::string& second) {
        save("in.tif.aux.xml", "<PAMDataset><PAMRasterBand band='1'><NoDataValue>" + first +
                                   "</NoDataValue></PAMRasterBand><PAMRasterBand band='2'><NoDataValue>" + second +
                                   "</NoDataValue></PAMRasterBand></PAMDataset>");
        return decode_page("in.tif");
    };
    EXPECT_THAT(with_aux("1", "4").values, ElementsAre(IsNan(), 2, 3, IsNan()));
    EXPECT_EQ(with_aux("3.0E+00", "3").header.annotations.nodata(), 3);
    save("in.tif.msk",
         tiff({mask_of(2, 2, 8, "\0\0\xFF\xFF"s, 0)
                   .with_text(TIFFTAG_GDAL_METADATA,
                              "<GDALMetadata><Item name='INTERNAL_MASK_FLAGS_2'>0</Item></GDALMetadata>")}));
    EXPECT_THAT(decode_page("in.tif").values, ElementsAre(1, IsNan(), 3, 4));
}

TEST_F(TiffGaps, APalettesNodataIndexIsMaskedEvenIfAnotherHasItsColour) {
    save("in.tif", tiff({TiffPage(2, 1, 1, 1, PHOTOMETRIC_PALETTE, "\x40")
                             .with(TIFFTAG_COLORMAP, std::vector<double>(6, 65535))
                             .with_text(io::gdal_nodata_tag, "1")}));
    const DecodedPage page = decode_page("in.tif");
    EXPECT_THAT(page.values, ElementsAre(255, 255, 255, IsNan(), IsNan(), IsNan()));
    EXPECT_FALSE(page.header.annotations.nodata());
}

TEST_F(TiffGaps, NodataIsReadInEachOfGdalsSpellings) {
    const auto nodata = [](const std::string& text) {
        return io::Annotations{.tiff_tags = {{{io::gdal_nodata_tag, io::Field::of_text(text)}}}}.nodata().value_or(42);
    };
    for (const auto& [text, value] : {std::pair<const char*, double>("+9999", 9999),
                                      {" -9999,5 ", -9999.5},
                                      {"-1.#INF", -HUGE_VAL},
                                      {"1.#INF00e+000", HUGE_VAL},
                                      {"-Infinity", -HUGE_VAL},
                                      {"1e999", HUGE_VAL},
                                      {"12 m", 12},
                                      {"none", 42},
                                      {"", 42}}) {
        EXPECT_EQ(nodata(text), value) << text;
    }
    for (const char* text : {"nan", "-NaN", "1.#QNAN", "-1.#IND"}) {
        EXPECT_THAT(nodata(text), IsNan()) << text;
    }
}

TEST_F(TiffGaps, AnEmptyBlockOfOddSamplesHoldsTheNodataValue) {
    TiffPage page(3, 2, 1, 12, PHOTOMETRIC_MINISBLACK, "");
    save("in.tif", tiff({page.with(TIFFTAG_STRIPOFFSETS, {0}).with_text(io::gdal_nodata_tag, "1365")}));
    EXPECT_THAT(decode_page("in.tif").values, ::testing::Each(21845));
    EXPECT_EQ(decode_page("in.tif").header.annotations.nodata(), 21845);
    page.with(TIFFTAG_BITSPERSAMPLE, {16}).with(TIFFTAG_SAMPLEFORMAT, {SAMPLEFORMAT_IEEEFP});
    for (const double value : {-9999.0, 2.5, 65535.0, 0.0}) {
        save("in.tif", tiff({page.with_text(io::gdal_nodata_tag, std::to_string(value))}));
        EXPECT_THAT(decode_page("in.tif").values, ::testing::Each(value));
    }
}

}  // namespace
}  // namespace halation::testing
