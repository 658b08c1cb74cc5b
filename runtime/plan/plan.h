#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/names.h"
#include "halation/filter.h"

namespace halation {

/// The types that steps hand to one another: the public ones, and `wide`.
/// `wide` is a whole number below 2^52 in 8 bytes: a double on the CPU and a long on OpenCL, exact in both.
enum class Element { u8, u16, i16, i32, f32, wide };

[[nodiscard]] constexpr std::string_view name_of(Element element) {
    return element == Element::wide ? "wide" : name_of(static_cast<SampleType>(element));
}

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
    /// Whether the size is the input's plus a constant. If not, no step continues this image past its top or bottom.
    bool follows_input = true;

    [[nodiscard]] int row_samples() const { return width * channels; }
    [[nodiscard]] std::size_t row_bytes() const { return row_samples() * element_bytes(element); }
};

/// Output row y of a step is made from the `rows` rows of an input that start at `y / group * stride + top`.
struct RowWindow {
    int top = 0;
    int rows = 1;
    Border border = Border::clamp;
    int group = 1;
    int stride = 1;

    /// Whether rows at one edge are made from rows at the other.
    [[nodiscard]] bool wraps() const { return border == Border::wrap && (rows > 1 || top != 0); }
};

/// One of a step's inputs. Without a window, every output row needs all of it.
struct Operand {
    int value = 0;  ///< An index into `Plan::values`.
    std::optional<RowWindow> window = RowWindow{};
};

/// One call of one generated pipeline.
struct Step {
    /// A function of `generators/algorithms`, or "hysteresis", which is a flood fill on the host.
    std::string algorithm;
    /// For `Filter::describe()`.
    std::string description;
    std::vector<Operand> inputs = {};
    /// By name. The pipeline's signature decides the types that these numbers are converted to.
    std::map<std::string, double> scalars = {};
    std::map<std::string, std::vector<double>> tables = {};

    [[nodiscard]] bool is_hysteresis() const { return algorithm == "hysteresis"; }
};

/// Value 0 is the input, step i makes value i + 1, and the last value is the output. There is at least one step.
struct Plan {
    std::vector<Layout> values;
    std::vector<Step> steps;

    [[nodiscard]] bool reads_input() const { return !steps.front().inputs.empty(); }
    [[nodiscard]] Shape output_shape() const;
    /// The types that a step's pipeline is built for. A step without input counts as reading its output's type.
    [[nodiscard]] Element input_element(std::size_t step) const;
    /// As `generators/variants.cmake` spells it.
    [[nodiscard]] std::string pipeline_name(std::size_t step) const;
    /// Some step needs all of an input, or its far edge, for a band of output.
    [[nodiscard]] bool needs_whole_image() const;
    /// For each value, the rows that these output rows are made from.
    [[nodiscard]] std::vector<Rows> rows_needed(Rows output_rows) const;
    /// For each value, the last step that reads it.
    [[nodiscard]] std::vector<std::size_t> last_readers() const;
    /// Bands that are multiples of this many rows waste no part of a step's group.
    [[nodiscard]] int row_group() const;
    /// A band height at which little work is repeated between bands.
    [[nodiscard]] int band_rows() const;
};

/// The type that `Options::type` defaults to.
[[nodiscard]] SampleType default_type(const Chain& chain, SampleType input);

/// Throws a usage error that names the flag when a number in the chain is out of range.
void check_chain(const Chain& chain);

/// Pure, and the same for every backend. Throws on a chain that is wrong or past a limit.
[[nodiscard]] Plan make_plan(const Chain& chain, const Shape& input, std::optional<SampleType> type, View view);

}  // namespace halation
