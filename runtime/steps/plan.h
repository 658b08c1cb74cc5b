#pragma once

#include <map>
#include <string>
#include <vector>

#include "steps/geometry.h"
#include "steps/kinds.h"

namespace halation {

/// One of a step's inputs, and what each output pixel reads of it.
struct Operand {
    int value = 0;  ///< The index of the step that makes it.
    Reach x = {};
    Reach y = {};
    /// `crop` where the window never leaves the image.
    Border border = Border::crop;
    double border_value = 0;
    /// The planes of a volume that it reads. Kernels know only rows, so where these are several, the driver lays them
    /// below one another, `plane_pitch` rows apart. `y.size` then counts from the first plane's first row of the window
    /// to the last plane's last.
    Reach z = {};
    int plane_pitch = 0;
    /// The kernel applies the border by itself, and gets only pixels of the image.
    bool is_sampled = false;

    [[nodiscard]] bool is_pointwise() const { return x.is_pointwise() && y.is_pointwise() && z.is_pointwise(); }
    /// Whether the kernel works out where it reads.
    [[nodiscard]] bool is_gathered() const { return is_sampled || x.is_stepped || y.is_stepped; }
    /// Whether rows at one edge are made from rows at the other.
    [[nodiscard]] bool needs_all_rows() const { return y.is_whole || (border == Border::wrap && !y.is_pointwise()); }
    /// With each window along its own axis, and not as the kernel sees it.
    [[nodiscard]] Operand unstacked(bool runs_across_planes) const;
    bool operator==(const Operand&) const = default;
};

/// How a step's size follows the input's, for code that is compiled before that is known.
struct Sizing {
    bool has_fixed_width = false;
    bool has_fixed_height = false;
    /// The input rows that make one more row. Above 1, spare rows at the bottom do no harm.
    int row_divisor = 1;
};

struct Scale {
    double x = 1;
    double y = 1;
};

/// Makes one image, its value, from earlier ones.
struct Step {
    Kind kind;
    std::vector<Operand> operands;
    Shape shape;
    /// For `Filter::describe()`.
    std::string description = {};
    Sizing sizing = {};
    /// What a program calls its value, or "".
    std::string name = {};
    /// It is made once for all that is asked of it, and not again for each tile of its readers.
    bool is_stored_whole = false;
    /// The planes of a volume, each of which has `shape`.
    int depth = 1;
    /// The kernel's rows are the planes, so the `y` of each operand is a window along z.
    bool runs_across_planes = false;
    /// Its rule of `SizeRules`. A step that is being added may name the one that it follows.
    int size_rule = -1;
    /// Unless this is 0, it is a further output, counted from 1, and no step reads it.
    int output = 0;
    /// By their names, the fields that follow a compiled function's params, as `steps/tuned.h` has it.
    std::map<std::string, std::string> rules = {};

    template <typename AnyKind>
    [[nodiscard]] bool is() const {
        return std::holds_alternative<AnyKind>(kind);
    }
    [[nodiscard]] Fields fields() const;
    /// Whether each output sample comes from the samples at its own place, by a formula or a conversion.
    [[nodiscard]] bool is_pointwise() const;
    /// Whether it is made though no step reads it.
    [[nodiscard]] bool is_leaf() const { return output != 0 || is<Repeat>(); }
    /// The runners do these by themselves.
    [[nodiscard]] bool has_kernel() const { return !is<Input>() && !is<Hysteresis>() && !is<Repeat>(); }
    /// It goes over its operands in loops of its own, so it cannot be computed within those of a later step.
    [[nodiscard]] bool needs_own_kernel() const {
        return is<Reduce>() || is<Histogram>() || is<Spread>() || is<SparseMatrix>();
    }
    /// Whether it reads an image at places that it works out.
    [[nodiscard]] bool gathers() const { return is<Polyphase>() || is<Sample>(); }
    /// Whether this one of its operands is that image, and no address.
    [[nodiscard]] bool gathers_from(const Operand& operand) const { return gathers() && &operand == operands.data(); }
    /// Whether it computes with x or y.
    [[nodiscard]] bool uses_position() const;
};

/// A graph of steps, the same for every backend. The inputs come first, and the last step makes the first output.
struct Plan {
    std::vector<Step> steps;

    [[nodiscard]] int size() const { return static_cast<int>(steps.size()); }
    [[nodiscard]] const Step& operator[](int value) const { return steps[value]; }
    [[nodiscard]] const Shape& input_shape() const { return steps.front().shape; }
    [[nodiscard]] const Shape& output_shape() const { return steps.back().shape; }
    [[nodiscard]] int input_count() const { return static_cast<int>(std::ranges::count_if(steps, &Step::is<Input>)); }
    /// The values that the caller gets, in their order.
    [[nodiscard]] std::vector<int> outputs() const;
    /// Puts steps before a value, whose operands and those after it are renumbered.
    void insert(int before, const std::vector<Step>& added);
    /// Whether it reads any of its inputs.
    [[nodiscard]] bool reads_input() const;
    /// Some step needs all the rows of an operand that is more than a table, the inputs differ in height, or there are
    /// several outputs.
    [[nodiscard]] bool needs_whole_image() const;
    /// For each value, the rows that these rows of the output are made from.
    [[nodiscard]] std::vector<Span> rows_needed(Rows output_rows) const;
    /// The same for whole planes of a volume.
    [[nodiscard]] std::vector<Span> planes_needed(Span output_planes) const;
    /// For each value, how many of its pixels stand for one of `root`'s. That is 1 unless a resize lies between them.
    [[nodiscard]] std::vector<Scale> scales(int root) const;
    /// The bytes of input or of output, whichever are more, that go with a row of the output.
    [[nodiscard]] std::size_t bytes_for_each_row() const;
    /// For each value, the last step that reads it, or 0.
    [[nodiscard]] std::vector<int> last_readers() const;
    /// Bands that are multiples of this many rows waste no part of a step's group.
    [[nodiscard]] int row_group() const;
    /// A band height at which little work is repeated between bands.
    [[nodiscard]] int band_rows() const;
    /// The same for the planes of a slab.
    [[nodiscard]] int slab_planes() const;
};

}  // namespace halation
