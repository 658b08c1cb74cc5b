#pragma once

#include <set>

#include "inspect/readable/statements.h"

namespace halation::inspect {

/// Hands out names that say what a thing is, and that nothing else in sight has.
class Names {
public:
    /// `reserved` holds the functions and macros of the source.
    Names(std::set<std::string> reserved, const Block& body);

    /// For a parameter, a variable, or an expression that is to get a variable. Valid until `forget`.
    const std::string& give(Expr value);
    /// Another name for a parameter, unless that is taken. No other name changes by it.
    void rename(Expr parameter, const std::string& name);
    /// Null if it has none.
    [[nodiscard]] const std::string* find(Expr value) const;
    [[nodiscard]] bool is_used(Expr parameter) const { return users_.contains(parameter); }

    /// How many names have been given, for the end of a scope.
    [[nodiscard]] std::size_t mark() const { return given_.size(); }
    /// Frees the names given since then.
    void forget(std::size_t mark);
    /// Keeps the names given so far from use, but no longer has them stand for expressions that read memory.
    void expire();

private:
    [[nodiscard]] std::string wish_for(Expr value) const;
    [[nodiscard]] std::string role_of_number(Expr value) const;
    [[nodiscard]] std::string role_of_parameter(Expr parameter) const;
    [[nodiscard]] std::string axis_of(Expr value) const;

    std::set<std::string> taken_;
    std::map<Expr, std::string> names_;
    std::vector<std::pair<Expr, std::string>> given_;
    /// How many of them `expire` has seen.
    std::size_t expired_ = 0;
    /// The first expression that has each as an operand; null for a statement's own value.
    std::map<Expr, Expr> users_;
    /// The last value that each variable is given.
    std::map<Expr, Expr> values_;
    /// By the trait of a dimension: the Var that work-groups divide.
    std::map<unsigned, std::string> axes_;
    /// The names that Halide's loops will want.
    std::set<std::string> counters_;
    bool uses_threads_ = false;
};

/// A name of Halide's without its Func, stage and numbering. Empty for a numbered temporary.
[[nodiscard]] std::string shorter(const std::string& name, bool is_array = false);
/// Whether Halide worked the argument out on the host, and numbered it.
[[nodiscard]] bool is_hoisted(std::string_view parameter);
/// The Func in the name that Halide gave a kernel, or nothing.
[[nodiscard]] std::string func_of_kernel(std::string_view name);
/// Such as "Computes the Func 'blur'.", from the name that Halide gave a kernel.
[[nodiscard]] std::string describe_kernel(std::string_view name);

}  // namespace halation::inspect
