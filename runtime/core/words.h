#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/names.h"
#include "halation/error.h"

/// Small pieces of what users type. The functions that take a `flag` throw usage errors that name it.
namespace halation {

[[nodiscard]] inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

[[nodiscard]] std::string_view trimmed(std::string_view text);
/// Keeps empty pieces.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators);
[[nodiscard]] std::string replaced(std::string_view text, std::string_view what, std::string_view with);
[[nodiscard]] std::string lower_case(std::string_view text);
/// In quotes, shortened, and with control characters replaced, so that an error stays one line.
[[nodiscard]] std::string in_quotes(std::string_view text);

/// The name that `word` is most likely a slip for: one that differs, case aside, in at most a third of its letters
/// (added, dropped, changed or swapped), or one that starts with it. Of equally near names, the first.
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view word,
                                                      const std::vector<std::string_view>& known);

/// "; did you mean 'NAME'?" to end a message with, or "" where none of the strings in `known` is near.
template <typename Names>
[[nodiscard]] std::string did_you_mean(std::string_view word, const Names& known) {
    const std::optional<std::string> nearest = nearest_name(word, {std::begin(known), std::end(known)});
    return nearest ? fmt::format("; did you mean {}?", in_quotes(*nearest)) : "";
}

/// A finite decimal number, in any locale.
[[nodiscard]] std::optional<double> to_decimal(std::string_view text);

/// A decimal number or a fraction.
[[nodiscard]] double parse_number(std::string_view flag, std::string_view text);
[[nodiscard]] int parse_integer(std::string_view flag, std::string_view text);
/// "WxH", or one number for both.
[[nodiscard]] std::pair<int, int> parse_size(std::string_view flag, std::string_view text);

/// A caller can cast any number to an enumeration.
template <typename Enum>
void check_named(std::string_view what, Enum value) {
    if (static_cast<std::size_t>(value) >= names<Enum>.size()) {
        throw Error(Error::Kind::usage,
                    fmt::format("{} is {}, which is none of its enumeration's values", what, static_cast<int>(value)));
    }
}

template <typename Enum>
[[nodiscard]] Enum parse_name(std::string_view flag, std::string_view text) {
    const auto found = std::ranges::find(names<Enum>, lower_case(trimmed(text)));
    if (found == names<Enum>.end()) {
        throw Error(Error::Kind::usage, fmt::format("{}: {} is not one of {}{}", flag, in_quotes(text),
                                                    fmt::join(names<Enum>, ", "), did_you_mean(text, names<Enum>)));
    }
    return static_cast<Enum>(found - names<Enum>.begin());
}

}  // namespace halation
