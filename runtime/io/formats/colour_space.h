#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "halation/pipeline.h"
#include "io/metadata/annotations.h"

/// What a file says about the colours that its samples stand for.
namespace halation::io {

/// Little CMS's handles. They may be null.
using ColourProfile = std::shared_ptr<void>;
using ColourTransform = std::shared_ptr<void>;

/// The chromaticities x and y of white, red, green and blue.
using Primaries = std::array<double, 8>;
inline constexpr Primaries srgb_primaries = {0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};

struct ColourSpace {
    /// An ICC profile for grey or RGB. If there is one, the curve and the primaries are not used.
    ColourProfile profile = {};
    TransferCurve curve = {};
    Primaries primaries = srgb_primaries;
    /// A coding that is declared but that no `TransferCurve` describes, such as "PQ", or "". The other members then
    /// hold the file's fallback for programs that do not know it.
    std::string unsupported = {};

    /// From the first of these that is there and usable: PNG's cICP chunk, the ICC profile, PNG's sRGB chunk, its gAMA
    /// and cHRM chunks, and EXIF's mark for Adobe RGB. Without any it is sRGB.
    [[nodiscard]] static ColourSpace of(const Annotations& annotations);
};

/// A tone curve as the light, from 0 to 1, for each of the levels 0/255 to 255/255.
using ToneSamples = std::array<double, 256>;

/// The light that a level from 0 to 1 encodes.
[[nodiscard]] double light_of(const TransferCurve& curve, double level);
/// One for each of the profile's channels. A profile that is made of tables has only one, which is that of its greys.
[[nodiscard]] std::vector<ToneSamples> tone_curves_of(const ColourProfile& profile);
/// To within an 8-bit level, since small profiles hold the curve as a table of 20 to 40 entries.
[[nodiscard]] bool is_srgb_curve(const ToneSamples& samples);
/// Whether the profile is a curve for each channel and, for RGB, a matrix.
[[nodiscard]] bool is_matrix_profile(const ColourProfile& profile);
/// Takes ownership of one of Little CMS's handles.
[[nodiscard]] ColourProfile owned_profile(void* handle);
/// Null if a profile is null or does not fit its pixels. The numbers are Little CMS's `TYPE_`, `INTENT_` and
/// `cmsFLAGS_`.
[[nodiscard]] ColourTransform transform_between(const ColourProfile& from, unsigned from_type, const ColourProfile& to,
                                                unsigned to_type, unsigned intent, unsigned flags = 0);

}  // namespace halation::io
