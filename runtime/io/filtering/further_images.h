#pragma once

#include <memory>
#include <vector>

#include "io/filtering/notes.h"
#include "io/filtering/planning.h"

namespace halation::io {

/// The open files of a program's `input` lines, in that order, for one page of its input.
class FurtherImages {
public:
    FurtherImages(const Job& job, int page);

    [[nodiscard]] const std::vector<std::unique_ptr<Reader>>& readers() const { return readers_; }
    [[nodiscard]] std::vector<Header> headers() const;
    /// Once their last rows are read.
    void add_notes_to(Notes& notes) const;

    /// Throws a usage error unless the options have a file for each line, and no other.
    static void check(const Job& job);

private:
    std::vector<std::unique_ptr<Source>> sources_;
    std::vector<std::unique_ptr<Reader>> readers_;
};

}  // namespace halation::io
