#include "files/fitting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/names.h"
#include "core/views.h"
#include "io/samples.h"

namespace halation::files {

using io::white;

template <typename From, typename To>
void Fitting::convert_row(const From* from, To* to) {
    const bool drops_alpha = from_.channels % 2 == 0 && to_.channels % 2 == 1;
    const int colours = from_.channels - (drops_alpha ? 1 : 0);
    const double full = maps_range_ ? static_cast<double>(white<From>) : white<To>;
    for (int x = 0; x < from_.width; ++x, from += from_.channels) {
        const double coverage = drops_alpha ? std::clamp(from[colours] / full, 0.0, 1.0) : 1;
        for (int channel = 0; channel < to_.channels; ++channel) {
            double value = (from[channel % colours] * coverage + full * (1 - coverage)) * (white<To> / full);
            if constexpr (std::is_integral_v<To>) {
                value = std::floor(value + 0.5);
                if (!(value >= 0 && value <= white<To>)) {
                    ++clipped_;
                    value = value > 0 ? white<To> : 0;
                }
            }
            *to++ = static_cast<To>(value);
        }
    }
}

ConstImageView Fitting::apply(ConstImageView rows) {
    if (from_ == to_) {
        return rows;
    }
    if (fitted_.shape().height < rows.shape.height) {
        fitted_ = Image({to_.width, rows.shape.height, to_.channels, to_.type});
    }
    io::with_sample_type(from_.type, [&]<typename From>(From) {
        io::with_sample_type(to_.type, [&]<typename To>(To) {
            for (int y = 0; y < rows.shape.height; ++y) {
                convert_row(reinterpret_cast<const From*>(row_of(rows, y)),
                            reinterpret_cast<To*>(row_of(fitted_.view(), y)));
            }
        });
    });
    return rows_of(fitted_.view(), {0, rows.shape.height});
}

std::vector<std::string> Fitting::notes(std::string_view format) const {
    std::vector<std::string> said;
    if (from_.type != to_.type) {
        const auto range = [](SampleType type) {
            return type == SampleType::f32 ? "0..1" : type == SampleType::u8 ? "0..255" : "0..65535";
        };
        said.push_back(fmt::format(
            "{} cannot hold {}, so {}{}", format, name_of(from_.type),
            maps_range_ ? fmt::format("{} was mapped to {} ({})", range(from_.type), range(to_.type), name_of(to_.type))
                        : fmt::format("the numbers were stored as {}", name_of(to_.type)),
            clipped_ > 0 ? fmt::format("; {} samples were clipped (try --view normalize)", clipped_) : ""));
    }
    if (from_.channels % 2 == 0 && to_.channels % 2 == 1) {
        said.push_back(fmt::format("{} has no alpha, so the image was composited over white", format));
    }
    return said;
}

}  // namespace halation::files
