#include "volumes/tiled_step.h"

#include <fmt/format.h>

#include <array>
#include <atomic>

#include "api/runners.h"
#include "core/limits.h"
#include "core/threads.h"
#include "volumes/tiling.h"

namespace halation::volumes {
namespace {

/// A tile, its copy and its result stay in a CPU's second cache. A device needs far more to be worth a launch.
constexpr double cpu_tile_samples = 1 << 15;
constexpr double device_tile_samples = 1 << 23;
/// Pipelines index a tile with 32 bits.
constexpr double most_tile_samples = 1 << 30;

int product(const Sides& sides, int first, int end) {
    return static_cast<int>(samples_in(std::span(sides).subspan(first, end - first)));
}

/// The offset of each cell of a window, in C order, where a step along an axis moves by that axis's `steps`.
Numbers offsets_of(const Sides& window_sides, const Sides& steps) {
    Numbers offsets = {0};
    for (std::size_t axis = 0; axis < steps.size(); ++axis) {
        Numbers longer;
        for (const double offset : offsets) {
            for (int cell = 0; cell < window_sides[axis]; ++cell) {
                longer.push_back(offset + 1.0 * cell * steps[axis]);
            }
        }
        offsets = std::move(longer);
    }
    return offsets;
}

}  // namespace

TiledStep::TiledStep(const VolumeStep& step, const std::vector<SampleType>& operand_types, const Sides& shape,
                     const Sides& largest, const Options& options)
    : border_value_(step.border_value), before_(step.before) {
    Sides least;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const int margin = margins_.emplace_back(step.sides[axis] - 1);
        borders_.push_back({shape[axis], margin > 0 ? step.border : Border::wrap});
        least.push_back(margin > 0 ? std::max(32, 4 * margin) : 1);
    }
    tile_ = tile_sides(largest, least, margins_,
                       options.backend == Backend::opencl ? device_tile_samples : cpu_tile_samples);
    std::ranges::transform(tile_, margins_, std::back_inserter(padded_), std::plus());
    const auto check_window = [&](bool fits) {
        if (!fits) {
            throw Error(Error::Kind::usage,
                        fmt::format("a window of {} is too large; use a smaller one", fmt::join(step.sides, "x")));
        }
    };
    check_window(samples_in(padded_) <= most_tile_samples);
    const FlatWindow flat = lay_out(step.sides);
    check_window(std::max(flat.window.width, flat.window.height) <= max_image_side);
    std::vector<Shape> inputs;
    for (const SampleType type : operand_types) {
        inputs.emplace_back(input_).type = type;
    }
    Options alone = options;
    alone.threads = 1;
    runner_ = make_runner(plan_on_images(step, inputs, flat), alone);
}

FlatWindow TiledStep::lay_out(const Sides& window_sides) {
    const int axes = static_cast<int>(tile_.size());
    // The axes after the window's last are a row if they are long enough, and else the channels of that axis's pixels.
    int inner = axes;
    while (inner > 0 && margins_[inner - 1] == 0) {
        --inner;
    }
    const bool is_pointwise = inner == 0;
    while (is_pointwise && inner + 1 < axes && product(tile_, inner + 1, axes) >= least_call_samples) {
        ++inner;
    }
    const bool has_channels = !is_pointwise && product(tile_, inner, axes) < least_call_samples;
    const int channels = has_channels ? product(tile_, inner, axes) : 1;
    first_column_axis_ = has_channels ? inner - 1 : inner;

    const int samples_across = product(tile_, first_column_axis_, axes);
    const bool looks_down = product(window_sides, 0, first_column_axis_) > 1;
    is_folded_ = looks_down
                     ? samples_across < least_call_samples / 4
                     : samples_across < least_call_samples || product(tile_, 0, first_column_axis_) < least_call_rows;
    first_column_axis_ = is_folded_ ? 0 : first_column_axis_;

    Sides column_steps(axes);
    Sides row_steps(axes);
    for (int axis = 0; axis < axes; ++axis) {
        if (axis < first_column_axis_) {
            row_steps[axis] = product(padded_, axis + 1, first_column_axis_);
            has_gaps_ = has_gaps_ || (margins_[axis] > 0 && product(tile_, 0, axis) > 1);
        } else {
            column_steps[axis] = product(padded_, axis + 1, axes) / channels;
        }
    }
    FlatWindow flat{
        {.border = Border::crop}, offsets_of(window_sides, column_steps), offsets_of(window_sides, row_steps)};
    const int margin_x = static_cast<int>(flat.columns.back());
    const int margin_y = static_cast<int>(flat.rows.back());
    flat.window.width = margin_x + 1;
    flat.window.height = margin_y + 1;

    const int width = product(padded_, first_column_axis_, axes) / channels;
    output_ = {width - margin_x, product(padded_, 0, first_column_axis_) - margin_y, channels};
    if (is_folded_) {
        const int least_width = std::max(8 * least_call_samples / channels, 4 * margin_x);
        output_.height = std::max(1, output_.width / least_width / least_call_rows) * least_call_rows;
        output_.width = divide_up(output_.width, output_.height);
    }
    input_ = {output_.width + margin_x, output_.height + margin_y, channels};
    row_samples_ = std::ptrdiff_t{is_folded_ ? output_.width : width} * channels;
    return flat;
}

