#pragma once

#include <map>
#include <set>

#include "program/names.h"
#include "program/program.h"
#include "program/scanner.h"

namespace halation::program {

/// Reads the right side of a definition by recursive descent. A range is written out by reading its body again for
/// each number, and a function by reading its body for each call. `expressions.cpp` has the operators, `operands.cpp`
/// what starts with a name, and `definitions.cpp` the images that arise on the way.
class ExpressionParser {
public:
    ExpressionParser(Scanner& scanner, Program& program)
        : scanner_(scanner), program_(program), graph_(program.graph) {}

    /// Reads an expression and its stages. The result is an image, or an expression if it is one number everywhere.
    Meaning read_value(const std::string& name);
    /// Reads an expression that is the same for all pixels. `what` names it in an error.
    double read_constant(std::string_view what);
    int whole_number(std::string_view what, int least, int most);
    /// Reads a name with its index, if it has one.
    std::string read_name(std::string_view what);
    /// The same for one that is still free or, if it `may_be_taken`, that stands for a value or a function.
    std::string read_new_name(bool may_be_taken = false);
    /// Reads the arguments and passes over the body.
    Meaning read_function(const std::string& name);

    /// The definition that an image or a kept expression is, or becomes now.
    int image_of(Meaning meaning);
    int add(Definition definition);
    [[noreturn]] void fail_undefined(const std::string& name, std::size_t position) const;

    /// What the statements so far say about reads.
    Reading reading;
    Names names;
    /// The counters that have been used since they were last taken out of this.
    std::set<std::string, std::less<>> used_counters;

private:
    /// An argument, or a definition that is one number everywhere. It becomes an image only if it is used as one.
    struct Kept {
        int expression = 0;
        std::vector<int> reads = {};
        std::size_t position = 0;
        std::optional<Extent> extent = {};
        /// Its definition, once it has one.
        std::optional<int> image = {};
        bool was_put_in_place = false;
    };
    struct OwnFunction {
        std::vector<std::string> arguments;
        /// Those that its body is known to use as images.
        std::vector<bool> takes_image;
        std::size_t body = 0;
        int moment = 0;
    };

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
    /// Calls `parse` one level deeper.
    int nested(int (ExpressionParser::*parse)());
    /// The same as `either`, with params as the numbers that they are now.
    int fixed_expression();
    int with_fixed_params(int expression, bool is_in_flag = false);

    int named(std::size_t position);
    int value_of(Meaning meaning, const std::string& name, std::size_t position);
    int built_in(const std::string& name, std::size_t position);
    int read_of(int definition);
    int call(int function, const std::string& name, std::size_t position);
    int reduction(Op op, std::string_view name, std::size_t position);
    std::vector<int> arguments();
    std::string param_text(std::string_view name, std::size_t position);

    /// Reads an argument that a function takes as a whole image.
    int image_argument();
    int measure(Origin origin);
    int total(Total kind, std::string_view name, std::size_t position);
    int sized_image(std::size_t position);
    int side(std::string_view what);
    int joined(Definition::Kind kind, std::size_t position);
    int staged(int expression, std::size_t position, std::size_t first_read, std::vector<StageText> stages);
    /// The definition that an expression only reads, or else one that computes it.
    int as_image(int expression, std::size_t position, std::vector<int> reads, std::optional<Extent> extent);
    /// An equal definition if there is one, since the body of a range or a function is read many times.
    int add_once(Definition definition);
    /// The size of the `image` that is being read, for an image within it that has none from its reads.
    [[nodiscard]] std::optional<Extent> extent_if_needed() const;
    [[nodiscard]] std::vector<int> take_reads(std::size_t first);
    int noted(int read) { return reads_.emplace_back(read); }

    Scanner& scanner_;
    Program& program_;
    Graph& graph_;
    std::vector<Kept> kept_;
    std::vector<OwnFunction> functions_;
    std::map<std::string, int> known_definitions_;
    /// The places in `kept_` of the statements that are one number, by their expressions.
    std::map<int, int> known_numbers_;
    /// Of the statement that is being read.
    std::string name_;
    /// Of the innermost `image`.
    std::optional<Extent> extent_;
    /// Those that no definition has taken yet, in the order written.
    std::vector<int> reads_;
    int depth_ = 0;
    int terms_ = 0;
    bool fixes_params_ = false;
};

}  // namespace halation::program
