#include "io/formats/codec.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/limits.h"
#include "core/words.h"
#include "io/bytes.h"

namespace halation::io {
namespace {

/// "P", one of `kinds`, and a space or a comment.
bool starts_as_pnm(std::string_view head, std::string_view kinds) {
    return head.size() >= 3 && head[0] == 'P' && contains(kinds, head.substr(1, 1)) &&
           (std::isspace(static_cast<unsigned char>(head[2])) != 0 || head[2] == '#');
}

bool starts_as_tiff(std::string_view head) {
    const std::uint64_t version = integer_at(head, 2, 2, head.starts_with("MM"));
    return (head.starts_with("II") || head.starts_with("MM")) &&
           (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG);
}

struct Codec {
    FormatFacts facts;
    bool (*recognises)(std::string_view head);
    decltype(&open_png) open;
    decltype(&start_png) start;
};

/// In the order of `Format`.
const std::array<Codec, 8>& codecs() {
    using enum SampleType;
    using Head = std::string_view;
    static const std::array<Codec, 8> all = {{
        {{.name = "PNG", .extensions = {"png"}, .types = {u8, u16}, .channels = {1, 2, 3, 4}},
         [](Head head) { return head.starts_with("\x89PNG"); },
         open_png,
         start_png},
        {{.name = "JPEG", .extensions = {"jpg", "jpeg", "jpe", "jfif"}, .types = {u8}, .channels = {1, 3}},
         [](Head head) { return head.starts_with("\xFF\xD8\xFF"); },
         open_jpeg,
         start_jpeg},
        {{.name = "TIFF", .extensions = {"tif", "tiff"}, .holds_pages = true}, starts_as_tiff, open_tiff, start_tiff},
        {{.name = "PNM",
          .extensions = {"pnm", "pgm", "ppm"},
          .types = {u8, u16},
          .channels = {1, 3},
          .holds_pages = true},
         [](Head head) { return starts_as_pnm(head, "123456"); },
         open_pnm,
         start_pnm},
        {{.name = "PFM", .extensions = {"pfm"}, .types = {f32}, .channels = {1, 3}, .holds_pages = true},
         [](Head head) { return starts_as_pnm(head, "Ff"); },
         open_pnm,
         start_pnm},
        {{.name = "NPY", .extensions = {"npy"}, .holds_pages = true},
         [](Head head) { return head.starts_with("\x93NUMPY"); },
         open_npy,
         start_npy},
        {{.name = "WebP", .extensions = {"webp"}, .types = {u8}, .channels = {3, 4}, .holds_pages = true},
         [](Head head) { return head.starts_with("RIFF") && slice(head, 8, 4) == "WEBP"; },
         open_webp,
         start_webp},
        {{.name = "CSV", .extensions = {"csv"}, .holds_pages = true},
         [](Head /*head*/) { return false; },
         nullptr,
         start_csv},
    }};
    return all;
}

const Codec& codec_of(Format format) {
    if (static_cast<std::size_t>(format) >= codecs().size()) {
        throw Error(Error::Kind::usage, fmt::format("there is no format number {}", static_cast<int>(format)));
    }
    return codecs().at(static_cast<std::size_t>(format));
}

template <typename Condition>
std::optional<Format> format_where(Condition condition) {
    const auto* found = std::ranges::find_if(codecs(), condition);
    return found == codecs().end() ? std::nullopt : std::optional(static_cast<Format>(found - codecs().begin()));
}

bool is_colour(const Header& header) {
    return !header.palette.empty() || (header.colours != 1 && header.shape.channels >= 3);
}

}  // namespace

void Header::set_picture(const Shape& picture) {
    shape = picture;
    colours = shape.channels >= 3 ? 3 : 1;
    has_alpha = shape.channels == 2 || shape.channels == 4;
}

void Reader::read(ImageView rows) {
    if (rows.shape.height == 0) {
        return;
    }
    read_rows(rows, next_row_);
    next_row_ += rows.shape.height;
    if (next_row_ == header.shape.height) {
        finish();
    }
}

std::unique_ptr<Reader> Source::page(int index) {
    if (index < 0 || !has_page(index)) {
        file.fail(fmt::format("there is no page {} that can be read{}", index,
                              page_count ? fmt::format("; the last is {}", *page_count - 1) : "; pages count from 0"));
    }
    std::unique_ptr<Reader> reader = open_page(index);
    reader->header.annotations.source = format;
    check_profile(reader->header.annotations, is_colour(reader->header));
    return turn_upright(std::move(reader));
}

std::function<void()> Writer::prepare_page(Header& header, ConstImageView page) {
    return [this, &header, page] {
        start_page(header);
        write(page);
        end_page();
    };
}

bool FormatFacts::holds(SampleType type) const {
    return types.empty() || std::ranges::count(types, type) != 0;
}

bool FormatFacts::holds_channels(int count) const {
    return channels.empty() || std::ranges::count(channels, count) != 0;
}

const FormatFacts& facts_of(Format format) {
    return codec_of(format).facts;
}

std::optional<Format> format_by_content(const InputFile& file) {
    const std::string head = file.peek(0, 12);
    return format_where([&](const Codec& codec) { return codec.recognises(head); });
}

std::string plain_extension(std::string_view extension) {
    return lower_case(extension.substr(extension.starts_with('.') ? 1 : 0));
}

std::optional<Format> find_format(std::string_view extension) {
    const std::string plain = plain_extension(extension);
    return format_where([&](const Codec& codec) { return std::ranges::count(codec.facts.extensions, plain) != 0; });
}

Format format_by_extension(std::string_view extension, std::string_view what) {
    if (const std::optional<Format> format = find_format(extension)) {
        return *format;
    }
    const std::string plain = plain_extension(extension);
    throw Error(
        Error::Kind::usage,
        fmt::format(
            "{}: {}; the extensions, also for --format, are png, jpg, webp, tif, pgm, ppm, pnm, pfm, npy and csv", what,
            plain.empty() ? "there is no extension to choose a format by"
                          : in_quotes(plain) + " is not a format that can be written"));
}

std::unique_ptr<Source> open_source(InputFile file, const Decoding& decoding) {
    const std::optional<Format> format = format_by_content(file);
    if (!format) {
        file.fail(file.size() == 0 ? "the file is empty" : "this is not a PNG, JPEG, WebP, TIFF, PNM, PFM or NPY file");
    }
    std::unique_ptr<Source> source = codec_of(*format).open(std::move(file), decoding);
    source->format = *format;
    return source;
}

std::unique_ptr<Source> open_source(const std::filesystem::path& path, const Decoding& decoding) {
    // Where a header with Windows line ends stops, only the file's size can tell.
    const auto has_frames = [](std::string_view head) { return starts_as_pnm(head, "123456") && head[2] != '\r'; };
    return open_source(InputFile(path, has_frames), decoding);
}

std::unique_ptr<Writer> open_writer(OutputFile& file, Format format, const Encoding& encoding) {
    const auto refuse = [&](const char* cause) {
        return Error(Error::Kind::usage, fmt::format("{}: {}", file.name(), cause));
    };
    if (encoding.quality < 1 || encoding.quality > 100 || encoding.compression.value_or(0) < 0 ||
        encoding.compression.value_or(0) > 9) {
        throw refuse("--quality goes from 1 to 100, and --compression from 0 to 9");
    }
    if (encoding.lossless && format == Format::jpeg) {
        throw refuse("JPEG cannot be --lossless; write WebP or PNG");
    }
    return codec_of(format).start(file, encoding);
}

void check_page(Header& header, Format format, std::string_view file_name) {
    const FormatFacts& facts = facts_of(format);
    const Shape& shape = header.shape;
    check_shape(shape);
    if (!facts.holds(shape.type)) {
        throw Error(Error::Kind::usage,
                    fmt::format("{}: {} cannot hold {} samples; write {}TIFF or NPY", file_name, facts.name,
                                halation::name_of(shape.type), shape.type == SampleType::u16 ? "PNG, " : ""));
    }
    if (!facts.holds_channels(shape.channels)) {
        throw Error(Error::Kind::usage,
                    fmt::format("{}: {} cannot hold {} channel{}; write {}TIFF or NPY", file_name, facts.name,
                                shape.channels, shape.channels == 1 ? "" : "s", shape.channels <= 4 ? "PNG, " : ""));
    }
    const bool has_palette = format == Format::png && !header.palette.empty() && shape.type == SampleType::u8;
    std::string profile = header.annotations.icc_profile;
    check_profile(header.annotations, format == Format::tiff ? is_colour(header) : has_palette || shape.channels >= 3);
    if (header.annotations.icc_profile.empty()) {
        header.displaced_profile = std::move(profile);
    }
}

void check_axes(std::string_view axes) {
    std::string sorted(axes);
    std::ranges::sort(sorted);
    const bool has_each_once = std::ranges::includes(std::string_view("cnxyz"), sorted);
    if (!axes.empty() && !(has_each_once && contains(sorted, "xy"))) {
        throw Error(Error::Kind::usage,
                    fmt::format("--axes: {} must have y and x, and may have c for channels, z for a volume and n for "
                                "pages, each once, such as cyx or nyxc",
                                in_quotes(axes)));
    }
}

}  // namespace halation::io
