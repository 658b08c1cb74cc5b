#pragma once

#include "io/files.h"
#include "io/filtering/notes.h"

/// The files that GIS programs keep beside an image, and take for part of it.
namespace halation::io {

struct Derivation {
    std::filesystem::path input;  ///< Empty if the result is made from no file.
    std::filesystem::path output;
    Format input_format = Format::png;
    Format output_format = Format::png;
    Change change;
    bool strips = false;
    bool keeps_location = false;
};

/// Commits the output, and leaves no side file beside it that does not fit it.
void commit_with_side_files(OutputFile& file, const Derivation& derivation, Notes& notes);

}  // namespace halation::io
