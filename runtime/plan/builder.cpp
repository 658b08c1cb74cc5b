#include "plan/builder.h"

#include <fmt/format.h>

#include "core/limits.h"
#include "core/names.h"

namespace halation {

namespace {

/// The rows from one plane of a window to the next, where a kernel sees them below one another. The rows between are
/// what one call can make, and should be several margins, which each call copies again.
int plane_pitch(const Window& window) {
    return window.is_pillar() ? 1 : window.height - 1 + std::max(64, 4 * (window.height - 1));
}

}  // namespace

std::string Window::size() const {
    return depth == 1 ? fmt::format("{}x{}", width, height) : fmt::format("{}x{}x{}", width, height, depth);
}

Cell Window::cell(int index) const {
    return {index % width, index / width % height + index / width / height * plane_pitch(*this)};
}

Operand Window::on(int value) const {
    const bool crops = border == Border::crop || (cells() == 1 && left == 0 && top == 0);
    const int pitch = depth == 1 || is_pillar() ? 0 : plane_pitch(*this);
    return {.value = value,
            .x = {crops ? 0 : left, width},
            .y = {crops ? 0 : top, (depth - 1) * pitch + height},
            .border = crops ? Border::crop : border,
            .border_value = !crops && border == Border::constant ? border_value : 0,
            .z = {crops ? 0 : front, depth},
            .plane_pitch = pitch};
}

Operand Window::anchor_on(int value) const {
    return border == Border::crop ? Operand{.value = value, .x = {-left}, .y = {-top}, .z = {-front}} : Operand{value};
}

void PlanBuilder::require_planes(std::string_view what) const {
    if (is_volume_) {
        throw Error(
            Error::Kind::usage,
            fmt::format(
                "{} takes planes only, and not a volume; to filter each by itself, leave out --volume, or give n for z",
                what));
    }
}

int PlanBuilder::add_input(const Shape& shape, std::optional<int> depth, bool has_any_size) {
    is_volume_ = is_volume_ || depth.has_value();
    plan_.steps.push_back({.kind = Input{},
                           .operands = {},
                           .shape = shape,
                           .depth = depth.value_or(1),
                           .size_rule = sizes_.add_input(shape, has_any_size)});
    return plan_.size() - 1;
}

int PlanBuilder::add_size(const Formula& sides, int width, int height) {
    const Fields fields = sides.fields();
    Numbers key = fields.choices;
    for (const Fields::Number& number : fields.numbers) {
        key.insert(key.end(), {number.value, static_cast<double>(number.origin), 1.0 * number.size_rule});
    }
    // NaN would upset the order of the keys.
    std::ranges::replace_if(
        key, [](double number) { return std::isnan(number); }, HUGE_VAL);
    if (!size_formulas_.contains(key)) {
        size_formulas_[key] = sizes_.add_formula(sides, {width, height});
    }
    return size_formulas_.at(key);
}

int PlanBuilder::add_size(int width, int height) {
    return add_size(std::get<Formula>(formula_step({1.0 * width, 1.0 * height}, false).kind), width, height);
}

int PlanBuilder::add_size_in_groups(int value, int width, int rows) {
    const Term across = width != 0 ? width : side_of(value, Origin::width);
    const Term down = rows != 0 ? floor((side_of(value, Origin::height) + (rows - 1)) / rows) : 1;
    return add_size(std::get<Formula>(formula_step({across, down}, false).kind),
                    width != 0 ? width : shape(value).width, rows != 0 ? divide_up(shape(value).height, rows) : 1);
}

Term PlanBuilder::side_of(int value, Origin side) const {
    const int rule = plan_[value].size_rule;
    const double length = side == Origin::width ? shape(value).width : shape(value).height;
    return sizes_.is_constant(rule) ? length
                                    : Term({{.op = Op::parameter,
                                             .value = length,
                                             .name = side == Origin::width ? "other_width" : "other_height",
                                             .origin = side,
                                             .size_rule = rule}});
}

bool PlanBuilder::is_same_size(int rule, int other) const {
    const Shape &one = sizes_.planned(rule), &two = sizes_.planned(other);
    const bool are_known = !is_nominal_ || (sizes_.is_constant(rule) && sizes_.is_constant(other));
    return rule == other || (are_known && one.width == two.width && one.height == two.height);
}

bool PlanBuilder::is_statistic(int value) const {
    return shape(value).width == 1 && shape(value).height == 1 && sizes_.is_constant(plan_[value].size_rule);
}

int PlanBuilder::depth_after(const Operand& operand) const {
    if (!is_volume_ && !operand.z.is_pointwise()) {
        throw Error(Error::Kind::usage,
                    "a third number, or a kernel of several planes, needs a volume; give --axes with z, or for "
                    "a TIFF's pages --volume");
    }
    const int planes = plan_[operand.value].depth;
    const int left = planes - (operand.border == Border::crop ? operand.z.first + operand.z.size - 1 : 0);
    if (left < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves none of the {} planes; choose another border", planes));
    }
    return left;
}

SharedNumbers PlanBuilder::shared(const Numbers& recipe, const std::function<Numbers()>& make) {
    SharedNumbers& table = shared_[recipe];
    table = table ? table : std::make_shared<const Numbers>(make());
    return table;
}

int PlanBuilder::add(Step step) {
    std::optional<int> depth;
    for (Operand& operand : step.operands) {
        if (operand.z.is_whole) {
            continue;
        }
        const int left = depth_after(operand);
        depth = std::min(depth.value_or(left), left);
        if (operand.z.size > 1 && operand.plane_pitch == 0) {
            std::swap(operand.y, operand.z);
            step.runs_across_planes = true;
        }
    }
    step.depth = depth.value_or(plan_[0].depth);
    step.size_rule = sizes_.add_step(plan_, step);
    plan_.steps.push_back(std::move(step));
    return plan_.size() - 1;
}

void PlanBuilder::check_limits(const Shape& shape) const {
    check_size(is_nominal_ ? 1 : shape.width, is_nominal_ ? 1 : shape.height, shape.channels);
}

void PlanBuilder::set_size(Step& step, const Operand& operand) const {
    const Shape input = shape(operand.value);
    step.shape = input;
    step.sizing = plan_[operand.value].sizing;
    const int rows = operand.unstacked(false).y.size;
    if (operand.border == Border::crop) {
        step.shape.width -= operand.x.first + operand.x.size - 1;
        step.shape.height -= operand.y.first + rows - 1;
    }
    if (step.shape.width < 1 || step.shape.height < 1) {
        throw Error(Error::Kind::data,
                    fmt::format("--border crop leaves no pixel: a window of {}x{} does not fit into {}x{}; choose "
                                "another border",
                                operand.x.size, rows, input.width, input.height));
    }
}

int PlanBuilder::add(Kind kind, const std::vector<Operand>& operands, SampleType type, std::string description) {
    Step step{std::move(kind), operands, {}, std::move(description)};
    set_size(step, operands.front());
    step.shape.type = type;
    return add(std::move(step));
}

int PlanBuilder::add_formula(Step step, SampleType type, std::string description) {
    // The result ends where the first of its operands does.
    std::optional<Step> smallest;
    for (const Operand& operand : step.operands) {
        if (Step sized; !operand.y.is_whole) {
            set_size(sized, operand);
            const bool is_smaller =
                !smallest || sized.shape.width < smallest->shape.width || sized.shape.height < smallest->shape.height;
            smallest = is_smaller ? sized : smallest;
        }
    }
    const Formula& formula = std::get<Formula>(step.kind);
    step.shape = smallest ? smallest->shape : shape(0);
    step.sizing = smallest ? smallest->sizing : Sizing{};
    step.shape.channels =
        formula.treats_channels_alike ? step.shape.channels : static_cast<int>(formula.results.size());
    step.shape.type = type;
    step.description = std::move(description);
    return add(std::move(step));
}

int PlanBuilder::each_sample(const Term& result, SampleType type, std::string description) {
    return add_formula(formula_step({result}, true), type, std::move(description));
}

int PlanBuilder::each_pixel(const std::vector<Term>& results, SampleType type, std::string description) {
    return add_formula(formula_step(results, false), type, std::move(description));
}

/// To round a table's few entries is less work than to round all that is looked up in it.
std::optional<int> PlanBuilder::converted_table(int value, SampleType to) {
    const auto* sample = std::get_if<Sample>(&plan_[value].kind);
    if (sample == nullptr || !sample->stays_inside || sample->taps != 1 || sample->has_y || sample->has_c ||
        is_float(to) || !sizes_.is_constant(plan_[plan_[value].operands.front().value].size_rule)) {
        return std::nullopt;
    }
    Step step = plan_[value];
    step.operands.front().value = convert(step.operands.front().value, to);
    step.shape.type = to;
    return add(std::move(step));
}

int PlanBuilder::copy(int value) {
    const int own = add(Pad{}, {{value}}, type(value), "copy");
    store_whole(own);
    return own;
}

int PlanBuilder::convert(int value, SampleType to) {
    if (type(value) == to) {
        return value;
    }
    if (const std::optional<int> looked_up = converted_table(value, to)) {
        return *looked_up;
    }
    if (!is_float(type(value)) && !is_float(to)) {
        value = convert(value, sample_bytes(type(value)) == 4 ? SampleType::f64 : SampleType::f32);
    }
    return add(Convert{}, {{value}}, to, fmt::format("{} to {}", is_float(to) ? "convert" : "round", name_of(to)));
}

int PlanBuilder::pad(int value, Window& window) {
    Step step{Pad{},
              {{value, {window.left}, {window.top}, window.border, window.border_value, {window.front}}},
              shape(value),
              "add the border"};
    step.shape.width += window.width - 1;
    step.shape.height += window.height - 1;
    window.border = Border::crop;
    window.border_value = 0;
    const int padded = add(std::move(step));
    plan_.steps[padded].depth += window.depth - 1;
    return padded;
}

int PlanBuilder::shift_planes(int value, const Window& window, int offset) {
    Operand operand = window.pillar().on(value);
    operand.z = {operand.z.first + offset};
    const int shifted = add(Pad{}, {operand}, type(value), "shift the planes");
    plan_.steps[shifted].depth -= window.border == Border::crop ? window.depth - 1 - offset : 0;
    return shifted;
}

void PlanBuilder::read_in_groups(int value, int rows) {
    Reach& reach = plan_.steps[value].operands.front().y;
    reach = {.first = reach.first, .size = reach.size + rows - 1, .group = rows, .stride = rows};
}

/// A loop is needed for what it carries, and then all of that is.
std::vector<bool> PlanBuilder::needed_for(std::vector<int> outputs) const {
    std::multimap<int, int> loops_by_carried;
    for (int value = 0; value < plan_.size(); ++value) {
        for (const Operand& operand : plan_[value].is<Repeat>() ? plan_[value].operands : std::vector<Operand>()) {
            loops_by_carried.emplace(operand.value, value);
        }
    }
    std::vector<bool> is_needed(plan_.size());
    for (std::vector<int>& left = outputs; !left.empty();) {
        const int value = left.back();
        left.pop_back();
        if (!is_needed[value]) {
            is_needed[value] = true;
            std::ranges::transform(plan_[value].operands, std::back_inserter(left), &Operand::value);
            for (auto [loop, end] = loops_by_carried.equal_range(value); loop != end; ++loop) {
                left.push_back(loop->second);
            }
        }
    }
    return is_needed;
}

Plan PlanBuilder::finish(int output, std::vector<int> further_outputs) {
    // Each output needs a step of its own that no other reads, and the first output needs the last step.
    std::vector<int>& all = further_outputs;
    all.push_back(output);
    const std::vector<bool> is_used = needed_for(all);
    std::vector<bool> is_taken(plan_.size());
    int last = 0;
    for (int value = 0; value < std::ssize(is_used); ++value) {
        last = is_used[value] ? value : last;
        for (const Operand& operand : plan_[value].operands) {
            is_taken[operand.value] = is_taken[operand.value] || is_used[value];
        }
    }
    for (int& value : all) {
        const int place = &value == &all.back() ? 0 : static_cast<int>(&value - all.data()) + 1;
        if (plan_[value].is<Input>() || is_taken[value] || (place == 0 && value != last)) {
            value = last = add(Pad{}, {{value}}, type(value), "copy");
        } else {
            is_taken[value] = true;
        }
        plan_.steps[value].output = place;
        plan_.steps[value].is_stored_whole |= place != 0;
    }
    output = all.back();
    const std::vector<bool> is_needed = needed_for(all);

    Plan kept;
    std::vector<int> new_index(output + 1);
    for (int value = 0; value <= output; ++value) {
        if (is_needed[value] || plan_[value].is<Input>()) {
            new_index[value] = kept.size();
            for (Operand& operand : kept.steps.emplace_back(std::move(plan_.steps[value])).operands) {
                operand.value = new_index[operand.value];
            }
        }
    }
    return kept;
}

}  // namespace halation
