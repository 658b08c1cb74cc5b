#pragma once

#include <webp/mux_types.h>

#include <array>
#include <string>
#include <utility>

#include "io/metadata/annotations.h"

/// What WebP's reader and writer share.
namespace halation::io {

/// The deleter of one of libwebp's handles.
template <auto release>
struct WebpRelease {
    void operator()(auto* handle) const { release(handle); }
};

/// The chunks of metadata, and where each is kept.
inline constexpr std::array<std::pair<const char*, std::string Annotations::*>, 3> webp_metadata_chunks = {
    {{"ICCP", &Annotations::icc_profile}, {"EXIF", &Annotations::exif}, {"XMP ", &Annotations::xmp}}};

[[nodiscard]] inline WebPData webp_data_of(const std::string& bytes) {
    return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

}  // namespace halation::io
