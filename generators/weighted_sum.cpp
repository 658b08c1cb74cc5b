#include "weighted_sum.h"

#include <map>

namespace halation::generators {
namespace {

constexpr int most_written_taps = 81;
constexpr int most_written_products = 25;

std::map<double, std::vector<int>> cells_by_weight(const std::vector<double>& weights) {
    std::map<double, std::vector<int>> cells;
    for (std::size_t cell = 0; cell < weights.size(); ++cell) {
        if (weights[cell] != 0) {
            cells[weights[cell]].push_back(static_cast<int>(cell));
        }
    }
    return cells;
}

/// Zero taps vanish, and samples that share a weight are added before they are multiplied.
Expr written_out(const Context& context, const Func& window, const Expr& channels, const Weights& weights, Type type) {
    Expr total = cast(type, 0);
    for (const auto& [weight, cells] : cells_by_weight(*context.arguments.known_table(weights.table))) {
        Expr samples = cast(window.type(), 0);
        for (const int cell : cells) {
            samples += window(context.x + cell % weights.width * channels, context.y + cell / weights.width);
        }
        total += cast(type, samples) * Internal::make_const(type, weight);
    }
    return total;
}

}  // namespace

bool is_worth_writing_out(const Context& context, const Weights& weights, int most_products) {
    const std::vector<double>* known = context.arguments.known_table(weights.table);
    return known != nullptr && std::ranges::count_if(*known, [](double w) { return w != 0; }) <= most_written_taps &&
           std::ssize(cells_by_weight(*known)) <= most_products;
}

Func weighted_sum(const Context& context, const std::string& name, const Func& window, const Expr& channels,
                  const Weights& weights, Type type) {
    const Var &x = context.x, &y = context.y;
    Func sums(name);
    if (is_worth_writing_out(context, weights, most_written_products)) {
        sums(x, y) = written_out(context, window, channels, weights, type);
        return sums;
    }

    // Kernel rows are taken four at a time, then the 1 to 3 that are left. Unrolled, such a run of rows lets a block
    // of output rows share its loads, at any kernel size.
    const Lookup weight = context.arguments.table(weights.table, type);
    sums(x, y) = cast(type, 0);
    for (int run = 4; run >= 1; --run) {
        const Expr runs = Internal::simplify(run == 4 ? weights.height / 4 : select(weights.height % 4 == run, 1, 0));
        if (Internal::is_const_zero(runs)) {
            continue;
        }
        const RDom tap(0, run, 0, weights.width, 0, runs, "tap");
        const Expr first = run == 4 ? 4 * tap.z : weights.height - run;
        const Expr row = unsafe_promise_clamped(first + tap.x, 0, weights.height - 1);
        sums(x, y) += cast(type, window(x + tap.y * channels, y + row)) * weight(row * weights.width + tap.y);
    }
    return sums;
}

}  // namespace halation::generators
