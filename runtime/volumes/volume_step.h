#pragma once

#include "plan/builder.h"
#include "volumes/block.h"

namespace halation::volumes {

/// What a step does. a, b and c are its operands.
enum class Action {
    // These read a window of one operand.
    weigh,            ///< The sum of the samples times their cells.
    weigh_sparsely,   ///< The same without the cells that are 0, through which no NaN passes.
    rank,             ///< Of the samples whose cells are not 0, the one that sorts to the place `number`.
    rank_of_numbers,  ///< The same without NaN, at the percentile `number`.
    least_sum,        ///< The least sum of a sample and its cell. Cells that are NaN are left out.
    greatest_sum,
    // These read the samples at their own place.
    copy,
    sum,
    difference,    ///< a - b
    magnitude,     ///< The root of the sum of the squares.
    rounded_mean,  ///< a / `number`, rounded half up, exactly.
    fill_missing,  ///< `number` where a is NaN.
    presence,      ///< 0 where a is NaN, and else 1.
    mask_missing,  ///< a, but NaN where b is NaN or c is 0.
    reweigh,       ///< The same of a / c * `number`.
};

/// Makes one array from earlier ones of the same shape.
struct VolumeStep {
    Action action = Action::copy;
    /// 0 is the input, and n the result of the nth step.
    std::vector<int> operands;
    /// The type that arithmetic is done in, and that of the result.
    SampleType real = SampleType::f32;
    SampleType type = SampleType::f32;
    double number = 0;
    /// For each axis, the window's side and how many of its cells lie before the output sample.
    Sides sides;
    Sides before;
    Numbers cells;
    Border border = Border::wrap;
    double border_value = 0;
    /// The last step makes integers.
    bool is_rounded_later = false;
};

/// Where the cells of a step's window lie once its tile is seen as an image.
struct FlatWindow {
    Window window;
    /// In the order of the step's cells.
    Numbers columns, rows;
};

/// The step as a plan for images of this size, of which it crops the window's margin.
[[nodiscard]] Plan plan_on_images(const VolumeStep& step, const std::vector<Shape>& inputs, const FlatWindow& flat);

}  // namespace halation::volumes
