#pragma once

#include <filesystem>
#include <map>

#include "trace/calls.h"

namespace halation::dump {

/// The folder of `--opencl-source`, whose NAME.cl files are built in place of the programs of those names.
class Edits {
public:
    /// No edits.
    Edits() = default;
    /// Reads the files. Throws if there is no such folder.
    explicit Edits(const std::filesystem::path& folder);

    /// The text to build. Says so where the folder has none for this program.
    [[nodiscard]] std::string source_for(const std::string& program, std::string_view original);
    /// After `source_for`: the original's kernels that the edit lacks or gives other arguments.
    [[nodiscard]] const std::vector<trace::Misfit>& misfits(const std::string& program) { return misfits_[program]; }

    struct File {
        std::filesystem::path path;
        std::string text;
        bool is_used = false;
    };
    /// By program.
    [[nodiscard]] const std::map<std::string, File>& files() const { return files_; }

private:
    std::filesystem::path folder_;
    std::map<std::string, File> files_;
    std::map<std::string, std::vector<trace::Misfit>> misfits_;
};

}  // namespace halation::dump
