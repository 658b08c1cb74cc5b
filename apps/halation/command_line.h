#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stages/recipe.h"

namespace halation {

/// A command as it was typed. Its syntax has been checked, and its values have not.
struct CommandLine {
    std::string command;
    /// CHAIN, or a stage's own command written as a chain. `inspect --from` has none.
    std::optional<std::string> chain_text;
    std::vector<std::string> files;
    std::map<std::string, std::string, std::less<>> flags;
    /// The words of `--set` and of `--with`, which may be given many times.
    std::map<std::string, std::vector<std::string>> lists;

    [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
    [[nodiscard]] std::string value(const std::string& flag, const std::string& otherwise = "") const {
        return has(flag) ? flags.at(flag) : otherwise;
    }
};

/// Nothing after it has printed help or the version. Throws usage errors.
[[nodiscard]] std::optional<CommandLine> parse_command_line(int count, char** words);

}  // namespace halation
