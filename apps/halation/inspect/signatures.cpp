#include "inspect/signatures.h"

#include <map>

#include "inspect/tokens.h"

namespace halation::inspect {
namespace {

using Macros = std::map<std::string, std::string>;

Parameter parameter_of(std::span<const Token> tokens, const Macros& spaces) {
    Parameter parameter{.name = {}, .type = {}, .address_space = "__private"};
    for (const Token& token : tokens) {
        const std::string bare = token.text.substr(token.text.starts_with("__") ? 2 : 0);
        if (spaces.contains(token.text)) {
            parameter.address_space = spaces.at(token.text);
        } else if (bare == "global" || bare == "local" || bare == "constant") {
            parameter.address_space = "__" + bare;
        } else if (token == "const") {
            parameter.is_const = true;
        } else if (is_type_name(token.text) || token == "*") {
            parameter.type += token.text;
        } else if (token.kind == Token::Kind::name) {
            parameter.name = token.text;
        }
    }
    return parameter;
}

}  // namespace

std::vector<KernelSignature> kernel_signatures(std::string_view source) {
    Tokens tokens = tokenize(source);
    std::erase_if(tokens, [](const Token& token) { return token.kind == Token::Kind::comment; });
    std::vector<KernelSignature> kernels;
    Macros spaces;
    for (std::size_t at = 0; at + 3 < tokens.size(); ++at) {
        if (tokens[at] == "define" && tokens[at + 1].text.starts_with(address_space_macro)) {
            // A table that Halide would like to be __constant has a second definition, for when it does not fit.
            std::string& space = spaces[tokens[at + 1].text];
            space = at >= 2 && tokens[at - 2] == "else" ? space.append(" or ").append(tokens[at + 2].text)
                                                        : tokens[at + 2].text;
        }
        if ((tokens[at] == "__kernel" || tokens[at] == "kernel") && tokens[at + 1] == "void" && tokens[at + 3] == "(" &&
            tokens[at + 2] != stub_kernel) {
            KernelSignature& kernel = kernels.emplace_back(KernelSignature{tokens[at + 2].text, {}});
            const std::size_t end = closing_bracket(tokens, at + 3);
            for (std::size_t first = at += 4; at <= end && at < tokens.size(); ++at) {
                if ((at == end || tokens[at] == ",") && at > first) {
                    kernel.parameters.push_back(parameter_of(std::span(tokens).subspan(first, at - first), spaces));
                    first = at + 1;
                }
            }
        }
    }
    return kernels;
}

}  // namespace halation::inspect
