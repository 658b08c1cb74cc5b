#include "steps/sizes.h"

namespace halation {
namespace {

/// The index of a basis that is like this one. It is added if it is new.
int index_of(std::vector<SizeBasis>& bases, const SizeBasis& basis) {
    const auto same = std::ranges::find_if(bases, [&](const SizeBasis& other) {
        return other.parent == basis.parent && other.margin_x == basis.margin_x && other.margin_y == basis.margin_y &&
               other.width_rule == basis.width_rule && other.height_rule == basis.height_rule;
    });
    const auto index = static_cast<int>(same - bases.begin());
    if (same == bases.end()) {
        bases.push_back(basis);
    }
    return index;
}

/// Makes sure that a value of this basis, planned with this shape, has at least so many pixels.
void require_pixels(SizeBasis& basis, const Shape& shape, int width, int height) {
    basis.least_width = std::max(basis.least_width, width + basis.width - shape.width);
    basis.least_height = std::max(basis.least_height, height + basis.height - shape.height);
}

}  // namespace

Sizes::Sizes(const Plan& plan) : bases{{plan.input_shape().width, plan.input_shape().height}} {
    for (const Step& step : plan.steps) {
        const auto sized = std::ranges::find_if(step.operands, [](const Operand& each) { return !each.y.is_whole; });
        const Operand operand = sized != step.operands.end() ? *sized
                                : step.operands.empty()      ? Operand{}
                                                             : step.operands.front();
        const Shape& shape = plan[operand.value].shape;
        int own = step.operands.empty() ? 0 : basis_of[operand.value];
        SizeBasis next{step.shape.width, step.shape.height, own, shape.width - bases[own].width,
                       shape.height - bases[own].height};
        if (const auto* resample = std::get_if<Resample>(&step.kind)) {
            next.width_rule = resample->width_rule;
            next.height_rule = resample->height_rule;
            own = index_of(bases, next);
        } else if (const auto* pad = std::get_if<Pad>(&step.kind); pad != nullptr && pad->has_fixed_size) {
            require_pixels(bases[own], shape, operand.x.first + next.width, operand.y.first + next.height);
            next.width_rule.own_limit = next.width;
            next.height_rule.own_limit = next.height;
            own = index_of(bases, next);
        }
        basis_of.push_back(own);
        if (!step.sizing.has_fixed_width && step.sizing.row_divisor == 1) {
            require_pixels(bases[own], step.shape, 1, 1);
        }
        for (const Operand& other : step.operands) {
            if (!other.y.is_whole && basis_of[other.value] != basis_of[operand.value]) {
                joined.emplace_back(basis_of[operand.value], basis_of[other.value]);
            }
        }
    }
}

}  // namespace halation
