// Finds the kernels by Halide's layout, has the passes of statements.h rewrite each, and drops the parts of the
// preamble that are no longer used. All else is passed through line by line, as is a kernel that the parser does not
// understand.
#include "inspect/readable/readable.h"

#include "core/words.h"
#include "inspect/readable/arguments.h"

namespace halation::inspect {
namespace {

using Lines = std::vector<Tokens>;

bool starts_with(const Tokens& line, std::initializer_list<std::string_view> texts) {
    return line.size() >= texts.size() && std::equal(texts.begin(), texts.end(), line.begin());
}

Lines split_lines(std::string_view source) {
    Lines lines(1);
    for (Token& token : tokenize(source)) {
        const std::size_t line_end = token.space_before.rfind('\n');
        if (line_end != std::string::npos) {
            token.space_before.erase(0, line_end + 1);
            lines.emplace_back();
        }
        lines.back().push_back(std::move(token));
    }
    std::erase_if(lines, [](const Tokens& line) { return line.empty(); });
    return lines;
}

/// Macros that depend on an #if stay.
void write_out_address_spaces(Lines& lines) {
    std::map<std::string, std::string> spaces;
    int conditions = 0;
    for (Tokens& line : lines) {
        const bool is_directive = line[0] == "#" && line.size() > 1;
        conditions += !is_directive ? 0 : line[1].text.starts_with("if") ? 1 : line[1] == "endif" ? -1 : 0;
        if (conditions == 0 && line.size() == 4 && starts_with(line, {"#", "define"}) &&
            line[2].text.starts_with(address_space_macro)) {
            spaces[line[2].text] = line[3].text;
            line.clear();
        } else if ((line.size() == 3 && starts_with(line, {"#", "undef"}) && spaces.erase(line[2].text) != 0) ||
                   line[0].text.starts_with("// Address spaces for")) {
            line.clear();
        }
        for (Token& token : line) {
            token.text = spaces.contains(token.text) ? spaces.at(token.text) : token.text;
        }
    }
    std::erase_if(lines, [](const Tokens& line) { return line.empty(); });
}

/// What the source's own functions return, for those that take no pointer and so can change nothing.
std::map<std::string, std::string> pure_helpers(const Tokens& tokens) {
    std::map<std::string, std::string> helpers;
    for (std::size_t at = 0; at + 3 < tokens.size(); ++at) {
        if (tokens[at] == "inline" && is_type_name(tokens[at + 1].text) && tokens[at + 3] == "(") {
            const auto parameters = std::span(tokens).subspan(at + 3, closing_bracket(tokens, at + 3) - at - 3);
            if (std::ranges::count(parameters, "*", &Token::text) == 0) {
                helpers[tokens[at + 2].text] = tokens[at + 1].text;
            }
        }
    }
    return helpers;
}

/// Without the comments after closing braces, and without Halide's marks against warnings on unused variables.
Tokens body_tokens(std::span<const Tokens> lines) {
    Tokens tokens;
    for (const Tokens& line : lines) {
        const bool ends_block = line.size() == 2 && line[0] == "}" && line[1].kind == Token::Kind::comment;
        if (line.size() != 5 || (line[0] != "halide_maybe_unused" && line[0] != "halide_unused")) {
            tokens.insert(tokens.end(), line.begin(), line.end() - (ends_block ? 1 : 0));
        }
    }
    return tokens;
}

/// Halation's generators write such comments as "// t42 = left*3". They are taken out of the body.
void take_formulas(Tokens& body, KernelNotes& notes) {
    std::erase_if(body, [&](const Token& token) {
        const std::size_t sign = token.text.find(" = ");
        const std::string name = token.text.starts_with("// t") && sign != std::string::npos
                                     ? fmt::format("_{}", token.text.substr(3, sign - 3))
                                     : "";
        return is_hoisted(name) && (notes.formulas[name] = token.text.substr(sign + 3), true);
    });
}

std::string comment_lines(std::string_view text) {
    // A backslash at the end of a line would carry the comment over the next one.
    return wrapped(replaced(replaced(trimmed(text), "\\", "/"), "\n", " "), "// ", "//     ");
}

/// `lines` go from "__kernel void name(", through one line for each parameter, to the closing brace.
ReadableKernel rewrite_kernel(std::span<const Tokens> lines, const KernelSignature& signature, const Tokens& source,
                              KernelNotes notes) {
    NodePool pool(pure_helpers(source));
    Exprs parameters;
    for (const Parameter& parameter : signature.parameters) {
        const Tokens& line = lines[parameters.size() + 1];
        decline_unless(parameter.name.starts_with('_') && line.size() >= 3 && line[line.size() - 2] == parameter.name);
        // A pointer's type is kept as it is written, with its address space.
        const auto star = std::ranges::find(line, "*", &Token::text);
        const std::string type =
            star == line.end() ? parameter.type : std::string(trimmed(joined({line.begin(), star}))) + " *";
        parameters.push_back(pool.name(Node::Kind::parameter, parameter.name, type));
    }
    Tokens tokens = body_tokens(lines.subspan(parameters.size() + 1));
    take_formulas(tokens, notes);
    Block body = parse_body(pool, tokens, parameters);
    inline_temporaries(pool, body);
    name_local_arrays(pool, body);
    roll_up(pool, body);
    label_parts(body);
    share_expressions(body);

    // A variable must not hide a function or be taken for a macro.
    std::set<std::string> reserved;
    for (std::size_t at = 0; at + 1 < source.size(); ++at) {
        if (source[at + 1] == "(" || (at > 0 && source[at - 1] == "define")) {
            reserved.insert(source[at].text);
        }
    }
    Names names(std::move(reserved), body);
    // Numbered arguments choose last, so that they take no other's name.
    for (const bool hoisted : {false, true}) {
        for (const Expr parameter : parameters) {
            if (is_hoisted(parameter->text) == hoisted) {
                names.give(parameter);
            }
        }
    }
    ReadableKernel kernel{
        signature.name,
        comment_lines(fmt::format("{} {}", describe_kernel(signature.name), fmt::join(notes.remarks, " "))), "", ""};
    std::vector<Argument> arguments;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& parameter = signature.parameters[index];
        if (const auto formula = notes.formulas.find(parameter.name);
            formula != notes.formulas.end() && is_hoisted(parameter.name)) {
            names.rename(parameters[index], name_from_formula(formula->second));
        }
        const std::string& name = *names.find(parameters[index]);
        const std::span type = std::span(lines[index + 1]).first(lines[index + 1].size() - 2);
        arguments.push_back(
            {parameter,
             fmt::format("{} {}", parameter.type.ends_with('*') ? std::string(trimmed(joined(type))) : parameter.type,
                         name),
             names.is_used(parameters[index])});
        if (const auto table = notes.tables.find(parameter.name); table != notes.tables.end()) {
            kernel.comment += comment_lines(fmt::format("{} holds {}.", name, fmt::join(table->second, ", ")));
        }
    }
    kernel.head = joined(lines[0]) + "\n" + argument_lines(arguments, notes);
    kernel.body = print_body(body, names);
    return kernel;
}

/// The lines of the kernel with which `rest` starts. Declines unless it has the layout that Halide gives it.
std::span<const Tokens> lines_of_kernel(std::span<const Tokens> rest, const KernelSignature& signature) {
    std::size_t end = signature.parameters.size() + 1;
    decline_unless(rest[0].size() == 4 && end < rest.size() && rest[end].size() == 1 && rest[end][0] == "{");
    for (std::ptrdiff_t depth = 1; depth > 0;) {
        decline_unless(++end < rest.size());
        depth += std::ranges::count(rest[end], "{", &Token::text) - std::ranges::count(rest[end], "}", &Token::text);
    }
    return rest.first(end + 1);
}

/// The opening brace follows the last argument if it can.
std::string text_of(const ReadableKernel& kernel) {
    const std::string_view head = trimmed(kernel.head), last = head.substr(head.rfind('\n') + 1);
    const bool has_room = last.find("//") == std::string_view::npos && last.size() + 2 <= line_width;
    return fmt::format("{}{}{}{}", kernel.comment, head, has_room ? " " : "\n", kernel.body);
}

/// The name that a line of Halide's preamble defines, or nothing.
std::string helper_defined_by(const Tokens& line) {
    if (line.size() > 2 && line.back() != "\\" &&
        (starts_with(line, {"#", "define"}) || (line[0] == "inline" && line.back() == "}"))) {
        return line[2].text;
    }
    return "";
}

}  // namespace

