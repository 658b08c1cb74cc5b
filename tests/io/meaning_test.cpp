// A file's metadata follows from what the result's samples mean.
#include "io/metadata/blocks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class FileMeaning : public InFolder {
protected:
    static TiffPage grey(const std::string& bytes) {
        return {static_cast<int>(bytes.size()), 1, 1, 8, PHOTOMETRIC_MINISBLACK, bytes};
    }
    static std::string nodata_of(const std::string& path) {
        return std::string(first_directory(path).text(io::gdal_nodata_tag));
    }

    /// With 99 for each missing sample, as the next command would see them.
    std::vector<double> filled(const std::string& path) const {
        succeed("halation apply 'out = select(isnan(in), 99, in)' " + path + " filled.npy");
        return samples_in("filled.npy").values;
    }
};

TEST_F(FileMeaning, APictureKeepsItsMarkerAndOtherResultsGetNanOrAMask) {
    save("in.tif", tiff({grey({0, 5, 5, 5, 9}).with_text(io::gdal_nodata_tag, "0")}));
    succeed("halation sharpen in.tif out.tif --amount 50");
    EXPECT_EQ(nodata_of("out.tif"), "0");
    EXPECT_THAT(filled("out.tif"), ElementsAre(99, 4, 1, 1, 129));

    succeed("halation gradient in.tif out.tif");
    EXPECT_EQ(nodata_of("out.tif"), "nan");
    EXPECT_THAT(filled("out.tif"), ElementsAre(99, 99, 0, 16, 0));

    succeed("halation apply 'out = in > 7' in.tif mask.tif --type u8");
    EXPECT_EQ(nodata_of("mask.tif"), "");
    EXPECT_THAT(filled("mask.tif"), ElementsAre(99, 0, 0, 0, 1));
    succeed("halation dilate mask.tif mask.tif --size 3");
    EXPECT_THAT(filled("mask.tif"), ElementsAre(99, 0, 0, 1, 1));
    EXPECT_THAT(succeed("halation dilate mask.tif out.png --size 3").err, HasSubstr("missing samples are 0"));
    refuse("halation dilate mask.tif mask.tif --size 3 --format png", 1, "mask");

    succeed("halation blur in.tif out.tif --box 1 --nodata none");
    EXPECT_EQ(nodata_of("out.tif"), "");
    EXPECT_THAT(filled("out.tif"), ElementsAre(0, 5, 5, 5, 9));
}

TEST_F(FileMeaning, AScaleStaysOnlyWithItsUnits) {
    const std::string scaled = R"(<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.02</Item></GDALMetadata>)";
    save("in.tif", tiff({grey({1, 2, 3}).with_text(TIFFTAG_GDAL_METADATA, scaled)}));
    for (const auto& [text, stays] : {std::pair("sharpen", true),
                                      {"out = max(in, 2)", true},
                                      {"convolve -k 1,1", false},
                                      {"out = in * 0.02", false}}) {
        succeed(std::string("halation apply '") + text + "' in.tif out.tif");
        EXPECT_EQ(first_directory("out.tif").text(TIFFTAG_GDAL_METADATA).find("0.02") != std::string::npos, stays)
            << text;
    }
}

TEST_F(FileMeaning, LabelsStayLabelsWhereTheyOnlyMove) {
    std::vector<double> map(std::size_t{3} * 256);
    map[7] = map[256 + 9] = 0xFFFF;
    save("in.tif", tiff({TiffPage(2, 1, 1, 8, PHOTOMETRIC_PALETTE, {7, 9}).with(TIFFTAG_COLORMAP, map)}));
    succeed("halation apply 'resize --width 4 --height 1 --filter nearest | crop --area 1,0,3,1' in.tif moved.png");
    succeed("halation pad moved.png moved.tif --by 1,0,0,0 --border-value 255");
    succeed("halation crop moved.tif indices.npy --area 0,0,4,1 --indices");
    EXPECT_THAT(samples_in("indices.npy").values, ElementsAre(255, 7, 9, 9));
    EXPECT_THAT(samples_in("moved.png").values, ElementsAre(255, 0, 0, 0, 255, 0, 0, 255, 0));

    refuse("halation dilate moved.png moved.png --size 3", 1, "--indices");
    succeed("halation apply 'erode --size 3' moved.png moved.png --indices");
    EXPECT_THAT(samples_in("moved.png").values, ElementsAre(255, 0, 0, 255, 0, 0, 0, 255, 0));
    succeed("halation resize in.tif mixed.png --width 1 --filter box");
    EXPECT_THAT(samples_in("mixed.png").values, ElementsAre(128, 128, 0));
}

