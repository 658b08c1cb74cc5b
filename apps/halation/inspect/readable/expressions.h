#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

/// Expressions of OpenCL C as a graph in which equal expressions are one node, so that comparing two is comparing
/// pointers, and putting a temporary's value where it is used copies nothing.
namespace halation::inspect {

struct Node;
using Expr = const Node*;
using Exprs = std::vector<Expr>;

/// What an expression does or depends on. It has all the traits of its operands.
namespace trait {
inline constexpr unsigned reads = 1U << 0U;    ///< Memory, or a variable that changes.
inline constexpr unsigned effects = 1U << 1U;  ///< It calls a function that is not known to have none.
inline constexpr unsigned divides = 1U << 2U;  ///< By an integer that may be 0.
inline constexpr unsigned data = 1U << 3U;     ///< Its value comes from memory, unlike an address or a size.
inline constexpr unsigned counter = 1U << 4U;  ///< A loop's.
inline constexpr unsigned group = 1U << 5U;    ///< get_group_id().
inline constexpr unsigned thread = 1U << 6U;   ///< get_local_id().
/// Shifted left by the dimension of a group's or thread's id.
inline constexpr unsigned first_dimension = 1U << 7U;
inline constexpr unsigned dimensions = 7 * first_dimension;
/// Such an expression can be worked out only at its own statement.
inline constexpr unsigned pinned = reads | effects | divides;
}  // namespace trait

struct Node {
    /// A `constant` is a literal that is no `int`, or a macro. A `table` is an array of its operands.
    enum class Kind : std::uint8_t {
        integer,
        constant,
        parameter,
        variable,
        table,
        unary,
        binary,
        choice,
        cast,
        call,
        element,
        member
    };

    Kind kind;
    std::string text;  ///< The name, literal or operator.
    std::string type;  ///< Such as "float4" or "__local int *". Empty if it is not known.
    Exprs operands = {};
    unsigned traits = 0;
    std::int64_t value = 0;  ///< Of an integer.
    std::size_t id = 0;      ///< Greater than its operands'.
    int depth = 0;
    /// The id of the last of Halide's loops whose counter it uses, or 0.
    std::size_t innermost_loop = 0;
    /// A digest without its numbers and names. Only expressions of one shape can be merged into a loop.
    std::size_t shape = 0;

    [[nodiscard]] bool has(unsigned any_of) const { return (traits & any_of) != 0; }
    [[nodiscard]] bool is(std::string_view operation) const { return kind == Kind::binary && text == operation; }
    [[nodiscard]] bool is_sum() const { return is("+") || is("-"); }
    [[nodiscard]] bool is_name() const { return kind == Kind::parameter || kind == Kind::variable; }
};

/// Splits `x + 3` into x and 3, and anything else into itself and 0.
[[nodiscard]] std::pair<Expr, std::int64_t> split_addend(Expr value);
/// Splits `x * 3` into x and 3, and anything else into itself and 1.
[[nodiscard]] std::pair<Expr, std::int64_t> split_factor(Expr value);

/// Adds a part to a digest.
[[nodiscard]] inline std::size_t mixed(std::size_t digest, const auto& part) {
    return (digest ^ std::hash<std::decay_t<decltype(part)>>{}(part)) * 0x100'0000'01b3U + (digest >> 29U);
}

[[nodiscard]] bool is_vector(std::string_view type);
[[nodiscard]] bool is_floating(std::string_view type);
/// Of a pointer type, without qualifiers. Empty for any other.
[[nodiscard]] std::string element_of(std::string_view type);
/// Of a binary operator: higher binds tighter, and 0 is no such operator.
[[nodiscard]] int precedence_of(std::string_view operation);

/// Owns the nodes. These functions work out types and traits, and change nothing else.
class NodePool {
public:
    /// The result types of the source's own functions that have no effects.
    explicit NodePool(std::map<std::string, std::string> helpers) : helpers_(std::move(helpers)) {}

    /// A new one, even if another has that name.
    Expr name(Node::Kind kind, std::string text, std::string type, unsigned traits = 0);
    Expr integer(std::int64_t value);
    Expr constant(std::string text, std::string type);
    /// Any other kind. The text of a cast is its type, and that of a table its name.
    Expr operation(Node::Kind kind, std::string text, Exprs operands);
    Expr binary(std::string text, Expr left, Expr right) {
        return operation(Node::Kind::binary, std::move(text), {left, right});
    }

private:
    Expr add(Node node);
    Expr intern(Node node);
    void describe_call(Node& call) const;

    std::map<std::string, std::string> helpers_;
    std::deque<Node> nodes_;
    std::map<std::tuple<Node::Kind, std::string, Exprs>, Expr> known_;
};

}  // namespace halation::inspect
