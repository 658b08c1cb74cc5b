#include "io/formats/colour.h"

#include <lcms2.h>

#include <new>

namespace halation::io {
namespace {

/// Closes `profile`. Null if that is null or does not fit the layout.
std::shared_ptr<void> transform_to_srgb(cmsHPROFILE profile, cmsUInt32Number layout, cmsUInt32Number flags) {
    using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
    const Profile from(profile, cmsCloseProfile), to(cmsCreate_sRGBProfile(), cmsCloseProfile);
    cmsHTRANSFORM transform =
        from && to ? cmsCreateTransform(from.get(), layout, to.get(), TYPE_RGB_16, INTENT_PERCEPTUAL, flags) : nullptr;
    return transform != nullptr ? std::shared_ptr<void>(transform, cmsDeleteTransform) : nullptr;
}

}  // namespace

std::optional<ColourConverter> ColourConverter::for_cmyk(std::string& profile, std::vector<std::string>& notes) {
    ColourConverter converter;
    if (!profile.empty()) {
        converter.transform_ =
            transform_to_srgb(cmsOpenProfileFromMem(profile.data(), profile.size()), TYPE_CMYK_16, 0);
    }
    notes.emplace_back(converter.transform_ ? "CMYK was converted to sRGB with its profile"
                       : profile.empty()    ? "CMYK without a profile was converted to RGB, so colours are approximate"
                                            : "CMYK was converted to RGB without its profile, which cannot be used");
    profile.clear();
    return converter.transform_ ? std::optional(converter) : std::nullopt;
}

ColourConverter ColourConverter::for_lab() {
    ColourConverter converter;
    // The optimiser would interpolate in a coarse table, which is off by several levels in saturated colours.
    converter.transform_ = transform_to_srgb(cmsCreateLab4Profile(nullptr), TYPE_Lab_16, cmsFLAGS_NOOPTIMIZE);
    if (!converter.transform_) {
        throw std::bad_alloc();
    }
    return converter;
}

void ColourConverter::convert(const std::uint16_t* from, std::span<std::uint16_t> rgb) const {
    cmsDoTransform(transform_.get(), from, rgb.data(), rgb.size() / 3);
}

}  // namespace halation::io
