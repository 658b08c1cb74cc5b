// Draws the sample image: a night harbour, with soft light, hard edges, fine lines and texture for filters to work on.
// The second file gets the same scene as a sensor sees it in the dark, with grain and hot pixels.
// usage: draw_sample OUT NOISY_OUT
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

/// From 0 to 1: chances on a grid, joined smoothly, and summed over four ever finer grids.
double mottling(double x, double y) {
    const auto ease = [](double at) {
        const double share = at - std::floor(at);
        return share * share * (3 - 2 * share);
    };
    double sum = 0;
    for (const double fineness : {1, 2, 4, 8}) {
        const double u = x * fineness;
        const double v = y * fineness;
        const auto along_row = [&](double row) { return std::lerp(chance(u, row), chance(u + 1, row), ease(u)); };
        sum += std::lerp(along_row(v), along_row(v + 1), ease(v)) / fineness;
    }
    return sum / 1.875;
}

Colour above_water(double x, double y) {
    const double house = std::floor(x / 24);
    const double roof = shore - 20 - 62 * chance(house, 1);
    if (house < 9 && y > roof) {
        const bool is_window = std::fmod(x, 8) > 2 && std::fmod(x, 8) < 6 && std::fmod(y - roof, 11) > 5;
        const bool is_lit = is_window && chance(x / 8, (y - roof) / 11) < 0.45;
        const double brick = chance(x / 4 + std::fmod(std::floor(y / 2), 2) / 2, y / 2);
        const Colour wall = mix(mix({16, 18, 36}, {50, 44, 70}, chance(house, 2)), {110, 76, 72}, 0.3 * brick);
        return is_lit ? Colour{255, 214, 120} : wall;
    }
    const bool is_sail = y < shore - 8 && x > 240 + (shore - 8 - y) * 0.45 && x < 266;
    const bool is_hull = y > shore - 6 && std::abs(x - 260) < 22 - (y - shore + 6);
    if (is_sail || is_hull) {
        return is_sail ? Colour{235, 232, 240} : Colour{20, 16, 24};
    }
    if (std::hypot(x - 292, y - 62) < 30) {
        return mix({255, 244, 212}, {170, 160, 150}, std::pow(mottling(x / 12, y / 12), 2));
    }
    const bool is_star = y < 90 && chance(x, y) < 0.003;
    const Colour sky = is_star ? Colour{255, 255, 255} : mix({18, 28, 84}, {232, 104, 62}, std::pow(y / shore, 2));
    return mix(sky, {190, 140, 150}, std::clamp(3 * (mottling(x / 60, y / 14) - 0.55), 0.0, 0.6));
}

Colour scene(double x, double y) {
    if (y < shore) {
        return above_water(x, y);
    }
    const double depth = y - shore;
    const double sway = depth / 14 * std::sin(depth * 0.9 + x / 40);
    return mix(above_water(std::max(0.0, x + sway), std::max(0.0, shore - 1.7 * depth)), {10, 30, 60}, 0.45);
}

std::uint8_t with_noise(double level, int x, int y, int channel) {
    const double grain = 25 * (chance(x, 8 * y + 2 * channel) - chance(8 * y + 2 * channel + 1, x));
    const bool is_hot = chance(x + width, y) < 0.004;
    return is_hot ? 255 : static_cast<std::uint8_t>(std::lround(std::clamp(level + grain, 0.0, 255.0)));
}

}  // namespace

int main(int count, char** words) {
    if (count != 3) {
        std::cerr << "usage: draw_sample OUT NOISY_OUT\n";
        return 2;
    }
    halation::Image image({width, height, 3});
    halation::Image noisy(image.shape());
    auto* sample = static_cast<std::uint8_t*>(image.data());
    auto* noisy_sample = static_cast<std::uint8_t*>(noisy.data());
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            const Colour upper = mix(scene(x + 0.25, y + 0.25), scene(x + 0.75, y + 0.25), 0.5);
            const Colour lower = mix(scene(x + 0.25, y + 0.75), scene(x + 0.75, y + 0.75), 0.5);
            for (int channel = 0; const double level : mix(upper, lower, 0.5)) {
                *noisy_sample++ = with_noise(level, x, y, channel++);
                *sample++ = static_cast<std::uint8_t>(std::lround(level));
            }
        }
    }
    try {
        halation::io::write(words[1], image.view(), {}, {.compression = 9});
        halation::io::write(words[2], noisy.view(), {}, {.compression = 9});
    } catch (const halation::Error& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
