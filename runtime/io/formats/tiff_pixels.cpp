#include "io/formats/tiff_pixels.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/types.h"
#include "io/bytes.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"

namespace halation::io {

TiffPixels::TiffPixels(const TiffHandle& tiff, const Directory& directory, const TiffReading& reading, Reader& reader)
    : bits_(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      stored_channels_(tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)) {
    const int format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    kind_ = {is_unsigned                     ? 'u'
             : format == SAMPLEFORMAT_INT    ? 'i'
             : format == SAMPLEFORMAT_IEEEFP ? 'f'
                                             : 'c',
             static_cast<std::size_t>(bits_ + 7) / 8};
    const std::optional<SampleType> type = reading_type(kind_, reading.decoding.keeps_f64);
    if (!type || (bits_ % 8 != 0 && (!is_unsigned || bits_ > 16))) {
        tiff.file.fail(fmt::format("TIFF samples of {} bits that are {} are not supported", bits_,
                                   kind_.letter == 'c'   ? "complex"
                                   : kind_.letter == 'f' ? "floats"
                                                         : "integers"));
    }
    choose_model(tiff, reading, directory, reader);
    if (stored_channels_ < stored_colours_) {
        tiff.file.fail(fmt::format("damaged TIFF: its colours need {} samples a pixel, but it has {}", stored_colours_,
                                   stored_channels_));
    }
    Header& header = reader.header;
    header.colours = colours_ = stored_colours_ > 1 || model_ == Model::palette ? 3 : 1;
    header.shape.channels = colours_ + stored_channels_ - stored_colours_;
    header.shape.type = model_ == Model::palette ? SampleType::u8 : *type;
    tiff.file.check_size(header.shape.width, header.shape.height, header.shape.channels);
    shape_ = header.shape;
    describe_extra_samples(tiff, reader);

    stored_white_ = kind_.letter == 'f' ? 1 : std::ldexp(1, is_unsigned ? bits_ : bits_ - 1) - 1;
    white_ = is_unsigned && model_ != Model::indices
                 ? std::ldexp(1, static_cast<int>(8 * sample_bytes(shape_.type))) - 1
                 : stored_white_;
    if (white_ != stored_white_ && bits_ > 1 && model_ != Model::palette) {
        reader.notes.push_back(fmt::format("samples of 0..{} were scaled to 0..{}", stored_white_, white_));
    }
    if (kind_ == doubles && shape_.type == SampleType::f32) {
        reader.notes.emplace_back(narrowed_doubles_note);
        reader.losses.emplace_back("precision");
    }
    Origin& origin = header.annotations.origin;
    origin.gain = white_ / stored_white_;
    origin.white = model_ == Model::min_is_white ? std::optional(white_) : std::nullopt;
    origin.has_converted_colours =
        model_ != Model::as_stored && model_ != Model::indices && model_ != Model::min_is_white;
    convert_gdal_items(header.annotations);
    convert_nodata(header.annotations, reading.decoding.applies_masks);
}

void TiffPixels::convert_nodata(Annotations& annotations, bool applies_masks) {
    const std::optional<double> nodata = annotations.nodata();
    if (!nodata || std::isnan(*nodata)) {
        return;
    }
    const bool marks_nothing = !is_whole(*nodata) || *nodata < 0 || *nodata > stored_white_;
    if (annotations.origin.has_converted_colours || (marks_nothing && !annotations.origin.keeps_numbers())) {
        annotations.tiff_tags.fields.erase(gdal_nodata_tag);
        if (!applies_masks || marks_nothing) {
            annotations.left_out.emplace_back("nodata value");
        }
        return;
    }
    double value = model_ == Model::min_is_white ? stored_white_ - *nodata : *nodata;
    if (white_ != stored_white_) {
        value = std::floor(value * (white_ / stored_white_) + 0.5);
    } else if (kind_ == doubles && shape_.type == SampleType::f32) {
        value = static_cast<float>(value);
    } else if (kind_ == NumberKind{'f', 2}) {
        const std::array halves = {half_float_bits(value), half_float_bits(value, true)};
        to_doubles(kind_, halves.data(), half_stand_ins_);
        // A value too small for f16 is not worth the loss of every 0.
        half_nodata_ = half_stand_ins_[0] != value && half_stand_ins_[1] != 0 ? nodata : std::nullopt;
    }
    if (value != *nodata) {
        annotations.tiff_tags.fields[gdal_nodata_tag] = Field::of_text(fmt::format("{}", value));
    }
}

void TiffPixels::read_palette(const TiffHandle& tiff, const Directory& directory, bool keeps_indices, Reader& reader) {
    const std::vector<double> map = directory.numbers(TIFFTAG_COLORMAP);
    tiff.require(map.size() == 3U << bits_ && directory.fields.at(TIFFTAG_COLORMAP).type == TIFF_SHORT);
    // Old programs wrote 8-bit entries.
    const int unit = std::ranges::max(map) < 256 ? 257 : 1;
    const auto entry = [&](std::size_t at) { return static_cast<std::uint16_t>(map[at] * unit); };
    model_ = keeps_indices ? Model::indices : Model::palette;
    for (std::size_t index = 0, count = map.size() / 3; index < count; ++index) {
        palette_.push_back({entry(index), entry(count + index), entry(2 * count + index), 0xFFFF});
    }
    if (keeps_indices) {
        reader.header.palette = palette_;
        return;
    }
    reader.notes.emplace_back("the palette's colours were taken in place of the stored numbers");
    reader.losses.emplace_back("palette indices");
}

void TiffPixels::choose_model(const TiffHandle& tiff, const TiffReading& reading, const Directory& directory,
                              Reader& reader) {
    std::uint16_t photometric = stored_channels_ >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff.get(), TIFFTAG_PHOTOMETRIC, &photometric);
    Annotations& annotations = reader.header.annotations;
    const bool has_whole_range = kind_.letter == 'u' && bits_ <= 16;
    const bool is_table = photometric == PHOTOMETRIC_PALETTE || photometric == PHOTOMETRIC_MINISWHITE;
    const Decoding::Indices indices = reading.decoding.indices;
    // A header's palette is for one channel, so indices with further bands keep theirs as a display table.
    const bool has_indices_and_more = photometric == PHOTOMETRIC_PALETTE && indices == Decoding::Indices::always &&
                                      stored_channels_ > 1 && bits_ % 8 == 0;
    if ((is_table && ((reading.shows_intensities && bits_ >= 8) || !has_whole_range)) || has_indices_and_more ||
        (photometric == PHOTOMETRIC_MINISBLACK && directory.has(TIFFTAG_COLORMAP))) {
        annotations.display_table.set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, {static_cast<double>(photometric)});
        if (directory.has(TIFFTAG_COLORMAP)) {
            annotations.display_table.fields[TIFFTAG_COLORMAP] = directory.fields.at(TIFFTAG_COLORMAP);
        }
    } else if (photometric == PHOTOMETRIC_MINISWHITE && bits_ == 1 && reading.is_from_tifffile) {
        reader.notes.emplace_back("tifffile's booleans were read as 0 for false and 255 for true");
    } else if (photometric == PHOTOMETRIC_MINISWHITE) {
        model_ = Model::min_is_white;
        reader.notes.emplace_back("min-is-white samples were inverted, so that 0 is black");
    } else if (photometric == PHOTOMETRIC_PALETTE) {
        read_palette(tiff, directory, indices != Decoding::Indices::never && stored_channels_ == 1, reader);
    } else if (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR) {
        // By now libtiff has been told to turn YCbCr into RGB.
        stored_colours_ = 3;
    } else if (photometric == PHOTOMETRIC_SEPARATED) {
        if (tiff.field<std::uint16_t>(TIFFTAG_INKSET) != INKSET_CMYK || stored_channels_ < 4 || !has_whole_range) {
            tiff.file.fail("of the separated TIFFs, only CMYK of up to 16 bits is supported");
        }
        model_ = Model::cmyk;
        stored_colours_ = 4;
        converter_ = cmyk_to_srgb(reader);
    } else if (photometric == PHOTOMETRIC_CIELAB || photometric == PHOTOMETRIC_ICCLAB) {
        if (stored_channels_ < 3 || !has_whole_range || bits_ % 8 != 0) {
            tiff.file.fail("of the Lab TIFFs, only those with three channels of 8 or 16 bits are supported");
        }
        model_ = photometric == PHOTOMETRIC_CIELAB ? Model::lab : Model::unsigned_lab;
        stored_colours_ = 3;
        converter_ = lab_to_srgb();
        annotations.icc_profile.clear();
        reader.notes.emplace_back("Lab was converted to sRGB, and colours outside that were clipped");
        reader.losses.emplace_back("Lab colours");
    } else if (photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_MASK) {
        tiff.file.fail(photometric == PHOTOMETRIC_ITULAB
                           ? "ITU Lab is not supported"
                           : fmt::format("TIFF's photometric interpretation {} is not supported", photometric));
    }
}

