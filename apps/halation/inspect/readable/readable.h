#pragma once

#include <map>
#include <string>
#include <string_view>

#include "inspect/signatures.h"

namespace halation::inspect {

/// What is known about a kernel beyond its source, for its comments. Arguments go by their names in the source.
struct KernelNotes {
    std::vector<std::string> remarks = {};
    std::map<std::string, std::string> values = {};
    std::map<std::string, std::vector<std::string>> tables = {};
    /// How the host works them out.
    std::map<std::string, std::string> formulas = {};
};
/// By kernel.
using Notes = std::map<std::string, KernelNotes>;

/// The three parts of a rewritten kernel, each of whole lines.
struct ReadableKernel {
    std::string name;
    std::string comment;
    std::string head;  ///< From "__kernel" to the last argument.
    std::string body;
};

struct Readable {
    std::string source;
    /// Those that were rewritten, each by itself.
    std::vector<ReadableKernel> kernels = {};
};

/// Rewrites OpenCL C from Halide for people. Kernels keep their names, arguments and results.
/// Any text is accepted: what the rewriter does not understand comes back as it was.
[[nodiscard]] Readable make_readable(std::string_view source, const Notes& notes = {});

[[nodiscard]] inline std::string readable_source(std::string_view source, const Notes& notes = {}) {
    return make_readable(source, notes).source;
}

}  // namespace halation::inspect
