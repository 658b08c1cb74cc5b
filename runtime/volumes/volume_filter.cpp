#include "volumes/volume_filter.h"

#include <fmt/format.h>

#include <atomic>

#include "core/threads.h"
#include "filters/flags.h"
#include "volumes/tiling.h"

namespace halation::volumes {
namespace {

constexpr double cpu_slab_samples = 1 << 17;
constexpr double device_slab_samples = 1 << 23;
/// Below this, waking a thread costs more than it saves.
constexpr double samples_worth_threads = 1 << 16;

void check_steps(const std::vector<VolumeStep>& steps, const Sides& shape, SampleType input_type) {
    require(!steps.empty() && !shape.empty(), "a filter needs a step and an axis");
    for (const int length : shape) {
        require(length >= 1 && length <= max_axis_length,
                fmt::format("an axis of {} samples is past the limit of {}", length, max_axis_length));
    }
    for (int index = 0; index < std::ssize(steps); ++index) {
        const VolumeStep& step = steps[index];
        require(!step.operands.empty() && std::ssize(step.operands) <= Interpreted::most_operands &&
                    std::ranges::min(step.operands) >= 0 && std::ranges::max(step.operands) <= index,
                "a step reads one to four earlier arrays");
        require(step.sides.size() == shape.size() &&
                    std::ranges::equal(step.sides, step.before,
                                       [](int side, int before) { return before >= 0 && before < side; }) &&
                    samples_in(step.sides) == static_cast<double>(step.cells.size()),
                "a window needs a side for each axis, and must hold its own sample");
        const int operand = step.operands.front();
        require(holds(operand == 0 ? input_type : steps[operand - 1].type, step.border_value),
                "the border's value is none of its array's type");
    }
}

}  // namespace

VolumeFilter::VolumeFilter(std::vector<VolumeStep> steps, const Sides& shape, SampleType input_type,
                           const Options& options)
    : steps_(std::move(steps)),
      last_readers_(steps_.size()),
      whole_(bounds_of(shape)),
      input_type_(input_type),
      threads_(options.backend == Backend::opencl || samples_in(shape) < samples_worth_threads ? 1 : options.threads) {
    check_steps(steps_, shape, input_type);
    const std::size_t axes = shape.size();
    // For each value, by how much a slab needs more of it than its own size, and the most of that for any but the
    // input.
    std::vector<Sides> margins(steps_.size() + 1, Sides(axes));
    Sides repeated(axes);
    for (std::size_t index = steps_.size(); index-- > 0;) {
        for (const int operand : steps_[index].operands) {
            last_readers_[operand] = std::max(last_readers_[operand], index);
            for (std::size_t axis = 0; axis < axes; ++axis) {
                int& margin = margins[operand][axis];
                margin =
                    std::max(margin, std::min(margins[index + 1][axis] + steps_[index].sides[axis] - 1, shape[axis]));
                repeated[axis] = std::max(repeated[axis], operand > 0 ? margin : 0);
            }
        }
    }
    // Neighbouring slabs both compute the margins of intermediate values, but only read those of the input.
    Sides least(axes);
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const int margin = margins.front()[axis];
        const int for_reading = margin > 0 ? std::clamp(std::min(margin / 2, shape[axis] / 8), least_call_rows, 16) : 1;
        least[axis] = std::max(repeated[axis] < shape[axis] / 8 ? 8 * repeated[axis]
                               : repeated[axis] > 0             ? shape[axis]
                                                                : 1,
                               for_reading);
    }
    const double budget = options.backend == Backend::opencl ? device_slab_samples : cpu_slab_samples;
    slab_ = steps_.size() == 1 ? shape : tile_sides(shape, least, repeated, budget);
    // A slab keeps two or three values of up to four times the input's bytes.
    most_slabs_ = static_cast<int>(std::max(samples_in(shape) / 8, 16 * budget) / samples_in(slab_));

    for (std::size_t index = 0; index < steps_.size(); ++index) {
        std::vector<SampleType> types;
        for (const int operand : steps_[index].operands) {
            types.push_back(operand == 0 ? input_type : steps_[operand - 1].type);
        }
        Sides largest(axes);
        for (std::size_t axis = 0; axis < axes; ++axis) {
            largest[axis] = std::min(shape[axis], slab_[axis] + margins[index + 1][axis]);
        }
        tiled_.emplace_back(steps_[index], types, shape, largest, options);
    }
}

Backend VolumeFilter::run(const Block& input, const Block& output) const {
    if (input.bounds != whole_ || output.bounds != whole_ || input.type != input_type_ ||
        output.type != steps_.back().type) {
        throw Error(Error::Kind::usage, "the arrays are not of the shape and types that the filter was planned for");
    }
    const int threads = threads_ > 0 ? threads_ : usable_processors();
    const int slabs = count_tiles(whole_, slab_);
    // Threads take a slab each, or where slabs are few or large, they share the tiles of one.
    const int side_by_side = std::min({threads, slabs, most_slabs_});
    const bool shares_slabs = 2 * side_by_side <= threads;
    std::atomic<Backend> ran;
    parallel_for(slabs, shares_slabs ? 1 : side_by_side, [&](int index) {
        ran = run_slab(input, output.part(nth_tile(whole_, slab_, index)), shares_slabs ? threads : 1);
    });
    return ran;
}

Backend VolumeFilter::run_slab(const Block& input, const Block& output, int threads) const {
    std::vector<Bounds> needed(steps_.size() + 1, Bounds(whole_.size()));
    needed.back() = output.bounds;
    for (std::size_t index = steps_.size(); index-- > 1;) {
        const Bounds wanted = tiled_[index].needed(needed[index + 1]);
        for (const int operand : steps_[index].operands) {
            std::ranges::transform(needed[operand], wanted, needed[operand].begin(),
                                   [](Span a, Span b) { return hull(a, b); });
        }
    }
    Backend ran = Backend::automatic;
    std::vector<OwnedBlock> values(steps_.size() + 1);
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        std::vector<Block> operands;
        for (const int operand : steps_[index].operands) {
            operands.push_back(operand == 0 ? input : values[operand].block());
        }
        const bool is_last = index + 1 == steps_.size();
        if (!is_last) {
            values[index + 1] = OwnedBlock(steps_[index].type, needed[index + 1]);
        }
        ran = tiled_[index].run(operands, is_last ? output : values[index + 1].block(), threads);
        for (const int operand : steps_[index].operands) {
            if (last_readers_[operand] == index) {
                values[operand] = {};
            }
        }
    }
    return ran;
}

}  // namespace halation::volumes