void TiffPixels::describe_extra_samples(const TiffHandle& tiff, Reader& reader) {
    std::uint16_t count = 0;
    const std::uint16_t* listed = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &listed);
    Header& header = reader.header;
    std::vector<double>& meanings = header.extra_samples;
    meanings.resize(stored_channels_ - stored_colours_, EXTRASAMPLE_UNSPECIFIED);
    std::copy_backward(listed + count - std::min<std::size_t>(count, meanings.size()), listed + count, meanings.end());
    const auto alphas = std::ranges::count_if(meanings, [](double kind) { return kind != EXTRASAMPLE_UNSPECIFIED; });
    header.has_alpha =
        alphas == 1 && meanings.back() != EXTRASAMPLE_UNSPECIFIED && (shape_.channels == 2 || shape_.channels == 4);
    is_premultiplied_ = header.has_alpha && meanings.back() == EXTRASAMPLE_ASSOCALPHA;
    if (is_premultiplied_) {
        reader.notes.emplace_back("its colours were divided by their associated alpha, which is now unassociated");
        reader.losses.emplace_back("associated alpha");
    }
    if (alphas > 0 && !header.has_alpha) {
        reader.notes.emplace_back("beside further bands, alpha is taken as one more band of data");
    }
}

bool TiffPixels::is_plain() const {
    return (model_ == Model::as_stored || model_ == Model::indices) && !is_premultiplied_ && bits_ % 8 == 0 &&
           kind_ == kind_of(shape_.type);
}

