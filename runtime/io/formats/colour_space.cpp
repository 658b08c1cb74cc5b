#include "io/formats/colour_space.h"

#include <fmt/core.h>
#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

std::string_view png_chunk_named(const Annotations& annotations, std::string_view name) {
    const auto found = std::ranges::find(annotations.png_chunks, name, &PngChunk::name);
    return found == annotations.png_chunks.end() ? std::string_view() : found->data;
}

/// cICP's four bytes are code points of ITU-T H.273: primaries, transfer, matrix, and whether the range is full.
/// Returns nothing where they leave the curve open.
std::optional<ColourSpace> space_of_code_points(std::string_view codes) {
    constexpr TransferCurve bt709{1 / 0.45, 0.099, 0.081, 1 / 4.5}, smpte240{1 / 0.45, 0.1115, 0.0912, 1 / 4.0};
    static const std::map<std::uint64_t, TransferCurve> curves = {
        {1, bt709},  {4, {2.2, 0, 0}}, {5, {2.8, 0, 0}},      {6, bt709},  {7, smpte240}, {8, {1, 0, 0}},
        {11, bt709}, {12, bt709},      {13, TransferCurve{}}, {14, bt709}, {15, bt709},   {17, {2.6, 0, 0}}};
    constexpr Primaries smpte170 = {0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070};
    static const std::map<std::uint64_t, Primaries> primaries = {
        {1, srgb_primaries},
        {2, srgb_primaries},                                        // Unspecified.
        {4, {0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08}},    // NTSC.
        {5, {0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06}},  // PAL.
        {6, smpte170},
        {7, smpte170},
        {9, {0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046}},    // BT.2020.
        {11, {0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}},     // DCI P3.
        {12, {0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}}};  // Display P3.
    constexpr std::uint64_t unspecified = 2, pq = 16, hlg = 18;
    const std::uint64_t gamut = integer_at(codes, 0, 1), transfer = integer_at(codes, 1, 1);
    if (codes.size() != 4 || transfer == 0 || transfer == unspecified) {
        return std::nullopt;
    }
    if (transfer == pq || transfer == hlg) {
        return ColourSpace{.unsupported = transfer == pq ? "the HDR curve PQ" : "the HDR curve HLG"};
    }
    if (!curves.contains(transfer) || !primaries.contains(gamut)) {
        return ColourSpace{.unsupported = fmt::format("cICP's primaries {} and transfer {}", gamut, transfer)};
    }
    return codes[3] == 0 ? ColourSpace{.unsupported = "the narrow range of video"}
                         : ColourSpace{.curve = curves.at(transfer), .primaries = primaries.at(gamut)};
}

/// The light of a ramp of greys, by a transform to XYZ. Nothing if Little CMS cannot use the profile.
std::optional<ToneSamples> greys_of(const ColourProfile& profile) {
    const ColourTransform transform =
        transform_between(profile, cmsGetColorSpace(profile.get()) == cmsSigGrayData ? TYPE_GRAY_FLT : TYPE_RGB_FLT,
                          owned_profile(cmsCreateXYZProfile()), TYPE_XYZ_FLT, INTENT_RELATIVE_COLORIMETRIC);
    if (!transform) {
        return std::nullopt;
    }
    ToneSamples samples{};
    for (std::size_t level = 0; level < samples.size(); ++level) {
        std::array<float, 3> grey{}, light{};
        grey.fill(static_cast<float>(level) / 255);
        cmsDoTransform(transform.get(), grey.data(), light.data(), 1);
        samples.at(level) = light[1];
    }
    return samples;
}

/// Null unless it is for grey or RGB and has the tags that say what its samples mean.
ColourProfile usable_profile(const std::string& bytes) {
    const ColourProfile profile =
        bytes.empty() ? nullptr : owned_profile(cmsOpenProfileFromMem(bytes.data(), bytes.size()));
    const bool has_picture_space = profile && (cmsGetColorSpace(profile.get()) == cmsSigGrayData ||
                                               cmsGetColorSpace(profile.get()) == cmsSigRgbData);
    return has_picture_space && !tone_curves_of(profile).empty() ? profile : nullptr;
}

/// Since ICC 4.4 a profile may carry the same code points as PNG's cICP, after a type's header of 8 bytes.
std::string hdr_coding_of(const ColourProfile& profile) {
    constexpr cmsUInt32Number cicp_signature = 0x63696370;
    std::string tag(12, '\0');
    cmsReadRawTag(profile.get(), static_cast<cmsTagSignature>(cicp_signature), tag.data(), tag.size());
    const std::optional<ColourSpace> space = space_of_code_points(slice(tag, 8));
    return space && contains(space->unsupported, "HDR") ? space->unsupported : "";
}

