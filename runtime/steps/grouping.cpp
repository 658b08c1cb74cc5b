#include "steps/grouping.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/types.h"
#include "steps/cutting.h"
#include "steps/spreading.h"

namespace halation {
namespace {

/// What a window reads for the pixels of `span`. At an edge, a window that lies to one side of its pixel is mirrored
/// back over it.
Span widened(Span span, const Reach& window, Border border) {
    const Span cells = hull(Span{window.first, window.size}, Span{0, border == Border::crop ? 0 : 1});
    return {span.first + cells.first, span.count + cells.count - 1};
}

class Grouper {
public:
    /// With `cuts`, it also chooses where kernels end.
    Grouper(const Segment& segment, bool for_gpu, bool has_fixed_channels, bool cuts)
        : segment_(segment),
          plan_(segment.plan()),
          for_gpu_(for_gpu),
          has_fixed_channels_(has_fixed_channels),
          cuts_(cuts),
          made_{std::vector<Home>(plan_.size()), std::vector<Group>(plan_.size())},
          readings_(plan_.size()),
          is_load_(plan_.size(), true),
          cutter_(plan_, for_gpu, made_.homes, direct_readings_, is_load_) {
        for (int value = segment.first(); value <= segment.last(); ++value) {
            is_load_[value] = plan_[value].is_pointwise() && !plan_[value].sizing.has_fixed_height;
            for (const Operand& operand : plan_[value].operands) {
                readings_[operand.value].push_back({value, &operand});
                is_load_[value] = is_load_[value] && is_load_[operand.value];
            }
        }
        direct_readings_ = readings_;
    }

    Grouping run() {
        for (int value = segment_.last(); value >= segment_.first(); --value) {
            const bool is_stored = value == segment_.last() || (cuts_ && !cutter_.may_join_kernel(value));
            const int root = is_stored ? value : made_.homes[direct_readings_[value].front().reader].root;
            if (!is_stored &&
                (is_load_[value] || cutter_.is_gathered(value) || is_inline_gather(plan_[value], for_gpu_))) {
                made_.homes[value] = {Home::Kind::load, value, root};
            } else if (!is_stored && folds_into_window(value)) {
                made_.homes[value] = {Home::Kind::load, value, root};
                for (const Operand& operand : plan_[value].operands) {
                    *std::ranges::find(readings_[operand.value], &operand, &Reading::operand) =
                        readings_[value].front();
                }
            } else if (is_stored || !join_readers(value)) {
                made_.homes[value] = {Home::Kind::root, value, value};
                made_.groups[value].gpu_width = width_for(value, gpu_tile_samples);
                made_.groups[value].is_exclusive =
                    !shares_tiles(plan_[value], for_gpu_) && !is_inline_gather(plan_[value], for_gpu_);
                made_.groups[value].uses_global_memory = !choose_gpu_tile(value, value);
            }
            cutter_.add_to_kernel(value);
            made_.shared_copies.merge(copies_shared_by(value));
        }
        return made_;
    }

private:
    /// A window copies its operand with the border. A pointwise step is best done during that copy, unless its own
    /// operands would have to be stored just for that.
    [[nodiscard]] bool folds_into_window(int value) const {
        const Step& step = plan_[value];
        const auto& [reader, window] = readings_[value].front();
        return step.is_pointwise() && !step.sizing.has_fixed_height && readings_[value].size() == 1 &&
               !window->is_pointwise() && shares_tiles(plan_[reader], for_gpu_) &&
               std::ranges::all_of(step.operands, [&](const Operand& operand) {
                   return operand.is_pointwise() && (is_load_[operand.value] || readings_[operand.value].size() > 1);
               });
    }

