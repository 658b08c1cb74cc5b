#include "steps/interpreted.h"

#include <fmt/format.h>

#include <array>

#include "halation/error.h"

namespace halation {
namespace {

/// For each node, the last one that reads it. Results are read after all of them.
std::vector<int> last_uses(const Formula& formula) {
    std::vector<int> uses(formula.nodes.size());
    for (int index = 0; index < std::ssize(formula.nodes); ++index) {
        for (const int argument : formula.nodes[index].arguments) {
            if (argument >= 0) {
                uses[argument] = index;
            }
        }
    }
    for (const int result : formula.results) {
        uses[result] = static_cast<int>(uses.size());
    }
    return uses;
}

[[noreturn]] void refuse(const Step& step) {
    throw Error(Error::Kind::usage,
                fmt::format("'{}' on {} channels is past the limit of {} images and {} values at a time in one formula",
                            step.description, step.shape.channels, Interpreted::most_operands, Interpreted::registers));
}

}  // namespace

Step interpreted(const Plan& plan, int formula_step) {
    using enum Interpreted::Slot;
    Step step = plan[formula_step];
    const Formula formula = std::get<Formula>(step.kind);
    if (std::ssize(step.operands) > Interpreted::most_operands) {
        refuse(step);
    }
    const std::vector<int> uses = last_uses(formula);
    std::vector<int> register_of(formula.nodes.size());
    // For each register, the last node that needs what it holds.
    std::array<int, Interpreted::registers> busy_until{};
    busy_until.fill(-1);

    Interpreted made;
    int constants = 0;
    made.pixel_lanes = formula.treats_channels_alike ? step.shape.channels : 1;
    made.instructions = static_cast<int>(formula.nodes.size());
    for (int index = 0; index < made.instructions; ++index) {
        const Node& node = formula.nodes[index];
        auto* const free = std::ranges::find_if(busy_until, [&](int last) { return last <= index; });
        if ((node.op == Op::literal || node.op == Op::parameter) && constants < Interpreted::constant_registers) {
            register_of[index] = Interpreted::registers + constants++;
        } else if (free != busy_until.end()) {
            *free = uses[index];
            register_of[index] = static_cast<int>(free - busy_until.begin());
        } else {
            refuse(step);
        }

        std::array<int, Interpreted::slots> code = {static_cast<int>(node.op == Op::parameter ? Op::literal : node.op),
                                                    register_of[index]};
        for (std::size_t argument = 0; argument < node.arguments.size(); ++argument) {
            code.at(first + argument) = node.arguments.at(argument) >= 0 ? register_of[node.arguments.at(argument)] : 0;
        }
        if (node.op == Op::read) {
            const Operand& operand = step.operands[node.read.operand];
            const int channels = plan[operand.value].shape.channels;
            const int lane_step = operand.y.is_whole ? 0 : formula.treats_channels_alike ? 1 : channels;
            code[opcode] = op_count + 2 * node.read.operand + (lane_step == 1 ? 0 : 1);
            code[first] = node.read.dx * channels + std::max(node.read.channel, 0);
            code[second] = node.read.dy;
            code[third] = lane_step;
            code[row_step] = operand.y.is_whole ? 0 : 1;
        }
        made.code.insert(made.code.end(), code.begin(), code.end());
        made.values.push_back(node.value);
    }
    for (const int result : formula.results) {
        made.results.push_back(register_of[result]);
    }
    step.kind = std::move(made);
    // One pipeline serves any number of images but none, so the first stands in for those that are missing.
    if (!step.operands.empty()) {
        step.operands.resize(Interpreted::most_operands, Operand(step.operands.front()));
    }
    return step;
}

Step in_general(Step step) {
    auto& sample = std::get<Sample>(step.kind);
    sample.is_general = true;
    Operand& source = step.operands.front();
    if (!sample.has_x) {
        source = {.value = source.value, .x = {.is_stepped = true}, .border = Border::clamp, .is_sampled = true};
    }
    // The first address stands in for those that are missing.
    const Operand any = step.operands.at(1);
    for (const auto& [place, is_given] : {std::pair(1, sample.has_x), {2, sample.has_y}, {3, sample.has_c}}) {
        step.operands.insert(step.operands.begin() + place, is_given ? 0 : 1, any);
    }
    return step;
}

}  // namespace halation
