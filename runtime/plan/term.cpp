#include "plan/term.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <tuple>

namespace halation {
namespace {

/// Numbers each part of a graph of terms once.
class Flattener {
public:
    int index_of(const Term& term) {
        const Term::Part& part = term.part();
        if (const auto known = visited_.find(&part); known != visited_.end()) {
            return known->second;
        }
        Node node = part.node;
        for (std::size_t index = 0; index < part.arguments.size(); ++index) {
            node.arguments.at(index) = index_of(part.arguments[index]);
        }
        if (node.op == Op::read) {
            node.read.operand = operand_of(part.source);
        }
        const Key key{node.op,       node.arguments, std::bit_cast<std::uint64_t>(node.value),
                      node.read,     node.is_short,  node.name + node.rule,
                      node.size_rule};
        const auto [found, is_new] = distinct_.try_emplace(key, static_cast<int>(nodes.size()));
        if (is_new) {
            nodes.push_back(node);
        }
        return visited_[&part] = found->second;
    }

    std::vector<Node> nodes;
    std::vector<Operand> operands;

private:
    using Key = std::tuple<Op, std::array<int, 3>, std::uint64_t, Read, bool, std::string, int>;

    int operand_of(const Operand& source) {
        const auto index = std::ranges::find(operands, source) - operands.begin();
        if (index == std::ssize(operands)) {
            operands.push_back(source);
        }
        return static_cast<int>(index);
    }

    std::map<const Term::Part*, int> visited_;
    std::map<Key, int> distinct_;
};

}  // namespace

Term apply(Op op, std::vector<Term> arguments) {
    const bool is_short = (op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::select) &&
                          std::ranges::all_of(arguments, [](const Term& term) { return term.part().node.is_short; });
    return Term({{.op = op, .is_short = is_short}, std::move(arguments)});
}

Term parameter(std::string name, const Tuned& number) {
    if (number.image >= 0) {
        return statistic(number.image, 0);
    }
    return Term({{.op = Op::parameter, .value = number.value, .name = std::move(name), .rule = number.rule}});
}

Term read(const Operand& window, int dx, int dy, int channel) {
    return Term({{.op = Op::read, .read = {.dx = dx, .dy = dy, .channel = channel}}, {}, window});
}

Term shortened(const Term& term) {
    Term::Part part = term.part();
    part.node.is_short = true;
    return Term(std::move(part));
}

Term widened(const Term& term) {
    return term.part().node.is_short ? apply(Op::widen, {term}) : term;
}

Step formula_step(const std::vector<Term>& results, bool treats_channels_alike) {
    Flattener flattener;
    std::vector<int> indices;
    indices.reserve(results.size());
    for (const Term& result : results) {
        indices.push_back(flattener.index_of(result));
    }
    return {Formula{std::move(flattener.nodes), indices, treats_channels_alike}, std::move(flattener.operands), {}};
}

}  // namespace halation
