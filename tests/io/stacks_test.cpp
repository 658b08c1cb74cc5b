// What ImageJ and the readers of OME need of a result.
#include <fmt/core.h>

#include "io/formats/codec.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

class Stacks : public InFolder {
protected:
    /// Returns the result's description.
    std::string after(const std::string& chain, const std::string& description, std::vector<TiffPage> pages) {
        pages.front().with_text(TIFFTAG_IMAGEDESCRIPTION, description);
        save("in.tif", tiff(pages));
        succeed("halation apply '" + chain + "' in.tif out.tif");
        return first_directory("out.tif").text(TIFFTAG_IMAGEDESCRIPTION);
    }

    static std::string image(const std::string& attributes, const std::string& inside) {
        return fmt::format(R"(<Image><Pixels DimensionOrder="XYZCT" {}>{}</Pixels></Image>)", attributes, inside);
    }
    static std::string planes_in(const std::string& name, const std::string& attributes) {
        return fmt::format(R"(<TiffData {1}><UUID FileName="{0}">urn:{0}</UUID></TiffData>)", name, attributes);
    }

    const TiffPage page_ = {2, 2, 1, 8, PHOTOMETRIC_MINISBLACK, "abcd"};
    const std::string two_files_ =
        image(R"(SizeZ="2" SizeC="2" SizeT="1")", R"(<Channel Name="red"/><Channel Name="blue"/>)" +
                                                      planes_in("other.tif", R"(PlaneCount="2")") +
                                                      planes_in("in.tif", R"(FirstC="1" PlaneCount="2")"));
};

TEST_F(Stacks, AnOmeResultNamesNoFileEvenIfItsInputWasRenamed) {
    EXPECT_THAT(
        after("convolve -k 1", "<OME>" + image(R"(SizeZ="2")", planes_in("old.tif", R"(PlaneCount="2")")) + "</OME>",
              {page_, page_}),
        AllOf(HasSubstr(R"(<TiffData PlaneCount="2"/>)"), Not(HasSubstr("old.tif"))));
    succeed("halation convolve in.tif in.tif -k 1");
}

TEST_F(Stacks, OneFileOfAnOmeSetStandsAlone) {
    const auto stands_alone = AllOf(HasSubstr(R"(SizeZ="2" SizeC="1")"), HasSubstr("blue"), Not(HasSubstr("red")),
                                    HasSubstr(R"(FirstZ="1" FirstC="0" FirstT="0" IFD="1")"), Not(HasSubstr(".tif")));
    EXPECT_THAT(after("convolve -k 1", R"(<OME UUID="urn:in.tif">)" + two_files_ + "</OME>", {page_, page_}),
                stands_alone);
    refuse("halation convolve in.tif in.tif -k 1", 1, "another output");
    const std::string pointer = R"(<OME UUID="urn:in.tif"><BinaryOnly MetadataFile="set.ome"/></OME>)";
    EXPECT_EQ(after("convolve -k 1", pointer, {page_, page_}), "");
    save("set.ome", "<OME>" + two_files_ + image("", planes_in("third.tif", "")) + "</OME>");
    EXPECT_THAT(after("convolve -k 1", pointer, {page_, page_}), stands_alone);
}

TEST_F(Stacks, EachOmeImageHasTheSizeAndTypeOfItsOwnPages) {
    const std::string images = image(R"(Type="uint8" SizeX="2" PhysicalSizeX="3")", R"(<TiffData IFD="0"/>)") +
                               image(R"(Type="uint16" SizeX="4" PhysicalSizeX="3")", R"(<TiffData IFD="1"/>)");
    EXPECT_THAT(after("resize --width 1", "<OME>" + images + "</OME>",
                      {page_, TiffPage(4, 4, 1, 16, PHOTOMETRIC_MINISBLACK, std::string(32, 'a'))}),
                AllOf(HasSubstr(R"(Type="uint8" SizeX="1" PhysicalSizeX="6")"),
                      HasSubstr(R"(Type="uint16" SizeX="1" PhysicalSizeX="12")")));
}

