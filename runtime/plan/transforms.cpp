// The sizes and tables of a convolution in the frequency domain. Columns are transformed, and so are the planes of a
// volume. That leaves a kernel of one row for each frequency, which is applied directly.
#include "plan/transforms.h"

#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <numbers>

namespace halation {
namespace {

/// A transform of `outer * inner` rows, both multiples of 4.
struct Transform {
    int outer = 4;
    int inner = 4;

    [[nodiscard]] int rows() const { return outer * inner; }
};

/// The one that takes the fewest multiply-adds for `rows` rows. The constant stands for the passes through memory.
Transform cheapest_transform(const Window& window, int rows) {
    Transform best;
    double least = HUGE_VAL;
    for (Transform each; each.rows() <= 2304; (each.inner > each.outer ? each.outer : each.inner) += 4) {
        const int useful = each.rows() - window.height + 1;
        const double cost = useful < 1 ? HUGE_VAL
                                       : 1.0 * divide_up(rows, useful) * each.rows() *
                                             (1.5 * (each.outer + each.inner) + window.width + 10);
        if (cost < least) {
            least = cost;
            best = each;
        }
    }
    return best;
}

/// The planes of a block, a multiple of 4. It gives `useful_planes` of output.
int useful_planes(int planes, const Window& window) {
    return (planes - window.depth + 1) / 2 * 2;
}

/// A plane's own transforms cost as much as some 150 terms of the matrices.
int cheapest_block(const Window& window, int depth) {
    int best = 0;
    double least = HUGE_VAL;
    for (int planes = (window.depth + 4) / 4 * 4; planes <= 4 * window.depth + 16; planes += 4) {
        const int useful = useful_planes(planes, window);
        if (const double cost = 1.0 * divide_up(depth, useful) * planes * (planes + useful + 150); cost < least) {
            least = cost;
            best = planes;
        }
    }
    return best;
}

std::complex<double> turned(double turns) {
    return std::polar(1.0, 2 * std::numbers::pi * turns);
}

/// The frequencies across the planes lie halfway between the usual ones. Real samples then have half as many as there
/// are planes, and none of them is a special case.
std::complex<double> wave(int frequency, int plane, int planes) {
    return turned((2 * frequency + 1) * plane % (2 * planes) / (2.0 * planes));
}

/// Appends one row of complex weights for each frequency of the columns. It carries the 1 / rows that the inverse
/// transform leaves out. Rows j and `height - 1 - j` of the cells turn opposite ways about the middle one, and so do
/// opposite frequencies, so each product serves four times.
void append_spectrum(Numbers& spectrum, const Numbers& cells, int width, int rows) {
    const int numbers = 2 * width, height = static_cast<int>(cells.size()) / numbers;
    std::vector<std::complex<double>> half_turns(2 * rows);
    for (int index = 0; index < 2 * rows; ++index) {
        half_turns[index] = turned(index / (2.0 * rows));
    }
    const std::size_t start = spectrum.size();
    spectrum.resize(start + std::size_t{1} * rows * numbers);
    for (int frequency = 0; frequency <= rows / 2; ++frequency) {
        Numbers even(numbers), odd(numbers);
        for (int j = 0; 2 * j < height; ++j) {
            const int distance = height - 1 - 2 * j;
            const std::complex<double> turn =
                half_turns[frequency * distance % (2 * rows)] / (distance == 0 ? 2.0 : 1.0);
            const double *upper = &cells[j * numbers], *lower = &cells[(height - 1 - j) * numbers];
            for (int index = 0; index < numbers; ++index) {
                even[index] += turn.real() * (lower[index] + upper[index]);
                odd[index] += turn.imag() * (lower[index] - upper[index]);
            }
        }
        for (const int sign : {1, -1}) {
            const std::complex<double> middle = half_turns[frequency * (height - 1) % (2 * rows)] / (1.0 * rows);
            double* const weights = &spectrum[start + std::size_t{1} * ((rows + sign * frequency) % rows) * numbers];
            for (int index = 0; index < numbers; index += 2) {
                const double re = even[index] - sign * odd[index + 1], im = even[index + 1] + sign * odd[index];
                weights[index] = re * middle.real() - sign * im * middle.imag();
                weights[index + 1] = im * middle.real() + sign * re * middle.imag();
            }
        }
    }
}

/// `planes` is that of a block, or 0 for an image.
Numbers spectrum_of(const LinearFilter& filter, int rows, int planes) {
    const Window& window = filter.window;
    const Numbers weights = times(filter.dense(), 1 / filter.divisor);
    const int area = window.width * window.height;
    Numbers spectrum;
    spectrum.reserve(std::size_t{2} * rows * window.width * std::max(1, planes / 2));
    for (int frequency = 0; frequency < std::max(1, planes / 2); ++frequency) {
        Numbers cells(2 * area);
        for (int plane = 0; plane < window.depth; ++plane) {
            const std::complex<double> turn = planes == 0 ? 1 : wave(frequency, plane, planes);
            for (int cell = 0; cell < area; ++cell) {
                cells[2 * cell] += weights[plane * area + cell] * turn.real();
                cells[2 * cell + 1] += weights[plane * area + cell] * turn.imag();
            }
        }
        append_spectrum(spectrum, cells, window.width, rows);
    }
    return spectrum;
}

/// With `planes`, the input's samples are complex, and come in blocks of half as many planes.
int add_column_transform(PlanBuilder& plan, int input, const LinearFilter& filter, int planes) {
    const Window window = filter.window.plane(1);
    const int runs = planes == 0 ? 2 : 1;
    const Transform transform = cheapest_transform(window, divide_up(plan.shape(input).height, runs));
    const int rows = transform.rows(), useful = rows - window.height + 1;

    Numbers roots;
    for (int power = 0; power < rows * transform.inner / 4; ++power) {
        const std::complex<double> root = turned(-1.0 * (power % rows) / rows);
        roots.insert(roots.end(), {root.real(), root.imag()});
    }
    Numbers recipe = times(filter.dense(), 1 / filter.divisor);
    recipe.insert(recipe.end(), {1.0 * window.width, 1.0 * window.height, 1.0 * rows, 1.0 * planes});
    const Spectral spectral{.outer_fours = transform.outer / 4,
                            .inner_fours = transform.inner / 4,
                            .useful_rows = useful,
                            .bias = filter.bias,
                            .roots = roots,
                            .spectrum = plan.shared(recipe, [&] { return spectrum_of(filter, rows, planes); }),
                            .is_complex = planes != 0,
                            .planes = std::max(1, planes / 2)};
    const int value =
        plan.add(spectral, {window.on(input)}, plan.type(input),
                 fmt::format("dense {} through a {}-point transform of the columns", filter.window.size(), rows));
    plan.read_in_groups(value, runs * useful);
    return value;
}

int add_plane_transform(PlanBuilder& plan, Operand operand, PlaneTransform transform, int depth) {
    const int planes = transform.is_inverse ? 2 * transform.inputs : transform.inputs;
    for (int output = 0; output < transform.outputs; ++output) {
        for (int input = 0; input < transform.inputs; ++input) {
            const std::complex<double> turn =
                transform.is_inverse ? wave(input, output, planes) * (2.0 / planes) : wave(output, input, planes);
            transform.weights.insert(transform.weights.end(), {turn.real(), -turn.imag()});
        }
    }
    Shape shape = plan.shape(operand.value);
    shape.channels = transform.is_inverse ? shape.channels / 2 : shape.channels * 2;
    operand.z = {operand.z.first, transform.inputs, transform.outputs, transform.stride};
    operand.border = operand.border == Border::crop ? Border::clamp : operand.border;
    const int value = plan.add(
        {transform,
         {operand},
         shape,
         transform.is_inverse ? "transform them back" : fmt::format("transform the planes, {} at a time", planes)});
    plan.set_depth(value, depth);
    return value;
}

}  // namespace

int add_transform(PlanBuilder& plan, int input, LinearFilter filter) {
    Window& window = filter.window;
    if (window.depth == 1) {
        return add_column_transform(plan, input, filter, 0);
    }
    // Any other border is the same rule for the transformed planes.
    input = window.border == Border::constant && window.border_value != 0 ? plan.pad(input, window) : input;
    const int depth = plan.depth_after(window.on(input));
    const int planes = cheapest_block(window, depth), useful = useful_planes(planes, window);
    const int forward = add_plane_transform(plan, window.pillar().on(input), {false, planes, planes / 2, useful, {}},
                                            divide_up(depth, useful) * planes / 2);
    const int product = add_column_transform(plan, forward, filter, planes);
    // Each of the three then runs along its own axis, and none repeats a margin.
    plan.store_whole(forward);
    plan.store_whole(product);
    const int sums = add_plane_transform(plan, {product}, {true, planes / 2, useful, planes / 2, {}}, depth);
    return filter.bias == 0
               ? sums
               : plan.each_sample(sample(sums) + parameter("bias", filter.bias), plan.type(sums), "add the bias");
}

}  // namespace halation
