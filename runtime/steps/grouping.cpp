#include "steps/grouping.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/types.h"
#include "steps/inlining.h"
#include "steps/spreading.h"

namespace halation {
namespace {

/// The most code in one kernel, in nodes of formulas. Halide's time for a kernel grows faster than its size.
constexpr int most_kernel_nodes = 400;
constexpr std::size_t most_fused_operands = 4;
/// Halide writes such a formula out again for each channel that the next one reads.
constexpr int most_choices_in_a_row = 4;

bool chooses_by_channel(const Step& step) {
    return step.is<Formula>() && std::get<Formula>(step.kind).results.size() > 1;
}

/// What a step adds to the size of its kernel.
int nodes_of(const Step& step) {
    constexpr int for_an_operand = 6, for_an_algorithm = 24;
    const auto* formula = std::get_if<Formula>(&step.kind);
    if (step.gathers()) {
        return for_an_operand + 2 * taps_of(step);
    }
    return for_an_operand * static_cast<int>(step.operands.size()) + (formula != nullptr
                                                                          ? static_cast<int>(formula->nodes.size())
                                                                      : step.is<Convert>() ? 0
                                                                                           : for_an_algorithm);
}

/// Whether it reads at other places than its own, or at least is laid out for that.
bool has_window(const Step& step, const Operand& operand) {
    return !step.gathers() &&
           (!(step.is<Formula>() || step.is<Convert>()) || !(operand.is_pointwise() || operand.y.is_whole));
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
          kernels_(plan_.size()),
          windows_above_(plan_.size()),
          gathered_(plan_.size()),
          choices_above_(plan_.size()) {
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
            const bool is_stored = value == segment_.last() || (cuts_ && !may_join_kernel(value));
            const int root = is_stored ? value : made_.homes[direct_readings_[value].front().reader].root;
            if (!is_stored && (is_load_[value] || gathered_[value] || is_inline_gather(plan_[value]))) {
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
                made_.groups[value].is_exclusive = !shares_tiles(plan_[value]) && !is_inline_gather(plan_[value]);
                made_.groups[value].uses_global_memory = !choose_gpu_tile(value, value);
            }
            add_to_kernel(value);
            made_.shared_copies.merge(copies_shared_by(value));
        }
        return made_;
    }

private:
    /// Whether its definition fits into any host, at any place. A CPU has a method of its own for boxes.
    [[nodiscard]] bool shares_tiles(const Step& step) const {
        return step.is<Convert>() || step.is<Formula>() || step.is<Dense>() ||
               (step.is<Separable>() && (for_gpu_ || !std::get<Separable>(step.kind).is_box));
    }

    /// Whether it gathers by a plain expression, without loops of its own.
    [[nodiscard]] bool is_inline_gather(const Step& step) const {
        const auto* sample = std::get_if<Sample>(&step.kind);
        return for_gpu_ ? step.gathers()
                        : sample != nullptr && !sample->is_wide() && !sample->is_general && !sample->is_warp();
    }

    /// How a value is computed where a step that gathers reads it, or something that is made from it.
    struct Gathering {
        /// How often its code stands in the kernel, and how often each of its samples is computed.
        int copies = 1;
        double repeats = 1;
    };

    /// What the steps of a kernel have in common so far.
    struct KernelState {
        int nodes = 0;
        /// One of its windows that has a border.
        const Operand* bordered = nullptr;
        /// The values that its steps read, and that are not among them.
        std::set<int> inputs = {};
    };

    /// Copies of one expression cost Halide less than as many different nodes.
    [[nodiscard]] int size_of(int value, const std::optional<Gathering>& gathering) const {
        return nodes_of(plan_[value]) * (1 + gathering.value_or(Gathering{}).copies / 4);
    }

