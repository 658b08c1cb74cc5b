# Every prebuilt pipeline. Each is given by an example: the steps that the planner makes of a chain for an input.
# It then serves every plan that has a run of steps of the same kinds, types and choices, whatever their numbers.
#
# halation_variant(NAME INPUT_TYPE CHANNELS OUTPUT_TYPE CHAIN [VIEW name] [STEPS description...] [FLAG...])
#
#   STEPS        Only this run of consecutive steps, each named by how its description starts, as `--verbose` prints it.
#                The build fails unless the plan has exactly one such run.
#   BY_WINDOW    Compiled for the example's window size, which is faster. The plain backend of x86 goes without.
#   ALWAYS       With BY_WINDOW: no backend can go without it.
#   LARGE        On OpenCL its stages go through global memory, so it takes windows of any size.
#   GPU_ONLY     The CPU backends have it already.
#   BY_CHANNELS  Compiled for the example's number of channels.
#   QUADS        Takes four taps at once: only for OpenCL, and for `avx512` on the processors that have VNNI.
#   INTERPRETED  The pipeline that interprets any formula of this step's type.
#
# An empty chain converts or copies its input. "listed sum", "listed mean" and "listed maximum" are a step that only
# volumes have.

# Conversions and copies.
foreach (type IN ITEMS u8 u16 i16 i32 u32 f32 f64)
    halation_variant(pad_${type} ${type} 1 ${type} "")
    if (NOT type STREQUAL "f32")
        halation_variant(convert_${type}_f32 ${type} 1 f32 "")
        halation_variant(convert_f32_${type} f32 1 ${type} "")
    endif ()
    if (NOT type MATCHES "^f")
        halation_variant(convert_${type}_f64 ${type} 1 f64 "")
        halation_variant(convert_f64_${type} f64 1 ${type} "")
    endif ()
endforeach ()

# Any formula, and the ramps.
foreach (type IN ITEMS f32 f64)
    halation_variant(formula_${type} ${type} 1 ${type} "gradient" INTERPRETED)
    halation_variant(formula_of_position_${type} u8 1 ${type} "ramp --dx 2" INTERPRETED)
endforeach ()
halation_variant(ramp_i32 u8 1 i32 "ramp")

# Bytes in integer arithmetic.
set(kernel_plain16 "convolve -k sharpen")
set(kernel_divided16 "convolve -k sharpen --divisor 3")
set(kernel_rounded16 "convolve -k disk:1.3 --divisor 1.01")
set(kernel_scaled32 "convolve -k disk:3 --divisor 1.01")
foreach (arithmetic IN ITEMS plain16 divided16 rounded16 scaled32)
    halation_variant(dense_${arithmetic} u8 1 u8 "${kernel_${arithmetic}}")
    halation_variant(dense_${arithmetic}_large u8 1 u8 "${kernel_${arithmetic}}" LARGE GPU_ONLY)
endforeach ()
halation_variant(dense_plain16_3x3 u8 1 u8 "${kernel_plain16}" BY_WINDOW)
halation_variant(dense_divided16_3x3 u8 1 u8 "${kernel_divided16}" BY_WINDOW)
halation_variant(dense_rounded16_3x3 u8 1 u8 "${kernel_rounded16}" BY_WINDOW)
halation_variant(dense_rounded16_5x5 u8 1 u8 "convolve -k gaussian:0.6 --bias 1" BY_WINDOW)
halation_variant(dense_scaled32_5x5 u8 1 u8 "convolve -k disk:2 --divisor 1.01" BY_WINDOW)
halation_variant(dense_scaled32_7x7 u8 1 u8 "${kernel_scaled32}" BY_WINDOW)
halation_variant(dense_unsigned_bytes u8 1 u8 "convolve -k disk:3" QUADS)
halation_variant(dense_signed_bytes u8 1 u8 "convolve -k 1,2,3,4,5,6,7,8,9,-1,-2,-3,-4" QUADS)

halation_variant(separable_fixed u8 1 u8 "blur --sigma 1")
halation_variant(separable_fixed_large u8 1 u8 "blur --sigma 1" LARGE GPU_ONLY)
foreach (radius RANGE 2 6)
    math(EXPR side "2 * ${radius} + 1")
    halation_variant(separable_fixed_${side}x${side} u8 1 u8 "blur --sigma 2 --radius ${radius}" BY_WINDOW)
endforeach ()
halation_variant(separable_fixed_i16 u8 1 u8 "sharpen" STEPS "separable" LARGE)
halation_variant(sharpen_u8 u8 1 u8 "sharpen")
halation_variant(sharpen_u8_7x7 u8 1 u8 "sharpen" BY_WINDOW)
halation_variant(sharpen_u8_13x13 u8 1 u8 "sharpen --sigma 2" BY_WINDOW)