TEST_F(Stacks, OmePagesAreNumberedWithoutPreviewsAndLevels) {
    const TiffPage small(1, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "p");
    const std::string images = image(R"(Name="preview")", R"(<TiffData IFD="0"/>)") +
                               image(R"(SizeZ="2")", R"(<TiffData IFD="1" PlaneCount="2"/>)");
    EXPECT_THAT(after("convolve -k 1", "<OME>" + images + "</OME>",
                      {TiffPage(small).with(TIFFTAG_SUBFILETYPE, {1}), page_, page_}),
                AllOf(Not(HasSubstr("preview")), HasSubstr(R"(FirstZ="0" FirstC="0" FirstT="0" IFD="0")"),
                      HasSubstr(R"(FirstZ="1" FirstC="0" FirstT="0" IFD="1")")));

    TiffPage pyramid = page_;
    pyramid.tags.children.push_back(TiffPage(small).with(TIFFTAG_STRIPOFFSETS, {8}).tags);
    pyramid.tags.children.back().tag = TIFFTAG_SUBIFD;
    after("convolve -k 1", "<OME>" + image(R"(SizeZ="2")", "<TiffData/>") + "</OME>", {pyramid, pyramid});
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("abcd", "abcd"));
}

TEST_F(Stacks, OmeInLatin1BecomesUtf8) {
    for (const std::string declared : {"ISO-8859-1", "UTF-8"}) {
        EXPECT_THAT(
            after("convolve -k 1",
                  "<?xml version='1.0' encoding='" + declared + "'?><OME>" + image("Unit='\xB5m'", "") + "</OME>",
                  {page_}),
            AllOf(HasSubstr("\"µm\""), HasSubstr("UTF-8")));
    }
}

TEST_F(Stacks, ImageJGetsNoPredictor) {
    save("in.tif", tiff({TiffPage(page_).with_text(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\nimages=2\n"), page_}));
    for (const std::string type : {"u8", "f32"}) {
        succeed("halation convolve in.tif out.tif -k 1 --compression 6 --type " + type);
        EXPECT_FALSE(directories_of("out.tif").at(0).has(TIFFTAG_PREDICTOR));
        EXPECT_FALSE(directories_of("out.tif").at(1).has(TIFFTAG_PREDICTOR));
        EXPECT_THAT(decode_page("out.tif", 1).values, ElementsAre('a', 'b', 'c', 'd'));
    }
}

TEST_F(Stacks, ImageJsStackPastTheClassicLimitHasOneDirectory) {
    const auto write_within = [](const std::string& description, std::uint64_t limit) {
        std::vector<DecodedPage> pages;
        pages.reserve(5);
        for (int page = 0; page < 5; ++page) {
            pages.push_back({{{40, 40}}, std::vector<double>(1600, page), {}});
        }
        pages[0].header.annotations.tiff_tags.fields[TIFFTAG_IMAGEDESCRIPTION] = io::Field::of_text(description);
        io::OutputFile file("out.tif");
        encode_pages(*io::start_tiff(file, {.classic_tiff_limit = limit}), pages);
        EXPECT_THAT(decode_page("out.tif", 4).values, ::testing::Each(4));
        return static_cast<int>(contents_of("out.tif")[2]);
    };
    EXPECT_EQ(write_within("ImageJ=1.54\nimages=5\n", 5000), TIFF_VERSION_CLASSIC);
    EXPECT_THAT(directories_of("out.tif"), SizeIs(1));
    EXPECT_LT(first_directory("out.tif").next_position, first_directory("out.tif").integer(TIFFTAG_STRIPOFFSETS));
    EXPECT_EQ(write_within("ImageJ=1.54\nimages=5\n", 12000), TIFF_VERSION_CLASSIC);
    EXPECT_THAT(directories_of("out.tif"), SizeIs(5));
    EXPECT_EQ(write_within("another program's", 5000), TIFF_VERSION_BIG);
}

}  // namespace
}  // namespace halation::testing