Bounds TiledStep::needed(const Bounds& output) const {
    Bounds bounds(output.size());
    for (std::size_t axis = 0; axis < bounds.size(); ++axis) {
        const Span wanted{output[axis].first - before_[axis], output[axis].count + margins_[axis]};
        const auto [length, border] = borders_[axis];
        // A wrapped axis repeats, so earlier steps can as well make the samples past its ends as those at the far end.
        bounds[axis] = border == Border::wrap && wanted.count < length ? wanted : held(wanted, length, border);
    }
    return bounds;
}

Backend TiledStep::run(std::span<const Block> operands, const Block& output, int threads) const {
    std::atomic<Backend> ran;
    parallel_for(count_tiles(output.bounds, tile_), threads,
                 [&](int index) { ran = run_tile(operands, output, nth_tile(output.bounds, tile_, index)); });
    return ran;
}

Backend TiledStep::run_tile(std::span<const Block> operands, const Block& output, const Bounds& tile) const {
    Bounds wanted = tile;
    Bounds whole_tile = tile;
    bool is_inside = true;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
        wanted[axis] = {tile[axis].first - before_[axis], padded_[axis]};
        whole_tile[axis].count = tile_[axis];
        is_inside = is_inside && (borders_[axis].border == Border::wrap ||
                                  (wanted[axis].first >= 0 && wanted[axis].end() <= borders_[axis].length));
    }
    // The rows of a folded tile are equally long, so the last may end past the tile.
    const std::size_t spare_samples = is_folded_ ? static_cast<std::size_t>(output_.height) * output_.channels : 0;
    const auto image_of = [&](Shape shape, const Block& block, std::optional<std::ptrdiff_t> stride) {
        shape.type = block.type;
        return ImageView{block.data, shape,
                         stride.value_or(row_samples_ * static_cast<std::ptrdiff_t>(sample_bytes(block.type)))};
    };
    const auto in_place = [&](const Shape& shape, const Block& block,
                              const Bounds& bounds) -> std::optional<ImageView> {
        if (is_folded_ || !block.contains(bounds)) {
            return std::nullopt;
        }
        const Block part = block.part(bounds);
        const std::optional<std::ptrdiff_t> stride = part.row_stride(first_column_axis_);
        return stride ? std::optional(image_of(shape, part, stride)) : std::nullopt;
    };

    std::array<OwnedBlock, Interpreted::most_operands> copies;
    std::array<halation_view, Interpreted::most_operands> inputs;
    for (std::size_t index = 0; index < operands.size(); ++index) {
        std::optional<ImageView> image = is_inside ? in_place(input_, operands[index], wanted) : std::nullopt;
        if (!image) {
            copies.at(index) = OwnedBlock(operands[index].type, wanted, spare_samples);
            copy_with_border(operands[index], copies[index].block(), borders_, border_value_);
            image = image_of(input_, copies[index].block(), std::nullopt);
        }
        inputs.at(index) = view_of(*image);
    }
    const std::span<const halation_view> bands(inputs.data(), operands.size());
    if (const auto image = has_gaps_ || whole_tile != tile ? std::nullopt : in_place(output_, output, tile)) {
        return runner_->run(bands, view_of(*image)).backend;
    }
    // The result has the strides of the padded tile, but starts at the first output sample.
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
        wanted[axis].first = tile[axis].first;
    }
    const OwnedBlock result(output.type, wanted, spare_samples);
    const Backend ran = runner_->run(bands, view_of(image_of(output_, result.block(), std::nullopt))).backend;
    copy_with_border(result.block(), output.part(tile), std::vector<AxisBorder>(tile.size()), 0);
    return ran;
}

}  // namespace halation::volumes
