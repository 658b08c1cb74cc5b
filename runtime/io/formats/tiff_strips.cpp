#include "io/formats/tiff_strips.h"

#include <algorithm>
#include <utility>

#include "core/threads.h"
#include "core/types.h"
#include "core/views.h"
#include "io/formats/tiff_metadata.h"

namespace halation::io {

TiffStrips::TiffStrips(const Header& header, const TiffCoding& coding)
    : shape_(header.shape), planes_(header.is_planar ? shape_.channels : 1), compression_(coding.compression) {
    shape_.type = header.masked_type.value_or(shape_.type);
    predictor_ = {.kind = compression_ == 0 || !coding.has_predictor ? PREDICTOR_NONE
                          : is_float(shape_.type)                    ? PREDICTOR_FLOATINGPOINT
                                                                     : PREDICTOR_HORIZONTAL,
                  .sample_bytes = sample_bytes(shape_.type),
                  .channels = static_cast<std::size_t>(shape_.channels / planes_),
                  .is_big_endian = coding.is_big_endian};
    const std::size_t bytes = planes_ == 1 ? 1 << 18 : 1 << 20;
    rows_ = static_cast<int>(std::min<std::size_t>(bytes / shape_.row_bytes() + 1, shape_.height));
}

std::vector<std::string> TiffStrips::encode(ConstImageView band, int threads) const {
    std::vector<std::string> strips(static_cast<std::size_t>((band.shape.height - 1) / rows_ + 1) * planes_);
    const std::size_t bytes = shape_.row_bytes() / planes_, size = predictor_.sample_bytes;
    parallel_for(static_cast<int>(strips.size()), threads, [&](int index) {
        const int top = index / planes_ * rows_, height = std::min(rows_, band.shape.height - top);
        std::string strip(bytes * height, '\0');
        for (int y = 0; y < height; ++y) {
            auto* const row = reinterpret_cast<std::uint8_t*>(&strip[y * bytes]);
            copy_strided(row_of(band, top + y) + index % planes_ * size, planes_, row, 1, bytes / size, size);
            predictor_.apply({row, bytes});
        }
        strips[index] = compression_ == 0 ? std::move(strip) : deflated(strip, compression_);
    });
    return strips;
}

Directory TiffStrips::describe(Header& header) const {
    Directory page = take_tiff_metadata(header.annotations);
    const auto set = [&](int tag, TIFFDataType type, int value, int times = 1) {
        page.set(tag, type, std::vector<double>(times, value));
    };
    const int colours =
        shape_.channels >= 3 && header.colours != 1 && (header.colours == 3 || shape_.channels <= 4) ? 3 : 1;
    const char letter = kind_of(shape_.type).letter;
    set(TIFFTAG_IMAGEWIDTH, TIFF_LONG, shape_.width);
    set(TIFFTAG_IMAGELENGTH, TIFF_LONG, shape_.height);
    set(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, shape_.channels);
    set(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, static_cast<int>(8 * predictor_.sample_bytes), shape_.channels);
    set(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
        letter == 'f'   ? SAMPLEFORMAT_IEEEFP
        : letter == 'i' ? SAMPLEFORMAT_INT
                        : SAMPLEFORMAT_UINT,
        shape_.channels);
    set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    set(TIFFTAG_PLANARCONFIG, TIFF_SHORT, planes_ > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    set(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, rows_);
    set(TIFFTAG_COMPRESSION, TIFF_SHORT, compression_ == 0 ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE);
    if (predictor_.kind != PREDICTOR_NONE) {
        set(TIFFTAG_PREDICTOR, TIFF_SHORT, predictor_.kind);
    }
    if (shape_.channels > colours) {
        std::vector<double> meanings = header.extra_samples;
        meanings.resize(shape_.channels - colours, EXTRASAMPLE_UNSPECIFIED);
        meanings.back() = header.has_alpha ? EXTRASAMPLE_UNASSALPHA : meanings.back();
        page.set(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, meanings);
    }
    describe_colour_map(header, page);
    return page;
}

void TiffStrips::describe_colour_map(Header& header, Directory& page) const {
    Annotations& annotations = header.annotations;
    // A colour map has one entry for each value of the type.
    const Directory table = std::exchange(annotations.display_table, {});
    if (table.has(TIFFTAG_COLORMAP) && shape_.type != annotations.origin.shape.type) {
        annotations.left_out.emplace_back("display table");
    } else {
        for (const auto& [tag, field] : table.fields) {
            page.fields[tag] = field;
        }
    }
    if (header.palette.empty()) {
        return;
    }
    if (shape_.channels != 1 || (shape_.type != SampleType::u8 && shape_.type != SampleType::u16)) {
        annotations.left_out.emplace_back("palette");
        return;
    }
    const std::size_t entries = std::size_t{1} << 8 * sample_bytes(shape_.type), grey_step = 0xFFFF / (entries - 1);
    std::vector<double> map;
    for (std::size_t colour = 0; colour < 3; ++colour) {
        for (std::size_t index = 0; index < entries; ++index) {
            map.push_back(static_cast<double>(index < header.palette.size() ? header.palette[index].at(colour)
                                                                            : index * grey_step));
        }
    }
    page.set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, {PHOTOMETRIC_PALETTE});
    page.set(TIFFTAG_COLORMAP, TIFF_SHORT, map);
    if (std::ranges::any_of(header.palette, [](const auto& entry) { return entry[3] != 0xFFFF; })) {
        annotations.left_out.emplace_back("the palette's transparency");
    }
}

}  // namespace halation::io
