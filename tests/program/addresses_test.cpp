// Reads at addresses that are no whole offsets, against plain loops. Addresses are sums of a few powers of two, so f32
// holds them exactly.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/backends.h"
#include "program/sampling.h"
#include "support/stage_references.h"

namespace halation::testing {
namespace {

using enum SampleType;

struct Address {
    std::string text;
    std::function<std::pair<double, double>(double x, double y)> at;
};

class Addresses : public ::testing::TestWithParam<Way> {
protected:
    static void expect(const std::string& text, const Samples& input, const Samples& truth, SampleType type = f32,
                       const InputMeaning& meaning = {LastChannel::data}) {
        EXPECT_TRUE(is_near(GetParam().run(text, input, type, meaning), truth, f32, type == f64 ? 1e-10 : 1e-3))
            << fmt::format("{}\non {}x{}x{}", text, input.width, input.height, input.channels);
    }

    /// With one program for an image of each size, and a result of 37x21.
    void expect_read(const Address& address, const ReadRule& rule, int channels, SampleType type) {
        for (const auto& [width, height] : {std::pair(1, 1), {2, 3}, {41, 23}}) {
            const Samples input = random_levels(width, height, channels, random_);
            expect(fmt::format("{}out = image(37, 21, in({}))", rule.lines(), address.text), input,
                   tabulated(37, 21, channels,
                             [&](int x, int y, int channel) {
                                 const auto [across, down] = address.at(x, y);
                                 return read_at(input, across, down, channel, rule);
                             }),
                   type);
        }
    }

    /// A build takes time. So OpenCL gets each border with one interpolation, and fused code gets a few of those.
    std::vector<ReadRule> rules(int fused) {
        const int first_border = random_.integer(0, 4), first_taps = random_.integer(0, 2);
        std::vector<ReadRule> all(GetParam().jit ? fused : GetParam().builds() ? 5 : 15);
        for (int index = 0; index < std::ssize(all); ++index) {
            all[index] = {static_cast<Border>((first_border + index) % 5), 1 << (first_taps + index) % 3};
        }
        return all;
    }

    int any_channels() { return std::array{1, 2, 3, 5}.at(random_.integer(0, 3)); }
    SampleType any_type() { return std::array{u8, u16, f32, f64}.at(random_.integer(0, 3)); }