    /// The home of a value within the group of its readers, if they have one group.
    [[nodiscard]] std::optional<Home> home_among_readers(int value) const {
        const Home& first = made_.homes[readings_[value].front().reader];
        Home home{Home::Kind::inlined, first.host, first.root, {}};
        for (const auto& [reader, operand] : readings_[value]) {
            const Home& theirs = made_.homes[reader];
            // A tile at an edge that wraps is made from pixels that are not near it.
            const bool reads_far_away = for_gpu_ && operand->border == Border::wrap && !operand->is_pointwise();
            if (theirs.root != home.root || !operand->x.slides() || !operand->y.slides() || reads_far_away) {
                return std::nullopt;
            }
            const bool lacks_block =
                made_.homes[theirs.host].kind == Home::Kind::copied && !plan_[value].is_pointwise();
            if (has_window(plan_[reader], *operand) || theirs.host != first.host || lacks_block ||
                plan_[theirs.host].shape.channels != plan_[value].shape.channels ||
                plan_[reader].shape.channels != plan_[value].shape.channels) {
                home.kind = Home::Kind::tile;
            }
            home.reach = hull(home.reach, Region{widened(theirs.reach.x, operand->x, operand->border),
                                                 widened(theirs.reach.y, operand->y, operand->border)});
        }
        home.host = home.kind == Home::Kind::tile ? value : home.host;
        home.kind = home.kind == Home::Kind::tile && is_best_copied(value) ? Home::Kind::copied : home.kind;
        return home;
    }

    /// Whether a step copies this operand into local memory, as samples of its own type.
    [[nodiscard]] bool copies(const Reading& each) const {
        return for_gpu_ && has_fixed_channels_ && !each.operand->is_pointwise() && !each.operand->y.is_whole &&
               !only_shifts(plan_[each.reader], *each.operand) && shares_tiles(plan_[each.reader], for_gpu_) &&
               !spread_channel(plan_[each.reader], *each.operand);
    }

    /// Each window's copy is made by the last step that needs the same one.
    [[nodiscard]] std::map<const Operand*, const Operand*> copies_shared_by(int reader) const {
        std::map<const Operand*, const Operand*> shared;
        const Home& host = made_.homes[made_.homes[reader].host];
        for (const Operand& operand : plan_[reader].operands) {
            for (const Reading& later : direct_readings_[operand.value]) {
                const Home& theirs = made_.homes[made_.homes[later.reader].host];
                if (later.reader > reader && copies({reader, &operand}) && copies(later) && *later.operand == operand &&
                    theirs.root == host.root && theirs.reach == host.reach &&
                    plan_[later.reader].shape == plan_[reader].shape) {
                    shared[&operand] = later.operand;
                }
            }
        }
        return shared;
    }

    /// It is computed once for each copy, which for a short formula is still cheaper than a tile of its own.
    [[nodiscard]] bool is_best_copied(int value) const {
        constexpr int most_nodes = 96;
        const auto* formula = std::get_if<Formula>(&plan_[value].kind);
        std::set<const Operand*> windows;
        for (const Reading& each : readings_[value]) {
            if (!copies(each)) {
                return false;
            }
            if (!made_.shared_copies.contains(each.operand)) {
                windows.insert(each.operand);
            }
        }
        return formula != nullptr && formula->results.size() == 1 && !plan_[value].is_pointwise() &&
               (windows.size() == 1 || std::ssize(windows) * std::ssize(formula->nodes) <= most_nodes);
    }

    bool join_readers(int value) {
        const Step& step = plan_[value];
        const std::optional<Home> home = home_among_readers(value);
        if (!home) {
            return false;
        }
        Group& group = made_.groups[home->root];
        const bool is_first_window =
            std::all_of(plan_.steps.begin() + value + 1, plan_.steps.begin() + home->root + 1, [&](const Step& later) {
                return later.is_pointwise() || is_inline_gather(later, for_gpu_) ||
                       made_.homes[&later - plan_.steps.data()].root != home->root;
            });
        const bool leads_group = home->kind == Home::Kind::inlined && home->host == home->root && is_first_window;
        const bool stays_pointwise = home->kind == Home::Kind::inlined && step.is_pointwise();
        if (!leads_group && !stays_pointwise &&
            (!shares_tiles(step, for_gpu_) || group.is_exclusive || group.uses_global_memory)) {
            return false;
        }
        made_.homes[value] = *home;
        if (!choose_gpu_tile(home->root, value)) {
            if (!leads_group) {
                return false;
            }
            group.uses_global_memory = true;
        }
        group.is_exclusive = group.is_exclusive || !shares_tiles(step, for_gpu_);
        return true;
    }