TEST_F(FileMeaning, F64StaysF64) {
    succeed("halation apply 'out = 1e9 + x / 8' in.npy --size 2x1 --type f64");
    succeed("halation crop in.npy in.npy --area 1,0,1,1; halation apply 'out = in - 1e9' in.npy out.npy");
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(0.125));
    refuse("halation crop in.npy in.npy --area 0,0,1,1 --type f32", 1, "precision");
}

TEST_F(FileMeaning, LongIntegersHaveRoomForSumsButAreStillBytesInAPicture) {
    save("in.npy", npy("<i8", "False", "(1, 1)", std::string("\xC8") + std::string(7, '\0')));
    succeed("halation convolve in.npy out.npy -k 3; halation convolve in.npy out.png -k 1");
    EXPECT_THAT(samples_in("out.npy").values, ElementsAre(600));
    EXPECT_EQ(io::read("out.png").image.shape().type, SampleType::u8);
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(200));
}

TEST_F(FileMeaning, ASideFileLosesTheLocationToo) {
    succeed("halation ramp in.png --size 2x1");
    save(
        "in.png.aux.xml",
        R"(<PAMDataset><Metadata><MDI key="EXIF_GPSLatitude">12</MDI><MDI key="EXIF_Artist">Somebody</MDI></Metadata></PAMDataset>)");
    EXPECT_THAT(succeed("halation sharpen in.png out.png").err, HasSubstr("--keep-location"));
    EXPECT_THAT(contents_of("out.png.aux.xml"), ::testing::AllOf(HasSubstr("Somebody"), Not(HasSubstr("GPS"))));
    succeed("halation sharpen in.png out.png --keep-location");
    EXPECT_THAT(contents_of("out.png.aux.xml"), HasSubstr("GPS"));
}

TEST_F(FileMeaning, MuchSaturationByAProgramIsCounted) {
    succeed("halation ramp in.png --size 200x1");
    EXPECT_THAT(succeed("halation apply 'out = in * 2 - 10.4' in.png out.png").err,
                HasSubstr("72 of 200 samples were saturated"));
    EXPECT_EQ(samples_in("out.png").at(6, 0, 0), 2);
    EXPECT_THAT(succeed("halation apply 'out = (in - 100) * 1e6' in.png out.png").err, HasSubstr("199 of 200"));
    EXPECT_EQ(samples_in("out.png").at(199, 0, 0), 255);
    succeed("halation ramp deep.png --size 200x1 --type u16");
    EXPECT_THAT(succeed("halation apply 'out = in * 400 - 1' deep.png out.png").err, HasSubstr("37 of 200"));
    EXPECT_THAT(succeed("halation apply 'out = in | convolve -k 2' in.png out.png").err, HasSubstr("72 of 200"));
    for (const std::string quiet : {"'out = in - 2'", "'out = in * 2' --type u8", "'out = in * 2' --view raw"}) {
        EXPECT_THAT(succeed("halation apply " + quiet + " in.png out.png").err, Not(HasSubstr("saturated"))) << quiet;
    }
}

TEST_F(FileMeaning, HiddenColourDoesNotCountAsSaturated) {
    succeed("halation apply 'out = with_alpha(x, 255 * (x < 150))' in.png --size 200x1 --type u8");
    EXPECT_THAT(succeed("halation apply 'out = in * 2' in.png out.png").err, HasSubstr("22 of 400"));
    EXPECT_THAT(succeed("halation apply 'out = in + 100' in.png out.png").err, Not(HasSubstr("saturated")));
}

TEST_F(FileMeaning, LinearLightGoesByTheFilesCurve) {
    succeed("halation ramp in.png --size 2x1 --dx 255");
    add_png_chunk("in.png", "gAMA", {0, 0, '\xC3', '\x50'});
    succeed("halation resize in.png out.png --width 1 --filter box --linear");
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(180));
}

}  // namespace
}  // namespace halation::testing
