#include "halation/image.h"

#include <fmt/core.h>

#include <new>

#include "core/limits.h"
#include "halation/error.h"

namespace halation {

Image::Image(const Shape& shape) : shape_(shape) {
    check_shape(shape);
    static constexpr std::align_val_t cache_line{64};
    const std::size_t bytes = shape.row_bytes() * static_cast<std::size_t>(shape.height);
    void* pixels = ::operator new(bytes, cache_line, std::nothrow);
    if (pixels == nullptr) {
        throw Error(Error::Kind::data, fmt::format("out of memory for an image of {}x{} pixels ({} MiB)", shape.width,
                                                   shape.height, (bytes >> 20U) + 1));
    }
    pixels_.reset(pixels, [](void* block) { ::operator delete(block, cache_line); });
}

}  // namespace halation
