// Works on lines, since Halide writes one statement a line. A line of any other form is passed through.
#include "inspect/readable/readable.h"

#include <bit>
#include <cmath>
#include <set>

#include "core/words.h"
#include "inspect/readable/folding.h"
#include "inspect/readable/naming.h"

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

/// float_from_bits(1065353216 /* 1 */) becomes 1.0f, with enough digits to give the same bits.
void write_out_floats(Tokens& line) {
    for (std::size_t at = 0; at + 4 < line.size(); ++at) {
        const double bits = line[at] == "float_from_bits" ? to_decimal(line[at + 2].text).value_or(-1) : -1;
        if (bits < 0 || bits >= 0x1p32 || line[at + 3].kind != Token::Kind::comment || line[at + 4] != ")") {
            continue;
        }
        const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
        const std::string digits = fmt::format("{}", value);
        if (std::isnormal(value) || bits == 0) {
            const bool needs_brackets = value < 0 && (at == 0 || line[at - 1] != "=");
            Tokens literal = tokenize(fmt::format(fmt::runtime(needs_brackets ? "({}{}f)" : "{}{}f"), digits,
                                                  digits.find_first_of(".e") == std::string::npos ? ".0" : ""));
            literal.front().space_before = line[at].space_before;
            const auto call = line.begin() + static_cast<std::ptrdiff_t>(at);
            line.insert(line.erase(call, call + 5), literal.begin(), literal.end());
        }
    }
}

void tidy_statement(Tokens& line) {
    const bool is_unused_marker = line.size() == 5 && (line[0] == "halide_maybe_unused" || line[0] == "halide_unused");
    if (line.size() == 2 && line[0] == "}" && line[1].kind == Token::Kind::comment) {
        line.pop_back();
    } else if (is_unused_marker || (line.size() == 1 && line[0].text.starts_with("// consume "))) {
        line.clear();
    }
    write_out_floats(line);
}

/// Puts each opening brace at the end of its statement's line, and indents by four.
std::string lay_out(const Lines& body) {
    std::string text;
    int depth = 0;
    const Tokens* previous = nullptr;
    for (const Tokens& line : body) {
        depth -= line[0] == "}" ? 1 : 0;
        const bool follows_head =
            previous != nullptr && previous->front() != "#" && (previous->back() == ")" || previous->back() == "else");
        const bool follows_block = previous != nullptr && previous->size() == 1 && previous->front() == "}";
        const bool continues =
            line.size() == 1 && ((line[0] == "{" && follows_head) || (line[0] == "else" && follows_block));
        text.append(continues ? 0 : 1, '\n').append(continues ? 1 : 4 * std::clamp(depth, 0, 40), ' ');
        text += trimmed(joined(line));
        depth += static_cast<int>(std::ranges::count(line, "{", &Token::text) -
                                  std::count(line.begin() + 1, line.end(), "}"));
        previous = &line;
    }
    return text + "\n";
}

/// `lines` go from "__kernel void name(", through one line for each parameter, to the closing brace.
ReadableKernel rewrite_kernel(Lines lines, const KernelSignature& signature, const Notes& notes) {
    const auto head = static_cast<std::ptrdiff_t>(signature.parameters.size() + 1);
    Types types;
    std::vector<std::string> names;
    for (const Parameter& parameter : signature.parameters) {
        types[names.emplace_back(parameter.name)] = parameter.type;
    }
    Lines body(lines.begin() + head, lines.end());
    std::ranges::for_each(body, tidy_statement);
    std::erase_if(body, [](const Tokens& line) { return line.empty(); });
    fold_temporaries(body, types);
    lines.resize(head);
    lines.insert(lines.end(), body.begin(), body.end());
    shorten_names(lines, names);

    std::string comment = fmt::format("// {}\n", describe_kernel(signature.name));
    for (const std::string& remark :
         (notes.contains(signature.name) ? notes.at(signature.name) : KernelNotes{}).remarks) {
        comment += "// " + remark + "\n";
    }
    std::string text = joined(lines[0]);
    for (std::ptrdiff_t index = 1; index < head; ++index) {
        text += fmt::format("\n    {:<44} // {}", trimmed(joined(lines[index])),
                            purpose_of(signature.parameters[index - 1]));
    }
    return {signature.name, comment, text + "\n", lay_out({lines.begin() + head, lines.end()}).substr(1)};
}

/// The line after the kernel that starts at `first`, if it has the layout that Halide gives it; otherwise `first`.
std::size_t end_of_kernel(const Lines& lines, std::size_t first, std::size_t parameters) {
    const std::size_t body = first + parameters + 1;
    if (lines[first].size() != 4 || body >= lines.size() || lines[body].size() != 1 || lines[body][0] != "{") {
        return first;
    }
    int depth = 0;
    for (std::size_t index = body; index < lines.size(); ++index) {
        const Tokens& line = lines[index];
        // Conditional or continued lines, and jumps, would break what folding assumes about order.
        if (line.back() == "\\" || (line[0] == "#" && line.size() > 1 && line[1].text.starts_with("if")) ||
            std::ranges::count(line, "goto", &Token::text) != 0) {
            return first;
        }
        depth +=
            static_cast<int>(std::ranges::count(line, "{", &Token::text) - std::ranges::count(line, "}", &Token::text));
        if (depth <= 0) {
            return index + 1;
        }
    }
    return first;
}

/// The name that a line of Halide's preamble defines, or nothing.
std::string helper_defined_by(const Tokens& line) {
    if (line.size() > 2 && line.back() != "\\" &&
        (starts_with(line, {"#", "define"}) || (line[0] == "inline" && line.back() == "}"))) {
        return line[2].text;
    }
    return "";
}

std::string rewrite(std::string_view source, const Notes& notes, std::vector<ReadableKernel>& kernels) {
    Lines lines = split_lines(source);
    write_out_address_spaces(lines);
    const std::vector<KernelSignature> signatures = kernel_signatures(source);

    struct Part {
        std::string text;
        std::string helper;
    };
    std::vector<Part> parts;
    for (std::size_t index = 0; index < lines.size();) {
        const Tokens& line = lines[index];
        const bool is_kernel = line.size() > 2 && starts_with(line, {"__kernel", "void"});
        const auto signature =
            is_kernel ? std::ranges::find(signatures, line[2].text, &KernelSignature::name) : signatures.end();
        const std::size_t end =
            signature == signatures.end() ? index : end_of_kernel(lines, index, signature->parameters.size());
        if (end > index) {
            const ReadableKernel& kernel =
                kernels.emplace_back(rewrite_kernel({&lines[index], &lines[end - 1] + 1}, *signature, notes));
            parts.push_back({"\n" + kernel.comment + kernel.head + kernel.body, ""});
        } else if (line.size() == 1 && line[0].text.starts_with("/*OpenCL C ")) {
            // Halide's target, which says nothing about the program.
        } else if (!is_kernel || line[2] != stub_kernel || line.back() != "}") {
            parts.push_back({joined(line) + "\n", helper_defined_by(line)});
        }
        index = std::max(end, index + 1);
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
    return text;
}

}  // namespace

std::string readable_source(std::string_view source, const Notes& notes) {
    std::vector<ReadableKernel> kernels;
    return rewrite(source, notes, kernels);
}

std::vector<ReadableKernel> readable_kernels(std::string_view source, const Notes& notes) {
    std::vector<ReadableKernel> kernels;
    rewrite(source, notes, kernels);
    return kernels;
}

}  // namespace halation::inspect
