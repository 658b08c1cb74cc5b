// Scales, names and calibrations stay only while they describe the samples.
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Units = InFolder;

std::string corrected_tag(int tag, const std::string& text, const io::Change& change) {
    io::Annotations annotations{.tiff_tags = {{{tag, io::Field::of_text(text)}}}};
    correct(annotations, change);
    return annotations.tiff_tags.text(tag);
}

const io::Change halving_change{.from = {100, 60}, .to = {50, 30}, .placement = {.step_x = 2, .step_y = 2}};

TEST_F(Units, ItemsFollowTheirBands) {
    const io::Change change{.from = {1, 1, 2}, .to = {1, 1, 3}, .bands = {1, -1, 1}};
    EXPECT_EQ(
        corrected_tag(TIFFTAG_GDAL_METADATA,
                      R"(<M><Item name="units">K</Item><Item sample="0">red</Item><Item sample="1">nir</Item></M>)",
                      change),
        R"(<M><Item sample="0">nir</Item><Item sample="2">nir</Item></M>)");
    EXPECT_EQ(io::corrected_aux(R"(<PAMDataset><PAMRasterBand band="2"><Scale>2</Scale></PAMRasterBand></PAMDataset>)",
                                {}, {.from = {1, 1, 2}, .to = {1, 1, 2}, .bands = {1, -1}}, true)
                  .text,
              R"(<PAMDataset><PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand></PAMDataset>)");
}

TEST_F(Units, AScaleDescribesTheNumbersAsTheyWereRead) {
    // The stored 3 stands for 3 * 34 + 1. It is read as (15 - 3) * 17 = 204, and 204 * -2 + 511 is 103 again.
    save("in.tif", tiff({TiffPage(1, 1, 1, 4, PHOTOMETRIC_MINISWHITE, "\x30")
                             .with_text(TIFFTAG_GDAL_METADATA, R"(<M><Item sample="0" role="scale">34</Item>)"
                                                               R"(<Item sample="0" role="offset">1</Item></M>)")}));
    const DecodedPage page = decode_page("in.tif");
    EXPECT_EQ(page.values.at(0), 204);
    EXPECT_THAT(page.header.annotations.tiff_tags.text(TIFFTAG_GDAL_METADATA),
                AllOf(HasSubstr(R"("scale">-2<)"), HasSubstr(R"("offset">511<)")));
}

TEST_F(Units, RangesGoWithTheUnits) {
    const io::Change change{.from = {1, 1}, .to = {1, 1}, .bands = {-1}};
    EXPECT_EQ(corrected_tag(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1\nunit=um\ncf=0\nc0=1\nc1=2\nvunit=HU\nmin=3\nmax=9\n",
                            change),
              "ImageJ=1\nunit=um\n");
    EXPECT_THAT(
        corrected_tag(TIFFTAG_IMAGEDESCRIPTION, "<OME><Image><Pixels SignificantBits='12'/></Image></OME>", change),
        AllOf(HasSubstr("Pixels"), Not(HasSubstr("SignificantBits"))));
}

TEST_F(Units, ImageJsFloatsHoldCalibratedValues) {
    const auto converted = [&](int format, const std::string& pixel, const std::string& calibration,
                               const std::string& type) {
        TiffPage page(1, 1, 1, 16, PHOTOMETRIC_MINISBLACK, pixel);
        page.with(TIFFTAG_SAMPLEFORMAT, {1.0 * format});
        const std::string description = "ImageJ=1\nimages=2\n" + calibration + "min=32768\nmax=32868\n";
        save("in.tif", tiff({TiffPage(page).with_text(TIFFTAG_IMAGEDESCRIPTION, description), page}));
        succeed("halation convolve in.tif out.tif -k 1 --compression 1 --type " + type);
        return std::pair(decode_page("out.tif", 1).values.at(0),
                         first_directory("out.tif").text(TIFFTAG_IMAGEDESCRIPTION));
    };
    using ::testing::Pair;
    const std::string hounsfield = "cf=0\nc0=-32768\nc1=1\nvunit=HU\n", forty("\x28\0", 2);
    const std::string calibrated = "ImageJ=1\nimages=2\nvunit=HU\nmin=0\nmax=100\n";
    EXPECT_THAT(converted(SAMPLEFORMAT_UINT, "\x28\x80", hounsfield, "f32"), Pair(40, calibrated));
    EXPECT_THAT(converted(SAMPLEFORMAT_INT, forty, hounsfield, "f32"), Pair(40, calibrated));
    EXPECT_THAT(converted(SAMPLEFORMAT_INT, forty, hounsfield, "u16"),
                Pair(40, HasSubstr("c0=0\nc1=1\nvunit=HU\nmin=0\n")));
    EXPECT_THAT(converted(SAMPLEFORMAT_UINT, forty, "cf=5\nc0=2\nc1=2\n", "f32"), Pair(3200, Not(HasSubstr("cf="))));
}

TEST_F(Units, InstrumentsPixelSizesFollowAResize) {
    EXPECT_EQ(corrected_tag(TIFFTAG_IMAGEDESCRIPTION,
                            "Aperio v1\r\n100x60 (256x256) JPEG|AppMag = 20|MPP = 0.5|User = x", halving_change),
              "Aperio v1\r\n50x30|AppMag = 10|MPP = 1|User = x");
    EXPECT_EQ(
        corrected_tag(34682, "[Scan]\r\nPixelWidth=1e-009\r\nVFW=5\r\nResolutionY=50\r\nHV=5000\r\n", halving_change),
        "[Scan]\r\nPixelWidth=2e-09\r\nVFW=5\r\nResolutionY=25\r\nHV=5000\r\n");
    EXPECT_EQ(corrected_tag(34118, "Pixel Size = 1 nm", halving_change), "");
}

}  // namespace
}  // namespace halation::testing
