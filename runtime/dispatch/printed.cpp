#include "dispatch/printed.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "core/cache.h"
#include "steps/opencl_functions.h"

namespace halation {
namespace {

/// They mean what `operation` in generators/parts/arithmetic.cpp does. `real` is the formula's type.
constexpr std::array functions = {
    opencl_quotient,
    opencl_root,
    opencl_stand_in,
    OpenClFunction{"product", R"(// A compiler may fuse a plain product into a sum, which skips a rounding.
inline real product(real a, real b) {
    return fma(a, b, (real)0);
}
)"},
    OpenClFunction{"rounded", R"(inline real rounded(real a) {
    return floor(a) + (a - floor(a) >= 0.5f ? 1 : 0);
}
)"},
    OpenClFunction{"decode_srgb", R"(inline real decode_srgb(real level) {
    const real curved = exp(log((min(fabs(level), (real)1e30f) * 1000 + 55) / 1055) * 12 / 5);
    return isfinite(level) && fabs(level) > (real)4045 / 100000 ? copysign(curved, level) : level * 100 / 1292;
}
)"},
    OpenClFunction{"encode_srgb", R"(inline real encode_srgb(real light) {
    const real curved = (1055 * exp(log(min(fabs(light), (real)1e30f)) * 5 / 12) - 55) / 1000;
    return isfinite(light) && fabs(light) > (real)31308 / 10000000 ? copysign(curved, light) : light * 1292 / 100;
}
)"}};

std::string_view c_name_of(SampleType type) {
    using enum SampleType;
    static const std::map<SampleType, std::string_view> all = {
        {u8, "uchar"}, {u16, "ushort"}, {i16, "short"}, {i32, "int"}, {u32, "uint"}, {f32, "float"}, {f64, "double"}};
    return all.at(type);
}

/// With {0}, {1} and {2} for the arguments.
std::string_view pattern_of(Op op, bool is_f64) {
    using enum Op;
    static const std::map<Op, std::string_view> all = {
        {add, "{0} + {1}"},
        {subtract, "{0} - {1}"},
        {multiply, "product({0}, {1})"},
        {divide, "{0} / {1}"},
        {minimum, "{0} < {1} ? {0} : {1}"},
        {maximum, "{1} < {0} ? {0} : {1}"},
        {less, "{0} < {1}"},
        {less_equal, "{0} <= {1}"},
        {equal, "{0} == {1}"},
        {both, "{0} != 0 && {1} != 0"},
        {either, "{0} != 0 || {1} != 0"},
        {select, "{0} != 0 ? {1} : {2}"},
        {widen, "{0}"},
        {abs, "fabs({0})"},
        {floor, "floor({0})"},
        {sqrt, "sqrt({0})"},
        {hypot, "isunordered({0}, {1}) ? {0} + {1} : hypot({0}, {1})"},
        // Adding 0 turns -0 into 0, so that a level slope to the left has the angle pi.
        {atan2, "atan2({0} + 0, {1} + 0)"},
        {exp, "exp({0})"},
        {log, "log({0})"},
        {sin, "sin({0})"},
        {cos, "cos({0})"},
        {is_nan, "isnan({0})"},
        {decode_srgb, "decode_srgb({0})"},
        {encode_srgb, "encode_srgb({0})"}};
    return op == divide && !is_f64 ? "exact_quotient({0}, {1})"
           : op == sqrt && !is_f64 ? "exact_root({0})"
                                   : all.at(op);
}

bool is_few_taps(const Step& step) {
    const auto* dense = std::get_if<Dense>(&step.kind);
    return dense != nullptr && dense->weights.size() <= 9 && !dense->is_repeatable &&
           step.shape.type == SampleType::f32;
}

bool computes(const Step& step) {
    return !step.is<Convert>();
}

/// The nodes that an item goes through for a value. What a window reads is computed for each of its cells.
int size_of(const Segment& segment, int value) {
    const Step& step = segment.plan()[value];
    const auto* formula = std::get_if<Formula>(&step.kind);
    int size = formula != nullptr ? static_cast<int>(formula->nodes.size()) : is_few_taps(step) ? 18 : 1;
    for (const Operand& operand : step.operands) {
        size += operand.value < segment.first() ? 0 : operand.x.size * operand.y.size * size_of(segment, operand.value);
    }
    return size;
}

