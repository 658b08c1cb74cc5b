// Each struct is written member by member. The lists are structured bindings, which stop compiling when a struct gains
// a member.
#include "compile/table_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/words.h"
#include "dispatch/opencl_text.h"

namespace halation::compile {
namespace {

std::string initializer(const halation_reach& reach);
std::string initializer(const halation_length_rule& rule);
std::string initializer(const halation_argument& argument);
std::string initializer(const halation_operand& operand);
std::string initializer(const halation_value& value);
std::string initializer(const halation_pass& pass);

std::string initializer(const std::string& text) {
    return text;
}

template <typename Number>
requires std::is_arithmetic_v<Number> std::string initializer(Number number) {
    return fmt::format("{}{}", number, std::is_unsigned_v<Number> ? "U" : "");
}

template <typename Item, std::size_t Count>
std::string initializer(const Item (&items)[Count]);

template <typename... Members>
std::string braced(const Members&... members) {
    return fmt::format("{{{}}}", fmt::join(std::vector{initializer(members)...}, ", "));
}

template <typename Item>
std::string listed(const Item* items, std::size_t count) {
    std::string text;
    for (const Item& item : std::span(items, count)) {
        text += initializer(item) + ",\n";
    }
    return "{" + text + "}";
}

template <typename Item, std::size_t Count>
std::string initializer(const Item (&items)[Count]) {
    return listed(items, Count);
}

/// A pointer to an array without a name.
template <typename Item>
std::string array(std::string_view type, const Item* items, std::size_t count) {
    return count == 0 ? "NULL" : fmt::format("(const {}[]){}", type, listed(items, count));
}

std::string initializer(const halation_reach& reach) {
    const auto& [first, size, group, stride, is_whole, is_scaled, is_stepped] = reach;
    return braced(first, size, group, stride, is_whole, is_scaled, is_stepped);
}

std::string initializer(const halation_length_rule& rule) {
    const auto& [own_limit, other_limit, numerator, denominator] = rule;
    return braced(own_limit, other_limit, numerator, denominator);
}

/// A generated kernel has its tables within it, so no argument points to any.
std::string initializer(const halation_argument& argument) {
    const auto& [role, index, count, type, number, numbers] = argument;
    return braced(role, index, count, braced(static_cast<int>(type.code), +type.bits, 1), number, std::string("NULL"));
}

std::string initializer(const halation_operand& operand) {
    const auto& [value, reach, border, blank, plane_pitch, is_sampled] = operand;
    return braced(value, reach, border, blank, plane_pitch, is_sampled);
}

std::string initializer(const halation_value& value) {
    const auto& [channels, sample_bytes, is_kept, rolls, last_call, last_pass] = value;
    return braced(channels, sample_bytes, is_kept, rolls, last_call, last_pass);
}

std::string initializer(const halation_pass& pass) {
    const auto& [calls, count, tile, least_tile, margin, strip_rows, full_width, row_group, aligns_rows, work] = pass;
    return braced(array("int", calls, count), count, tile, least_tile, margin, strip_rows, full_width, row_group,
                  aligns_rows, work);
}

std::string initializer(const halation_size_rule& rule, const std::string& function) {
    const auto& [origin, offset, divisor, is_origin, lengths, least, partner, difference, formula,
                 follows_further_input] = rule;
    return braced(origin, offset, divisor, is_origin, lengths, least, partner, difference, function,
                  follows_further_input);
}

std::string initializer(const halation_kernel_call& call, const std::string& function) {
    const auto& [kernel, value, operands, operand_count, arguments, argument_count, row_axis, least_columns, least_rows,
                 takes_whole_groups, repeats_edge_rows, may_fold, may_pack, asks_opacity, results, turns, loop_start] =
        call;
    return braced(function, value, array("struct halation_operand", operands, operand_count), operand_count,
                  array("struct halation_argument", arguments, argument_count), argument_count, row_axis, least_columns,
                  least_rows, takes_whole_groups, repeats_edge_rows, may_fold, may_pack, asks_opacity, results, turns,
                  loop_start);
}

/// C spells most operations as OpenCL does.
std::string function_for(const Formula& sides, const std::string& name) {
    std::string body;
    for (const Node& node : sides.nodes) {
        const auto argument = [&](std::size_t place) { return fmt::format("v{}", node.arguments.at(place)); };
        const std::string_view pattern = node.op == Op::multiply    ? "{0} * {1}"
                                         : node.op == Op::remainder ? "{0} - {1} * floor({0} / {1})"
                                         : node.arguments[0] >= 0   ? pattern_of(node.op, true)
                                                                    : "";
        body +=
            fmt::format("    const double v{} = {};\n", &node - sides.nodes.data(),
                        node.op == Op::literal ? replaced(literal_of(node.value, true), "(real)", "")
                        : node.op == Op::parameter
                            ? fmt::format("sizes[{}].length[{}]", node.size_rule, node.origin == Origin::width ? 0 : 1)
                            : fmt::format(fmt::runtime(pattern), argument(0), argument(1), argument(2)));
    }
    return fmt::format(
        "static void {}(const struct halation_size* sizes, double* sides) {{\n{}    sides[0] = v{};\n    sides[1] = "
        "v{};\n}}\n",
        name, body, sides.results.at(0), sides.results.at(1));
}

}  // namespace

std::string table_source(const CallTable& table, const std::string& name) {
    const auto& [values, value_count, input_count, calls, call_count, passes, pass_count, outputs, output_count] =
        table.table();
    std::string declarations;
    std::vector<std::string> listed_calls;
    for (const Call& call : table.calls().calls) {
        const bool has_kernel = !call.code.arguments.empty();
        const std::string function = has_kernel ? call.code.name + "_argv" : "NULL";
        declarations += has_kernel ? fmt::format("int {}(void**);\n", function) : "";
        listed_calls.push_back(initializer(calls[listed_calls.size()], function));
    }
    const std::vector<int>& rules = table.size_rules();
    return fmt::format("{}static const struct halation_filter {} = {};\n", declarations, name,
                       braced(braced(array("struct halation_value", values, value_count), value_count, input_count,
                                     array("struct halation_kernel_call", listed_calls.data(), call_count), call_count,
                                     array("struct halation_pass", passes, pass_count), pass_count,
                                     array("int", outputs, output_count), output_count),
                              array("int", rules.data(), rules.size()), static_cast<int>(rules.size())));
}

std::string size_rules_source(const SizeRules& sizes) {
    std::string functions = sizes.formulas().empty() ? "" : "#include <math.h>\n";
    std::vector<std::string> rules;
    for (const halation_size_rule& rule : sizes.rules()) {
        const auto formula = sizes.formulas().find(static_cast<int>(rules.size()));
        const std::string name =
            formula != sizes.formulas().end() ? fmt::format("halation_sides_{}", rules.size()) : "NULL";
        functions += formula != sizes.formulas().end() ? function_for(formula->second, name) : "";
        rules.push_back(initializer(rule, name));
    }
    return fmt::format("{}static const struct halation_size_rule halation_rules[] = {};\n", functions,
                       listed(rules.data(), rules.size()));
}

}  // namespace halation::compile
