// Little CMS is fast and exact for 8-bit RGB. For 16 bits it would interpolate in a coarse table, which is off by
// several 8-bit levels in dark and in saturated colours, so all else goes through its floats.
#include "io/formats/srgb_converter.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/types.h"

namespace halation::io {
namespace {

ColourProfile profile_for(const ColourSpace& space) {
    if (space.profile) {
        return space.profile;
    }
    // ICC's parametric curve of type 4 is (a * v + b)^gamma from d on, and c * v below.
    const auto& [gamma, offset, knee, slope] = space.curve;
    const std::array parameters = {gamma, 1 / (1 + offset), offset / (1 + offset), slope, knee};
    const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
        cmsBuildParametricToneCurve(nullptr, 4, parameters.data()), cmsFreeToneCurve);
    const Primaries& xy = space.primaries;
    const cmsCIExyY white_point{xy[0], xy[1], 1};
    const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
    const std::array curves = {curve.get(), curve.get(), curve.get()};
    return curve ? owned_profile(cmsCreateRGBProfile(&white_point, &primaries, curves.data())) : nullptr;
}

/// The many sRGB profiles differ in the fourth decimal of their primaries, by how these were adapted to D50.
bool has_primaries_of(const ColourProfile& profile, const ColourProfile& other) {
    return std::ranges::all_of(
        std::array{cmsSigRedColorantTag, cmsSigGreenColorantTag, cmsSigBlueColorantTag}, [&](cmsTagSignature tag) {
            const auto* a = static_cast<const cmsCIEXYZ*>(cmsReadTag(profile.get(), tag));
            const auto* b = static_cast<const cmsCIEXYZ*>(cmsReadTag(other.get(), tag));
            return a != nullptr && b != nullptr && std::hypot(a->X - b->X, a->Y - b->Y, a->Z - b->Z) < 0.002;
        });
}

/// Rounds and saturates an integer. A valid result that would equal the marker of missing samples moves by 1.
template <typename Sample>
Sample stored_colour(double value, const std::optional<double>& nodata) {
    if constexpr (std::is_integral_v<Sample>) {
        constexpr double most = std::numeric_limits<Sample>::max();
        value = value > 0 ? std::min(std::round(value), most) : 0;
        if (value == nodata) {
            value += value < most ? 1 : -1;
        }
    }
    return static_cast<Sample>(value);
}

template <typename Sample>
bool is_missing_colour(Sample sample, const std::optional<double>& nodata) {
    if constexpr (std::is_integral_v<Sample>) {
        return sample == nodata;
    } else {
        return !std::isfinite(sample) || (nodata && sample == static_cast<Sample>(*nodata));
    }
}

/// The transform takes floats from 0 to 1. Without one, the samples are only inverted.
template <typename Sample>
void convert_as_floats(const ColourTransform& transform, const SrgbConverter::Layout& layout, Sample* pixels,
                       int count) {
    const std::size_t colours = layout.colours, samples = colours * count;
    const auto sample_at = [&](std::size_t index) -> Sample& {
        return pixels[index / colours * layout.channels + index % colours];
    };
    const cmsUInt32Number type = transform ? cmsGetTransformInputFormat(transform.get()) : TYPE_GRAY_FLT;
    const bool is_by_channel = colours == 1 || type == TYPE_GRAY_FLT;
    // By channel, a sample fills all of the profile's channels, and its result is the green of the grey that comes out.
    const std::size_t from_step = is_by_channel ? T_CHANNELS(type) : 1, to_step = is_by_channel ? 3 : 1;
    std::vector<float> from(samples * from_step), to(samples * to_step);
    for (std::size_t index = 0; index < samples; ++index) {
        double level = sample_at(index) / layout.white;
        // A marker such as -9999 must not spoil the pixel's other colours.
        if (is_missing_colour(sample_at(index), layout.nodata)) {
            level = level > 0 ? std::min(level, 1.0) : 0;
        }
        std::fill_n(&from[index * from_step], from_step, static_cast<float>(layout.is_inverted ? 1 - level : level));
    }
    if (transform) {
        cmsDoTransform(transform.get(), from.data(), to.data(), to.size() / 3);
    }
    for (std::size_t index = 0; index < samples; ++index) {
        if (Sample& sample = sample_at(index); !is_missing_colour(sample, layout.nodata)) {
            const float level = transform ? to[index * to_step + to_step / 2] : from[index * from_step];
            sample = stored_colour<Sample>(level * layout.white, layout.nodata);
        }
    }
}

/// For colours that are converted by channel: looks them up in a table of the results for all values.
template <typename Sample>
auto by_table(const ColourTransform& transform, const SrgbConverter::Layout& layout) {
    std::vector<Sample> table(std::size_t{std::numeric_limits<Sample>::max()} + 1);
    std::iota(table.begin(), table.end(), Sample{0});
    SrgbConverter::Layout greys = layout;
    greys.channels = greys.colours = 1;
    convert_as_floats(transform, greys, table.data(), static_cast<int>(table.size()));
    return [table, layout](void* pixels, int count) {
        auto* pixel = static_cast<Sample*>(pixels);
        for (int x = 0; x < count; ++x, pixel += layout.channels) {
            std::transform(pixel, pixel + layout.colours, pixel, [&](Sample sample) { return table[sample]; });
        }
    };
}

/// Empty if the profile is null or does not fit the type.
RowToSrgb row_to_srgb(const ColourProfile& from, cmsUInt32Number type, cmsUInt32Number flags) {
    const ColourTransform transform =
        transform_between(from, type, owned_profile(cmsCreate_sRGBProfile()), TYPE_RGB_16, INTENT_PERCEPTUAL, flags);
    const auto convert = [transform](const std::uint16_t* row, std::span<std::uint16_t> rgb) {
        cmsDoTransform(transform.get(), row, rgb.data(), rgb.size() / 3);
    };
    return transform ? convert : RowToSrgb();
}

}  // namespace

