#include "inspect/readable/expressions.h"

#include <algorithm>
#include <array>
#include <set>

#include "inspect/tokens.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// C's usual arithmetic conversions.
std::string common_type(const std::string& left, const std::string& right) {
    constexpr auto ranks = std::to_array<std::string_view>({"double", "float", "half", "ulong", "long", "uint"});
    if (left.empty() || right.empty()) {
        return "";
    }
    for (const std::string& type : {left, right}) {
        if (is_vector(type) || type.ends_with('*')) {
            return type;
        }
    }
    const auto* highest =
        std::ranges::find_if(ranks, [&](std::string_view type) { return type == left || type == right; });
    return highest != ranks.end() ? std::string(*highest) : "int";
}

std::string binary_type(const std::string& operation, const std::string& left, const std::string& right) {
    static const std::set<std::string> tests = {"<", "<=", ">", ">=", "==", "!=", "&&", "||"};
    const std::string common = common_type(left, operation == "<<" || operation == ">>" ? left : right);
    return !tests.contains(operation) ? common : common.empty() || is_vector(common) ? "" : "bool";
}

std::size_t shape_of(Expr value) {
    if (const Expr core = split_factor(split_addend(value).first).first; core != value) {
        return core->shape;
    }
    if (value->kind == Kind::table || (value->operands.empty() && value->kind != Kind::call)) {
        return mixed(0, value->type);
    }
    std::size_t digest = mixed(mixed(0, value->text), value->kind);
    for (const Expr operand : value->operands) {
        digest = mixed(digest, operand->shape);
    }
    return digest;
}

}  // namespace

std::pair<Expr, std::int64_t> split_addend(Expr value) {
    if (value->type != "int" || !value->is_sum() || value->operands[1]->kind != Kind::integer) {
        return {value, 0};
    }
    return {value->operands[0], value->is("+") ? value->operands[1]->value : -value->operands[1]->value};
}

std::pair<Expr, std::int64_t> split_factor(Expr value) {
    const bool is_multiple = value->type == "int" && value->is("*") && value->operands[1]->kind == Kind::integer;
    return is_multiple ? std::pair(value->operands[0], value->operands[1]->value) : std::pair(value, std::int64_t{1});
}

bool is_vector(std::string_view type) {
    return !type.empty() && type.back() >= '0' && type.back() <= '9';
}

bool is_floating(std::string_view type) {
    return !type.ends_with('*') &&
           (type.starts_with("float") || type.starts_with("double") || type.starts_with("half"));
}

std::string element_of(std::string_view type) {
    const Tokens words = tokenize(type);
    const auto named = std::ranges::find_if(words, is_type_name, &Token::text);
    return type.ends_with('*') && named != words.end() ? named->text : "";
}

int precedence_of(std::string_view operation) {
    static const std::map<std::string_view, int> levels = {
        {"*", 13}, {"/", 13},  {"%", 13}, {"+", 12}, {"-", 12}, {"<<", 11}, {">>", 11}, {"<", 10}, {"<=", 10},
        {">", 10}, {">=", 10}, {"==", 9}, {"!=", 9}, {"&", 8},  {"^", 7},   {"|", 6},   {"&&", 5}, {"||", 4}};
    const auto found = levels.find(operation);
    return found == levels.end() ? 0 : found->second;
}

Expr NodePool::add(Node node) {
    node.id = nodes_.size();
    node.innermost_loop =
        node.is_name() && node.has(trait::counter) && !node.text.empty() ? node.id : node.innermost_loop;
    node.shape = shape_of(&node);
    return &nodes_.emplace_back(std::move(node));
}

Expr NodePool::intern(Node node) {
    Expr& known = known_[{node.kind, node.text, node.operands}];
    return known != nullptr ? known : known = add(std::move(node));
}

Expr NodePool::name(Kind kind, std::string text, std::string type, unsigned traits) {
    return add({kind, std::move(text), std::move(type), {}, traits});
}

Expr NodePool::integer(std::int64_t value) {
    return intern({Kind::integer, std::to_string(value), "int", {}, 0, value});
}

Expr NodePool::constant(std::string text, std::string type) {
    return intern({Kind::constant, std::move(text), std::move(type)});
}

