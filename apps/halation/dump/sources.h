#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

/// The `.cl` files of a dump. Beside them, `sources.json` keeps each as it was dumped, which shows what was edited.
namespace halation::dump {

struct SourceFile {
    std::filesystem::path path;
    std::string text;
    /// Unknown in a dump of version 1, and in a folder that was put together by hand.
    std::optional<std::string> as_dumped = {};
    /// Without `as_dumped`: it was saved later than the dump.
    bool is_edited = false;
};

/// NAME.cl and NAME.readable.cl, of which at least one is there.
struct ProgramFiles {
    std::optional<SourceFile> exact, readable;

    /// The one that was edited, or else the exact one. Throws if both were edited into different programs.
    [[nodiscard]] const SourceFile& to_build() const;
};

/// By program.
[[nodiscard]] std::map<std::string, ProgramFiles> source_files_in(const std::filesystem::path& folder);

/// Without what an editor changes unasked: carriage returns, and space at the end of the file.
[[nodiscard]] std::string as_typed(std::string_view text);

/// What a dump has for a file: its text without any edit, and the text that ran.
struct DumpedSource {
    std::string own, built;
};

/// The files to write for these sources, which go by their files' names, and `sources.json`. An edited file is left
/// out, with a note. One that may have been edited is first copied aside.
[[nodiscard]] std::map<std::filesystem::path, std::string> files_keeping_edits(
    const std::filesystem::path& folder, const std::map<std::string, DumpedSource>& sources);

}  // namespace halation::dump
