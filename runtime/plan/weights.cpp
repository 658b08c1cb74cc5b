#include "plan/weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "driver/weights.h"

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

Numbers quantize(std::span<const double> weights) {
    Numbers whole(weights.size());
    halation_quantize(whole.data(), weights.data(), static_cast<int>(weights.size()));
    return whole;
}

double worst_error(const Numbers& taken, const Numbers& wanted) {
    Numbers errors(taken.size());
    std::ranges::transform(taken, wanted, errors.begin(), std::minus{});
    return std::max(positive_part(errors, 1), positive_part(errors, -1));
}

}  // namespace halation
