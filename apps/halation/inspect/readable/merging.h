#pragma once

#include <unordered_map>

#include "inspect/readable/statements.h"

namespace halation::inspect {

/// A digest of a statement or expression without its numbers and names. Only those of one shape can be merged.
class Shapes {
public:
    [[nodiscard]] std::size_t of(Expr value);
    [[nodiscard]] std::size_t of(const Statement& statement);

private:
    std::unordered_map<Expr, std::size_t> known_;
};

/// One loop that does what these copies do in turn, if they differ only in numbers and arguments. A number that moves
/// in equal steps is worked out from the loop's counter, and any other comes from a table. Addresses get tables only if
/// `tabulates_addresses`. No copy may use a variable that another declares.
[[nodiscard]] std::optional<Statement> merged(NodePool& pool, const std::vector<std::span<const Statement>>& copies,
                                              bool tabulates_addresses);

}  // namespace halation::inspect
