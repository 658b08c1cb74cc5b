#include "program/formulas.h"

#include <algorithm>
#include <list>
#include <set>

#include "core/limits.h"

namespace halation::program {
namespace {

/// The interpreter keeps this many recent values for a second use, and computes older ones again.
constexpr std::size_t kept_values = 16;
/// A shared expression of more operations than this is not worth computing again, and gets a step of its own.
constexpr int most_repeated_weight = 256;
/// Each result holds a register to the end. With more than these, the others would not suffice for long expressions.
constexpr std::size_t most_computed_results = 8;

/// A generated kernel takes this many images, and this many nodes of a long expression.
constexpr int most_generated_operands = 8;
constexpr std::size_t most_piece_nodes = 200;

bool is_dear(Op op) {
    return op == Op::exp || op == Op::log || op == Op::sin || op == Op::cos || op == Op::atan2;
}

/// Which node of a formula holds an expression. With a capacity, it forgets the one that has been unused for longest.
class RecentNodes {
public:
    explicit RecentNodes(std::size_t capacity) : capacity_(capacity) {}

    std::optional<int> find(int expression) {
        const auto found = places_.find(expression);
        if (found == places_.end()) {
            return std::nullopt;
        }
        by_age_.splice(by_age_.begin(), by_age_, found->second);
        return found->second->second;
    }

