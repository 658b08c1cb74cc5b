#include "io/filtering/stream.h"

#include <algorithm>

#include "core/stopwatch.h"
#include "core/threads.h"
#include "core/views.h"
#include "steps/geometry.h"

namespace halation::io {
namespace {

struct Band {
    Rows output;
    Rows input;
};

/// Each band's input starts and ends no earlier than that of the band before.
std::vector<Band> plan_bands(const Filter& filter, const Shape& input, std::size_t band_bytes) {
    const int height = filter.output_shape().height;
    const std::size_t row_bytes =
        std::max(filter.output_shape().row_bytes(),
                 input.row_bytes() * std::max(1, filter.input_rows({0, height}).count / height));
    const int least = filter.band_rows();
    const int rows =
        least * static_cast<int>(std::clamp<std::size_t>(band_bytes / (row_bytes * least), 1, height / least + 1));
    std::vector<Band> bands;
    for (int top = 0, end = 0; top < height; top += rows) {
        const Rows output{top, std::min(rows, height - top)};
        // Where only the input's size is used, its first row stands for what is read.
        const Rows asked = filter.input_rows(output), needed = asked.count > 0 ? asked : Rows{0, 1};
        end = std::max(end, needed.end());
        bands.push_back({output, {needed.first, end - needed.first}});
    }
    for (std::size_t index = bands.size() - 1; index-- > 0;) {
        Rows& own = bands[index].input;
        const int first = std::min(own.first, bands[index + 1].input.first);
        own = {first, own.end() - first};
    }
    return bands;
}

/// Rows that no band needs are decoded all the same, since a codec cannot jump, and damage in them must be found.
void pass_over(Reader& reader, int rows) {
    constexpr int rows_at_once = 16;
    if (rows <= 0) {
        return;
    }
    Shape shape = reader.header.shape;
    shape.height = std::min(rows, rows_at_once);
    Image dropped(shape);
    for (; rows > 0; rows -= rows_at_once) {
        reader.read(rows_of(dropped.view(), {0, std::min(rows, rows_at_once)}));
    }
}

/// Buffers that bands use in turn.
class BandBuffers {
public:
    BandBuffers(Shape shape, const std::vector<Band>& bands, Rows Band::*part, std::size_t count) {
        std::ranges::transform(bands, std::back_inserter(heights_),
                               [&](const Band& band) { return (band.*part).count; });
        shape.height = std::ranges::max(heights_);
        for (std::size_t turn = 0; turn < std::min(count, bands.size()); ++turn) {
            images_.emplace_back(shape);
        }
    }

    ImageView operator[](std::size_t band) {
        return rows_of(images_.at(band % images_.size()).view(), {0, heights_[band]});
    }

private:
    std::vector<int> heights_;
    std::vector<Image> images_;
};

ArrayView slab_in(std::vector<std::byte>& memory, const Shape& shape, Rows planes) {
    return {memory.data(), shape.type, "zyxc", {planes.count, shape.height, shape.width, shape.channels}};
}

}  // namespace

void StreamTimes::add(const StreamTimes& more) {
    read_ms += more.read_ms;
    write_ms += more.write_ms;
    for (const auto part :
         {&Report::total_ms, &Report::build_ms, &Report::upload_ms, &Report::kernel_ms, &Report::download_ms}) {
        filter.*part += more.filter.*part;
    }
    filter.backend = more.filter.backend;
    filter.threads = std::max(filter.threads, more.filter.threads);
}

StreamTimes stream(std::span<Reader* const> readers, const Filter& filter,
                   const std::function<void(ConstImageView)>& write, int threads, std::size_t band_bytes) {
    const Shape input_shape = readers.empty() ? Shape{1, 1} : readers.front()->header.shape;
    const std::vector<Band> bands = plan_bands(filter, input_shape, band_bytes);
    // Reading ahead takes a second buffer, which is too dear where tall windows make the bands huge.
    constexpr std::size_t most_bytes_ahead = std::size_t{48} << 20U;
    const bool reads_ahead = std::ranges::all_of(
        bands, [&](const Band& band) { return band.input.count * input_shape.row_bytes() <= most_bytes_ahead; });
    std::vector<BandBuffers> inputs;
    for (const Reader* reader : readers) {
        // An image of another height makes the filter take all of them whole, in one band.
        const Shape& shape = reader->header.shape;
        inputs.emplace_back(shape,
                            shape.height == input_shape.height ? bands : std::vector{Band{{}, {0, shape.height}}},
                            &Band::input, reads_ahead ? 2 : 1);
    }
    BandBuffers outputs(filter.output_shape(), bands, &Band::output, 2);
    StreamTimes times, filtering;

    const auto read_band = [&](std::size_t index) {
        const Stopwatch stopwatch;
        const Rows rows = bands[index].input;
        const int read_before = index == 0 ? 0 : bands[index - 1].input.end();
        const int kept = std::max(0, read_before - rows.first);
        for (std::size_t image = 0; image < readers.size(); ++image) {
            const ImageView band = inputs[image][index];
            if (kept > 0) {
                copy_rows(rows_of(inputs[image][index - 1], {rows.first - bands[index - 1].input.first, kept}), band);
            }
            Reader& reader = *readers[image];
            pass_over(reader, rows.first - read_before);
            if (kept < band.shape.height) {
                reader.read(rows_of(band, {kept, band.shape.height - kept}));
            }
            if (index + 1 == bands.size()) {
                pass_over(reader, reader.header.shape.height - rows.first - band.shape.height);
            }
        }
        times.read_ms += stopwatch.milliseconds();
    };
    const auto filter_band = [&](std::size_t index) {
        std::vector<ConstImageView> views;
        std::ranges::transform(inputs, std::back_inserter(views), [&](BandBuffers& each) { return each[index]; });
        filtering.add({.filter = filter.run_band_with(views, bands[index].input.first, outputs[index],
                                                      bands[index].output.first)});
    };
    const auto write_band = [&](std::size_t index) {
        const Stopwatch stopwatch;
        write(outputs[index]);
        times.write_ms += stopwatch.milliseconds();
    };

    // The codecs come first: they cannot be split, whereas a thread that is done can help with the filter.
    for (std::size_t turn = 0; turn < bands.size() + 2; ++turn) {
        parallel_for(3, bands.size() == 1 ? 1 : threads, [&](int task) {
            if (task == 0 && reads_ahead && turn < bands.size()) {
                read_band(turn);
            } else if (task == 1 && turn >= 2) {
                write_band(turn - 2);
            } else if (task == 2 && turn >= 1 && turn <= bands.size()) {
                if (!reads_ahead) {
                    read_band(turn - 1);
                }
                filter_band(turn - 1);
            }
        });
    }
    times.add(filtering);
    return times;
}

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
