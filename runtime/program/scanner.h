#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "halation/error.h"

namespace halation::program {

/// Why a piece of text is being read.
struct Context {
    /// The position of the outermost call that led into a function.
    std::optional<std::size_t> call = {};
    /// Such as "i = 2, j = 0", for the loops around it.
    std::string counters = {};
};

/// An error that gives the line and column of a position in `text`, and shows that line.
[[nodiscard]] Error error_at(std::string_view text, std::size_t position, std::string_view complaint,
                             Error::Kind kind = Error::Kind::usage, const Context& context = {});

/// Reads the words of a program. Spaces and comments are passed over, and within brackets so are line ends.
class Scanner {
public:
    explicit Scanner(std::string_view text);

    /// Of the next word.
    [[nodiscard]] std::size_t position() const { return at_; }
    /// Goes to a position that is within as many brackets as the present one.
    void go_to(std::size_t position) { at_ = position; }
    /// Goes to a position within no bracket, and back to where a copy of this was.
    void start_statement(std::size_t position);
    void return_to(const Scanner& earlier);
    /// Goes to the end of the statement, without reading it.
    void skip_statement();
    /// Whether a comma ends the argument that starts here.
    [[nodiscard]] bool sees_further_argument() const;
    /// The bytes that have been read, where those that were read again count again.
    [[nodiscard]] std::size_t bytes_read() const { return bytes_read_; }

    [[nodiscard]] bool is_at_end() const { return at_ == text_.size(); }
    [[nodiscard]] bool is_at_line_end() const { return is_at_end() || text_[at_] == '\n' || text_[at_] == '\r'; }
    void skip_empty_lines();

    [[nodiscard]] bool sees(std::string_view symbol) const { return text_.substr(at_).starts_with(symbol); }
    bool take(std::string_view symbol);
    /// Fails with "expected `what`" unless the symbol is next.
    void expect(std::string_view symbol, std::string_view what);
    /// Empty if the next word is no name.
    [[nodiscard]] std::string_view next_name() const { return name_at(at_); }
    /// Whether the next word is a name, and this symbol follows it. "==" is not "=".
    [[nodiscard]] bool sees_name_before(char symbol) const;
    bool take_word(std::string_view word) { return next_name() == word && take(word); }
    std::string_view expect_name(std::string_view what);
    [[nodiscard]] std::optional<double> take_number();

    /// These take a bracket. `open` returns its position, which `close` wants back.
    std::size_t open();
    void close(std::size_t opened);

    /// All up to the next `|`, closing bracket, comment or line end that is not in quotes. `fill_in` gives the text
    /// for each `$NAME` or `${NAME}`, from the name and its position.
    [[nodiscard]] std::string take_stage(const std::function<std::string(std::string_view, std::size_t)>& fill_in);

    [[noreturn]] void fail(std::size_t position, std::string_view complaint) const;
    [[noreturn]] void fail_expecting(std::string_view what) const;

    Context context;

private:
    /// Passes over words, quotes and brackets, up to a closing bracket, a line end or one of `stops` outside them.
    void skip_until(std::string_view stops);
    [[nodiscard]] std::string_view name_at(std::size_t position) const;
    void advance(std::size_t bytes);

    std::string_view text_;
    std::size_t at_ = 0;
    std::size_t bytes_read_ = 0;
    int open_brackets_ = 0;
};

}  // namespace halation::program
