#pragma once

#include <array>
#include <string>
#include <vector>

#include "steps/fields.h"

namespace halation {

/// The operations of a formula. Each is rounded by itself, as IEEE 754 says, so that sums and products are the same on
/// every backend. Comparisons give 0 or 1.
enum class Op {
    literal,    ///< Part of the code.
    parameter,  ///< An argument of a prebuilt pipeline.
    read,
    x,
    y,
    channel,  ///< The one that is being computed, in a formula that treats channels alike.
    add,
    subtract,
    multiply,
    divide,
    remainder,  ///< Exact, and with the sign of the divisor.
    minimum,    ///< The second argument where either is NaN. So is `maximum`.
    maximum,
    less,
    less_equal,
    equal,
    both,
    either,
    select,  ///< The second argument where the first is not 0, else the third.
    widen,   ///< Its argument, no longer short.
    abs,
    floor,
    sqrt,
    hypot,  ///< Neither overflows nor underflows on the way.
    atan2,
    exp,
    log,
    log2,  ///< Exact for a power of two.
    sin,
    cos,
    is_nan,
    digit,  ///< The `digit_bits` from the second argument on, of a key that sorts as the first does. NaN stays NaN.
    decode_srgb,  ///< Of a level from 0 to 1. The curves go on past 1, and are odd.
    encode_srgb,
};
inline constexpr int op_count = static_cast<int>(Op::encode_srgb) + 1;
inline constexpr int digit_bits = 11;

/// One sample of an operand. `dx` and `dy` count from the first cell of the operand's window.
struct Read {
    /// As a channel: the one that is being computed.
    static constexpr int own_channel = -1;

    int operand = 0;
    int dx = 0;
    int dy = 0;
    int channel = own_channel;
    auto operator<=>(const Read&) const = default;
};

struct Node {
    Op op = Op::literal;
    /// Earlier nodes, or -1.
    std::array<int, 3> arguments = {-1, -1, -1};
    double value = 0;
    Read read = {};
    /// The planner knows this to be a whole number that fits an i16, so that a CPU may use narrower lanes.
    bool is_short = false;
    /// Of a parameter.
    std::string name = {};
    /// A literal has one too, where it stands for a `param` or a size.
    Origin origin = Origin::planner;
    /// These two are as in `Fields::Number`.
    int size_rule = -1;
    std::string rule = {};
};

/// What kernels and C functions call a program's `param`. With a prefix it is no keyword, macro or other argument.
[[nodiscard]] inline std::string param_name(const std::string& name) {
    return "param_" + name;
}

/// Arithmetic on a pixel and a few of its neighbours, in the step's own type, which is f32 or f64.
/// An operand that is read whole is a statistic: an image of one pixel. Where a formula treats channels alike, each of
/// its operands is read in one way: in the channel that is being computed, or in one channel for all.
struct Formula {
    std::vector<Node> nodes;
    /// A node for each channel, or with `treats_channels_alike` one node for any number of them.
    std::vector<int> results;
    bool treats_channels_alike = false;

    [[nodiscard]] Fields fields() const;
};

/// A formula for which no pipeline was built, as instructions for the one that interprets them.
struct Interpreted {
    static constexpr int most_operands = 4;
    static constexpr int registers = 48;
    /// These follow the others. Each is written by one literal alone.
    static constexpr int constant_registers = 8;
    /// Where an instruction keeps its parts in `code`. A read has its offset and steps in place of arguments, and one
    /// opcode for each operand and for dense or strided samples, from `op_count` on.
    enum Slot { opcode, target, first, second, third, row_step, slots };

    int instructions = 0;
    Numbers code;
    /// One for each instruction.
    Numbers values;
    /// The register of each result.
    Numbers results;
    /// The lanes that make a pixel.
    int pixel_lanes = 1;

    [[nodiscard]] Fields fields() const {
        return Fields()
            .number("instructions", instructions)
            .number("pixel_lanes", pixel_lanes)
            .table("code", code)
            .table("values", values)
            .table("results", results);
    }
};

}  // namespace halation
