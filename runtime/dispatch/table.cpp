#include "dispatch/table.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <stdexcept>

#include "core/types.h"
#include "dispatch/passes.h"

namespace halation {
namespace {

/// Halide has no big-endian target, so the number is in the first bytes. The planner has made sure that it fits.
std::uint64_t bits_of(double value, bool is_float, std::size_t bytes) {
    return !is_float    ? static_cast<std::uint64_t>(static_cast<std::int64_t>(value))
           : bytes == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                        : std::bit_cast<std::uint64_t>(value);
}

/// The widest block of any backend. The narrower it is, the less of an image's edges is copied.
int least_samples(const Segment& segment, int vector_bytes) {
    // A blur in fixed point has blocks of two vectors of i16 while its taps are unrolled, and on Arm of four.
    if (const Step& only = segment.steps().front();
        segment.steps().size() == 1 && only.is<SeparableFixed>() && only.operands.front().y.size <= 13) {
        return std::max(vector_bytes, 32);
    }
    int least = 0;
    for (const Step& step : segment.steps()) {
        const bool has_short_blocks = step.is<Dense>() || step.is<Separable>() || step.is<DenseFixed>() ||
                                      step.is<SeparableFixed>() || step.is<AlphaBlur>() || step.is<SmallBox>() ||
                                      step.is<SmallExtreme>() ||
                                      (step.is<RankByNetwork>() && std::get<RankByNetwork>(step.kind).is_unrolled);
        const int parts =
            step.is<Formula>() || step.is<Convert>() || step.gathers() || step.is<Spread>() || step.is<Scan>() ? 4
            : has_short_blocks                                                                                 ? 2
                                                                                                               : 1;
        least = std::max(least, least_call_samples / parts);
    }
    return least;
}

/// Only where no other step of the kernel reads an image, and would need rows past the edge.
bool repeats_edge_rows(const Segment& segment) {
    const auto* extreme = std::get_if<Extreme>(&segment.steps().front().kind);
    const auto reads_input = [&](const Step& step) {
        return std::ranges::any_of(step.operands, [&](const Operand& each) { return each.value < segment.first(); });
    };
    return extreme != nullptr && extreme->repeats_edge_rows &&
           std::ranges::none_of(segment.steps().subspan(1), reads_input);
}

halation_operand driver_operand(const Plan& plan, const Operand& operand) {
    const SampleType type = plan[operand.value].shape.type;
    const double blank = operand.border == Border::constant ? operand.border_value : 0;
    return {operand.value,
            {operand.x.for_driver(), operand.y.for_driver(), operand.z.for_driver()},
            static_cast<int>(operand.border),
            bits_of(blank, is_float(type), sample_bytes(type)),
            operand.plane_pitch,
            operand.is_sampled ? 1 : 0};
}

bool works_along_rows(const Step& step) {
    const auto is_along_rows = [](const Operand& operand) {
        return operand.x.slides() && operand.y.is_pointwise() && operand.z.is_pointwise();
    };
    return !step.uses_position() && !step.is<CoarseRow>() && std::ranges::all_of(step.operands, is_along_rows);
}

bool is_alike_everywhere(const Step& step) {
    const auto slides = [](const Operand& operand) {
        return operand.x.slides() && operand.y.slides() && operand.z.slides() && operand.plane_pitch == 0;
    };
    const auto* passes = std::get_if<Separable>(&step.kind);
    return !step.uses_position() && !step.is<CoarseRow>() && (passes == nullptr || !passes->is_box) &&
           !step.runs_across_planes && std::ranges::all_of(step.operands, slides);
}

}  // namespace

CallTable::CallTable(Calls calls, const std::vector<std::string>& params)
    : calls_(std::move(calls)), outputs_(calls_.plan.outputs()) {
    for (const Step& step : plan().steps) {
        sizes_.push_back({{step.shape.width, step.shape.height, step.depth}});
        size_rules_.push_back(step.size_rule);
        values_.push_back({step.shape.channels, static_cast<int>(sample_bytes(step.shape.type)), 0, 0, 0, 0});
    }
    for (const Call& call : calls_.calls) {
        add_call(call, params);
    }
    for (auto& [pass, own_calls] : plan_passes(calls_, kernel_calls_, values_)) {
        pass.calls = calls_of_passes_.emplace_back(std::move(own_calls)).data();
        passes_.push_back(pass);
    }
    table_ = {values_.data(),
              plan().size(),
              plan().input_count(),
              kernel_calls_.data(),
              static_cast<int>(kernel_calls_.size()),
              passes_.data(),
              static_cast<int>(passes_.size()),
              outputs_.data(),
              static_cast<int>(outputs_.size())};
}

void CallTable::add_call(const Call& call, const std::vector<std::string>& params) {
    const Segment segment(plan(), call.first, call.last);
    const Step& last = plan()[call.last];
    std::vector<halation_operand>& operands = operands_.emplace_back();
    for (const Operand& operand : segment.operands()) {
        operands.push_back(driver_operand(plan(), operand.unstacked(segment.runs_across_planes())));
    }
    const Fields fields = segment.arguments();
    std::vector<halation_argument>& arguments = arguments_.emplace_back();
    for (const halide_filter_argument_t& wanted : call.code.arguments) {
        arguments.push_back(bind(wanted, segment, fields, params));
    }
    const auto* interpreted = std::get_if<Interpreted>(&last.kind);
    const bool works_by_pixel =
        interpreted != nullptr || segment.counts_channels() || std::ranges::any_of(segment.steps(), &Step::is<Sample>);
    const bool is_statistic = last.sizing.has_fixed_width || last.is<Reduce>() || last.is<Histogram>();
    kernel_calls_.push_back(
        {.kernel = call.code.call,
         .value = call.last,
         .operands = operands.data(),
         .operand_count = static_cast<int>(operands.size()),
         .arguments = arguments.data(),
         .argument_count = static_cast<int>(arguments.size()),
         .row_axis = segment.runs_across_planes() ? halation_z : halation_y,
         .least_columns = is_statistic ? 1
                                       : divide_up(least_samples(segment, call.code.vector_bytes),
                                                   works_by_pixel ? 1 : last.shape.channels),
         .least_rows = is_statistic ? 1 : least_call_rows,
         .takes_whole_groups = segment.takes_whole_groups() ? 1 : 0,
         .repeats_edge_rows = repeats_edge_rows(segment) ? 1 : 0,
         .may_fold = !segment.runs_across_planes() && std::ranges::all_of(segment.steps(), works_along_rows) ? 1 : 0,
         .may_pack = std::ranges::all_of(segment.steps(), is_alike_everywhere) ? 1 : 0,
         .asks_opacity = segment.steps().front().is<AlphaBlur>() ? 1 : 0,
         .results = interpreted != nullptr ? static_cast<int>(interpreted->results.size()) : 0,
         .turns = 0,
         .loop_start = 0});
    if (const auto* loop = std::get_if<Repeat>(&last.kind)) {
        const int last_carried =
            std::ranges::max(std::span(operands).first(operands.size() / 2), {}, &halation_operand::value).value;
        kernel_calls_.back().turns = loop->turns;
        kernel_calls_.back().loop_start =
            static_cast<int>(std::ranges::upper_bound(kernel_calls_, last_carried, {}, &halation_kernel_call::value) -
                             kernel_calls_.begin());
    }
}

int CallTable::tuned_word(Tuning wanted) {
    const auto known = std::ranges::find_if(tunings_, [&](const Tuning& each) {
        return each.rule == wanted.rule && each.count == wanted.count && each.type == wanted.type;
    });
    if (known != tunings_.end()) {
        return known->word;
    }
    wanted.word = tuned_words_;
    tuned_words_ += divide_up(std::max(wanted.count, 1) * wanted.type.bytes(), sizeof(std::uint64_t));
    return tunings_.emplace_back(std::move(wanted)).word;
}

/// The generator took each argument's name from the same list, so each is found.
halation_argument CallTable::bind(const halide_filter_argument_t& wanted, const Segment& segment, const Fields& fields,
                                  const std::vector<std::string>& params) {
    const std::string_view name = wanted.name;
    const auto argument = [&](int role, std::ptrdiff_t index = 0, std::ptrdiff_t count = 0) {
        return halation_argument{role, static_cast<int>(index), static_cast<int>(count), wanted.type, 0, nullptr};
    };
    const auto bits = [&](double value) {
        return bits_of(value, wanted.type.code == halide_type_float, wanted.type.bytes());
    };
    if (wanted.type.code == halide_type_handle) {
        return argument(halation_context);
    }
    if (wanted.kind == halide_argument_kind_output_buffer) {
        return argument(halation_output, 0, plan()[segment.last()].shape.channels);
    }
    if (name == first_column_name || name == first_row_name) {
        return argument(halation_first, name == first_row_name ? halation_y : halation_x);
    }
    if (name == first_plane_name) {
        return argument(halation_first, halation_z);
    }
    if (name == made_columns_name || name == made_rows_name) {
        return argument(halation_extent, name == made_rows_name ? halation_y : halation_x);
    }
    if (name == opacity_name) {
        return argument(halation_opacity);
    }
    if (name == ahead_name || name == ahead_stride_name) {
        // The first call is ahead of the last by the rows that the windows reach down.
        const Span rows = plan().rows_needed({0, 1}).front();
        return argument(name == ahead_name ? halation_ahead : halation_ahead_stride, rows.end() - 1);
    }
    for (int input = 0; input < std::ssize(segment.inputs()); ++input) {
        if (name == input_name(input)) {
            return argument(halation_input, input, plan()[segment.inputs()[input]].shape.channels);
        }
    }
    if (const auto param = std::ranges::find(params, name, param_name); param != params.end()) {
        return argument(halation_param, param - params.begin());
    }
    if (const auto number = std::ranges::find(fields.numbers, name, &Fields::Number::name);
        number != fields.numbers.end()) {
        if (number->size_rule >= 0) {
            const auto length = static_cast<int>(number->value);
            sizes_.push_back({{length, length, 1}});
            size_rules_.push_back(number->size_rule);
            return argument(halation_length, std::ssize(sizes_) - 1,
                            number->origin == Origin::width ? halation_x : halation_y);
        }
        if (number->origin == Origin::width || number->origin == Origin::height) {
            const int rows = segment.runs_across_planes() ? halation_z : halation_y;
            return argument(halation_length, number->step, number->origin == Origin::width ? halation_x : rows);
        }
        if (!number->rule.empty()) {
            return argument(halation_tuned_number, tuned_word({number->rule, 0, wanted.type}));
        }
        halation_argument fixed = argument(halation_number);
        fixed.number = bits(number->value);
        return fixed;
    }
    const auto table = std::ranges::find(fields.tables, name, &Fields::Table::name);
    if (table == fields.tables.end()) {
        throw std::logic_error(fmt::format("a kernel was built for another segment: it takes {}", name));
    }
    const Numbers& numbers = *table->member;
    if (const int count = static_cast<int>(numbers.size()); !table->rule.empty()) {
        return argument(halation_tuned_numbers, tuned_word({table->rule, count, wanted.type}), count);
    }
    std::vector<std::byte>& bytes = numbers_[{&numbers, wanted.type.as_u32()}];
    if (bytes.empty()) {
        bytes.resize(numbers.size() * wanted.type.bytes());
        for (std::size_t entry = 0; entry < numbers.size(); ++entry) {
            const std::uint64_t number = bits(numbers[entry]);
            std::memcpy(&bytes[entry * wanted.type.bytes()], &number, wanted.type.bytes());
        }
    }
    halation_argument listed = argument(halation_numbers, 0, std::ssize(numbers));
    listed.numbers = bytes.data();
    return listed;
}

}  // namespace halation
