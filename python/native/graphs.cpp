// The graphs of plain operations that `halation.ndimage` makes. They become plans through the functions that the
// filters use, which choose the methods.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <cmath>
#include <cstring>

#include "api/filter_state.h"
#include "bindings.h"
#include "core/limits.h"
#include "filters/flags.h"
#include "plan/methods.h"
#include "plan/rank.h"
#include "plan/snapping.h"

namespace halation::python {
namespace {

/// a, b and c are the operands.
enum class Action {
    // These read a window of one operand.
    weigh,            ///< The sum of the samples times their cells.
    weigh_sparsely,   ///< The same without the cells that are 0, through which no NaN passes.
    rank,             ///< Of the samples whose cells are not 0, the one that sorts to the place `number`.
    rank_of_numbers,  ///< The same without NaN, at the percentile `number`.
    least_sum,        ///< The least sum of a sample and its cell. Cells that are NaN are left out.
    greatest_sum,
    // These read the samples at their own place.
    copy,
    sum,
    difference,    ///< a - b
    magnitude,     ///< The root of the sum of the squares.
    rounded_mean,  ///< a / `number`, rounded half up, exactly.
    fill_missing,  ///< `number` where a is NaN.
    presence,      ///< 0 where a is NaN, and else 1.
    mask_missing,  ///< a, but NaN where b is NaN or c is 0.
    reweigh,       ///< The same of a / c * `number`.
};

/// Makes one array from earlier ones, of which the inputs are the first.
struct GraphNode {
    Action action;
    std::vector<int> operands;
    double number;
    Window window;
    Numbers cells;

    /// Whether its window is a row or a column that gains from sharing a kernel with another. Longer ones are faster
    /// by themselves, and three cells cancel exactly only then.
    [[nodiscard]] bool is_short_line() const {
        const bool is_extreme = action == Action::rank && std::ranges::count(cells, 0) == 0 &&
                                (number == 0 || number == window.cells() - 1);
        const bool is_sum = action == Action::weigh && window.cells() > 3 && window.cells() < 47 &&
                            window.border_value == 0 && std::isfinite(total(cells));
        return (is_extreme || is_sum) && window.depth == 1 && (window.width == 1) != (window.height == 1);
    }
};

/// The sides and the cells before the output sample are along z, y and x. `cells` holds doubles.
void make_node(GraphNode* node, Action action, const std::vector<int>& operands, double number,
               const std::array<int, 3>& sides, const std::array<int, 3>& before, const nb::bytes& cells, Border border,
               double border_value) {
    Numbers numbers(cells.size() / sizeof(double));
    std::memcpy(numbers.data(), cells.data(), numbers.size() * sizeof(double));
    require(1.0 * sides[0] * sides[1] * sides[2] == static_cast<double>(numbers.size()) && numbers.size() < 1U << 30U &&
                sides[0] * (5.0 * sides[1] + 64) < 0x1p30,
            "the window is too large; use a smaller one");
    new (node) GraphNode{action,
                         operands,
                         number,
                         {sides[2], sides[1], -before[2], -before[1], border, border_value, sides[0], -before[0]},
                         std::move(numbers)};
}

class GraphPlanner {
public:
    /// `real` is the type to compute in. With `is_rounded_later`, the result ends up as integers.
    GraphPlanner(PlanBuilder& plan, SampleType real, bool is_rounded_later)
        : plan_(plan), real_(real), is_rounded_later_(is_rounded_later) {}

