#include "inspect/readable/naming.h"

#include "core/words.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

constexpr auto npos = std::string_view::npos;

/// Where "_s0_" stands in a name such as "_blur_s0_x": Halide's loops are called Func, stage, Var.
std::size_t find_stage(std::string_view name) {
    for (std::size_t at = name.find("_s", 1); at != npos; at = name.find("_s", at + 1)) {
        const std::size_t end = name.find_first_not_of("0123456789", at + 2);
        if (end != npos && end > at + 2 && name[end] == '_') {
            return at;
        }
    }
    return npos;
}

bool is_number(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == npos;
}

/// Halide's "blur$1" arrives as "_blur__1". The number only sets it apart from other Funcs of that name.
std::vector<std::string_view> words_of(std::string_view name) {
    std::vector<std::string_view> words;
    bool follows_two = false;
    for (const std::string_view word : split(name, "_")) {
        if (!word.empty() && !(follows_two && is_number(word) && !words.empty())) {
            words.push_back(word);
        }
        follows_two = word.empty();
    }
    return words;
}

bool is_reserved(const std::string& name) {
    static const std::set<std::string> words = {
        "auto",   "break",     "case",       "complex",  "const",    "constant", "continue",  "default",
        "do",     "else",      "enum",       "extern",   "false",    "for",      "generic",   "global",
        "goto",   "if",        "imaginary",  "inline",   "kernel",   "local",    "pipe",      "private",
        "quad",   "read_only", "read_write", "register", "restrict", "return",   "signed",    "sizeof",
        "static", "struct",    "switch",     "true",     "typedef",  "typeof",   "asm",       "uniform",
        "union",  "unsigned",  "vec_step",   "void",     "volatile", "while",    "write_only"};
    // Capitals and "cl_" may be a driver's macros.
    return words.contains(name) || is_type_name(name) || name.ends_with("_t") || name.starts_with("cl_") ||
           name[0] < 'a' || name[0] > 'z';
}

/// Whether it rises with a work-item's position, as a coordinate does and a distance to the edge does not.
bool is_coordinate(Expr value) {
    while (value->kind == Kind::binary || value->kind == Kind::choice ||
           (value->kind == Kind::call && !value->operands.empty())) {
        if (value->kind == Kind::binary && !value->is_sum() && !(value->is("*") && value->operands[1]->value > 0)) {
            return false;
        }
        value = value->operands[value->kind == Kind::choice ? 2 : 0];
    }
    return value->kind == Kind::variable && value->has(trait::dimensions);
}

/// Whether it is a row's number times a stride, or a sum with such a term.
bool has_stride(Expr value, int depth = 3) {
    const auto is_stride = [](Expr each) { return each->is_name() && each->text.find("stride") != npos; };
    return value->is("*")
               ? std::ranges::any_of(value->operands, is_stride)
               : value->is_sum() && depth > 0 &&
                     std::ranges::any_of(value->operands, [&](Expr term) { return has_stride(term, depth - 1); });
}

/// After its first comparisons. Those of coordinates must all hold within an image, whereas one is enough outside it.
std::string name_of_test(Expr test) {
    bool needs_one = false;
    while (test->is("&&") || test->is("||") || test->kind == Kind::cast) {
        if (test->operands.back()->is("==") && test->operands.back()->operands[0]->text.starts_with("_border")) {
            return "is_blank";
        }
        needs_one = test->is("||") && test->operands[1]->has(trait::dimensions | trait::counter);
        test = test->operands[0];
    }
    return test->is("==")           ? "is_equal"
           : test->is("!=")         ? "differs"
           : test->has(trait::data) ? "is_less"
           : needs_one              ? "is_outside"
                                    : "is_inside";
}

}  // namespace

Names::Names(std::set<std::string> reserved, const Block& body) : taken_(std::move(reserved)) {
    for_each_statement(body, [&](const Statement& statement) {
        if (statement.kind == Statement::Kind::loop) {
            counters_.insert(shorter(statement.target->text));
        }
        if (statement.target != nullptr && statement.values.size() == 1 && !statement.values[0]->operands.empty()) {
            values_[statement.target] = statement.values[0];
        }
    });
    for (const Expr node : nodes_in(body)) {
        users_.try_emplace(node);
        for (const Expr operand : node->operands) {
            Expr& user = users_[operand];
            user = user != nullptr ? user : node;
        }
        uses_threads_ =
            uses_threads_ || (node->has(trait::thread) && !node->operands.empty() && node->kind != Kind::call);
        if (node->kind == Kind::variable && node->has(trait::group)) {
            const std::string name = shorter(node->text, false);
            axes_[node->traits & trait::dimensions] = name.substr(0, name.rfind("_group"));
        }
    }
}

