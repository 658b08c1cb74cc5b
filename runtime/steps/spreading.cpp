#include "steps/spreading.h"

#include <algorithm>
#include <map>

namespace halation {
namespace {

/// The channel in which a formula that treats several alike reads an operand.
std::optional<int> channel_of(const Step& step, const Operand& operand) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    if (formula == nullptr || !formula->treats_channels_alike || step.shape.channels == 1) {
        return std::nullopt;
    }
    const auto read = std::ranges::find_if(formula->nodes, [&](const Node& node) {
        return node.op == Op::read && &step.operands[node.read.operand] == &operand;
    });
    return read != formula->nodes.end() ? std::optional(read->read.channel) : std::nullopt;
}

}  // namespace

std::optional<int> spread_channel(const Step& step, const Operand& operand) {
    const std::optional<int> channel = channel_of(step, operand);
    return channel == Read::own_channel || operand.y.is_whole ? std::nullopt : channel;
}

Plan with_spread_reads(const Plan& given) {
    Plan plan;
    std::vector<int> places;
    // By the value, its channel, and the channels and the size of the result.
    std::map<std::array<int, 4>, int> spread;
    for (Step step : given.steps) {
        for (Operand& operand : step.operands) {
            operand.value = places[operand.value];
            const bool is_statistic = operand.y.is_whole && channel_of(step, operand) == Read::own_channel;
            const std::optional<int> channel = spread_channel(step, operand);
            if (!channel && !is_statistic) {
                continue;
            }
            const Step& like = is_statistic ? step : plan[operand.value];
            const Step made{
                .kind = Spread{is_statistic, channel.value_or(0), step.shape.channels},
                .operands = {is_statistic ? operand : Operand{operand.value}},
                .shape = {like.shape.width, like.shape.height, step.shape.channels, plan[operand.value].shape.type},
                .description = is_statistic ? "repeat a pixel" : "repeat a channel",
                .sizing = like.sizing,
                .depth = like.depth,
                .size_rule = like.size_rule};
            const auto [known, is_new] = spread.try_emplace(
                {operand.value, channel.value_or(-1), step.shape.channels, like.size_rule}, plan.size());
            if (is_new) {
                plan.steps.push_back(made);
            }
            operand = is_statistic ? Operand{} : operand;
            operand.value = known->second;
            for (Node& node : std::get<Formula>(step.kind).nodes) {
                if (node.op == Op::read && &step.operands[node.read.operand] == &operand) {
                    node.read.channel = Read::own_channel;
                }
            }
        }
        places.push_back(plan.size());
        plan.steps.push_back(std::move(step));
    }
    return plan;
}

}  // namespace halation
