#pragma once

#include <optional>

#include "plan/builder.h"
#include "plan/linear_filter.h"

/// The ways to plan a stage. One that returns an optional adds no step when it declines.
namespace halation {

/// A linear filter, and how the stage wants it applied.
struct LinearStage {
    LinearFilter filter;
    Alpha alpha = Alpha::separate;  ///< Never `automatic`.
    bool linear = false;
};

// linear_stage.cpp: picks among the routes below.
Signal plan_linear_stage(PlanBuilder& plan, Signal input, const Stage& stage, bool input_is_u8, const Goal& goal);

// byte_route.cpp: u8 to u8 in narrow integers, with every channel alike.
std::optional<int> plan_in_bytes(PlanBuilder& plan, int input, const LinearFilter& filter);

// exact_route.cpp: integers to integers through sums that are never rounded.
std::optional<Signal> plan_exactly(PlanBuilder& plan, Signal input, const LinearStage& stage, const Goal& goal);
/// Divides wide sums by a whole `divisor`. For a view other than `raw`, the result is i32 with some fraction bits.
Signal divide_exactly(PlanBuilder& plan, Signal sums, double divisor, const Goal& goal);

// repeatable_route.cpp: u8 weighted by alpha, up to 15x15, to whole numbers in f32 that are the same on every backend.
int plan_repeatably(PlanBuilder& plan, int input, const LinearFilter& filter);

// float_route.cpp: anything, in f32.
int plan_in_floats(PlanBuilder& plan, const Signal& input, const LinearStage& stage, const Goal& goal);
/// To f32, in linear light if `linear`, and with colour times alpha if `weighted`.
int prepare_floats(PlanBuilder& plan, const Signal& input, bool linear, bool weighted);
/// Encodes sRGB, except in channels that hold an angle.
int encode_floats(PlanBuilder& plan, const Signal& input);
/// What `prepare_floats` makes of a constant border.
double decoded_border_value(double value, double white, bool linear);

// wide_blur.cpp: u8 to u8 on fewer rows.
std::optional<int> plan_wide_blur(PlanBuilder& plan, int input, const LinearFilter& filter);

// spectral_route.cpp: u8 or f32, to the same type.
[[nodiscard]] bool prefers_spectral(const LinearFilter& filter, Element element);
int plan_spectral(PlanBuilder& plan, int input, const LinearFilter& filter, double bias);

// gradient_stages.cpp
Signal plan_gradient(PlanBuilder& plan, Signal input, const Stage& stage, const Goal& goal);
Signal plan_edges(PlanBuilder& plan, Signal input, const Stage& stage, bool input_is_u8);

// view_steps.cpp
int plan_view(PlanBuilder& plan, const Signal& input, const Goal& goal);

/// Whether a work-group's tile fits local memory, with `bytes` a sample. `passes` is 2 for a separable filter.
[[nodiscard]] bool fits_local_memory(const Window& window, int channels, int bytes, int passes);

}  // namespace halation