class Printer {
public:
    Printer(const Segment& segment, bool varies)
        : segment_(segment),
          plan_(segment.plan()),
          step_(*std::find_if(segment.steps().rbegin(), segment.steps().rend(), computes)) {
        const auto* formula = std::get_if<Formula>(&step_.kind);
        // OpenCL promises room for 1024 bytes of arguments.
        const auto is_leaf = [](const Node& node) { return node.arguments.front() < 0; };
        varies_ = varies && formula != nullptr &&
                  8 * std::ranges::count_if(formula->nodes, is_leaf) + 24 * std::ssize(segment.inputs()) < 960;
        is_alike_ = formula == nullptr || formula->treats_channels_alike;
        made_.is_f64 = step_.shape.type == SampleType::f64;
        made_.items_for_a_pixel = is_alike_ ? step_.shape.channels : 1;
        // A short formula waits for memory, and does so for several rows at once.
        made_.rows_for_an_item = size_of(segment, segment.last()) <= (varies_ ? 40 : 200) ? 4 : 1;
    }

    PrintedFormula run() {
        for (const int input : segment_.inputs()) {
            const std::string name = input_name(arguments_.size());
            arguments_.push_back(fmt::format(
                "__global const {0}* restrict {1}, int {1}_stride, int {1}_top, int {1}_width, int {1}_height",
                c_name_of(plan_[input].shape.type), name));
        }
        const SampleType type = segment_.steps().back().shape.type;
        arguments_.push_back(
            fmt::format("__global {}* restrict output, int stride, int top, int items, int rows", c_name_of(type)));
        const std::vector<std::string> values = results_of(static_cast<int>(&step_ - plan_.steps.data()), {});
        const std::size_t results = values.size();
        for (std::size_t channel = 0; channel < results; ++channel) {
            const std::string& value = values[channel];
            const bool is_whole = type != SampleType::f32 && type != SampleType::f64;
            body_ += fmt::format("        output[line * stride + {}] = {};\n",
                                 results == 1 ? "x" : fmt::format("x * {} + {}", results, channel),
                                 is_whole ? fmt::format("convert_{}_sat(rounded({}))", c_name_of(type), value) : value);
        }
        for (std::size_t index = 0; index < made_.offsets.size(); ++index) {
            arguments_.push_back(fmt::format("int offset_{}", index + 1));
        }
        const std::string kernel = fmt::format(R"(__kernel void {0}(
    {1},
    __local int* unused) {{
    const int x = get_global_id(0), pixel = x / {2};
    if (x >= items) {{
        return;
    }}
{3}    #pragma unroll
    for (int turn = 0; turn < {4}; turn++) {{
        const int line = min((int)get_global_id(1) * {4} + turn, rows - 1), y = top + line;
{5}    }}
}}
)",
                                               PrintedFormula::kernel, fmt::join(arguments_, ",\n    "),
                                               made_.items_for_a_pixel, columns_, made_.rows_for_an_item, body_);
        made_.source = preamble_for(kernel) + kernel;
        return made_;
    }

