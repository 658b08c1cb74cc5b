#include "core/words.h"

#include <charconv>
#include <cmath>
#include <numeric>

namespace halation {
namespace {

/// The Damerau-Levenshtein distance in its restricted form, in which no letter is edited twice.
std::size_t edit_distance(std::string_view from, std::string_view to) {
    // Entry j of a row is the distance from the first i letters of `from` to the first j of `to`.
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    std::vector<std::size_t> previous = row;
    std::vector<std::size_t> before_previous = row;
    for (std::size_t i = 1; i <= from.size(); ++i) {
        before_previous.swap(previous);
        previous.swap(row);
        row[0] = i;
        for (std::size_t j = 1; j <= to.size(); ++j) {
            row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                row[j] = std::min(row[j], before_previous[j - 2] + 1);
            }
        }
    }
    return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    return first == std::string_view::npos ? text.substr(0, 0)
                                           : text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = 0; (end = text.find_first_of(separators)) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
        pieces.push_back(text.substr(0, end));
    }
    pieces.push_back(text);
    return pieces;
}

std::string replaced(std::string_view text, std::string_view what, std::string_view with) {
    std::string result;
    for (std::size_t at = 0; (at = text.find(what)) != std::string_view::npos; text.remove_prefix(at + what.size())) {
        result.append(text.substr(0, at)).append(with);
    }
    return result.append(text);
}

std::string lower_case(std::string_view text) {
    std::string result(text);
    std::ranges::transform(result, result.begin(),
                           [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
    return result;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t longest = 60;
    std::string shown(text.substr(0, longest));
    std::ranges::replace_if(
        shown, [](unsigned char c) { return c < ' ' || c == 127; }, '?');
    return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

std::optional<std::string> nearest_name(std::string_view word, const std::vector<std::string_view>& known) {
    constexpr std::size_t longest_word = 100;
    constexpr std::size_t shortest_prefix = 3;
    // The dashes of a flag would make any two short flags look alike.
    const auto letters_of = [](std::string_view text) {
        return lower_case(text.substr(std::min(text.find_first_not_of('-'), text.size()), longest_word));
    };
    const std::string typed = letters_of(word);
    std::optional<std::string> nearest;
    std::size_t least = std::string::npos;
    for (const std::string_view name : known) {
        const std::string letters = letters_of(name);
        const std::size_t distance = edit_distance(typed, letters);
        const bool is_near = 3 * distance <= std::max(typed.size(), letters.size()) ||
                             (typed.size() >= shortest_prefix && letters.starts_with(typed));
        if (is_near && distance < least) {
            least = distance;
            nearest = name;
        }
    }
    return nearest;
}

std::optional<double> to_decimal(std::string_view text) {
    text = trimmed(text);
    text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() && std::isfinite(value) ? std::optional(value)
                                                                                            : std::nullopt;
}

double parse_number(std::string_view flag, std::string_view text) {
    const std::string plain = replaced(text, "\u2212", "-");
    const std::vector<std::string_view> parts = split(plain, "/");
    const std::optional<double> numerator = to_decimal(parts.front());
    const std::optional<double> denominator = parts.size() == 1 ? 1 : to_decimal(parts.back());
    if (parts.size() > 2 || !numerator || !denominator || *denominator == 0) {
        throw Error(Error::Kind::usage, fmt::format("{}: {} is not a number", flag, in_quotes(text)));
    }
    return *numerator / *denominator;
}

int parse_integer(std::string_view flag, std::string_view text) {
    const std::optional<double> value = to_decimal(text);
    if (!value || *value != std::floor(*value)) {
        throw Error(Error::Kind::usage, fmt::format("{}: {} is not a whole number", flag, in_quotes(text)));
    }
    if (std::abs(*value) > 2e9) {
        throw Error(Error::Kind::usage, fmt::format("{}: {} is far past the limit", flag, in_quotes(text)));
    }
    return static_cast<int>(*value);
}

std::pair<int, int> parse_size(std::string_view flag, std::string_view text) {
    const std::vector<std::string_view> sides = split(text, "xX");
    if (sides.size() > 2 || text.find(',') != std::string_view::npos) {
        throw Error(Error::Kind::usage, fmt::format("{}: {} is not a size such as 640x480", flag, in_quotes(text)));
    }
    return {parse_integer(flag, sides.front()), parse_integer(flag, sides.back())};
}

}  // namespace halation
