#include "program/window_sums.h"

#include <algorithm>
#include <cmath>

namespace halation::program {
namespace {

/// A smaller window is as fast within its formula.
constexpr int least_cells = 16;

/// The reads that an expression is a weighted sum of.
struct Reads {
    int definition = 0;
    Region window;
};

/// A factor scales a single read, so that `sum(...) / 25` still divides an exact sum.
std::optional<Reads> reads_of(const Graph& graph, int index, const std::map<int, Reads>& known) {
    const Expression& expression = graph[index];
    const int a = expression.arguments[0], b = expression.arguments[1];
    if (const Read& read = expression.read; expression.op == Op::read && read.channel == Read::own_channel) {
        return Reads{read.operand, {{read.dx, 1}, {read.dy, 1}}};
    }
    if (expression.op == Op::multiply) {
        for (const auto& [sample, factor] : {std::pair(a, b), std::pair(b, a)}) {
            if (graph[sample].op == Op::read && known.contains(sample) &&
                std::abs(graph.constant(factor).value_or(HUGE_VAL)) < 1e30) {
                return known.at(sample);
            }
        }
    }
    const bool joins = (expression.op == Op::add || expression.op == Op::subtract) && known.contains(a) &&
                       known.contains(b) && known.at(a).definition == known.at(b).definition;
    return joins ? std::optional(Reads{known.at(a).definition, hull(known.at(a).window, known.at(b).window)})
                 : std::nullopt;
}

/// Nothing unless each cell is read exactly once: a cell that the program does not read must not pass a NaN on.
std::optional<WindowSum> window_sum_of(const Graph& graph, int root, const Reads& reads) {
    const auto& [x, y] = reads.window;
    std::map<int, double> cells;
    for (std::vector<std::pair<int, double>> left = {{root, 1}}; !left.empty();) {
        const auto [index, weight] = left.back();
        left.pop_back();
        const Expression& expression = graph[index];
        const int a = expression.arguments[0], b = expression.arguments[1];
        if (expression.op == Op::multiply) {
            const bool is_read_first = graph[a].op == Op::read;
            left.emplace_back(is_read_first ? a : b, weight * graph[is_read_first ? b : a].value);
        } else if (expression.op != Op::read) {
            left.insert(left.end(), {{a, weight}, {b, expression.op == Op::add ? weight : -weight}});
        } else if (!cells.emplace((expression.read.dy - y.first) * x.count + expression.read.dx - x.first, weight)
                        .second) {
            return std::nullopt;
        }
    }
    if (std::ssize(cells) != x.count * y.count) {
        return std::nullopt;
    }
    WindowSum sum{reads.definition, reads.window, {}};
    std::ranges::transform(cells, std::back_inserter(sum.weights), [](const auto& cell) { return cell.second; });
    return sum;
}

}  // namespace

std::map<int, WindowSum> window_sums_in(const Graph& graph, int root) {
    const std::vector<int> parts = graph.parts_of(root);
    std::map<int, Reads> known;
    for (const int part : parts) {
        if (const std::optional<Reads> reads = reads_of(graph, part, known)) {
            known[part] = *reads;
        }
    }
    // A sum that fails may be a window and one more term, as in `sum(...) - in`, so its two sides are tried too.
    std::map<int, int> tries_left = {{root, 2}};
    std::map<int, WindowSum> sums;
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        const int tries = tries_left[*part];
        const auto reads = known.find(*part);
        const bool is_sum = reads != known.end();
        if (tries > 0 && is_sum && reads->second.window.x.count * reads->second.window.y.count >= least_cells) {
            if (std::optional<WindowSum> sum = window_sum_of(graph, *part, reads->second)) {
                sums[*part] = std::move(*sum);
                continue;
            }
        }
        for (const int argument : graph[*part].arguments) {
            tries_left[argument] = std::max(tries_left[argument], is_sum ? tries - 1 : 2);
        }
    }
    return sums;
}

}  // namespace halation::program