Readable make_readable(std::string_view source, const Notes& notes) {
    Lines lines = split_lines(source);
    write_out_address_spaces(lines);
    const Tokens tokens = tokenize(source);
    const std::vector<KernelSignature> signatures = kernel_signatures(source);

    struct Part {
        std::string text;
        std::string helper;
    };
    std::vector<Part> parts;
    std::vector<ReadableKernel> kernels;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const Tokens& line = lines[index];
        const bool is_kernel = line.size() > 2 && starts_with(line, {"__kernel", "void"});
        const auto signature =
            is_kernel ? std::ranges::find(signatures, line[2].text, &KernelSignature::name) : signatures.end();
        if (signature != signatures.end()) {
            try {
                const std::span own = lines_of_kernel(std::span(lines).subspan(index), *signature);
                const ReadableKernel& kernel = kernels.emplace_back(
                    rewrite_kernel(own, *signature, tokens,
                                   notes.contains(signature->name) ? notes.at(signature->name) : KernelNotes()));
                parts.push_back({fmt::format("\n{}", text_of(kernel)), ""});
                index += own.size() - 1;
                continue;
            } catch (const Declined&) {
                // Its lines are passed through.
            }
        }
        // Halide's target says nothing about the program, and its pragma only what holds by default.
        const bool is_target = (line.size() == 1 && line[0].text.starts_with("/*OpenCL C ")) ||
                               (index == 1 && starts_with(line, {"#", "pragma", "OPENCL", "FP_CONTRACT", "ON"}));
        if (!is_target && !(is_kernel && line[2] == stub_kernel && line.back() == "}")) {
            parts.push_back({joined(line) + "\n", helper_defined_by(line)});
        }
    }

    // Other people's source is as its author wants it, and their build options may use any of its macros.
    if (kernels.empty() && source.find(stub_kernel) == std::string_view::npos) {
        return {std::string(source)};
    }
    // From the end, since a helper comes before all that use it.
    std::set<std::string> used;
    std::string text;
    std::ranges::reverse(parts);
    for (const auto& part : parts) {
        if (part.helper.empty() || used.contains(part.helper)) {
            text.insert(0, part.text);
            std::ranges::transform(tokenize(part.text), std::inserter(used, used.end()), &Token::text);
        }
    }
    return {text.erase(0, text.find_first_not_of('\n')), kernels};
}

}  // namespace halation::inspect
