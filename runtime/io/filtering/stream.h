#pragma once

#include <map>
#include <span>

#include "halation/filter.h"
#include "io/formats/codec.h"

namespace halation::io {

/// Milliseconds that each part was busy. They overlap.
struct StreamTimes {
    double read_ms = 0;
    double write_ms = 0;
    Report filter = {};

    void add(const StreamTimes& more);
};

/// Decodes, filters and encodes in bands: while one is filtered, the next is read and the one before is written.
/// `readers` has `in` and the further images, and is empty where the filter reads no image.
StreamTimes stream(std::span<Reader* const> readers, const Filter& filter,
                   const std::function<void(ConstImageView)>& write, int threads, std::size_t band_bytes);

/// Takes one volume through a filter, a slab of planes at a time. It holds a slab of the result, and the planes that
/// this is made from.
class VolumeStream {
public:
    /// Fills a plane of the input, and returns its header.
    using ReadPlane = std::function<Header(int z, ImageView plane)>;

    /// A slab has about `slab_bytes`, or more where the filter's windows are deep.
    VolumeStream(Filter filter, const Shape& input, ReadPlane read, std::size_t slab_bytes);

    struct Plane {
        /// Valid until the next call.
        ConstImageView result;
        Header input;
        StreamTimes times;
    };
    /// Each plane is asked for once, from front to back.
    [[nodiscard]] Plane plane(int z);

private:
    void hold(Rows planes);

    Filter filter_;
    Shape input_shape_;
    ReadPlane read_;
    int slab_planes_;
    Rows held_, made_;
    std::vector<std::byte> input_, output_;
    /// Of the planes that have been read, until they are asked for.
    std::map<int, Header> headers_;
};

}  // namespace halation::io