    [[nodiscard]] int width_for(int root, int samples) const {
        return has_fixed_channels_ ? std::max(1, samples / plan_[root].shape.channels / 8 * 8) : samples;
    }

    /// Sets the largest tile at which the members from `first` on fit a work-group, if there is one.
    bool choose_gpu_tile(int root, int first) {
        // Stages in a row wait for each other, so more groups must fit the device. Their margins fill the last warp.
        const bool has_inner_stages =
            for_gpu_ && std::any_of(made_.homes.begin() + first, made_.homes.begin() + root, [&](const Home& each) {
                return each.root == root && each.kind == Home::Kind::copied;
            });
        constexpr std::array<std::pair<int, int>, 5> tiles = {
            {{128, 16}, {128, gpu_pixel_tile_rows}, {128, 8}, {64, 16}, {64, 8}}};
        // An image of many channels is a coarse grid as a rule, which has too few large tiles to fill a device.
        const bool is_grid = has_fixed_channels_ && plan_[root].shape.channels >= 8;
        for (const auto& [samples, rows] : std::span(tiles).subspan(is_grid ? 2 : has_inner_stages ? 1 : 0)) {
            const int width = width_for(root, samples - (has_inner_stages ? 8 : 0));
            if (!for_gpu_ || fits(root, first, width, rows)) {
                made_.groups[root].gpu_width = width;
                made_.groups[root].gpu_rows = rows;
                return true;
            }
        }
        return false;
    }

    [[nodiscard]] bool fits(int root, int first, int width, int rows) const {
        int bytes = 0;
        for (int value = first; value <= root; ++value) {
            const Home& home = made_.homes[value];
            if (home.root != root || (value != root && cutter_.is_gathered(value))) {
                continue;
            }
            const Step& step = plan_[value];
            const Home& host = made_.homes[home.host];
            int channels = 1;
            for (const Operand& operand : step.operands) {
                channels = std::max(channels, operand.is_pointwise() ? 1 : plan_[operand.value].shape.channels);
            }
            const int own_samples = (width + host.margin_x()) * (has_fixed_channels_ ? step.shape.channels : 1);
            Step copying = {step.is<Formula>() ? Formula{} : step.kind, {}, step.shape};
            const auto shared = copies_shared_by(value);
            for (const Operand& operand : step.operands) {
                if (!shared.contains(&operand) && !only_shifts(step, operand)) {
                    copying.operands.push_back(operand);
                }
            }
            bytes += local_bytes_of(plan_, step.is<Separable>() ? step : copying,
                                    (width + host.margin_x()) * (has_fixed_channels_ ? channels : 1),
                                    rows + host.margin_y());
            bytes +=
                home.kind == Home::Kind::tile
                    ? own_samples * ((rows + home.margin_y()) * static_cast<int>(sample_bytes(step.shape.type)) + 8)
                    : 0;
            if (own_samples > gpu_most_items) {
                return false;
            }
        }
        return bytes <= gpu_local_bytes;
    }

    const Segment& segment_;
    const Plan& plan_;
    bool for_gpu_;
    bool has_fixed_channels_;
    bool cuts_;
    Grouping made_;
    /// By value. Where a load stands between a value and a window, the first has that window and the second the load.
    std::vector<std::vector<Reading>> readings_, direct_readings_;
    std::vector<bool> is_load_;
    Cutter cutter_;
};

}  // namespace

Grouping group_steps(const Segment& segment, bool for_gpu, bool has_fixed_channels) {
    return Grouper(segment, for_gpu, has_fixed_channels, false).run();
}

std::vector<int> kernel_roots(const Plan& plan, bool for_gpu) {
    const Segment whole(plan, plan.input_count(), plan.size() - 1);
    std::vector<int> roots;
    std::ranges::transform(Grouper(whole, for_gpu, true, true).run().homes, std::back_inserter(roots), &Home::root);
    return roots;
}

}  // namespace halation
