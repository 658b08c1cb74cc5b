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

void TiffGaps::add_nodata_of_colours(double nodata, int stored_colours) {
    of_pixels_.emplace_back(stored_colours, nodata);
}

void TiffGaps::find_mask(Reader& reader, const std::string& mask_header, const TiffExtent& page, bool has_side_files) {
    if (!mask_header.empty()) {
        mask_.emplace(reader.file, mask_header);
        return;
    }
    const auto path = has_side_files ? find_suffixed(reader.file.path(), ".msk") : std::nullopt;
    if (!path) {
        return;
    }
    const MaskFile& side = mask_file_.emplace(*path);
    if (side.directory && TiffExtent(*side.directory).is_mask_for(page)) {
        mask_.emplace(side.file, side.header, bands_of_mask_file(*side.directory));
        return;
    }
    reader.notes.push_back(fmt::format("{} is no mask that fits it, and was not used", path->string()));
    if (side.directory) {
        reader.losses.emplace_back("mask");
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
    if (mask_) {
        mask_->hide(y, row);
    }
}

}  // namespace halation::io
