#include "support/cases.h"

#include <fmt/core.h>

#include "core/names.h"

namespace halation::testing {
namespace {

using enum SampleType;

auto fixed(const std::string& chain) {
    return [chain](Random&) { return chain; };
}

auto whole_kernel(int most_side, int least, int most, const std::string& flags = "") {
    return [=](Random& random) {
        const int width = random.integer(2, most_side);
        const int height = random.integer(2, most_side);
        return fmt::format("convolve -k {} --divisor {} --anchor {},{} --bias {} {} {}",
                           random.kernel(width, height, least, most, true),
                           random.integer(1, width * height * most / 2), random.integer(0, width - 1),
                           random.integer(0, height - 1), random.integer(-8, 8) * 0.5,
                           random.integer(0, 1) == 0 ? "" : "--correlate", flags);
    };
}

auto real_kernel(int least_side, int most_side, const std::string& flags = "--normalize") {
    return [=](Random& random) {
        const int width = random.integer(least_side, most_side);
        return fmt::format("convolve -k {} {}", random.kernel(width, random.integer(least_side, most_side), 0, 1),
                           flags);
    };
}

auto blur(double least, double most, const std::string& flags = "") {
    return [=](Random& random) {
        return fmt::format("blur --sigma {},{} {}", random.real(least, most), random.real(least, most), flags);
    };
}

auto box(int least, int most) {
    return [=](Random& random) {
        return fmt::format("blur --box {}x{}", random.integer(least, most), random.integer(least, most));
    };
}

auto gradient(const std::string& flags) {
    return [=](Random& random) {
        return fmt::format("gradient --operator {} {}", names<Gradient::Operator>.at(random.integer(0, 3)), flags);
    };
}

}  // namespace

std::vector<Case> cases() {
    using enum Promise;
    const std::vector<int> alpha = {2, 4};
    return {
        {"whole_kernel", u8, u8, "dense_fixed_u8", exact, whole_kernel(15, -9, 20)},
        {"whole_kernel_of_huge_weights", u8, u8, "dense_large_wide", exact, whole_kernel(7, 70000, 900000)},
        {"whole_kernel_to_i16", u8, i16, "finish_exactly_wide_i16", exact, whole_kernel(9, -90, 90)},
        {"whole_kernel_of_i32", i32, i32, "convert_i32_wide", exact, whole_kernel(5, -3, 4)},
        {"real_kernel", u8, u8, "dense_fixed_u8", same_bytes, real_kernel(2, 15)},
        {"kernel_3x3", u8, u8, "dense_fixed_u8_3x3", same_bytes, real_kernel(3, 3)},
        {"kernel_5x5", u8, u8, "dense_fixed_u8_5x5", same_bytes, real_kernel(5, 5)},
        {"kernel_7x7", u8, u8, "dense_fixed_u8_7x7", same_bytes, real_kernel(7, 7)},
        {"kernel_3x3_of_f32", f32, f32, "dense_f32_3x3", close, real_kernel(3, 3)},
        {"kernel_5x5_of_f32", f32, f32, "dense_f32_5x5", close, real_kernel(5, 5)},
        {"kernel_7x7_of_f32", f32, f32, "dense_f32_7x7", close, real_kernel(7, 7)},
        {"gaussian_13x13", u8, u8, "separable_fixed_u8_13x13", same_bytes, blur(1.7, 2)},
        {"gaussian_5x5", u8, u8, "separable_fixed_u8_5x5", same_bytes, blur(0.5, 2, "--radius 2")},
        {"gaussian_7x7", u8, u8, "separable_fixed_u8_7x7", same_bytes, blur(0.7, 1)},
        {"real_kernel_past_15", u8, u8, "dense_fixed_u8", same_bytes, real_kernel(16, 17)},
        {"real_kernel_to_u16", u8, u16, "finish_exactly_wide_u16", same_bytes, real_kernel(2, 15, "--divisor 0.7")},
        {"real_kernel_of_u16", u16, u16, "dense_u16", close, real_kernel(2, 15)},
        {"real_kernel_of_u16_with_high_gain", u16, i32, "prepare_u16_wide", close, real_kernel(4, 9, "--divisor 0.01")},
        {"real_kernel_of_i16", i16, i16, "convert_f32_i16", close, real_kernel(2, 9)},
        {"real_kernel_of_i32", i32, f32, "convert_i32_f32", close, real_kernel(2, 9)},
        {"real_kernel_of_f32", f32, f32, "dense_f32", close, real_kernel(2, 19)},
        {"thin_kernel", f32, f32, "dense_large_f32", close,
         [](Random& random) { return "convolve --normalize -k " + random.kernel(2, 130, 0, 1); }},
        {"large_kernel", u8, u8, "spectral_u8", close, real_kernel(24, 50)},
        {"large_kernel_of_u16", u16, u16, "spectral_f32", close, real_kernel(24, 40)},
        {"large_kernel_of_f32", f32, f32, "restore_nan_f32", close, real_kernel(24, 40)},
        {"gaussian", u8, u8, "separable_fixed_u8", same_bytes, blur(0.2, 5)},
        {"gaussian_to_f32", u8, f32, "separable_u8_f32", close, blur(0.7, 2)},
        {"gaussian_to_i16", u8, i16, "dense_large_wide", same_bytes, blur(0.7, 2)},
        {"gaussian_of_u16", u16, u16, "separable_u16", close, blur(0.5, 1.5)},
        {"gaussian_of_f32", f32, f32, "separable_f32", close, blur(0.5, 1.5)},
        {"gaussian_just_wide", u8, u8, "shrink_rows_u8_f32", close, blur(5.01, 8)},
        {"wide_gaussian", u8, u8, "expand_rows_f32_u8", close, blur(8, 40)},
        {"wide_gaussian_of_f32", f32, f32, "dense_large_f32", close, blur(15, 25)},
        {"small_box", u8, u8, "dense_fixed_u8", exact, box(1, 7)},
        {"box", u8, u8, "box_u8", exact, box(8, 140)},
        {"box_to_u16", u8, u16, "window_sums_wide", exact, box(17, 140)},
        {"box_of_f32", f32, f32, "window_sums_f32", close, box(17, 140)},
        {"sharpen", u8, u8, "dense_fixed_u8", same_bytes, fixed("sharpen --sigma 1.2 --amount 1.5")},
        {"sharpen_with_threshold", u8, u8, "unsharp_wide", same_bytes, fixed("sharpen --amount 0.02 --threshold 20.3")},
        {"sharpen_of_f32", f32, f32, "unsharp_f32", close, fixed("sharpen --sigma 3 --amount 2"), 5},
        {"weighted_box", u8, u8, "prepare_u8_wide", exact, box(1, 40), 1, alpha},
        {"weighted_whole_kernel", u8, u8, "prepare_u8_wide", exact, whole_kernel(5, 1, 9, "--alpha weighted"), 1,
         alpha},
        {"weighted_gaussian", u8, u8, "finish_repeatable_f32", same_bytes, blur(0.15, 2.3), 1, alpha},
        {"weighted_real_kernel", u8, u16, "dense_repeatable_f32", same_bytes,
         real_kernel(2, 15, "--divisor 0.7 --bias 3.2"), 1, alpha},
        {"weighted_wide_gaussian", u8, u8, "prepare_u8_f32", close, blur(3, 9), 1, alpha},
        {"weighted_u16", u16, u16, "finish_f32", close, real_kernel(2, 9), 1, alpha},
        {"kept_alpha", u8, u8, "keep_alpha_u8", exact, whole_kernel(7, -9, 9, "--alpha keep"), 1, alpha},
        {"kept_alpha_to_i16", u8, i16, "keep_alpha_wide", exact, whole_kernel(7, -9, 9, "--alpha keep"), 1, alpha},
        {"kept_alpha_of_f32", f32, f32, "keep_alpha_f32", close, fixed("sharpen"), 3, alpha},
        {"linear_light", u8, u8, "prepare_u8_f32", close, blur(0.5, 3, "--linear"), 1, {1, 2, 3, 4}},
        {"linear_light_of_u16", u16, u16, "prepare_f32", close, blur(0.5, 3, "--linear"), 1, {1, 2, 3, 4}},
        {"gradient_x", u8, i16, "gradient_u8_f32", exact, gradient("--component x"), 1, {1}},
        {"gradient_of_colour", u8, i16, "luma_wide", exact, gradient("--component y,x"), 1, {2, 3, 4}},
        {"gradient_magnitude", u8, f32, "luma_u8_f32", close, gradient(""), 32, {2, 3, 4}},
        {"gradient_list",
         u16,
         f32,
         "gradient_list_f32",
         close,
         gradient("--component x,magnitude,y"),
         32,
         {1, 2, 3, 4}},
        {"gradient_per_channel", f32, f32, "drop_alpha_f32", close, gradient("--per-channel"), 32, {4}},
        {"gradient_per_channel_exactly",
         u8,
         i32,
         "drop_alpha_wide",
         exact,
         gradient("--per-channel --component y"),
         1,
         {4}},
        {"chain",
         u8,
         f32,
         "gradient_f32",
         close,
         fixed("blur --sigma 1.5 --border wrap | sharpen --border clamp | gradient --component x"),
         24,
         {1, 3}},
        {"chain_takes_luma_first",
         u8,
         f32,
         "luma_u8_f32",
         close,
         fixed("convolve -k emboss --bias 9 --border-value 70 | gradient"),
         72,
         {3}},
        {"chain_rounds_once",
         u8,
         u8,
         "convert_f32_u8",
         close,
         fixed("convolve -k 1/100 | blur --box 3 | convolve -k 100"),
         1,
         {1, 3}},
    };
}

}  // namespace halation::testing
