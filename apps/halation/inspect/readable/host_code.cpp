#include "inspect/readable/host_code.h"

#include <cctype>

#include "core/words.h"
#include "inspect/readable/naming.h"

namespace halation::inspect {
namespace {

using Definitions = std::map<std::string, std::string>;

/// As Halide writes a name into OpenCL.
std::string in_c(std::string_view name) {
    std::string written = fmt::format("_{}", replaced(name, "$", "__"));
    std::ranges::replace_if(
        written, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return written;
}

/// Halide's numbers mean nothing to the reader, so each gives way to its own formula: in place if that is short, and
/// else in a clause at the end.
std::string spelt_out(const std::string& formula, const Definitions& definitions, Definitions& clauses, int depth = 0) {
    constexpr std::size_t longest_in_place = 60;
    constexpr int deepest = 12;
    std::string text;
    for (const Token& token : tokenize(formula)) {
        const std::string name = in_c(token.text);
        const bool is_defined =
            is_hoisted(name) && definitions.contains(name) && depth < deepest && !clauses.contains(token.text);
        const std::string own =
            is_defined ? spelt_out(definitions.at(name), definitions, clauses, depth + 1) : token.text;
        const Tokens parts = tokenize(own);
        const bool is_one_term = parts.size() < 3 || (parts[1] == "(" && closing_bracket(parts, 1) + 1 == parts.size());
        if (own.size() > longest_in_place && is_defined) {
            clauses[token.text] = own;
        }
        text += token.space_before + (clauses.contains(token.text) ? token.text
                                      : is_one_term                ? own
                                                                   : fmt::format("({})", own));
    }
    return text;
}

/// Halide calls the second thing of one name "name$1".
std::string without_serial_number(const std::string& name) {
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return stem.ends_with("__") ? stem.substr(0, stem.size() - 2) : name;
}

/// A kernel's code without its name, and without the numbers of its temporaries and arguments.
struct Outline {
    std::string code;
    /// The arguments that it uses, in the order of their first use.
    std::vector<std::string> arguments;
};

std::map<std::string, Outline> outlines_of(std::string_view source) {
    const Tokens tokens = tokenize(source);
    std::map<std::string, Outline> outlines;
    for (const KernelSignature& kernel : kernel_signatures(source)) {
        const std::size_t name = std::ranges::find(tokens, kernel.name, &Token::text) - tokens.begin();
        const std::size_t open = closing_bracket(tokens, name + 1) + 1, close = closing_bracket(tokens, open);
        Outline& outline = outlines[kernel.name];
        std::map<std::string, std::size_t> numbers;
        for (std::size_t at = open; at < close; ++at) {
            const std::string& text = tokens[at].text;
            const bool is_argument = std::ranges::count(kernel.parameters, text, &Parameter::name) != 0;
            if (tokens[at].kind == Token::Kind::comment) {
                continue;
            }
            if (!text.starts_with('_')) {
                outline.code += text + " ";
                continue;
            }
            const auto [number, is_new] = numbers.try_emplace(text, numbers.size());
            outline.code += is_argument && !is_hoisted(text) ? without_serial_number(text) + " "
                                                             : fmt::format("_{} ", number->second);
            if (is_argument && is_new) {
                outline.arguments.push_back(text);
            }
        }
    }
    return outlines;
}

}  // namespace

HostCode::HostCode(std::string_view stmt, const std::string& name) {
    const std::size_t source_start = std::min(stmt.find("/*OpenCL C "), stmt.size());
    source_ = stmt.substr(source_start);
    Definitions definitions;
    for (const std::string_view whole_line : split(stmt, "\n")) {
        const std::string_view line = trimmed(whole_line);
        const auto between = [&](std::string_view before, std::string_view after) {
            const std::size_t first = line.find(before) + before.size();
            return line.substr(first, line.find(after, first) - first);
        };
        // The conceptual form has a kernel's loops in place of its launch.
        if (line.find("halide_opencl_run(") != std::string_view::npos && line.find('"') != std::string_view::npos) {
            formulas_[std::string(between("\"", "\""))] = definitions;
        } else if (line.starts_with("gpu_block<") && line.find('(') != std::string_view::npos) {
            formulas_["_kernel" + in_c(between("(", ","))] = definitions;
        } else if (line.starts_with("let ") && line.find(" = ") != std::string_view::npos &&
                   line.find("halide_") == std::string_view::npos) {
            definitions[in_c(between("let ", " = "))] = between(" = ", "\n");
        }
    }
    if (formulas_.empty()) {
        throw Error(
            Error::Kind::data,
            fmt::format("--stmt {}: it launches no OpenCL kernel; give the .stmt that Halide writes for a target with "
                        "opencl, as a generator does with '-e stmt'",
                        name));
    }
}

Notes HostCode::notes_on(std::string_view source) const {
    const std::map<std::string, Outline> described = outlines_of(source_);
    Notes notes;
    for (const auto& [kernel, outline] : outlines_of(source)) {
        const auto has_its_code = [&code = outline.code](const auto& each) { return each.second.code == code; };
        auto twin = described.find(kernel);
        twin = twin != described.end() && has_its_code(*twin) ? twin : std::ranges::find_if(described, has_its_code);
        const auto known = formulas_.find(twin != described.end() ? twin->first : described.empty() ? kernel : "");
        if (known == formulas_.end()) {
            continue;
        }
        const Definitions& definitions = known->second;
        const std::vector<std::string>& names = twin != described.end() ? twin->second.arguments : outline.arguments;
        if (names.size() != outline.arguments.size() || std::ranges::any_of(names, [&](const std::string& each) {
                return is_hoisted(each) && !definitions.contains(each);
            })) {
            continue;
        }
        std::map<std::string, std::string> own_names;
        // An argument that is not used can only go by its name.
        for (const KernelSignature& signature : kernel_signatures(names == outline.arguments ? source : "")) {
            for (const Parameter& parameter :
                 signature.name == kernel ? signature.parameters : std::vector<Parameter>()) {
                own_names[parameter.name] = parameter.name;
            }
        }
        for (std::size_t index = 0; index < names.size(); ++index) {
            own_names[outline.arguments[index]] = names[index];
        }
        KernelNotes& own = notes[kernel];
        for (const auto& [argument, name] : own_names) {
            if (definitions.contains(name)) {
                Definitions clauses;
                std::string& formula = own.formulas[argument] = spelt_out(definitions.at(name), definitions, clauses);
                for (const auto& [number, meaning] : clauses) {
                    formula += fmt::format("{} {} = {}", number == clauses.begin()->first ? ", where" : " and", number,
                                           meaning);
                }
            }
        }
    }
    return notes;
}

}  // namespace halation::inspect