private:
    [[nodiscard]] std::string preamble_for(const std::string& kernel) const {
        const bool has_doubles = made_.is_f64 || kernel.find("double*") != std::string::npos;
        std::string text = fmt::format("// A formula, as Halation prints it from its plan.\n{}typedef {} real;\n\n",
                                       has_doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "",
                                       c_name_of(step_.shape.type));
        for (const auto& [name, definition] : functions) {
            if (kernel.find(fmt::format("{}(", name)) != std::string::npos) {
                text += fmt::format("{}\n", definition);
            }
        }
        return text;
    }

    [[nodiscard]] std::string literal(double value) const {
        const double number = made_.is_f64 ? value : static_cast<float>(value);
        if (!std::isfinite(number)) {
            return std::isnan(number) ? "(real)NAN" : number < 0 ? "(real)-INFINITY" : "(real)INFINITY";
        }
        const std::string digits =
            made_.is_f64 ? fmt::format("{}", number) : fmt::format("{}", static_cast<float>(number));
        return fmt::format("{}{}{}", digits, digits.find_first_of(".e") == std::string::npos ? ".0" : "",
                           made_.is_f64 ? "" : "f");
    }

    /// The name of a constant with this value, which is defined at the end of `lines` unless it is known.
    std::string defined(std::string& lines, std::string_view type, std::string_view stem, const std::string& value) {
        const auto [known, is_new] = names_.try_emplace(value);
        if (is_new) {
            known->second = fmt::format("{}_{}", stem, ++counts_[stem]);
            lines += fmt::format("{}const {} {} = {};\n", &lines == &body_ ? "        " : "    ", type, known->second,
                                 value);
        }
        return known->second;
    }

    std::string moved(std::string_view coordinate, int offset) {
        if (varies_) {
            made_.offsets.push_back(offset);
            return fmt::format("{} + offset_{}", coordinate, made_.offsets.size());
        }
        return offset == 0 ? std::string(coordinate)
                           : fmt::format("{} {} {}", coordinate, offset < 0 ? '-' : '+', std::abs(offset));
    }

    static std::string stand_in(const std::string& at, const std::string& length, Border border) {
        return fmt::format("stand_in({}, {}, 1, {})", at, length, static_cast<int>(border));
    }

    /// A cell of a window. A pointwise step under it takes that cell of its own operands, with the window's border.
    struct Cell {
        const Operand* window = nullptr;
        int dx = 0, dy = 0;
    };

    /// One for each channel, or one for all.
    std::vector<std::string> results_of(int value, Cell cell) {
        const Step& step = plan_[value];
        const bool is_alike = !step.is<Formula>() || std::get<Formula>(step.kind).treats_channels_alike;
        const auto read = [&](const Read& own) {
            const Operand& operand = step.operands[own.operand];
            const Cell place = operand.x.is_pointwise() && operand.y.is_pointwise()
                                   ? cell
                                   : Cell{&operand, operand.x.first + own.dx, operand.y.first + own.dy};
            const bool is_inside = operand.value >= segment_.first(),
                       is_converted = is_inside && !computes(plan_[operand.value]);
            return is_inside && !is_converted
                       ? results_of(operand.value, place).front()
                       : defined(body_, "real", "sample",
                                 sample_of(is_converted ? plan_[operand.value].operands.front() : operand,
                                           is_alike && !operand.y.is_whole ? Read::own_channel : own.channel, place));
        };
        if (const auto* dense = std::get_if<Dense>(&step.kind)) {
            return {weighted_sum(*dense, step.operands.front().x.size, read)};
        }
        const auto& formula = std::get<Formula>(step.kind);
        std::vector<std::string> values, results;
        for (const Node& node : formula.nodes) {
            values.push_back(node.op == Op::read ? read(node.read) : value_of(node, values));
        }
        std::ranges::transform(formula.results, std::back_inserter(results), [&](int node) { return values[node]; });
        return results;
    }

    /// As `snapped` in generators/parts/weighted_sum.cpp, where it is a mean.
    std::string weighted_sum(const Dense& dense, int width, const std::function<std::string(const Read&)>& read) {
        const auto cell = [&](int column, int row) { return read({.dx = column, .dy = row}); };
        std::string sum = "(real)0";
        for (int tap = 0; tap < std::ssize(dense.weights); ++tap) {
            const std::string sample = cell(tap % width, tap / width);
            sum = defined(body_, "real", "sum",
                          fmt::format("fma({}, {}, {})", sample, parameter(dense.weights[tap], "weight"), sum));
        }
        const Snap& snap = dense.snap;
        return defined(body_, "real", "value",
                       !snap.is_on() ? fmt::format("{} + {}", sum, parameter(dense.bias, "bias"))
                                     : fmt::format("{0} == {1} && ({2} - {0}) * {3} + {0} == {0} ? {0} : {2}",
                                                   cell(snap.column, snap.row), cell(snap.other_column, snap.other_row),
                                                   sum, literal(0.5 / snap.ulps)));
    }

    /// The argument for a number of the plan.
    std::string parameter(const double& number, std::string_view stem) {
        const auto [known, is_new] =
            parameters_.try_emplace(&number, fmt::format("{}_{}", stem, parameters_.size() + 1));
        if (is_new) {
            made_.parameters.push_back(number);
            arguments_.push_back("real " + known->second);
        }
        return known->second;
    }

    std::string sample_of(const Operand& operand, int channel, Cell cell) {
        const std::string input = input_name(segment_.input_of(operand));
        if (operand.y.is_whole) {
            return fmt::format("{}[{}]", input, std::max(channel, 0));
        }
        const int channels = plan_[operand.value].shape.channels;
        const bool is_alike = channel == Read::own_channel;
        const auto column_of = [&](const std::string& pixel) {
            return channels == 1 ? pixel
                                 : fmt::format("{} * {} + {}", pixel, channels,
                                               is_alike ? fmt::format("x % {}", channels) : std::to_string(channel));
        };
        if (cell.window == nullptr) {
            return fmt::format("{0}[(y - {0}_top) * {0}_stride + {1}]", input, is_alike ? "x" : column_of("x"));
        }
        const std::string x = moved("pixel", cell.dx), y = moved("y", cell.dy);
        const std::string column =
            defined(columns_, "int", "column", column_of(stand_in(x, input + "_width", cell.window->border)));
        const std::string row = defined(
            body_, "int", "row",
            fmt::format("({1} - {0}_top) * {0}_stride", input, stand_in(y, input + "_height", cell.window->border)));
        const std::string sample = fmt::format("{}[{} + {}]", input, row, column);
        return cell.window->border != Border::constant
                   ? sample
                   : fmt::format("(uint)({1}) < {0}_width && (uint)({2}) < {0}_height ? {3} : {4}", input, x, y, sample,
                                 literal(cell.window->border_value));
    }

    /// `values` has those of the earlier nodes.
    std::string value_of(const Node& node, const std::vector<std::string>& values) {
        switch (node.op) {
            case Op::literal:
            case Op::parameter:
                // A program's own names are users' text, so they stay out of the source.
                return node.origin != Origin::planner ? parameter(node.value, "param")
                       : node.op == Op::literal ? (varies_ ? parameter(node.value, "number") : literal(node.value))
                                                : parameter(node.value, node.name);
            case Op::x:
                return "(real)pixel";
            case Op::y:
                return "(real)y";
            default:
                break;
        }
        const auto argument = [&](int place) {
            return node.arguments.at(place) < 0 ? "" : values[node.arguments.at(place)];
        };
        return defined(
            body_, "real", "value",
            fmt::format(fmt::runtime(pattern_of(node.op, made_.is_f64)), argument(0), argument(1), argument(2)));
    }

    const Segment& segment_;
    const Plan& plan_;
    /// The last that is no conversion.
    const Step& step_;
    bool varies_ = false, is_alike_ = false;
    PrintedFormula made_;
    std::vector<std::string> arguments_;
    /// The lines before the loop over the rows, and those within it.
    std::string columns_, body_;
    std::map<const double*, std::string> parameters_;
    /// By their values.
    std::map<std::string, std::string> names_;
    std::map<std::string_view, int> counts_;
};

