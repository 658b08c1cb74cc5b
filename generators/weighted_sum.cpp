#include "weighted_sum.h"

#include <map>

#include "arithmetic.h"
#include "staging.h"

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
            samples +=
                window(site(window, context.x + cell % weights.width * channels, context.y + cell / weights.width));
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

void in_runs(const std::vector<int>& lengths, const Expr& width, const Expr& height,
             const std::function<void(Expr, Expr)>& add) {
    if (is_small_constant(height)) {
        const RDom tap(0, Internal::simplify(height), 0, width, "tap");
        add(tap.y, tap.x);
        return;
    }
    Expr left = height;
    for (const int length : lengths) {
        const Expr runs = Internal::simplify(left / length);
        if (!Internal::is_const_zero(runs)) {
            const RDom tap(0, length, 0, width, 0, runs, "tap");
            add(tap.y, unsafe_promise_clamped(height - left + length * tap.z + tap.x, 0, height - 1));
        }
        left = left % length;
    }
}

Func weighted_sum(const Context& context, const std::string& name, const Func& window, const Expr& channels,
                  const Weights& weights, Type type, const Expr& start) {
    const Var &x = context.x, &y = context.y;
    const std::vector<Expr> here = site(window, x, y);
    Func sums(name);
    if (is_worth_writing_out(context, weights, most_written_products)) {
        sums(here) = cast(type, start) + written_out(context, window, channels, weights, type);
        return sums;
    }

    const Lookup weight = context.arguments.table(weights.table, type);
    sums(here) = cast(type, start);
    // LLVM would reorder plain additions differently for each row of a block, and a row's result would then depend on
    // where its band starts. It leaves chains of fused multiply-adds in order, and `strict_float` would forbid those.
    const bool keeps_order =
        !context.on_gpu() && context.target.arch == Target::X86 && !context.target.has_feature(Target::FMA);
    in_runs({context.on_gpu() ? 5 : 4, 3, 2, 1}, weights.width, weights.height,
            [&](const Expr& column, const Expr& row) {
                const Expr sample = cast(type, window(site(window, x + column * channels, y + row)));
                const Expr sum = sums(here) + sample * weight(row * weights.width + column);
                sums(here) = keeps_order ? strict_float(sum) : sum;
            });
    return sums;
}

Func repeatable_sum(const Context& context, const std::string& name, const Func& window, const Expr& channels,
                    const Weights& weights, Type type, const Expr& start) {
    const std::vector<Expr> here = site(window, context.x, context.y);
    const RDom cell(0, weights.width, 0, weights.height, "cell");
    const Expr product = window(site(window, context.x + cell.x * channels, context.y + cell.y)) *
                         context.arguments.table(weights.table, type)(cell.y * weights.width + cell.x);
    Func sums(name);
    sums(here) = start;
    // An OpenCL compiler may fuse a product into a sum, which skips a rounding. Clearing the last bit prevents that.
    sums(here) = strict_float(sums(here) + reinterpret(type, reinterpret<int32_t>(product) & ~1));
    return sums;
}

}  // namespace halation::generators
