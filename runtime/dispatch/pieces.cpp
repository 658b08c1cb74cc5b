#include "dispatch/pieces.h"

#include <algorithm>
#include <map>

namespace halation {
namespace {

/// In nodes, where one that is used twice counts twice.
constexpr int most_whole_nodes = 500, most_piece_nodes = 160;
/// What the read of a piece counts, which bounds a kernel's arguments.
constexpr int nodes_for_a_piece = 20;

bool is_long(const Step& step) {
    return step.is<Formula>() && std::ssize(std::get<Formula>(step.kind).nodes) > most_whole_nodes;
}

class Cutter {
public:
    /// The step's operands are values of `plan`.
    Cutter(Plan& plan, Step step) : plan_(plan), step_(std::move(step)) {
        std::swap(whole_, std::get<Formula>(step_.kind));
    }

    /// Adds the pieces to the plan, and returns what is left.
    Step run() {
        for (int index = 0; index < std::ssize(whole_.nodes); ++index) {
            // Both halves of a sum are cut off, so that they are alike.
            const std::array<int, 3> arguments = whole_.nodes[index].arguments;
            if (size_of(arguments) > most_piece_nodes) {
                std::ranges::for_each(arguments, [&](int argument) { cut_if_large(argument); });
            }
            sizes_.push_back(size_of(arguments));
        }
        if (whole_.results.size() > 1) {
            std::ranges::for_each(whole_.results, [&](int result) { cut_if_large(result); });
        }
        return step_for(whole_.results);
    }

private:
    [[nodiscard]] int size_of(const std::array<int, 3>& arguments) const {
        int size = 1;
        for (const int argument : arguments) {
            size += argument < 0 ? 0 : sizes_[argument];
        }
        return size;
    }

    /// Turns a node into the read of a step that computes it.
    void cut_if_large(int node) {
        if (node < 0 || sizes_[node] <= most_piece_nodes / 4) {
            return;
        }
        Step piece = step_for({node});
        piece.shape.channels = whole_.treats_channels_alike ? piece.shape.channels : 1;
        piece.is_stored_whole = false;
        piece.output = 0;
        plan_.steps.push_back(std::move(piece));
        step_.operands.push_back({plan_.size() - 1});
        whole_.nodes[node] = {.op = Op::read,
                              .read = {.operand = static_cast<int>(step_.operands.size()) - 1,
                                       .channel = whole_.treats_channels_alike ? Read::own_channel : 0}};
        sizes_[node] = nodes_for_a_piece;
    }

    [[nodiscard]] Step step_for(const std::vector<int>& results) const {
        Formula formula{.nodes = {}, .results = {}, .treats_channels_alike = whole_.treats_channels_alike};
        Step step = step_;
        step.operands.clear();
        std::map<int, int> nodes = {{-1, -1}}, operands;
        // A node's size bounds its depth.
        const auto copy = [&](const auto& self, int index) -> int {
            if (!nodes.contains(index)) {
                Node node = whole_.nodes[index];
                std::ranges::for_each(node.arguments, [&](int& argument) { argument = self(self, argument); });
                if (int& operand = node.read.operand; node.op == Op::read) {
                    const auto [place, is_new] = operands.try_emplace(operand, operands.size());
                    if (is_new) {
                        step.operands.push_back(step_.operands[operand]);
                    }
                    operand = place->second;
                }
                nodes[index] = static_cast<int>(formula.nodes.size());
                formula.nodes.push_back(std::move(node));
            }
            return nodes.at(index);
        };
        std::ranges::transform(results, std::back_inserter(formula.results),
                               [&](int result) { return copy(copy, result); });
        step.kind = std::move(formula);
        return step;
    }

    Plan& plan_;
    /// Without its formula, and with an operand for each piece so far.
    Step step_;
    Formula whole_;
    /// By node.
    std::vector<int> sizes_;
};

}  // namespace

Plan with_short_formulas(Plan given) {
    Plan plan;
    std::vector<int> places;
    for (Step& step : given.steps) {
        std::ranges::for_each(step.operands, [&](Operand& operand) { operand.value = places[operand.value]; });
        Step rest = is_long(step) ? Cutter(plan, std::move(step)).run() : std::move(step);
        places.push_back(plan.size());
        plan.steps.push_back(std::move(rest));
    }
    return plan;
}

}  // namespace halation
