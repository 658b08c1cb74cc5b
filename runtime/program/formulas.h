#pragma once

#include <map>
#include <string>
#include <vector>

#include "plan/builder.h"
#include "program/program.h"

namespace halation::program {

/// What all the steps of one definition have in common.
struct FormulaSetting {
    /// Of the result.
    Shape shape;
    int size_rule = 0;
    Border border = Border::crop;
    double border_value = 0;
    std::string description;
    /// Halide will compile it, so the interpreter's limits do not apply, and params stay arguments.
    bool is_generated = false;
};

/// Turns expressions whose reads are of a plan's values into `Formula` steps. The interpreter has few operands and
/// registers, and a generated kernel has a bounded size. So an expression is cut into several steps as it grows, and
/// those are ordered to keep few values.
class FormulaBuilder {
public:
    /// With `treats_channels_alike`, a read may be of its own channel. Otherwise each names one.
    FormulaBuilder(PlanBuilder& plan, const std::vector<Param>& params, FormulaSetting setting,
                   bool treats_channels_alike)
        : plan_(plan), params_(params), setting_(std::move(setting)), is_alike_(treats_channels_alike) {}

    /// Says how many nodes are to come, about. Generated code takes a long expression in pieces.
    void expect_nodes(std::size_t count) { is_long_ = setting_.is_generated && count > most_whole_nodes; }
    /// Its arguments are earlier results of this function. `is_shared` says that it will be used more than once.
    int add(Expression expression, bool is_shared = false);
    /// Returns the value that has these expressions as its channels, or the one as all of them.
    int finish(std::vector<int> results);

private:
    static constexpr std::size_t most_whole_nodes = 500;

    struct Facts {
        /// The `operand_key` of each read, in order.
        std::vector<int> operands;
        /// Its operations if none were shared, up to a cap.
        int weight = 1;
        /// The registers that it needs, when of each operation's arguments the one that needs most goes first.
        int registers = 1;
        /// It has a function such as `exp`.
        bool is_dear = false;
    };

    [[nodiscard]] int most_operands() const;
    /// Reads of one value share an operand, but where channels are treated alike only those of one channel do.
    [[nodiscard]] int operand_key(const Read& read) const;
    [[nodiscard]] std::vector<int> operands_of(std::span<const int> expressions) const;
    /// A read of a step that computes the expression.
    int cut(int expression);
    int add_step(const std::vector<int>& results);
    [[nodiscard]] Formula in_order(const std::vector<int>& results) const;
    [[nodiscard]] Node node_of(const Expression& expression) const;

    PlanBuilder& plan_;
    const std::vector<Param>& params_;
    FormulaSetting setting_;
    bool is_alike_;
    bool is_long_ = false;
    Graph graph_;
    std::vector<Facts> facts_;
    std::map<int, int> cuts_;
};

}  // namespace halation::program