halation_variant(box_3x3 u8 1 u8 "blur --box 3" BY_WINDOW ALWAYS)
halation_variant(box_5x5 u8 1 u8 "blur --box 5" BY_WINDOW ALWAYS)
halation_variant(box_narrow u8 1 u8 "blur --box 3x30")
halation_variant(box_by_fours_short u8 1 u8 "blur --box 9")
halation_variant(box_by_fours u8 1 u8 "blur --box 9x30")
halation_variant(box_by_fours_tall u8 1 u8 "blur --box 9x300")
halation_variant(box_by_sixteens u8 1 u8 "blur --box 31")
halation_variant(box_by_sixteens_tall u8 1 u8 "blur --box 31x300")
halation_variant(box_wide u8 1 u8 "blur --box 300")
halation_variant(box_u16_by_fours u16 1 u16 "blur --box 9")
halation_variant(box_u16_by_sixteens u16 1 u16 "blur --box 31")

# Floats, with the conversions that people's images need most.
set(dense "convolve -k disk:3 --divisor 1.01")
set(separable "convolve -k gaussian:2 --divisor 1.01")
foreach (method IN ITEMS dense separable)
    halation_variant(${method}_f32 f32 1 f32 "${${method}}")
    halation_variant(${method}_f32_large f32 1 f32 "${${method}}" LARGE GPU_ONLY)
    halation_variant(${method}_f64 f64 1 f64 "${${method}}" LARGE)
    halation_variant(${method}_u16 u16 1 u16 "${${method}}")
    halation_variant(${method}_u8_f32 u8 1 f32 "${${method}}")
    halation_variant(${method}_f32_u8 f32 1 u8 "${${method}}")
endforeach ()
halation_variant(dense_repeatable u8 1 u16 "${dense}" STEPS "dense" LARGE)
halation_variant(separable_repeatable u8 1 u8 "edges" STEPS "separable" LARGE)
halation_variant(dense_f32_3x3 f32 1 f32 "convolve -k disk:1.3 --divisor 1.01" BY_WINDOW)
halation_variant(dense_f32_5x5 f32 1 f32 "convolve -k disk:2 --divisor 1.01" BY_WINDOW)
halation_variant(dense_f32_7x7 f32 1 f32 "${dense}" BY_WINDOW)
halation_variant(dense_f32_u8_3x3 f32 1 u8 "convolve -k sharpen" BY_WINDOW)
halation_variant(dense_u16_5x5 u16 1 u16 "convolve -k disk:2" BY_WINDOW)
foreach (type IN ITEMS f32 f64)
    halation_variant(column_sums_${type} ${type} 1 ${type} "blur --box 40" STEPS "sums over 1x40")
    halation_variant(row_sums_${type} ${type} 1 ${type} "blur --box 40" STEPS "sums over 40x1")
endforeach ()
halation_variant(divide_exactly_f32 u8 1 i16 "convolve -k 1,2,1 --divisor 3" STEPS "divide")
halation_variant(divide_exactly_f64 i32 1 i32 "convolve -k 1,2,1 --divisor 3" STEPS "divide")

# Means with a float result, which give equal samples back exactly.
set(dense_mean "blur --box 9x1")
set(separable_mean "blur --sigma 2")
foreach (method IN ITEMS dense_mean separable_mean)
    halation_variant(${method}_f32 f32 1 f32 "${${method}}")
    halation_variant(${method}_f32_large f32 1 f32 "${${method}}" LARGE GPU_ONLY)
    halation_variant(${method}_f64 f64 1 f64 "${${method}}" LARGE)
endforeach ()
halation_variant(separable_mean_u8_f32 u8 1 f32 "${separable_mean}")
halation_variant(dense_mean_f32_3x3 f32 1 f32 "blur --box 3" BY_WINDOW)
halation_variant(dense_mean_f32_5x5 f32 1 f32 "convolve -k disk:2" BY_WINDOW)
halation_variant(dense_mean_f32_7x7 f32 1 f32 "convolve -k disk:3" BY_WINDOW)

# Windows that span the planes of a volume.
foreach (type IN ITEMS f32 f64)
    halation_variant(listed_sum_${type} ${type} 1 ${type} "listed sum" LARGE)
    halation_variant(listed_mean_${type} ${type} 1 ${type} "listed mean" LARGE)
    halation_variant(listed_maximum_${type} ${type} 1 ${type} "listed maximum" LARGE)
endforeach ()

