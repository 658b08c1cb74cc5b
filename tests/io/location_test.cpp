// Where a photograph was taken is left out wherever it is stored, and the credits stay.
#include "io/metadata/location.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "halation/files.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/metadata/blocks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using io::integer_bytes;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Location = InFolder;

/// In these tests each location says "SECRET", and each credit "credit".
const std::string located_xmp =
    "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF><rdf:Description exif:GPSLatitude='SECRET' photoshop:City='SECRET' "
    "drone-dji:GpsLongtitude='SECRET' drone-dji:AbsoluteAltitude='SECRET' ns1:Country='SECRET'>"
    "<Iptc4xmpExt:LocationCreated><rdf:Bag><rdf:li>SECRET</rdf:li></rdf:Bag></Iptc4xmpExt:LocationCreated>"
    "<Iptc4xmpCore:Location>SECRET</Iptc4xmpCore:Location><Iptc4xmpCore:CiAdrCity>XMP credit</Iptc4xmpCore:CiAdrCity>"
    "</rdf:Description></rdf:RDF></x:xmpmeta>";
const std::string located_iptc = "\x1C\2\x5A\0\6SECRET\x1C\2\x74\0\x0BIPTC credit\x1C\2\x65\0\6SECRET"s;

io::Directory located_tags() {
    io::Directory tags{
        .children = {{.fields = {{GPSTAG_AREAINFORMATION, io::Field::of_text("SECRET")}}, .tag = TIFFTAG_GPSIFD}}};
    tags.fields[TIFFTAG_COPYRIGHT] = io::Field::of_text("EXIF credit");
    return tags;
}

std::string located_resources() {
    const auto resource = [](int number, const std::string& data) {
        return "8BIM" + integer_bytes(number, 2) + "\0\0"s + integer_bytes(data.size(), 4) + data +
               std::string(data.size() % 2, '\0');
    };
    return resource(1028, located_iptc) + resource(1058, io::exif_block(located_tags(), false)) +
           resource(1060, located_xmp);
}

class LocatedPhoto : public InFolder {
protected:
    LocatedPhoto() {
        make_image("a.jpg", {8, 8, 3});
        add_jpeg_segment("a.jpg", 0xE1, "Exif\0\0"s + io::exif_block(located_tags(), true));
        add_jpeg_segment("a.jpg", 0xE1, "http://ns.adobe.com/xap/1.0/\0"s + located_xmp);
        add_jpeg_segment("a.jpg", 0xED, "Photoshop 3.0\0"s + located_resources());
    }

    /// The metadata as it is read, since a file may store it in hex digits.
    static std::string metadata_in(const std::string& path) {
        const std::unique_ptr<io::Source> source = io::open_source(path);
        const io::Annotations all = source->page(0)->header.annotations;
        return all.exif + all.xmp + all.iptc + all.photoshop;
    }
};

TEST_F(LocatedPhoto, LosesItsLocationInEveryFormatUnlessItIsToBeKept) {
    for (const std::string extension : {"jpg", "png", "tif", "webp"}) {
        const std::string kept = "kept." + extension, clean = "clean." + extension;
        EXPECT_THAT(succeed(fmt::format("halation sharpen a.jpg {0} --keep-location; halation sharpen {0} {0};"
                                        "halation sharpen {0} --out-dir .",
                                        kept))
                        .err,
                    Not(HasSubstr("--keep-location")));
        EXPECT_THAT(metadata_in(kept), AllOf(HasSubstr("SECRET\0"s), HasSubstr("GPSLatitude"))) << kept;
        EXPECT_THAT(succeed(fmt::format("halation sharpen {} {}", kept, clean)).err, HasSubstr("--keep-location"));
        EXPECT_THAT(contents_of(clean) + metadata_in(clean),
                    AllOf(Not(HasSubstr("SECRET")), HasSubstr("EXIF credit"), HasSubstr("XMP credit")))
            << clean;
        EXPECT_EQ(io::contains(metadata_in(clean), "IPTC credit"), extension != "webp");
        EXPECT_EQ(succeed(fmt::format("halation sharpen {} again.{}", clean, extension)).err, "");
    }
}

