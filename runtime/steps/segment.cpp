#include "steps/segment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "core/types.h"

namespace halation {
namespace {

bool addresses_channels(const Step& step) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    const auto* sample = std::get_if<Sample>(&step.kind);
    return step.is<AlphaBlur>() || (sample != nullptr && sample->counts_channels()) ||
           (formula != nullptr && !formula->treats_channels_alike);
}

/// A window that holds both. Where they differ, both slide.
Reach joined(const Reach& a, const Reach& b) {
    const Span both = hull(Span{a.first, a.size}, Span{b.first, b.size});
    return a == b ? a : Reach{both.first, both.count};
}

}  // namespace

Segment::Segment(const Plan& plan, int first, int last) : plan_(&plan), first_(first), last_(last) {
    for (int value = first; value <= last; ++value) {
        for (const Operand& operand : plan[value].operands) {
            if (operand.value < first && input_of(operand) == std::ssize(inputs_)) {
                inputs_.push_back(operand.value);
                readers_.push_back(&operand);
            }
        }
    }
}

std::vector<Operand> Segment::operands() const {
    if (first_ == last_) {
        return (*plan_)[last_].operands;
    }
    std::map<int, Operand> seen = {{last_, Operand{last_}}};
    for (int value = last_; value >= first_; --value) {
        for (const Operand& direct : (*plan_)[value].operands) {
            if (direct.is_gathered() && direct.value < first_) {
                continue;
            }
            // On a CPU at most one step on a path has a window, so the path has either that one or the reader's.
            Operand path = direct.is_pointwise() ? seen.at(value) : direct;
            path.value = direct.value;
            const auto [known, is_new] = seen.try_emplace(direct.value, path);
            if (!is_new) {
                const Operand& bordered = path.border == Border::crop ? known->second : path;
                known->second = {direct.value,        joined(known->second.x, path.x), joined(known->second.y, path.y),
                                 bordered.border,     bordered.border_value,           bordered.z,
                                 bordered.plane_pitch};
            }
        }
    }
    std::vector<Operand> operands;
    operands.reserve(inputs_.size());
    for (const Operand* reader : readers_) {
        operands.push_back(reader->is_gathered() ? *reader : seen.at(reader->value));
    }
    return operands;
}

int Segment::input_of(const Operand& operand) const {
    const auto serves = [&](const Operand* reader) {
        return reader == &operand ||
               (first_ < last_ && reader->value == operand.value && !reader->is_gathered() && !operand.is_gathered());
    };
    return static_cast<int>(std::ranges::find_if(readers_, serves) - readers_.begin());
}

bool Segment::is_closed() const {
    const Plan& plan = *plan_;
    const std::vector<int> readers = first_ < last_ ? plan.last_readers() : std::vector<int>();
    for (int value = first_; value <= last_; ++value) {
        if (value < last_ && (readers[value] > last_ || plan[value].is_leaf())) {
            return false;
        }
        // The driver pads the segment's input, which for a constant border is right only if the load keeps it.
        for (const Operand& operand : plan[value].operands) {
            const Step& load = plan[operand.value];
            if (operand.border == Border::constant && operand.value >= first_ &&
                !(load.is<Convert>() && load.operands.front().value < first_ &&
                  holds(plan[load.operands.front().value].shape.type, operand.border_value))) {
                return false;
            }
        }
    }
    return true;
}

bool Segment::counts_channels() const {
    return std::ranges::any_of(steps(), addresses_channels);
}

bool Segment::runs_across_planes() const {
    return std::ranges::any_of(steps(), &Step::runs_across_planes);
}

bool Segment::takes_whole_groups() const {
    return std::ranges::any_of(steps(), [](const Step& step) {
        const auto* dense = std::get_if<DenseFixed>(&step.kind);
        const auto* network = std::get_if<RankByNetwork>(&step.kind);
        return step.is<SmallExtreme>() || (network != nullptr && network->is_unrolled) ||
               (dense != nullptr && dense->arithmetic != DenseFixed::Arithmetic::rounded16);
    });
}

std::string Segment::kinds() const {
    std::string text;
    for (const Step& step : steps()) {
        text += std::to_string(step.kind.index()) + ",";
    }
    return text + ":";
}

std::string Segment::signature(const Specialisation& specialisation) const {
    const bool has_fixed_channels = specialisation.has_fixed_channels || counts_channels();
    const auto layout_of = [&](int value) {
        const Shape& shape = (*plan_)[value].shape;
        return fmt::format("t{}c{}", static_cast<int>(shape.type), has_fixed_channels ? shape.channels : 0);
    };
    std::string text = kinds() + fmt::format("{:d}{:d}{:d}", specialisation.has_fixed_window,
                                             specialisation.has_fixed_channels, specialisation.has_byte_weights);
    for (int value = first_; value <= last_; ++value) {
        const Step& step = (*plan_)[value];
        const auto* dense = specialisation.has_byte_weights ? std::get_if<DenseFixed>(&step.kind) : nullptr;
        Fields fields = step.fields();
        for (const Fields::Number& number : fields.numbers) {
            if (number.is_literal && specialisation.has_fixed_formulas) {
                fields.choice(number.value);
            }
        }
        text += layout_of(value);
        text += dense != nullptr ? fmt::format("b{}", static_cast<int>(dense->bytes))
                                 : fmt::format("({})", fmt::join(fields.choices, ","));
        for (const Operand& operand : step.operands) {
            text += operand.value < first_ ? fmt::format("i{}{}", input_of(operand), layout_of(operand.value))
                                           : fmt::format("v{}", operand.value - first_);
            if (specialisation.has_fixed_window || (step.is<Formula>() && specialisation.has_fixed_formulas)) {
                text += fmt::format("w{}x{}{}", operand.x.size, operand.y.size, operand.is_pointwise() ? "" : "+");
            }
        }
    }
    return text;
}