# Large kernels.
halation_variant(spectral_u8 u8 1 u8 "convolve -k disk:15")
halation_variant(spectral_f32 u8 1 u8 "convolve -k disk:15" STEPS "dense")
halation_variant(spectral_f64 f64 1 f64 "convolve -k disk:15" STEPS "dense")
halation_variant(snap_to_whole_f32 u8 1 f32 "convolve -k disk:15" STEPS "snap")
halation_variant(snap_to_whole_f64 u16 1 f32 "convolve -k disk:15" STEPS "snap" "convert")
halation_variant(classify_samples f32 1 f32 "convolve -k disk:15" STEPS "classify" "round")
halation_variant(drop_wild_samples f32 1 f32 "convolve -k disk:15" STEPS "leave out huge")
halation_variant(keep_signs f32 1 f32 "convolve -k disk:15" STEPS "keep zeros")
halation_variant(keep_signs_f32 u16 1 f32 "convolve -k disk:15 --divisor 1.01" STEPS "keep zeros")
halation_variant(mend_f32 f32 1 f32 "convolve -k disk:15" STEPS "put them back" "convert")
halation_variant(mend_f32_f64 f32 1 f32 "convolve -k disk:15" STEPS "put them back")
halation_variant(mend_f64 f64 1 f64 "convolve -k disk:15" STEPS "put them back")
halation_variant(shrink_rows_u8 u8 1 u8 "blur --sigma 20" STEPS "convert" "shrink")
halation_variant(shrink_rows_u16 u16 1 u8 "blur --sigma 100" STEPS "convert" "shrink")
halation_variant(shrink_rows_f32 u8 1 u8 "blur --sigma 20" STEPS "shrink")
halation_variant(expand_rows_u8 u8 1 u8 "blur --sigma 20" STEPS "expand" "round")
halation_variant(expand_rows_f32 u8 1 u8 "blur --sigma 20" STEPS "expand")

# Alpha and linear light: whole stages for 8-bit pictures, and their ends alone for other windows.
halation_variant(blur_rgba u8 4 u8 "blur --sigma 2")
halation_variant(blur_rgba_wide u8 4 u8 "blur --sigma 3")
halation_variant(sharpen_rgba u8 4 u8 "sharpen")
halation_variant(blur_linear u8 3 u8 "blur --sigma 2 --linear")
halation_variant(blur_linear_rgba u8 4 u8 "blur --sigma 2 --linear")
halation_variant(decode_srgb u8 3 u8 "blur --sigma 2 --linear" STEPS "decode light")
halation_variant(encode_srgb u8 3 u8 "blur --sigma 2 --linear" STEPS "encode light" "round")
halation_variant(keep_alpha u8 4 u8 "convolve -k sharpen --alpha keep" STEPS "copy alpha" "round")
halation_variant(convolve_rgba u8 4 u8 "convolve -k sharpen")
halation_variant(flag_hidden_colour u8 4 u8 "convolve -k sharpen" STEPS "leave out hidden")
halation_variant(replace_hidden_colour_u8 u8 4 u8 "erode --size 3" STEPS "leave out hidden" "round")
halation_variant(replace_hidden_colour_f32 u8 4 u8 "erode --size 3" STEPS "leave out hidden")
halation_variant(blacken_clear_pixels u8 4 u8 "median --size 3" STEPS "blacken clear pixels" "round")
halation_variant(add_detail_u8 u8 3 u8 "sharpen --threshold 1" STEPS "add the detail" "round")
foreach (type IN ITEMS u8 u16 f32)
    halation_variant(premultiply_${type} ${type} 4 ${type} "blur --sigma 2" STEPS "multiply colour")
endforeach ()
halation_variant(unpremultiply_u8 u8 4 u8 "blur --sigma 2" STEPS "divide by alpha" "round")
halation_variant(unpremultiply_u16 u16 4 u16 "blur --sigma 2" STEPS "divide by alpha" "round")
halation_variant(unpremultiply_f32 f32 4 f32 "blur --sigma 2" STEPS "divide by alpha")
halation_variant(premultiply_u8_f64 u8 4 u8 "blur --box 40" STEPS "multiply colour")
halation_variant(unpremultiply_f64_u8 u8 4 u8 "blur --box 40" STEPS "divide by alpha" "round")

# Gradients. One pipeline serves x and y.
halation_variant(luma_u8 u8 3 f32 "gradient" STEPS "Rec. 601 luma")
halation_variant(luma_rgba u8 4 f32 "gradient" STEPS "Rec. 601 luma")
halation_variant(luma_f32 f32 3 f32 "gradient" STEPS "Rec. 601 luma")
foreach (component IN ITEMS magnitude x)
    set(gradient "gradient --component ${component}")
    string(REGEX REPLACE "^x$" "slope" name ${component})
    halation_variant(${name}_u8_f32 u8 1 f32 "${gradient}")
    halation_variant(${name}_u8_scaled u8 1 u8 "${gradient}")
    halation_variant(${name}_f32 f32 1 f32 "${gradient}")
    halation_variant(${name}_rgb_f32 u8 3 f32 "${gradient}")
    halation_variant(${name}_rgb_scaled u8 3 u8 "${gradient}")
