#include "plan/builder.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "halation/error.h"

namespace halation {

std::string Window::size() const {
    return fmt::format("{}x{}", width, height);
}

int PlanBuilder::add(Step step, const Layout& output) {
    plan_.steps.push_back(std::move(step));
    plan_.values.push_back(output);
    return static_cast<int>(plan_.steps.size());
}

int PlanBuilder::add(Step step, Element output) {
    Layout made = layout(step.inputs.front().value);
    made.element = output;
    return add(std::move(step), made);
}

int PlanBuilder::add_windowed(Step step, const Window& window, Element output, int samples_each) {
    const Layout input = layout(step.inputs.front().value);
    const bool crops = window.border == Border::crop;
    Layout made = input;
    made.element = output;
    made.channels *= samples_each;
    made.width -= crops ? window.width - 1 : 0;
    made.height -= crops ? window.height - 1 : 0;
    if (made.width < 1 || made.height < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves no pixel: a window of {}x{} does not fit into {}x{}; choose "
                                "another border",
                                window.width, window.height, input.width, input.height));
    }
    const int top = crops ? 0 : window.top;
    const int group = step.inputs.front().window.value_or(RowWindow{}).group;
    step.inputs.front().window = RowWindow{top, group + window.height - 1, window.border, group, group};
    step.scalars.insert({{"kernel_width", window.width},
                         {"kernel_height", window.height},
                         {"left", crops ? 0 : window.left},
                         {"top", top},
                         {"extra_width", made.width - input.width},
                         {"border", static_cast<int>(window.border)},
                         {"border_value", window.border == Border::constant ? window.border_value : 0}});
    return add(std::move(step), made);
}

int PlanBuilder::add_with_original(Step step, int original, const Window& window) {
    const bool crops = window.border == Border::crop;
    const int top = crops ? -window.top : 0;
    step.inputs.push_back({original, RowWindow{.top = top}});
    step.scalars.insert({{"left", crops ? -window.left : 0}, {"top", top}});
    return add(std::move(step), layout(original).element);
}

int PlanBuilder::convert(int value, Element to) {
    if (layout(value).element == to) {
        return value;
    }
    const bool rounds = to != Element::f32 && to != Element::wide;
    return add({"convert", fmt::format("{} to {}", rounds ? "round" : "convert", name_of(to)), {{value}}}, to);
}

double white_of(Element element) {
    constexpr std::array whites = {255.0, 65535.0, 32767.0, 2147483647.0, 1.0};
    return whites.at(static_cast<std::size_t>(element));
}

bool is_whole(double number) {
    return number == std::floor(number);
}

bool holds(Element element, double number) {
    const bool is_signed = element == Element::i16 || element == Element::i32;
    return element == Element::f32 ||
           (is_whole(number) && number <= white_of(element) && number >= (is_signed ? -white_of(element) - 1 : 0));
}

}  // namespace halation
