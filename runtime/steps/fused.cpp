#include "steps/fused.h"

#include <fmt/format.h>

#include "steps/segment.h"

namespace halation {
namespace {

Piece piece_for(const Plan& plan, int output) {
    const auto is_given = [&](int value) { return plan[value].is<Input>() || plan[value].is<Hysteresis>(); };
    std::vector<bool> is_needed(output + 1);
    // The first input gives the size.
    is_needed[0] = is_needed[output] = true;
    for (int value = output; value >= 0; --value) {
        for (const Operand& operand : plan[value].operands) {
            is_needed[operand.value] = is_needed[operand.value] || (is_needed[value] && !is_given(value));
        }
    }
    Piece piece;
    for (int value = 0; value <= output; ++value) {
        if (is_needed[value]) {
            piece.values.push_back(value);
        }
    }
    std::stable_partition(piece.values.begin(), piece.values.end(), is_given);
    for (const int value : piece.values) {
        Step& step = piece.plan.steps.emplace_back(plan[value]);
        if (is_given(value)) {
            step.kind = Input{};
            step.operands.clear();
        }
        for (Operand& operand : step.operands) {
            operand.value = static_cast<int>(std::ranges::find(piece.values, operand.value) - piece.values.begin());
        }
    }
    return piece;
}

std::string for_value(std::string_view name, const Plan& plan, int value) {
    return value == plan.size() - 1 ? std::string(name) : fmt::format("{}_of_{}", name, value);
}

}  // namespace

std::vector<Piece> pieces_of(const Plan& plan) {
    std::vector<Piece> pieces;
    for (int value = 0; value < plan.size(); ++value) {
        if (plan[value].is<Hysteresis>()) {
            pieces.push_back(piece_for(plan, plan[value].operands.front().value));
        } else if (value == plan.size() - 1) {
            pieces.push_back(piece_for(plan, value));
        }
    }
    return pieces;
}

std::string piece_name(std::size_t index) {
    return index == 0 ? "fused" : fmt::format("fused_{}", index + 1);
}

std::string first_row_name_of(const Plan& plan, int value) {
    return for_value(first_row_name, plan, value);
}

std::string row_count_name_of(const Plan& plan, int value) {
    return for_value("rows", plan, value);
}

std::string param_name(std::string_view name) {
    return fmt::format("param_{}", name);
}

}  // namespace halation
