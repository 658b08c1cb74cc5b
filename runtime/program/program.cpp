#include "program/program.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/limits.h"
#include "core/types.h"
#include "core/words.h"
#include "program/statements.h"

namespace halation::program {

int Program::add_input(std::string name) {
    definitions.push_back({.name = std::move(name)});
    return inputs.emplace_back(static_cast<int>(definitions.size()) - 1);
}

std::vector<bool> Program::needed_for(std::span<const Output> wanted) const {
    std::vector<bool> is_needed(definitions.size());
    std::vector<int> left;
    std::ranges::transform(wanted, std::back_inserter(left), &Output::definition);
    while (!left.empty()) {
        const int index = left.back();
        left.pop_back();
        if (is_needed[index]) {
            continue;
        }
        is_needed[index] = true;
        const Definition& definition = definitions[index];
        if (definition.kind == Definition::Kind::stages || definition.kind >= Definition::Kind::total) {
            left.push_back(definition.source);
        }
        if (definition.kind == Definition::Kind::turn_start) {
            left.push_back(definition.next);
        }
        if (definition.kind >= Definition::Kind::backward) {
            left.push_back(definition.forward);
        }
        std::vector<int> roots = definition.expressions;
        if (const std::optional<Extent>& extent = definition.extent) {
            roots.insert(roots.end(), {extent->width, extent->height, extent->channels});
            std::erase(roots, -1);
        }
        for (const int root : roots) {
            for (const int part : graph.parts_of(root)) {
                if (graph[part].op == Op::read || graph[part].measured >= 0) {
                    left.push_back(graph[part].op == Op::read ? graph[part].read.operand : graph[part].measured);
                }
            }
        }
    }
    return is_needed;
}

bool Program::treats_channels_alike() const {
    for (int part = 0; part < graph.size(); ++part) {
        const Expression& each = graph[part];
        if (each.op == Op::channel || (each.measured >= 0 && each.origin == Origin::planner) ||
            (each.op == Op::read && (each.read.channel != Read::own_channel || each.arguments[2] >= 0))) {
            return false;
        }
    }
    return std::ranges::none_of(definitions, [](const Definition& each) {
        return each.kind == Definition::Kind::stack || each.kind == Definition::Kind::with_alpha ||
               (each.extent && each.extent->channels >= 0);
    });
}

int with_given_params(Graph& graph, const std::vector<Param>& params, int root) {
    return graph.substituted(root, [&](const Expression& leaf) {
        const int input =
            leaf.op == Op::parameter && leaf.origin == Origin::caller ? params[leaf.read.operand].input : -1;
        return input >= 0 ? std::optional(graph.read({input})) : std::nullopt;
    });
}

bool Program::takes_any_size(int definition) const {
    // A copy is the image under another name.
    std::vector<bool> is_it(definitions.size());
    is_it[definition] = true;
    bool is_used = false;
    for (int index = 0; index < std::ssize(definitions); ++index) {
        const Definition& each = definitions[index];
        if (each.kind == Definition::Kind::formula && !each.extent &&
            is_it[graph.image_in(each.expressions.front()).value_or(index)]) {
            is_it[index] = true;
            continue;
        }
        if (each.kind == Definition::Kind::stages && is_it[each.source]) {
            return false;
        }
        is_used = is_used || (each.kind == Definition::Kind::total && is_it[each.source]);
        for (const int part : each.reads) {
            const Expression& read = graph[part];
            const auto is_offset = [&](std::size_t axis) {
                return graph.affine(read.arguments.at(axis)) && graph.is_shift(read.arguments.at(axis), axis);
            };
            if (is_it[read.read.operand] && (!read.is_addressed() || (is_offset(0) && is_offset(1)))) {
                return false;
            }
            is_used = is_used || is_it[read.read.operand];
        }
    }
    for (int part = 0; part < graph.size(); ++part) {
        is_used = is_used || (graph[part].measured >= 0 && is_it[graph[part].measured]);
    }
    return is_used && std::ranges::none_of(outputs, [&](const Output& output) { return is_it[output.definition]; });
}

std::string complaint_about_side(std::string_view what, double length) {
    const int most = what == "channels" ? max_channels : max_image_side;
    return is_whole(length) && length >= 1 && length <= most
               ? ""
               : fmt::format("an image's {} must be a whole number from 1 to the limit of {}, not {}{}", what, most,
                             length, is_whole(length) ? "" : "; divide with //, or round it");
}

std::string as_identifier(std::string_view name) {
    return replaced(replaced(replaced(name, "[", "_"), "]", ""), "-", "minus_");
}

bool is_program(std::string_view text) {
    Scanner scanner(text);
    scanner.skip_empty_lines();
    if (starts_definition(scanner) || std::ranges::count(statement_words, scanner.next_name()) != 0) {
        return true;
    }
    // Whatever else is wrong with it, no chain has an equals sign as a word, outside its comments and quotes.
    const std::string_view rest = text.substr(scanner.position());
    return rest.substr(0, rest.find_first_of("#'\"")).find(" = ") != std::string_view::npos;
}

Program parse(std::string_view text, const std::map<std::string, double>& values, const ParseOptions& options) {
    if (text.size() > max_text_bytes) {
        throw Error(Error::Kind::usage, fmt::format("a program of {} bytes is past the limit of 1 MiB", text.size()));
    }
    Program program{std::string(text), options};
    read_statements(program, values);
    std::vector<std::string_view> known;
    std::ranges::transform(program.params, std::back_inserter(known), &Param::name);
    for (const auto& [name, value] : values) {
        if (std::ranges::count(known, name) == 0) {
            throw Error(Error::Kind::usage, fmt::format("--set: the program has no param {}{}", in_quotes(name),
                                                        did_you_mean(name, known)));
        }
        if (!std::isfinite(value)) {
            throw Error(Error::Kind::usage, fmt::format("--set: {} must be a finite number, not {}", name, value));
        }
    }
    for (const std::string& name : options.given) {
        const auto param = std::ranges::find(program.params, name, &Param::name);
        if (param == program.params.end() || param->is_fixed) {
            throw Error(Error::Kind::usage, fmt::format("the plan depends on the value of {}", in_quotes(name)));
        }
        param->input = program.add_input(name);
    }
    for (const Output& output : program.outputs) {
        options.takes_gradients&& output.has_gradient() ? void(program.add_input("d_" + output.name)) : void();
    }
    return program;
}

}  // namespace halation::program
