#include "inspect/signatures.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <map>
#include <utility>

#include "inspect/tokens.h"

namespace halation::inspect {
namespace {

using Macros = std::map<std::string, std::string>;

/// The last word is the name, and the other words that are no qualifiers make the type.
Parameter parameter_of(std::span<const Token> tokens, const Macros& spaces) {
    Parameter parameter{.name = {}, .type = {}, .address_space = "__private"};
    for (const Token& token : tokens) {
        const std::string bare = token.text.substr(token.text.starts_with("__") ? 2 : 0);
        if (spaces.contains(token.text)) {
            parameter.address_space = spaces.at(token.text);
        } else if (bare == "global" || bare == "local" || bare == "constant" || bare == "private") {
            parameter.address_space = "__" + bare;
        } else if (token == "const") {
            parameter.is_const = parameter.is_const || !parameter.type.ends_with('*');
        } else if (token == "*") {
            parameter.type += std::exchange(parameter.name, "") + "*";
        } else if (token.kind == Token::Kind::name && bare != "restrict" && bare != "volatile") {
            parameter.type += std::exchange(parameter.name, token.text);
        }
    }
    if (constexpr std::string_view spelt_out = "unsigned"; parameter.type.starts_with(spelt_out)) {
        parameter.type.replace(
            0, spelt_out.size(),
            parameter.type.find_first_of("cisl", spelt_out.size()) == spelt_out.size() ? "u" : "uint");
    }
    return parameter;
}

/// Without comments and attributes, which may stand anywhere in a declaration.
Tokens significant_tokens(std::string_view source) {
    Tokens all = tokenize(source);
    Tokens kept;
    for (std::size_t at = 0; at < all.size(); ++at) {
        if (all[at] == "__attribute__") {
            at = closing_bracket(all, at + 1);
        } else if (all[at].kind != Token::Kind::comment) {
            kept.push_back(std::move(all[at]));
        }
    }
    return kept;
}

template <typename Number>
std::vector<std::string> read_all(std::string_view bytes) {
    std::vector<std::string> numbers;
    for (Number number{}; bytes.size() >= sizeof number; bytes.remove_prefix(sizeof number)) {
        std::memcpy(&number, bytes.data(), sizeof number);
        numbers.push_back(fmt::format("{}", +number));
    }
    return numbers;
}

}  // namespace

std::vector<KernelSignature> kernel_signatures(std::string_view source) {
    const Tokens tokens = significant_tokens(source);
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

std::vector<std::string> numbers_in(std::string_view bytes, std::string_view type) {
    static const std::map<std::string_view, decltype(&read_all<int>)> readers = {
        {"char", read_all<std::int8_t>},     {"uchar", read_all<std::uint8_t>},  {"short", read_all<std::int16_t>},
        {"ushort", read_all<std::uint16_t>}, {"int", read_all<std::int32_t>},    {"uint", read_all<std::uint32_t>},
        {"long", read_all<std::int64_t>},    {"ulong", read_all<std::uint64_t>}, {"float", read_all<float>},
        {"double", read_all<double>}};
    const auto reader = readers.find(type.substr(0, type.find_first_of("0123456789*")));
    if (reader != readers.end()) {
        return reader->second(bytes);
    }
    const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return {fmt::format("bytes {:02x}", fmt::join(octets, ""))};
}

}  // namespace halation::inspect
