// What a file holds besides its pixels is kept and corrected, or a note names it.
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using io::integer_bytes;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Metadata = InFolder;

constexpr int app1 = 0xE1, app13 = 0xED, comment = 0xFE;
constexpr int pixel_scale = 33550, tie_points = 33922, transformation = 34264, geo_keys = 34735;
const std::string xmp_name = "http://ns.adobe.com/xap/1.0/\0"s;

std::string xmp_with(const std::string& properties) {
    return "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF><rdf:Description>" + properties +
           "</rdf:Description></rdf:RDF></x:xmpmeta>";
}

std::string photoshop_resource(int number, const std::string& data) {
    return "8BIM" + integer_bytes(number, 2) + "\0\0"s + integer_bytes(data.size(), 4) + data +
           std::string(data.size() % 2, '\0');
}

TiffPage map_page() {
    return TiffPage(8, 6, 1, 8, PHOTOMETRIC_MINISBLACK, std::string(48, 'a'))
        .with(pixel_scale, {10, 20, 0}, TIFF_DOUBLE)
        .with(tie_points, {0, 0, 0, 5000, 9000, 0}, TIFF_DOUBLE)
        .with(geo_keys, {1, 1, 0, 1, 3072, 0, 1, 32633});
}

TEST_F(Metadata, CreditsPassThroughEveryFormatThatHoldsThem) {
    io::Directory camera{
        .children = {{.fields = {{EXIFTAG_MAKERNOTE, {TIFF_UNDEFINED, "a maker's note"}}}, .tag = TIFFTAG_EXIFIFD}}};
    camera.fields[TIFFTAG_ARTIST] = io::Field::of_text("the artist");
    make_image("a.jpg", {8, 8, 3});
    add_jpeg_segment("a.jpg", app1, "Exif\0\0"s + io::exif_block(camera, true));
    add_jpeg_segment("a.jpg", app1, xmp_name + xmp_with("<dc:rights>the rights</dc:rights>"));
    add_jpeg_segment("a.jpg", app13, "Photoshop 3.0\0"s + photoshop_resource(1028, "\x1C\x02\x74\0\x09the owner"s));
    add_jpeg_segment("a.jpg", comment, "the comment");
    EXPECT_EQ(succeed("halation sharpen a.jpg b.png; halation sharpen b.png c.tif; halation sharpen c.tif d.jpg").err,
              "");
    EXPECT_THAT(contents_of("d.jpg"), AllOf(HasSubstr("the artist"), HasSubstr("a maker's note"),
                                            HasSubstr("the rights"), HasSubstr("the owner"), HasSubstr("the comment")));
    EXPECT_THAT(succeed("halation sharpen a.jpg e.webp").err, HasSubstr("left out: IPTC, comments and text\n"));
    EXPECT_THAT(succeed("halation sharpen e.webp f.npy").err, HasSubstr("left out: EXIF, XMP\n"));
    EXPECT_EQ(succeed("halation sharpen a.jpg g.jpg --strip; halation sharpen a.jpg g.npy --strip").err, "");
    EXPECT_THAT(contents_of("g.jpg"), Not(HasSubstr("the ")));
}

TEST_F(Metadata, XmpLongerThanAJpegSegmentIsSplitAndJoined) {
    const std::string history(100000, 'h');
    make_image("a.png", {8, 8, 3});
    add_png_chunk("a.png", "iTXt",
                  "XML:com.adobe.xmp\0\0\0\0\0"s + xmp_with("<a:b>short</a:b><a:c>" + history + "</a:c>"));
    EXPECT_EQ(succeed("halation sharpen a.png b.jpg; halation sharpen b.jpg c.png").err, "");
    EXPECT_TRUE(io::contains(contents_of("c.png"), history) && io::contains(contents_of("c.png"), "short"));
}

TEST_F(Metadata, XmpsOrientationCountsWhereExifHasNone) {
    const std::string turned = xmp_with("<tiff:Orientation>6</tiff:Orientation>");
    make_image("a.jpg", {4, 2, 3});
    add_jpeg_segment("a.jpg", app1, xmp_name + turned);
    make_image("a.png", {4, 2, 3});
    add_png_chunk("a.png", "iTXt", "XML:com.adobe.xmp\0\0\0\0\0"s + turned);
    save("a.tif",
         tiff({TiffPage(4, 2, 1, 8, PHOTOMETRIC_MINISBLACK, "abcdefgh").with_text(TIFFTAG_XMLPACKET, turned)}));
    const auto width_after = [&](const std::string& input) {
        succeed("halation convolve -k 1 " + input + " b.png");
        EXPECT_THAT(contents_of("b.png"), HasSubstr("<tiff:Orientation>1<")) << input;
        return io::read("b.png").image.shape().width;
    };
    for (const std::string input : {"a.jpg", "a.png", "a.tif"}) {
        EXPECT_EQ(width_after(input), 2) << input;
    }
    EXPECT_THAT(samples_in("b.png").values, ElementsAre('e', 'a', 'f', 'b', 'g', 'c', 'h', 'd'));
    for (const double orientation : {1, 3}) {
        io::Directory camera;
        camera.set(TIFFTAG_ORIENTATION, TIFF_SHORT, {orientation});
        save("both.jpg", contents_of("a.jpg"));
        add_jpeg_segment("both.jpg", app1, "Exif\0\0"s + io::exif_block(camera, true));
        EXPECT_EQ(width_after("both.jpg"), 4) << orientation;
    }
}