    void add_to_kernel(int value) {
        const Step& step = plan_[value];
        const int root = made_.homes[value].root;
        KernelState& kernel = kernels_[root];
        const std::optional<Gathering> own = value == root ? std::nullopt : gathered_[value];
        kernel.nodes += size_of(value, own);
        kernel.inputs.erase(value);
        for (const Operand& operand : step.operands) {
            if (own || step.gathers()) {
                const bool is_source = step.gathers() && &operand == step.operands.data();
                const Gathering above = own.value_or(Gathering{}),
                                known = gathered_[operand.value].value_or(Gathering{0, 0});
                gathered_[operand.value] = {
                    std::min(known.copies + above.copies * (is_source ? taps_of(step) : 1), most_kernel_nodes),
                    std::max(known.repeats, above.repeats * reads_of_each_sample(plan_, step, operand))};
            }
            kernel.inputs.insert(operand.value);
            choices_above_[operand.value] =
                std::max(choices_above_[operand.value],
                         (value == root ? 0 : choices_above_[value]) + (chooses_by_channel(step) ? 1 : 0));
            kernel.bordered = operand.border != Border::crop && !operand.is_gathered() ? &operand : kernel.bordered;
            windows_above_[operand.value] =
                windows_above_[operand.value] || has_window(step, operand) || (value != root && windows_above_[value]);
        }
    }

    /// Whether a pointwise step makes of its operands' borders the border of its result. The driver then pads those.
    [[nodiscard]] bool passes_border_on(const Step& step, const Operand* window) const {
        const auto* formula = std::get_if<Formula>(&step.kind);
        const auto is_as_large = [&](const Operand& operand) {
            const Shape& shape = plan_[operand.value].shape;
            return operand.y.is_whole || (shape.width == step.shape.width && shape.height == step.shape.height);
        };
        const bool keeps_constant = window == nullptr || window->border != Border::constant ||
                                    (formula == nullptr && is_float(step.shape.type) &&
                                     !is_float(plan_[step.operands.front().value].shape.type) &&
                                     holds(plan_[step.operands.front().value].shape.type, window->border_value));
        return step.is_pointwise() && keeps_constant && std::ranges::all_of(step.operands, is_as_large) &&
               !step.uses_position();
    }

    /// For a step that gathers, or that such a step reads. A CPU gathers only from memory, and tests its addresses
    /// before it does, so none may come from another that is gathered.
    [[nodiscard]] bool suits_gathers(int value) const {
        const Step& step = plan_[value];
        const std::optional<Gathering>& gathering = gathered_[value];
        const auto may_compute = [&](const Reading& each) {
            const Step& reader = plan_[each.reader];
            const bool is_source = reader.gathers() && each.operand == reader.operands.data();
            const bool is_warp = reader.is<Sample>() && std::get<Sample>(reader.kind).is_warp();
            return for_gpu_ ? !each.operand->is_sampled
                            : !is_source && (!reader.gathers() || is_inline_gather(reader) || is_warp);
        };
        // If it were repeated, the gathers that it could take in would each be stored instead.
        const bool ends_gathers = std::ranges::any_of(step.operands, [&](const Operand& operand) {
            return step.is_pointwise() && plan_[operand.value].gathers() && direct_readings_[operand.value].size() == 1;
        });
        if (gathering && gathering->repeats > 2 && ends_gathers) {
            return false;
        }
        return !windows_above_[value] && (!gathering || ((step.is_pointwise() || (for_gpu_ && step.gathers())) &&
                                                         is_worth_repeating(step, gathering->repeats) &&
                                                         std::ranges::all_of(direct_readings_[value], may_compute)));
    }

