#include "support/cases.h"

#include <fmt/core.h>

#include "core/names.h"
#include "stages/stage_syntax.h"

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

auto sized_kernel(int width, int height, int least, int most, const std::string& flags) {
    return [=](Random& random) {
        return fmt::format("convolve -k {} {}", random.kernel(width, height, least, most, true), flags);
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

std::vector<Case> linear_cases() {
    using enum Promise;
    const std::vector<int> alpha = {2, 4};
    const std::vector<int> any = {1, 2, 3, 4};
    const std::vector<int> bands = {40};
    // With a bias, a kernel that sums to 1 is no mean.
    const std::string biased = "--normalize --bias 0.25";
    const std::string separable = "convolve -k gaussian:1 --bias 0.25";
    return {
        {"whole_kernel", u8, u8, "dense_", exact, whole_kernel(15, -9, 20)},
        {"whole_kernel_of_huge_weights", u8, u8, "dense_f64", exact, whole_kernel(7, 70000, 900000)},
        {"whole_kernel_to_i16", u8, i16, "formula_", exact, whole_kernel(9, -90, 90)},
        {"whole_kernel_of_i32", i32, i32, "formula_", exact, whole_kernel(5, -3000, 4000)},
        {"whole_kernel_of_u32", u32, u32, "formula_", exact, whole_kernel(5, -3, 4)},
        {"small_weights", u8, u8, "dense_plain16]", exact, sized_kernel(4, 3, -4, 6, "")},
        {"small_weights_3x3", u8, u8, "dense_plain16_3x3", exact, sized_kernel(3, 3, -9, 12, "--bias 7")},
        {"small_weights_divided", u8, u8, "dense_divided16]", exact, sized_kernel(2, 5, -2, 6, "--divisor 37")},
        {"small_weights_divided_3x3", u8, u8, "dense_divided16_3x3", exact, sized_kernel(3, 3, 0, 12, "--divisor 50")},
        {"small_weights_of_bands", u8, u8, "dense_plain16", exact, sized_kernel(5, 2, -4, 6, ""), 1, bands},
        {"small_weights_divided_of_bands", u8, u8, "dense_divided16", exact, sized_kernel(5, 2, 0, 6, "--divisor 9"), 1,
         bands},
        {"small_kernel_of_bands", u8, u8, "dense_rounded16", same_bytes, sized_kernel(5, 2, 0, 9, "--divisor 44.4"), 1,
         bands},
        {"real_kernel_of_bands", u8, u8, "dense_scaled32", same_bytes, real_kernel(6, 7), 1, bands},
        {"gaussian_of_bands", u8, u8, "separable_fixed", same_bytes, blur(0.5, 1), 1, bands},
        {"gaussian_of_f32_bands", f32, f32, "separable_mean_f32", close, blur(0.5, 1), 1, bands},
        {"separable_kernel_of_f32_bands", f32, f32, "separable_f32", close, fixed(separable), 1, bands},
        {"gradient_of_bands", u8, f32, "formula_", close, gradient("--per-channel"), 32, {70}},
        {"real_kernel", u8, u8, "dense_unsigned_bytes", same_bytes, real_kernel(4, 15)},
        {"signed_weights", u8, u8, "dense_signed_bytes", exact,
         sized_kernel(6, 9, -90, 110, "--divisor 700 --bias 60")},
        {"disk", u8, u8, "dense_unsigned_bytes", exact, fixed("convolve -k disk:5")},
        {"heavy_weights", u8, u8, "dense_scaled32]", exact, sized_kernel(9, 8, -90, 400, "--divisor 11000")},
        {"disk_5x5", u8, u8, "dense_unsigned_bytes", exact, fixed("convolve -k disk:2")},
        {"real_kernel_7x7", u8, u8, "dense_unsigned_bytes", same_bytes, real_kernel(7, 7)},
        {"kernel_4x3", u8, u8, "dense_rounded16]", same_bytes, sized_kernel(4, 3, 0, 9, "--divisor 55.5")},
        {"kernel_3x3", u8, u8, "dense_rounded16_3x3", same_bytes, real_kernel(3, 3)},
        {"kernel_5x5", u8, u8, "dense_scaled32_5x5", exact, sized_kernel(5, 5, -200, 900, "--normalize")},
        {"peaked_kernel_5x5", u8, u8, "dense_rounded16_5x5", same_bytes, fixed("convolve -k gaussian:0.6 --bias 1")},
        {"kernel_7x7", u8, u8, "dense_scaled32_7x7", exact, sized_kernel(7, 7, -200, 900, "--normalize")},
        {"kernel_of_one_row", u8, u8, "dense_scaled32]", exact, sized_kernel(9, 1, -90, 400, "--divisor 900")},
        {"kernel_3x3_of_f32", f32, f32, "dense_f32_3x3", close, real_kernel(3, 3)},
        {"kernel_5x5_of_f32", f32, f32, "dense_f32_5x5", close, real_kernel(5, 5)},
        {"kernel_7x7_of_f32", f32, f32, "dense_f32_7x7", close, real_kernel(7, 7)},
        {"kernel_5x5_of_u16", u16, u16, "dense_u16_5x5", close, real_kernel(5, 5)},
        {"gaussian_13x13", u8, u8, "separable_fixed_13x13", same_bytes, blur(1.7, 2), 1, {1, 3}},
        {"gaussian_11x11", u8, u8, "separable_fixed_11x11", same_bytes, blur(1.4, 1.6)},
        {"gaussian_9x9", u8, u8, "separable_fixed_9x9", same_bytes, blur(1.1, 1.3)},
        {"gaussian_5x5", u8, u8, "separable_fixed_5x5", same_bytes, blur(0.5, 2, "--radius 2")},
        {"gaussian_7x7", u8, u8, "separable_fixed_7x7", same_bytes, blur(0.7, 1)},
        {"real_kernel_past_15", u8, u8, "dense_unsigned_bytes", same_bytes, real_kernel(16, 17)},
        {"real_kernel_to_u16", u8, u16, "dense_repeatable", same_bytes, real_kernel(2, 15, "--divisor 0.7")},
        {"real_kernel_to_f32", u8, f32, "dense_u8_f32", close, real_kernel(2, 15, biased)},
        {"real_kernel_of_u16", u16, u16, "dense_u16]", close, real_kernel(6, 15)},
        {"real_kernel_of_u16_with_high_gain", u16, i32, "convert_u16_f64", close, real_kernel(4, 9, "--divisor 0.01")},
        {"real_kernel_of_i16", i16, i16, "convert_f32_i16", close, real_kernel(2, 9)},
        {"real_kernel_of_i16_with_high_gain", i16, i16, "convert_f64_i16", close, real_kernel(4, 9, "--divisor 0.01")},
        {"real_kernel_of_i32", i32, f32, "convert_i32_f32", close, real_kernel(2, 9)},
        {"real_kernel_of_u32", u32, f32, "convert_u32_f32", close, real_kernel(2, 9)},
        {"real_kernel_of_f32", f32, f32, "dense_f32]", close, real_kernel(8, 15, biased)},
        {"weighted_mean_of_f32", f32, f32, "dense_mean_f32]", close, real_kernel(8, 15)},
        {"box_3x3_of_f32", f32, f32, "dense_mean_f32_3x3", close, box(3, 3)},
        {"disk_5x5_of_f32", f32, f32, "dense_mean_f32_5x5", close, fixed("convolve -k disk:2")},
        {"disk_7x7_of_f32", f32, f32, "dense_mean_f32_7x7", close, fixed("convolve -k disk:3")},
        {"real_kernel_of_f32_to_u32", f32, u32, "convert_f32_u32", close, real_kernel(2, 9, "--divisor 0.01")},
        {"real_kernel_of_f32_to_i32", f32, i32, "convert_f32_i32", close, real_kernel(2, 9, "--divisor 0.01")},
        {"real_kernel_of_f64_to_u32", f64, u32, "convert_f64_u32", close, real_kernel(2, 9, "--divisor 0.01")},
        {"real_kernel_of_f64", f64, f64, "dense_f64", close, real_kernel(2, 9, biased)},
        {"larger_kernel_of_f64", f64, f64, "dense_f64", close, real_kernel(15, 16, biased)},
        {"weighted_mean_of_f64", f64, f64, "dense_mean_f64", close, real_kernel(2, 9)},
        {"real_kernel_of_f64_to_f32", f64, f32, "convert_f64_f32", close, real_kernel(2, 9)},
        {"thin_kernel", f32, f32, "dense_f32", close,
         [=](Random& random) { return "convolve " + biased + " -k " + random.kernel(2, 110, 0, 1); }},
        {"thin_mean", f32, f32, "dense_mean_f32", close,
         [](Random& random) { return "convolve --normalize -k " + random.kernel(2, 110, 0, 1); }},
        {"large_kernel", u8, u8, "spectral_u8", close, real_kernel(24, 50)},
        {"large_kernel_of_u16", u16, u16, "spectral_f32", close, real_kernel(24, 40)},
        {"large_kernel_of_u16_with_gain", u16, u16, "spectral_f64", close, real_kernel(24, 30, "--divisor 9")},
        {"large_kernel_to_f32", u8, f32, "spectral_f32", close, real_kernel(24, 30, biased)},
        {"large_mean_to_f32", u8, f32, "snap_to_whole_f32", close, fixed("convolve -k disk:12")},
        {"large_mean_of_u16_to_f32", u16, f32, "snap_to_whole_f64", close, fixed("convolve -k disk:12")},
        {"large_kernel_of_f32", f32, f32, "mend_f32]", close, real_kernel(24, 40)},
        {"large_kernel_of_f32_to_u8", f32, u8, "mend_f32_f64", close, real_kernel(24, 30, "--divisor 2")},
        {"large_kernel_of_f64", f64, f64, "mend_f64", close, real_kernel(24, 30)},
        {"gaussian", u8, u8, "separable_fixed]", same_bytes, blur(2.1, 5)},
        {"gaussian_to_f32", u8, f32, "separable_mean_u8_f32", close, blur(0.7, 2)},
        {"separable_kernel_to_f32", u8, f32, "separable_u8_f32", close, fixed(separable)},
        {"separable_kernel_of_f32", f32, f32, "separable_f32]", close, fixed(separable)},
        {"separable_kernel_of_f64", f64, f64, "separable_f64", close, fixed(separable)},
        {"gaussian_to_i16", u8, i16, "separable_fixed_i16", same_bytes, blur(0.7, 2)},
        {"gaussian_of_u16", u16, u16, "separable_u16", close, blur(0.5, 1.5)},
        {"gaussian_of_f32", f32, f32, "separable_mean_f32]", close, blur(0.5, 1.5)},
        {"gaussian_of_f64", f64, f64, "separable_mean_f64", close, blur(0.5, 3)},
        {"gaussian_just_wide", u8, u8, "shrink_rows_u8", close, blur(5.01, 8)},
        {"wide_gaussian", u8, u8, "expand_rows_u8", close, blur(8, 40)},
        {"wide_gaussian_of_u16", u16, u8, "shrink_rows_u16", close, blur(26, 30)},
        {"wide_gaussian_in_linear_light", u8, u8, "shrink_rows_f32", close, blur(36, 40, "--linear"), 1, {1, 3}},
        {"very_wide_gaussian", u8, u8, "coarse_row_f32", close, blur(12, 60)},
        {"very_wide_gaussian_of_u16", u16, u16, "coarse_row_f64", close, blur(62, 66)},
        {"wide_gaussian_of_f32", f32, f32, "separable_", close, blur(8, 25)},
        {"gaussian_of_f32_in_runs", f32, f32, "separable_mean_f32_large_", close, blur(7, 9), 1, {1, 3}},
        {"box_3x3", u8, u8, "box_3x3", exact, box(3, 3)},
        {"box_5x5", u8, u8, "box_5x5", exact, box(5, 5)},
        {"small_box", u8, u8, "box_", exact, box(5, 7)},
        {"even_box", u8, u8, "dense_", exact, fixed("blur --box 6x4")},
        {"tiny_box", u8, u8, "dense_", exact, box(1, 2)},
        {"narrow_box", u8, u8, "box_narrow", exact, fixed("blur --box 2x77")},
        {"box_with_short_totals", u8, u8, "box_by_fours_short", exact, fixed("blur --box 9")},
        {"box_of_any_small_area", u8, u8, "box_by_fours", exact, box(6, 15)},
        {"box_by_fours", u8, u8, "box_by_fours]", exact, fixed("blur --box 14x23")},
        {"tall_box_by_fours", u8, u8, "box_by_fours_tall", exact, fixed("blur --box 13x240")},
        {"box_by_sixteens", u8, u8, "box_by_sixteens]", exact, box(16, 41)},
        {"tall_box_by_sixteens", u8, u8, "box_by_sixteens_tall", exact, box(42, 128)},
        {"wide_box", u8, u8, "box_wide", exact, box(129, 240)},
        {"box_of_u16_by_fours", u16, u16, "box_u16_by_fours", exact, box(6, 15)},
        {"box_of_u16_by_sixteens", u16, u16, "box_u16_by_sixteens", exact, box(16, 128)},
        {"box_to_u16", u8, u16, "row_sums_f32", exact, box(25, 140)},
        {"box_of_f32", f32, f32, "box_f32]", close, box(6, 15)},
        {"larger_box_of_f32", f32, f32, "box_f32_large", close, box(36, 48)},
        {"large_box_of_f32", f32, f32, "column_sums_f32", close, box(49, 140)},
        {"flat_box_of_f32", f32, f32, "dense_mean_f32", close, fixed("blur --box 90x2")},
        {"sharpen", u8, u8, "sharpen_u8]", same_bytes, fixed("sharpen --sigma 1.2 --amount 1.5")},
        {"sharpen_of_bands", u8, u8, "sharpen_u8_large", same_bytes, fixed("sharpen --amount -0.7"), 1, bands},
        {"sharpen_7x7", u8, u8, "sharpen_u8_7x7", same_bytes, fixed("sharpen")},
        {"sharpen_13x13", u8, u8, "sharpen_u8_13x13", same_bytes, fixed("sharpen --sigma 2"), 1, {1, 3}},
        {"sharpen_with_threshold", u8, u8, "add_detail_u8", same_bytes,
         fixed("sharpen --amount 0.02 --threshold 20.3")},
        {"sharpen_of_f32", f32, f32, "formula_", close, fixed("sharpen --sigma 3 --amount 2"), 5},
        {"sharpen_of_f64", f64, f64, "formula_", close, fixed("sharpen --sigma 1 --amount 2"), 5},
        {"weighted_box", u8, u8, "formula_", exact, box(1, 40), 1, {2}},
        {"weighted_small_box", u8, u8, "premultiply_u8", exact, box(1, 24), 1, {4}},
        {"weighted_large_box", u8, u8, "premultiply_u8_f64", exact, box(25, 40), 1, {4}},
        {"weighted_whole_kernel", u8, u8, "dense_f64", exact, whole_kernel(5, 1, 9, "--alpha weighted"), 1, alpha},
        {"weighted_gaussian", u8, u8, "blur_rgba]", same_bytes, fixed("blur --sigma 2.3,0.7"), 1, {4}},
        {"weighted_gaussian_5x5", u8, u8, "blur_rgba_5x5", same_bytes, blur(1, 2.3, "--radius 2"), 1, {4}},
        {"weighted_gaussian_7x7", u8, u8, "blur_rgba_7x7", same_bytes, blur(1, 2.3, "--radius 3"), 1, {4}},
        {"weighted_gaussian_9x9", u8, u8, "blur_rgba_9x9", same_bytes, blur(1, 2.3, "--radius 4"), 1, {4}},
        {"weighted_gaussian_11x11", u8, u8, "blur_rgba_11x11", same_bytes, blur(1, 2.3, "--radius 5"), 1, {4}},
        {"weighted_gaussian_13x13", u8, u8, "blur_rgba_13x13", same_bytes, blur(1, 2.3, "--radius 6"), 1, {4}},
        {"weighted_gaussian_15x15", u8, u8, "blur_rgba_15x15", same_bytes, blur(1, 2.3, "--radius 7"), 1, {4}},
        {"weighted_grey_gaussian", u8, u8, "formula_", same_bytes, blur(0.15, 2.3), 1, {2}},
        {"weighted_real_kernel", u8, u16, "dense_repeatable", same_bytes,
         real_kernel(2, 15, "--divisor 0.7 --bias 3.2"), 1, alpha},
        // Generated code unrolls up to 7 rows, and must still add them in the prebuilt order.
        {"weighted_real_kernel_of_6_rows",
         u8,
         u16,
         "dense_repeatable",
         same_bytes,
         [](Random& random) { return "convolve --divisor 0.7 -k " + random.kernel(3, 6, 0, 1); },
         1,
         {4}},
        {"weighted_real_kernel_of_rgba", u8, u8, "unpremultiply_u8", same_bytes, real_kernel(2, 15), 1, {4}},
        {"weighted_wide_gaussian", u8, u8, "blur_rgba_wide", close, blur(2.4, 3), 1, {4}},
        {"weighted_wider_gaussian", u8, u8, "blur_rgba_wide", close, blur(3.9, 4.1), 1, {4}},
        {"weighted_u16", u16, u16, "unpremultiply_u16", close, real_kernel(2, 9), 1, {4}},
        {"weighted_f32", f32, f32, "unpremultiply_f32", close, blur(0.5, 2), 1, {4}},
        {"weighted_sharpen", u8, u8, "sharpen_rgba", same_bytes, fixed("sharpen"), 1, {4}},
        {"hidden_colour", u8, u8, "convolve_rgba", exact, sized_kernel(3, 5, -9, 9, ""), 1, {4}},
        {"hidden_colour_with_divisor",
         u8,
         u8,
         "flag_hidden_colour",
         exact,
         sized_kernel(5, 3, -9, 9, "--divisor 7 --bias 9"),
         1,
         {4}},
        {"tall_box_with_kept_alpha", u8, u8, "keep_alpha", exact, fixed("blur --box 21x150 --alpha keep"), 1, {4}},
        {"kept_alpha", u8, u8, "keep_alpha", exact, whole_kernel(7, -9, 9, "--alpha keep"), 1, {4}},
        {"kept_alpha_to_i16", u8, i16, "formula_", exact, whole_kernel(7, -9, 9, "--alpha keep"), 1, alpha},
        {"kept_alpha_of_f32", f32, f32, "formula_", close, fixed("sharpen --alpha keep"), 3, alpha},
        {"linear_light", u8, u8, "blur_linear]", close, blur(0.7, 2, "--linear"), 1, {1, 3}},
        {"linear_light_with_alpha", u8, u8, "blur_linear_rgba", close, blur(0.7, 2, "--linear"), 1, {4}},
        {"linear_light_of_u16", u16, u16, "formula_", close, blur(0.5, 3, "--linear"), 1, any},
        {"gradient_x", u8, i16, "slope_u8_i16", exact, gradient("--component x"), 1, {1}},
        {"gradient_y", u8, i16, "slope_down_u8_i16", exact, gradient("--component y"), 1, {1}},
        {"gradient_x_to_f32", u8, f32, "slope_u8_f32", exact, gradient("--component x"), 1, {1}},
        {"gradient_y_to_f32", u8, f32, "slope_down_u8_f32", exact, gradient("--component y"), 1, {1}},
        {"gradient_y_of_f32", f32, f32, "slope_f32", close, gradient("--component y"), 32, {1}},
        {"gradient_x_of_rgb", u8, f32, "slope_rgb_f32", close, gradient("--component x"), 32, {3}},
        {"gradient_of_colour", u8, i16, "formula_", exact, gradient("--component y,x"), 1, {2, 3, 4}},
        {"gradient_magnitude", u8, f32, "magnitude_u8_f32", close, gradient(""), 32, {1}},
        {"gradient_magnitude_of_rgb", u8, f32, "magnitude_rgb_f32", close, gradient(""), 32, {3}},
        {"gradient_magnitude_of_rgba", u8, f32, "luma_rgba", close, gradient(""), 32, {4}},
        {"gradient_pair", f32, f32, "slopes_f32", close, gradient("--component x,y"), 32, {1, 3}},
        {"gradient_pair_of_rgb", u8, f32, "luma_u8", close, gradient("--component x,y"), 32, {3}},
        {"gradient_list", u16, f32, "formula_", close, gradient("--component x,magnitude,y"), 32, any},
        {"gradient_per_channel", f32, f32, "magnitude_f32", close, gradient("--per-channel"), 32, {4}},
        {"gradient_per_channel_exactly", u8, i32, "formula_", exact, gradient("--per-channel --component y"), 1, {4}},
        {"chain",
         u8,
         f32,
         "separable_f32",
         close,
         fixed("blur --sigma 1.5 --border wrap | sharpen --border clamp | gradient --component x"),
         24,
         {1, 3}},
        {"chain_takes_luma_first",
         u8,
         f32,
         "luma_u8",
         close,
         fixed("convolve -k emboss --bias 9 --border-value 70 | gradient"),
         72,
         {3}},
        {"chain_rounds_once",
         u8,
         u8,
         "dense_f32_u8]",
         close,
         fixed("convolve -k 1/100 | blur --box 3 | convolve -k 100"),
         1,
         {1, 3}},
        {"chain_of_blurs", u8, u8, "separable_f32_u8", close, fixed("convolve -k sharpen | blur --sigma 1"), 1, {1, 3}},
        {"chain_with_kernel",
         u8,
         u8,
         "dense_f32_u8_3x3",
         close,
         fixed("convolve -k emboss | convolve -k sharpen"),
         1,
         {1, 3}},
        {"chain_in_fixed_point",
         u8,
         u8,
         "dense_fixed_u8_3x3",
         close,
         fixed("blur --sigma 1 | convolve -k sharpen"),
         1,
         {1, 3}},
        {"chain_from_fixed_point",
         u8,
         u8,
         "convert_fixed_f32",
         close,
         fixed("blur --sigma 1.2 | blur --sigma 1"),
         1,
         {1, 3}},
    };
}

std::vector<Case> rank_cases() {
    using enum Promise;
    std::vector<Case> all = {
        {"median_of_known_f32", f32, f32, "rank_of_numbers_f32", alike, fixed("median --size 3 --nodata 0")},
        {"median_of_known_f64", f64, f64, "rank_of_numbers_f64", alike, fixed("median --size 3 --nodata 0")},
        {"median_of_visible", u8, u8, "blacken_clear_pixels", alike, fixed("median --size 3"), 1, {4}},
        {"dilation_of_visible", u8, u8, "replace_hidden_colour_u8", alike, fixed("dilate --size 3"), 1, {4}}};
    for (const SampleType type : {u8, u16, f32, f64}) {
        const auto add = [&](std::string_view pipeline, const std::string& chain, std::vector<int> channels = {}) {
            const std::string name = fmt::format("{}_{}", pipeline, name_of(type));
            all.push_back({name, type, type, name, exact, fixed(chain), 1, std::move(channels)});
        };
        add("extreme", type == u8 ? "open --size 39x2" : type == u16 ? "close --size 6x2" : "erode --size 9x2");
        add("small_extreme", type == u8 ? "open --size 9x4" : type == u16 ? "close --size 6x7" : "erode --size 30x3");
        if (type == u8) {
            add("small_extreme_5x5", "dilate --size 5");
            add("small_extreme_7x7", "erode --size 7");
        }
        add("chords", type == u8 ? "dilate --footprint 1,1,0;0,0,0;0,1,0;0,1,1" : "erode --radius 4");
        add("rank_network", "median --size 4 --percentile 30");
        add("rank_histograms", "median --size 33", {1});
        if (type != f64) {
            add("extreme_3x3", "dilate --size 3");
            add("median_3x3", "median --size 3");
            add("median_5x5", "median --size 5");
            add("median_7x7", "median --size 7");
            // With so many channels, a GPU's tile no longer fits its local memory.
            for (const auto& [pipeline, chain] : {std::pair{"median_5x5", "median --size 5"},
                                                  {"median_7x7", "median --size 7"},
                                                  {"small_extreme", "erode --size 6x3"}}) {
                add(pipeline, chain, {33});
                all.back().name += "_of_bands";
            }
        }
    }
    return all;
}

std::vector<Case> edge_and_view_cases() {
    using enum Promise;
    const auto viewed = [](const std::string& pipeline, SampleType input, int channels, const std::string& chain,
                           View view) {
        return Case{pipeline, input, u8, pipeline, alike, fixed(chain), 1, {channels}, view};
    };
    return {{"edges", u8, u8, "edge_classes_u8", exact, fixed("edges --sigma 0 --low 150.5 --high 700.5"), 1, {1}},
            {"edges_by_histogram", u8, u8, "edge_classes_by_histogram_u8", alike, fixed("edges --sigma 0"), 1, {1}},
            {"blurred_edges", u8, u8, "edge_blur_u8", alike, fixed("edges --low 40 --high 90"), 1, {1}},
            {"blurred_edges_of_rgb", u8, u8, "edge_blur_rgb", alike, fixed("edges"), 1, {3}},
            {"blurred_edges_of_f32", f32, u8, "luma_f32", alike, fixed("edges --sigma 1 --low 0.1 --high 0.2"), 1, {3}},
            {"gradient_angle", f32, f32, "angle_f32", alike, fixed("gradient --component angle"), 32, {1}},
            {"gradient_polar", f32, f32, "polar_f32", alike, fixed("gradient --component magnitude,angle"), 32, {1}},
            viewed("magnitude_u8_scaled", u8, 1, "gradient", View::scaled),
            viewed("magnitude_rgb_scaled", u8, 3, "gradient", View::scaled),
            viewed("slope_u8_scaled", u8, 1, "gradient --component x", View::scaled),
            viewed("slope_down_u8_scaled", u8, 1, "gradient --component y", View::scaled),
            viewed("slope_rgb_scaled", u8, 3, "gradient --component x", View::scaled),
            viewed("view_scaled", f32, 1, "gradient", View::scaled),
            viewed("view_normalize", f32, 1, "gradient", View::normalize),
            viewed("view_color", u8, 1, "gradient", View::color)};
}

std::vector<Case> other_cases() {
    using enum Promise;
    const auto bilateral = fixed("bilateral --sigma 1 --range 0.3");
    const auto wide_bilateral = fixed("bilateral --sigma 11 --range 1");
    const auto halve = fixed("resize --scale 0.5");
    const auto pad = fixed("pad --by 40,0,1,7");
    return {
        {"derivative", u8, f32, "separable_", close, fixed("derivative --sigma 1.3 --order 1,2")},
        {"bilateral_grey", f32, f32, "bilateral_grey]", close, bilateral, 1, {1}},
        {"bilateral_rgb", f32, f32, "bilateral_rgb]", close, bilateral, 1, {3}},
        {"bilateral_of_grey_bytes",
         u8,
         u8,
         "bilateral_grey_bytes",
         close,
         fixed("bilateral --sigma 2 --range 60"),
         1,
         {1}},
        {"bilateral_of_rgb_bytes",
         u8,
         u8,
         "bilateral_rgb_bytes",
         close,
         fixed("bilateral --sigma 1.5 --range 150"),
         1,
         {3}},
        {"bilateral_rgba", f32, f32, "bilateral_rgba", alike, fixed("bilateral --sigma 1 --range 1"), 1, {4}},
        {"wide_bilateral_grey", f32, f32, "bilateral_grey", close, wide_bilateral, 1, {1}},
        {"wide_bilateral_rgb", f32, f32, "bilateral_rgb", close, wide_bilateral, 1, {3}},
        {"wide_bilateral_rgba", f32, f32, "bilateral_rgba", alike, wide_bilateral, 1, {4}},
        {"bilateral_of_bands", f32, f32, "bilateral_f32", close, bilateral, 1, {5}},
        {"bilateral_of_f64", f64, f64, "bilateral_f64", close, bilateral},
        {"deconvolve", f32, f32, "correct_estimate_f32", close, fixed("deconvolve -k gaussian:1 --iterations 2"), 4},
        {"resize", u8, u8, "resize_u8]", close, halve},
        {"resize_by_blocks", u8, u8, "resize_u8]", close, fixed("resize --scale 0.5 --filter box")},
        {"resize_of_rgba", u8, u8, "resize_unpremultiply_u8", alike, halve, 1, {4}},
        {"resize_to_f32", u8, f32, "resize_u8_f32", close, fixed("resize --scale 1.75 --filter cubic")},
        {"resize_of_u16", u16, f32, "resize_u16_f32", close, fixed("resize --scale 0.375 --filter linear")},
        {"resize_of_f32", f32, f32, "resize_f32_f32", close, halve},
        {"resize_of_f64", f64, f64, "resize_f64", close, halve},
        {"crop", u8, u8, "pad_u8", exact, fixed("pad --by 9,9,60,150 | crop --area 3,5,61,140")},
        {"pad_of_u16", u16, u16, "pad_u16", exact, pad},
        {"pad_of_i16", i16, i16, "pad_i16", exact, pad},
        {"pad_of_i32", i32, i32, "pad_i32", exact, pad},
        {"pad_of_u32", u32, u32, "pad_u32", exact, pad},
        {"pad_of_f32", f32, f32, "pad_f32", exact, pad},
        {"pad_of_f32_to_u8", f32, u8, "convert_f32_u8", close, pad},
        {"pad_of_f64", f64, f64, "pad_f64", exact, pad},
        {"histogram", u8, i32, "histogram_u8", exact, fixed("histogram --bins 256")},
        {"histogram_of_f32", f32, f32, "histogram_f32", exact, fixed("histogram --bins 32 --range 0,0.5")},
        {"large_histogram", u16, u32, "histogram_large", exact, fixed("histogram --bins 9000")},
        {"scan_of_rows", f32, f32, "scan_x_f32", close, fixed("scan --along x --decay 0.75 --reverse"), 4},
        {"scan_of_columns", f32, f32, "scan_y_f32", close, fixed("scan --along y --decay -0.5"), 2},
        {"integral", u16, u32, "scan_x_f64", exact, fixed("scan --along x | scan --along y --reverse"), 1, {1, 3}},
        {"ramp", u8, i32, "ramp_i32", exact, fixed("ramp")},
        {"blurred_ramp", u8, i32, "ramp_i32", exact, fixed("ramp | blur --box 3")},
        {"rounded_ramp", u8, i32, "formula_", exact, fixed("ramp --dx 0.5 --offset -7")},
        {"ramp_to_f32", u8, f32, "formula_", exact, fixed("ramp --dx 0.5 --dy -3")}};
}

}  // namespace

std::string Case::chain_with(Border border, Random& random) const {
    std::string text = chain(random);
    const std::string last = split_chain(text).back().name;
    if (last == "ramp") {
        return text;
    }
    text += fmt::format(" --border {}", name_of(last == "pad" && border == Border::crop ? Border::clamp : border));
    text += border == Border::constant ? fmt::format(" --border-value {}", random.integer(0, is_float(input) ? 1 : 255))
                                       : "";
    return channels.empty() ? text + " --alpha separate" : text;
}

int Case::some_channels(Random& random) const {
    return channels.empty() ? random.integer(1, 4) : channels[random.integer(0, static_cast<int>(channels.size()) - 1)];
}

double Case::tolerance() const {
    if (promise == Promise::exact) {
        return 0;
    }
    return is_float(output) ? (output == f64 ? 1e-13 : 1e-5) * gain * white_of(input) : 1;
}

std::vector<Case> cases() {
    std::vector<Case> all;
    for (const std::vector<Case>& some : {linear_cases(), rank_cases(), edge_and_view_cases(), other_cases()}) {
        all.insert(all.end(), some.begin(), some.end());
    }
    return all;
}

std::vector<ProgramCase> program_cases() {
    const std::string warp = "out = in(y * 0.75 + 0.25, x * 0.5)", curve = "t = image(256, 1, 255 - x)\nout = t(in, 0)";
    std::vector<ProgramCase> all = {{"out = in(x + 0.5, y)", u8, 3, f32},
                                    {warp, f32, 5, f32},
                                    {curve, u8, 3, f32},
                                    {curve, u8, 3, u8},
                                    {"t = image(256, 1, 5, x * c)\nout = t(in, 0)", u8, 1, f32},
                                    {"interpolate nearest\nout = in(in * 8, 0)", f32, 1, f32},
                                    {"out = in(in * 8, 0)", f32, 1, f32},
                                    {"out = in(x, y, x / 4)", f32, 3, f32}};
    for (const SampleType type : {u8, f32}) {
        all.insert(all.end(), {{warp, type, 1, f32}, {warp, type, 3, f32}});
    }
    for (const SampleType type : {f32, f64}) {
        for (const char* text :
             {"out = in(x + 0.5, y)", "out = in * in(x, y, 0)", "out = in * mean(in) - minimum(in)"}) {
            all.push_back({text, type, 3, type});
        }
        for (const std::string interpolation : {"nearest", "linear", "cubic"}) {
            all.push_back({"interpolate " + interpolation + "\nout = in(in * 8, in * 4)", type, 3, type});
        }
    }
    return all;
}

}  // namespace halation::testing
