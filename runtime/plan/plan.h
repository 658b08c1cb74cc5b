#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "halation/filter.h"

namespace halation {

/// The types that steps hand to one another: the public ones, and `wide`.
/// `wide` is a whole number below 2^52 in 8 bytes: a double on the CPU and a long on OpenCL, exact in both.
enum class Element { u8, u16, i16, i32, f32, wide };

[[nodiscard]] constexpr Element element_of(SampleType type) {
    return static_cast<Element>(type);
}

[[nodiscard]] constexpr std::size_t element_bytes(Element element) {
    return element == Element::wide ? 8 : sample_bytes(static_cast<SampleType>(element));
}

/// An image inside a plan. Pipelines see it as `height` rows of `width * channels` samples.
struct Layout {
    int width = 0;
    int height = 0;
    int channels = 1;
    Element element = Element::u8;

    [[nodiscard]] int row_samples() const { return width * channels; }
    [[nodiscard]] std::size_t row_bytes() const { return row_samples() * element_bytes(element); }
};

/// Weights or a look-up table. The pipeline's signature decides the type that the numbers are stored in.
struct Table {
    int width = 0;
    int height = 1;
    std::vector<double> values;
};

/// Output row y of a step is made from rows `y + top` to `y + top + rows - 1` of its first input, after the border.
struct RowWindow {
    int top = 0;
    int rows = 1;
    Border border = Border::clamp;
    /// Rows are computed in groups of this many, counted from row 0, and need the whole group's input.
    int group = 1;
};

/// One call of one generated pipeline.
struct Step {
    /// Variants that all give this step's result, fastest first. A backend runs the first one that it has.
    /// Empty for hysteresis, which is a flood fill on the host (`dispatch/hysteresis.h`).
    std::vector<std::string> pipelines;
    /// For `Filter::describe()`.
    std::string description;
    /// Indices into `Plan::values`, bound to the pipeline's `input`, `second` and `third`.
    std::vector<int> inputs;
    /// One for each input, or nothing where every output row needs all of that input.
    std::vector<std::optional<RowWindow>> windows;
    std::map<std::string, double> scalars;
    std::map<std::string, Table> tables;
    /// The output cannot be computed in bands: one call must make all of it.
    bool indivisible = false;
};

/// Value 0 is the input, step i makes value i + 1, and the last value is the output. There is at least one step.
struct Plan {
    std::vector<Layout> values;
    std::vector<Step> steps;

    [[nodiscard]] bool reads_input() const { return !steps.front().inputs.empty(); }
    [[nodiscard]] Shape output_shape() const;
    /// Each step must finish the whole image before the next one starts.
    [[nodiscard]] bool needs_whole_image() const;
    /// For each value, the rows that these output rows are made from.
    [[nodiscard]] std::vector<Rows> rows_needed(Rows output_rows) const;
    /// A band height at which little work is repeated between bands. A multiple of every step's `group`.
    [[nodiscard]] int band_rows() const;
};

/// The rows of an image `height` tall that `window` reads for these output rows.
[[nodiscard]] Rows rows_read(const std::optional<RowWindow>& window, Rows output_rows, int height);

/// Pure, and the same for every backend. Throws on a chain that is wrong or past a limit.
[[nodiscard]] Plan make_plan(const Chain& chain, const Shape& input, std::optional<SampleType> type, View view);

}  // namespace halation
