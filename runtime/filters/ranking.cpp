#include "filters/ranking.h"

#include "plan/channels.h"
#include "plan/gaps.h"

namespace halation {
namespace {

void check_window(std::string_view flag, double width, double height, int longest_side) {
    require(width >= 1 && height >= 1, fmt::format("{} of {}x{} is empty", flag, width, height));
    require(std::max(width, height) <= longest_side,
            fmt::format("{}: a window of {}x{} is past this stage's limit of {} a side", flag, width, height,
                        longest_side));
}

Footprint cells_of(const Kernel& kernel, int longest_side) {
    check_kernel(kernel);
    check_window("--footprint", kernel.width, kernel.height, longest_side);
    const Anchor anchor = kernel.anchor.value_or(Anchor{kernel.width / 2, kernel.height / 2});
    Footprint footprint{{kernel.width, kernel.height, -anchor.x, -anchor.y}};
    for (int index = 0; index < std::ssize(kernel.weights); ++index) {
        if (kernel.weights[index] != 0) {
            footprint.cells.push_back({index % kernel.width, index / kernel.width});
        }
    }
    require(!footprint.cells.empty(), "--footprint has only cells that are 0, so its window is empty");
    return footprint;
}

Footprint shape_of(const Flags& flags, int longest_side) {
    if (flags.has("--size")) {
        const auto [width, height] = parse_size("--size", flags.text("--size"));
        check_window("--size", width, height, longest_side);
        return {Window::centred(width, height)};
    }
    if (const std::optional<double> radius = flags.number("--radius")) {
        check_not_negative("--radius", *radius);
        check_window("--radius", 2 * std::floor(*radius) + 1, 2 * std::floor(*radius) + 1, longest_side);
        return Footprint::disk(*radius);
    }
    return cells_of(flags.kernel("--footprint"), longest_side);
}

/// A minimum or a maximum leaves a colour out if that is the last that it would pick, so integers can stay integers.
int add_extreme_of_visible(PlanBuilder& plan, const Signal& input, const Footprint& footprint, const Ranking& ranking) {
    const SampleType type = plan.type(input.value);
    const double last = ranking.among(footprint.count()) == 0 ? HUGE_VAL : -HUGE_VAL;
    const int visible = plan.convert(add_visible(plan, input, last, exact_real(type)), type);
    const int ranked = add_rank(plan, visible, footprint, ranking);
    const auto term = [&](int channel) {
        const Term own = sample(ranked, channel);
        const Term is_empty =
            equal(own, parameter("stand_in", last)) && input.is_clear(sample(ranked, input.colours()));
        return channel < input.colours() ? select(is_empty, 0, own) : own;
    };
    return is_float(type) ? add_by_channel(plan, input.channels(), false, term, type, "blacken clear pixels") : ranked;
}

/// The rank of alpha among all cells, and that of each colour among the visible ones. It is 0 where none is.
int add_rank_of_visible(PlanBuilder& plan, Signal input, Footprint footprint, Ranking ranking) {
    const bool has_gaps = ranking.skips_nan;
    if (Window& window = footprint.window; window.border == Border::constant) {
        const SampleType type = plan.type(input.value);
        input.value =
            plan.pad(plan.convert(input.value, holds(type, window.border_value) ? type : exact_real(type)), window);
    }
    const int place = ranking.among(footprint.count());
    if (!has_gaps && (place == 0 || place == footprint.count() - 1)) {
        return add_extreme_of_visible(plan, input, footprint, ranking);
    }
    const SampleType type = plan.type(input.value);
    ranking.skips_nan = true;
    const int ranked = add_rank(plan, add_visible(plan, input, NAN, exact_real(type)), footprint, ranking);
    const auto term = [&](int channel) {
        const Term own = sample(ranked, channel);
        const Term is_empty = has_gaps ? is_gap(own) && input.is_clear(sample(ranked, input.colours())) : is_gap(own);
        return channel < input.colours() ? select(is_empty, 0, own) : own;
    };
    return plan.convert(add_by_channel(plan, input.channels(), false, term, exact_real(type), "blacken clear pixels"),
                        type);
}

}  // namespace

std::vector<FlagSyntax> footprint_flags() {
    return {{"--size", "W[xH]", "The window is a rectangle"},
            {"--radius", "R", "The window is a disk: the cells within R of the centre"},
            {"--footprint", "K", "The window is a kernel's cells that are not 0"},
            {"--anchor", "X,Y", "The cell that lies on the output pixel (default: the centre)"}};
}

Footprint footprint_of(const Flags& flags, std::string_view stage, int longest_side) {
    flags.exclude("--size", "--radius");
    flags.exclude("--size", "--footprint");
    flags.exclude("--radius", "--footprint");
    require(flags.has("--size") || flags.has("--radius") || flags.has("--footprint"),
            fmt::format("{} needs a window: --size W[xH], --radius R or --footprint K", stage));
    Footprint footprint = shape_of(flags, longest_side);
    if (flags.has("--anchor")) {
        const std::vector<int> cell = flags.integers("--anchor", "X,Y");
        Window& window = footprint.window;
        require(cell[0] >= 0 && cell[0] < window.width && cell[1] >= 0 && cell[1] < window.height,
                fmt::format("--anchor {},{} lies outside the {} window; cells count from 0", cell[0], cell[1],
                            window.size()));
        window.left = -cell[0];
        window.top = -cell[1];
    }
    return footprint;
}

/// Rounding keeps the order of numbers, so it may come first and leave fewer bytes to compare. But it would change
/// which pixels are clear.
Signal RankingOperation::plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const {
    Signal signal = input;
    if (goal.rounds() && !goal.is_unrounded && input.is_bounded() && is_unsigned(goal.type) &&
        is_float(plan.type(input.value)) && sample_bytes(goal.type) < 4 && !skips_clear_pixels(input, flags)) {
        signal.value = plan.convert(input.value, goal.type);
    }
    return ranked(plan, signal, flags, false);
}

Signal RankingOperation::plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                        const Goal& /*goal*/) const {
    return ranked(plan, input, flags, true);
}

/// `--linear` changes nothing, since a transfer curve keeps the order too.
Signal RankingOperation::ranked(PlanBuilder& plan, Signal signal, const CommonFlags& flags, bool has_gaps) const {
    require(flags.alpha != Alpha::weighted, "a rank has no weights for --alpha weighted; use --alpha keep or separate");
    for (auto [footprint, ranking] : passes_) {
        const Window window = footprint.window = flags.bordered(footprint.window);
        ranking.skips_nan = has_gaps;
        const Operand own = window.anchor_on(signal.value);
        if (skips_clear_pixels(signal, flags)) {
            signal.value = add_rank_of_visible(plan, signal, footprint, ranking);
            signal.hides_colour = false;
        } else {
            signal.value = add_rank(plan, signal.value, footprint, ranking);
        }
        if (has_gaps && !flags.fills) {
            signal.value = keep_gaps(plan, signal.value, own);
        }
        if (signal.has_alpha && flags.alpha == Alpha::keep) {
            signal.value = with_alpha_of(plan, signal.value, own);
        }
        signal.crop_by(window);
        signal.admit(window.border_value);
    }
    return signal;
}

}  // namespace halation
