#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "halation/io.h"
#include "io/files.h"

/// Readers and writers work a band of rows at a time, from the top, so that memory follows an image's width.
/// The C libraries report errors through callbacks, which throw; their frames have unwind tables and own nothing.
namespace halation::io {

struct Header {
    Shape shape;
    Metadata metadata = {};
    /// The last of 2 or 4 channels is plain data and not alpha.
    bool channels_are_data = false;
};

class Reader {
public:
    explicit Reader(InputFile input) : file(std::move(input)) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    virtual ~Reader() = default;

    /// Fills `rows` with the next rows. The call that reads the last row also checks the rest of the file.
    void read(ImageView rows);

    InputFile file;
    Header header;
    Format format = Format::png;
    /// As EXIF and TIFF number it. Always 1 in what `open_reader` returns.
    int orientation = 1;
    /// Things that the user should know.
    std::vector<std::string> notes;

protected:
    virtual void read_row(std::byte* row, int y) = 0;
    virtual void finish() {}

private:
    int next_row_ = 0;
};

class Writer {
public:
    Writer() = default;
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    virtual ~Writer() = default;

    virtual void write(ConstImageView rows) = 0;
    virtual void finish() {}
};

/// Recognises the format by content, and turns the image upright.
[[nodiscard]] std::unique_ptr<Reader> open_reader(InputFile file);
/// Throws when the format cannot hold the header's type or channels. `file` must outlive the writer.
[[nodiscard]] std::unique_ptr<Writer> open_writer(OutputFile& file, Format format, Header header,
                                                  const WriteOptions& options);

[[nodiscard]] std::optional<Format> format_by_content(const InputFile& file);
/// In any case, with or without the dot. Throws a usage error that calls it `what`.
[[nodiscard]] Format format_by_extension(std::string_view extension, std::string_view what);
[[nodiscard]] std::string_view name_of(Format format);
[[nodiscard]] bool holds_type(Format format, SampleType type);
[[nodiscard]] bool holds_alpha(Format format);

std::unique_ptr<Reader> open_png(InputFile file);
std::unique_ptr<Reader> open_jpeg(InputFile file);
std::unique_ptr<Reader> open_tiff(InputFile file);
std::unique_ptr<Reader> open_pnm(InputFile file);
std::unique_ptr<Reader> open_npy(InputFile file);
/// Holds the whole image, unless it is upright already.
std::unique_ptr<Reader> turn_upright(std::unique_ptr<Reader> stored);

std::unique_ptr<Writer> start_png(OutputFile& file, const Header& header, const WriteOptions& options);
std::unique_ptr<Writer> start_jpeg(OutputFile& file, const Header& header, const WriteOptions& options);
std::unique_ptr<Writer> start_tiff(OutputFile& file, const Header& header, const WriteOptions& options);
std::unique_ptr<Writer> start_pnm(OutputFile& file, const Header& header, const WriteOptions& options);
std::unique_ptr<Writer> start_npy(OutputFile& file, const Header& header, const WriteOptions& options);

/// The numbers of a 1-D or 2-D array, at full precision and of any numeric type.
[[nodiscard]] Kernel read_npy_kernel(InputFile file);

/// Returns the orientation in an EXIF block, or 1, and sets it to 1 there.
int take_orientation(std::vector<std::uint8_t>& exif);

[[nodiscard]] std::optional<Resolution> exif_resolution(const std::vector<std::uint8_t>& exif);
/// What fits one marker.
inline constexpr std::size_t longest_jpeg_exif = 65527;

/// Reverses the bytes of each sample.
void swap_bytes(std::byte* samples, std::size_t bytes, std::size_t sample_size);

}  // namespace halation::io
