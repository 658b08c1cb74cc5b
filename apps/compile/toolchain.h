#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "Halide.h"
#include "halation/filter.h"

namespace halation::compile {

/// It is removed with all that it holds.
class TemporaryFolder {
public:
    /// Static, since LLVM calls `exit` on an error such as a full disk.
    [[nodiscard]] static const TemporaryFolder& of_process();

    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    [[nodiscard]] std::string operator/(const std::string& name) const { return std::filesystem::path(path_) / name; }

private:
    TemporaryFolder();

    std::string path_;
};

/// `--target`, or this system's baseline processor. Throws on one that cannot be built for.
[[nodiscard]] Halide::Target base_target(const std::string& text);

/// Those of `--backend` that the target has. AVX ones are left out for other processors.
[[nodiscard]] std::vector<Backend> backends_for(const std::string& list, const Halide::Target& base);
/// Those of the driver that a backend has kernels for, the plainest first. Here the one after the last stands for
/// OpenCL.
[[nodiscard]] std::vector<int> instruction_sets_of(Backend backend);
[[nodiscard]] Halide::Target target_for(int instruction_set, const Halide::Target& base);

/// With $CC, or else `cc`, or for another processor Debian's name of its cross compiler. Returns that command.
std::string compile_c(const std::string& source, const std::string& object, const Halide::Target& base);
/// Throws unless that compiler builds for the target.
void check_c_compiler(const Halide::Target& base);
/// For this system, from objects, archives and C files.
void link_shared(const std::vector<std::string>& parts, const std::string& library);

}  // namespace halation::compile
