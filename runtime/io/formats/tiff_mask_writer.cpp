#include "io/formats/tiff_mask_writer.h"

#include <algorithm>
#include <cmath>

#include "io/bytes.h"

namespace halation::io {

TiffMaskWriter::TiffMaskWriter(const Shape& page, Spool& strips)
    : page_(page),
      strips_(strips),
      row_bytes_((page.width + 7) / 8),
      strip_rows_(static_cast<int>(std::min<std::size_t>((1 << 18) / (row_bytes_ * page.channels) + 1, page.height))),
      planes_(page.channels) {}

void TiffMaskWriter::add_row(std::span<const double> row) {
    const std::size_t channels = planes_.size(), width = page_.width;
    for (std::size_t channel = 0; channel < channels; ++channel) {
        std::string& plane = planes_[channel];
        const std::size_t start = plane.size();
        plane.append(row_bytes_, '\xFF');
        for (std::size_t x = 0; x < width; ++x) {
            if (std::isnan(row[x * channels + channel])) {
                plane[start + x / 8] &= static_cast<char>(~(0x80U >> x % 8));
                hides_any_ = true;
            }
        }
    }
    if (++rows_added_ % strip_rows_ == 0 || rows_added_ == page_.height) {
        end_strip();
    }
}

TiffMaskWriter::Place TiffMaskWriter::spool(const std::string& strip) {
    const Place place{strips_.size(), strip.size()};
    strips_.append(strip);
    return place;
}

void TiffMaskWriter::end_strip() {
    constexpr int level = 6;
    const bool bands_agree = std::ranges::count(planes_, planes_.front()) == std::ssize(planes_);
    std::vector<Place>& places = places_.emplace_back();
    for (std::string& plane : planes_) {
        if (places.empty() || !bands_agree) {
            places.push_back(spool(deflated(plane, level)));
        }
        plane.clear();
    }
}

Directory TiffMaskWriter::finish() {
    const std::size_t samples = std::ranges::max(places_, {}, &std::vector<Place>::size).size();
    std::vector<double> offsets, sizes;
    for (std::size_t sample = 0; sample < samples; ++sample) {
        for (const std::vector<Place>& places : places_) {
            // Strips could share their bytes, but then a program that edits one band would change them all.
            const Place place =
                sample < places.size() ? places[sample] : spool(strips_.read(places[0].position, places[0].bytes));
            offsets.push_back(static_cast<double>(place.position));
            sizes.push_back(static_cast<double>(place.bytes));
        }
    }
    Directory mask;
    const auto set = [&](int tag, TIFFDataType type, int value, std::size_t times = 1) {
        mask.set(tag, type, std::vector<double>(times, value));
    };
    set(TIFFTAG_SUBFILETYPE, TIFF_LONG, FILETYPE_MASK);
    set(TIFFTAG_IMAGEWIDTH, TIFF_LONG, page_.width);
    set(TIFFTAG_IMAGELENGTH, TIFF_LONG, page_.height);
    set(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, samples);
    set(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_ADOBE_DEFLATE);
    set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MASK);
    set(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, static_cast<int>(samples));
    set(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, strip_rows_);
    set(TIFFTAG_PLANARCONFIG, TIFF_SHORT, samples > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
    if (samples > 1) {
        set(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, EXTRASAMPLE_UNSPECIFIED, samples - 1);
    }
    mask.set(TIFFTAG_STRIPOFFSETS, TIFF_LONG8, offsets);
    mask.set(TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG8, sizes);
    return mask;
}

}  // namespace halation::io
