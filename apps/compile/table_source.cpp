// Each struct is written member by member. The lists are structured bindings, which stop compiling when a struct gains
// a member.
#include "compile/table_source.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compile/storage.h"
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

/// A generated kernel has its constant tables within it, so no argument points to any.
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

std::string c_name_of(const halide_type_t& type) {
    return type.code == halide_type_float
               ? (type.bits == 32 ? "float" : "double")
               : fmt::format("{}int{}_t", type.code == halide_type_uint ? "u" : "", type.bits);
}

/// Each number goes into the first bytes of its word, as `halation_invoke` takes it.
std::string tuning_function(const CallTable& table, const std::string& name) {
    std::string body;
    for (const auto& [rule, count, type, word] : table.tunings()) {
        body += fmt::format(R"(    {{
        const double* const numbers = {};
        for (int index = 0; index < {}; ++index) {{
            const {} number = numbers[index];
            __builtin_memcpy((char*)&tuned[{}] + index * sizeof number, &number, sizeof number);
        }}
    }}
)",
                            count > 0 ? rule : fmt::format("(const double[]){{{}}}", rule), std::max(count, 1),
                            c_name_of(type), word);
    }
    return fmt::format("static void {}(const float* params, uint64_t* tuned) {{\n{}}}\n", name, body);
}

/// Kernels of one name share their rooms. Returns how many there are in all.
int assign_rooms(CallTable& table, const std::vector<int>& rooms) {
    std::map<std::string, int> first_rooms;
    int count = 0;
    for (std::size_t call = 0; call < rooms.size(); ++call) {
        if (const std::span arguments = table.arguments_of(call); !arguments.empty()) {
            const auto [first, is_new] = first_rooms.try_emplace(table.calls().calls[call].code.name, count);
            count += is_new ? rooms[call] : 0;
            arguments.front() = {halation_rooms, first->second, rooms[call], arguments.front().type, 0, nullptr};
        }
    }
    return count;
}

}  // namespace

PieceSource piece_source(CallTable& table, const std::vector<int>& rooms, const std::string& rules_name,
                         const std::string& name) {
    const auto& [values, value_count, input_count, calls, call_count, passes, pass_count, outputs, output_count] =
        table.table();
    const int room_count = assign_rooms(table, rooms);
    std::vector<std::string> listed_calls, storage;
    for (const Call& call : table.calls().calls) {
        const std::string function = call.code.arguments.empty() ? "NULL" : call.code.name + "_argv";
        listed_calls.push_back(initializer(calls[listed_calls.size()], function));
    }
    int most_racks = 0;
    for (const auto& [racks, blocks] : rooms.empty() ? std::vector<Storage>() : storage_for(table)) {
        storage.push_back(braced(array("int", racks.data(), racks.size()), array("int", blocks.data(), blocks.size()),
                                 static_cast<int>(blocks.size())));
        most_racks = std::max(most_racks, static_cast<int>(blocks.size()));
    }
    const std::vector<int>& rules = table.size_rules();
    const bool is_tuned = table.tuned_words() > 0;
    return {is_tuned ? tuning_function(table, name) : "",
            braced(braced(array("struct halation_value", values, value_count), value_count, input_count,
                          array("struct halation_kernel_call", listed_calls.data(), call_count), call_count,
                          array("struct halation_pass", passes, pass_count), pass_count,
                          array("int", outputs, output_count), output_count),
                   rules_name, fmt::format("sizeof {0} / sizeof *{0}", rules_name),
                   array("int", rules.data(), rules.size()), static_cast<int>(rules.size()),
                   array("struct halation_storage", storage.data(), storage.size()), room_count, most_racks,
                   is_tuned ? name : "NULL", table.tuned_words())};
}

std::string size_rules_source(const SizeRules& sizes, const std::string& name) {
    std::string functions;
    std::vector<std::string> rules;
    for (const halation_size_rule& rule : sizes.rules()) {
        const auto formula = sizes.formulas().find(static_cast<int>(rules.size()));
        const std::string function =
            formula != sizes.formulas().end() ? fmt::format("{}_sides_{}", name, rules.size()) : "NULL";
        functions += formula != sizes.formulas().end() ? function_for(formula->second, function) : "";
        rules.push_back(initializer(rule, function));
    }
    return fmt::format("{}{}static const struct halation_size_rule {}[] = {};\n",
                       functions.empty() ? "" : "#include <math.h>\n", functions, name,
                       listed(rules.data(), rules.size()));
}

}  // namespace halation::compile
