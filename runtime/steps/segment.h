#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "steps/plan.h"

/// A segment is a run of steps that one kernel computes: usually a windowed step, with the pointwise steps before it
/// folded into its loads and those after it into its stores. The generator and the library both describe a segment with
/// the functions here, so they cannot disagree on a kernel's arguments or on what it fits.
namespace halation {

/// What a kernel takes for granted beyond its steps' choices and types.
struct Specialisation {
    bool has_fixed_window = false;
    bool has_fixed_channels = false;
    /// It goes by `DenseFixed::bytes`, and not by the arithmetic.
    bool has_byte_weights = false;
    /// The literals of its formulas, and the offsets and windows of their reads.
    bool has_fixed_formulas = true;
};

class Segment {
public:
    /// The steps from `first` to `last`, both included. The plan must outlive the segment.
    Segment(const Plan& plan, int first, int last);

    [[nodiscard]] const Plan& plan() const { return *plan_; }
    [[nodiscard]] int first() const { return first_; }
    [[nodiscard]] int last() const { return last_; }
    [[nodiscard]] std::span<const Step> steps() const {
        return std::span(plan_->steps).subspan(first_, last_ - first_ + 1);
    }
    /// The earlier values that its steps read, in the order of the kernel's image arguments. A single step has one
    /// for each operand, even where two are the same value, and so has any that gathers.
    [[nodiscard]] const std::vector<int>& inputs() const { return inputs_; }
    /// Which of them an operand of one of its steps is.
    [[nodiscard]] int input_of(const Operand& operand) const;
    /// What a pixel of the last step reads of each input, through all the steps between.
    [[nodiscard]] std::vector<Operand> operands() const;

    /// Whether a kernel can compute these steps with only the last one's value to show for it.
    [[nodiscard]] bool is_closed() const;
    /// How all its signatures start. It is quick to work out.
    [[nodiscard]] std::string kinds() const;
    /// Two segments can share a kernel if, and only if, their signatures are equal.
    [[nodiscard]] std::string signature(const Specialisation& specialisation) const;
    /// Whether a formula in it addresses channels by number, so that their count is part of the code.
    [[nodiscard]] bool counts_channels() const;
    [[nodiscard]] bool runs_across_planes() const;
    /// Whether a CPU's kernel must be given a multiple of `least_call_rows` rows, which spares its blocks all tests.
    [[nodiscard]] bool takes_whole_groups() const;
    /// All numbers and tables, each with a name of its own. The sizes of windows and values are among them.
    [[nodiscard]] Fields arguments() const;
    /// The height of a work-group's tile.
    [[nodiscard]] int gpu_rows() const;
    /// Whether what a GPU stages for a tile fits a work-group.
    [[nodiscard]] bool fits_local_memory() const;

private:
    const Plan* plan_;
    int first_;
    int last_;
    std::vector<int> inputs_;
    /// For each input, the first operand that is it.
    std::vector<const Operand*> readers_;
};

/// The name of a kernel's image argument.
[[nodiscard]] std::string input_name(std::size_t index);

/// Where a call's output lies in its value. The output buffer itself starts at (0, 0).
inline constexpr std::string_view first_column_name = "first_column";
inline constexpr std::string_view first_row_name = "first_row";
inline constexpr std::string_view first_plane_name = "first_plane";
/// What the driver has found of the alpha under a call's windows.
inline constexpr std::string_view opacity_name = "opacity";
/// The address and the stride of the rows that a kernel prefetches.
inline constexpr std::string_view ahead_name = "ahead";
inline constexpr std::string_view ahead_stride_name = "ahead_stride";

/// The bytes of local memory that a step needs for a tile of this many samples and rows of output.
[[nodiscard]] int local_bytes_of(const Plan& plan, const Step& step, int samples, int rows);

/// Whether a formula reads an operand at one or two offsets only, so that a copy in local memory would gain nothing.
[[nodiscard]] bool only_shifts(const Step& step, const Operand& operand);

}  // namespace halation
