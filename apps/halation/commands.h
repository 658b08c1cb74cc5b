#pragma once

#include "command_line.h"
#include "halation/filter.h"

/// Each command returns its exit status, or throws.
namespace halation {

int run_filter(const CommandLine& line);
int run_inspect(const CommandLine& line);
int run_trace(const CommandLine& line);
int run_compile(const CommandLine& line);
int run_bench(const CommandLine& line);
int run_devices(const CommandLine& line);

// settings.cpp: the flags that commands share.

/// `--type` and `--view`.
[[nodiscard]] Options result_options(const CommandLine& line);
/// Those, and `--backend` and `--threads`. The OpenCL flags imply that backend. No device is opened.
[[nodiscard]] Options run_options(const CommandLine& line);
/// `--size`, `--input` and `--channels`.
[[nodiscard]] Shape input_shape(const CommandLine& line, const std::string& default_size);

// recipes.cpp: the chain or the program, and the flags that go with it.

/// From CHAIN or its `@FILE`, `--set` and `--jit`. Adds the files that it reads to `files_read`.
[[nodiscard]] Recipe recipe_of(const CommandLine& line, std::vector<std::string>* files_read = nullptr);
/// The NAME=VALUE words of `--set` or `--with`.
[[nodiscard]] std::map<std::string, std::string> named_values(const CommandLine& line, const std::string& flag);
/// From `--with NAME=u8x1`, at the size of `input`.
[[nodiscard]] std::vector<FurtherImage> further_shapes(const CommandLine& line, const Recipe& recipe,
                                                       const Shape& input);

}  // namespace halation
