#include "steps/plan.h"

#include <algorithm>

namespace halation {

Fields Formula::fields() const {
    Fields fields;
    fields.choice(treats_channels_alike);
    for (const Node& node : nodes) {
        fields.choice(node.op).choice(node.is_short);
        for (const int argument : node.arguments) {
            fields.choice(argument);
        }
        if (node.op == Op::literal) {
            fields.choice(node.value);
        } else if (node.op == Op::parameter) {
            fields.number(node.name, node.value);
        } else if (node.op == Op::read) {
            fields.choice(node.read.operand).choice(node.read.dx).choice(node.read.dy).choice(node.read.channel);
        }
    }
    for (const int result : results) {
        fields.choice(result);
    }
    return fields;
}

bool Step::is_pointwise() const {
    return (is<Formula>() || is<Convert>()) && std::ranges::all_of(operands, [](const Operand& operand) {
               return operand.is_pointwise() || operand.y.is_whole;
           });
}

bool Plan::reads_input() const {
    const std::vector<int> readers = last_readers();
    return std::any_of(readers.begin(), readers.begin() + input_count(), [](int reader) { return reader != 0; });
}

bool Plan::needs_whole_image() const {
    return std::ranges::any_of(steps, [&](const Step& step) {
        return std::ranges::any_of(step.operands, &Operand::needs_all_rows) ||
               (step.is<Input>() && step.shape.height != input_shape().height);
    });
}

std::vector<Region> Plan::regions_needed(int root, const Region& region, const std::vector<bool>& is_at_hand) const {
    std::vector<Region> needed(root + 1);
    needed[root] = region;
    for (int value = root; value >= 0; --value) {
        if (needed[value].y.count == 0 || (value != root && !is_at_hand.empty() && is_at_hand[value])) {
            continue;
        }
        if (steps[value].is<Hysteresis>()) {
            needed[value] = region_of(steps[value].shape);
        }
        for (const Operand& operand : steps[value].operands) {
            const Shape& shape = steps[operand.value].shape;
            const Region wanted = operand.wanted(needed[value], shape);
            needed[operand.value] = hull(needed[operand.value], Region{held(wanted.x, shape.width, operand.border),
                                                                       held(wanted.y, shape.height, operand.border)});
        }
    }
    return needed;
}

std::vector<Region> Plan::rows_needed(Rows output_rows) const {
    return regions_needed(size() - 1, {{0, output_shape().width}, output_rows});
}

std::vector<int> Plan::last_readers() const {
    std::vector<int> readers(steps.size());
    for (int value = 0; value < size(); ++value) {
        for (const Operand& operand : steps[value].operands) {
            readers[operand.value] = value;
        }
    }
    return readers;
}

int Plan::row_group() const {
    int group = usual_row_group;
    for (const Step& step : steps) {
        for (const Operand& operand : step.operands) {
            group = operand.y.group == operand.y.stride ? std::max(group, operand.y.group) : group;
        }
    }
    return group;
}

int Plan::band_rows() const {
    const int group = row_group();
    const int height = output_shape().height;
    const Rows sample{height / 2 / group * group, std::min(group, height)};
    int margin = 0;
    for (const Region& region : rows_needed(sample)) {
        margin = std::max(margin, region.y.count - sample.count);
    }
    // A band of five margins repeats a fifth of the work. Wide images settle for less, to bound the memory.
    constexpr std::size_t band_bytes = std::size_t{32} << 20U;
    const std::size_t row_bytes = std::max(input_shape().row_bytes(), output_shape().row_bytes());
    const int affordable = static_cast<int>(std::clamp<std::size_t>(band_bytes / row_bytes, margin / 2, 5 * margin));
    // A spectral step's group already allows for its margin.
    return std::min(height, group > usual_row_group ? group : std::max(1, divide_up(affordable, group)) * group);
}

}  // namespace halation
