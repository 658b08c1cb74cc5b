#include "plan/rank.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace halation {
namespace {

/// The pipelines compare u8, u16, f32 and f64. Each other sample is exactly one of the floats.
SampleType compared_type(SampleType type, double border_value) {
    const bool is_compared = type == SampleType::u8 || type == SampleType::u16 || is_float(type);
    return is_compared && holds(type, border_value) ? type
           : sample_bytes(type) == 4                ? SampleType::f64
                                                    : SampleType::f32;
}

/// The first cell and the length of each run of cells down a column.
std::vector<std::pair<Cell, int>> runs_in(std::vector<Cell> cells) {
    std::ranges::sort(cells);
    std::vector<std::pair<Cell, int>> runs;
    for (const Cell& cell : cells) {
        if (runs.empty() || cell != Cell{runs.back().first.x, runs.back().first.y + runs.back().second}) {
            runs.emplace_back(cell, 0);
        }
        ++runs.back().second;
    }
    return runs;
}

Rank rank_of(const std::vector<Cell>& cells, const Ranking& ranking) {
    Rank rank{.cell_count = static_cast<int>(cells.size()), .skips_nan = ranking.skips_nan};
    for (const Cell& cell : cells) {
        rank.cells.insert(rank.cells.end(), {1.0 * cell.x, 1.0 * cell.y});
    }
    for (const auto& [top, length] : runs_in(cells)) {
        rank.runs.insert(rank.runs.end(), {1.0 * top.x, 1.0 * top.y, top.y + length - 1.0});
        ++rank.run_count;
    }
    for (int left_out = 0; left_out <= (ranking.skips_nan ? rank.cell_count : 0); ++left_out) {
        rank.ranks.push_back(ranking.among(std::max(1, rank.cell_count - left_out)));
    }
    return rank;
}

/// Whether `generators/variants.cmake` has unrolled networks for such a window, with sides up to `most`.
bool is_unrolled(const Footprint& footprint, SampleType type, int most) {
    const Window& window = footprint.window;
    return type != SampleType::f64 && footprint.is_full() && window.width == window.height && window.width % 2 == 1 &&
           window.width >= 3 && window.width <= most && window.depth == 1;
}

RankByNetwork unrolled_network(const Footprint& footprint, int rank) {
    const std::vector<Cell> cells = footprint.listed();
    RankByNetwork network = rank_by_network(rank_of(cells, {.rank = rank}), cells, 4);
    network.is_unrolled = true;
    return network;
}

/// Each run of cells down a column is two chords that overlap, or one.
Chords chords_of(const std::vector<Cell>& cells, bool is_reversed) {
    Chords made{.is_reversed = is_reversed};
    for (const auto& [top, run] : runs_in(cells)) {
        const int level = std::bit_width(static_cast<unsigned>(run)) - 1, length = 1 << level;
        for (int start = 0; start < run; start += length) {
            made.chords.insert(made.chords.end(),
                               {1.0 * top.x, 1.0 * top.y + std::min(start, run - length), 1.0 * level});
            ++made.count;
        }
        made.levels = std::max(made.levels, level + 1);
    }
    return made;
}

/// Without the cells that can change no extreme. Within twice its length, an axis has shown all that it and its border
/// hold, and within its length if the window goes that far both ways.
Window shortened(const PlanBuilder& plan, int value, Window window) {
    const auto shorten = [&](int& first, int& size, int length) {
        const int last = first + size - 1;
        const int reach = first <= -length && last >= length ? length : 2 * length;
        const bool may_shorten = size > Extreme::longest_side || !plan.is_nominal();
        if (may_shorten && window.border != Border::crop && first <= 0 && last >= 0) {
            first = std::max(first, -reach);
            size = std::min(last, reach) - first + 1;
        }
    };
    shorten(window.left, window.width, plan.shape(value).width);
    shorten(window.top, window.height, plan.shape(value).height);
    shorten(window.front, window.depth, plan.step(value).depth);
    return window;
}

int add_extreme(PlanBuilder& plan, int value, const Footprint& footprint, bool is_greatest) {
    const SampleType type = plan.type(value);
    Window window = footprint.window;
    const std::string description = fmt::format("{} of {}", is_greatest ? "maximum" : "minimum", window.size());
    if (!footprint.is_full()) {
        return plan.add(chords_of(footprint.cells, is_greatest), {window.on(value)}, type, description);
    }
    window = shortened(plan, value, window);
    if (window.depth > 1 && !window.is_pillar()) {
        return add_extreme(plan, add_extreme(plan, value, {window.pillar()}, is_greatest), {window.plane(1)},
                           is_greatest);
    }
    if (is_unrolled({window}, type, 3)) {
        RankByNetwork network = unrolled_network({window}, 0);
        network.is_reversed = is_greatest;
        return plan.add(network, {window.on(value)}, type, description);
    }
    if (window.depth == 1 && window.width <= SmallExtreme::most_width && window.height >= SmallExtreme::least_height &&
        window.height <= SmallExtreme::most_height) {
        return plan.add(SmallExtreme{is_greatest}, {window.on(value)}, type, description);
    }
    // The minima of minima are those of a longer window.
    while (std::max({window.width, window.height, window.depth}) > Extreme::longest_side) {
        value = window.border == Border::crop ? value : plan.pad(value, window);
        const Window part{std::min(window.width, Extreme::longest_side),
                          std::min(window.height, Extreme::longest_side),
                          0,
                          0,
                          Border::crop,
                          0,
                          std::min(window.depth, Extreme::longest_side)};
        value = plan.add(Extreme{is_greatest}, {part.on(value)}, type, description);
        window.width -= part.width - 1;
        window.height -= part.height - 1;
        window.depth -= part.depth - 1;
    }
    // A mirror shows a centred window only samples that it holds anyway.
    const bool is_mirror = window.border == Border::reflect101 || window.border == Border::symmetric;
    const bool is_centred = window.height == 1 - 2 * window.top && window.depth == 1 - 2 * window.front;
    const bool repeats_edge_rows = window.border == Border::clamp || (is_mirror && is_centred);
    return plan.add(Extreme{is_greatest, repeats_edge_rows}, {window.on(value)}, type, description);
}

/// The network with the fewest comparisons for each output, unless histograms are faster.
std::optional<RankByNetwork> best_network(const Rank& rank, const std::vector<Cell>& cells, SampleType type) {
    constexpr int most_cells = 1024;
    // Leaving NaN out takes so many more comparisons that larger windows are not worth trying.
    if (rank.cell_count > (rank.skips_nan ? most_cells / 4 : most_cells)) {
        return std::nullopt;
    }
    const auto cost = [](const RankByNetwork& network) {
        return (network.comparison_count + network.load_count / 2.0) / network.rows;
    };
    RankByNetwork best = rank_by_network(rank, cells, 2);
    for (int rows = 4; rows <= 16; rows *= 2) {
        RankByNetwork taller = rank_by_network(rank, cells, rows);
        // More wires take more of the cache.
        if (cost(taller) > 0.9 * cost(best)) {
            break;
        }
        best = std::move(taller);
    }
    // A comparison costs about a cycle for every 16 bytes. Histograms take longer for what they have to sort.
    const double cycles_of_histograms = type == SampleType::u8 ? 80 : type == SampleType::u16 ? 220 : 300;
    return cost(best) * static_cast<double>(sample_bytes(type)) / 16 < cycles_of_histograms ? std::optional(best)
                                                                                            : std::nullopt;
}

int add_rank_of_compared(PlanBuilder& plan, int value, const Footprint& footprint, const Ranking& ranking) {
    const SampleType type = plan.type(value);
    const int count = footprint.count();
    const int place = ranking.among(count);
    // Since NaN sorts last, the least sample is a number wherever there is one.
    if (place == 0 || (place == count - 1 && !ranking.skips_nan)) {
        return add_extreme(plan, value, footprint, place != 0);
    }
    if (ranking.skips_nan && (ranking.rank ? place == count - 1 : ranking.percentile == 100)) {
        const auto negated = [&](int of) { return plan.each_sample(sample(of) * -1, type, "negate"); };
        Footprint on_negated = footprint;
        on_negated.window.border_value *= -1;
        return negated(add_extreme(plan, negated(value), on_negated, false));
    }
    const auto add = [&](Kind kind, std::string_view method) {
        return plan.add(std::move(kind), {footprint.window.on(value)}, type,
                        fmt::format("rank {} of {} in {}, by {}", place, count, footprint.window.size(), method));
    };
    if (!ranking.skips_nan && place == count / 2 && is_unrolled(footprint, type, 7)) {
        return add(unrolled_network(footprint, place), "a network");
    }
    if (count > RankByHistograms::most_cells) {
        throw Error(Error::Kind::usage,
                    fmt::format("a rank among {} cells is past the limit of {}", count, RankByHistograms::most_cells));
    }
    const std::vector<Cell> cells = footprint.listed();
    const Rank rank = rank_of(cells, ranking);
    const std::optional<RankByNetwork> network = best_network(rank, cells, type);
    return network ? add(*network, "a network") : add(rank_by_histograms(rank, footprint, type), "histograms");
}

}  // namespace

