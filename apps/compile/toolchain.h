#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compile/targets.h"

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

/// $CC, or else the usual name of a C compiler for the system.
class CCompiler {
public:
    /// Throws unless it builds for the system.
    explicit CCompiler(const System& system);

    /// For size, unless it `has_hot_loops`.
    void compile(const std::string& source, const std::string& object, bool has_hot_loops) const;

private:
    System system_;
    std::vector<std::string> flags_;
};

/// What the system calls a shared library.
[[nodiscard]] std::string shared_library_name(const std::string& name, const System& system);
/// From objects, archives and C files. Where the objects do not say so themselves, it exports only `exported`.
void link_shared(const std::vector<std::string>& parts, const std::string& library, const System& system,
                 const std::vector<std::string>& exported = {});

}  // namespace halation::compile
