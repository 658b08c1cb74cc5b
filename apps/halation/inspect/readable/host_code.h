#pragma once

#include "inspect/readable/readable.h"

namespace halation::inspect {

/// What a pipeline works out on the host for its kernels, from the `.stmt` that Halide writes of it.
class HostCode {
public:
    /// Throws, with the file's `name`, if the text launches no kernel.
    HostCode(std::string_view stmt, const std::string& name);

    /// The formulas of the arguments, for each kernel of this source that the text describes. Halide numbers arguments
    /// anew each time that it compiles, so a kernel is known by its code, where the text holds that.
    [[nodiscard]] Notes notes_on(std::string_view source) const;

private:
    /// By the names that kernels and arguments have in OpenCL.
    std::map<std::string, std::map<std::string, std::string>> formulas_;
    std::string source_;
};

}  // namespace halation::inspect
