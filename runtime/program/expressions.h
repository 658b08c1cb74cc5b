#pragma once

#include <map>
#include <string>

#include "program/program.h"
#include "program/scanner.h"

namespace halation::program {

/// What a name stands for.
struct Meaning {
    enum class Kind { image, param, counter };

    Kind kind = Kind::image;
    /// The definition, the param, or the present number of a range.
    int index = 0;
};

/// Reads the right side of a definition by recursive descent. A range is written out by reading its body again for
/// each number.
class ExpressionParser {
public:
    ExpressionParser(Scanner& scanner, Program& program)
        : scanner_(scanner), program_(program), graph_(program.graph) {}

    /// Reads an expression and its stages, and returns the definition that holds the result.
    int read_image(std::string_view name);
    /// Reads an expression that is the same for all pixels. `what` names it in an error.
    double read_constant(std::string_view what);
    /// Reads a name that is still free.
    std::string_view read_new_name();
    void declare(std::string_view name, Meaning meaning) { names_.emplace(name, meaning); }
    void set_border(Border border, double value);

private:
    /// From the loosest binding to the tightest. Each returns an expression.
    int piped();
    int either();
    int both();
    int negation();
    int comparison();
    int sum();
    int product();
    int signed_power();
    int operand();

    int named(std::string_view name, std::size_t position);
    int read_of(int definition, std::string_view name);
    int offset(Op axis, std::string_view name);
    int whole_number(std::string_view what, int least, int most);
    int reduction(Op op, std::string_view name, std::size_t position);
    int joined(Definition::Kind kind, std::size_t position);
    std::vector<int> arguments();
    std::string param_text(std::string_view name, std::size_t position);
    [[nodiscard]] std::vector<std::string_view> known_names() const;

    /// Calls `parse` one level deeper.
    int nested(int (ExpressionParser::*parse)());
    /// The same as `either`, with params as the numbers that they are now.
    int fixed_expression();
    /// The definition that an expression only reads, or else a new one. It takes the reads from `first_read` on.
    int as_image(int expression, std::size_t position, std::size_t first_read);
    [[nodiscard]] std::vector<int> take_reads(std::size_t first);
    int noted(const Read& read) { return reads_.emplace_back(graph_.read(read)); }
    int add(Definition definition);

    Scanner& scanner_;
    Program& program_;
    Graph& graph_;
    std::map<std::string_view, Meaning> names_;
    /// The name and the border that new definitions get.
    Definition current_;
    /// Those that no definition has taken yet, in the order written.
    std::vector<int> reads_;
    int depth_ = 0;
    int terms_ = 0;
    bool fixes_params_ = false;
};

}  // namespace halation::program
