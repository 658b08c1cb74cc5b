#include "cuda/translation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace halation::cuda {
namespace {

/// A word, a string or a sign, with the spaces, comments and continued line ends before it.
struct Piece {
    std::string space, text;
};

std::vector<Piece> pieces_of(std::string_view source) {
    const auto in_word = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
    std::vector<Piece> pieces(1);
    while (!source.empty()) {
        const auto through = [&](std::string_view end, std::size_t from) {
            return std::min(source.find(end, from), source.size()) + end.size();
        };
        const bool is_comment = source.starts_with("//") || source.starts_with("/*");
        const std::size_t length =
            is_comment ? through(source[1] == '/' ? "\n" : "*/", 2)
            : source.starts_with('"')
                ? through("\"", 1)
                : std::max<std::size_t>(std::ranges::find_if_not(source, in_word) - source.begin(), 1);
        const std::string_view own = source.substr(0, length);
        source.remove_prefix(own.size());
        if (is_comment || own.find_first_of(" \t\r\n\\") == 0) {
            pieces.back().space += own;
        } else {
            pieces.back().text = own;
            pieces.emplace_back();
        }
    }
    return pieces;
}

using Pieces = std::span<Piece>;

/// The place of the bracket that closes the first piece.
std::size_t closing(Pieces rest) {
    int depth = 0;
    const auto closes = [&](const Piece& piece) {
        return (depth += piece.text == "(" ? 1 : piece.text == ")" ? -1 : 0) == 0;
    };
    return std::ranges::find_if(rest, closes) - rest.begin();
}

bool has(Pieces pieces, std::string_view text) {
    return std::ranges::count(pieces, text, &Piece::text) != 0;
}

/// CUDA has no argument for local memory. For a batch, each buffer first moves to the group's page.
void translate_kernel(Pieces rest, bool is_for_batch) {
    // A kernel's attributes stand before its name.
    while (!rest.empty() && rest.front().text != "(") {
        rest = rest.subspan(rest.front().text == "__attribute__" ? std::min(closing(rest.subspan(1)) + 2, rest.size())
                                                                 : 1);
    }
    const std::size_t end = closing(rest);
    if (end + 1 >= rest.size() || rest[end + 1].text != "{") {
        return;
    }
    std::string start;
    int buffers = 0;
    for (std::size_t first = 0, next = 1; next <= end; ++next) {
        if (next != end && rest[next].text != ",") {
            continue;
        }
        const Pieces argument = rest.subspan(first + 1, next - first - 1);
        if (has(argument, "__local") || has(argument, "local")) {
            std::string type;
            for (Piece& piece : argument.first(argument.size() - 1)) {
                type += std::exchange(piece.text, "") + " ";
            }
            start +=
                fmt::format(" {0}{1} = ({0})halation_local_memory;", type, std::exchange(argument.back().text, ""));
            rest[first].text = first == 0 ? "(" : "";
        } else if (has(argument, "*") && is_for_batch) {
            start += fmt::format(" halation_batch.turn_to_page({}, {});", argument.back().text, buffers++);
        }
        first = next;
    }
    rest[end].text = is_for_batch ? fmt::format(", const halation_batch_of<{}> halation_batch)", buffers) : ")";
    rest[end + 1].text += start;
}

bool is_vector_type(std::string_view word) {
    constexpr std::array scalars = {"char", "uchar", "short", "ushort", "int",
                                    "uint", "long",  "ulong", "float",  "double"};
    const std::size_t digits = word.find_first_of("123456789");
    return digits != std::string_view::npos && std::ranges::count(scalars, word.substr(0, digits)) != 0;
}

}  // namespace

std::string translated(std::string_view source, bool is_for_batch) {
    std::vector<Piece> pieces = pieces_of(source);
    std::string text;
    for (Pieces rest = pieces; !rest.empty(); rest = rest.subspan(1)) {
        Piece& piece = rest.front();
        if (piece.text == "__kernel") {
            translate_kernel(rest, is_for_batch);
        } else if (piece.text == "__local" && rest.size() > 1 && rest[1].space.find('\n') == std::string::npos) {
            // A variable in local memory, as opposed to a pointer to it.
            const auto ends_name = [](const Piece& each) { return each.text.find_first_of("*;,[)") == 0; };
            const auto end = std::ranges::find_if(rest, ends_name);
            piece.text = end != rest.end() && end->text != "*" ? "__shared__" : "";
        } else if (piece.text == "(" && rest.size() > 3 && is_vector_type(rest[1].text) && rest[2].text == ")" &&
                   rest[3].text == "(") {
            piece.text = rest[2].text = "";
        }
        text += piece.space + piece.text;
    }
    return text;
}

}  // namespace halation::cuda
