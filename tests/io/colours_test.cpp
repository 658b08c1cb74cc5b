// What a file says about its colours: --strip converts by it, and --linear decodes by it.
#include <lcms2.h>

#include <cmath>

#include "halation/files.h"
#include "io/bytes.h"
#include "io/filtering/cleaning_writer.h"
#include "io/formats/transfer_curve.h"
#include "io/metadata/blocks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using io::integer_bytes;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;
using Colours = InFolder;
using Tone = std::function<double(double)>;

constexpr io::Primaries display_p3 = {0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060};

double srgb_light(double level) {
    return level < 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
}

double srgb_level(double light) {
    return light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

Tone power_law(double gamma) {
    return [gamma](double level) { return std::pow(level, gamma); };
}

/// A grey profile for one curve, and an RGB profile for three. The curves are tables of so many entries.
std::string profile_with(const std::vector<Tone>& tones, const io::Primaries& xy = io::srgb_primaries,
                         int entries = 1024) {
    std::array<cmsToneCurve*, 3> curves{};
    for (std::size_t channel = 0; channel < tones.size(); ++channel) {
        std::vector<cmsUInt16Number> table(entries);
        for (int entry = 0; entry < entries; ++entry) {
            table[entry] = std::lround(65535 * tones[channel](entry / (entries - 1.0)));
        }
        curves.at(channel) = cmsBuildTabulatedToneCurve16(nullptr, entries, table.data());
    }
    const cmsCIExyY white{xy[0], xy[1], 1};
    const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    const io::ColourProfile profile =
        io::owned_profile(tones.size() == 1 ? cmsCreateGrayProfile(cmsD50_xyY(), curves[0])
                                            : cmsCreateRGBProfile(&white, &primaries, curves.data()));
    cmsFreeToneCurveTriple(curves.data());
    std::string bytes(1 << 16, '\0');
    cmsUInt32Number size = bytes.size();
    cmsSaveProfileToMem(profile.get(), bytes.data(), &size);
    return bytes.substr(0, size);
}

std::string p3_profile() {
    return profile_with({srgb_light, srgb_light, srgb_light}, display_p3);
}

/// Display P3's (190, 110, 70) in sRGB, by the matrix between the two.
const std::vector<double> p3_orange = {190, 110, 70}, srgb_orange = {202.77, 104.85, 59.80};

void write_with_profile(const std::string& path, const std::vector<double>& pixel, SampleType type,
                        const std::string& profile) {
    io::write(path, image_of({1, 1, static_cast<int>(pixel.size()), pixel}, type).view(),
              {.icc_profile = {profile.begin(), profile.end()}});
}

std::vector<double> stripped(const std::string& input, const std::string& output, io::FileOptions options = {}) {
    options.strip = true;
    io::filter_file(Pipeline("convolve -k 1 --alpha separate"), input, output, options);
    EXPECT_EQ(io::read(output).metadata, io::Metadata{});
    return samples_in(output).values;
}

io::Annotations marked_as_adobe_rgb() {
    const io::Directory index{.fields = {{1, io::Field::of_text("R03")}}, .tag = TIFFTAG_INTEROPERABILITYIFD};
    return {.exif = io::exif_block({.children = {{.children = {index}, .tag = TIFFTAG_EXIFIFD}}}, false)};
}

TEST_F(Colours, StrippingConvertsEveryTypeAndLeavesAlpha) {
    for (const auto& [type, unit] :
         {std::pair(SampleType::u8, 1.0), {SampleType::u16, 257}, {SampleType::f32, 1 / 255.0}}) {
        write_with_profile("a.tif", {190 * unit, 110 * unit, 70 * unit, 51 * unit}, type, p3_profile());
        EXPECT_THAT(
            stripped("a.tif", "b.tif"),
            ElementsAre(DoubleNear(srgb_orange[0] * unit, 0.6 * unit), DoubleNear(srgb_orange[1] * unit, 0.6 * unit),
                        DoubleNear(srgb_orange[2] * unit, 0.6 * unit), DoubleNear(51 * unit, 1e-6)));
        write_with_profile("a.tif", {10 * unit, 51 * unit}, type, profile_with({power_law(1)}));
        EXPECT_THAT(stripped("a.tif", "b.tif"), ElementsAre(DoubleNear(255 * srgb_level(10 / 255.0) * unit, 0.5 * unit),
                                                            DoubleNear(51 * unit, 1e-6)));
    }
    write_with_profile("a.png", p3_orange, SampleType::u8, p3_profile());
    EXPECT_THAT(stripped("a.png", "b.tif", {.filter = {.type = SampleType::f32}}),
                Pointwise(DoubleNear(0.2), srgb_orange));
    write_with_profile("a.png", {128}, SampleType::u8, profile_with({power_law(1)}));
    EXPECT_THAT(stripped("a.png", "b.webp", {.lossless = true}), ElementsAre(188, 188, 188));
}

TEST_F(Colours, StrippingLeavesSrgbAsItIs) {
    const std::string profile = profile_with({srgb_light, srgb_light, srgb_light}, io::srgb_primaries, 26);
    const Samples pixels = make_image("a.png", {32, 32, 3, SampleType::u16}, {{profile.begin(), profile.end()}});
    EXPECT_EQ(stripped("a.png", "b.png"), pixels.values);
}

TEST_F(Colours, StrippingFollowsPngsChunksAndExif) {
    const auto stripped_with = [](const std::string& name, const std::string& data) {
        write_with_profile("a.png", p3_orange, SampleType::u8, "");
        add_png_chunk("a.png", name, data);
        return stripped("a.png", "b.png");
    };
    std::string chromaticities;
    for (const double coordinate : display_p3) {
        chromaticities += integer_bytes(std::lround(1e5 * coordinate), 4);
    }
    EXPECT_THAT(stripped_with("cICP", "\x0C\x0D\0\1"s), Pointwise(DoubleNear(0.6), srgb_orange));
    EXPECT_THAT(stripped_with("cHRM", chromaticities), Pointwise(DoubleNear(0.6), srgb_orange));
    EXPECT_THAT(stripped_with("gAMA", integer_bytes(100000, 4)), ElementsAre(224, 175, 143));
    EXPECT_THAT(contents_of("b.png"), Not(HasSubstr("gAMA")));
    EXPECT_EQ(stripped_with("gAMA", integer_bytes(45455, 4)), p3_orange);
    EXPECT_EQ(stripped_with("cICP", "\x09\x10\0\1"s), p3_orange);
    EXPECT_THAT(contents_of("b.png"), HasSubstr("cICP")) << "PQ cannot be converted, so its mark stays";
    const std::string exif = marked_as_adobe_rgb().exif;
    io::write("a.png", image_of({1, 1, 3, p3_orange}, SampleType::u8).view(), {.exif = {exif.begin(), exif.end()}});
    EXPECT_THAT(stripped("a.png", "b.png"), Pointwise(DoubleNear(1), {214.0, 110.5, 65.5}));
}

TEST_F(Colours, StrippingConvertsAPalettesEntries) {
    io::Header header{.shape = {1, 1},
                      .annotations = {.icc_profile = p3_profile()},
                      .palette = {{0, 0, 0, 65535}, {190 * 257, 110 * 257, 70 * 257, 51 * 257}}};
    io::OutputFile file("a.png");
    io::CleaningWriter writer(file, io::Format::png, {}, {.strips = true});
    io::check_page(header, io::Format::png, "a.png");
    writer.prepare_page(header, {"\1", header.shape})();
    writer.finish();
    file.commit();
    EXPECT_THAT(samples_in("a.png").values, ElementsAre(203, 105, 60, 51));
    EXPECT_THAT(contents_of("a.png"), HasSubstr("PLTE"));
}

TEST_F(Colours, StrippingConvertsEveryPageAndKeepsWhatIsMissing) {
    TiffPage page(3, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "\x80\xBC\0"s);
    page.with_text(io::gdal_nodata_tag, "188").tags.fields[TIFFTAG_ICCPROFILE] = {TIFF_UNDEFINED,
                                                                                  profile_with({power_law(1)})};
    save("a.tif", tiff(std::vector(5, page)));
    stripped("a.tif", "b.tif", {.filter = {.threads = 3}, .compression = 0});
    EXPECT_THAT(pages_by_libtiff("b.tif"), ::testing::Each("\xBD\xBC\0"s)) << "128 would become the marker";
    EXPECT_EQ(first_directory("b.tif").text(io::gdal_nodata_tag), "188");
}

TEST_F(Colours, StrippingKeepsTheLookOfMinIsWhite) {
    save(
        "a.tif",
        tiff(
            {TiffPage(1, 1, 1, 8, PHOTOMETRIC_MINISWHITE, "\5").with_text(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\n")}));
    EXPECT_THAT(stripped("a.tif", "b.png"), ElementsAre(250));
    stripped("a.tif", "b.tif");
    EXPECT_THAT(pages_by_libtiff("b.tif"), ElementsAre("\5"));
    EXPECT_EQ(first_directory("b.tif").integer(TIFFTAG_PHOTOMETRIC), PHOTOMETRIC_MINISWHITE);
}

TEST(TransferCurves, SrgbAndLinearLightAreRecognised) {
    EXPECT_EQ(io::transfer_curve_of({}), TransferCurve{});
    EXPECT_EQ(io::transfer_curve_of({.icc_profile = "damaged"}), TransferCurve{});
    EXPECT_EQ(io::transfer_curve_of({.icc_profile = p3_profile()}), TransferCurve{});
    EXPECT_EQ(io::transfer_curve_of({.icc_profile = profile_with({srgb_light}, {}, 26)}), TransferCurve{});
    EXPECT_EQ(io::transfer_curve_of({.icc_profile = profile_with({power_law(1)})}), (TransferCurve{1, 0, 0}));
}

TEST(TransferCurves, OtherTablesAreFitted) {
    const Tone bt709 = [](double v) { return v < 0.081 ? v / 4.5 : std::pow((v + 0.099) / 1.099, 1 / 0.45); };
    const Tone lightness = [](double v) { return v < 0.08 ? v / 9.033 : std::pow((v + 0.16) / 1.16, 3); };
    const Tone romm = [](double v) { return v < 1 / 32.0 ? v / 16 : std::pow(v, 1.8); };
    for (const Tone& tone : {power_law(1.8), power_law(2.2), power_law(0.8), bt709, lightness, romm}) {
        const TransferCurve curve = io::transfer_curve_of({.icc_profile = profile_with({tone, tone, tone})});
        for (int level = 0; level <= 100; ++level) {
            EXPECT_NEAR(io::light_of(curve, level / 100.0), tone(level / 100.0), 5e-4) << curve.gamma;
        }
        EXPECT_NEAR(io::light_of(curve, curve.knee), curve.slope * curve.knee, 1e-9);
    }
    const std::string uneven = profile_with({power_law(1.95), power_law(2), power_law(2.05)});
    EXPECT_NEAR(io::transfer_curve_of({.icc_profile = uneven}).gamma, 2, 0.01);
}

TEST(TransferCurves, TheSourcesRankFromCodePointsDownToExif) {
    io::Annotations annotations = marked_as_adobe_rgb();
    const auto gamma = [&] { return io::transfer_curve_of(annotations).gamma; };
    EXPECT_NEAR(gamma(), 2.2, 0.001);
    annotations.png_chunks = {{"gAMA", integer_bytes(45455, 4)}};
    EXPECT_EQ(gamma(), 2.4);
    annotations.png_chunks = {{"gAMA", integer_bytes(50000, 4)}};
    EXPECT_EQ(gamma(), 2);
    annotations.png_chunks.push_back({"sRGB", "\0"s});
    EXPECT_EQ(gamma(), 2.4);
    annotations.icc_profile = profile_with({power_law(1.8)});
    EXPECT_NEAR(gamma(), 1.8, 0.001);
    annotations.png_chunks.push_back({"cICP", "\1\x08\0\1"s});
    EXPECT_EQ(gamma(), 1);
}

TEST(TransferCurves, WhatTheFormCannotHoldIsRefused) {
    const auto error_for = [](const io::Annotations& annotations) {
        return error_of([&] { std::ignore = io::transfer_curve_of(annotations); });
    };
    EXPECT_THAT(error_for({.png_chunks = {{"cICP", "\x09\x10\0\1"s}}}), HasSubstr("PQ"));
    EXPECT_THAT(error_for({.png_chunks = {{"cICP", "\x09\x12\0\1"s}}}), HasSubstr("HLG"));
    for (const Tone& tone : std::vector<Tone>{[](double v) { return v * v * (3 - 2 * v); },
                                              [](double v) { return 1 - v; }, [](double) { return 0; }}) {
        EXPECT_THAT(error_for({.icc_profile = profile_with({tone})}), HasSubstr("not a power law"));
    }
    EXPECT_THAT(error_for({.icc_profile = profile_with({power_law(1.8), power_law(2.2), power_law(2.6)})}),
                HasSubstr("different tone curves"));
}

}  // namespace
}  // namespace halation::testing