/// Both chunks count in 100,000ths. Programs write a gamma of 0.45455 when they mean sRGB, with its primaries or none.
ColourSpace space_of_png_chunks(std::string_view gamma, std::string_view chromaticities) {
    ColourSpace space;
    Primaries stated{};
    bool is_sound = chromaticities.size() == 4 * stated.size(), differs = false;
    for (std::size_t index = 0; index < stated.size(); ++index) {
        stated.at(index) = static_cast<double>(integer_at(chromaticities, 4 * index, 4)) / 1e5;
        is_sound &= stated.at(index) <= 1 && (index > 1 || stated.at(index) > 0);
        differs |= std::abs(stated.at(index) - srgb_primaries.at(index)) > 0.001;
    }
    if (is_sound && differs) {
        space.primaries = stated;
    }
    const double exponent = static_cast<double>(integer_at(gamma, 0, 4)) / 1e5;
    if (exponent > 0 && (std::abs(exponent - 0.45455) > 0.0001 || space.primaries != srgb_primaries)) {
        space.curve = {1 / exponent, 0, 0};
    }
    return space;
}

/// Cameras embed no profile, and name Adobe RGB by the interoperability index "R03". An editor that converts the
/// picture to sRGB may leave that index, but sets the colour space tag.
bool exif_says_adobe_rgb(std::string_view exif) {
    constexpr int index_tag = 1, srgb_code = 1;
    return std::ranges::any_of(exif_directory(exif).children, [](const Directory& camera) {
        return camera.integer(EXIFTAG_COLORSPACE) != srgb_code &&
               std::ranges::any_of(camera.children, [](const Directory& child) {
                   return child.tag == TIFFTAG_INTEROPERABILITYIFD && child.text(index_tag) == "R03";
               });
    });
}

ColourSpace space_without_code_points(const Annotations& annotations) {
    if (const ColourProfile profile = usable_profile(annotations.icc_profile)) {
        return {.profile = profile, .unsupported = hdr_coding_of(profile)};
    }
    if (!png_chunk_named(annotations, "sRGB").empty()) {
        return {};
    }
    const std::string_view gamma = png_chunk_named(annotations, "gAMA");
    const std::string_view chromaticities = png_chunk_named(annotations, "cHRM");
    if (gamma.empty() && chromaticities.empty() && exif_says_adobe_rgb(annotations.exif)) {
        return {.curve = {563.0 / 256, 0, 0}, .primaries = {0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06}};
    }
    return space_of_png_chunks(gamma, chromaticities);
}

}  // namespace

ColourSpace ColourSpace::of(const Annotations& annotations) {
    const std::optional<ColourSpace> coded = space_of_code_points(png_chunk_named(annotations, "cICP"));
    if (coded && coded->unsupported.empty()) {
        return *coded;
    }
    ColourSpace space = space_without_code_points(annotations);
    if (coded) {
        space.unsupported = coded->unsupported;
    }
    return space;
}

double light_of(const TransferCurve& curve, double level) {
    return level < curve.knee ? curve.slope * level
                              : std::pow((level + curve.offset) / (1 + curve.offset), curve.gamma);
}

std::vector<ToneSamples> tone_curves_of(const ColourProfile& profile) {
    if (!is_matrix_profile(profile)) {
        const std::optional<ToneSamples> greys = greys_of(profile);
        return greys ? std::vector{*greys} : std::vector<ToneSamples>();
    }
    const std::vector tags = cmsGetColorSpace(profile.get()) == cmsSigGrayData
                                 ? std::vector{cmsSigGrayTRCTag}
                                 : std::vector{cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
    std::vector<ToneSamples> curves;
    for (const cmsTagSignature tag : tags) {
        const auto* const curve = static_cast<const cmsToneCurve*>(cmsReadTag(profile.get(), tag));
        if (curve == nullptr) {
            return {};
        }
        ToneSamples& samples = curves.emplace_back();
        for (std::size_t level = 0; level < samples.size(); ++level) {
            samples.at(level) = cmsEvalToneCurveFloat(curve, static_cast<float>(level) / 255);
        }
    }
    return curves;
}

bool is_srgb_curve(const ToneSamples& samples) {
    for (int level = 0; level < std::ssize(samples); ++level) {
        const double light = samples.at(level);
        if (!(light > light_of({}, (level - 1) / 255.0) && light < light_of({}, (level + 1) / 255.0))) {
            return false;
        }
    }
    return true;
}

bool is_matrix_profile(const ColourProfile& profile) {
    // Where a profile has tables too, these are what colour management uses.
    return cmsIsMatrixShaper(profile.get()) != 0 && cmsGetPCS(profile.get()) == cmsSigXYZData &&
           cmsIsCLUT(profile.get(), INTENT_PERCEPTUAL, LCMS_USED_AS_INPUT) == 0;
}

ColourProfile owned_profile(void* handle) {
    return handle != nullptr ? ColourProfile(handle, cmsCloseProfile) : nullptr;
}

ColourTransform transform_between(const ColourProfile& from, unsigned from_type, const ColourProfile& to,
                                  unsigned to_type, unsigned intent, unsigned flags) {
    void* const handle =
        from && to ? cmsCreateTransform(from.get(), from_type, to.get(), to_type, intent, flags) : nullptr;
    return handle != nullptr ? ColourTransform(handle, cmsDeleteTransform) : nullptr;
}

}  // namespace halation::io
