#pragma once

#include "dump/sources.h"
#include "trace/calls.h"

namespace halation::dump {

/// The original's kernels that an edit lacks, or gives other arguments.
[[nodiscard]] std::vector<trace::Misfit> misfits_of(const SourceFile& edit, std::string_view original);

/// The folder of `--opencl-source`, whose files are built in place of the programs of those names.
class Edits {
public:
    /// No edits.
    Edits() = default;
    /// Reads the files. Throws if there is no such folder, or if a program has two edits.
    explicit Edits(const std::filesystem::path& folder);

    /// The text to build. Says so where the folder has none for this program.
    [[nodiscard]] std::string source_for(const std::string& program, std::string_view original);
    /// After `source_for`.
    [[nodiscard]] const std::vector<trace::Misfit>& misfits(const std::string& program) { return misfits_[program]; }
    /// After `source_for`: what was changed, as a unified difference. Empty for no change.
    [[nodiscard]] std::string difference(const std::string& program, std::string_view original) const;

    struct File : SourceFile {
        bool is_used = false;
    };
    /// By program, the file that is built.
    [[nodiscard]] const std::map<std::string, File>& files() const { return files_; }

private:
    std::filesystem::path folder_;
    std::map<std::string, ProgramFiles> programs_;
    std::map<std::string, File> files_;
    std::map<std::string, std::vector<trace::Misfit>> misfits_;
};

}  // namespace halation::dump
