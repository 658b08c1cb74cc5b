// Little CMS is fast and exact for 8-bit RGB. For 16 bits it would interpolate in a coarse table, which is off by
// several 8-bit levels in dark and in saturated colours, so all else goes through its floats.
#include "io/formats/srgb_converter.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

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

template <typename Sample>
void look_up_colours(const std::vector<std::uint16_t>& table, const SrgbConverter::Layout& layout, Sample* pixel,
                     int count) {
    for (int x = 0; x < count; ++x, pixel += layout.channels) {
        std::transform(pixel, pixel + layout.colours, pixel, [&](Sample sample) { return table[sample]; });
    }
}

}  // namespace

SrgbConverter::SrgbConverter(const ColourSpace& space, const Layout& layout) : layout_(layout) {
    const bool is_plain_srgb = !space.profile && space.curve == TransferCurve{} && space.primaries == srgb_primaries;
    const ColourProfile from = is_plain_srgb ? nullptr : profile_for(space);
    const ColourProfile to = from ? owned_profile(cmsCreate_sRGBProfile()) : nullptr;
    profile_channels_ = from && cmsGetColorSpace(from.get()) == cmsSigGrayData ? 1 : 3;
    is_by_channel_ = layout.colours == 1 || profile_channels_ == 1;
    const auto is_srgb = [&] {
        return is_matrix_profile(from) && std::ranges::all_of(tone_curves_of(from), is_srgb_curve) &&
               (is_by_channel_ || has_primaries_of(from, to));
    };
    if (to && !is_srgb()) {
        takes_bytes_ = layout.type == SampleType::u8 && !is_by_channel_ && layout.channels <= 4 && !layout.nodata &&
                       !layout.is_inverted && layout.white == 255;
        const cmsUInt32Number bytes = layout.channels == 4 ? TYPE_RGBA_8 : TYPE_RGB_8;
        const cmsUInt32Number floats = profile_channels_ == 1 ? TYPE_GRAY_FLT : TYPE_RGB_FLT;
        if (cmsHTRANSFORM transform =
                cmsCreateTransform(from.get(), takes_bytes_ ? bytes : floats, to.get(),
                                   takes_bytes_ ? bytes : TYPE_RGB_FLT, INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE)) {
            transform_ = std::shared_ptr<void>(transform, cmsDeleteTransform);
        }
    }
    if (changes_samples() && is_by_channel_ && layout.type == SampleType::u8) {
        make_table<std::uint8_t>();
    } else if (changes_samples() && is_by_channel_ && layout.type == SampleType::u16) {
        make_table<std::uint16_t>();
    }
}

template <typename Sample>
void SrgbConverter::make_table() {
    std::vector<Sample> levels(std::size_t{std::numeric_limits<Sample>::max()} + 1);
    std::iota(levels.begin(), levels.end(), Sample{0});
    convert_as_floats(levels.data(), static_cast<int>(levels.size()), 1);
    table_.assign(levels.begin(), levels.end());
}

void SrgbConverter::convert(void* pixels, int count) const {
    if (!changes_samples()) {
        return;
    }
    if (takes_bytes_) {
        // Little CMS steps over the fourth channel.
        cmsDoTransform(transform_.get(), pixels, pixels, count);
    } else if (table_.empty()) {
        with_sample_type(layout_.type, [&]<typename Sample>(Sample) {
            convert_as_floats(static_cast<Sample*>(pixels), count, layout_.channels);
        });
    } else if (layout_.type == SampleType::u8) {
        look_up_colours(table_, layout_, static_cast<std::uint8_t*>(pixels), count);
    } else {
        look_up_colours(table_, layout_, static_cast<std::uint16_t*>(pixels), count);
    }
}

template <typename Sample>
void SrgbConverter::convert_as_floats(Sample* pixels, int count, int channels) const {
    const std::size_t colours = std::min(layout_.colours, channels), samples = colours * count;
    const auto sample_at = [&](std::size_t index) -> Sample& {
        return pixels[index / colours * channels + index % colours];
    };
    // By channel, a sample fills all of the profile's channels, and its result is the green of the grey that comes out.
    const std::size_t from_step = is_by_channel_ ? profile_channels_ : 1, to_step = is_by_channel_ ? 3 : 1;
    std::vector<float> from(samples * from_step), to(samples * to_step);
    for (std::size_t index = 0; index < samples; ++index) {
        double level = sample_at(index) / layout_.white;
        // A marker such as -9999 must not spoil the pixel's other colours.
        if (is_missing_colour(sample_at(index), layout_.nodata)) {
            level = level > 0 ? std::min(level, 1.0) : 0;
        }
        std::fill_n(&from[index * from_step], from_step, static_cast<float>(layout_.is_inverted ? 1 - level : level));
    }
    if (transform_) {
        cmsDoTransform(transform_.get(), from.data(), to.data(), to.size() / 3);
    }
    for (std::size_t index = 0; index < samples; ++index) {
        if (Sample& sample = sample_at(index); !is_missing_colour(sample, layout_.nodata)) {
            const float level = transform_ ? to[index * to_step + to_step / 2] : from[index * from_step];
            sample = stored_colour<Sample>(level * layout_.white, layout_.nodata);
        }
    }
}

}  // namespace halation::io
