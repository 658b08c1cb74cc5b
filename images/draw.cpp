// Draws the sample image: a night harbour, with soft light, hard edges and fine lines for filters to work on.
// usage: draw_sample OUT
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>

#include "halation/error.h"
#include "halation/io.h"

namespace {

using Colour = std::array<double, 3>;
constexpr int width = 360;
constexpr int height = 240;
constexpr double shore = 160;

Colour mix(const Colour& from, const Colour& to, double share) {
    return {std::lerp(from[0], to[0], share), std::lerp(from[1], to[1], share), std::lerp(from[2], to[2], share)};
}

/// From 0 to 1, and the same on every machine.
double chance(double a, double b) {
    std::uint32_t bits =
        static_cast<std::uint32_t>(a + 99) * 2654435761U ^ static_cast<std::uint32_t>(b + 99) * 2246822519U;
    bits = (bits ^ bits >> 15U) * 3266489917U;
    return (bits >> 8U) / 0x1p24;
}

Colour above_water(double x, double y) {
    const double house = std::floor(x / 24);
    const double roof = shore - 20 - 62 * chance(house, 1);
    if (house < 9 && y > roof) {
        const bool is_window = std::fmod(x, 8) > 2 && std::fmod(x, 8) < 6 && std::fmod(y - roof, 11) > 5;
        const bool is_lit = is_window && chance(x / 8, (y - roof) / 11) < 0.45;
        return is_lit ? Colour{255, 214, 120} : mix({16, 18, 36}, {50, 44, 70}, chance(house, 2));
    }
    const bool is_sail = y < shore - 8 && x > 240 + (shore - 8 - y) * 0.45 && x < 266;
    const bool is_hull = y > shore - 6 && std::abs(x - 260) < 22 - (y - shore + 6);
    if (is_sail || is_hull) {
        return is_sail ? Colour{235, 232, 240} : Colour{20, 16, 24};
    }
    if (std::hypot(x - 292, y - 62) < 30) {
        return {255, 240, 205};
    }
    const bool is_star = y < 90 && chance(x, y) < 0.003;
    return is_star ? Colour{255, 255, 255} : mix({18, 28, 84}, {232, 104, 62}, std::pow(y / shore, 2));
}

Colour scene(double x, double y) {
    if (y < shore) {
        return above_water(x, y);
    }
    const double depth = y - shore;
    const double sway = depth / 14 * std::sin(depth * 0.9 + x / 40);
    return mix(above_water(std::max(0.0, x + sway), std::max(0.0, shore - 1.7 * depth)), {10, 30, 60}, 0.45);
}

}  // namespace

int main(int count, char** words) {
    if (count != 2) {
        std::cerr << "usage: draw_sample OUT\n";
        return 2;
    }
    halation::Image image({width, height, 3});
    auto* sample = static_cast<std::uint8_t*>(image.data());
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            const Colour upper = mix(scene(x + 0.25, y + 0.25), scene(x + 0.75, y + 0.25), 0.5);
            const Colour lower = mix(scene(x + 0.25, y + 0.75), scene(x + 0.75, y + 0.75), 0.5);
            for (const double level : mix(upper, lower, 0.5)) {
                *sample++ = static_cast<std::uint8_t>(std::lround(level));
            }
        }
    }
    try {
        halation::io::write(words[1], image.view(), {}, {.compression = 9});
    } catch (const halation::Error& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
