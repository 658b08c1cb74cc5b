// Builds a network of comparisons that finds a rank in the windows of several outputs below one another, after Adams,
// "Fast median filters using separable sorting networks" (2021).
//
// The cells that all the windows share are sorted once. The outputs are then halved again and again, and each half
// merges in the further cells that its own windows share. After each merge, the samples that can no longer have the
// rank are dropped. No pair is compared twice, so a sorted row serves every window that holds it.
#include <algorithm>
#include <iterator>
#include <map>
#include <span>

#include "plan/rank.h"

namespace halation {
namespace {

/// As (row, column), in ascending order.
using Places = std::vector<std::pair<int, int>>;
/// Samples in ascending order, by their numbers: first those that are loaded, then two for each comparison.
using Sorted = std::vector<int>;

class NetworkBuilder {
public:
    /// Finds the ranks from `lowest` to `highest`.
    NetworkBuilder(const std::vector<Cell>& cells, int lowest, int highest, int rows) : windows_(rows) {
        for (int row = 0; row < rows; ++row) {
            for (const Cell& cell : cells) {
                windows_[row].emplace_back(cell.y + row, cell.x);
            }
            std::ranges::sort(windows_[row]);
            loads_.insert(loads_.end(), windows_[row].begin(), windows_[row].end());
        }
        std::ranges::sort(loads_);
        loads_.erase(std::unique(loads_.begin(), loads_.end()), loads_.end());
        select(windows_, {}, {}, lowest, highest);
    }

    /// Leaves out what no result needs, and gives a wire to another sample once its own has been read for the last
    /// time.
    void write(RankByNetwork& network) const {
        const int count = static_cast<int>(comparisons_.size());
        std::vector<int> last_use(lesser_of(count), -1);
        for (const int result : results_) {
            last_use[result] = count;
        }
        const auto is_needed = [&](int index) {
            return last_use[lesser_of(index)] >= 0 || last_use[lesser_of(index) + 1] >= 0;
        };
        for (int index = count - 1; index >= 0; --index) {
            for (const int operand : {comparisons_[index].first, comparisons_[index].second}) {
                last_use[operand] = std::max(last_use[operand], is_needed(index) ? index : -1);
            }
        }

        std::vector<int> wire_of(last_use.size());
        std::vector<int> free_wires;
        for (const auto& [row, column] : loads_) {
            wire_of[network.load_count++] = network.wire_count++;
            network.loads.insert(network.loads.end(), {1.0 * column, 1.0 * row});
        }
        for (int index = 0; index < count; ++index) {
            if (!is_needed(index)) {
                continue;
            }
            const auto release = [&](int sample) {
                network.comparisons.push_back(wire_of[sample]);
                if (last_use[sample] <= index) {
                    free_wires.push_back(wire_of[sample]);
                }
            };
            release(comparisons_[index].first);
            release(comparisons_[index].second);
            for (const int made : {lesser_of(index), lesser_of(index) + 1}) {
                if (free_wires.empty()) {
                    free_wires.push_back(network.wire_count++);
                }
                wire_of[made] = free_wires.back();
                free_wires.pop_back();
            }
            release(lesser_of(index));
            release(lesser_of(index) + 1);
            ++network.comparison_count;
        }
        for (const int result : results_) {
            network.results.push_back(wire_of[result]);
        }
    }

private:
    [[nodiscard]] int lesser_of(int comparison) const { return static_cast<int>(loads_.size()) + 2 * comparison; }

    void append_ordered(Sorted& to, int a, int b) {
        const auto [known, is_new] = numbers_.try_emplace(std::minmax(a, b), static_cast<int>(comparisons_.size()));
        if (is_new) {
            comparisons_.push_back(known->first);
        }
        to.insert(to.end(), {lesser_of(known->second), lesser_of(known->second) + 1});
    }

    /// Batcher's odd-even merge.
    Sorted merged(const Sorted& a, const Sorted& b) {
        if (a.empty() || b.empty()) {
            return a.empty() ? b : a;
        }
        Sorted all;
        if (a.size() == 1 && b.size() == 1) {
            append_ordered(all, a.front(), b.front());
            return all;
        }
        const auto every_second = [](const Sorted& of, std::size_t first) {
            Sorted half;
            for (std::size_t index = first; index < of.size(); index += 2) {
                half.push_back(of[index]);
            }
            return half;
        };
        const Sorted even = merged(every_second(a, 0), every_second(b, 0));
        const Sorted odd = merged(every_second(a, 1), every_second(b, 1));
        all.push_back(even.front());
        for (std::size_t index = 0; all.size() < a.size() + b.size(); ++index) {
            if (index < odd.size() && index + 1 < even.size()) {
                append_ordered(all, odd[index], even[index + 1]);
            } else {
                all.push_back(index < odd.size() ? odd[index] : even[index + 1]);
            }
        }
        return all;
    }

    /// Splits between rows where it can, so that whole rows are sorted alike each time.
    Sorted sorted(std::span<const std::pair<int, int>> places) {
        if (places.size() <= 1) {
            return places.empty()
                       ? Sorted{}
                       : Sorted{static_cast<int>(std::ranges::lower_bound(loads_, places.front()) - loads_.begin())};
        }
        std::size_t half = places.size() / 2;
        if (places.front().first != places.back().first) {
            const int row = std::max(places[half].first, places.front().first + 1);
            half = std::ranges::lower_bound(places, std::pair(row, 0)) - places.begin();
        }
        const Sorted upper = sorted(places.first(half));
        return merged(upper, sorted(places.subspan(half)));
    }

    /// `candidates` are what is left of the samples at `taken`, and the ranks count from the first of them.
    void select(std::span<const Places> windows, const Places& taken, Sorted candidates, int lowest, int highest) {
        Places shared = windows.front();
        for (const Places& window : windows.subspan(1)) {
            std::erase_if(shared, [&](const auto& place) { return !std::ranges::binary_search(window, place); });
        }
        Places further;
        std::ranges::set_difference(shared, taken, std::back_inserter(further));
        candidates = merged(candidates, sorted(further));
        const int too_low = std::max(0, lowest - static_cast<int>(windows.front().size() - shared.size()));
        candidates.resize(std::min<std::size_t>(candidates.size(), highest + 1));
        candidates.erase(candidates.begin(), candidates.begin() + too_low);
        if (windows.size() == 1) {
            results_.insert(results_.end(), candidates.begin(), candidates.end());
            return;
        }
        select(windows.first(windows.size() / 2), shared, candidates, lowest - too_low, highest - too_low);
        select(windows.subspan(windows.size() / 2), shared, candidates, lowest - too_low, highest - too_low);
    }

    std::vector<Places> windows_;
    Places loads_;
    std::vector<std::pair<int, int>> comparisons_;
    std::map<std::pair<int, int>, int> numbers_;
    std::vector<int> results_;
};

}  // namespace

RankByNetwork rank_by_network(const Rank& rank, const std::vector<Cell>& cells, int rows) {
    RankByNetwork network{rank};
    network.rows = rows;
    const auto lowest = static_cast<int>(rank.ranks.back());
    const auto highest = static_cast<int>(rank.ranks.front());
    network.candidate_count = highest - lowest + 1;
    for (int candidate = lowest; candidate <= highest; ++candidate) {
        // The rank falls as more samples are left out.
        const auto reaching = std::ranges::count_if(rank.ranks, [&](double each) { return each >= candidate; });
        network.least_numbers.push_back(static_cast<double>(rank.cell_count + 1 - reaching));
    }
    NetworkBuilder(cells, lowest, highest, rows).write(network);
    return network;
}

}  // namespace halation
