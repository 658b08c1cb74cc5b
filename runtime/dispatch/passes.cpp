// Lays out the tiles of each value that is kept.
#include "dispatch/passes.h"
#include "core/limits.h"
#include "dispatch/keeping.h"

#include <array>
#include <cmath>
#include <optional>

namespace halation {
namespace {

using Lengths = std::array<int, halation_axes>;

/// What the calls of a pass ask of its tiles.
struct Survey {
    std::vector<int> calls;
    Lengths margin = {};
    /// The most planes that a tile computes or copies beyond its own. Its neighbours do that again.
    int repeated_planes = 0;
    /// The most rows that one call's window adds, and that a call goes through before its first row is made.
    int window_rows = 0;
    int start_up_rows = 0;
    /// Tiles start at multiples of this many rows.
    int row_group = least_call_rows;
    /// Input samples for each sample of the value, beyond the margins.
    double breadth = 1;
    bool needs_whole_rows = false;
    bool runs_across_planes = false;
    /// The most rows that one row stands for, of a wide blur's values within a tile.
    int coarseness = 1;
    /// The most pixels of another value that stand for one of this, where a tile holds that value or resizes it.
    std::optional<Scale> resizing = {};
    /// Where windows are stepped or channels spread: the most samples of a row, and the most rows, that a tile holds
    /// for each of its own pixels.
    std::optional<Scale> stepping = {};
    /// It reads at any column and row, so only a compact tile stays near what it has read.
    bool warps = false;
    bool needs_whole_columns = false;
};

bool has_start_up(const Step& step) {
    return step.is<Box>() || step.is<WindowSums>() || step.is<Extreme>() || step.is<Chords>() ||
           step.is<RankByHistograms>() || step.is<RankByNetwork>();
}

bool takes_whole_rows(const Step& step) {
    return step.sizing.has_fixed_width || step.is<Histogram>() ||
           ((step.is<Reduce>() || step.is<Scan>()) && step.operands.front().x.is_whole) ||
           (step.is<Sample>() && step.operands.front().x.is_whole && !step.operands.front().y.is_whole);
}

bool leaves_rows(const Step& step) {
    // A table of a few channels is read along the rows of its addresses, as a formula would be.
    const auto* sample = std::get_if<Sample>(&step.kind);
    return step.gathers() && (sample == nullptr || !sample->has_x || sample->has_y || sample->is_wide());
}

bool warps(const Step& step) {
    return step.is<Sample>() && std::get<Sample>(step.kind).has_y && step.operands.front().y.is_whole;
}

Survey survey(const Calls& calls, std::span<const halation_kernel_call> kernel_calls,
              std::span<const halation_value> values, int last_call) {
    const Plan& plan = calls.plan;
    const int value = kernel_calls[last_call].value;
    Survey found;
    // For each value that a tile reaches, the margin that it has there.
    std::vector<std::optional<Lengths>> margins(plan.size());
    margins[value] = Lengths{};
    // A window along z may be several shifts by whole planes, so its margin is the span of all that is read.
    std::vector<Span> planes(plan.size());
    planes[value] = {0, 1};
    std::vector<Scale> scales(plan.size(), {0, 0});
    scales[value] = {};
    Scale held_most;
    bool is_stepped = false;
    for (int index = last_call; index >= 0; --index) {
        const halation_kernel_call& call = kernel_calls[index];
        const std::optional<Lengths> own = margins[call.value];
        if (!own || (call.value != value && values[call.value].is_kept != 0)) {
            continue;
        }
        found.calls.insert(found.calls.begin(), index);
        found.coarseness =
            std::max(found.coarseness, plan[call.value].sizing.row_divisor / plan[value].sizing.row_divisor);
        found.runs_across_planes = found.runs_across_planes || call.row_axis == halation_z;
        const std::span steps = std::span(plan.steps).first(call.value + 1).subspan(calls.calls[index].first);
        const bool starts_up = std::ranges::any_of(steps, has_start_up);
        found.needs_whole_rows = found.needs_whole_rows || std::ranges::any_of(steps, takes_whole_rows);
        found.needs_whole_columns = plan[value].is<Scan>() && !found.needs_whole_rows;
        found.warps = found.warps || std::ranges::any_of(steps, warps);
        is_stepped = is_stepped || std::ranges::any_of(steps, leaves_rows) || steps.back().is<Spread>();
        held_most.x = std::max(held_most.x, scales[call.value].x * plan[call.value].shape.channels);
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            const Reach x = Reach::of(operand.reach[halation_x]), y = Reach::of(operand.reach[halation_y]);
            const Scale scale{scales[call.value].x * x.scale(), scales[call.value].y * y.scale()};
            scales[operand.value] = {std::max(scales[operand.value].x, scale.x),
                                     std::max(scales[operand.value].y, scale.y)};
            // A kept value is read where it lies, and only one row of its sums is held.
            const bool is_held = values[operand.value].is_kept == 0;
            held_most = {std::max(held_most.x, scale.x * plan[operand.value].shape.channels / (is_held ? 1 : 4)),
                         std::max(held_most.y, is_held ? scale.y : 1)};
            const int rows = y.is_scaled    ? y.cells() - 1
                             : y.is_stepped ? std::max(0, y.size - std::max(y.stride, 1))
                                            : (y.size - y.stride) / (y.group == y.stride ? 1 : y.stride);
            const Lengths more = {static_cast<int>((x.cells() - 1) / scale.x), static_cast<int>(rows / scale.y), 0};
            Lengths margin = margins[operand.value].value_or(Lengths{});
            Span& read = planes[operand.value];
            read = hull(read, Reach::of(operand.reach[halation_z]).wanted(planes[call.value], 1));
            margin[halation_z] = read.count - 1;
            for (int axis = 0; axis < halation_axes; ++axis) {
                margin.at(axis) = std::max(margin.at(axis), own->at(axis) + more.at(axis));
                found.margin.at(axis) = std::max(found.margin.at(axis), margin.at(axis));
            }
            margins[operand.value] = margin;
            const bool is_read_in_place = values[operand.value].is_kept != 0 && operand.plane_pitch == 0;
            found.repeated_planes = std::max(found.repeated_planes, is_read_in_place ? 0 : margin[halation_z]);
            found.window_rows = std::max(found.window_rows, more[halation_y]);
            found.start_up_rows = std::max(found.start_up_rows, starts_up ? more[halation_y] : 0);
            if (y.is_scaled) {
                const Scale most = found.resizing.value_or(Scale{});
                const Scale held = values[operand.value].is_kept != 0 ? most : scale;
                found.resizing = {std::max(most.x, held.x), std::max(most.y, held.y)};
            }
            found.row_group = std::max(found.row_group, y.rows_at_once());
            found.breadth = std::max(found.breadth, x.is_whole && y.is_whole && operand.is_sampled != 0
                                                        ? 1.0
                                                        : 1.0 * y.stride / y.group * plan[operand.value].shape.width /
                                                              plan[call.value].shape.width);
        }
    }
    found.stepping = is_stepped ? std::optional(held_most) : std::nullopt;
    if (found.coarseness > 1) {
        // The margins were counted in coarse rows.
        found.margin[halation_y] *= found.coarseness;
        found.window_rows = std::max(found.window_rows, 6 * found.coarseness);
        found.breadth = 1;
    }
    if (plan[value].sizing.has_fixed_width || plan[value].is<Histogram>() || plan[value].is<Reduce>()) {
        // Each row of a statistic stands for a group of the image's rows, in which the margins were counted.
        found.row_group = 1;
        found.margin[halation_y] /= plan[value].sizing.row_divisor;
        found.window_rows = found.start_up_rows = 0;
    }
    return found;
}

/// Tiles are large beside their margins. Where several calls take turns, a strip is small enough for the cache.
halation_pass pass_for(const Survey& found, const Shape& shape) {
    constexpr int any_length = 1 << 30, strips_in_a_tile = 16;
    const auto [margin_x, margin_y, margin_z] = found.margin;
    const bool is_chain = found.calls.size() > 1, has_groups = found.row_group > least_call_rows;
    int group = found.row_group;
    // A strip holds its rows of all the tile's planes, so where these must be many, it is narrower.
    const int least_planes = found.runs_across_planes ? least_call_rows : 1;
    const int channels = shape.channels, row_samples = 2048 / (1 + found.repeated_planes / 12);
    int width =
        found.needs_whole_rows || !(is_chain || has_groups || margin_z > 0)
            ? any_length
            : std::max({row_samples / channels, least_call_samples, (found.coarseness > 1 ? 8 : 16) * margin_x});
    const int usual_rows = static_cast<int>(std::ceil((is_chain ? 16 : 64) / found.breadth));
    int strip =
        has_groups ? group : std::max({usual_rows, (is_chain ? 4 : 8) * found.window_rows, 8 * found.start_up_rows});
    int height = is_chain && !has_groups ? std::max({strips_in_a_tile * usual_rows, 8 * margin_y, strip}) : strip;
    if (found.resizing && !has_groups && !found.needs_whole_rows) {
        // A resize makes whole groups of rows, and works out its weights for each call. Where it enlarges much, a
        // margin of a few input rows is a great many of the output's.
        constexpr int most_rows = 2048;
        const auto shrunk = [](int length, double scale) { return static_cast<int>(length / scale); };
        width = std::max({shrunk(8192 / channels, found.resizing->x), least_call_samples, 8 * margin_x});
        height = strip =
            std::max({1, shrunk(is_chain ? 128 : 768, found.resizing->y), std::min(4 * margin_y, most_rows)});
        group = Resample::rows;
    }
    if (found.stepping && !found.resizing && !has_groups && !found.needs_whole_rows) {
        constexpr int warped_width = 256, most_margins = 2048;
        width = std::max({found.warps ? warped_width : static_cast<int>(row_samples / found.stepping->x),
                          least_call_samples / 2, std::min(16 * margin_x, most_margins)});
        strip = std::max(static_cast<int>(16 / found.stepping->y), 4 * found.window_rows);
        strip = std::max(strip, least_call_rows);
        height = std::max(strips_in_a_tile * strip, 8 * margin_y);
    }
    if (found.needs_whole_columns) {
        width = std::max(least_call_samples, 512 / channels);
        height = strip = max_image_side;
    }
    // More planes share more of what their windows read, as long as a strip's values stay within some megabytes.
    constexpr double strip_samples = 1 << 21;
    const double plane_samples = 1.0 * std::min(strip + margin_y, shape.height) * std::min(width, shape.width) *
                                 channels * static_cast<double>(found.calls.size());
    const int depth = std::max({least_planes, 4 * found.repeated_planes,
                                std::min(2 * margin_z, static_cast<int>(strip_samples / plane_samples))});
    const bool is_plain = !has_groups && !found.resizing && !found.needs_whole_rows && !found.stepping &&
                          !found.needs_whole_columns && margin_z == 0;
    return {.calls = nullptr,
            .call_count = static_cast<int>(found.calls.size()),
            .tile = {width, height, divide_up(depth, least_planes) * least_planes},
            .least_tile = {found.needs_whole_rows ? any_length : std::max(2 * least_call_samples, margin_x),
                           found.needs_whole_columns ? any_length : std::max(group, margin_y / 2),
                           std::max(least_planes, margin_z / 2)},
            .margin = {margin_x, margin_y, margin_z},
            .strip_rows = divide_up(strip, group) * group,
            .full_width = is_plain ? row_samples / channels : 0,
            .row_group = group,
            .aligns_rows = has_groups ? 1 : 0,
            .work = std::max<double>(channels, found.stepping.value_or(Scale{}).x) * (found.warps ? 8 : 1) *
                    found.breadth * (1 + std::ranges::max(found.margin) / 6.0)};
}

}  // namespace