TEST_F(Metadata, NoPreviewOfTheUnfilteredPictureSurvives) {
    make_image("small.jpg", {16, 16});
    const std::string preview = contents_of("small.jpg");
    const io::TagLayout layout;
    io::Directory first{
        .children = {{.fields = {{EXIFTAG_MAKERNOTE, {TIFF_UNDEFINED, "note" + preview}}}, .tag = TIFFTAG_EXIFIFD}}};
    std::string exif = layout.header(8) + layout.encode(first, 8, false);
    io::Directory thumbnail;
    thumbnail.set(TIFFTAG_JPEGIFOFFSET, TIFF_LONG, {exif.size() + 30.0});
    thumbnail.set(TIFFTAG_JPEGIFBYTECOUNT, TIFF_LONG, {static_cast<double>(preview.size())});
    exif += layout.encode(thumbnail, exif.size()) + preview;
    make_image("a.jpg", {32, 32});
    add_jpeg_segment("a.jpg", app1, "Exif\0\0"s + exif);
    add_jpeg_segment("a.jpg", app1,
                     xmp_name + xmp_with("<xmp:Thumbnails><g:image>/9j/4AAQ</g:image></xmp:Thumbnails>"));
    add_jpeg_segment("a.jpg", app13, "Photoshop 3.0\0"s + photoshop_resource(1036, preview));
    for (const std::string output : {"b.jpg", "b.png", "b.tif", "b.webp"}) {
        succeed("halation blur a.jpg " + output + " --sigma 9");
        EXPECT_FALSE(io::contains(contents_of(output), preview.substr(preview.size() - 50))) << output;
        EXPECT_THAT(contents_of(output), AllOf(Not(HasSubstr("/9j/")), HasSubstr("note"))) << output;
    }
}

TEST_F(Metadata, PngKeepsItsColourAndTextChunksAndAnOddProfile) {
    std::string profile = integer_bytes(128, 4) + std::string(12, '?') + "RGB ";
    profile.resize(128, '?');
    make_image("a.png", {4, 4, 3});
    add_png_chunk("a.png", "iCCP", "odd\0\0"s + io::deflated(profile + "\0\0\0\0"s, 6));
    const std::vector<std::pair<std::string, std::string>> chunks = {{"gAMA", integer_bytes(100000, 4)},
                                                                     {"cICP", "\x09\x10\0\1"s},
                                                                     {"tEXt", "Title\0caf\xE9"s},
                                                                     {"prIv", "safe to copy"}};
    for (const auto& [name, data] : chunks) {
        add_png_chunk("a.png", name, data);
    }
    EXPECT_EQ(succeed("halation sharpen a.png b.png").err, "");
    for (const auto& [name, data] : chunks) {
        EXPECT_THAT(contents_of("b.png"), HasSubstr(name + data));
    }
    EXPECT_THAT(io::read("b.png").metadata.icc_profile, ::testing::ElementsAreArray(profile));
    EXPECT_THAT(succeed("halation sharpen a.png b.jpg").err, HasSubstr("gAMA chunk"));
    EXPECT_THAT(contents_of("b.jpg"), HasSubstr("Title: café"));
    add_png_chunk("a.png", "prIV", "unsafe to copy");
    EXPECT_THAT(succeed("halation gradient a.png b.png").err, HasSubstr("prIV chunk"));
    EXPECT_THAT(contents_of("b.png"), Not(HasSubstr("gAMA")));
}

TEST_F(Metadata, PnmKeepsItsCommentsAndPfmItsScale) {
    save("a.pgm", "P5\n# the comment\n1 1\n255\na");
    save("a.pfm", "Pf\n1 1\n-2.5\n\0\0\0\0"s);
    succeed("halation convolve a.pgm b.pgm -k 1; halation convolve a.pfm b.pfm -k 1; cmp a.pgm b.pgm; cmp a.pfm b.pfm");
    EXPECT_THAT(succeed("halation convolve a.pfm b.npy -k 1").err, HasSubstr("scale of 2.5"));
}

