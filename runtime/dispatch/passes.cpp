// Most values live only within a tile. A few are kept for the whole request instead, and are made first, by passes of
// their own: those that a step needs all of, and those whose margins would swamp any tile, such as the coarse rows of a
// wide blur and the estimates of a deconvolution.
#include "dispatch/passes.h"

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
};

bool has_start_up(const Step& step) {
    return step.is<Box>() || step.is<WindowSums>() || step.is<Extreme>() || step.is<Chords>() ||
           step.is<RankByHistograms>() || step.is<RankByNetwork>();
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
    const std::vector<Scale> scales = plan.scales(value);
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
        found.needs_whole_rows = found.needs_whole_rows || plan[call.value].sizing.has_fixed_width;
        const bool starts_up =
            std::ranges::any_of(Segment(plan, calls.calls[index].first, call.value).steps(), has_start_up);
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            const Reach x = Reach::of(operand.reach[halation_x]), y = Reach::of(operand.reach[halation_y]);
            const Scale scale = scales[operand.value];
            const int rows = y.is_scaled ? y.cells() - 1 : (y.size - y.stride) / (y.group == y.stride ? 1 : y.stride);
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
            found.breadth = std::max(found.breadth, 1.0 * y.stride / y.group * plan[operand.value].shape.width /
                                                        plan[call.value].shape.width);
        }
    }
    if (found.coarseness > 1) {
        // The margins were counted in coarse rows.
        found.margin[halation_y] *= found.coarseness;
        found.window_rows = std::max(found.window_rows, 6 * found.coarseness);
        found.breadth = 1;
    }
    if (found.needs_whole_rows) {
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
    // More planes share more of what their windows read, as long as a strip's values stay within some megabytes.
    constexpr double strip_samples = 1 << 21;
    const double plane_samples = 1.0 * std::min(strip + margin_y, shape.height) * std::min(width, shape.width) *
                                 channels * static_cast<double>(found.calls.size());
    const int depth = std::max({least_planes, 4 * found.repeated_planes,
                                std::min(2 * margin_z, static_cast<int>(strip_samples / plane_samples))});
    const bool is_plain = !has_groups && !found.resizing && !found.needs_whole_rows && margin_z == 0;
    return {.calls = nullptr,
            .call_count = static_cast<int>(found.calls.size()),
            .tile = {width, height, divide_up(depth, least_planes) * least_planes},
            .least_tile = {found.needs_whole_rows ? any_length : std::max(2 * least_call_samples, margin_x),
                           std::max(group, margin_y / 2), std::max(least_planes, margin_z / 2)},
            .margin = {margin_x, margin_y, margin_z},
            .strip_rows = divide_up(strip, group) * group,
            .full_width = is_plain ? row_samples / channels : 0,
            .row_group = group,
            .aligns_rows = has_groups ? 1 : 0,
            .work = channels * found.breadth * (1 + std::ranges::max(found.margin) / 6.0)};
}

}  // namespace

std::vector<std::pair<halation_pass, std::vector<int>>> plan_passes(const Calls& calls,
                                                                    std::span<const halation_kernel_call> kernel_calls,
                                                                    std::span<halation_value> values) {
    const Plan& plan = calls.plan;
    for (int value = 0; value < plan.size(); ++value) {
        const Step& step = plan[value];
        values[value].is_kept = step.is<Input>() || step.is_stored_whole || step.sizing.has_fixed_width ||
                                step.is<Hysteresis>() || value == plan.size() - 1;
    }
    for (int index = 0; index < std::ssize(kernel_calls); ++index) {
        const halation_kernel_call& call = kernel_calls[index];
        for (const halation_operand& operand : std::span(call.operands, call.operand_count)) {
            const Reach y = Reach::of(operand.reach[halation_y]), z = Reach::of(operand.reach[halation_z]);
            const bool wraps = operand.border == halation_wrap && !(y.is_pointwise() && z.is_pointwise());
            values[operand.value].is_kept |= y.is_whole || wraps ? 1 : 0;
            values[operand.value].rolls |= y.is_pointwise() ? 0 : 1;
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
    return passes;
}

}  // namespace halation
