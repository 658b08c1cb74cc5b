#include "compile/reach.h"

#include <fmt/format.h>

namespace halation::compile {
namespace {

/// Along one axis.
struct AxisReach {
    /// Around the output's own coordinate, and the most pixels that one output reads.
    Span offsets = {};
    int longest = 0;
    bool is_whole = false, is_resized = false;
};

/// Adds what the output at this coordinate reads.
void follow(const Plan& plan, int output, int input, Reach Operand::*axis, int at, AxisReach& reach) {
    struct Read {
        Span span = {};
        bool is_whole = false, is_resized = false;
    };
    std::vector<Read> reads(plan.size());
    reads[output].span = {at, 1};
    for (int value = output; value > input; --value) {
        for (const Operand& operand : reads[value].span.count > 0 ? plan[value].operands : std::vector<Operand>()) {
            const Reach& own = operand.*axis;
            const Shape& shape = plan[operand.value].shape;
            Read& read = reads[operand.value];
            read.span =
                hull(read.span, own.wanted(reads[value].span, axis == &Operand::x ? shape.width : shape.height));
            read.is_whole = read.is_whole || reads[value].is_whole || own.is_whole;
            read.is_resized = read.is_resized || reads[value].is_resized || own.is_scaled;
        }
    }
    const auto& [span, is_whole, is_resized] = reads[input];
    // Each turn of a loop may reach further.
    const bool has_loop = std::ranges::any_of(plan.steps, &Step::is<Repeat>);
    reach = {hull(reach.offsets, Span{span.first - at, span.count}), std::max(reach.longest, span.count),
             reach.is_whole || is_whole || (has_loop && span.count > 0), reach.is_resized || is_resized};
}

std::string in_words(const AxisReach& reach, std::string_view unit, std::string_view name) {
    const auto offset = [&](int number) {
        return number == 0 ? std::string(name)
                           : fmt::format("{} {} {}", name, number < 0 ? '-' : '+', std::abs(number));
    };
    const Span& offsets = reach.offsets;
    return reach.is_whole                        ? fmt::format("any {}", unit)
           : reach.is_resized                    ? fmt::format("the {}s under the filter of its resize", unit)
           : offsets.count > reach.longest + 512 ? fmt::format("up to {} neighbouring {}s", reach.longest, unit)
           : offsets.count == 1
               ? fmt::format("the {} {}", unit, offset(offsets.first))
               : fmt::format("the {}s from {} to {}", unit, offset(offsets.first), offset(offsets.end() - 1));
}

}  // namespace

/// Windows that step, as those of coarse rows do, differ from place to place. One that keeps no pace with the output,
/// such as that of every second pixel, shows by its offsets at two far places.
std::string reach_in_words(const std::vector<Piece>& pieces, std::size_t output, int input) {
    constexpr int phases = 256;
    AxisReach x, y;
    for (const Piece& piece : pieces) {
        const Plan& plan = piece.planned.plan;
        const bool slides = std::ranges::all_of(plan.steps, [](const Step& step) {
            return std::ranges::all_of(step.operands,
                                       [](const Operand& each) { return each.x.slides() && each.y.slides(); });
        });
        for (int phase = 0; phase < (slides ? 1 : phases); ++phase) {
            const int at = (phase % 2 == 0 ? 4096 : 16384) + phase / 2;
            follow(plan, plan.outputs()[output], input, &Operand::x, at, x);
            follow(plan, plan.outputs()[output], input, &Operand::y, at, y);
        }
    }
    return x.longest == 0 ? "" : fmt::format("{}, and {}", in_words(x, "column", "x"), in_words(y, "row", "y"));
}

}  // namespace halation::compile