SrgbConverter::SrgbConverter(const ColourSpace& space, const Layout& layout) {
    const bool is_plain_srgb = !space.profile && space.curve == TransferCurve{} && space.primaries == srgb_primaries;
    const ColourProfile from = is_plain_srgb ? nullptr : profile_for(space);
    const ColourProfile to = from ? owned_profile(cmsCreate_sRGBProfile()) : nullptr;
    const bool has_grey_profile = from && cmsGetColorSpace(from.get()) == cmsSigGrayData;
    // Where either the page or the profile is grey, each colour is converted as a grey of its own.
    const bool is_by_channel = layout.colours == 1 || has_grey_profile;
    const bool is_srgb = !to || (is_matrix_profile(from) && std::ranges::all_of(tone_curves_of(from), is_srgb_curve) &&
                                 (is_by_channel || has_primaries_of(from, to)));
    const bool takes_bytes = layout.type == SampleType::u8 && !is_by_channel && layout.channels <= 4 &&
                             !layout.nodata && !layout.is_inverted && layout.white == 255;
    // Little CMS steps over the fourth channel.
    const cmsUInt32Number bytes = layout.channels == 4 ? TYPE_RGBA_8 : TYPE_RGB_8;
    const cmsUInt32Number floats = has_grey_profile ? TYPE_GRAY_FLT : TYPE_RGB_FLT;
    const ColourTransform transform =
        is_srgb ? nullptr
                : transform_between(from, takes_bytes ? bytes : floats, to, takes_bytes ? bytes : TYPE_RGB_FLT,
                                    INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE);
    if (!transform && !layout.is_inverted) {
        return;
    }
    if (takes_bytes) {
        convert_ = [transform](void* pixels, int count) { cmsDoTransform(transform.get(), pixels, pixels, count); };
    } else if (is_by_channel && layout.type == SampleType::u8) {
        convert_ = by_table<std::uint8_t>(transform, layout);
    } else if (is_by_channel && layout.type == SampleType::u16) {
        convert_ = by_table<std::uint16_t>(transform, layout);
    } else {
        convert_ = [transform, layout](void* pixels, int count) {
            with_sample_type(layout.type, [&]<typename Sample>(Sample) {
                convert_as_floats(transform, layout, static_cast<Sample*>(pixels), count);
            });
        };
    }
}

void SrgbConverter::convert(void* pixels, int count) const {
    if (convert_) {
        convert_(pixels, count);
    }
}

RowToSrgb cmyk_to_srgb(Reader& reader) {
    const std::string profile = std::exchange(reader.header.annotations.icc_profile, {});
    RowToSrgb convert =
        row_to_srgb(profile.empty() ? nullptr : owned_profile(cmsOpenProfileFromMem(profile.data(), profile.size())),
                    TYPE_CMYK_16, 0);
    reader.notes.emplace_back(convert ? "CMYK was converted to sRGB with its profile"
                              : profile.empty()
                                  ? "CMYK without a profile was converted to RGB, so colours are approximate"
                                  : "CMYK was converted to RGB without its profile, which cannot be used");
    reader.losses.emplace_back("CMYK inks");
    return convert;
}

RowToSrgb lab_to_srgb() {
    // The optimiser would interpolate in a coarse table, which is off by several levels in saturated colours.
    RowToSrgb convert = row_to_srgb(owned_profile(cmsCreateLab4Profile(nullptr)), TYPE_Lab_16, cmsFLAGS_NOOPTIMIZE);
    return convert ? convert : throw std::bad_alloc();
}

}  // namespace halation::io
