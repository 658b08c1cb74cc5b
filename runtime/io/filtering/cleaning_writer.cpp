#include "io/filtering/cleaning_writer.h"

#include <fmt/core.h>

#include <utility>

#include "core/threads.h"
#include "core/types.h"
#include "core/views.h"
#include "io/metadata/blocks.h"
#include "io/metadata/location.h"

namespace halation::io {
namespace {

/// Returns a view of `buffer`.
ConstImageView converted_rows(const SrgbConverter& converter, ConstImageView rows, Image& buffer, int threads) {
    if (buffer.shape() != rows.shape) {
        buffer = Image(rows.shape);
    }
    parallel_for(rows.shape.height, threads, [&](int y) {
        std::memcpy(row_of(buffer.view(), y), row_of(rows, y), rows.shape.row_bytes());
        converter.convert(row_of(buffer.view(), y), rows.shape.width);
    });
    return buffer.view();
}

/// A TIFF's colour map for 8-bit samples, or nothing. It has all reds, then all greens, then all blues.
Palette palette_of_display_table(const Directory& table) {
    const std::vector<double> map = table.numbers(TIFFTAG_COLORMAP);
    Palette palette(
        map.size() == std::size_t{3} * 256 && table.fields.at(TIFFTAG_COLORMAP).type == TIFF_SHORT ? 256 : 0,
        {0, 0, 0, 0xFFFF});
    for (std::size_t index = 0; index < 3 * palette.size(); ++index) {
        palette[index % 256].at(index / 256) = static_cast<std::uint16_t>(map[index]);
    }
    return palette;
}

/// What is left after stripping: what says which samples are missing, and how the others are shown.
Annotations bare_annotations(const Annotations& all) {
    Annotations bare{.source = all.source, .display_table = all.display_table, .notes = all.notes};
    if (all.tiff_tags.has(gdal_nodata_tag)) {
        bare.tiff_tags.fields[gdal_nodata_tag] = all.tiff_tags.fields.at(gdal_nodata_tag);
    }
    return bare;
}

}  // namespace

CleaningWriter::CleaningWriter(OutputFile& output, Format format, const Encoding& encoding, const Cleaning& cleaning)
    : Writer(output),
      writer_(open_writer(output, format, encoding)),
      format_(format),
      encoding_(encoding),
      cleaning_(cleaning) {}

void CleaningWriter::start_page(Header& header) {
    converter_ = clean(header);
    writer_->start_page(header);
}

void CleaningWriter::write(ConstImageView rows) {
    writer_->write(converter_ ? converted_rows(*converter_, rows, converted_, encoding_.threads) : rows);
}

std::function<void()> CleaningWriter::prepare_page(Header& header, ConstImageView page) {
    const std::shared_ptr<const SrgbConverter> converter = clean(header);
    if (!converter) {
        return writer_->prepare_page(header, page);
    }
    auto pixels = std::make_shared<Image>();
    std::function<void()> rest = writer_->prepare_page(header, converted_rows(*converter, page, *pixels, 1));
    return [pixels = std::move(pixels), rest = std::move(rest)] { rest(); };
}

std::shared_ptr<const SrgbConverter> CleaningWriter::clean(Header& header) {
    if (cleaning_.strips) {
        return strip(header);
    }
    Annotations& annotations = header.annotations;
    if (header.frame && !encoding_.animates) {
        annotations.left_out.emplace_back("frame times");
    }
    // The other formats have no place for a location, so --keep-location would not keep it.
    const bool holds_location = format_ != Format::pnm && format_ != Format::pfm && !is_array(format_);
    if (holds_location && !cleaning_.keeps_location && remove_location(annotations)) {
        annotations.notes.emplace_back(location_note);
    }
    return nullptr;
}

std::shared_ptr<const SrgbConverter> CleaningWriter::strip(Header& header) {
    SrgbConverter::Layout layout = layout_of(header);
    Annotations all = std::exchange(header.annotations, bare_annotations(header.annotations));
    Annotations& kept = header.annotations;
    if (!header.is_picture) {
        return nullptr;
    }
    if (all.icc_profile.empty()) {
        all.icc_profile = header.displaced_profile;
    }
    const ColourSpace space = ColourSpace::of(all);
    if (!space.unsupported.empty() && !space.profile) {
        std::ranges::copy_if(all.png_chunks, std::back_inserter(kept.png_chunks),
                             [](const PngChunk& chunk) { return chunk.name == "cICP"; });
        kept.notes.push_back(fmt::format("--strip cannot convert {} to sRGB, so the samples and the cICP chunk stay",
                                         space.unsupported));
        return nullptr;
    }

    // A TIFF keeps its display table, so that the numbers stay. A PNG can hold a colour map as its palette.
    Directory& table = kept.display_table;
    if (format_ == Format::png && layout.channels == 1 && layout.type == SampleType::u8 && header.palette.empty()) {
        header.palette = palette_of_display_table(table);
        table = header.palette.empty() ? table : Directory{};
    }
    if (!header.palette.empty()) {
        SrgbConverter(space, {.type = SampleType::u16, .channels = 4, .colours = 3, .white = 65535})
            .convert(header.palette.data(), static_cast<int>(header.palette.size()));
        return nullptr;
    }
    if (table.has(TIFFTAG_COLORMAP)) {
        return nullptr;
    }
    const bool shows_pictures_only = format_ != Format::tiff && !is_array(format_);
    if (table.has(TIFFTAG_PHOTOMETRIC) && table.integer(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISWHITE &&
        (shows_pictures_only || SrgbConverter(space, layout).changes_samples())) {
        layout.is_inverted = true;
        table = {};
    }
    return converter_for(space, all.icc_profile, layout);
}

SrgbConverter::Layout CleaningWriter::layout_of(const Header& header) const {
    const Shape& shape = header.shape;
    // In a format of fixed channels, grey has been repeated to make three.
    const bool is_rgb = shape.channels >= 3 && (header.colours != 1 || !facts_of(format_).channels.empty());
    const SampleType stored = header.masked_type.value_or(shape.type);
    return {.type = shape.type,
            .channels = shape.channels,
            .colours = is_rgb ? 3 : 1,
            .white = is_float(stored) ? header.float_white : white_of(stored),
            .nodata = header.annotations.nodata()};
}

std::shared_ptr<const SrgbConverter> CleaningWriter::converter_for(const ColourSpace& space, const std::string& profile,
                                                                   const SrgbConverter::Layout& layout) {
    Made made{space.profile ? profile : "", space.curve, space.primaries, layout};
    const std::scoped_lock lock(last_mutex_);
    if (last_made_ != made) {
        last_converter_ = std::make_shared<const SrgbConverter>(space, layout);
        last_made_ = std::move(made);
    }
    return last_converter_->changes_samples() ? last_converter_ : nullptr;
}

}  // namespace halation::io
