#include "inspect/readable/naming.h"

#include <map>
#include <set>

#include "core/words.h"
#include "inspect/readable/readable.h"

namespace halation::inspect {
namespace {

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

std::string shorter(const std::string& name) {
    const std::size_t first = name.find_first_not_of('_');
    if (first == 0 || first == npos) {
        return name;
    }
    std::string bare = name.substr(first);
    if (bare[0] <= '9') {
        return "v" + bare;
    }
    const std::size_t stage = find_stage(bare);
    if (stage == npos) {
        return bare;
    }
    std::vector<std::string_view> vars = split(std::string_view(bare).substr(bare.find('_', stage + 1) + 1), "_");
    std::erase(vars, "");
    const auto block = std::ranges::find(vars, "block");
    if (block != vars.end() && block != vars.begin()) {
        return std::string(block[-1]) + (block - vars.begin() > 1 ? "_group" : "");
    }
    return fmt::format("{}_{}", bare.substr(0, stage), fmt::join(vars, "_"));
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

}  // namespace

void shorten_names(std::vector<Tokens>& lines, const std::vector<std::string>& parameters) {
    std::set<std::string> taken;
    std::set<std::string> in_macros;
    std::vector<std::string> declared = parameters;
    for (const Tokens& line : lines) {
        for (std::size_t at = 0; at < line.size(); ++at) {
            (line[0] == "#" ? in_macros : taken).insert(line[at].text);
            // Only at the start of a line or of a loop, so that the name is sure to be the kernel's own.
            if (at > 0 && is_type_name(line[at - 1].text) && line[at].kind == Token::Kind::name &&
                (at == 1 || (at == 3 && line[0] == "for"))) {
                declared.push_back(line[at].text);
            }
        }
    }
    std::map<std::string, std::string> renamed;
    for (const std::string& name : declared) {
        const std::string candidate = shorter(name);
        if (!renamed.contains(name) && !in_macros.contains(name) && !in_macros.contains(candidate) &&
            !is_reserved(candidate) && taken.insert(candidate).second) {
            renamed[name] = candidate;
        }
    }
    for (Tokens& line : lines) {
        for (Token& token : line) {
            token.text = renamed.contains(token.text) ? renamed.at(token.text) : token.text;
        }
    }
}

std::string func_of_kernel(std::string_view name) {
    constexpr std::string_view prefix = "_kernel_";
    const std::size_t stage = find_stage(name);
    const bool is_halides = name.starts_with(prefix) && stage != npos && stage >= prefix.size();
    return is_halides ? std::string(name.substr(prefix.size(), stage - prefix.size())) : "";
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

std::string purpose_of(const Parameter& parameter) {
    if (parameter.address_space == "__local") {
        return "memory that a work-group shares; the launch sets its size";
    }
    if (parameter.type.ends_with('*')) {
        return parameter.address_space.starts_with("__constant") ? "a table in constant memory"
               : parameter.is_const                              ? "a buffer that is read"
                                                                 : "a buffer that is written";
    }
    const std::string& name = parameter.name;
    for (const auto& [part, meaning] :
         {std::pair("_stride_", "step between elements"), {"_extent_", "size"}, {"_min_", "first coordinate"}}) {
        if (const std::size_t at = name.rfind(part);
            at != npos && at + std::string_view(part).size() + 1 == name.size()) {
            return fmt::format("{} in dimension {}, by value", meaning, name.back());
        }
    }
    const bool is_hoisted = name.starts_with("_t") && name.find_first_not_of("0123456789", 2) == npos;
    return is_hoisted ? "worked out on the host, by value" : "by value";
}

}  // namespace halation::inspect
