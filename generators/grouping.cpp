#include "grouping.h"

#include <algorithm>
#include <array>

namespace halation::generators {
namespace {

/// Past this margin, a CPU's tile would repeat more work than going through memory costs.
constexpr int most_cpu_margin = 64;

/// Whether its definition fits into any host, at any place.
bool shares_tiles(const Step& step) {
    return step.is<Convert>() || step.is<Formula>() || step.is<Pad>() || step.is<Dense>() || step.is<Separable>() ||
           step.is<DenseFixed>() || step.is<SmallBox>();
}

/// What a window reads for the pixels of `span`. At an edge, a window that lies to one side of its pixel is mirrored
/// back over it.
Span widened(Span span, const Reach& window, Border border) {
    const Span cells = hull(Span{window.first, window.size}, Span{0, border == Border::crop ? 0 : 1});
    return {span.first + cells.first, span.count + cells.count - 1};
}

struct Reading {
    int reader;
    const Operand* operand;
};

class Grouper {
public:
    Grouper(const Segment& segment, bool for_gpu, bool has_fixed_channels)
        : segment_(segment),
          plan_(segment.plan()),
          for_gpu_(for_gpu),
          has_fixed_channels_(has_fixed_channels),
          made_{std::vector<Home>(plan_.size()), std::vector<Group>(plan_.size())},
          readings_(plan_.size()),
          is_load_(plan_.size(), true) {
        for (int value = segment.first(); value <= segment.last(); ++value) {
            is_load_[value] = plan_[value].is_pointwise() && !plan_[value].sizing.has_fixed_height;
            for (const Operand& operand : plan_[value].operands) {
                readings_[operand.value].push_back({value, &operand});
                is_load_[value] = is_load_[value] && is_load_[operand.value];
            }
        }
    }

    Grouping run() {
        for (int value = segment_.last(); value >= segment_.first(); --value) {
            const bool is_stored = value == segment_.last() || plan_[value].is_stored_whole ||
                                   std::ranges::any_of(readings_[value], [&](const Reading& each) {
                                       return plan_[each.reader].is<Hysteresis>();
                                   });
            if (is_load_[value] && !is_stored) {
                made_.homes[value] = {Home::Kind::load, value, -1};
            } else if (!is_stored && folds_into_window(value)) {
                made_.homes[value] = {Home::Kind::load, value, -1};
                for (const Operand& operand : plan_[value].operands) {
                    *std::ranges::find(readings_[operand.value], &operand, &Reading::operand) =
                        readings_[value].front();
                }
            } else if (is_stored || !join_readers(value)) {
                made_.homes[value] = {Home::Kind::root, value, value};
                made_.groups[value].gpu_width = width_for(value, gpu_tile_samples);
                made_.groups[value].is_exclusive = !shares_tiles(plan_[value]);
                made_.groups[value].uses_global_memory = !choose_gpu_tile(value, value);
            }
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
               !window->is_pointwise() && !plan_[reader].is<Pad>() && shares_tiles(plan_[reader]) &&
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
            // A tile in a wide border, or at an edge that wraps, is made from pixels that are not near it.
            const bool reads_far_away = (plan_[reader].is<Pad>() && operand->border != Border::crop) ||
                                        (operand->border == Border::wrap && !operand->is_pointwise());
            if (theirs.root != home.root || !operand->x.slides() || !operand->y.slides() || operand->needs_all_rows() ||
                reads_far_away) {
                return std::nullopt;
            }
            const bool is_window =
                !operand->is_pointwise() || !(plan_[reader].is<Formula>() || plan_[reader].is<Convert>());
            if (is_window || theirs.host != first.host ||
                plan_[theirs.host].shape.channels != plan_[value].shape.channels ||
                plan_[reader].shape.channels != plan_[value].shape.channels) {
                home.kind = Home::Kind::tile;
            }
            home.reach = hull(home.reach, Region{widened(theirs.reach.x, operand->x, operand->border),
                                                 widened(theirs.reach.y, operand->y, operand->border)});
        }
        home.host = home.kind == Home::Kind::tile ? value : home.host;
        return home;
    }

    bool join_readers(int value) {
        const Step& step = plan_[value];
        const std::optional<Home> home = home_among_readers(value);
        if (!home || step.is<Hysteresis>() || step.sizing.has_fixed_width) {
            return false;
        }
        Group& group = made_.groups[home->root];
        const bool is_first_window =
            std::all_of(plan_.steps.begin() + value + 1, plan_.steps.begin() + home->root + 1, [&](const Step& later) {
                return later.is_pointwise() || made_.homes[&later - plan_.steps.data()].root != home->root;
            });
        const bool leads_group = home->kind == Home::Kind::inlined && home->host == home->root && is_first_window;
        const bool stays_pointwise = home->kind == Home::Kind::inlined && step.is_pointwise();
        if (!leads_group && !stays_pointwise &&
            (!shares_tiles(step) || group.is_exclusive || group.uses_global_memory ||
             home->margin_y() > most_cpu_margin)) {
            return false;
        }
        made_.homes[value] = *home;
        if (!choose_gpu_tile(home->root, value)) {
            if (!leads_group) {
                return false;
            }
            group.uses_global_memory = true;
        }
        group.is_exclusive = group.is_exclusive || !shares_tiles(step);
        for (const Operand& operand : step.operands) {
            group.margin_y = std::max(group.margin_y, home->margin_y() + (operand.y.slides() ? operand.y.size - 1 : 0));
        }
        return true;
    }

    [[nodiscard]] int width_for(int root, int samples) const {
        return has_fixed_channels_ ? std::max(1, samples / plan_[root].shape.channels / 8 * 8) : samples;
    }

    /// Sets the largest tile at which the members from `first` on fit a work-group, if there is one.
    bool choose_gpu_tile(int root, int first) {
        for (const auto& [samples, rows] :
             std::array<std::pair<int, int>, 5>{{{128, 16}, {128, gpu_pixel_tile_rows}, {128, 8}, {64, 16}, {64, 8}}}) {
            const int width = width_for(root, samples);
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
            if (home.root != root) {
                continue;
            }
            const Step& step = plan_[value];
            const Home& host = made_.homes[home.host];
            int channels = 1;
            for (const Operand& operand : step.operands) {
                channels = std::max(channels, operand.is_pointwise() ? 1 : plan_[operand.value].shape.channels);
            }
            const int own_samples = (width + host.margin_x()) * (has_fixed_channels_ ? step.shape.channels : 1);
            bytes += local_bytes_of(plan_, step, (width + host.margin_x()) * (has_fixed_channels_ ? channels : 1),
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
    Grouping made_;
    std::vector<std::vector<Reading>> readings_;
    std::vector<bool> is_load_;
};

}  // namespace

Grouping group_steps(const Segment& segment, bool for_gpu, bool has_fixed_channels) {
    return Grouper(segment, for_gpu, has_fixed_channels).run();
}

}  // namespace halation::generators