    /// `values` has the plan's value for each array so far. `before` made the first operand, unless that is an input.
    int add(const GraphNode& node, const GraphNode* before, const std::vector<int>& values) {
        if (before != nullptr && are_separable(*before, node)) {
            const auto& [row, column] = node.window.width > 1 ? std::tie(node, *before) : std::tie(*before, node);
            Window window = row.window;
            window.height = column.window.height;
            window.top = column.window.top;
            const int input = values.at(before->operands.at(0));
            return node.action == Action::rank
                       ? add_ranking(input, {window}, {.percentile = node.number == 0 ? 0.0 : 100.0})
                       : add_sums(input, {.window = window, .row = row.cells, .column = column.cells}, node);
        }
        const int input = values.at(node.operands.at(0));
        switch (node.action) {
            case Action::weigh:
            case Action::weigh_sparsely:
                return add_sums(input, LinearFilter::of_cells(node.window, node.cells, 1, 0), node);
            case Action::rank:
                return add_ranking(input, Footprint::of(node.window, node.cells),
                                   {.rank = static_cast<int>(node.number)});
            case Action::rank_of_numbers:
                return add_ranking(input, Footprint::of(node.window, node.cells),
                                   {.percentile = node.number, .skips_nan = true});
            case Action::least_sum:
            case Action::greatest_sum:
                return add_extreme_sum(input, node);
            case Action::copy:
                return input;
            default:
                break;
        }
        std::vector<Term> operands;
        operands.reserve(node.operands.size());
        for (const int operand : node.operands) {
            operands.push_back(sample(plan_.convert(values.at(operand), real_)));
        }
        return plan_.each_sample(formula_of(node, operands), real_, "combine");
    }

private:
    /// Whether the two are the passes of one filter in x and y.
    static bool are_separable(const GraphNode& a, const GraphNode& b) {
        return a.is_short_line() && b.is_short_line() && (a.window.width == 1) != (b.window.width == 1) &&
               a.action == b.action && (a.number == 0) == (b.number == 0) && a.window.border == b.window.border &&
               a.window.border_value == b.window.border_value;
    }

    int add_sums(int input, LinearFilter filter, const GraphNode& node) {
        SumRequest request{.input = plan_.convert(input, real_),
                           .filter = std::move(filter),
                           .tolerance = real_ == SampleType::f64 ? 1e-14 : float_tolerance,
                           .real = real_,
                           .is_rounded_later = is_rounded_later_,
                           .skips_zeros = node.action == Action::weigh_sparsely};
        // An approximation would depend on where the array starts, and so on how Dask cuts it.
        request.is_local = node.window.width == 1 || node.window.height == 1;
        return plan_.convert(plan_sums(plan_, request).value, real_);
    }

    int add_ranking(int input, const Footprint& footprint, const Ranking& ranking) {
        const bool holds_border = holds(plan_.type(input), footprint.window.border_value);
        return add_rank(plan_, holds_border ? input : plan_.convert(input, real_), footprint, ranking);
    }

    int add_extreme_sum(int input, const GraphNode& node) {
        Listed list = listed(node.window, node.cells, [](double cell) { return !std::isnan(cell); });
        list.takes_maximum = true;
        list.sign = node.action == Action::least_sum ? -1 : 1;
        list.values = times(list.values, list.sign);
        return plan_.add(list, {node.window.on(plan_.convert(input, real_))}, real_,
                         fmt::format("{} cells", list.count));
    }

    /// `sums / weights` rounds both, so beside missing samples a mean of equal ones needs a snap of its own. Where none
    /// is missing, the weights are exactly 1 and the sums have been snapped.
    [[nodiscard]] Term mean_of_present(double gain, const Term& sums, const Term& own, const Term& weights) const {
        const Term mean = sums / weights;
        if (is_rounded_later_ || std::abs(gain - 1) > (real_ == SampleType::f64 ? 1e-14 : 1e-7)) {
            return mean * parameter("number", gain);
        }
        // A difference that is scaled to less than half an ulp vanishes in the sum.
        const Term is_near = equal((mean - own) * (0.5 / most_snapped_f32_ulps) + own, own);
        return select(weights < 1 && is_near, own, mean);
    }

