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
    if (filter.cells.empty() && window.depth > 1) {
        text += "  times, along z\n";
        add_row(filter.pillar);
    }
    for (int y = 0; !filter.cells.empty() && y < std::min(window.height * window.depth, most_shown); ++y) {
        add_row(std::span(filter.cells).subspan(static_cast<std::size_t>(y) * window.width, window.width));
    }
    return text;
}

}  // namespace

std::vector<std::string> Recipe::hints(bool saturates) const {
    std::vector<std::string> all;
    for (const BoundStage& stage : stages) {
        if (std::string hint = stage.operation->hint(saturates && !program); !hint.empty()) {
            all.push_back(std::move(hint));
        }
    }
    return all;
}

std::string Recipe::describe_kernels(SampleType input, bool is_volume) const {
    std::string text;
    // Whether each stage is the first that an image of bytes goes through.
    std::vector<bool> reads_bytes(program ? 0 : 1, input == SampleType::u8);
    for (const program::Definition& each : program ? program->definitions : std::vector<program::Definition>()) {
        for (std::size_t index = 0; index < each.stages.size(); ++index) {
            reads_bytes.push_back(index == 0 && each.source == 0 && input == SampleType::u8);
        }
    }
    reads_bytes.resize(stages.size());
    for (std::size_t index = 1; !program && index < stages.size(); ++index) {
        reads_bytes[index] = reads_bytes[index - 1] && stages[index - 1].operation->traits().keeps_type;
    }
    for (const BoundStage& stage : stages) {
        if (const auto filter = stage.operation->kernel(reads_bytes[&stage - stages.data()], is_volume)) {
            // A loop repeats its stages.
            const std::string own = describe_kernel(*filter, stage.flags.border);
            text += program && text.find(own) != std::string::npos ? "" : own;
        }
    }
    return text;
}

}  // namespace halation
