// What a recipe says about itself to people.
#include "stages/recipe.h"

namespace halation {
namespace {

std::string describe_kernel(const LinearFilter& filter, Border border) {
    const Window& window = filter.window;
    std::string text =
        fmt::format("kernel: {} as it lies on the image, output at cell {},{}, divisor {:g}, bias {:g}, border {}\n",
                    window.size(), -window.left, -window.top, filter.divisor, filter.bias, name_of(border));
    constexpr int most_shown = 16;
    const auto add_row = [&](std::span<const double> weights) {
        text += fmt::format("  {:.6g}{}\n",
                            fmt::join(weights.first(std::min<std::size_t>(weights.size(), most_shown)), " "),
                            weights.size() > most_shown ? " ..." : "");
    };
    if (filter.cells.empty()) {
        add_row(filter.row);
        text += "  times the column\n";
        add_row(filter.column);
    }
    for (int y = 0; !filter.cells.empty() && y < std::min(window.height, most_shown); ++y) {
        add_row(std::span(filter.cells).subspan(static_cast<std::size_t>(y) * window.width, window.width));
    }
    return text;
}

}  // namespace

std::vector<std::string> Recipe::hints(bool saturates) const {
    std::vector<std::string> all;
    for (const BoundStage& stage : stages) {
        if (std::string hint = stage.operation->hint(saturates); !hint.empty()) {
            all.push_back(std::move(hint));
        }
    }
    return all;
}

std::string Recipe::describe_kernels(SampleType input) const {
    std::string text;
    for (const BoundStage& stage : stages) {
        if (const auto filter = stage.operation->kernel(&stage == &stages.front() && input == SampleType::u8)) {
            text += describe_kernel(*filter, stage.flags.border);
        }
    }
    return text;
}

}  // namespace halation
