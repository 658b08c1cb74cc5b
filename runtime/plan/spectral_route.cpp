#include <fmt/core.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "plan/routes.h"

namespace halation {
namespace {

/// A transform of `outer * inner` rows, both multiples of 4.
struct Transform {
    int outer = 4;
    int inner = 4;

    [[nodiscard]] int rows() const { return outer * inner; }
};

/// The one with the fewest multiply-adds for the whole image. The constant stands for the passes through memory.
Transform cheapest_transform(const Window& window, int image_height) {
    Transform best;
    double least = HUGE_VAL;
    for (Transform each; each.rows() <= 2304; (each.inner > each.outer ? each.outer : each.inner) += 4) {
        const int useful = each.rows() - window.height + 1;
        const double cost = useful < 1 ? HUGE_VAL
                                       : std::ceil(image_height / (2.0 * useful)) * each.rows() *
                                             (2 * (each.outer + each.inner) + window.width + 40);
        if (cost < least) {
            least = cost;
            best = each;
        }
    }
    return best;
}

void append(Weights& table, std::complex<double> value) {
    table.insert(table.end(), {value.real(), value.imag()});
}

/// For each frequency, one row of complex weights. It carries the 1 / rows that the inverse transform leaves out.
Weights spectrum_of(const LinearFilter& filter, const std::vector<std::complex<double>>& roots) {
    const std::size_t rows = roots.size();
    const std::size_t width = filter.window.width;
    const Weights cells = times(filter.dense(), 1 / (filter.divisor * static_cast<double>(rows)));
    Weights spectrum(2 * rows * width);
    for (std::size_t frequency = 0; frequency <= rows / 2; ++frequency) {
        double* const weights = &spectrum[2 * frequency * width];
        for (std::size_t j = 0; j < cells.size() / width; ++j) {
            const std::complex<double> root = roots[frequency * j % rows];
            for (std::size_t i = 0; i < width; ++i) {
                weights[2 * i] += cells[j * width + i] * root.real();
                weights[2 * i + 1] -= cells[j * width + i] * root.imag();
            }
        }
        for (std::size_t index = 0; frequency % (rows / 2) != 0 && index < 2 * width; ++index) {
            spectrum[2 * (rows - frequency) * width + index] = index % 2 == 0 ? weights[index] : -weights[index];
        }
    }
    return spectrum;
}

}  // namespace

bool prefers_spectral(const LinearFilter& filter, Element element) {
    // Where the two take the same time, which `scripts/benchmark scaling` shows.
    const int break_even = element == Element::u8 ? 240 : 400;
    const Window& window = filter.window;
    const bool is_accurate = element != Element::u8 || filter.gain() < 500;
    return !filter.is_small() && is_accurate && window.width * (window.height - 4) > break_even;
}

int plan_spectral(PlanBuilder& plan, int input, const LinearFilter& filter, double bias) {
    const Window& window = filter.window;
    const Layout layout = plan.layout(input);
    const Transform transform = cheapest_transform(window, layout.height);
    const int rows = transform.rows();
    const int useful = rows - window.height + 1;

    std::vector<std::complex<double>> roots(rows);
    for (int index = 0; index < rows; ++index) {
        roots[index] = std::polar(1.0, -2 * std::numbers::pi * index / rows);
    }
    Weights outer_roots;
    Weights inner_roots;
    for (int within = 0; within < transform.inner; ++within) {
        for (int index = 0; index < transform.outer * transform.outer; ++index) {
            const int row = index / transform.outer * transform.inner + within;
            append(outer_roots, roots[row * (index % transform.outer) % rows]);
        }
        for (int frequency = 0; frequency < transform.inner; ++frequency) {
            append(inner_roots, roots[within * frequency * transform.outer % rows]);
        }
    }
    return plan.add_windowed(
        {"spectral",
         fmt::format("dense {} through a {}-point transform of the columns", filter.window.size(), rows),
         {{input, RowWindow{.group = 2 * useful, .stride = 2 * useful}}},
         {{"outer_fours", transform.outer / 4},
          {"inner_fours", transform.inner / 4},
          {"useful_rows", useful},
          {"bias", bias}},
         {{"outer_roots", outer_roots}, {"inner_roots", inner_roots}, {"spectrum", spectrum_of(filter, roots)}}},
        window, layout.element);
}

}  // namespace halation