std::vector<std::pair<halation_pass, std::vector<int>>> plan_passes(const Calls& calls,
                                                                    std::span<const halation_kernel_call> kernel_calls,
                                                                    std::span<halation_value> values) {
    const Plan& plan = calls.plan;
    const std::vector<bool> is_kept = kept_values(calls, kernel_calls);
    for (int value = 0; value < plan.size(); ++value) {
        values[value].is_kept = is_kept[value] ? 1 : 0;
    }
    for (int index = 0; index < std::ssize(kernel_calls); ++index) {
        const halation_kernel_call& call = kernel_calls[index];
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            values[operand.value].rolls |= Reach::of(operand.reach[halation_y]).is_pointwise() ? 0 : 1;
            values[operand.value].last_call = index;
        }
    }
    std::vector<std::pair<halation_pass, std::vector<int>>> passes;
    for (int index = 0; index < std::ssize(kernel_calls); ++index) {
        if (const halation_value& value = values[kernel_calls[index].value]; value.is_kept != 0) {
            const Survey found = survey(calls, kernel_calls, values, index);
            for (const int call : found.calls) {
                for (const halation_operand& operand :
                     std::span(kernel_calls[call].operands, kernel_calls[call].operand_count)) {
                    values[operand.value].last_pass = static_cast<int>(passes.size());
                }
            }
            passes.emplace_back(pass_for(found, plan[kernel_calls[index].value].shape), found.calls);
        }
    }
    // What a loop reads from before it must last through all its turns.
    for (int pass = 0; pass < std::ssize(passes); ++pass) {
        const int end = passes[pass].second.back(), start = kernel_calls[end].loop_start;
        for (int value = 0; kernel_calls[end].turns != 0 && value <= kernel_calls[start - 1].value; ++value) {
            halation_value& own = values[value];
            own.last_call = own.last_call >= start ? std::max(own.last_call, end) : own.last_call;
            own.last_pass =
                passes[own.last_pass].second.back() >= start ? std::max(own.last_pass, pass) : own.last_pass;
        }
    }
    return passes;
}

}  // namespace halation
