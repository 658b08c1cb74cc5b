#include "filters/ranking.h"

#include "core/limits.h"
#include "plan/channels.h"
#include "plan/gaps.h"

namespace halation {
namespace {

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
    return {{"--size", "W[xH[xD]]", "The window is a rectangle, or in a volume a box"},
            {"--radius", "R", "The window is a disk, or in a volume a ball: the cells within R of the centre"},
            {"--footprint", "K", "The window is a kernel's cells that are not 0"},
            {"--anchor", "X,Y", "The cell that lies on the output pixel (default: the centre)"}};
}

RankingOperation::RankingOperation(const Flags& flags, std::string_view stage, int longest_side,
                                   std::vector<Pass> passes)
    : passes_(std::move(passes)), radius_(flags.number("--radius")) {
    flags.exclude("--size", "--radius");
    flags.exclude("--size", "--footprint");
    flags.exclude("--radius", "--footprint");
    require(flags.has("--size") || flags.has("--radius") || flags.has("--footprint"),
            fmt::format("{} needs a window: --size W[xH], --radius R or --footprint K", stage));
    if (flags.has("--size")) {
        sides_ = flags.sides("--size", longest_side);
    } else if (radius_) {
        check_not_negative("--radius", *radius_);
        require(2 * std::floor(*radius_) + 1 <= longest_side,
                fmt::format("--radius {} is past the limit of {} a side", *radius_, longest_side));
    } else {
        const Kernel kernel = flags.kernel("--footprint");
        given_ = Footprint::of(check_kernel(kernel), kernel.weights);
        check_sides("--footprint", given_.window, longest_side);
        require(!given_.cells.empty(), "--footprint has only cells that are 0, so its window is empty");
    }
    if (flags.has("--anchor")) {
        const std::vector<int> cell = flags.integers("--anchor", "X,Y");
        const Window window = footprint(false).window;
        require(cell[0] >= 0 && cell[0] < window.width && cell[1] >= 0 && cell[1] < window.height,
                fmt::format("--anchor {},{} lies outside the {} window; cells count from 0", cell[0], cell[1],
                            window.size()));
        anchor_ = {cell[0], cell[1]};
    }
}

Footprint RankingOperation::footprint(bool is_volume) const {
    require(!is_volume || std::pow(2 * std::floor(radius_.value_or(0)) + 1, 3) <= max_kernel_cells,
            fmt::format("--radius: the ball is past the limit of {} cells in its box", max_kernel_cells));
    Footprint made = sides_    ? Footprint{sides_->window(is_volume)}
                     : radius_ ? Footprint::disk(*radius_, is_volume)
                               : given_;
    if (anchor_) {
        made.window.left = -anchor_->x;
        made.window.top = -anchor_->y;
    }
    return made;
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
    const Footprint unturned = footprint(plan.is_volume());
    for (auto [ranking, mirrors] : passes_) {
        const int rank = ranking.rank.value_or(0);
        require(rank >= 0 && rank < unturned.count(),
                fmt::format("--rank must be from 0 to {} for this window, not {}", unturned.count() - 1, rank));
        Footprint footprint = mirrors ? unturned.mirrored() : unturned;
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
