// Params that have a range stay arguments of a compiled filter, in a stage's flags too.
#include <fmt/format.h>

#include "compile/libraries.h"
#include "core/names.h"
#include "core/views.h"
#include "shipped/errors.h"

namespace halation::testing {
namespace {

using enum SampleType;

struct Tuning {
    std::string name;
    /// With $a and $b.
    std::string stages;
    std::pair<double, double> a, b;
    SampleType input;
    int channels;
    SampleType output;
    /// From the result that the same numbers give as constants.
    double tolerance;
};

// NOLINTNEXTLINE(readability-identifier-naming)
void PrintTo(const Tuning& each, std::ostream* out) {
    *out << each.name;
}

class Params : public WithLibraries {};
class TunedStages : public Params, public ::testing::WithParamInterface<Tuning> {};

TEST_P(TunedStages, GiveWhatConstantsGive) {
    const Tuning& tuning = GetParam();
    const auto text = [&](double a, double b) {
        return fmt::format(
            "param a = {} within {}..{}\nparam b = {} within {}..{}\n"
            "def soft(f, s) = f | blur --sigma $s\nout = {}",
            a, tuning.a.first, tuning.a.second, b, tuning.b.first, tuning.b.second, tuning.stages);
    };
    const GuardedImage input({random_.integer(140, 300), random_.integer(70, 130), tuning.channels, tuning.input},
                             random_);
    fill(input.view(), random_);
    if (tuning.input == f32) {
        // A window that is wider than its sigma needs would spread these.
        static_cast<float*>(static_cast<void*>(row_of(input.view(), 30)))[40] = NAN;
        static_cast<float*>(static_cast<void*>(row_of(input.view(), 60)))[90] = INFINITY;
    }
    const std::vector<Backend> backends = compiled_backends();
    const Backend cpu = backends[random_.integer(0, static_cast<int>(backends.size()) - 2)];
    for (const Backend backend : {cpu, Backend::opencl}) {
        const Options options{.backend = backend, .type = tuning.output};
        const Library library = load(text(tuning.a.first, tuning.b.second), input.view().shape, options);
        for (const double share : {0.0, 0.03125, 0.125, 0.3125, 0.625, 0.875, 1.0}) {
            const auto a = static_cast<float>(std::lerp(tuning.a.first, tuning.a.second, share));
            const auto b = static_cast<float>(std::lerp(tuning.b.second, tuning.b.first, share));
            SCOPED_TRACE(fmt::format("{}: a = {}, b = {}", name_of(backend), a, b));
            const Samples expected = run_on(Backend::cpu, text(a, b), input.view(), options);
            const GuardedImage output({expected.width, expected.height, expected.channels, tuning.output}, random_);
            ASSERT_EQ(library.run(input.view(), output.view(), {a, b}), 0);
            EXPECT_TRUE(is_near(samples_of(output.view()), expected, f32, tuning.tolerance));
            if (backend == cpu && (share == 0.125 || share == 1)) {
                expect_regions(library, input.view(), expected, tuning.output, tuning.tolerance, {a, b});
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(
    Each, TunedStages,
    ::testing::ValuesIn(std::vector<Tuning>{
        {"blur_of_bytes",
         "in | blur --sigma $a,$b --border constant --border-value 9",
         {0.5, 2},
         {0.5, 4},
         u8,
         3,
         u8,
         0},
        {"blur_from_zero", "in | blur --sigma $a,0 | blur --sigma 0,$b --radius 2", {0, 1}, {0, 3}, u8, 1, u8, 1},
        {"wide_blur", "in | blur --sigma $a", {1, 13}, {0, 1}, u8, 1, u8, 1},
        {"blur_of_alpha", "in | blur --sigma $a", {0.125, 2}, {0, 1}, u8, 4, u8, 1},
        {"blur_of_floats", "in | blur --sigma $a,$b --border wrap", {0, 3}, {0.25, 1.5}, f32, 1, f32, 2e-6},
        {"blur_of_gaps", "in | blur --sigma $a --nodata 0 --fill", {0.25, 2}, {0, 1}, u16, 1, u16, 1},
        {"two_sigmas_of_one", "soft(in, a) - soft(in, 1.5 * a + b)", {0.5, 2}, {0, 0.5}, u8, 1, f32, 1e-3},
        {"unsharp_mask", "in | sharpen --sigma $a --amount $b", {0.5, 2}, {-1, 2}, u8, 3, u8, 1},
        {"threshold", "in | sharpen --threshold $a --amount $b", {0, 40}, {0, 3}, u8, 1, f32, 1e-3},
        {"derivative", "in | derivative --sigma $a --order 2,1", {0.5, 3}, {0, 1}, f32, 1, f32, 1e-4},
        {"gradient", "in | gradient --sigma $a", {0.25, 3}, {0, 1}, u8, 3, f32, 1e-3},
        {"edges", "in | edges --sigma $a --low $b --high 300", {0, 2}, {10, 200}, u8, 1, u8, 0},
        {"bilateral_of_bytes", "in | bilateral --sigma $a --range $b", {0, 2}, {5, 90}, u8, 3, u8, 1},
        {"bilateral_of_floats", "in | bilateral --sigma $a --range $b", {0.5, 2}, {0.0625, 1}, f32, 1, f32, 1e-5},
        {"bias_of_bytes",
         "in | convolve -k '1,-2,1;0,3,0;1,0,1' --divisor 3 --bias $a",
         {-100, 128},
         {0, 1},
         u8,
         3,
         u8,
         0},
        {"bias_of_fractions", "in | convolve -k log:1 --bias $a", {-20, 130}, {0, 1}, u8, 1, u8, 1},
        {"bias_of_a_box", "in | convolve -k '1,1,1' --normalize --bias $a", {-9, 0}, {0, 1}, u16, 4, u16, 1},
        {"histogram", "in | histogram --bins 7 --range $a,$b", {0, 64}, {96, 256}, u8, 1, i32, 0},
        {"decay", "in | scan --along x --decay $a", {-0.5, 0.75}, {0, 1}, u8, 1, f32, 1e-3}}),
    ::testing::PrintToStringParamName());

TEST_F(Params, ThresholdsThatCrossAreRefused) {
    const Shape shape{20, 20};
    const Library library = load(
        "param low = 5 within 0.1..90\nparam high = 50 within 20..99.9\n"
        "out = in | edges --low $low --high $high",
        shape, {.backend = Backend::cpu});
    const GuardedImage image(shape, random_);
    EXPECT_EQ(library.run(image.view(), image.view(), {61, 60}), halation_error_param);
    EXPECT_EQ(library.run(image.view(), image.view(), {60, 60}), 0);
    EXPECT_EQ(library.run(image.view(), image.view(), {0.1F, 99.9F}), 0) << "the ends count as floats";
}

TEST_F(Params, WhatCannotVaryIsRefusedAndNeverCompiledInUnasked) {
    for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
             {"in | median --size $s", "--size cannot change at run time"},
             {"in | convolve -k gaussian:$s", "--kernel cannot change at run time"},
             {"in | blur --sigma 0.$s", "must stand alone"},
             {"in | blur --sigma $s --border crop", "would change the size"},
             {"in | gradient --sigma $s --nodata 0", "as a constant"},
             {"in | bilateral --sigma $s --range 9 | blur --sigma $big", "past the limit of 500"},
             {"soft(in, 2 + sin(s))", "is made of params with"}}) {
        save("p.txt",
             "param s = 3 within 1..5\nparam big = 1 within 1..600\ndef soft(f, t) = f | blur --sigma $t\nout = " +
                 line);
        const Outcome outcome = shell("halation compile @p.txt --name f --out-dir f");
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, ::testing::HasSubstr(cause));
    }
    save("p.txt", "param s = 3 within 1..5\nout = in | gradient --sigma $s");
    refuse("halation compile @p.txt --name f --out-dir f --type u8 --view scaled", 2, "as a constant");
    refuse("halation compile @p.txt --name f --out-dir f --set s=2", 2, "pass it there");
}

}  // namespace
}  // namespace halation::testing
