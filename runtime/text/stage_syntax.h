#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "halation/stage.h"

/// The one grammar of stages, for chains and for the command line.
namespace halation {

struct FlagSyntax {
    std::string name;   ///< With its dashes.
    std::string value;  ///< What help calls the value. Empty for a switch.
    std::string help;
    std::string short_name = {};
};

struct StageSyntax {
    std::string name;
    std::string summary;
    std::vector<FlagSyntax> flags;
};

[[nodiscard]] const std::vector<StageSyntax>& stage_syntaxes();

/// A stage as it was typed: each flag's full name with its value.
struct WrittenStage {
    std::string name;
    std::map<std::string, std::string, std::less<>> flags = {};
};

[[nodiscard]] std::vector<WrittenStage> split_chain(std::string_view text);
[[nodiscard]] Chain build_chain(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel);

}  // namespace halation
