#include "plan/linear_filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace halation {
namespace {

double signed_gain(const LinearFilter& filter, double sign) {
    if (!filter.cells.empty()) {
        return positive_part(filter.cells, sign) / filter.divisor;
    }
    return (positive_part(filter.row, 1) * positive_part(filter.column, sign) +
            positive_part(filter.row, -1) * positive_part(filter.column, -sign)) /
           filter.divisor;
}

Weights outer_product(const Weights& row, const Weights& column) {
    Weights product;
    for (const double factor : column) {
        for (const double weight : row) {
            product.push_back(weight * factor);
        }
    }
    return product;
}

/// Sets the factors where their product is the kernel to within the rounding of a float.
void factorize(LinearFilter& filter) {
    const Weights& cells = filter.cells;
    const std::size_t width = filter.window.width;
    const std::size_t pivot = std::ranges::max_element(cells, {}, [](double w) { return std::abs(w); }) - cells.begin();
    if (cells[pivot] == 0) {
        return;
    }
    Weights row(width);
    Weights column(filter.window.height);
    double misfit = 0;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        row[cell % width] = cells[pivot - pivot % width + cell % width] / cells[pivot];
        column[cell / width] = cells[cell - cell % width + pivot % width];
        misfit += std::abs(row[cell % width] * column[cell / width] - cells[cell]);
    }
    if (misfit <= 2e-7 * filter.gain() * filter.divisor) {
        filter.row = std::move(row);
        filter.column = std::move(column);
    }
}

/// Raises the weights that are not 0 to at least `share` of the largest.
void raise_smallest(Weights& weights, double share) {
    double least = 0;
    for (const double weight : weights) {
        least = std::max(least, share * std::abs(weight));
    }
    for (double& weight : weights) {
        weight = weight == 0 ? 0 : std::copysign(std::max(std::abs(weight), least), weight);
    }
}

LinearFilter box_filter(const Window& window) {
    return {.window = window,
            .row = Weights(window.width, 1),
            .column = Weights(window.height, 1),
            .divisor = static_cast<double>(window.width) * window.height,
            .is_box = true};
}

LinearFilter kernel_filter(const Convolve& convolve) {
    const Kernel& kernel = convolve.kernel;
    const Anchor anchor = kernel.anchor.value_or(Anchor{kernel.width / 2, kernel.height / 2});
    LinearFilter filter{
        .window = {kernel.width, kernel.height, -anchor.x, -anchor.y}, .cells = kernel.weights, .bias = kernel.bias};
    if (!convolve.correlate) {
        std::ranges::reverse(filter.cells);
        filter.window.left = anchor.x + 1 - kernel.width;
        filter.window.top = anchor.y + 1 - kernel.height;
    }
    double divisor = kernel.divisor;
    if (convolve.normalize) {
        // Decimal weights such as 0.1, 0.2, -0.3 sum to 0, though not in binary.
        const double sum = total(filter.cells);
        divisor = std::abs(sum) <= 1e-12 * filter.gain() ? kernel.divisor : sum;
    }
    filter.cells = times(std::move(filter.cells), divisor < 0 ? -1 : 1);
    filter.divisor = std::abs(divisor);

    const bool is_uniform = std::ranges::count(filter.cells, filter.cells.front()) == std::ssize(filter.cells);
    if (is_uniform && filter.bias == 0 && std::abs(filter.sum() - 1) < 1e-10) {
        return box_filter(filter.window);
    }
    factorize(filter);
    return filter;
}

Weights gaussian_taps(double sigma, std::optional<int> radius, bool input_is_u8) {
    if (sigma == 0) {
        return {1};
    }
    const int reach = radius.value_or(static_cast<int>(std::ceil(sigma * (input_is_u8 ? 3 : 4))));
    Weights taps;
    for (int x = -reach; x <= reach; ++x) {
        taps.push_back(std::exp(-0.5 * (x / sigma) * (x / sigma)));
    }
    return times(taps, 1 / total(taps));
}