    Random random_;
};

/// Only prebuilt.
class ManyAddresses : public Addresses {};

TEST_P(Addresses, AWarpIsInterpolatedUnderEveryBorder) {
    for (const ReadRule& rule : rules(2)) {
        expect_read({"x * 2.125 - y * 0.75 - 20, y * 1.5 + x / 4 - 9",
                     [](double x, double y) { return std::pair(x * 2.125 - y * 0.75 - 20, y * 1.5 + x / 4 - 9); }},
                    rule, any_channels(), any_type());
    }
}

TEST_P(Addresses, MultiplesAndFractionsOfTheCoordinates) {
    const std::vector<Address> addresses = {
        {"x + 0.5, y - 2.25", [](double x, double y) { return std::pair(x + 0.5, y - 2.25); }},
        {"2 * x - 3, 3 * y + 1", [](double x, double y) { return std::pair(2 * x - 3, 3 * y + 1); }},
        {"x / 2 - 0.25, y / 4", [](double x, double y) { return std::pair(x / 2 - 0.25, y / 4); }},
        {"x // 3, (y - 5) // 2",
         [](double x, double y) { return std::pair(std::floor(x / 3), std::floor((y - 5) / 2)); }},
        {"x * 1.5, y - y % 2", [](double x, double y) { return std::pair(x * 1.5, y - std::fmod(y, 2)); }},
        {"x % 4, 1.5", [](double x, double) { return std::pair(std::fmod(x, 4), 1.5); }},
        {"-7, 99", [](double, double) { return std::pair(-7.0, 99.0); }},
        {"30 - x, y", [](double x, double y) { return std::pair(30 - x, y); }},
        {"y, x", [](double x, double y) { return std::pair(y, x); }},
        {"x + 600, y - 100000", [](double x, double y) { return std::pair(x + 600, y - 100000); }},
        {"x, y", [](double x, double y) { return std::pair(x, y); }}};
    std::size_t next = random_.integer(0, 10);
    for (const ReadRule& rule : rules(3)) {
        for (int left = GetParam().jit ? 1 : is_gpu(GetParam().backend) ? 2 : 11; left > 0; --left) {
            expect_read(addresses.at(next++ % addresses.size()), rule, any_channels(), any_type());
        }
    }
}

TEST_P(Addresses, ABoundedDisplacementReadsAcrossTiles) {
    for (const ReadRule& rule : rules(1)) {
        const Samples input = random_levels(random_.integer(0, 1) == 0 ? 1100 : 9, 70, 1, random_);
        const Samples raised = tabulated_like(input, [&](int x, int y, int) { return input.at(x, y, 0) + 1; });
        expect(rule.lines() + "a = in + 1\nout = a(x + clamp(in / 8 - 16, -7, 5), y + clamp(9 - in / 16, -4, 6))",
               input, tabulated_like(input, [&](int x, int y, int) {
                   const double own = input.at(x, y, 0);
                   return read_at(raised, x + std::clamp(own / 8 - 16, -7.0, 5.0),
                                  y + std::clamp(9 - own / 16, -4.0, 6.0), 0, rule);
               }));
    }
}

TEST_P(ManyAddresses, AnImageOfOnePixelHasTheSameCoordinatesEverywhere) {
    const Samples input = random_levels(40, 30, 1, random_);
    expect("column = image(1, 1, x + 1)\nrow = image(1, 1, y + 2)\nout = in(column + (in > 99), row)", input,
           tabulated_like(input, [&](int x, int y, int) { return input.at(input.at(x, y, 0) > 99 ? 2 : 1, 2, 0); }));
}

TEST_P(Addresses, NanGivesNanAndWhatIsFarAwayFindsTheBorder) {
    const Samples addresses{8, 1, 1, {NAN, HUGE_VAL, -HUGE_VAL, 1e30, -1e30, 3e9, -3e9, 1}};
    for (const ReadRule& rule : rules(1)) {
        for (const char* read : GetParam().some_of<const char*>({"t(in, in)", "t(in, 0)", "t(0, in)"}, 1, random_)) {
            const std::string text = rule.lines() + "t = image(3, 3, 10 + x + y)\nout = " + read;
            const std::vector<double> values = GetParam().run(text, addresses).values;
            const double slope = read == std::string_view("t(in, in)") ? 2 : 1;
            EXPECT_TRUE(std::isnan(values[0])) << text;
            EXPECT_EQ(values[7], 10 + slope) << text;
            for (int at = 1; at < 7; ++at) {
                // A periodic border may give any pixel.
                const double edge = rule.border == Border::constant ? 3 : at % 2 == 0 ? 10 : 10 + 2 * slope;
                const bool is_periodic = rule.border != Border::constant && rule.border != Border::clamp;
                EXPECT_NEAR(values[at], is_periodic ? 12 : edge, is_periodic ? 2 : 0) << text << " at " << at;
            }
        }
    }
}

TEST_P(ManyAddresses, ConstantsThatAreNanOrHuge) {
    const Samples row{3, 1, 1, {1, 2, 4}};
    for (const auto& [address, value] : {std::pair<std::string, double>("0 / 0, y", NAN),
                                         {"x, 0 / 0", NAN},
                                         {"x, y, 0 / 0", NAN},
                                         {"x + 1 / 0, y", 4},
                                         {"x - 1e30, 1e30", 1},
                                         {"x + 3e9, y - 3e9", 4},
                                         {"(x + 1) * 1e20, y", 4},
                                         {"x + 2000000, y + 2000000", 4},
                                         {"2, 1 / 0, -1 / 0", 4}}) {
        expect("border clamp\nout = in(" + address + ")", row, {3, 1, 1, {value, value, value}});
    }
}

TEST_P(Addresses, ASumOfReadsHalvesAnImage) {
    for (const ReadRule& rule : rules(1)) {
        const Samples input = random_levels(random_.integer(1, 90), random_.integer(1, 90), 3, random_);
        const auto weight = [](int i, int j) {
            return (2 - std::abs(i)) * (2 - std::abs(j)) / 16.0 + (i == j ? 0.5 : 0);
        };
        expect(rule.lines() +
                   "out = image((width + 1) // 2, (height + 1) // 2, sum(i = -1..1, j = -1..1, "
                   "((2 - abs(i)) * (2 - abs(j)) / 16 + (i == j) / 2) * in(2 * x + i, 2 * y + j + 0.5)))",
               input, tabulated((input.width + 1) / 2, (input.height + 1) / 2, 3, [&](int x, int y, int channel) {
                   double sum = 0;
                   for (int cell = 0; cell < 9; ++cell) {
                       const int i = cell % 3 - 1, j = cell / 3 - 1;
                       sum += weight(i, j) * read_at(input, 2 * x + i, 2 * y + j + 0.5, channel, rule);
                   }
                   return sum;
               }));
    }
}

TEST_P(Addresses, ATableIsReadChannelByChannel) {
    const Samples input = random_levels(33, 5, 3, random_);
    expect("t = image(256, 1, 3, x * (c + 1))\nout = t(in, 0)", input,
           tabulated_like(input, [&](int x, int y, int channel) { return input.at(x, y, channel) * (channel + 1); }),
           u8);
}

TEST_P(ManyAddresses, TablesOfAnyLengthAndChannels) {
    const Samples grey = random_levels(33, 5, 1, random_), colour = random_levels(33, 5, 3, random_);
    for (const SampleType type : GetParam().some_of<SampleType>({u8, f32, u16, i32, i16, f64}, 2, random_)) {
        expect("border clamp\nt = image(100, 2, 2 * x + y)\nout = t(in, 1)", colour,
               tabulated_like(colour, [&](int x, int y, int c) { return 2 * std::min(colour.at(x, y, c), 99.0) + 1; }),
               type);
        expect("t = image(256, 1, 40, x + c)\nout = t(in / 2, 0)", grey,
               tabulated(33, 5, 40, [&](int x, int y, int c) { return grey.at(x, y, 0) / 2 + c; }), type);
        expect("t = image(256, 1, 7, x + c)\nout = t(in, 0, 5)", colour,
               tabulated_like(colour, [&](int x, int y, int c) { return colour.at(x, y, c) + 5; }), type);
    }
    expect("border constant -1\nt = image(9, 1, x)\nout = t(in, 0)", {3, 1, 1, {-2, 8, 9}}, {3, 1, 1, {-1, 8, -1}},
           i16);
    expect("border constant -1\nt = image(256, 1, x)\nout = t(in, 1)", {1, 1, 1, {7}}, {1, 1, 1, {-1}}, u8);
}

TEST_P(Addresses, AChannelIsClampedAndLinear) {
    for (const int channels : GetParam().some_of<int>({1, 6, 2, 70, 3}, GetParam().jit ? 1 : 2, random_)) {
        const Samples input = random_levels(41, 7, channels, random_);
        const ReadRule rule{Border::wrap, 4};
        const auto between = [&](double x, double y, double channel) {
            const double place = std::clamp(channel, 0.0, channels - 1.0), share = place - std::floor(place);
            return (1 - share) * read_at(input, x, y, static_cast<int>(place), rule) +
                   share * read_at(input, x, y, static_cast<int>(std::ceil(place)), rule);
        };
        expect(rule.lines() + "out = in(x, y, x / 4 - 2) - in(y / 2, x, y * 1.25 - 1)", input,
               tabulated(41, 7, 1, [&](int x, int y, int) {
                   return between(x, y, x / 4.0 - 2) - between(y / 2.0, x, y * 1.25 - 1);
               }));
        if (GetParam().jit) {
            continue;
        }
        expect(rule.lines() + "out = in(x, y, 99) - in(x + 1, y, -1) + in(x / 2, y, 0.5)", input,
               tabulated(41, 7, 1, [&](int x, int y, int) {
                   return between(x, y, 99) - between(x + 1, y, -1) + between(x / 2.0, y, 0.5);
               }));
        expect("out = image(width, height, channels(in) + 1, in(x, y, channels(in) - 1 - c) + c)", input,
               tabulated(41, 7, channels + 1, [&](int x, int y, int c) { return between(x, y, channels - 1 - c) + c; }),
               u8);
    }
}

TEST_P(ManyAddresses, AChannelsAddressPassesOnItsNanAndItsChannels) {
    const Samples places{1, 1, 3, {0.5, NAN, 7}};
    expect("t = image(1, 1, 1, 10 + x)\nout = t(x, y, in)", places, {1, 1, 3, {10, NAN, 10}});
    expect("t = image(1, 1, 2, 10 + c)\nout = t(x, y, in)", places, {1, 1, 3, {10.5, NAN, 11}});
    expect("t = image(4, 1, 1, 10 + x)\nout = t(in(x, y, 0), 0, in)", places, {1, 1, 3, {10.5, NAN, 10.5}});
    expect("t = image(9, 1, 1, 10 + x)\nout = t(in, 0, in)", places, {1, 1, 3, {10.5, NAN, 17}});
}

TEST_P(ManyAddresses, AlphaWeighsWhatIsBetweenPixels) {
    const Samples pair{2, 1, 2, {100, 200, 40, 0}}, faint{2, 1, 2, {100, 150, 40, 50}};
    for (const std::string address : {"x + 0.5, y", "x + 0.5 + x * y, y"}) {
        const std::string text = "border clamp\nout = in(" + address + ")";
        expect(text, pair, {2, 1, 2, {100, 100, 0, 0}}, u8, {});
        expect(text, faint, {2, 1, 2, {85, 100, 40, 50}}, u8, {});
        expect(text, faint, {2, 1, 2, {70, 100, 40, 50}}, u8);
        expect("interpolate nearest\n" + text, faint, {2, 1, 2, {40, 50, 40, 50}}, u8, {});
        expect("border constant\nout = in(" + address + ")", faint, {2, 1, 2, {85, 100, 40, 25}}, u8, {});
    }
    expect("t = image(256, 1, 255 - x)\nout = t(in, 0)", faint, {2, 1, 2, {155, 150, 215, 50}}, u8, {});
}

TEST_P(ManyAddresses, AMissingSampleReachesOnlyWhatWeighsIt) {
    const Samples row{5, 1, 1, {2, 4, 0, 8, 10}};
    for (const std::string zero : {"0", "x * y"}) {
        const auto expect_row = [&](const std::string& text, const std::vector<double>& values) {
            const std::string program = fmt::format(fmt::runtime("border clamp\n" + text), zero);
            expect(program, row, {5, 1, 1, values}, u8, {.nodata = 0});
            expect(program, {5, 1, 1, {2, 4, NAN, 8, 10}}, {5, 1, 1, values});
        };
        expect_row("out = in(x + 0.5 + {}, y)", {3, NAN, NAN, 9, 10});
        expect_row("out = in(x / 2 + 1 + {}, y)", {4, NAN, NAN, NAN, 8});
        expect_row("interpolate cubic\nout = in(x * 0.5 * 2 + {}, y)", {2, 4, NAN, 8, 10});
        expect_row("t = image(20, 1, x + 1)\nout = t(in + {}, 0)", {3, 5, NAN, 9, 11});
    }
    expect("out = in(x + 0.5, y) > 5", row, {5, 1, 1, {0, NAN, NAN, 1, 1}}, u8, {.nodata = 0});
}

INSTANTIATE_TEST_SUITE_P(All, Addresses, ::testing::ValuesIn(ways()), ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(All, ManyAddresses, ::testing::ValuesIn(prebuilt_ways()), ::testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(ManyAddresses);

}  // namespace
}  // namespace halation::testing
