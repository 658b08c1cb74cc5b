#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "halation/io.h"
#include "io/files.h"
#include "io/metadata/annotations.h"

/// A source gives a reader for each page of a file. Readers and writers work a band of rows at a time, from the top,
/// so that memory follows an image's width.
/// The C libraries report errors through callbacks, which throw; their frames have unwind tables and own nothing.
namespace halation::io {

/// Red, green, blue and alpha for each index, from 0 to 65535.
using Palette = std::vector<std::array<std::uint16_t, 4>>;

/// How a picture of an animation is shown.
struct FrameTiming {
    int duration_ms = 0;
    int loops = 0;  ///< How often the animation plays. 0 is for ever.
};

struct Header {
    Shape shape;
    Annotations annotations = {};
    /// How many of the channels are the picture's: 1 for grey, 3 for RGB, or 0 where the file does not say.
    int colours = 0;
    /// The last channel is straight alpha. Other channels beside the colours are plain data.
    bool has_alpha = false;
    /// How a TIFF described and laid out its channels, so that another can do the same.
    std::vector<double> extra_samples = {};
    bool is_planar = false;
    /// Set for a page with a mask: the type that the file stores. The rows are then floats that hold it exactly, with
    /// NaN for each missing sample. A writer rounds and saturates them.
    std::optional<SampleType> masked_type = {};
    /// Not empty if the one channel holds indices into it. A result's indices may pass its end; index i is then shown
    /// as the grey level i.
    Palette palette = {};
    std::optional<FrameTiming> frame = {};
    /// Set for a plane of a volume that is being filtered: how many planes that has.
    std::optional<int> depth = {};
    /// The samples are colours or intensities, and not slopes, edges or truth values.
    bool is_picture = true;
    /// What white is, if they are floats.
    double float_white = 1;
    /// A profile that `check_page` took out of the annotations, because it is for grey and the file is RGB, or the
    /// other way round. Its tone curve still says how bright the samples are.
    std::string displaced_profile = {};

    /// Grey or RGB, with alpha as the last of 2 or 4 channels.
    void set_picture(const Shape& picture);
};

class Reader {
public:
    explicit Reader(InputFile& input) : file(input) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    virtual ~Reader() = default;

    /// Fills packed `rows` with the next rows. The call that reads the last row also checks the rest of the page.
    void read(ImageView rows);

    InputFile& file;
    Header header;
    /// A TIFF's orientation tag, which overrules that of EXIF and XMP.
    std::optional<std::uint64_t> orientation;
    /// What the user should know, whether the file holds pictures that are no pages of its source, and what else it
    /// holds that the rows and the header lack, such as "palette indices". All are complete once the last row is read.
    std::vector<std::string> notes;
    bool has_unread_pictures = false;
    std::vector<std::string> losses;

protected:
    virtual void read_rows(ImageView rows, int top) = 0;
    virtual void finish() {}

private:
    int next_row_ = 0;
};

/// A reader for rows that a source has at hand, or can fetch without any state.
class FunctionReader final : public Reader {
public:
    using Fill = std::function<void(ImageView rows, int top)>;
    FunctionReader(InputFile& input, Fill fill) : Reader(input), fill_(std::move(fill)) {}

private:
    void read_rows(ImageView rows, int top) override { fill_(rows, top); }

    Fill fill_;
};

/// It must outlive its readers.
class Source {
public:
    explicit Source(InputFile input) : file(std::move(input)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    virtual ~Source() = default;

    /// Unless they are independent, pages are asked for in rising order, and when the one before has been read.
    [[nodiscard]] virtual bool has_page(int index) { return index < page_count.value_or(0); }
    /// Upright. Throws if there is no such page.
    [[nodiscard]] std::unique_ptr<Reader> page(int index);
    /// Which pages are the planes of each volume. Throws if the file cannot say.
    [[nodiscard]] virtual Volumes volumes() const {
        file.fail("a volume is the pages of a TIFF, or an NPY array with z among its --axes");
    }

    InputFile file;
    Format format = Format::png;
    /// Nothing where only reading on can tell.
    std::optional<int> page_count = 1;
    /// Several readers may work at once.
    bool has_independent_pages = false;
    /// There are several pages, and each has a `Header::frame`.
    bool is_animation = false;
    /// For WebP: the picture, or at least one frame, is stored without loss.
    bool is_lossless_webp = false;
    /// What follows the last page may be a damaged one.
    bool ends_in_unread_data = false;
    std::vector<std::string> notes;

protected:
    virtual std::unique_ptr<Reader> open_page(int index) = 0;
};

/// The source of a format that has one page.
class OnePage final : public Source {
public:
    using Open = std::function<std::unique_ptr<Reader>(InputFile&)>;
    OnePage(InputFile input, Open open) : Source(std::move(input)), open_(std::move(open)) {}

private:
    std::unique_ptr<Reader> open_page(int /*index*/) override { return open_(file); }

