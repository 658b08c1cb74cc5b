#pragma once

#include <string>
#include <vector>

#include "io/metadata/annotations.h"

/// The application and comment segments of a JPEG file.
namespace halation::io {

struct JpegSegment {
    int marker = 0;  ///< Its second byte.
    std::string data;
};

/// What a Multi-Picture index says follows the first picture.
enum class JpegCompanions { none, previews, pictures };

JpegCompanions read_jpeg_segments(const std::vector<JpegSegment>& segments, Annotations& annotations);
/// Takes out of `annotations` what the segments hold.
[[nodiscard]] std::vector<JpegSegment> take_jpeg_segments(Annotations& annotations);

}  // namespace halation::io