int end_of_one_formula(const Plan& plan, int first) {
    const auto converts = [&](int value) { return value < plan.size() && plan[value].is<Convert>(); };
    const auto reads_last = [&](int value) {
        return std::ranges::count(plan[value].operands, value - 1, &Operand::value) > 0;
    };
    const int formula = converts(first) ? first + 1 : first;
    if (formula == plan.size() || !plan[formula].is<Formula>()) {
        return -1;
    }
    // The inputs of several steps are told apart by their values alone.
    const std::vector<Operand>& operands = plan[formula].operands;
    const bool may_join =
        std::ranges::all_of(operands, [](const Operand& operand) { return operand.z.is_pointwise(); }) &&
        !plan[formula].runs_across_planes;
    if (formula > first && !(may_join && reads_last(formula) && plan[first].shape.type == plan[formula].shape.type &&
                             Segment(plan, first, formula).is_closed())) {
        return -1;
    }
    const bool ends_converted =
        may_join && converts(formula + 1) && reads_last(formula + 1) && Segment(plan, first, formula + 1).is_closed();
    return ends_converted ? formula + 1 : formula;
}

/// Whether a step can be printed as a part of another's expression. All have one shape, and a value for each sample.
bool merges(const Plan& plan, const Step& step, const Shape& shape) {
    const auto* formula = std::get_if<Formula>(&step.kind);
    const auto is_plain = [&](const Operand& operand) {
        const Shape& own = plan[operand.value].shape;
        return operand.z.is_pointwise() && operand.x.slides() && operand.y.slides() && own.width == shape.width &&
               own.height == shape.height && (own.channels == shape.channels || shape.channels == 1);
    };
    return (is_few_taps(step) || (formula != nullptr && (formula->treats_channels_alike || shape.channels == 1))) &&
           step.shape == shape && step.depth == 1 && !step.uses_position() && !step.runs_across_planes &&
           std::ranges::all_of(step.operands, is_plain);
}

/// The longest run of steps in which no window reads what another window makes, or -1.
int end_of_merged(const Plan& plan, int first) {
    constexpr int most_nodes = 400, most_steps = 16;
    std::set<int> from_windows;
    int end = -1;
    for (int value = first;
         value < std::min(plan.size(), first + most_steps) && merges(plan, plan[value], plan[first].shape); ++value) {
        for (const Operand& operand : plan[value].operands) {
            if (from_windows.contains(operand.value) && !operand.is_pointwise()) {
                return end;
            }
            if (from_windows.contains(operand.value) || !operand.is_pointwise()) {
                from_windows.insert(value);
            }
        }
        const Segment segment(plan, first, value);
        if (size_of(segment, value) > most_nodes) {
            break;
        }
        end = value > first && segment.is_closed() ? value : end;
    }
    return end;
}

}  // namespace

int end_of_printable(const Plan& plan, int first, bool may_merge) {
    return std::max(end_of_one_formula(plan, first), may_merge ? end_of_merged(plan, first) : -1);
}

PrintedFormula printed(const Segment& segment, bool varies) {
    return Printer(segment, varies).run();
}

std::string printed_name(std::string_view source) {
    return fmt::format("{}_{}", PrintedFormula::kernel, digest(source));
}

bool is_printed_name(std::string_view name) {
    return name.size() == printed_name("").size() && name.starts_with(fmt::format("{}_", PrintedFormula::kernel));
}

}  // namespace halation
