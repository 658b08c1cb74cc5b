#include "io/formats/tiff_gaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"

namespace halation::io {

void TiffGaps::find_values(Reader& reader, int stored_bands, bool has_side_files) {
    Annotations& annotations = reader.header.annotations;
    AuxNodata aux = has_side_files ? read_aux_nodata(reader.file.path(), stored_bands) : AuxNodata{};
    const std::vector<double> own = take_nodata_values(annotations.tiff_tags);
    if (const std::vector<double>& values = aux.of_pixel.empty() ? own : aux.of_pixel;
        std::ssize(values) == stored_bands) {
        of_pixels_.push_back(values);
    }
    if (aux.of_bands.empty()) {
        return;
    }
    // As texts, NaN equals NaN.
    std::vector<std::string> texts;
    for (std::optional<double>& value : aux.of_bands) {
        value = value ? value : annotations.nodata();
        texts.push_back(value ? fmt::format("{}", *value) : "");
    }
    if (std::ranges::count(texts, texts.front()) == stored_bands) {
        annotations.tiff_tags.fields[gdal_nodata_tag] = Field::of_text(texts.front());
    } else {
        annotations.tiff_tags.fields.erase(gdal_nodata_tag);
        of_bands_ = std::move(aux.of_bands);
    }
}

void TiffGaps::find_mask(Reader& reader, const std::string& mask_header, const TiffExtent& page, bool has_side_files) {
    if (!mask_header.empty()) {
        mask_.emplace(reader.file, mask_header);
    } else if (const auto path = has_side_files ? find_suffixed(reader.file.path(), ".msk") : std::nullopt) {
        const TagReader tags(mask_file_.emplace(*path));
        const std::optional<Directory> directory = tags.read(tags.first());
        if (directory && TiffExtent(*directory).is_mask_for(page)) {
            mask_.emplace(*mask_file_, tags.layout().header(tags.first()));
            masked_bands_ = bands_of_mask_file(*directory);
        } else {
            reader.notes.push_back(fmt::format("{} is no mask that fits it, and was not used", path->string()));
        }
        if (directory && !mask_) {
            reader.losses.emplace_back("mask");
        }
    }
    if (mask_) {
        mask_blocks_.emplace(*mask_, std::string(1, '\0'), 0);
        const int bits = mask_->field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
        mask_->require(bits > 0 && 8 % bits == 0);
    }
}

void TiffGaps::hide(int y, std::span<const double> stored, std::span<double> row, const Shape& shape) {
    const std::size_t channels = shape.channels, bands = stored.size() / shape.width;
    const auto matches = [&](double sample, double value) {
        return sample == value || (std::isnan(sample) && std::isnan(value)) ||
               (shape.type == SampleType::f32 && sample == static_cast<float>(value));
    };
    for (std::size_t x = 0; (!of_pixels_.empty() || !of_bands_.empty()) && x < row.size() / channels; ++x) {
        const std::span<const double> pixel = stored.subspan(x * bands, bands);
        bool is_missing = std::ranges::any_of(of_pixels_, [&](const std::vector<double>& values) {
            return values.size() <= bands && std::ranges::equal(pixel.first(values.size()), values, matches);
        });
        for (std::size_t band = 0; band < std::min(bands, of_bands_.size()); ++band) {
            const std::optional<double>& value = of_bands_[band];
            if (value && matches(pixel[band], *value)) {
                bands == channels ? void(row[x * channels + band] = NAN) : void(is_missing = true);
            }
        }
        if (is_missing) {
            std::ranges::fill(row.subspan(x * channels, channels), NAN);
        }
    }
    apply_mask(y, row, shape);
}

void TiffGaps::apply_mask(int y, std::span<double> row, const Shape& shape) {
    if (!mask_ || !mask_blocks_) {
        return;
    }
    const std::size_t width = shape.width, channels = shape.channels;
    const std::size_t bits = mask_->field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    const std::size_t samples = mask_->field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const std::size_t samples_in_plane = samples / mask_blocks_->planes();
    std::vector<std::uint8_t> line(mask_blocks_->row_bytes());
    // Where the page's bands were converted to colours, each of those depends on all of them.
    const bool is_by_channel = samples == channels;
    for (std::size_t sample = 0; sample < samples; ++sample) {
        if (sample % samples_in_plane == 0) {
            mask_blocks_->read(sample / samples_in_plane, y, 1, line.data());
        }
        if (samples > 1 && !masked_bands_.empty() && std::ranges::count(masked_bands_, sample) == 0) {
            continue;
        }
        const unsigned ones = (1U << bits) - 1;
        for (std::size_t x = 0, bit = sample % samples_in_plane * bits; x < width;
             ++x, bit += samples_in_plane * bits) {
            if ((line[bit / 8] >> (8 - bits - bit % 8) & ones) == 0) {
                std::ranges::fill(
                    row.subspan(x * channels + (is_by_channel ? sample : 0), is_by_channel ? 1 : channels), NAN);
            }
        }
    }
}

}  // namespace halation::io
