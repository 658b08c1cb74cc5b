#pragma once

#include <map>
#include <optional>

#include "io/formats/codec.h"
#include "io/metadata/microscopes.h"

namespace halation::io {

/// The directories of a TIFF. They follow the pixels, when it is known whether offsets fit 32 bits, and until then all
/// but the first wait in a temporary file.
class TiffDirectoryWriter {
public:
    /// A classic TIFF ends at `classic_limit` at the latest.
    TiffDirectoryWriter(OutputFile& file, std::uint64_t classic_limit);

    [[nodiscard]] bool is_empty() const { return count_ == 0; }
    /// Where the strips of masks wait.
    [[nodiscard]] Spool& mask_strips() { return mask_strips_; }

    /// ImageJ reads no BigTIFF. It stores a larger stack as one directory, before pixels of any length, and finds
    /// the other pages by their size. For an uncompressed stack that may need this, returns how many bytes the caller
    /// is to leave free where the file stands, and else 0.
    [[nodiscard]] std::size_t reserve_for_imagej(const Directory& first, std::size_t strips, std::uint64_t page_bytes);

    struct Mask {
        Directory directory;
        bool hides_any = false;
    };
    void add(Directory page, const WrittenPage& written, const std::optional<Mask>& mask);
    /// Writes them where the file stands, and then the file's header.
    void finish(bool is_big_endian);

private:
    void wait(const Directory& directory);
    [[nodiscard]] Directory take_waiting();
    [[nodiscard]] bool fits_one_directory() const;
    void append_page(const TagLayout& layout, int index, std::uint64_t masks_position);

    OutputFile& file_;
    std::uint64_t classic_limit_;
    Directory first_;
    Spool waiting_, mask_strips_;
    std::uint64_t next_waiting_ = 0;
    std::uint64_t reserved_position_ = 0;
    int count_ = 0;
    std::map<int, WrittenPage> written_;  ///< Only the pages that differ from the one before.
    std::map<int, bool> masks_;           ///< The pages that have a mask waiting, and whether it hides anything.
    bool has_gaps_ = false;
    bool is_stack_ = false;  ///< A description counts the directories of the chain as pages.
};

}  // namespace halation::io
