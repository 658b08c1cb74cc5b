#pragma once

#include <string_view>

#include "step.h"

/// Each function defines and schedules one kind of plan step. `runtime/plan` chooses them and fills their arguments.
namespace halation::generators {

// dense.cpp
Built dense(const Context& context);
Built dense_large(const Context& context);
Built dense_fixed(const Context& context);
Built dense_repeatable(const Context& context);
// separable.cpp
Built separable(const Context& context);
Built separable_fixed(const Context& context);
// box.cpp
Built box(const Context& context);
Built window_sums(const Context& context);
// resample.cpp
Built shrink_rows(const Context& context);
Built expand_rows(const Context& context);
// spectral.cpp
Built spectral(const Context& context);
Built restore_nan(const Context& context);
// gradient.cpp
Built luma(const Context& context);
Built gradient(const Context& context);
Built gradient_list(const Context& context);
// edges.cpp
Built thin_edges(const Context& context);
Built edge_thresholds(const Context& context);
Built classify_edges(const Context& context);
Built classify_edges_by_histogram(const Context& context);
// samples.cpp
Built convert(const Context& context);
Built prepare(const Context& context);
Built finish(const Context& context);
Built finish_exactly(const Context& context);
Built finish_repeatable(const Context& context);
Built keep_alpha(const Context& context);
Built drop_alpha(const Context& context);
Built unsharp(const Context& context);
// views.cpp
Built rescale(const Context& context);
Built sample_range(const Context& context);
Built stretch(const Context& context);
Built colorize(const Context& context);
// ramp.cpp
Built ramp(const Context& context);
Built sloped_ramp(const Context& context);

Built build_algorithm(const std::string& name, const Context& context);

/// "u8", "u16", "i16", "i32", "f32" or "wide".
Type type_named(std::string_view name, const Target& target);

}  // namespace halation::generators