LinearFilter gaussian_filter(const GaussianBlur& blur, bool input_is_u8) {
    LinearFilter filter{.window = {},
                        .row = gaussian_taps(blur.sigma, blur.radius, input_is_u8),
                        .column = gaussian_taps(blur.sigma_y.value_or(blur.sigma), blur.radius, input_is_u8)};
    const auto width = static_cast<int>(filter.row.size());
    const auto height = static_cast<int>(filter.column.size());
    filter.window = {width, height, -(width / 2), -(height / 2)};
    return filter;
}

}  // namespace

double total(std::span<const double> weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0);
}

double positive_part(std::span<const double> weights, double sign) {
    double sum = 0;
    for (const double weight : weights) {
        sum += std::max(0.0, sign * weight);
    }
    return sum;
}

Weights times(Weights weights, double factor) {
    for (double& weight : weights) {
        weight *= factor;
    }
    return weights;
}

Weights quantize(std::span<const double> weights, double scale) {
    Weights whole(weights.size());
    std::ranges::transform(weights, whole.begin(), [&](double weight) { return std::round(weight * scale); });
    // The cells that rounding moved furthest the other way take up the difference.
    const double missing = std::round(total(weights) * scale) - total(whole);
    const double direction = missing < 0 ? -1 : 1;
    std::vector<std::size_t> cells(weights.size());
    std::iota(cells.begin(), cells.end(), 0);
    std::ranges::stable_sort(cells, {},
                             [&](std::size_t cell) { return direction * (whole[cell] - weights[cell] * scale); });
    for (std::size_t index = 0; index < cells.size() && static_cast<double>(index) < std::abs(missing); ++index) {
        whole[cells[index]] += direction;
    }
    return whole;
}

bool LinearFilter::has_whole_numbers() const {
    return is_whole(divisor) &&
           (cells.empty() ? std::ranges::all_of(row, is_whole) && std::ranges::all_of(column, is_whole)
                          : std::ranges::all_of(cells, is_whole));
}

Weights LinearFilter::dense() const {
    return cells.empty() ? outer_product(row, column) : cells;
}

double LinearFilter::positive_gain() const {
    return signed_gain(*this, 1);
}

double LinearFilter::negative_gain() const {
    return signed_gain(*this, -1);
}

LinearFilter LinearFilter::with_sharpening_folded() const {
    const double amount = sharpen.value_or(Sharpen{}).amount;
    LinearFilter folded{.window = window, .cells = times(dense(), -amount)};
    folded.cells[folded.cells.size() / 2] += 1 + amount;
    return folded;
}

LinearFilter LinearFilter::with_small_weights_kept() const {
    LinearFilter kept = *this;
    const auto fits = [](double cell, double fitted) { return std::abs(fitted - cell) <= 1e-6 * std::abs(cell); };
    if (!cells.empty() && !std::ranges::equal(cells, outer_product(row, column), fits)) {
        kept.row = kept.column = {};
    }
    // A float has all its digits down to 2^-126.
    raise_smallest(kept.row, 0x1p-50);
    raise_smallest(kept.column, 0x1p-50);
    raise_smallest(kept.cells, 0x1p-100);
    return kept;
}

LinearFilter linear_filter_of(const Stage& stage, bool input_is_u8) {
    LinearFilter filter;
    if (const auto* convolve = std::get_if<Convolve>(&stage.filter)) {
        filter = kernel_filter(*convolve);
    } else if (const auto* blur = std::get_if<GaussianBlur>(&stage.filter)) {
        filter = gaussian_filter(*blur, input_is_u8);
    } else if (const auto* box = std::get_if<BoxBlur>(&stage.filter)) {
        // An even box lies as OpenCV's and SciPy's do: one more cell before the pixel than after it.
        filter = box_filter({box->width, box->height, -(box->width / 2), -(box->height / 2)});
    } else {
        const auto& sharpen = std::get<Sharpen>(stage.filter);
        filter = gaussian_filter({.sigma = sharpen.sigma}, input_is_u8);
        filter.sharpen = sharpen;
    }
    filter.window.border = stage.border;
    filter.window.border_value = stage.border == Border::constant ? stage.border_value : 0;
    return filter;
}

}  // namespace halation
