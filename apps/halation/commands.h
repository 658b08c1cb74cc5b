#pragma once

#include <map>

#include "stages/recipe.h"

namespace halation {

/// A command as it was typed. Its syntax has been checked, and its values have not.
struct CommandLine {
    std::string command;
    int (*run)(const CommandLine&) = nullptr;
    /// CHAIN, or a stage's own command written as a chain. `inspect --from`, `trace`, `replay` and `devices` have none.
    std::optional<std::string> chain_text;
    std::vector<std::string> files;
    std::map<std::string, std::string, std::less<>> flags;
    /// The words of `--set`, `--with` and `--save`, which may be given many times.
    std::map<std::string, std::vector<std::string>> lists;

    [[nodiscard]] bool has(std::string_view flag) const { return flags.contains(flag); }
    [[nodiscard]] std::string value(const std::string& flag, const std::string& otherwise = "") const {
        return has(flag) ? flags.at(flag) : otherwise;
    }
};

/// Nothing after it has printed help or the version. Throws usage errors.
[[nodiscard]] std::optional<CommandLine> parse_command_line(int count, char** words);

// Each command returns its exit status, or throws.
int run_filter(const CommandLine& line);
int run_inspect(const CommandLine& line);
int run_trace(const CommandLine& line);
int run_replay(const CommandLine& line);
int run_compile(const CommandLine& line);
int run_bench(const CommandLine& line);
int run_devices(const CommandLine& line);

// settings.cpp: the flags that commands share.

/// `--type` and `--view`.
[[nodiscard]] Options result_options(const CommandLine& line);
/// Those, and `--backend` and `--threads`. The OpenCL flags imply that backend. No device is opened.
[[nodiscard]] Options run_options(const CommandLine& line);
/// `--size`, `--input` and `--channels`.
[[nodiscard]] Shape input_shape(const CommandLine& line, const std::string& usual_size);
/// From CHAIN or its `@FILE`, `--set` and `--jit`. Adds the files that it reads to `files_read`.
[[nodiscard]] Recipe recipe_of(const CommandLine& line, std::vector<std::string>* files_read = nullptr);
/// The NAME=VALUE words of `--set`, `--with` or `--save`.
[[nodiscard]] std::map<std::string, std::string> named_values(const CommandLine& line, const std::string& flag);
/// From `--with NAME=u8x1`, at the size of `input`.
[[nodiscard]] std::vector<FurtherImage> further_shapes(const CommandLine& line, const Recipe& recipe,
                                                       const Shape& input);

}  // namespace halation
