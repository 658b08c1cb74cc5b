#include "steps/merging.h"

#include <algorithm>

namespace halation {
namespace {

constexpr std::size_t most_operands = 12, most_nodes = 300;

bool is_by_channel(const Step& step) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    return formula != nullptr && formula->results.size() > 1 && step.depth == 1 &&
           std::ranges::none_of(formula->nodes, &Node::is_short);
}

/// Whether one window can serve for both.
bool go_together(const Operand& a, const Operand& b) {
    const bool have_one_border = a.is_pointwise() || b.is_pointwise() ||
                                 (a.border == b.border && a.border_value == b.border_value && a.border != Border::crop);
    return a == b || (a.value == b.value && !a.y.is_whole && !b.y.is_whole && have_one_border);
}

/// Returns its place among the operands, whose windows grow as they must.
int add_operand(std::vector<Operand>& operands, const Operand& more) {
    const auto known = std::ranges::find_if(operands, [&](const Operand& each) { return go_together(each, more); });
    if (known == operands.end()) {
        operands.push_back(more);
        return static_cast<int>(operands.size()) - 1;
    }
    if (*known != more) {
        const Span x = hull(Span{known->x.first, known->x.size}, Span{more.x.first, more.x.size}),
                   y = hull(Span{known->y.first, known->y.size}, Span{more.y.first, more.y.size});
        *known = known->is_pointwise() ? more : *known;
        known->x = {x.first, x.count};
        known->y = {y.first, y.count};
    }
    return static_cast<int>(known - operands.begin());
}

/// `later`, with the nodes of `earlier` in place of its reads of operand `link`.
Step merged(const Step& earlier, const Step& later, int link) {
    Step step = later;
    step.operands.clear();
    Formula formula{};
    const auto append = [&](const Step& part, const std::vector<int>& carried) {
        const auto& own = std::get<Formula>(part.kind);
        std::vector<int> places, results;
        for (Node node : own.nodes) {
            if (node.op == Op::read && !carried.empty() && node.read.operand == link) {
                places.push_back(carried.at(node.read.channel));
                continue;
            }
            if (Read& read = node.read; node.op == Op::read) {
                // Until all windows are known, an offset counts from the pixel.
                const Operand& operand = part.operands[read.operand];
                read = {add_operand(step.operands, operand), read.dx + operand.x.first, read.dy + operand.y.first,
                        read.channel};
            }
            std::ranges::for_each(node.arguments, [&](int& each) { each = each < 0 ? each : places[each]; });
            places.push_back(static_cast<int>(formula.nodes.size()));
            formula.nodes.push_back(std::move(node));
        }
        std::ranges::transform(own.results, std::back_inserter(results), [&](int each) { return places[each]; });
        return results;
    };
    formula.results = append(later, append(earlier, {}));
    for (Node& node : formula.nodes) {
        node.read.dx -= node.op == Op::read ? step.operands[node.read.operand].x.first : 0;
        node.read.dy -= node.op == Op::read ? step.operands[node.read.operand].y.first : 0;
    }
    step.kind = std::move(formula);
    return step;
}

}  // namespace

Plan with_merged_turns(Plan plan) {
    std::vector<int> readings(plan.size());
    for (const Step& step : plan.steps) {
        std::ranges::for_each(step.operands, [&](const Operand& operand) { ++readings[operand.value]; });
    }
    std::vector<bool> is_merged(plan.size());
    for (Step& step : plan.steps) {
        const auto link = std::ranges::find_if(step.operands, [&](const Operand& operand) {
            const Step& read = plan[operand.value];
            return operand.is_pointwise() && readings[operand.value] == 1 && is_by_channel(read) &&
                   read.name == step.name && read.shape == step.shape && !read.is_stored_whole && !read.is_leaf();
        });
        if (step.name.empty() || !is_by_channel(step) || link == step.operands.end()) {
            continue;
        }
        const int earlier = link->value;
        Step both = merged(plan[earlier], step, static_cast<int>(link - step.operands.begin()));
        if (both.operands.size() <= most_operands && std::get<Formula>(both.kind).nodes.size() <= most_nodes) {
            step = std::move(both);
            is_merged[earlier] = true;
        }
    }

    std::vector<Step> steps;
    std::vector<int> places;
    for (int value = 0; value < plan.size(); ++value) {
        places.push_back(static_cast<int>(steps.size()));
        if (!is_merged[value]) {
            Step& step = steps.emplace_back(std::move(plan.steps[value]));
            std::ranges::for_each(step.operands, [&](Operand& operand) { operand.value = places[operand.value]; });
        }
    }
    plan.steps = std::move(steps);
    return plan;
}

}  // namespace halation
