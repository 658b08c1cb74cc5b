#include "program/scanner.h"

#include <array>

#include "core/words.h"
#include "program/program.h"

namespace halation::program {
namespace {

/// What a word processor or a web page puts in place of a space and a minus.
constexpr std::string_view no_break_space = "\u00A0";
constexpr std::string_view minus_sign = "\u2212";

bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool continues_character(char c) {
    return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
}

std::size_t characters_in(std::string_view text) {
    return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

}  // namespace

Error error_at(std::string_view text, std::size_t position, std::string_view complaint, Error::Kind kind,
               const Context& context) {
    const std::string_view before = text.substr(0, position);
    const std::size_t start = before.find_last_of("\r\n") + 1;
    const std::size_t end = std::min(text.find_first_of("\r\n", position), text.size());
    const auto line_of = [&](std::size_t place) {
        return 1 + std::ranges::count(replaced(replaced(text.substr(0, place), "\r\n", "\n"), "\r", "\n"), '\n');
    };
    std::string circumstances = context.call ? fmt::format(", called from line {}", line_of(*context.call)) : "";
    circumstances += context.counters.empty() ? "" : ", with " + context.counters;

    // Of a long line, only the part around the position.
    constexpr std::size_t reach = 60;
    std::size_t first = position - std::min(position - start, reach);
    std::size_t last = std::min(end, position + reach);
    while (first > start && continues_character(text[first])) {
        --first;
    }
    while (last < end && continues_character(text[last])) {
        ++last;
    }
    std::string shown(text.substr(first, last - first));
    std::ranges::replace_if(
        shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
    const std::string_view opening = first > start ? "..." : "";
    return {kind, fmt::format("line {}, column {}{}: {}\n    {}{}{}\n    {:>{}}", line_of(position),
                              1 + characters_in(before.substr(start)), circumstances, complaint, opening, shown,
                              last < end ? "..." : "", "^", opening.size() + characters_in(before.substr(first)) + 1)};
}

Scanner::Scanner(std::string_view text) : text_(text) {
    advance(0);
}

void Scanner::advance(std::size_t bytes) {
    const std::size_t start = at_;
    for (at_ += bytes; !is_at_end();) {
        if (sees("#")) {
            at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
        } else if (sees(no_break_space)) {
            at_ += no_break_space.size();
        } else if (sees(" ") || sees("\t") || (open_brackets_ > 0 && is_at_line_end())) {
            ++at_;
        } else {
            break;
        }
    }
    bytes_read_ += at_ - start;
}

void Scanner::skip_empty_lines() {
    while (is_at_line_end() && !is_at_end()) {
        advance(1);
    }
}

void Scanner::start_statement(std::size_t position) {
    at_ = position;
    open_brackets_ = 0;
}

void Scanner::return_to(const Scanner& earlier) {
    const std::size_t bytes = bytes_read_;
    *this = earlier;
    bytes_read_ = bytes;
}

/// A stage's flags may hold commas, so these end nothing after a `|`.
void Scanner::skip_until(std::string_view stops) {
    for (int brackets = 0;
         !is_at_line_end() && (brackets > 0 || (!sees(")") && stops.find(text_[at_]) == std::string_view::npos));) {
        if (sees("|")) {
            advance(1);
            std::ignore = take_stage([](std::string_view /*name*/, std::size_t /*position*/) { return ""; });
            continue;
        }
        const int change = sees("(") ? 1 : sees(")") ? -1 : 0;
        brackets += change;
        open_brackets_ += change;
        advance(1);
    }
}

void Scanner::skip_statement() {
    const std::size_t start = at_;
    skip_until("");
    if (open_brackets_ > 0) {
        fail(text_.find('(', start), "a bracket from here on is never closed");
    }
    if (at_ == start) {
        fail_expecting("a number, a name or '('");
    }
}

bool Scanner::sees_further_argument() const {
    Scanner ahead = *this;
    ahead.skip_until(",");
    return ahead.sees(",");
}

bool Scanner::take(std::string_view symbol) {
    const std::string_view spelling = symbol == "-" && sees(minus_sign) ? minus_sign : symbol;
    if (!sees(spelling)) {
        return false;
    }
    advance(spelling.size());
    return true;
}

void Scanner::expect(std::string_view symbol, std::string_view what) {
    if (!take(symbol)) {
        fail_expecting(what);
    }
}

std::string_view Scanner::name_at(std::size_t position) const {
    std::size_t end = position;
    while (end < text_.size() && (is_letter(text_[end]) || (end > position && is_digit(text_[end])))) {
        ++end;
    }
    return text_.substr(position, end - position);
}

bool Scanner::sees_name_before(char symbol) const {
    Scanner ahead = *this;
    ahead.advance(next_name().size());
    return !next_name().empty() && ahead.sees({&symbol, 1}) && !ahead.sees("==");
}

std::string_view Scanner::expect_name(std::string_view what) {
    const std::string_view name = next_name();
    if (name.empty()) {
        fail_expecting(what);
    }
    if (std::ssize(name) > max_name_length) {
        fail(at_, fmt::format("a name of {} letters is past the limit of {}", name.size(), max_name_length));
    }
    advance(name.size());
    return name;
}

std::optional<double> Scanner::take_number() {
    std::size_t end = at_;
    const auto next = [&](std::size_t ahead) { return end + ahead < text_.size() ? text_[end + ahead] : '\0'; };
    const auto skip_digits = [&] {
        while (is_digit(next(0))) {
            ++end;
        }
    };
    if (!is_digit(next(0)) && (next(0) != '.' || !is_digit(next(1)))) {
        return std::nullopt;
    }
    skip_digits();
    // Two dots belong to a range.
    if (next(0) == '.' && next(1) != '.') {
        ++end;
        skip_digits();
    }
    const std::size_t mark = next(1) == '+' || next(1) == '-' ? 2 : 1;
    if ((next(0) == 'e' || next(0) == 'E') && is_digit(next(mark))) {
        end += mark;
        skip_digits();
    }
    const std::string_view digits = text_.substr(at_, end - at_);
    const std::optional<double> number = to_decimal(digits);
    if (!number) {
        fail(at_, fmt::format("{} is past the range of a number", in_quotes(digits)));
    }
    advance(digits.size());
    return number;
}

std::size_t Scanner::open() {
    const std::size_t opened = at_;
    ++open_brackets_;
    expect("(", "'('");
    return opened;
}

void Scanner::close(std::size_t opened) {
    const bool has_next_statement =
        text_.substr(opened, at_ - opened).find_first_of("\r\n") != std::string_view::npos &&
        (sees_name_before('=') || sees_name_before('('));
    if (!sees(")") && (is_at_end() || has_next_statement)) {
        fail(opened, "this bracket is never closed");
    }
    --open_brackets_;
    expect(")", "an operator or ')'");
}

std::string Scanner::take_stage(const std::function<std::string(std::string_view, std::size_t)>& fill_in) {
    const std::size_t start = at_;
    std::string words;
    char quote = 0;
    int brackets = 0;
    for (; !is_at_end() && (quote != 0 || !is_at_line_end()); ++at_) {
        const char c = text_[at_];
        if (c == '\\' && quote != '\'' && at_ + 1 < text_.size()) {
            words += {c, text_[++at_]};
        } else if (c == '$' && (!name_at(at_ + 1).empty() || sees("${"))) {
            const std::size_t brace = sees("${") ? 1 : 0;
            const std::string_view name = name_at(at_ + 1 + brace);
            if (brace != 0 && !text_.substr(at_ + 2 + name.size()).starts_with('}')) {
                fail(at_, "this '${' needs a param's name and '}'");
            }
            words += fill_in(name, at_);
            at_ += name.size() + 2 * brace;
        } else if (quote == 0 && (c == '|' || c == '#' || (c == ')' && brackets == 0))) {
            break;
        } else {
            brackets += quote != 0 ? 0 : c == '(' ? 1 : c == ')' ? -1 : 0;
            quote = quote == 0 && (c == '\'' || c == '"') ? c : quote == c ? '\0' : quote;
            words += c;
        }
    }
    bytes_read_ += at_ - start;
    advance(0);
    return words;
}

void Scanner::fail(std::size_t position, std::string_view complaint) const {
    throw error_at(text_, position, complaint, Error::Kind::usage, context);
}

void Scanner::fail_expecting(std::string_view what) const {
    std::size_t end = at_ + std::max<std::size_t>(1, next_name().size());
    while (end < text_.size() && continues_character(text_[end])) {
        ++end;
    }
    // What people bring from C.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> remedies = {
        {{"&", "; write 'and'"},
         {"||", "; write 'or'"},
         {"!", "; write 'not'"},
         {"?", "; write select(TEST, A, B)"},
         {";", "; each statement has a line of its own"},
         {"$", "; only a stage's flags put '$' before a param"}}};
    const auto* const remedy = std::ranges::find_if(remedies, [&](const auto& each) { return sees(each.first); });
    fail(at_, fmt::format("expected {}, but found {}{}", what,
                          is_at_line_end() ? "the end of the line" : in_quotes(text_.substr(at_, end - at_)),
                          remedy != remedies.end() ? remedy->second : ""));
}

}  // namespace halation::program
