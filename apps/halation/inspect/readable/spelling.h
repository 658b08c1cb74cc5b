#pragma once

#include "inspect/readable/naming.h"

namespace halation::inspect {

/// Writes expressions as OpenCL C, each part by its name if it has one by then.
class Spelling {
public:
    explicit Spelling(const Names& names) : names_(names) {}

    [[nodiscard]] std::string text_of(Expr value) const;
    /// In brackets unless it binds at least as tightly as `least`.
    [[nodiscard]] std::string operand(Expr value, int least) const;
    /// Not by its own name, if it is an operation.
    [[nodiscard]] std::string spelt_out(Expr value) const;
    [[nodiscard]] std::string negation_of(Expr test) const;

private:
    [[nodiscard]] std::string binary_text(Expr value, const std::string& operation) const;
    [[nodiscard]] std::string plainest_binary_text(Expr value) const;

    const Names& names_;
};

}  // namespace halation::inspect