TEST_F(Metadata, AMapKeepsItsPlaceWhenItsBorderIsCropped) {
    save("in.tif", tiff({map_page().with_text(TIFFTAG_GDAL_METADATA,
                                              "<GDALMetadata><Item name='STATISTICS_MEAN'>1</Item>"
                                              "<Item name='SENSOR'>x</Item></GDALMetadata>")}));
    EXPECT_EQ(succeed("halation apply 'blur --box 3 --border crop | convolve -k 1,0,0 --anchor 2,0 --correlate "
                      "--border crop' in.tif out.tif")
                  .err,
              "");
    const io::Directory tags = first_directory("out.tif");
    EXPECT_THAT(tags.numbers(tie_points), ElementsAre(0, 0, 0, 5030, 8980, 0));
    EXPECT_EQ(tags.numbers(geo_keys), map_page().tags.numbers(geo_keys));
    EXPECT_THAT(tags.text(TIFFTAG_GDAL_METADATA), AllOf(HasSubstr("SENSOR"), Not(HasSubstr("STATISTICS"))));
    EXPECT_THAT(succeed("halation sharpen in.tif out.png").err, HasSubstr("georeferencing"));
}

TEST_F(Metadata, ShrinkingMovesTheMapsCornerOnlyWherePixelsArePoints) {
    const io::Change halving{.from = {8, 6}, .to = {4, 3}, .placement = {.step_x = 2, .step_y = 2}};
    io::Annotations areas{.tiff_tags = map_page().tags};
    areas.tiff_tags.set(transformation, TIFF_DOUBLE, {1, 2, 0, 3, 4, 5, 0, 6, 0, 0, 0, 0, 0, 0, 0, 1});
    io::Annotations points = areas;
    points.tiff_tags.set(geo_keys, TIFF_SHORT, {1, 1, 0, 1, 1025, 0, 1, 2});
    correct(areas, halving);
    correct(points, halving);
    EXPECT_THAT(areas.tiff_tags.numbers(pixel_scale), ElementsAre(20, 40, 0));
    EXPECT_THAT(areas.tiff_tags.numbers(tie_points), ElementsAre(0, 0, 0, 5000, 9000, 0));
    EXPECT_THAT(points.tiff_tags.numbers(tie_points), ElementsAre(0, 0, 0, 5005, 8990, 0));
    EXPECT_THAT(points.tiff_tags.numbers(transformation),
                ElementsAre(2, 4, 0, 4.5, 8, 10, 0, 10.5, 0, 0, 0, 0, 0, 0, 0, 1));
}

TEST_F(Metadata, APageKeepsTwoDescriptions) {
    save("in.tif", tiff({map_page()
                             .with_text(TIFFTAG_IMAGEDESCRIPTION, "the user's")
                             .with_text(io::second_description_tag, R"({"shape": [1, 6, 8]})")}));
    EXPECT_EQ(succeed("halation blur in.tif out.tif --box 3 --border crop").err, "");
    EXPECT_EQ(first_directory("out.tif").text(TIFFTAG_IMAGEDESCRIPTION), "the user's");
    EXPECT_EQ(first_directory("out.tif").text(io::second_description_tag), R"({"shape":[1,4,6]})");
}

TEST_F(Metadata, StackDescriptionsFollowTheSizeTheTypeAndThePages) {
    const auto description_after = [&](const std::string& description, const std::string& flags) {
        TiffPage page(8, 6, 1, 8, PHOTOMETRIC_MINISBLACK, std::string(48, 'a'));
        page.with(TIFFTAG_XRESOLUTION, {2.5}, TIFF_RATIONAL)
            .with(TIFFTAG_YRESOLUTION, {2.5}, TIFF_RATIONAL)
            .with(TIFFTAG_RESOLUTIONUNIT, {1});
        save("in.tif", tiff({TiffPage(page).with_text(TIFFTAG_IMAGEDESCRIPTION, description), page}, true));
        succeed("halation blur in.tif out.tif --box 3 " + flags);
        EXPECT_THAT(first_directory("out.tif").numbers(TIFFTAG_XRESOLUTION), ElementsAre(2.5));
        return first_directory("out.tif").text(TIFFTAG_IMAGEDESCRIPTION);
    };
    const std::string imagej = "ImageJ=1.54\nimages=2\nslices=2\nunit=um\n";
    EXPECT_EQ(description_after(imagej, ""), imagej);
    EXPECT_EQ(description_after(imagej, "--pages 1 --border crop"), "ImageJ=1.54\nunit=um\nxorigin=-1\nyorigin=-1\n");
    EXPECT_EQ(description_after(R"({"shape": [2, 6, 8]})", "--border crop"), R"({"shape":[2,4,6]})");
    const std::string ome =
        R"(<OME><Image><Pixels Type="uint8" SizeX="8" SizeY="6" SizeZ="2" PhysicalSizeX="0.4"/></Image></OME>)";
    EXPECT_THAT(description_after(ome, "--border crop --type f32"),
                HasSubstr(R"(Type="float" SizeX="6" SizeY="4" SizeZ="2" PhysicalSizeX="0.4")"));
}

}  // namespace
}  // namespace halation::testing
