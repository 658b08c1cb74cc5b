#include "io/codec.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/limits.h"
#include "core/views.h"
#include "core/words.h"

namespace halation::io {
namespace {

using namespace std::string_view_literals;

struct Codec {
    std::string_view name;
    std::vector<std::string_view> extensions;
    std::vector<std::string_view> signatures;
    std::vector<SampleType> types;
    bool holds_alpha;
    decltype(&open_png) open;
    decltype(&start_png) start;
};

/// In the order of `Format`.
const std::array<Codec, 6>& codecs() {
    using enum SampleType;
    static const std::array<Codec, 6> all = {{
        {"PNG", {"png"}, {"\x89PNG"}, {u8, u16}, true, open_png, start_png},
        {"JPEG", {"jpg", "jpeg", "jpe", "jfif"}, {"\xFF\xD8\xFF"}, {u8}, false, open_jpeg, start_jpeg},
        {"TIFF",
         {"tif", "tiff"},
         {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
         {u8, u16, i16, i32, f32},
         true,
         open_tiff,
         start_tiff},
        {"PNM", {"pnm", "pgm", "ppm"}, {"P1", "P2", "P3", "P4", "P5", "P6"}, {u8, u16}, false, open_pnm, start_pnm},
        {"PFM", {"pfm"}, {"PF", "Pf"}, {f32}, false, open_pnm, start_pnm},
        {"NPY", {"npy"}, {"\x93NUMPY"}, {u8, u16, i16, i32, f32}, true, open_npy, start_npy},
    }};
    return all;
}

const Codec& codec_of(Format format) {
    return codecs().at(static_cast<std::size_t>(format));
}

/// A profile for other channels, such as CMYK's after the conversion to RGB, no longer describes the pixels.
void drop_unfitting_profile(Header& header) {
    std::vector<std::uint8_t>& profile = header.metadata.icc_profile;
    constexpr std::size_t colour_space_at = 16;
    const std::string_view wanted = header.shape.channels >= 3 ? "RGB " : "GRAY";
    if (profile.size() < 128 || !std::equal(wanted.begin(), wanted.end(), profile.begin() + colour_space_at)) {
        profile.clear();
    }
}

}  // namespace

void Reader::read(ImageView rows) {
    for (int y = 0; y < rows.shape.height; ++y) {
        read_row(row_of(rows, y), next_row_++);
    }
    if (rows.shape.height > 0 && next_row_ == header.shape.height) {
        finish();
    }
}

std::string_view name_of(Format format) {
    return codec_of(format).name;
}

bool holds_type(Format format, SampleType type) {
    return std::ranges::count(codec_of(format).types, type) != 0;
}

bool holds_alpha(Format format) {
    return codec_of(format).holds_alpha;
}

std::optional<Format> format_by_content(const InputFile& file) {
    const std::string head = file.peek(0, 8);
    const auto* found = std::ranges::find_if(codecs(), [&](const Codec& codec) {
        return std::ranges::any_of(codec.signatures, [&](std::string_view start) { return head.starts_with(start); });
    });
    return found == codecs().end() ? std::nullopt : std::optional(static_cast<Format>(found - codecs().begin()));
}

Format format_by_extension(std::string_view extension, std::string_view what) {
    const std::string plain = lower_case(extension.substr(extension.starts_with('.') ? 1 : 0));
    const auto* found = std::ranges::find_if(
        codecs(), [&](const Codec& codec) { return std::ranges::count(codec.extensions, plain) != 0; });
    if (found == codecs().end()) {
        throw Error(
            Error::Kind::usage,
            fmt::format("{}: {}; the extensions, also for --format, are png, jpg, tif, pgm, ppm, pnm, pfm and npy",
                        what,
                        plain.empty() ? "there is no extension to choose a format by"
                                      : in_quotes(plain) + " is no format that can be written"));
    }
    return static_cast<Format>(found - codecs().begin());
}

std::unique_ptr<Reader> open_reader(InputFile file) {
    const std::optional<Format> format = format_by_content(file);
    if (!format) {
        file.fail(file.size() == 0 ? "the file is empty" : "this is not a PNG, JPEG, TIFF, PNM, PFM or NPY file");
    }
    std::unique_ptr<Reader> reader = codec_of(*format).open(std::move(file));
    reader->format = *format;
    drop_unfitting_profile(reader->header);
    return turn_upright(std::move(reader));
}

std::unique_ptr<Writer> open_writer(OutputFile& file, Format format, Header header, const WriteOptions& options) {
    const auto refuse = [&](const std::string& cause) {
        return Error(Error::Kind::usage, fmt::format("{}: {}", file.name(), cause));
    };
    check_shape(header.shape);
    if (!holds_type(format, header.shape.type)) {
        throw refuse(fmt::format("{} cannot hold {} samples; write TIFF or NPY", name_of(format),
                                 halation::name_of(header.shape.type)));
    }
    if (header.shape.channels % 2 == 0 && !holds_alpha(format)) {
        throw refuse(
            fmt::format("{} cannot hold {} channels; write PNG, TIFF or NPY", name_of(format), header.shape.channels));
    }
    if (options.quality < 1 || options.quality > 100 || options.compression.value_or(0) < 0 ||
        options.compression.value_or(0) > 9) {
        throw refuse("--quality goes from 1 to 100, and --compression from 0 to 9");
    }
    drop_unfitting_profile(header);
    return codec_of(format).start(file, header, options);
}

void swap_bytes(std::byte* samples, std::size_t bytes, std::size_t sample_size) {
    for (std::size_t at = 0; sample_size == 2 && at < bytes; at += 2) {
        std::swap(samples[at], samples[at + 1]);
    }
    for (std::size_t at = 0; sample_size > 2 && at < bytes; at += sample_size) {
        std::reverse(samples + at, samples + at + sample_size);
    }
}

}  // namespace halation::io