    void remember(int expression, int node) {
        places_[expression] = by_age_.emplace(by_age_.begin(), expression, node);
        if (by_age_.size() > capacity_) {
            places_.erase(by_age_.back().first);
            by_age_.pop_back();
        }
    }

private:
    std::size_t capacity_;
    std::list<std::pair<int, int>> by_age_;
    std::map<int, std::list<std::pair<int, int>>::iterator> places_;
};

}  // namespace

std::vector<int> FormulaBuilder::operands_of(std::span<const int> expressions) const {
    std::set<int> operands;
    for (const int expression : expressions) {
        if (expression >= 0) {
            operands.insert(facts_[expression].operands.begin(), facts_[expression].operands.end());
        }
    }
    return {operands.begin(), operands.end()};
}

int FormulaBuilder::add(Expression expression, bool is_shared) {
    auto& arguments = expression.arguments;
    const auto nodes_in = [&](int root) { return root < 0 ? 0 : graph_.parts_of(root).size(); };
    // Both halves of a long sum are cut off, so that its pieces are alike and can share a kernel.
    if (is_long_ && nodes_in(arguments[0]) + nodes_in(arguments[1]) + nodes_in(arguments[2]) > most_piece_nodes) {
        for (int& argument : arguments) {
            argument = nodes_in(argument) > most_piece_nodes / 4 ? cut(argument) : argument;
        }
    }
    while (std::ssize(operands_of(arguments)) > most_operands()) {
        int& widest = *std::ranges::max_element(
            arguments, {}, [&](int argument) { return argument < 0 ? 0 : facts_[argument].operands.size(); });
        widest = cut(widest);
    }
    const int index = graph_.add(expression);
    if (index == std::ssize(facts_)) {
        Facts facts{expression.op == Op::read ? std::vector{operand_key(expression.read)} : operands_of(arguments)};
        facts.is_dear = is_dear(expression.op);
        std::vector<int> needs;
        for (const int argument : arguments) {
            if (argument >= 0) {
                facts.is_dear = facts.is_dear || facts_[argument].is_dear;
                facts.weight = std::min(facts.weight + facts_[argument].weight, most_repeated_weight + 1);
                needs.push_back(facts_[argument].registers);
            }
        }
        std::ranges::sort(needs, std::greater());
        for (int held = 0; held < std::ssize(needs); ++held) {
            facts.registers = std::max(facts.registers, held + needs[held]);
        }
        facts_.push_back(std::move(facts));
    }
    const bool is_worth_a_step =
        setting_.is_generated ? is_long_ && facts_[index].is_dear : facts_[index].weight > most_repeated_weight;
    return is_shared && is_worth_a_step ? cut(index) : index;
}

int FormulaBuilder::most_operands() const {
    return setting_.is_generated ? most_generated_operands : Interpreted::most_operands;
}

int FormulaBuilder::operand_key(const Read& read) const {
    return read.operand * (max_channels + 1) + (is_alike_ ? read.channel + 1 : 0);
}

int FormulaBuilder::cut(int expression) {
    if (!cuts_.contains(expression)) {
        const int value = add_step({expression});
        cuts_[expression] = add({.op = Op::read, .read = {value, 0, 0, is_alike_ ? Read::own_channel : 0}});
    }
    return cuts_.at(expression);
}

int FormulaBuilder::finish(std::vector<int> results) {
    for (std::size_t next = 0; !setting_.is_generated && next < results.size(); ++next) {
        const auto fits = [&] {
            return std::ssize(operands_of(std::span(results).first(next + 1))) <= Interpreted::most_operands;
        };
        if (results.size() > most_computed_results && facts_[results[next]].weight > 1) {
            results[next] = cut(results[next]);
        }
        if (!fits()) {
            const int earlier = add_step({results.begin(), results.begin() + static_cast<int>(next)});
            for (int channel = 0; channel < static_cast<int>(next); ++channel) {
                results[channel] = add({.op = Op::read, .read = {earlier, 0, 0, channel}});
            }
            results[next] = fits() ? results[next] : cut(results[next]);
        }
    }
    return add_step(results);
}

/// Only compiled code needs a parameter for what can change. A plan is made again for each size and each param.
Node FormulaBuilder::node_of(const Expression& expression) const {
    Node node{.op = expression.op, .value = expression.value, .read = expression.read, .origin = expression.origin};
    if (expression.op != Op::parameter) {
        return node;
    }
    if (expression.measured >= 0) {
        node.op = setting_.is_generated ? Op::parameter : Op::literal;
        node.name = expression.origin == Origin::width ? "other_width" : "other_height";
        node.size_rule = expression.measured;
        return node;
    }
    const Param param = expression.origin == Origin::caller  ? params_[expression.read.operand]
                        : expression.origin == Origin::width ? Param{"width", 1.0 * setting_.shape.width}
                                                             : Param{"height", 1.0 * setting_.shape.height};
    return setting_.is_generated && !param.is_fixed
               ? Node{.op = Op::parameter, .value = param.value, .name = param.name, .origin = expression.origin}
               : Node{.value = param.value, .origin = expression.origin};
}

/// Depth first with a stack of its own, since a long sum is as deep as it is long.
Formula FormulaBuilder::in_order(const std::vector<int>& results) const {
    struct Pending {
        int expression;
        /// The nodes of its arguments, as far as they are made.
        std::array<int, 3> arguments = {-1, -1, -1};
    };
    Formula formula{.nodes = {}, .results = {}, .treats_channels_alike = is_alike_};
    RecentNodes recent(setting_.is_generated ? facts_.size() : kept_values);
    for (const int result : results) {
        for (std::vector<Pending> pending = {{result}}; !recent.find(result);) {
            Pending& top = pending.back();
            const Expression& expression = graph_[top.expression];
            std::optional<int> next;
            for (std::size_t slot = 0; slot < top.arguments.size(); ++slot) {
                const int argument = expression.arguments.at(slot);
                int& node = top.arguments.at(slot);
                node = argument < 0 || node >= 0 ? node : recent.find(argument).value_or(-1);
                if (argument >= 0 && node < 0 && (!next || facts_[argument].registers > facts_[*next].registers)) {
                    next = argument;
                }
            }
            if (next) {
                pending.push_back({*next});
                continue;
            }
            recent.remember(top.expression, static_cast<int>(formula.nodes.size()));
            formula.nodes.emplace_back(node_of(expression)).arguments = top.arguments;
            pending.pop_back();
        }
        formula.results.push_back(recent.find(result).value_or(0));
    }
    return formula;
}

int FormulaBuilder::add_step(const std::vector<int>& results) {
    Formula formula = in_order(results);
    std::vector<int> keys, values;
    std::vector<Region> windows;
    for (Node& node : formula.nodes) {
        if (Read& read = node.read; node.op == Op::read) {
            const auto place = static_cast<std::size_t>(std::ranges::find(keys, operand_key(read)) - keys.begin());
            if (place == values.size()) {
                keys.push_back(operand_key(read));
                values.push_back(read.operand);
                windows.emplace_back();
            }
            windows[place] = hull(windows[place], Region{{read.dx, 1}, {read.dy, 1}});
            read.operand = static_cast<int>(place);
        }
    }
    for (Node& node : formula.nodes) {
        if (node.op == Op::read) {
            node.read.dx -= windows[node.read.operand].x.first;
            node.read.dy -= windows[node.read.operand].y.first;
        }
    }

    Step step{.kind = std::move(formula),
              .operands = {},
              .shape = setting_.shape,
              .description = setting_.description,
              .size_rule = setting_.size_rule};
    step.shape.channels = is_alike_ ? step.shape.channels : static_cast<int>(results.size());
    for (std::size_t place = 0; place < values.size(); ++place) {
        const auto& [x, y] = windows[place];
        Operand& operand = step.operands.emplace_back(Operand{values[place], {x.first, x.count}, {y.first, y.count}});
        if (plan_.is_statistic(operand.value)) {
            operand = {.value = operand.value, .x = whole_axis, .y = whole_axis, .z = whole_axis};
        } else if (!operand.is_pointwise()) {
            operand.border = setting_.border;
            operand.border_value = setting_.border_value;
        }
    }
    return plan_.add(std::move(step));
}

}  // namespace halation::program