    [[nodiscard]] Term formula_of(const GraphNode& node, const std::vector<Term>& operands) const {
        const Term& a = operands.front();
        const auto masked = [&](const Term& value) {
            return select(apply(Op::is_nan, {operands.at(1)}) || equal(operands.at(2), 0), std::nan(""), value);
        };
        const auto total = [&](const auto& of) {
            Term sum = of(a);
            for (const Term& operand : std::span(operands).subspan(1)) {
                sum = sum + of(operand);
            }
            return sum;
        };
        switch (node.action) {
            case Action::difference:
                return a - operands.at(1);
            case Action::magnitude:
                return apply(Op::sqrt, {total([](const Term& each) { return each * each; })});
            case Action::rounded_mean:
                return exact_quotient(a, 0, node.number);
            case Action::fill_missing:
                return select(apply(Op::is_nan, {a}), parameter("number", node.number), a);
            case Action::presence:
                return select(apply(Op::is_nan, {a}), 0, 1);
            case Action::mask_missing:
                return masked(a);
            case Action::reweigh:
                return masked(mean_of_present(node.number, a, operands.at(1), operands.at(2)));
            default:
                return total([](const Term& each) { return each; });
        }
    }

    PlanBuilder& plan_;
    SampleType real_;
    bool is_rounded_later_;
};

/// For volumes with these lengths along z, y, x and c. Without a `type`, the result has that of its last node.
StackFilter plan_graph(const std::vector<GraphNode>& nodes, const std::array<std::int64_t, 4>& lengths,
                       const std::vector<SampleType>& inputs, SampleType real, std::optional<SampleType> type,
                       bool is_rounded_later, std::string_view backend, const std::optional<std::string>& device,
                       int threads) {
    // The driver's sums of three lengths, and the kernels' strides, must fit an int.
    const auto [depth, height, width, channels] = lengths;
    require(std::ranges::max(lengths) <= 1 << 29 && width * channels * (depth > 1 ? height : 1) <= max_plane_samples,
            "the array is past the limit of 2^29 samples along an axis, or of 2^30 in a row or a volume's plane");
    Shape shape{static_cast<int>(width), static_cast<int>(height), static_cast<int>(channels)};
    const Options options{.backend = parse_name<Backend>("backend", backend), .threads = threads};
    return made_without_gil([&] {
        PlanBuilder plan;
        std::vector<int> values;
        for (const SampleType input : inputs) {
            shape.type = input;
            values.push_back(plan.add_input(shape, static_cast<int>(lengths.front())));
        }
        GraphPlanner planner(plan, real, is_rounded_later);
        for (const GraphNode& node : nodes) {
            const auto maker = node.operands.at(0) - std::ssize(inputs);
            values.push_back(planner.add(node, maker < 0 ? nullptr : &nodes.at(maker), values));
        }
        const int output = plan.convert(values.back(), type.value_or(plan.type(values.back())));
        const OutputMeaning meaning{.depth = plan.step(output).depth};
        return StackFilter{Filter::State::make(plan.finish(output), meaning, with_device(options, device)), shape,
                           lengths.front()};
    });
}

}  // namespace

void bind_graphs(nb::module_& module) {
    nb::enum_<Action>(module, "Action")
        .value("weigh", Action::weigh)
        .value("weigh_sparsely", Action::weigh_sparsely)
        .value("rank", Action::rank)
        .value("rank_of_numbers", Action::rank_of_numbers)
        .value("least_sum", Action::least_sum)
        .value("greatest_sum", Action::greatest_sum)
        .value("copy", Action::copy)
        .value("sum", Action::sum)
        .value("difference", Action::difference)
        .value("magnitude", Action::magnitude)
        .value("rounded_mean", Action::rounded_mean)
        .value("fill_missing", Action::fill_missing)
        .value("presence", Action::presence)
        .value("mask_missing", Action::mask_missing)
        .value("reweigh", Action::reweigh);
    nb::class_<GraphNode>(module, "Node").def("__init__", make_node);
    module.def("plan_graph", plan_graph);
}

}  // namespace halation::python
