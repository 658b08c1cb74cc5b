#include "plan/linear_filter.h"

#include <algorithm>
#include <cmath>

#include "driver/weights.h"

namespace halation {
namespace {

double signed_gain(const LinearFilter& filter, double sign) {
    if (!filter.cells.empty()) {
        return positive_part(filter.cells, sign) / filter.divisor;
    }
    const auto of_plane = [&](double wanted) {
        return positive_part(filter.row, 1) * positive_part(filter.column, wanted) +
               positive_part(filter.row, -1) * positive_part(filter.column, -wanted);
    };
    return (of_plane(1) * positive_part(filter.pillar, sign) + of_plane(-1) * positive_part(filter.pillar, -sign)) /
           filter.divisor;
}

Numbers product_of_factors(const LinearFilter& filter) {
    return outer_product(outer_product(filter.row, filter.column), filter.pillar);
}

/// Sets the factors where their product is the kernel to within the rounding of a float. They are the lines of cells
/// through the heaviest.
void factorize(LinearFilter& filter) {
    const Numbers& cells = filter.cells;
    const Window& window = filter.window;
    const auto pivot = std::ranges::max_element(cells, {}, [](double w) { return std::abs(w); }) - cells.begin();
    if (cells[pivot] == 0) {
        return;
    }
    const auto line = [&](int length, int stride, double divisor) {
        Numbers weights(length);
        for (int index = 0; index < length; ++index) {
            weights[index] = cells[pivot + (index - pivot / stride % length) * stride] / divisor;
        }
        return weights;
    };
    filter.row = line(window.width, 1, cells[pivot]);
    filter.column = line(window.height, window.width, 1);
    filter.pillar = line(window.depth, window.width * window.height, cells[pivot]);
    const Numbers fitted = product_of_factors(filter);
    double misfit = 0;
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        misfit += std::abs(fitted[cell] - cells[cell]);
    }
    if (!(misfit <= 2e-7 * filter.gain() * filter.divisor)) {
        filter.row = filter.column = {};
    }
}

}  // namespace

LinearFilter LinearFilter::box(const Window& window) {
    return {.window = window,
            .row = Numbers(window.width, 1),
            .column = Numbers(window.height, 1),
            .divisor = static_cast<double>(window.cells()),
            .is_box = true,
            .pillar = Numbers(window.depth, 1)};
}

LinearFilter LinearFilter::of_cells(const Window& window, Numbers cells, double divisor, double bias) {
    LinearFilter filter{.window = window,
                        .cells = times(std::move(cells), divisor < 0 ? -1 : 1),
                        .divisor = std::abs(divisor),
                        .bias = bias};
    const bool is_uniform = std::ranges::count(filter.cells, filter.cells.front()) == std::ssize(filter.cells);
    if (is_uniform && bias == 0 && std::abs(filter.sum() - 1) < 1e-10) {
        return box(window);
    }
    factorize(filter);
    return filter;
}

LinearFilter LinearFilter::of_factors(Numbers row, Numbers column, Numbers pillar) {
    const Window window = Window::centred(static_cast<int>(row.size()), static_cast<int>(column.size()))
                              .deepened(static_cast<int>(pillar.size()));
    return {.window = window, .row = std::move(row), .column = std::move(column), .pillar = std::move(pillar)};
}

LinearFilter LinearFilter::of_gaussians(const Gaussian& x, const Gaussian& y, const Gaussian& z) {
    LinearFilter filter = of_factors(x.taps(), y.taps(), z.taps());
    const bool is_given = x.sigma.image >= 0 || y.sigma.image >= 0;
    filter.tuned_row = x.sigma.varies() || is_given ? std::optional(x) : std::nullopt;
    filter.tuned_column = y.sigma.varies() || is_given ? std::optional(y) : std::nullopt;
    return filter;
}

bool LinearFilter::has_factors_within(double share) const {
    return is_separable() &&
           (cells.empty() || 2 * worst_error(product_of_factors(*this), cells) <= share * gain() * divisor);
}

bool LinearFilter::factors_keep_zeros() const {
    return cells.empty() || std::ranges::equal(cells, product_of_factors(*this),
                                               [](double cell, double fitted) { return cell != 0 || fitted == 0; });
}

bool LinearFilter::has_equal_weights() const {
    if (cells.empty()) {
        return is_box;
    }
    const double heaviest = std::ranges::max(cells);
    return std::ranges::all_of(cells, [&](double cell) { return cell == 0 || cell == heaviest; });
}

bool LinearFilter::has_whole_numbers() const {
    return !has_tuned_taps() && is_whole(divisor) &&
           (cells.empty() ? std::ranges::all_of(row, is_whole) && std::ranges::all_of(column, is_whole) &&
                                std::ranges::all_of(pillar, is_whole)
                          : std::ranges::all_of(cells, is_whole));
}

Numbers LinearFilter::dense() const {
    return cells.empty() ? product_of_factors(*this) : cells;
}

double LinearFilter::positive_gain() const {
    return signed_gain(*this, 1);
}

double LinearFilter::negative_gain() const {
    return signed_gain(*this, -1);
}

LinearFilter LinearFilter::with_small_weights_kept() const {
    LinearFilter kept = *this;
    const auto fits = [](double cell, double fitted) { return std::abs(fitted - cell) <= 1e-6 * std::abs(cell); };
    if (!cells.empty() && !std::ranges::equal(cells, product_of_factors(*this), fits)) {
        kept.row = kept.column = {};
    }
    // A float has all its digits down to 2^-126.
    const double share = window.depth == 1 ? 0x1p-50 : 0x1p-33;
    for (Numbers* weights : {&kept.row, &kept.column, &kept.pillar, &kept.cells}) {
        halation_raise_smallest(weights->data(), static_cast<int>(weights->size()),
                                weights == &kept.cells ? 0x1p-100 : share);
    }
    for (std::optional<Gaussian>* factor : {&kept.tuned_row, &kept.tuned_column}) {
        if (*factor) {
            (*factor)->least_share = share;
        }
    }
    return kept;
}

}  // namespace halation