const std::string& Names::give(Expr value) {
    std::string wish = wish_for(value);
    // Where a group is one work-item, its number is the coordinate itself.
    wish = !uses_threads_ && wish.ends_with("_group") ? wish.substr(0, wish.rfind('_')) : wish;
    wish = is_reserved(wish) ? "the_" + wish : wish;
    std::string name = wish;
    for (int number = 2; !taken_.insert(name).second; ++number) {
        name = fmt::format("{}_{}", wish, number);
    }
    given_.emplace_back(value, name);
    return names_[value] = name;
}

void Names::rename(Expr parameter, const std::string& name) {
    if (!name.empty() && !is_reserved(name) && taken_.insert(name).second) {
        names_[parameter] = name;
    }
}

const std::string* Names::find(Expr value) const {
    const auto found = names_.find(value);
    return found != names_.end() ? &found->second : nullptr;
}

void Names::forget(std::size_t mark) {
    for (; given_.size() > mark; given_.pop_back()) {
        names_.erase(given_.back().first);
        taken_.erase(given_.back().second);
    }
    expired_ = std::min(expired_, mark);
}

void Names::expire() {
    for (; expired_ < given_.size(); ++expired_) {
        if (const Expr value = given_[expired_].first; !value->is_name() && value->has(trait::pinned)) {
            names_.erase(value);
        }
    }
}

std::string Names::wish_for(Expr value) const {
    const auto name_of = [&](Expr array) {
        while (find(array) == nullptr && !array->operands.empty()) {
            array = array->operands[0];
        }
        return find(array) != nullptr ? *find(array) : "memory";
    };
    const Expr user = users_.contains(value) ? users_.at(value) : nullptr;
    if (value->kind == Kind::parameter && value->type.starts_with("__local")) {
        return "local_memory";
    }
    if (value->kind == Kind::parameter && is_hoisted(value->text)) {
        return role_of_parameter(value);
    }
    if (value->kind == Kind::variable && value->text.empty()) {
        const auto counters = {"i", "j", "k", "l", "m", "n"};
        const auto* free = std::ranges::find_if(counters, [&](const char* name) { return !taken_.contains(name); });
        return free != counters.end() ? *free : "i";
    }
    if (const Expr named = value->kind == Kind::cast && value->type.ends_with('*') ? value->operands[0] : value;
        named->is_name()) {
        if (named->text.starts_with("_allocgroup")) {
            return (value->type.starts_with("__local") ? "local_" : "shared_") + element_of(value->type) + "s";
        }
        const std::string name =
            shorter(named->text, named->type.ends_with('*') && !named->type.starts_with("__global"));
        return !name.empty()                                                                         ? name
               : value->kind == Kind::variable && is_vector(value->type) && !values_.contains(value) ? "lanes"
               : value->is_name() && values_.contains(value) ? wish_for(values_.at(value))
                                                             : "value";
    }
    if (value->kind == Kind::table) {
        return value->text;
    }
    if (user != nullptr && user->kind == Kind::element && user->operands[1] == value) {
        return name_of(user->operands[0]) + "_index";
    }
    if (user != nullptr && user->text == "stand_in" && user->operands[0] == value) {
        return "wanted";
    }
    if (const Expr loaded = value->kind == Kind::cast ? value->operands[0] : value; loaded->kind == Kind::element) {
        return name_of(loaded->operands[0]) + "_value";
    }
    if (value->type.ends_with('*')) {
        return name_of(value) + "_address";
    }
    if (value->type == "bool") {
        return name_of_test(value);
    }
    if (value->has(trait::data) || !value->type.starts_with("int")) {
        const bool is_address = value->type == "int" && has_stride(value);
        return value->is("*")     ? (is_address ? "row_start" : "product")
               : !value->is_sum() ? "value"
               : is_address       ? "index"
                                  : "sum";
    }
    return role_of_number(value);
}

/// Of an integer that depends on no sample.
std::string Names::role_of_number(Expr value) const {
    if (value->text == "stand_in") {
        return "source";
    }
    const std::string axis = axis_of(value);
    const bool clamps = value->text == "min" || value->text == "max";
    if (!axis.empty() && !value->has(trait::thread | trait::counter)) {
        return "tile_" + axis;
    }
    if (!axis.empty()) {
        const bool is_moved = value->is_sum() && value->operands[1]->kind == Kind::parameter;
        return !counters_.contains(axis) && !taken_.contains(axis) ? axis
               : clamps                                            ? "clamped_" + axis
               : value->has(trait::counter)                        ? "own_" + axis
               : is_moved                                          ? "moved_" + axis
                                                                   : "first_" + axis;
    }
    if (clamps) {
        // Halide limits the number of a loop's turns from both sides.
        return value->operands.back()->kind == Kind::integer && value->operands.back()->value == 0 ? "turns"
                                                                                                   : "clamped";
    }
    return has_stride(value)                   ? (value->is("*") ? "row_start" : "index")
           : value->is("&") || value->is("%")  ? "remainder"
           : value->is(">>") || value->is("/") ? "quotient"
           : value->kind == Kind::choice       ? "place"
                                               : "offset";
}