endforeach ()
halation_variant(slope_u8_i16 u8 1 i16 "gradient --component x")
halation_variant(angle_f32 f32 1 f32 "gradient --component angle")
halation_variant(slopes_f32 f32 1 f32 "gradient --component x,y")
halation_variant(polar_f32 f32 1 f32 "gradient --component magnitude,angle")

# Canny's detector.
halation_variant(edge_blur_u8 u8 1 u8 "edges" STEPS "convert" "separable")
halation_variant(edge_blur_rgb u8 3 u8 "edges" STEPS "Rec. 601 luma" "separable")
foreach (type IN ITEMS u8 u16)
    string(REPLACE "u16" "f32" samples ${type})
    halation_variant(edge_strength_${samples} ${type} 1 u8 "edges --sigma 0 --low 1 --high 2" STEPS "Sobel magnitude")
    halation_variant(edge_classes_${samples} ${type} 1 u8 "edges --sigma 0 --low 1 --high 2"
                     STEPS "sort ridges" "round")
    halation_variant(edge_classes_by_histogram_${samples} ${type} 1 u8 "edges --sigma 0" STEPS "sort ridges" "round")
endforeach ()
halation_variant(histograms u8 1 u8 "edges --sigma 0" STEPS "count the magnitudes")
halation_variant(quantile u8 1 u8 "edges --sigma 0" STEPS "choose thresholds")

# Views.
halation_variant(view_scaled f32 1 u8 "gradient" STEPS "view" "round")
halation_variant(view_color f32 1 u8 "gradient" VIEW color STEPS "view" "round")
halation_variant(view_normalize f32 1 u8 "gradient" VIEW normalize STEPS "view" "round")
halation_variant(partial_ranges f32 1 u8 "gradient" VIEW normalize STEPS "find the extremes")
halation_variant(sample_range f32 1 u8 "gradient" VIEW normalize STEPS "find the minimum")

# Ranks and morphology.
foreach (type IN ITEMS u8 u16 f32 f64)
    halation_variant(extreme_${type} ${type} 1 ${type} "erode --size 9")
    halation_variant(chords_${type} ${type} 1 ${type} "erode --radius 4")
    halation_variant(rank_network_${type} ${type} 1 ${type} "median --size 4")
    halation_variant(rank_histograms_${type} ${type} 1 ${type} "median --size 41")
endforeach ()
foreach (type IN ITEMS f32 f64)
    halation_variant(rank_of_numbers_${type} ${type} 1 ${type} "median --size 4 --nodata nan" STEPS "rank")
endforeach ()
foreach (type IN ITEMS u8 u16 f32)
    halation_variant(extreme_3x3_${type} ${type} 1 ${type} "erode --size 3" BY_WINDOW ALWAYS)
    foreach (side IN ITEMS 3 5 7)
        halation_variant(median_${side}x${side}_${type} ${type} 1 ${type} "median --size ${side}" BY_WINDOW ALWAYS)
    endforeach ()
endforeach ()

# What lies between the blurs of a deconvolution.
set(deconvolve "deconvolve -k gaussian:1 --iterations 1")
halation_variant(drop_negative_f32 f32 1 f32 "${deconvolve}" STEPS "take negative")
halation_variant(divide_by_estimate_f32 f32 1 f32 "${deconvolve}" STEPS "divide the image")
halation_variant(correct_estimate_f32 f32 1 f32 "${deconvolve}" STEPS "correct the estimate")

# The bilateral filter.
set(bilateral "bilateral --sigma 2 --range 30")
halation_variant(bilateral_grey f32 1 f32 "${bilateral}" BY_CHANNELS)
halation_variant(bilateral_rgb f32 3 f32 "${bilateral}" BY_CHANNELS)
halation_variant(bilateral_rgba f32 4 f32 "${bilateral}" STEPS "bilateral" BY_CHANNELS)
halation_variant(bilateral_f32 f32 5 f32 "${bilateral}")
halation_variant(bilateral_f64 f64 5 f64 "${bilateral}")

# Resizing.
set(resize "resize --scale 0.5")
halation_variant(resize_u8 u8 1 u8 "${resize}")
foreach (type IN ITEMS u8 u16 f32)
    halation_variant(resize_${type}_f32 ${type} 1 f32 "${resize}")
endforeach ()
halation_variant(resize_f64 f64 1 f64 "${resize}")
halation_variant(resize_unpremultiply_u8 u8 4 u8 "${resize}" STEPS "divide by alpha" "round")
