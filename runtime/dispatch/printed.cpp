#include "dispatch/printed.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "core/cache.h"
#include "core/words.h"
#include "dispatch/opencl_text.h"
#include "dispatch/printable.h"

namespace halation {
namespace {

bool computes(const Step& step) {
    return !step.is<Convert>();
}

/// A sample of a value, as expressions of the kernel.
struct Place {
    std::string pixel, row, channel;
    /// The pixel and the channel are the same for all the rows of an item.
    bool is_fixed = true;

    bool operator<(const Place& other) const {
        return std::tie(pixel, row, channel, is_fixed) <
               std::tie(other.pixel, other.row, other.channel, other.is_fixed);
    }
};

class Printer {
public:
    Printer(const Segment& segment, bool varies)
        : segment_(segment),
          plan_(segment.plan()),
          step_(*std::find_if(segment.steps().rbegin(), segment.steps().rend(), computes)) {
        const auto* formula = std::get_if<Formula>(&step_.kind);
        // OpenCL promises room for 1024 bytes of arguments.
        const auto is_leaf = [](const Node& node) { return node.arguments.front() < 0; };
        varies_ = varies && formula != nullptr && std::ranges::none_of(segment.steps(), &Step::gathers) &&
                  8 * std::ranges::count_if(formula->nodes, is_leaf) + 24 * std::ssize(segment.inputs()) < 960;
        is_alike_ = formula == nullptr || formula->treats_channels_alike;
        // The terms of a long sum share one program, so it has the name of none.
        made_.kernel = varies_ || step_.name.empty() ? PrintedFormula::stem
                                                     : fmt::format("{}_{}", PrintedFormula::stem, step_.name);
        std::ranges::replace_if(
            made_.kernel, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
        made_.is_f64 = step_.shape.type == SampleType::f64;
        made_.items_for_a_pixel = is_alike_ ? step_.shape.channels : 1;
        // A short formula waits for memory, and does so for several rows at once.
        made_.rows_for_an_item = printed_size(segment, segment.last()) <= (varies_ ? 40 : 200) ? 4 : 1;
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
        const int channels = step_.shape.channels, results = is_alike_ ? 1 : channels;
        std::vector<std::string> values;
        for (int channel = 0; channel < results; ++channel) {
            const std::string own =
                is_alike_ && channels > 1 ? fmt::format("x % {}", channels) : std::to_string(channel);
            values.push_back(value_at(static_cast<int>(&step_ - plan_.steps.data()), {"pixel", "y", own}));
        }
        for (int channel = 0; channel < results; ++channel) {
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
    {1}) {{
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
                                               made_.kernel, fmt::join(arguments_, ",\n    "), made_.items_for_a_pixel,
                                               columns_, made_.rows_for_an_item, body_);
        made_.source = preamble_for(kernel) + kernel;
        return made_;
    }

private:
    [[nodiscard]] std::string preamble_for(const std::string& kernel) const {
        const bool has_doubles = made_.is_f64 || kernel.find("double*") != std::string::npos;
        return fmt::format("// A formula, as Halation prints it from its plan.\n{}typedef {} real;\n\n{}{}",
                           has_doubles ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "",
                           made_.is_f64 ? "double" : "float", functions_for(kernel), tables_);
    }

    [[nodiscard]] std::string literal(double value) const { return literal_of(value, made_.is_f64); }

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

    std::string real(std::string_view stem, const std::string& value) { return defined(body_, "real", stem, value); }
    std::string row(const std::string& value) { return defined(body_, "int", "row", value); }
    std::string column(const std::string& value, bool is_fixed) {
        return defined(is_fixed ? columns_ : body_, "int", "column", value);
    }

    /// A number that is an argument, so that it does not make another program.
    std::string integer(int number) {
        made_.offsets.push_back(number);
        return fmt::format("offset_{}", made_.offsets.size());
    }

    std::string moved(const std::string& coordinate, int offset) {
        return varies_       ? fmt::format("{} + {}", coordinate, integer(offset))
               : offset == 0 ? coordinate
                             : fmt::format("{} {} {}", coordinate, offset < 0 ? '-' : '+', std::abs(offset));
    }

    /// The width and the height of an operand.
    std::array<std::string, 2> sides_of(const Operand& operand) {
        if (operand.value < segment_.first()) {
            const std::string input = input_name(segment_.input_of(operand));
            return {input + "_width", input + "_height"};
        }
        if (const Shape& shape = plan_[operand.value].shape; !sides_.contains(operand.value)) {
            sides_[operand.value] = {integer(shape.width), integer(shape.height)};
        }
        return sides_.at(operand.value);
    }

    /// A sample of an operand that lies within it. A step of this kernel is computed there.
    std::string inside(const Operand& operand, const Place& at) {
        if (operand.value >= segment_.first()) {
            return value_at(operand.value, at);
        }
        const std::string input = input_name(segment_.input_of(operand));
        const int channels = plan_[operand.value].shape.channels;
        const bool is_own = at.pixel == "pixel" && at.channel == fmt::format("x % {}", made_.items_for_a_pixel) &&
                            channels == made_.items_for_a_pixel;
        const std::string index = is_own          ? "x"
                                  : channels == 1 ? at.pixel
                                                  : fmt::format("{} * {} + {}", at.pixel, channels, at.channel);
        return real("sample", fmt::format("{0}[({1} - {0}_top) * {0}_stride + {2}]", input, at.row, index));
    }

    /// A sample of an operand, or of its border.
    std::string anywhere(const Operand& operand, const Place& at) {
        const auto [width, height] = sides_of(operand);
        const auto stand_in = [&](const std::string& place, const std::string& length) {
            return operand.border == Border::clamp || operand.border >= Border::constant
                       ? fmt::format("clamp({}, 0, {} - 1)", place, length)
                       : fmt::format("stand_in({}, {}, 1, {})", place, length, static_cast<int>(operand.border));
        };
        const std::string sample = inside(operand, {column(stand_in(at.pixel, width), at.is_fixed),
                                                    row(stand_in(at.row, height)), at.channel, at.is_fixed});
        return operand.border != Border::constant
                   ? sample
                   : real("sample", fmt::format("(uint)({}) < {} && (uint)({}) < {} ? {} : {}", at.pixel, width, at.row,
                                                height, sample, literal(operand.border_value)));
    }

    std::string read_of(const Operand& operand, const Read& read, Place at) {
        at.channel = read.channel == Read::own_channel ? at.channel : std::to_string(read.channel);
        if (operand.y.is_whole) {
            return real("sample", fmt::format("{}[{}]", input_name(segment_.input_of(operand)), at.channel));
        }
        if (operand.x.is_pointwise() && operand.y.is_pointwise()) {
            return inside(operand, at);
        }
        return anywhere(operand, {moved(at.pixel, operand.x.first + read.dx), moved(at.row, operand.y.first + read.dy),
                                  at.channel, at.is_fixed});
    }

    std::string value_at(int value, const Place& at) {
        const Step& step = plan_[value];
        const auto read = [&](const Read& own) { return read_of(step.operands[own.operand], own, at); };
        if (step.is<Formula>()) {
            return formula_at(step, at);
        }
        std::string& known = known_[{value, at}];
        known = !known.empty()         ? known
                : step.is<Dense>()     ? weighted_sum(std::get<Dense>(step.kind), step.operands.front().x.size, read)
                : step.is<Polyphase>() ? filtered(step, at)
                : step.is<Sample>()    ? sampled(step, at)
                                       : read({});
        return known;
    }

    /// A formula for each channel is computed once for a pixel.
    std::string formula_at(const Step& step, const Place& at) {
        const auto& formula = std::get<Formula>(step.kind);
        const Place own{at.pixel, at.row, formula.treats_channels_alike ? at.channel : "0", at.is_fixed};
        std::vector<std::string>& values = nodes_[{&formula, own}];
        for (const Node& node : std::span(formula.nodes).subspan(values.size())) {
            values.push_back(node.op == Op::read ? read_of(step.operands[node.read.operand], node.read, own)
                                                 : value_of(node, values, own));
        }
        if (formula.results.size() == 1 || is_digit(at.channel.front())) {
            return values[formula.results.at(formula.results.size() == 1 ? 0 : std::stoul(at.channel))];
        }
        std::string picked;
        for (std::size_t channel = 0; channel + 1 < formula.results.size(); ++channel) {
            picked += fmt::format("{} == {} ? {} : ", at.channel, channel, values[formula.results[channel]]);
        }
        return real("value", picked + values[formula.results.back()]);
    }

    /// One tap's cell or weight, for the phase of a coordinate.
    std::string by_phase(const Polyphase::Axis& axis, const Numbers& table, int tap, const std::string& coordinate) {
        const bool are_cells = &table == &axis.cells;
        std::vector<std::string> entries;
        for (int phase = 0; phase < axis.phases; ++phase) {
            const double entry = table[phase * axis.taps + tap];
            entries.push_back(are_cells ? fmt::format("{}", entry) : literal(entry));
        }
        if (std::ranges::count(entries, entries.front()) == axis.phases) {
            return entries.front();
        }
        if (axis.phases == 2) {
            return fmt::format("({} % 2 == 0 ? {} : {})", coordinate, entries[0], entries[1]);
        }
        const auto [known, is_new] = names_.try_emplace(fmt::format("{{{}}}", fmt::join(entries, ", ")));
        if (is_new) {
            known->second = fmt::format("phases_{}", ++counts_["phases"]);
            tables_ +=
                fmt::format("__constant {} {}[] = {};\n\n", are_cells ? "int" : "real", known->second, known->first);
        }
        return fmt::format("{}[{} % {}]", known->second, coordinate, axis.phases);
    }

    /// Where the window of a coordinate starts.
    static std::string start_of(const Reach& reach, const std::string& coordinate) {
        return fmt::format("{} / {} * {} + {}", coordinate, reach.group, reach.stride, reach.first);
    }

    /// As in generators/algorithms/polyphase.cpp.
    std::string filtered(const Step& step, const Place& at) {
        const auto& filter = std::get<Polyphase>(step.kind);
        const Operand& source = step.operands.front();
        const auto sum_along = [&](const Polyphase::Axis& axis, const Reach& reach, const std::string& coordinate,
                                   const std::function<std::string(const std::string&)>& sample) {
            std::string sum;
            for (int tap = 0; tap < axis.taps; ++tap) {
                const std::string place =
                    start_of(reach, coordinate) + " + " + by_phase(axis, axis.cells, tap, coordinate);
                const std::string term =
                    fmt::format("product({}, {})", sample(place), by_phase(axis, axis.weights, tap, coordinate));
                sum = real("sum", tap == 0 ? term : fmt::format("{} + {}", sum, term));
            }
            return sum;
        };
        return sum_along(filter.x, source.x, at.pixel, [&](const std::string& pixel) {
            return sum_along(filter.y, source.y, at.row, [&](const std::string& line) {
                return anywhere(source, {pixel, line, at.channel, at.is_fixed});
            });
        });
    }

    /// The sum of the taps around an address.
    std::string interpolated(const std::string& address, int taps,
                             const std::function<std::string(const std::string&)>& tap) {
        const std::string place = real("place", fmt::format("bounded({})", address));
        const std::string fraction = real("fraction", fmt::format("{0} - floor({0})", place));
        const std::string below = defined(body_, "int", "below", fmt::format("(int)floor({})", place));
        if (taps == 1) {
            return tap(fmt::format("{} + ({} < 0.5f ? 0 : 1)", below, fraction));
        }
        std::string arguments = fraction;
        for (int offset = 1 - taps / 2; offset <= taps / 2; ++offset) {
            arguments += ", " + tap(moved(below, offset));
        }
        return real("value", fmt::format("{}({})", taps == 2 ? "linear" : "cubic", arguments));
    }

    /// As in generators/algorithms/sample.cpp.
    std::string sampled(const Step& step, const Place& at) {
        const auto& sample = std::get<Sample>(step.kind);
        const Operand& source = step.operands.front();
        std::vector<std::string> addresses;
        for (const Operand& address : std::span(step.operands).subspan(1)) {
            addresses.push_back(
                read_of(address, {.channel = plan_[address.value].shape.channels == 1 ? 0 : Read::own_channel}, at));
        }
        const auto along_row = [&](const std::string& line, const std::string& channel) {
            if (sample.stays_inside) {
                return inside(source, {"(int)" + addresses[0], line, channel, false});
            }
            return interpolated(addresses[0], sample.taps, [&](const std::string& pixel) {
                return anywhere(source, {pixel, line, channel, false});
            });
        };
        // Only the rows of its window are in memory. A NaN address, whose result is not used, can lead elsewhere.
        const auto held = [&](const std::string& line) {
            const std::string top = start_of(source.y, at.row);
            return source.y.is_whole ? line
                                     : row(fmt::format("clamp({0}, {1}, {1} + {2})", line, top, source.y.size - 1));
        };
        const auto in_channel = [&](const std::string& channel) {
            return !sample.has_x   ? inside(source, {at.pixel, at.row, channel, at.is_fixed})
                   : !sample.has_y ? along_row(std::to_string(sample.row), channel)
                                   : interpolated(addresses[1], sample.taps, [&](const std::string& line) {
                                         return along_row(held(line), channel);
                                     });
        };
        std::string value;
        if (const int last = plan_[source.value].shape.channels - 1; sample.has_c) {
            const std::string place =
                real("place", fmt::format("{0} > 0 ? ({0} < {1} ? {0} : {1}) : 0", addresses.back(), last));
            const std::string first =
                defined(body_, "int", "channel", fmt::format("min((int){}, {})", place, last - 1));
            const std::string one = in_channel(first),
                              other = in_channel(defined(body_, "int", "channel", first + " + 1"));
            value = real("value",
                         fmt::format("{0} == {1} ? {4} : linear({0} - {2}, {3}, {4})", place, last, first, one, other));
        } else {
            value = in_channel(sample.has_channels ? at.channel : "0");
        }
        for (const std::string& address : sample.stays_inside ? std::vector<std::string>() : addresses) {
            value = real("value", fmt::format("isnan({0}) ? {0} : {1}", address, value));
        }
        return value;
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

    /// `values` has those of the earlier nodes.
    std::string value_of(const Node& node, const std::vector<std::string>& values, const Place& at) {
        switch (node.op) {
            case Op::literal:
            case Op::parameter:
                // A program's own names are users' text, so they stay out of the source.
                return node.origin != Origin::planner ? parameter(node.value, "param")
                       : node.op == Op::literal ? (varies_ ? parameter(node.value, "number") : literal(node.value))
                                                : parameter(node.value, node.name);
            case Op::x:
                return "(real)" + at.pixel;
            case Op::channel:
                return fmt::format("(real)({})", at.channel);
            case Op::y:
                return "(real)" + at.row;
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
    /// The constants before the kernel.
    std::string tables_;
    std::map<const double*, std::string> parameters_;
    std::map<int, std::array<std::string, 2>> sides_;
    std::map<std::pair<int, Place>, std::string> known_;
    std::map<std::pair<const Formula*, Place>, std::vector<std::string>> nodes_;
    /// By their values.
    std::map<std::string, std::string> names_;
    std::map<std::string_view, int> counts_;
};

}  // namespace

PrintedFormula printed(const Segment& segment, bool varies) {
    return Printer(segment, varies).run();
}

std::string printed_name(std::string_view source) {
    return fmt::format("{}_{}", PrintedFormula::stem, digest(source));
}

bool is_printed_name(std::string_view name) {
    return name.size() == printed_name("").size() && name.starts_with(fmt::format("{}_", PrintedFormula::stem));
}

}  // namespace halation
