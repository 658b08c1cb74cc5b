#pragma once

#include "inspect/readable/naming.h"
#include "inspect/readable/readable.h"

namespace halation::inspect {

struct Argument {
    Parameter parameter;
    /// With its readable name.
    std::string declaration;
    bool is_used = true;
};

/// Whole lines, up to the closing bracket. Arguments that need few words share lines.
[[nodiscard]] std::string argument_lines(std::span<const Argument> arguments, const KernelNotes& notes);
/// A formula as Halide prints it, in the spelling of C.
[[nodiscard]] std::string plain_formula(std::string formula);
/// Such as "inverse_sigma" or "input_end_0". Empty for a formula that no short name says.
[[nodiscard]] std::string name_from_formula(const std::string& formula);

}  // namespace halation::inspect