std::vector<Cell> Footprint::listed() const {
    std::vector<Cell> all = cells;
    for (int index = 0; cells.empty() && index < window.cells(); ++index) {
        all.push_back(window.cell(index));
    }
    return all;
}

Footprint Footprint::mirrored() const {
    Footprint turned{window.mirrored(), cells};
    const Cell last = window.cell(window.cells() - 1);
    for (Cell& cell : turned.cells) {
        cell = {last.x - cell.x, last.y - cell.y};
    }
    return turned;
}

Footprint Footprint::of(const Window& window, const Numbers& numbers) {
    Footprint made{window};
    for (int index = 0; index < window.cells(); ++index) {
        if (numbers[index] != 0) {
            made.cells.push_back(window.cell(index));
        }
    }
    return made;
}

Footprint Footprint::disk(double radius, bool is_volume) {
    const int side = 2 * static_cast<int>(radius) + 1;
    Footprint made{Window::centred(side, side).deepened(is_volume ? side : 1)};
    const Window& window = made.window;
    for (int index = 0; index < window.cells(); ++index) {
        const int x = window.left + index % side, y = window.top + index / side % side;
        if (const int z = window.front + index / side / side; std::sqrt(x * x + y * y + z * z) <= radius) {
            made.cells.push_back(window.cell(index));
        }
    }
    return made;
}

int Ranking::among(int count) const {
    return std::min(rank.value_or(static_cast<int>(count * percentile / 100)), count - 1);
}

int add_rank(PlanBuilder& plan, int value, const Footprint& footprint, const Ranking& ranking) {
    const SampleType type = plan.type(value);
    const double border_value = footprint.window.on(value).border_value;
    Ranking effective = ranking;
    effective.skips_nan = ranking.skips_nan && !(holds(type, border_value) && !is_float(type));
    const int ranked =
        add_rank_of_compared(plan, plan.convert(value, compared_type(type, border_value)), footprint, effective);
    return holds(type, border_value) ? plan.convert(ranked, type) : ranked;
}

}  // namespace halation