Fields Segment::arguments() const {
    Fields all;
    std::map<std::string, int> uses;
    const auto take = [&](const Fields& fields, int value) {
        const auto unique = [&](const std::string& name) {
            const int use = ++uses[name];
            return use == 1 ? name : fmt::format("{}_{}", name, use);
        };
        for (Fields::Number number : fields.numbers) {
            // A param is the same wherever it is used.
            number.name = number.origin == Origin::caller ? number.name : unique(number.name);
            number.step = number.step < 0 ? value : number.step;
            all.numbers.push_back(std::move(number));
        }
        for (const Fields::Table& table : fields.tables) {
            all.tables.emplace_back(table).name = unique(table.name);
        }
    };
    for (int value = first_; value <= last_; ++value) {
        const Step& step = (*plan_)[value];
        take(step.fields(), value);
        for (const Operand& operand : step.operands) {
            const Shape& shape = (*plan_)[operand.value].shape;
            take(Fields()
                     .number("width", shape.width, Origin::width, operand.value)
                     .number("height", shape.height, Origin::height, operand.value)
                     .number("channels", shape.channels)
                     .number("kernel_width", operand.x.size)
                     .number("kernel_height", operand.y.size)
                     .number("left", operand.x.first)
                     .number("top", operand.y.first)
                     .number("border", operand.border)
                     .number("border_value", operand.border_value),
                 value);
        }
    }
    return all;
}

int Segment::gpu_rows() const {
    if (!counts_channels() || (*plan_)[last_].shape.channels == 1) {
        return gpu_tile_rows;
    }
    // Only sums that need not be repeatable have more than 15 taps, whose margins leave room for fewer rows.
    const bool may_be_wide = std::ranges::any_of(steps(), [](const Step& step) {
        return step.is<Separable>() && !std::get<Separable>(step.kind).is_repeatable;
    });
    return may_be_wide ? gpu_tile_rows / 2 : gpu_pixel_tile_rows;
}

bool Segment::fits_local_memory() const {
    return std::ranges::all_of(steps(), [&](const Step& step) {
        return local_bytes_of(*plan_, step, gpu_tile_samples, gpu_rows()) <= gpu_local_bytes;
    });
}

std::string input_name(std::size_t index) {
    return index == 0 ? "input" : fmt::format("input_{}", index + 1);
}

bool only_shifts(const Step& step, const Operand& operand) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    std::set<std::pair<int, int>> offsets;
    for (const Node& node : formula != nullptr ? std::span(formula->nodes) : std::span<const Node>()) {
        if (node.op == Op::read && step.operands.at(node.read.operand) == operand) {
            offsets.emplace(node.read.dx, node.read.dy);
        }
    }
    return formula != nullptr && !offsets.empty() && offsets.size() <= 2;
}

int local_bytes_of(const Plan& plan, const Step& step, int samples, int rows) {
    bool stages = step.is<Dense>() || step.is<DenseFixed>() || step.is<Separable>() || step.is<SeparableFixed>() ||
                  step.is<SmallBox>() || step.is<Formula>() || step.is<SmallExtreme>();
    // These two choose their own tiles.
    if (const auto* bilateral = std::get_if<Bilateral>(&step.kind)) {
        stages = bilateral->fixed_colours != 0;
        std::tie(samples, rows) = bilateral->gpu_tile();
    } else if (const auto* network = std::get_if<RankByNetwork>(&step.kind)) {
        stages = network->cell_count > RankByNetwork::few_cells;
        rows = network->gpu_rows();
    }
    int bytes = 0;
    for (const Operand& operand : step.operands) {
        if (!stages || operand.is_pointwise() || operand.y.is_whole || only_shifts(step, operand)) {
            continue;
        }
        const int channels = plan[operand.value].shape.channels;
        const int items = samples + (operand.x.size - 1) * channels;
        if (items > gpu_most_items) {
            return gpu_local_bytes + 1;
        }
        const bool has_two_passes = step.is<Separable>() || step.is<SeparableFixed>() || step.is<SmallExtreme>();
        const int sample = step.is<SmallExtreme>() ? static_cast<int>(sample_bytes(step.shape.type))
                           : step.is<SeparableFixed>() && operand.y.size > 13 ? 2
                           : step.shape.type == SampleType::f64               ? 8
                                                                              : 4;
        // A column has up to two words of padding, and each array may be rounded up.
        const int column = (rows + operand.y.size - 1) * sample + 8 + (has_two_passes ? rows * sample + 8 : 0);
        bytes += items * column + 64;
    }
    return bytes;
}

}  // namespace halation
