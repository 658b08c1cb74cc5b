#include "plan/transposes.h"

#include <numbers>

#include "plan/methods.h"

namespace halation {
namespace {

/// For each pixel of the operand, the pixels of the result that read it, with their weights.
using Readers = std::vector<std::vector<std::pair<int, double>>>;

SparseMatrix::Axis packed(const Readers& readers) {
    SparseMatrix::Axis axis{{0}, {}, {}};
    for (const auto& entries : readers) {
        for (const auto& [cell, weight] : entries) {
            axis.cells.push_back(cell);
            axis.weights.push_back(weight);
        }
        axis.starts.push_back(static_cast<double>(axis.cells.size()));
        axis.most = std::max(axis.most, static_cast<int>(entries.size()));
    }
    axis.starts.insert(axis.starts.end(), least_call_samples, static_cast<double>(axis.cells.size()));
    // No table may be empty.
    axis.cells.push_back(0);
    axis.weights.push_back(0);
    return axis;
}

int add_matrix(PlanBuilder& plan, int gradient, const Readers& across, const Readers& down, int size_rule,
               std::string description) {
    const Shape from = plan.shape(gradient);
    return plan.add(
        {.kind = SparseMatrix{packed(across), packed(down)},
         .operands =
             {{.value = gradient, .x = whole_axis, .y = whole_axis, .border = Border::clamp, .is_sampled = true}},
         .shape = {static_cast<int>(across.size()), static_cast<int>(down.size()), from.channels, from.type},
         .description = std::move(description),
         .size_rule = size_rule});
}

Readers readers_through_border(int length, Span copy, Border border) {
    Readers readers(length);
    for (int at = copy.first; at < copy.end(); ++at) {
        if (const bool is_inside = at >= 0 && at < length; is_inside || border < Border::constant) {
            readers[is_inside ? at : halation_stand_in(at, length, static_cast<int>(border))].emplace_back(
                at - copy.first, 1);
        }
    }
    return readers;
}

/// At a distance of 0 or more within its support, up to a constant factor.
double weight_of(Resample::Filter filter, double t) {
    const auto sinc = [](double u) {
        return u == 0 ? 1 : u == std::floor(u) ? 0 : std::sin(std::numbers::pi * u) / (std::numbers::pi * u);
    };
    switch (filter) {
        case Resample::Filter::lanczos:
            return sinc(t) * sinc(t / 3);
        case Resample::Filter::cubic:
            return t < 1 ? (1.5 * t - 2.5) * t * t + 1 : (((t - 5) * t + 8) * t - 4) * -0.5;
        case Resample::Filter::linear:
            return 1 - t;
        default:
            return 1;
    }
}

/// With the taps of generators/parts/resize_taps.cpp, whose positions count in pixels of the operand over `2 * to`.
Readers readers_through_resize(std::int64_t from, std::int64_t to, Resample::Filter filter) {
    filter = from == to ? Resample::Filter::nearest : filter;
    const std::int64_t widened = filter == Resample::Filter::nearest ? to : std::max(from, to);
    const std::int64_t reach = std::max(static_cast<int>(filter), 1) * widened;
    const auto edge = [&](std::int64_t position) {
        return std::clamp<std::int64_t>((position + to) / (2 * to), 0, from);
    };
    Readers readers(from);
    for (int made = 0; made < to; ++made) {
        const std::int64_t centre = (2 * made + 1) * from, first = edge(centre - reach);
        Numbers taps;
        for (std::int64_t cell = first; cell < edge(centre + reach); ++cell) {
            const auto distance = static_cast<double>(std::abs((2 * cell + 1) * to - centre));
            taps.push_back(weight_of(filter, distance / static_cast<double>(2 * widened)));
        }
        const double sum = total(taps);
        for (std::size_t tap = 0; tap < taps.size(); ++tap) {
            readers[first + tap].emplace_back(made, taps[tap] / sum);
        }
    }
    return readers;
}

/// Whether it is its own mirror image along x, and also along y.
bool is_even(const LinearFilter& filter) {
    const Window& window = filter.window;
    const auto is_palindrome = [](std::span<const double> line) {
        return std::equal(line.begin(), line.end(), line.rbegin());
    };
    bool is_alike =
        filter.cells.empty() ? is_palindrome(filter.row) && is_palindrome(filter.column) : is_palindrome(filter.cells);
    for (std::size_t start = 0; start < filter.cells.size(); start += window.width) {
        is_alike = is_alike && is_palindrome(std::span(filter.cells).subspan(start, window.width));
    }
    return is_alike && window.width == 1 - 2 * window.left && window.height == 1 - 2 * window.top;
}

int add_mirrored(PlanBuilder& plan, int value, LinearFilter filter, Border border) {
    for (Numbers* weights : {&filter.cells, &filter.row, &filter.column}) {
        std::ranges::reverse(*weights);
    }
    filter.window = filter.window.mirrored();
    filter.window.border = border;
    filter.window.border_value = filter.bias = 0;
    const SampleType type = plan.type(value);
    // Taps that are made at run time cannot be turned round, but only their sign depends on that.
    if (filter.has_given_taps() && (filter.tuned_row.value().order + filter.tuned_column.value().order) % 2 != 0) {
        value = plan.each_sample(0 - sample(value), type, "negate");
    }
    const double tolerance = type == SampleType::f64 ? 1e-14 : float_tolerance;
    return plan.convert(
        plan_sums(plan, {.input = value, .filter = filter, .tolerance = tolerance, .real = type, .is_inner = true})
            .value,
        type);
}

/// Times `factor` in the first and the last column, and again in the first and the last row.
int add_with_edges_scaled(PlanBuilder& plan, int value, double factor) {
    const auto along = [&](Op axis, Origin side) {
        return select(equal(apply(axis), 0) || equal(apply(axis) + 1, plan.side_of(value, side)), factor, 1);
    };
    return plan.each_sample(sample(value) * (along(Op::x, Origin::width) * along(Op::y, Origin::height)),
                            plan.type(value), "weigh the edges");
}

}  // namespace

int add_folded(PlanBuilder& plan, int gradient, Cell corner, Border border, int like) {
    const Shape copy = plan.shape(gradient), own = plan.shape(like);
    return add_matrix(plan, gradient, readers_through_border(own.width, {corner.x, copy.width}, border),
                      readers_through_border(own.height, {corner.y, copy.height}, border), plan.step(like).size_rule,
                      "fold the border back");
}

/// Most filters need no fold. With an even kernel, `symmetric` gives a symmetric matrix. So does `reflect101`, once the
/// edge pixels, which its mirror does not repeat, count half.
int add_transposed(PlanBuilder& plan, int gradient, const LinearFilter& filter, int like) {
    const Window& window = filter.window;
    if (window.border == Border::constant || window.border == Border::wrap ||
        (window.border == Border::symmetric && is_even(filter))) {
        return add_mirrored(plan, gradient, filter, window.border);
    }
    if (window.border == Border::reflect101 && is_even(filter)) {
        const int doubled = add_with_edges_scaled(plan, gradient, 2);
        return add_with_edges_scaled(plan, add_mirrored(plan, doubled, filter, window.border), 0.5);
    }
    Window zeros = Window::centred(2 * window.width - 1, 2 * window.height - 1, Border::constant);
    const int spread = add_mirrored(plan, plan.pad(gradient, zeros), filter, Border::crop);
    return add_folded(plan, spread, window.border == Border::crop ? Cell{} : Cell{window.left, window.top},
                      window.border, like);
}

/// One axis at a time, in the order that makes less between them.
int add_transposed(PlanBuilder& plan, int gradient, Resample::Filter filter, int like) {
    const Shape made = plan.shape(gradient), own = plan.shape(like);
    const bool starts_across = 1.0 * own.width * made.height < 1.0 * made.width * own.height;
    const int width = starts_across ? own.width : made.width, height = starts_across ? made.height : own.height;
    const int between = add_matrix(plan, gradient, readers_through_resize(width, made.width, filter),
                                   readers_through_resize(height, made.height, filter), plan.add_size(width, height),
                                   "resize backwards");
    return add_matrix(plan, between, readers_through_resize(own.width, width, filter),
                      readers_through_resize(own.height, height, filter), plan.step(like).size_rule,
                      "resize backwards");
}

}  // namespace halation
