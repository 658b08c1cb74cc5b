#include "cpu/bordered_call.h"

#include <fmt/format.h>

#include <array>
#include <cstring>

#include "core/types.h"

namespace halation {
namespace {

std::size_t pixel_bytes(const Shape& shape) {
    return shape.channels * sample_bytes(shape.type);
}

std::byte* address_of(const Storage& storage, std::size_t pixel, int x, int y) {
    return static_cast<std::byte*>(storage.host) + (y - storage.region.y.first) * storage.row_stride +
           (x - storage.region.x.first) * static_cast<std::ptrdiff_t>(pixel);
}

bool contains(Span outer, Span inner) {
    return inner.first >= outer.first && inner.end() <= outer.end();
}

/// Fills `to` with the pixels of `from` or those that stand in for them. Pixels that `from` does not hold reach only
/// output that is thrown away, and get the nearest that it does.
void copy_with_border(const Storage& from, const Shape& shape, const Operand& operand, const Storage& to) {
    const std::size_t pixel = pixel_bytes(shape);
    const auto source_of = [&](int at, int length, Span held_span) {
        const int source = stand_in(at, length, operand.border);
        return source < 0 ? source : std::clamp(source, held_span.first, held_span.end() - 1);
    };
    const Span columns = to.region.x;
    const int first = std::clamp(from.region.x.first, columns.first, columns.end());
    const int end = std::clamp(from.region.x.end(), first, columns.end());
    std::vector<std::pair<int, int>> outside;
    for (int x = columns.first == first ? end : columns.first; x < columns.end(); x = x + 1 == first ? end : x + 1) {
        outside.emplace_back(x, source_of(x, shape.width, from.region.x));
    }
    std::vector<std::byte> blank(operand.border == Border::constant ? columns.count * pixel : 0);
    with_sample_type(shape.type, [&]<typename Sample>(Sample) {
        std::fill_n(reinterpret_cast<Sample*>(blank.data()), blank.size() / sizeof(Sample),
                    static_cast<Sample>(operand.border_value));
    });

    for (int y = to.region.y.first; y < to.region.y.end(); ++y) {
        const int row = source_of(y, shape.height, from.region.y);
        if (row < 0) {
            std::memcpy(address_of(to, pixel, columns.first, y), blank.data(), blank.size());
            continue;
        }
        if (end > first) {
            std::memcpy(address_of(to, pixel, first, y), address_of(from, pixel, first, row), (end - first) * pixel);
        }
        for (const auto& [x, source] : outside) {
            std::memcpy(address_of(to, pixel, x, y), source < 0 ? blank.data() : address_of(from, pixel, source, row),
                        pixel);
        }
    }
}

}  // namespace

OwnedStorage::OwnedStorage(const Shape& shape, const Region& region) {
    // An odd number of cache lines keeps the rows of a column out of one cache set.
    const std::size_t stride = ((region.x.count * pixel_bytes(shape) + 63) / 64 | 1U) * 64;
    memory_.reset(take_scratch(stride * region.y.count));
    if (!memory_) {
        throw Error(Error::Kind::data,
                    fmt::format("out of memory for {} MiB of intermediate rows", (stride * region.y.count >> 20U) + 1));
    }
    storage_ = {memory_.get(), 0, static_cast<std::ptrdiff_t>(stride), region};
}

Storage part_of(const Storage& whole, const Shape& shape, const Region& region) {
    return {address_of(whole, pixel_bytes(shape), region.x.first, region.y.first), 0, whole.row_stride, region};
}

BorderedCall::BorderedCall(const Plan& plan, const Call& call)
    : plan_(&plan), shape_(plan[call.last].shape), call_(plan, call), inner_{0, shape_.width} {
    const Step& last = plan[call.last];
    const bool works_by_pixel = last.is<Interpreted>() || Segment(plan, call.first, call.last).counts_channels();
    repeats_edge_rows_ = last.is<Extreme>() && std::get<Extreme>(last.kind).repeats_edge_rows;
    const bool is_statistic = last.sizing.has_fixed_width;
    least_width_ = is_statistic ? 1 : divide_up(least_call_samples, works_by_pixel ? 1 : shape_.channels);
    least_height_ = is_statistic ? 1 : least_call_rows;
    for (const Operand& operand : call_.operands()) {
        if (operand.x.slides()) {
            const int end =
                std::min(inner_.end(), plan[operand.value].shape.width - operand.x.first - operand.x.size + 1);
            inner_.first = std::max(inner_.first, -operand.x.first);
            inner_.count = end - inner_.first;
            widest_ = std::max(widest_, operand.x.size);
        }
    }
}

void BorderedCall::run(std::span<const Storage> values, const Storage& output) const {
    const Span columns = output.region.x;
    const int left =
        inner_.first > columns.first ? std::max(inner_.first, columns.first + least_width_) : columns.first;
    const int right =
        inner_.end() < columns.end() ? std::min(inner_.end(), columns.end() - least_width_) : columns.end();
    // Each further part pays for its window's margin again.
    if (right - left < std::max(least_width_, 8 * widest_)) {
        run_part(values, output);
        return;
    }
    for (const Span part :
         {Span{left, right - left}, Span{columns.first, left - columns.first}, Span{right, columns.end() - right}}) {
        if (part.count > 0) {
            run_part(values, part_of(output, shape_, {part, output.region.y}));
        }
    }
}

void BorderedCall::run_part(std::span<const Storage> values, const Storage& output) const {
    Region made = output.region;
    made.x.count = std::max(made.x.count, least_width_);
    made.y.count = std::max(made.y.count, least_height_);

    std::array<Storage, Interpreted::most_operands> inputs;
    std::array<OwnedStorage, Interpreted::most_operands> copies;
    for (std::size_t index = 0; index < operands().size(); ++index) {
        const Operand& operand = operands()[index];
        const Shape& shape = (*plan_)[operand.value].shape;
        Region wanted = operand.wanted(made, shape);
        if (repeats_edge_rows_) {
            wanted.y = held(wanted.y, shape.height, Border::clamp);
        }
        Storage& input = inputs.at(index) = values[operand.value];
        if (index > 0 && operand == operands().front()) {
            input = inputs.front();
        } else if (!contains(input.region.x, wanted.x) || !contains(input.region.y, wanted.y)) {
            copies[index] = OwnedStorage(shape, wanted);
            copy_with_border(input, shape, operand, copies[index].storage());
            input = copies[index].storage();
        }
    }
    CallContext context;
    if (made == output.region) {
        call_.run(context, inputs, output);
        return;
    }
    const OwnedStorage larger(shape_, made);
    call_.run(context, inputs, larger.storage());
    copy_with_border(larger.storage(), shape_, {}, output);
}

}  // namespace halation