std::string TiffPixels::stored_samples(double value) const {
    const double values = std::ldexp(1, bits_), lowest = kind_.letter == 'u' ? 0 : -values / 2;
    std::uint64_t word = 0;
    if (kind_.letter == 'f') {
        word = bits_ == 64   ? std::bit_cast<std::uint64_t>(value)
               : bits_ == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                             : half_float_bits(value);
    } else if (value >= lowest && value < lowest + values) {
        word = static_cast<std::int64_t>(value);
    }
    if (bits_ % 8 == 0) {
        return integer_bytes(word, kind_.bytes, false);
    }
    // Eight samples fill whole bytes, from the highest bit down.
    std::string packed(bits_, '\0');
    for (int bit = 0; bit < 8 * bits_; ++bit) {
        packed[bit / 8] |= static_cast<char>((word >> (bits_ - 1 - bit % bits_) & 1U) << (7 - bit % 8));
    }
    return packed;
}

void TiffPixels::unpack(std::span<const std::uint8_t* const> planes) {
    stored_.resize(static_cast<std::size_t>(shape_.width) * stored_channels_);
    converted_.resize(stored_.size() / planes.size());
    for (std::size_t plane = 0; plane < planes.size(); ++plane) {
        if (bits_ % 8 == 0) {
            to_doubles(kind_, planes[plane], converted_);
        }
        for (std::size_t index = 0, bit = 0; bits_ % 8 != 0 && index < converted_.size(); ++index) {
            unsigned value = 0;
            for (const std::size_t end = bit + bits_; bit < end; ++bit) {
                value = value << 1U | (planes[plane][bit / 8] >> (7 - bit % 8) & 1U);
            }
            converted_[index] = value;
        }
        copy_strided(converted_.data(), 1, &stored_[plane], planes.size(), converted_.size(), sizeof(double));
    }
}

void TiffPixels::convert_with_profile() {
    std::vector<std::uint16_t> colours;
    for (std::size_t pixel = 0; pixel < stored_.size(); pixel += stored_channels_) {
        for (int channel = 0; channel < stored_colours_; ++channel) {
            const double value = stored_[pixel + channel], values = stored_white_ + 1;
            // Both kinds of Lab count a and b in 256ths of the range: as signed numbers, or from its middle.
            const double unit = model_ == Model::cmyk || (channel == 0 && (model_ == Model::lab || bits_ == 8))
                                    ? stored_white_
                                    : values * 255 / 256;
            const double shifted = model_ == Model::lab && channel > 0 ? std::fmod(value + values / 2, values) : value;
            colours.push_back(std::lround(std::min(shifted / unit, 1.0) * 65535));
        }
    }
    rgb_.resize(3 * static_cast<std::size_t>(shape_.width));
    converter_(colours.data(), rgb_);
}

void TiffPixels::convert(std::span<const std::uint8_t* const> planes, std::byte* row) {
    unpack(planes);
    if (half_nodata_) {
        std::ranges::replace_if(
            stored_, [&](double value) { return std::ranges::count(half_stand_ins_, value) != 0; }, *half_nodata_);
    }
    if (converter_) {
        convert_with_profile();
    }
    converted_.resize(static_cast<std::size_t>(shape_.width) * shape_.channels);
    for (std::size_t x = 0; x < static_cast<std::size_t>(shape_.width); ++x) {
        const double* const from = &stored_[x * stored_channels_];
        double* const to = &converted_[x * shape_.channels];
        std::copy(from + stored_colours_, from + stored_channels_, to + colours_);
        const double alpha = is_premultiplied_ ? from[stored_channels_ - 1] : 0;
        for (int channel = 0; channel < colours_; ++channel) {
            double value = 0;
            if (converter_) {
                value = rgb_[3 * x + channel] * stored_white_ / 65535;
            } else if (model_ == Model::palette) {
                value = (palette_[static_cast<std::size_t>(from[0])][channel] >> 8U) * stored_white_ / white_;
            } else if (model_ == Model::cmyk) {
                value = (stored_white_ - from[channel]) * (stored_white_ - from[3]) / stored_white_;
            } else {
                value = model_ == Model::min_is_white ? stored_white_ - from[channel] : from[channel];
            }
            if (alpha > 0) {
                value = kind_.letter == 'f' ? value / alpha
                                            : std::clamp(value * stored_white_ / alpha, -stored_white_, stored_white_);
            }
            to[channel] = value;
        }
    }
    for (double& value : std::span(converted_).first(kind_.letter == 'f' ? 0 : converted_.size())) {
        value = std::floor(value * (white_ / stored_white_) + 0.5);
    }
    from_doubles(converted_, shape_.type, row);
}

}  // namespace halation::io
