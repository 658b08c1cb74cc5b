#include "plan/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/geometry.h"

namespace halation {
namespace {

Rows rows_read(const std::optional<RowWindow>& window, Rows output_rows, int height) {
    if (!window) {
        return {0, height};
    }
    const int wanted_first = output_rows.first / window->group * window->stride + window->top;
    const int wanted_last = (output_rows.end() - 1) / window->group * window->stride + window->top + window->rows - 1;
    int first = wanted_first;
    int last = wanted_last;
    if (window->border == Border::wrap && (first < 0 || last >= height)) {
        return {0, height};
    }
    if (window->border == Border::reflect101 || window->border == Border::symmetric) {
        last = std::max(last, -wanted_first);
        first = std::min(first, 2 * height - 2 - wanted_last);
    }
    first = std::clamp(first, 0, height - 1);
    return {first, std::clamp(last, first, height - 1) - first + 1};
}

Rows hull(Rows a, Rows b) {
    const int first = std::min(a.first, b.first);
    return a.count == 0 ? b : Rows{first, std::max(a.end(), b.end()) - first};
}

}  // namespace

Shape Plan::output_shape() const {
    const Layout& last = values.back();
    return {last.width, last.height, last.channels, static_cast<SampleType>(last.element)};
}

Element Plan::input_element(std::size_t step) const {
    return values[steps[step].inputs.empty() ? step + 1 : steps[step].inputs.front().value].element;
}

std::string Plan::pipeline_name(std::size_t step) const {
    const Element input = input_element(step);
    const Element output = values[step + 1].element;
    const std::string name = fmt::format("{}_{}", steps[step].algorithm, name_of(input));
    return input == output ? name : fmt::format("{}_{}", name, name_of(output));
}

bool Plan::needs_whole_image() const {
    return std::ranges::any_of(steps, [](const Step& step) {
        return std::ranges::any_of(step.inputs,
                                   [](const Operand& input) { return !input.window || input.window->wraps(); });
    });
}

std::vector<Rows> Plan::rows_needed(Rows output_rows) const {
    std::vector<Rows> needed(values.size());
    needed.back() = output_rows;
    for (std::size_t step = steps.size(); step-- > 0;) {
        if (steps[step].is_hysteresis()) {
            needed[step + 1] = {0, values[step + 1].height};
        }
        for (const Operand& input : steps[step].inputs) {
            needed[input.value] =
                hull(needed[input.value], rows_read(input.window, needed[step + 1], values[input.value].height));
        }
    }
    return needed;
}

std::vector<std::size_t> Plan::last_readers() const {
    std::vector<std::size_t> readers(values.size());
    for (std::size_t step = 0; step < steps.size(); ++step) {
        for (const Operand& input : steps[step].inputs) {
            readers[input.value] = step;
        }
    }
    return readers;
}

int Plan::row_group() const {
    int group = usual_row_group;
    for (const Step& step : steps) {
        for (const Operand& input : step.inputs) {
            if (input.window && input.window->group == input.window->stride) {
                group = std::max(group, input.window->group);
            }
        }
    }
    return group;
}

int Plan::band_rows() const {
    const int group = row_group();
    const int height = values.back().height;
    int margin = 0;
    const Rows sample{height / 2 / group * group, std::min(group, height)};
    for (const Rows rows : rows_needed(sample)) {
        margin = std::max(margin, rows.count - sample.count);
    }
    // A spectral step's group already allows for its margin.
    const int least = group > usual_row_group ? group : 5 * margin;
    return std::min(height, std::max(1, (least + group - 1) / group) * group);
}

}  // namespace halation