TEST_F(Location, IsLeftOutOfEveryPageAndOfGdalsCopy) {
    TiffPage page(2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "ab");
    page.tags.children = located_tags().children;
    page.with(33922, {0, 0, 0, 5000, 9000, 0}, TIFF_DOUBLE)
        .with_text(
            TIFFTAG_GDAL_METADATA,
            "<GDALMetadata><Item name='EXIF_GPSLatitude'>SECRET</Item><Item name='a'>credit</Item></GDALMetadata>");
    save("a.tif", tiff(std::vector(5, page)));
    EXPECT_THAT(succeed("halation sharpen a.tif b.tif --threads 3 --compression 1").err, Not(HasSubstr("cannot")));
    EXPECT_THAT(contents_of("b.tif"), AllOf(Not(HasSubstr("SECRET")), HasSubstr("credit")));
    EXPECT_TRUE(first_directory("b.tif").has(33922));
}

TEST_F(Location, IsLeftOutOfPngsTexts) {
    const auto in_hex = [](const std::string& bytes) {
        return fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
    };
    const std::string exif = io::exif_block(located_tags(), false);
    for (const auto& [kind, bytes] : {std::pair("exif"s, "Exif\0\0"s + exif),
                                      {"APP1", "http://ns.adobe.com/xap/1.0/\0"s + located_xmp},
                                      {"8bim", located_resources()},
                                      {"unheard-of", exif}}) {
        make_image("a.png", {4, 4});
        add_png_chunk(
            "a.png", "tEXt",
            fmt::format("Raw profile type {0}{1}\n{0} profile\n{2}\n{3}\n", kind, '\0', bytes.size(), in_hex(bytes)));
        add_png_chunk("a.png", "tEXt", "exif:GPSLatitude\0SECRET"s);
        add_png_chunk("a.png", "exIf", exif);
        succeed("halation sharpen a.png b.png");
        std::string result = contents_of("b.png");
        std::erase(result, '\n');
        EXPECT_THAT(result, AllOf(Not(HasSubstr("SECRET")), Not(HasSubstr(in_hex("SECRET"))))) << kind;
        EXPECT_EQ(io::contains(result, "credit") || io::contains(result, in_hex("credit")), kind != "unheard-of");
    }
}

TEST_F(Location, SoundExifIsEditedInPlace) {
    io::Annotations annotations{.exif = io::exif_block(located_tags(), false) + "what a maker note points to"};
    const std::string before = annotations.exif;
    EXPECT_TRUE(remove_location(annotations));
    EXPECT_EQ(annotations.exif.find("what a maker"), before.find("what a maker"));
    EXPECT_THAT(annotations.exif, Not(HasSubstr("SECRET")));
    EXPECT_TRUE(io::exif_directory(annotations.exif).children.empty());
    EXPECT_EQ(io::exif_directory(annotations.exif).text(TIFFTAG_COPYRIGHT), "EXIF credit");
}

TEST_F(Location, IsLeftOutOfMakerNotesAndOfBlocksWithinExif) {
    const io::TagLayout layout{.is_big_endian = true};
    const io::Directory nikon{.fields = {{0x39, io::Field::of_text("SECRET")}, {0x40, io::Field::of_text("credit")}}};
    const io::Field note{TIFF_UNDEFINED, "Nikon\0\2\x10\0\0"s + layout.header(8) + layout.encode(nikon, 8)};
    for (const io::Directory& tags :
         std::vector<io::Directory>{{.children = {{.fields = {{EXIFTAG_MAKERNOTE, note}}, .tag = TIFFTAG_EXIFIFD}}},
                                    {.fields = {{TIFFTAG_XMLPACKET, {TIFF_BYTE, located_xmp}}}},
                                    {.fields = {{TIFFTAG_RICHTIFFIPTC, {TIFF_UNDEFINED, located_iptc}}}},
                                    {.fields = {{TIFFTAG_PHOTOSHOP, {TIFF_BYTE, located_resources()}}}}}) {
        io::Annotations annotations{.exif = io::exif_block(tags, false)};
        EXPECT_TRUE(remove_location(annotations));
        EXPECT_THAT(annotations.exif, AllOf(Not(HasSubstr("SECRET")), HasSubstr("credit")));
    }
}

