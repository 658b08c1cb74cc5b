#include "plan/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace halation {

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

Numbers times(Numbers weights, double factor) {
    for (double& weight : weights) {
        weight *= factor;
    }
    return weights;
}

Numbers outer_product(const Numbers& row, const Numbers& column) {
    Numbers product;
    for (const double factor : column) {
        for (const double weight : row) {
            product.push_back(weight * factor);
        }
    }
    return product;
}

Numbers quantize(std::span<const double> weights, double scale) {
    Numbers whole(weights.size());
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

double worst_error(const Numbers& taken, const Numbers& wanted) {
    Numbers errors(taken.size());
    std::ranges::transform(taken, wanted, errors.begin(), std::minus{});
    return std::max(positive_part(errors, 1), positive_part(errors, -1));
}

}  // namespace halation
