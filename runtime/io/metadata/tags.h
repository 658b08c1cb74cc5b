#pragma once

#include <tiff.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.h"

/// TIFF's directories of tagged fields, which EXIF uses too. libtiff knows a fixed list of tags, and cannot copy a
/// field that it does not know, so metadata is read and written here.
namespace halation::io {

/// A field's values as they are stored, but always little-endian.
struct Field {
    TIFFDataType type = TIFF_UNDEFINED;
    std::string bytes = {};
    /// Where the values stood in the file or block that they were read from.
    std::uint64_t position = 0;
    /// The values are in the output already, at `position`, and a directory only points to them.
    bool is_placed = false;

    [[nodiscard]] static Field of(TIFFDataType type, const std::vector<double>& numbers);
    [[nodiscard]] static Field of_text(const std::string& text) { return {TIFF_ASCII, text + '\0'}; }

    [[nodiscard]] std::vector<double> numbers() const;
    /// Without the NULs at its end.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::string stored_bytes(bool is_big_endian) const;
};

/// tifffile gives a page two descriptions: the user's, and then its own. The second is kept under this key.
inline constexpr int second_description_tag = 0x10000 + TIFFTAG_IMAGEDESCRIPTION;

struct Directory {
    std::map<int, Field> fields = {};
    /// The EXIF, GPS and interoperability directories.
    std::vector<Directory> children = {};
    /// In a child, the tag that points to it.
    int tag = 0;

    /// As read: where it starts, and where a child's entry in its parent does.
    std::uint64_t position = 0;
    std::uint64_t entry_position = 0;
    /// As read: where the pointer to the next directory stands, and its value.
    std::uint64_t next_position = 0;
    std::uint64_t next = 0;
    /// As read: a field or a child lay outside the file, and is missing here.
    bool is_damaged = false;

    [[nodiscard]] bool has(int field) const { return fields.contains(field); }
    /// These four are empty where there is no such field.
    [[nodiscard]] const Field& at(int field) const;
    [[nodiscard]] std::vector<double> numbers(int field) const { return at(field).numbers(); }
    [[nodiscard]] std::string text(int field) const { return at(field).text(); }
    [[nodiscard]] std::string bytes(int field) const { return at(field).bytes; }
    /// The first value as an offset, a count or a code: 0 where it is missing, negative or past 2^53.
    [[nodiscard]] std::uint64_t integer(int field) const;
    void set(int field, TIFFDataType type, const std::vector<double>& values) {
        fields[field] = Field::of(type, values);
    }
    void set_shorts(int field, int value, std::size_t count = 1) {
        set(field, TIFF_SHORT, std::vector<double>(count, value));
    }
};

struct TagLayout {
    bool is_big_endian = false;
    bool is_bigtiff = false;

    [[nodiscard]] std::size_t offset_bytes() const { return is_bigtiff ? 8 : 4; }
    /// The first 8 or 16 bytes of a file.
    [[nodiscard]] std::string header(std::uint64_t first_directory) const;
    /// A directory that is to stand at the even `position`, followed by its values and children. With `is_last`
    /// false, it says that the next directory comes right after these.
    [[nodiscard]] std::string encode(const Directory& directory, std::uint64_t position, bool is_last = true) const;
};

/// Reads from a file or a block that may be damaged in any way.
class TagReader {
public:
    /// The file or the block must outlive the reader.
    explicit TagReader(const InputFile& file);
    explicit TagReader(std::string_view block);

    [[nodiscard]] const TagLayout& layout() const { return layout_; }
    /// 0 where there is no TIFF header.
    [[nodiscard]] std::uint64_t first() const { return first_; }
    /// Nothing if the directory is not within the file. Fields of more than `longest` bytes are passed over.
    [[nodiscard]] std::optional<Directory> read(std::uint64_t position,
                                                std::size_t longest = std::numeric_limits<std::size_t>::max()) const;

private:
    /// Gives up to so many bytes from a position on.
    using Peek = std::function<std::string(std::uint64_t, std::size_t)>;

    TagReader(Peek peek, std::uint64_t size);
    [[nodiscard]] std::optional<Directory> read_within(std::uint64_t position, std::size_t longest, int depth,
                                                       std::uint64_t& budget) const;

    Peek peek_;
    std::uint64_t size_;
    TagLayout layout_;
    std::uint64_t first_ = 0;
};

}  // namespace halation::io
