#pragma once

#include <string_view>
#include <vector>

#include "filters/operation.h"

/// The one grammar of stages, for chains and for the command line.
namespace halation {

/// A filter with its settings and the flags that every stage takes.
struct BoundStage {
    const FilterKind* kind;
    std::shared_ptr<const Operation> operation;
    CommonFlags flags;
    /// `--alpha auto` is written out, and not just the default.
    bool says_alpha_auto = false;
    /// As in `Flags`.
    std::vector<std::string> conditions = {};
};

/// Those that read an image have the flags of every stage after their own.
[[nodiscard]] const std::vector<FilterKind>& filter_kinds();

[[nodiscard]] std::vector<WrittenStage> split_chain(std::string_view text);
[[nodiscard]] BoundStage bind_stage(const WrittenStage& written, const KernelLoader& load_kernel);

}  // namespace halation
