#include "steps/plan.h"

#include <algorithm>

namespace halation {
namespace {

/// For each value, the rows or the planes that those of the output are made from.
std::vector<Span> spans_needed(const Plan& plan, Span output, bool of_planes) {
    const auto length = [&](int value) { return of_planes ? plan[value].depth : plan[value].shape.height; };
    std::vector<Span> needed(plan.size());
    needed.back() = output;
    for (int value = plan.size() - 1; value >= 0; --value) {
        needed[value] = plan[value].is_leaf() ? Span{0, length(value)} : needed[value];
        if (needed[value].count == 0) {
            continue;
        }
        if (plan[value].is<Hysteresis>() && !of_planes) {
            needed[value] = {0, length(value)};
        }
        for (const Operand& operand : plan[value].operands) {
            const Reach reach = of_planes ? operand.unstacked(plan[value].runs_across_planes).z : operand.y;
            const Span wanted = reach.wanted(needed[value], length(operand.value));
            needed[operand.value] = hull(needed[operand.value], held(wanted, length(operand.value), operand.border));
        }
    }
    return needed;
}

}  // namespace

Fields Formula::fields() const {
    Fields fields;
    fields.choice(treats_channels_alike);
    for (const Node& node : nodes) {
        fields.choice(node.op).choice(node.is_short);
        for (const int argument : node.arguments) {
            fields.choice(argument);
        }
        if (node.op == Op::literal) {
            fields.literal("literal", node.value);
        } else if (node.op == Op::parameter) {
            fields.number(node.origin == Origin::caller ? param_name(node.name) : node.name, node.value, node.origin);
            fields.numbers.back().size_rule = node.size_rule;
            fields.numbers.back().rule = node.rule;
        } else if (node.op == Op::read) {
            fields.choice(node.read.operand).choice(node.read.channel);
            fields.literal("read_column", node.read.dx).literal("read_row", node.read.dy);
        }
    }
    for (const int result : results) {
        fields.choice(result);
    }
    return fields;
}

Fields Step::fields() const {
    Fields own = std::visit([](const auto& each) { return each.fields(); }, kind);
    for (const auto& [field, rule] : rules) {
        const auto number = std::ranges::find(own.numbers, field, &Fields::Number::name);
        const auto table = std::ranges::find(own.tables, field, &Fields::Table::name);
        if (number == own.numbers.end() && table == own.tables.end()) {
            throw std::logic_error("a step has a rule for the field " + field + ", which it lacks");
        }
        (number != own.numbers.end() ? number->rule : table->rule) = rule;
    }
    return own;
}

Operand Operand::unstacked(bool runs_across_planes) const {
    Operand operand = *this;
    operand.y.size -= (z.size - 1) * plane_pitch;
    if (runs_across_planes) {
        std::swap(operand.y, operand.z);
    }
    return operand;
}

bool Step::is_pointwise() const {
    return (is<Formula>() || is<Convert>()) && std::ranges::all_of(operands, [](const Operand& operand) {
               return operand.is_pointwise() || operand.y.is_whole;
           });
}

bool Step::uses_position() const {
    const auto is_position = [](Op op) { return op == Op::x || op == Op::y; };
    const auto* interpreted = std::get_if<Interpreted>(&kind);
    for (int index = 0; interpreted != nullptr && index < interpreted->instructions; ++index) {
        if (const auto code = static_cast<int>(interpreted->code[index * Interpreted::slots + Interpreted::opcode]);
            code < op_count && is_position(static_cast<Op>(code))) {
            return true;
        }
    }
    return is<PlainRamp>() || is<SparseMatrix>() || std::ranges::any_of(operands, &Operand::is_gathered) ||
           (is<Formula>() && std::ranges::any_of(std::get<Formula>(kind).nodes, is_position, &Node::op));
}

bool Plan::reads_input() const {
    const std::vector<int> readers = last_readers();
    return std::any_of(readers.begin(), readers.begin() + input_count(), [](int reader) { return reader != 0; });
}

std::vector<int> Plan::outputs() const {
    std::vector<int> values = {size() - 1};
    for (int value = 0; value < size(); ++value) {
        if (const auto place = static_cast<std::size_t>(steps[value].output); place != 0) {
            values.resize(std::max(values.size(), place + 1));
            values[place] = value;
        }
    }
    return values;
}

void Plan::insert(int before, const std::vector<Step>& added) {
    for (Step& later : std::span(steps).subspan(before)) {
        for (Operand& operand : later.operands) {
            operand.value += operand.value >= before ? static_cast<int>(added.size()) : 0;
        }
    }
    steps.insert(steps.begin() + before, added.begin(), added.end());
}

bool Plan::needs_whole_image() const {
    // A table is small and made from no input, so each band can make it again.
    constexpr double most_table_samples = 1 << 18;
    std::vector<bool> is_table;
    for (const Step& step : steps) {
        const auto is_beyond_tables = [&](const Operand& operand) { return !is_table[operand.value]; };
        const auto needs_all = [&](const Operand& operand) {
            return operand.needs_all_rows() && is_beyond_tables(operand);
        };
        if (step.is_leaf() || std::ranges::any_of(step.operands, needs_all) ||
            (step.is<Input>() && step.shape.height != input_shape().height)) {
            return true;
        }
        is_table.push_back(step.has_kernel() && std::ranges::none_of(step.operands, is_beyond_tables) &&
                           1.0 * step.shape.width * step.shape.height * step.shape.channels <= most_table_samples);
    }
    return false;
}

std::vector<Span> Plan::rows_needed(Rows output_rows) const {
    return spans_needed(*this, output_rows, false);
}

std::vector<Span> Plan::planes_needed(Span output_planes) const {
    return spans_needed(*this, output_planes, true);
}

std::vector<Scale> Plan::scales(int root) const {
    std::vector<Scale> all(root + 1);
    for (int value = root; value >= 0; --value) {
        for (const Operand& operand : steps[value].operands) {
            all[operand.value] = {all[value].x * operand.x.scale(), all[value].y * operand.y.scale()};
        }
    }
    return all;
}

std::size_t Plan::bytes_for_each_row() const {
    const double input_bytes = static_cast<double>(input_shape().row_bytes()) * scales(size() - 1).front().y;
    return std::max(static_cast<std::size_t>(input_bytes), output_shape().row_bytes());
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
            group = std::max(group, operand.y.rows_at_once());
        }
    }
    return group;
}

