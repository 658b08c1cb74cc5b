// A result is never left beside side files that do not fit it, and none is lost that was the only copy.
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class SideFiles : public InFolder {
protected:
    SideFiles() { make_image("map.tif", {8, 4}); }

    [[nodiscard]] std::string files() const { return succeed("LC_ALL=C ls -A | xargs").out; }
    void halve(const std::string& from_and_to) const { succeed("halation resize --scale 0.5 " + from_and_to); }

    const std::string world_ = "10\n0\n0\n-10\n1005\n4995\n", halved_ = "20\n0\n0\n-20\n1010\n4990\n";
};

TEST_F(SideFiles, InPlaceTheWorldFileIsCorrectedAndOverviewsGo) {
    save("map.TFW", world_);
    succeed("cp map.tif map.tif.ovr; echo projection >map.prj");
    halve("map.tif map.tif");
    EXPECT_EQ(files(), "map.TFW map.prj map.tif\n");
    EXPECT_EQ(contents_of("map.TFW"), halved_);
}

TEST_F(SideFiles, AnotherOutputGetsItsOwnAndLosesThoseOfAnOlderOne) {
    save("map.tfw", world_);
    save("map.prj", "projection");
    halve("map.tif out.png");
    EXPECT_EQ(contents_of("out.pgw"), halved_);
    EXPECT_EQ(contents_of("out.prj"), "projection");
    EXPECT_EQ(contents_of("map.tfw"), world_);
    make_image("photo.png", {4, 4});
    save("out.png.aux.xml", "<PAMDataset><SRS>old</SRS></PAMDataset>");
    succeed("touch out.png.ovr out.png.msk");
    halve("photo.png out.png");
    halve("map.tif bare.png --strip");
    EXPECT_EQ(files(), "bare.png map.prj map.tfw map.tif out.png photo.png\n");
}

TEST_F(SideFiles, ThoseOfAnotherImageWithTheSameStemStay) {
    make_image("map.png", {8, 4});
    save("map.wld", world_);
    halve("map.tif map.tif");
    EXPECT_EQ(contents_of("map.tfw"), halved_);
    EXPECT_EQ(contents_of("map.wld"), world_);
    refuse("halation resize map.tif map.tiff --scale 0.5", 1, "another image");
}

TEST_F(SideFiles, ThoseOfAnUnknownImageAreSetAside) {
    save("map.tfw", world_);
    succeed("cat map.tif | halation resize - map.tif --scale 0.5");
    EXPECT_EQ(files(), "map.tfw.old map.tif\n");
}

TEST_F(SideFiles, AWorldFileFollowsAnImageThatIsTurnedUpright) {
    save("map.tif", tiff({TiffPage(8, 4, 1, 8, PHOTOMETRIC_MINISBLACK, std::string(32, 'a'))
                              .with(TIFFTAG_ORIENTATION, {ORIENTATION_RIGHTTOP})}));
    save("map.tfw", world_);
    // The upright image starts at the stored one's lower left, and its rows run upwards.
    succeed("halation crop map.tif map.tif --area 1,2,2,2");
    EXPECT_EQ(contents_of("map.tfw"), "0\n10\n10\n0\n1025\n4975\n");
}

TEST_F(SideFiles, AuxXmlKeepsWhatIsStillTrue) {
    save("map.tif.aux.xml",
         "<PAMDataset><SRS>utm</SRS><GeoTransform>1000, 10, 0, 5000, 0, -10</GeoTransform>"
         "<GCPList><GCP Pixel='4' Line='2'/></GCPList><PAMRasterBand band='1'><Scale>3</Scale><Histograms/>"
         "<NoDataValue>7</NoDataValue><Metadata><MDI key='STATISTICS_MEAN'>1</MDI></Metadata></PAMRasterBand>"
         "</PAMDataset>");
    halve("map.tif map.tif");
    EXPECT_THAT(contents_of("map.tif.aux.xml"),
                AllOf(HasSubstr("utm"), HasSubstr("1000, 20, 0, 5000, 0, -20"), HasSubstr(R"(Pixel="2" Line="1")"),
                      HasSubstr("<Scale>3"), Not(HasSubstr("STATISTICS")), Not(HasSubstr("Histograms"))));
    EXPECT_EQ(decode_page("map.tif").header.annotations.nodata(), 7);
    succeed("halation gradient map.tif slopes.tif");
    EXPECT_THAT(contents_of("slopes.tif.aux.xml"), AllOf(HasSubstr("utm"), Not(HasSubstr("Scale"))));
}

TEST_F(SideFiles, WhatCannotBeCorrectedStopsTheWritingInPlace) {
    save("map.RPB", "lineOffset = 2;");
    refuse("halation resize map.tif map.tif --scale 0.5", 1, "map.RPB");
    succeed("halation sharpen map.tif map.tif");
    make_image("scan.png", {8, 4});
    succeed("cp map.tif scan.png.msk");
    refuse("halation resize scan.png scan.png --scale 0.5", 1, "scan.png.msk");
}

TEST_F(SideFiles, AFailureLeavesAllAsItWas) {
    save("map.tfw", world_);
    succeed("cp map.tif out.tif; cp map.tif out.tif.ovr; echo projection >map.prj; mkdir out.tfw");
    refuse("halation resize map.tif out.tif --scale 0.5", 1, "out.tfw");
}

}  // namespace
}  // namespace halation::testing