Expr NodePool::operation(Kind kind, std::string text, Exprs operands) {
    Node node{kind, std::move(text), "", std::move(operands)};
    for (const Expr operand : node.operands) {
        node.traits |= operand->traits;
        node.depth = std::max(node.depth, operand->depth + 1);
        node.innermost_loop = std::max(node.innermost_loop, operand->innermost_loop);
    }
    const auto type = [&](std::size_t index) -> const std::string& { return node.operands[index]->type; };
    switch (kind) {
        case Kind::table:
            node.type = type(0) + " *";
            break;
        case Kind::unary:
            node.type = node.text == "!"   ? binary_type("==", type(0), "int")
                        : node.text == "&" ? ""
                                           : common_type(type(0), type(0));
            break;
        case Kind::binary:
            node.type = binary_type(node.text, type(0), type(1));
            if ((node.is("/") || node.is("%")) && !is_floating(node.type) && node.operands[1]->value <= 0) {
                node.traits |= trait::divides;
            }
            break;
        case Kind::choice:
            node.type = is_vector(type(0)) ? "" : common_type(type(1), type(2));
            break;
        case Kind::cast:
            node.type = node.text;
            break;
        case Kind::call:
            describe_call(node);
            break;
        case Kind::element:
            node.type = element_of(type(0));
            // That of a table is no read, since it never changes.
            node.traits |= node.operands[0]->kind == Kind::table ? 0 : trait::reads | trait::data;
            break;
        default:
            // One lane, such as ".s3".
            node.type =
                node.text.size() == 2 && node.text[0] == 's' ? type(0).substr(0, type(0).find_first_of("12348")) : "";
    }
    return intern(std::move(node));
}

void NodePool::describe_call(Node& call) const {
    static const std::set<std::string> of_first_type = {
        "min",    "max",    "clamp",   "fmin",    "fmax", "fabs",     "floor",        "ceil",
        "trunc",  "rint",   "round",   "sqrt",    "exp",  "log",      "pow",          "sin",
        "cos",    "tan",    "asin",    "acos",    "atan", "atan2",    "sinh",         "cosh",
        "tanh",   "asinh",  "acosh",   "atanh",   "fma",  "mad",      "hadd",         "rhadd",
        "mul_hi", "select", "add_sat", "sub_sat", "clz",  "popcount", "fast_inverse", "fast_inverse_sqrt"};
    static const std::set<std::string> of_other_types = {"abs",       "abs_diff", "is_nan", "is_inf",
                                                         "is_finite", "isnan",    "shuffle"};
    const std::string& name = call.text;
    const std::string first = call.operands.empty() ? "" : call.operands[0]->type;
    // Halide calls sqrt "sqrt_f32", and so on.
    const bool has_width = name.ends_with("_f32") || name.ends_with("_f64") || name.ends_with("_f16");
    const std::string stem = name.substr(0, name.size() - (has_width ? 4 : 0));
    if (name.starts_with('(')) {
        call.type = name.substr(1, name.size() - 2);
    } else if (helpers_.contains(name)) {
        call.type = helpers_.at(name);
    } else if (name.starts_with("convert_") || name.starts_with("as_")) {
        const std::size_t start = name.find('_') + 1;
        const std::string type = name.substr(start, name.find('_', start) - start);
        call.type = is_type_name(type) ? type : "";
    } else if (name.starts_with("vload") && call.operands.size() == 2) {
        const std::string type = element_of(call.operands[1]->type) + name.substr(std::string_view("vload").size());
        call.type = is_type_name(type) ? type : "";
        call.traits |= trait::reads | trait::data;
    } else if (of_first_type.contains(stem) || name == "abs_f32") {
        const bool are_alike = std::ranges::all_of(call.operands, [&](Expr each) { return each->type == first; });
        call.type = are_alike || stem == "select" ? first : "";
    } else if (name == "upsample" && (first == "ushort" || first == "uint")) {
        call.type = first == "uint" ? "ulong" : "uint";
    } else if (name == "get_num_groups") {
        call.type = "size_t";
    } else if (name == "abs" && first == "int") {
        call.type = "uint";
    } else if (!of_other_types.contains(stem)) {
        call.traits |= trait::effects | trait::reads | trait::data;
    }
}

}  // namespace halation::inspect