std::string Names::axis_of(Expr value) const {
    const auto axis = axes_.find(value->traits & trait::dimensions);
    return axis != axes_.end() && is_coordinate(value) ? axis->second : "";
}

/// From the first place where it is used, looking past `+ 1` and the like.
std::string Names::role_of_parameter(Expr parameter) const {
    if (!is_used(parameter)) {
        return "unused";
    }
    Expr user = users_.at(parameter);
    while (user != nullptr &&
           (user->kind == Kind::cast || (user->is_sum() && user->operands[1]->kind == Kind::integer))) {
        user = users_.at(user);
    }
    if (user == nullptr || user->is("&&") || user->is("||") || user->kind == Kind::choice ||
        parameter->type == "uchar") {
        return parameter->type == "uchar" ? "holds" : "value";
    }
    const Expr other = user->operands[user->operands[0]->has(trait::dimensions) ? 0 : user->operands.size() - 1];
    const std::string axis = axis_of(other);
    const std::string role = user->text == "min"    ? "limit"
                             : user->text == "max"  ? "least"
                             : user->type == "bool" ? "bound"
                             : user->is("*")        ? "factor"
                             : user->type == "int" || user->kind == Kind::table || user->kind == Kind::element
                                 ? "offset"
                                 : "value";
    return axis.empty() ? role : axis + "_" + role;
}

std::string shorter(const std::string& name, bool is_array) {
    const std::size_t stage = find_stage(name);
    std::vector<std::string_view> words =
        words_of(std::string_view(name).substr(stage == npos ? 0 : name.find('_', stage + 1)));
    // Halide numbers the arrays of a kernel.
    if (is_array && words.size() > 1 && is_number(words.back()) && name[name.size() - words.back().size() - 2] != '_') {
        words.pop_back();
    }

    std::erase(words, "rebased");
    std::erase(words, "id");
    if (const auto block = std::ranges::find(words, "block");
        stage != npos && block != words.begin() && words.end() - block >= 2) {
        // After a split, the outer Var has its parent's name before its own.
        const std::string rest = fmt::format("{}", fmt::join(block + 2, words.end(), "_"));
        return std::string(block[-1]) + (!rest.empty() ? "_" + rest : block - words.begin() > 1 ? "_group" : "");
    }
    words.erase(std::unique(words.begin(), words.end()), words.end());
    // The inner Var of a split has its parent's name before its own.
    if (stage != npos && words.size() == 2 && words[0].size() == 1 && !is_digit(words[1][0]) && words[1] != "min" &&
        words[1] != "max") {
        words.erase(words.begin());
    }
    // Halide numbers the vectors that it fills lane by lane from "V0" on.
    return words.empty() || words[0][0] <= '9' || (words[0][0] == 'V' && is_number(words[0].substr(1)))
               ? ""
               : replaced(fmt::format("{}", fmt::join(words, "_")), "$", "_");
}

bool is_hoisted(std::string_view parameter) {
    // A name that Halide's simplifier has peeled a constant off ends in "_s".
    return parameter.starts_with("_t") &&
           is_number(parameter.substr(2, parameter.size() - (parameter.ends_with("_s") ? 4 : 2)));
}

std::string func_of_kernel(std::string_view name) {
    constexpr std::string_view prefix = "_kernel_";
    const std::size_t stage = find_stage(name);
    const bool is_halides = name.starts_with(prefix) && stage != npos && stage >= prefix.size();
    return is_halides ? fmt::format("{}", fmt::join(words_of(name.substr(prefix.size(), stage - prefix.size())), "_"))
                      : "";
}

std::string describe_kernel(std::string_view name) {
    const std::string func = func_of_kernel(name);
    if (func.empty()) {
        return "A kernel.";
    }
    const std::size_t stage = find_stage(name);
    const std::string_view number = name.substr(stage + 2, name.find('_', stage + 2) - stage - 2);
    return number == "0" ? fmt::format("Computes the Func '{}'.", func)
                         : fmt::format("Runs update {} of the Func '{}'.", number, func);
}

}  // namespace halation::inspect
