#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace halation::io {

/// Turns inks or Lab into sRGB with Little CMS. All samples have 16 bits.
class ColourConverter {
public:
    /// From 4 samples a pixel, where 0 is no ink. Nothing if there is no usable profile. Either way the profile is
    /// taken, since it does not describe RGB, and a note says how the colours are converted.
    [[nodiscard]] static std::optional<ColourConverter> for_cmyk(std::string& profile, std::vector<std::string>& notes);
    /// From 3 samples a pixel, relative to D50: L from 0 to 100 fills the range, and a and b are (value + 128) * 257.
    [[nodiscard]] static ColourConverter for_lab();

    void convert(const std::uint16_t* from, std::span<std::uint16_t> rgb) const;

private:
    std::shared_ptr<void> transform_;
};

}  // namespace halation::io