int Plan::band_rows() const {
    const int group = row_group();
    const int height = output_shape().height;
    const Rows sample{height / 2 / group * group, std::min(group, height)};
    int margin = 0;
    const std::vector<Span> needed = rows_needed(sample);
    const std::vector<Scale> scale = scales(size() - 1);
    for (int value = 0; value < size(); ++value) {
        margin = std::max(margin, static_cast<int>(needed[value].count / scale[value].y) - sample.count);
    }
    // A band of five margins repeats a fifth of the work. Wide images settle for less, to bound the memory.
    constexpr std::size_t band_bytes = std::size_t{32} << 20U;
    const int affordable =
        static_cast<int>(std::clamp<std::size_t>(band_bytes / bytes_for_each_row(), margin / 4, 5 * margin));
    // A spectral step's group already allows for its margin.
    return std::min(height, group > usual_row_group ? group : std::max(1, divide_up(affordable, group)) * group);
}

int Plan::slab_planes() const {
    const int depth = steps.back().depth;
    const std::vector<Span> first = planes_needed({0, 1}), middle = planes_needed({depth / 2, 1});
    if (first.front().count == steps.front().depth) {
        return depth;
    }
    // Neighbouring slabs both compute the margins of the values between the steps. Those of the input they only read,
    // and to convert them costs little more.
    int margin = 0;
    for (int value = input_count(); value < size(); ++value) {
        margin = std::max(margin, steps[value].is<Convert>() ? 0 : middle[value].count - 1);
    }
    constexpr std::size_t slab_bytes = std::size_t{32} << 20U;
    const std::size_t affordable = slab_bytes / (bytes_for_each_row() * output_shape().height);
    return std::clamp(static_cast<int>(std::clamp<std::size_t>(affordable, margin, 5 * margin)),
                      std::min(depth, 2 * least_call_rows), depth);
}

}  // namespace halation
