#include "core/limits.h"

#include <fmt/core.h>

#include "halation/error.h"

namespace halation {

void check_size(std::int64_t width, std::int64_t height, std::int64_t channels) {
    const auto refuse = [&](const std::string& cause) {
        return Error(Error::Kind::data, fmt::format("an image of {}x{} pixels {}", width, height, cause));
    };
    if (width < 1 || height < 1) {
        throw refuse("is empty");
    }
    if (width > max_image_side || height > max_image_side) {
        throw refuse(fmt::format("is past the limit of {} pixels a side", max_image_side));
    }
    if (width * height > max_pixels) {
        throw refuse("is past the limit of 2^32 pixels");
    }
    if (channels < 1 || channels > max_channels) {
        throw Error(Error::Kind::data,
                    fmt::format("the image has {} channels; the limit is 1 to {}", channels, max_channels));
    }
}

}  // namespace halation
