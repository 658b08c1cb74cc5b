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
[[nodiscard]] Halide::Target target_for(Backend backend, const Halide::Target& base);

/// With $CC, or else `cc`, or for another processor Debian's name of its cross compiler.
void compile_c(const std::filesystem::path& source, const std::filesystem::path& object, const Halide::Target& base);
/// For this system, from objects, archives and C files.
void link_shared(const std::vector<std::string>& parts, const std::string& library);

}  // namespace halation::compile
