#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "stages/recipe.h"

/// Starting halation-compile, the only program that links Halide. It reads a `CodeRequest` on its standard input.
namespace halation::jit {

/// A file that has no name, and is gone once it is closed.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view bytes = {});
    MemoryFile(const MemoryFile&) = delete;
    MemoryFile& operator=(const MemoryFile&) = delete;
    ~MemoryFile();

    [[nodiscard]] int descriptor() const { return descriptor_; }
    /// No other file that is open or mapped has the same, even if it had this descriptor before. That matters to
    /// `dlopen`, which answers a path that it has seen with the library that it loaded then.
    [[nodiscard]] std::string path() const;
    [[nodiscard]] std::string contents() const;

private:
    int descriptor_;
};

[[nodiscard]] std::filesystem::path compiler_path(const CompilerPlace& place);

/// `target` is the number of an instruction set, or for OpenCL their count. Returns the bytes of a shared library.
/// Throws what the compiler complains of, or how to get Halide.
[[nodiscard]] std::string run_compiler(const CompilerPlace& place, const std::string& target, std::string_view wanted);
/// Lets it take the place of this process. Returns only by throwing.
[[noreturn]] void become_compiler(const std::vector<std::string>& words, std::string_view wanted);

}  // namespace halation::jit
