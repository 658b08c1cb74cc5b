#include "support/stage_references.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/names.h"

namespace halation::testing {
namespace {

struct Weighted {
    int dx, dy;
    double weight, sample;
};

/// Calls `reduce(window, x, y, channel)` for each output sample, with the cells that are not 0 and the input's pixel.
template <typename Reduce>
Samples over_windows(const Samples& image, const Cells& cells, const Edge& edge, const Reduce& reduce) {
    const bool crops = edge.border == Border::crop;
    const auto before = [&](int side) { return !crops ? 0 : cells.is_mirrored ? side - 1 - side / 2 : side / 2; };
    const int sign = cells.is_mirrored ? -1 : 1;
    std::vector<Weighted> window;
    return tabulated(
        image.width - (crops ? cells.width - 1 : 0), image.height - (crops ? cells.height - 1 : 0), image.channels,
        [&](int x, int y, int channel) {
            x += before(cells.width);
            y += before(cells.height);
            window.clear();
            for (int index = 0; index < std::ssize(cells.weights); ++index) {
                const int dx = sign * (index % cells.width - cells.width / 2);
                const int dy = sign * (index / cells.width - cells.height / 2);
                if (cells.weights[index] != 0) {
                    window.push_back({dx, dy, cells.weights[index], edge.at(image, x + dx, y + dy, channel)});
                }
            }
            return reduce(window, x, y, channel);
        });
}

double filter_at(const std::string& filter, double t) {
    const auto sinc = [](double turns) {
        return turns == 0 ? 1 : std::sin(turns * std::numbers::pi) / (turns * std::numbers::pi);
    };
    const double far = std::abs(t);
    if (filter == "lanczos") {
        return far < 3 ? sinc(t) * sinc(t / 3) : 0;
    }
    if (filter == "cubic") {
        return far < 1   ? 1.5 * std::pow(far, 3) - 2.5 * t * t + 1
               : far < 2 ? -0.5 * std::pow(far, 3) + 2.5 * t * t - 4 * far + 2
                         : 0;
    }
    return filter == "linear" ? std::max(0.0, 1 - far) : t > -0.5 && t <= 0.5 ? 1 : 0;
}

/// One output of a line of `from` samples that becomes `to`.
template <typename Line>
double resampled(const std::string& filter, int from, int to, int at, const Line& line) {
    if (filter == "nearest" || from == to) {
        return line((2 * at + 1) * from / (2 * to));
    }
    double sum = 0;
    double total = 0;
    // No filter reaches further than this.
    const double centre = (at + 0.5) * from / to, reach = 4 * std::max(1.0, 1.0 * from / to);
    for (int tap = std::max(0, static_cast<int>(centre - reach)); tap < from && tap < centre + reach; ++tap) {
        const double t = ((2.0 * tap + 1) * to - (2.0 * at + 1) * from) / (2.0 * std::max(from, to));
        if (const double weight = filter_at(filter, t); weight != 0) {
            sum += weight * line(tap);
            total += weight;
        }
    }
    return sum / total;
}

}  // namespace

std::string Edge::flags() const {
    return border == Border::constant ? fmt::format(" --border-value {}", value)
                                      : fmt::format(" --border {}", name_of(border));
}

double Edge::at(const Samples& image, int x, int y, int channel) const {
    const auto inside = [&](int place, int length) {
        const int gap = border == Border::symmetric ? 1 : 0;
        while (length > 1 && border != Border::clamp && (place < 0 || place >= length)) {
            place = border == Border::wrap ? place + (place < 0 ? length : -length)
                    : place < 0            ? -place - gap
                                           : 2 * length - 2 + gap - place;
        }
        return std::clamp(place, 0, length - 1);
    };
    const bool is_outside = x < 0 || y < 0 || x >= image.width || y >= image.height;
    return is_outside && border == Border::constant
               ? value
               : image.at(inside(x, image.width), inside(y, image.height), channel);
}

std::vector<Edge> every_edge(double value) {
    return {{Border::clamp}, {Border::reflect101},      {Border::symmetric},
            {Border::wrap},  {Border::constant, value}, {Border::crop}};
}

Cells Cells::disk(double radius) {
    const int reach = static_cast<int>(radius);
    const int side = 2 * reach + 1;
    return {side, side, tabulated(side, side, 1, [&](int x, int y, int) {
                            return std::hypot(x - reach, y - reach) <= radius ? 1 : 0;
                        }).values};
}

Cells Cells::outer(const std::vector<double>& row, const std::vector<double>& column) {
    const auto width = static_cast<int>(row.size());
    const auto height = static_cast<int>(column.size());
    return {width, height, tabulated(width, height, 1, [&](int x, int y, int) { return row[x] * column[y]; }).values};
}

std::string Cells::text() const {
    std::string text;
    for (int index = 0; index < std::ssize(weights); ++index) {
        text += fmt::format("{}{}", index == 0 ? "" : index % width == 0 ? ";" : ",", weights[index]);
    }
    return "'" + text + "'";
}

Samples percentile_of(const Samples& image, const Cells& footprint, double percentile, const Edge& edge,
                      bool skips_gaps) {
    return over_windows(image, footprint, edge, [&](std::vector<Weighted>& window, int, int, int) -> double {
        const auto cells = std::ssize(window);
        std::erase_if(window, [](const Weighted& cell) { return std::isnan(cell.sample); });
        const auto count = skips_gaps ? std::ssize(window) : cells;
        const auto rank =
            std::min(static_cast<std::ptrdiff_t>(static_cast<double>(count) * percentile / 100), count - 1);
        if (rank < 0 || rank >= std::ssize(window)) {
            return NAN;
        }
        std::ranges::nth_element(window, window.begin() + rank, {}, &Weighted::sample);
        return window[rank].sample;
    });
}

Samples correlated(const Samples& image, const Cells& kernel, const Edge& edge, bool skips_gaps) {
    return over_windows(image, kernel, edge, [&](const std::vector<Weighted>& window, int, int, int) {
        double sum = 0;
        double left = 0;
        double total = 0;
        for (const Weighted& cell : window) {
            const bool counts = !skips_gaps || !std::isnan(cell.sample);
            sum += counts ? cell.weight * cell.sample : 0;
            left += counts ? cell.weight : 0;
            total += cell.weight;
        }
        return skips_gaps ? sum * total / left : sum;
    });
}

std::vector<double> gaussian_derivative(double sigma, int order, int radius) {
    // (p g)' = (p' - x p / sigma^2) g, for the polynomial p with these coefficients.
    std::vector<double> polynomial(order + 2);
    polynomial[0] = 1;
    for (int turn = 0; turn < order; ++turn) {
        const std::vector<double> before = polynomial;
        for (int power = 0; power <= order; ++power) {
            polynomial[power] = (power + 1) * before[power + 1] - (power > 0 ? before[power - 1] / (sigma * sigma) : 0);
        }
    }
    std::vector<double> taps;
    double total = 0;
    for (int x = radius; x >= -radius; --x) {
        const double height = std::exp(-x * x / (2 * sigma * sigma));
        total += height;
        taps.push_back(height *
                       std::accumulate(polynomial.rbegin(), polynomial.rend(), 0.0,
                                       [&](double value, double coefficient) { return value * x + coefficient; }));
    }
    std::ranges::for_each(taps, [&](double& tap) { tap /= total; });
    return taps;
}

Samples derivative_of(const Samples& image, double sigma, int across, int down, const Edge& edge) {
    const int radius = static_cast<int>(std::ceil(4 * sigma));
    return correlated(
        image, Cells::outer(gaussian_derivative(sigma, across, radius), gaussian_derivative(sigma, down, radius)),
        edge);
}

Samples bilateral_of(const Samples& image, double sigma, double range, int radius, const Edge& edge, bool weighs) {
    const int colours = image.channels - (weighs ? 1 : 0);
    return over_windows(
        image, Cells::disk(radius), edge, [&](const std::vector<Weighted>& window, int x, int y, int channel) {
            double sum = 0;
            double total = 0;
            for (const Weighted& cell : window) {
                double difference = 0;
                for (int colour = 0; colour < colours; ++colour) {
                    difference += std::abs(edge.at(image, x + cell.dx, y + cell.dy, colour) - image.at(x, y, colour));
                }
                const double alpha =
                    weighs && channel < colours ? edge.at(image, x + cell.dx, y + cell.dy, colours) : 1;
                const double weight = alpha * std::exp(-std::pow(std::hypot(cell.dx, cell.dy) / sigma, 2) / 2 -
                                                       std::pow(difference / range, 2) / 2);
                sum += std::isnan(difference) ? 0 : weight * cell.sample;
                total += std::isnan(difference) ? 0 : weight;
            }
            return sum / total;
        });
}

Samples resized(const Samples& image, int width, int height, const std::string& filter) {
    const Samples rows = tabulated(width, image.height, image.channels, [&](int x, int y, int channel) {
        return resampled(filter, image.width, width, x, [&](int tap) { return image.at(tap, y, channel); });
    });
    return tabulated(width, height, image.channels, [&](int x, int y, int channel) {
        return resampled(filter, image.height, height, y, [&](int tap) { return rows.at(x, tap, channel); });
    });
}

Samples deconvolved(const Samples& image, Cells psf, int iterations, const Edge& edge, bool skips_gaps) {
    const double total = std::accumulate(psf.weights.begin(), psf.weights.end(), 0.0);
    std::ranges::for_each(psf.weights, [&](double& weight) { weight /= total; });
    const int lost_x = edge.border == Border::crop ? psf.width - 1 : 0;
    const int lost_y = edge.border == Border::crop ? psf.height - 1 : 0;
    Samples estimate = image;
    for (int turn = 0; turn < iterations; ++turn) {
        const Samples blurred = correlated(estimate, psf.mirrored(), edge, skips_gaps);
        const Samples quotients = tabulated_like(blurred, [&](int x, int y, int channel) {
            const double own = image.at(x + turn * lost_x + lost_x / 2, y + turn * lost_y + lost_y / 2, channel);
            return blurred.at(x, y, channel) > 0 ? own / blurred.at(x, y, channel) : own * 0;
        });
        const Samples factors = correlated(quotients, psf, edge, skips_gaps);
        estimate = tabulated_like(factors, [&](int x, int y, int channel) {
            return estimate.at(x + lost_x, y + lost_y, channel) * factors.at(x, y, channel);
        });
    }
    return estimate;
}

Samples canny(const Samples& slopes, double low, double high, int margin) {
    const auto inside = [&](int x, int y) { return x >= 0 && y >= 0 && x < slopes.width && y < slopes.height; };
    const auto magnitude = [&](int x, int y) {
        return inside(x, y) ? std::sqrt(std::pow(slopes.at(x, y, 0), 2) + std::pow(slopes.at(x, y, 1), 2)) : 0;
    };
    const auto is_ridge = [&](int x, int y) {
        const long octant =
            (std::lround(std::atan2(slopes.at(x, y, 1), slopes.at(x, y, 0)) * 4 / std::numbers::pi) + 4) % 4;
        const int dx = octant == 2 ? 0 : octant == 3 ? -1 : 1;
        const int dy = octant == 0 ? 0 : 1;
        const double here = magnitude(x, y);
        const double after = magnitude(x + dx, y + dy);
        return here > magnitude(x - dx, y - dy) && (octant % 2 == 0 ? here >= after : here > after);
    };
    Samples edges{slopes.width, slopes.height};
    std::vector<std::pair<int, int>> open;
    const auto visit = [&](int x, int y, double threshold) {
        if (inside(x - margin, y - margin) && inside(x + margin, y + margin) && edges.at(x, y, 0) == 0 &&
            magnitude(x, y) > threshold && is_ridge(x, y)) {
            edges.at(x, y, 0) = 255;
            open.emplace_back(x, y);
        }
    };
    for (int at = 0; at < slopes.width * slopes.height; ++at) {
        for (visit(at % slopes.width, at / slopes.width, high); !open.empty();) {
            const auto [x, y] = open.back();
            open.pop_back();
            for (int cell = 0; cell < 9; ++cell) {
                visit(x - 1 + cell % 3, y - 1 + cell / 3, low);
            }
        }
    }
    return area_of(edges, margin, margin, edges.width - 2 * margin, edges.height - 2 * margin);
}

Samples area_of(const Samples& image, int left, int top, int width, int height, const Edge& edge) {
    return tabulated(width, height, image.channels,
                     [&](int x, int y, int channel) { return edge.at(image, left + x, top + y, channel); });
}

}  // namespace halation::testing