    [[nodiscard]] bool may_join_kernel(int value) const {
        const Step& step = plan_[value];
        if (step.is_stored_whole || !step.has_kernel() || step.sizing.has_fixed_width || step.is<Reduce>() ||
            step.is<Histogram>() || step.is<Spread>()) {
            return false;
        }
        const int root = made_.homes[direct_readings_[value].front().reader].root;
        const KernelState& kernel = kernels_[root];
        if (((step.gathers() || gathered_[value]) && !suits_gathers(value)) ||
            (chooses_by_channel(step) && choices_above_[value] >= most_choices_in_a_row)) {
            return false;
        }
        const auto takes_it_in = [&](const Reading& each) {
            const Step& reader = plan_[each.reader];
            // These copy their operand once, so they can convert it on the way.
            const bool stages =
                reader.is<Spectral>() || reader.is<ShrinkRows>() || reader.is<WindowSums>() || reader.is<Spread>();
            // The terms of a long sum stay apart from it, so that they can share one kernel.
            const bool is_long_sum = reader.operands.size() > most_fused_operands && !step.is<Convert>();
            const bool is_spread = reader.is<Formula>() && !each.operand->is_pointwise() &&
                                   spread_channel(reader, *each.operand).has_value();
            return !is_long_sum && !is_spread && made_.homes[each.reader].root == root && !each.operand->y.is_whole &&
                   each.operand->z.is_pointwise() &&
                   (shares_tiles(reader) || reader.gathers() || (stages && step.is<Convert>() && is_load_[value]));
        };
        const auto goes_along = [&](const Operand& operand) {
            // The driver cannot join a window that does not slide, or that spans planes, with another on its value.
            const bool is_plain =
                (operand.y.is_whole && step.is_pointwise()) ||
                (operand.x.slides() && operand.y.slides() && operand.z.is_pointwise() && !step.runs_across_planes);
            const bool has_same_border =
                for_gpu_ || kernel.bordered == nullptr || operand.border == Border::crop ||
                (operand.border == kernel.bordered->border && operand.border_value == kernel.bordered->border_value);
            return step.gathers() ||
                   (has_same_border && (is_plain || (kernel.inputs.size() == 1 && !windows_above_[value])));
        };
        const bool is_alone =
            std::ranges::any_of(std::span(plan_.steps).subspan(value, root - value + 1), [&](const Step& each) {
                return each.runs_across_planes && &each != &step &&
                       made_.homes[&each - plan_.steps.data()].root == root;
            });
        // A CPU would compute it again for each window, and for the rows of each strip's margin.
        const bool is_repeated =
            !for_gpu_ && windows_above_[value] && step.is<Formula>() && direct_readings_[value].size() > 1;
        return !is_repeated && kernel.nodes + size_of(value, gathered_[value]) <= most_kernel_nodes &&
               (!is_alone || (step.is_pointwise() && windows_above_[value])) &&
               std::ranges::all_of(direct_readings_[value], takes_it_in) &&
               std::ranges::all_of(step.operands, goes_along) &&
               (for_gpu_ || !windows_above_[value] || passes_border_on(step, kernel.bordered));
    }

    /// A window copies its operand with the border. A pointwise step is best done during that copy, unless its own
    /// operands would have to be stored just for that.
    [[nodiscard]] bool folds_into_window(int value) const {
        const Step& step = plan_[value];
        const auto& [reader, window] = readings_[value].front();
        return step.is_pointwise() && !step.sizing.has_fixed_height && readings_[value].size() == 1 &&
               !window->is_pointwise() && shares_tiles(plan_[reader]) &&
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
               !only_shifts(plan_[each.reader], *each.operand) && shares_tiles(plan_[each.reader]) &&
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
                return later.is_pointwise() || is_inline_gather(later) ||
                       made_.homes[&later - plan_.steps.data()].root != home->root;
            });
        const bool leads_group = home->kind == Home::Kind::inlined && home->host == home->root && is_first_window;
        const bool stays_pointwise = home->kind == Home::Kind::inlined && step.is_pointwise();
        if (!leads_group && !stays_pointwise &&
            (!shares_tiles(step) || group.is_exclusive || group.uses_global_memory)) {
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
            if (home.root != root || (value != root && gathered_[value])) {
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
    /// By root.
    std::vector<KernelState> kernels_;
    /// By value: within the kernel of its readers, a window reads it or something that is made from it.
    std::vector<bool> windows_above_;
    /// By value, for the kernel of its readers.
    std::vector<std::optional<Gathering>> gathered_;
    /// By value: how many formulas with a result for each channel stand in a row between it and its kernel's result.
    std::vector<int> choices_above_;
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