    Open open_;
};

struct Decoding {
    /// When a page with a palette is read as its indices, and not as their colours.
    enum class Indices { never, if_opaque, always };

    std::string axes = {};
    bool keeps_f64 = false;
    /// A mask is read, as `Header::masked_type` describes. Otherwise it is left out, with a note.
    bool applies_masks = false;
    Indices indices = Indices::never;
};

struct Encoding {
    int quality = 90;
    std::optional<int> compression = {};
    bool lossless = false;
    bool progressive = false;
    int threads = 1;
    /// For NPY: the axes, if they are not the usual ones.
    std::string axes = {};
    /// How many pages there will be. An animated PNG must know that, and so must an NPY whose axis n is not the first.
    /// With z, it counts volumes.
    int pages = 1;
    /// For PNG and WebP: the pages become the frames of an animation. Otherwise there is only one.
    bool animates = false;
    /// The size past which a TIFF needs offsets of 64 bits. Tests lower it.
    std::uint64_t classic_tiff_limit = 0xFFFFFFFF;
};

class Writer {
public:
    explicit Writer(OutputFile& output) : file(output) {}
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;
    virtual ~Writer() = default;

    /// Takes out of the annotations what it stores. The header has passed `check_page`.
    virtual void start_page(Header& header) = 0;
    virtual void write(ConstImageView rows) = 0;
    virtual void end_page() {}
    virtual void finish() {}

    /// For a whole page after the first: does now, on any thread, what needs no order, and returns the rest of the
    /// writing. The arguments must live until that has been called.
    [[nodiscard]] virtual std::function<void()> prepare_page(Header& header, ConstImageView page);

    OutputFile& file;
};

/// Where the next byte will be written.
[[nodiscard]] inline std::uint64_t position_of(const OutputFile& file) {
    return ftello(file.stream());
}

/// What a format can hold.
struct FormatFacts {
    std::string_view name;
    std::vector<std::string_view> extensions;
    std::vector<SampleType> types = {};  ///< Empty for all.
    std::vector<int> channels = {};      ///< Empty for any number. An even number of these ends with alpha.
    bool holds_pages = false;            ///< Any file's pages. PNG holds only the frames of an animation.

    [[nodiscard]] bool holds(SampleType type) const;
    [[nodiscard]] bool holds_channels(int count) const;
};

/// Whether it holds only numbers, which no program takes for a picture or a map.
[[nodiscard]] inline bool is_array(Format format) {
    return format == Format::npy || format == Format::csv;
}
[[nodiscard]] const FormatFacts& facts_of(Format format);
[[nodiscard]] std::optional<Format> format_by_content(const InputFile& file);
/// In lower case and without its dot.
[[nodiscard]] std::string plain_extension(std::string_view extension);
/// In any case, with or without the dot.
[[nodiscard]] std::optional<Format> find_format(std::string_view extension);
/// The same, but throws a usage error that calls it `what`.
[[nodiscard]] Format format_by_extension(std::string_view extension, std::string_view what);

/// Recognises the format by content.
[[nodiscard]] std::unique_ptr<Source> open_source(InputFile file, const Decoding& decoding = {});
/// The same, and takes the frames of a pipe as they arrive.
[[nodiscard]] std::unique_ptr<Source> open_source(const std::filesystem::path& path, const Decoding& decoding = {});
/// `file` must outlive the writer.
[[nodiscard]] std::unique_ptr<Writer> open_writer(OutputFile& file, Format format, const Encoding& encoding);
/// Throws when the format cannot hold the page's type or channels, and displaces a profile that does not fit them.
void check_page(Header& header, Format format, std::string_view file_name);

/// Throws a usage error unless they are y and x, and perhaps c, z and n, each once.
void check_axes(std::string_view axes);
void check_kernel_size(const InputFile& file, std::size_t width, std::size_t height, std::size_t depth);
/// The numbers of an array of up to three axes, at full precision and of any numeric type.
[[nodiscard]] Kernel read_npy_kernel(InputFile file);

/// Applies the page's orientation, and resets it in EXIF and XMP. A page that must be turned is held whole.
std::unique_ptr<Reader> turn_upright(std::unique_ptr<Reader> stored);

std::unique_ptr<Source> open_png(InputFile file, const Decoding& decoding);
std::unique_ptr<Source> open_jpeg(InputFile file, const Decoding& decoding);
std::unique_ptr<Source> open_tiff(InputFile file, const Decoding& decoding);
std::unique_ptr<Source> open_pnm(InputFile file, const Decoding& decoding);
std::unique_ptr<Source> open_npy(InputFile file, const Decoding& decoding);
std::unique_ptr<Source> open_webp(InputFile file, const Decoding& decoding);

std::unique_ptr<Writer> start_png(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_jpeg(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_tiff(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_pnm(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_npy(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_csv(OutputFile& file, const Encoding& encoding);
std::unique_ptr<Writer> start_webp(OutputFile& file, const Encoding& encoding);

}  // namespace halation::io
