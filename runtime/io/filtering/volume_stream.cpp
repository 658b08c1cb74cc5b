#include "io/filtering/volume_stream.h"

#include <cstring>

#include "core/stopwatch.h"
#include "core/views.h"
#include "steps/geometry.h"

namespace halation::io {
namespace {

ArrayView slab_in(std::vector<std::byte>& memory, const Shape& shape, Rows planes) {
    return {memory.data(), shape.type, "zyxc", {planes.count, shape.height, shape.width, shape.channels}};
}

}  // namespace

VolumeStream::VolumeStream(Filter filter, const Shape& input, ReadPlane read, std::size_t slab_bytes)
    : filter_(std::move(filter)),
      input_shape_(input),
      read_(std::move(read)),
      slab_planes_(std::max(filter_.slab_planes(), static_cast<int>(slab_bytes / bytes_of(input)))) {}

void VolumeStream::hold(Rows planes) {
    const std::size_t bytes = bytes_of(input_shape_);
    const int kept = planes.first < held_.first ? 0 : std::clamp(held_.end() - planes.first, 0, planes.count);
    if (kept > 0) {
        std::memmove(input_.data(), &input_[(planes.first - held_.first) * bytes], kept * bytes);
    }
    input_.resize(planes.count * bytes);
    for (int z = planes.first + kept; z < planes.end(); ++z) {
        headers_.try_emplace(z, read_(z, {&input_[(z - planes.first) * bytes], input_shape_}));
    }
    held_ = planes;
}

VolumeStream::Plane VolumeStream::plane(int z) {
    const Shape shape = filter_.output_shape();
    StreamTimes times{.filter = {.backend = filter_.backend()}};
    if (z >= made_.end()) {
        made_ = {z, std::min(slab_planes_, filter_.output_meaning().depth.value_or(1) - z)};
        const Stopwatch reading_time;
        hold(hull(filter_.input_planes(made_), made_));
        times.read_ms = reading_time.milliseconds();
        output_.resize(made_.count * bytes_of(shape));
        times.filter =
            filter_.run_slab(slab_in(input_, input_shape_, held_), held_.first, slab_in(output_, shape, made_), z);
    }
    return {{&output_[(z - made_.first) * bytes_of(shape)], shape}, std::move(headers_.extract(z).mapped()), times};
}

}  // namespace halation::io
