# Every prebuilt pipeline: halation_variants(ALGORITHM TYPES...), each as "in" or "in>out".
# A pipeline is called ALGORITHM_in or ALGORITHM_in_out, and is built for every backend.
# "@3" adds a twin, NAME_3x3, that is compiled for that kernel size and runs in its place.
halation_variants(spectral u8 f32)
halation_variants(separable u8>f32 u16 f32)
halation_variants(separable_fixed u8 u8@5 u8@7 u8@13)
halation_variants(dense u16 f32 f32@3 f32@5 f32@7)
halation_variants(dense_large f32 wide)
halation_variants(dense_fixed u8 u8@3 u8@5 u8@7)
halation_variants(box u8)
halation_variants(window_sums f32 wide)
halation_variants(shrink_rows u8>f32)
halation_variants(expand_rows f32>u8)
halation_variants(restore_nan f32)

halation_variants(luma u8>f32 f32 wide)
halation_variants(gradient u8>f32 f32)
halation_variants(gradient_list f32 wide)
halation_variants(thin_edges f32)
halation_variants(edge_thresholds f32)
halation_variants(classify_edges f32>u8)
halation_variants(classify_edges_by_histogram f32>u8)

halation_variants(convert u8>f32 u16>f32 i16>f32 i32>f32 i32>wide f32>u8 f32>u16 f32>i16 f32>i32)
halation_variants(prepare u8>f32 f32 u8>wide u16>wide)
halation_variants(finish f32)
halation_variants(finish_exactly wide>u8 wide>u16 wide>i16 wide>i32)
halation_variants(keep_alpha u8 f32 wide)
halation_variants(drop_alpha f32 wide)
halation_variants(unsharp f32 wide)

halation_variants(rescale f32)
halation_variants(sample_range f32)
halation_variants(stretch f32)
halation_variants(colorize f32)

halation_variants(ramp i32)
halation_variants(sloped_ramp f32 wide)