TEST_F(Location, IsNotLeftBehindARepeatedTagOrAnOddPointer) {
    for (const bool is_big_endian : {false, true}) {
        const io::Directory gps{.fields = {{GPSTAG_LATITUDE, io::Field::of_text("SECRET")},
                                           {GPSTAG_LONGITUDE, io::Field::of_text("SECRET too")}},
                                .tag = TIFFTAG_GPSIFD};
        const std::string exif = io::exif_block(
            {.fields = {{TIFFTAG_COPYRIGHT, io::Field::of_text("credit")}}, .children = {gps}}, is_big_endian);
        const io::Directory stored = io::exif_directory(exif).children.at(0);
        const auto number = [&](int value, int size) { return io::integer_bytes(value, size, is_big_endian); };
        for (const std::string& odd :
             {std::string(exif).replace(stored.position + 14, 2, number(GPSTAG_LATITUDE, 2)),
              std::string(exif).replace(stored.entry_position + 2, 6, number(TIFF_UNDEFINED, 2) + number(4, 4))}) {
            io::Annotations annotations{.exif = odd};
            EXPECT_TRUE(remove_location(annotations));
            EXPECT_THAT(annotations.exif, AllOf(Not(HasSubstr("SECRET")), HasSubstr("credit")));
        }
    }
}

TEST_F(Location, IsNotLeftInWhatIsDamaged) {
    const std::string exif = io::exif_block(located_tags(), false);
    const std::size_t pointer = exif.find("\x25\x88") + 8;
    io::Annotations astray{.exif = std::string(exif).replace(pointer, 4, "\0\0\1\0"s)};
    EXPECT_TRUE(remove_location(astray));
    EXPECT_THAT(astray.exif, AllOf(Not(HasSubstr("SECRET")), HasSubstr("EXIF credit")));
    for (io::Annotations damaged : std::vector<io::Annotations>{{.exif = std::string(exif).replace(8, 2, "\xFF\x0F")},
                                                                {.xmp = located_xmp.substr(0, 200)},
                                                                {.iptc = "\0"s + located_iptc},
                                                                {.iptc = "\x1C\2\x74\x70\0"s + located_iptc}}) {
        EXPECT_TRUE(remove_location(damaged));
        EXPECT_THAT(damaged.exif + damaged.xmp + damaged.iptc, Not(HasSubstr("SECRET")));
        EXPECT_THAT(damaged.left_out, ::testing::ElementsAre(HasSubstr("damaged")));
    }
    io::Annotations harmless{.xmp = "<x:xmpmeta><dc:rights>credit"};
    EXPECT_FALSE(remove_location(harmless));
}

TEST_F(Location, WriteStoresWhatItIsGivenAndWritePagesFollowsItsOptions) {
    const std::string exif = io::exif_block(located_tags(), false);
    const io::Metadata metadata{.exif = {exif.begin(), exif.end()}};
    const Image image = random_image({4, 4}, random_);
    const ConstImageView view = image.view();
    io::write("given.png", view, metadata);
    io::write_pages("kept.png", {&view, 1}, metadata, {.keep_location = true});
    io::write_pages("clean.png", {&view, 1}, metadata);
    EXPECT_EQ(io::read("given.png").metadata, metadata);
    EXPECT_EQ(io::read("kept.png").metadata, metadata);
    EXPECT_THAT(contents_of("clean.png"), AllOf(Not(HasSubstr("SECRET")), HasSubstr("credit")));
}

}  // namespace
}  // namespace halation::testing
