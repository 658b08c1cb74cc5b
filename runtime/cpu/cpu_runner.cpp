// Runs a plan in tiles. All the calls of a tile run back to back, so that what they hand on stays in the cache, and
// threads take a tile each. A few values are kept for the whole request instead, and are made first, in tiles of their
// own: those that a step needs all of, and those whose margins would swamp any tile, such as the coarse rows of a wide
// blur and the estimates of a deconvolution.
#include "cpu/cpu_runner.h"

#include <algorithm>
#include <cmath>

#include "core/threads.h"
#include "cpu/bordered_call.h"
#include "cpu/hysteresis.h"
#include "halation/error.h"

namespace halation {
namespace {

struct TileSize {
    int width, height;
};

/// A value that is made in tiles, with the calls that a tile of it takes.
struct Pass {
    int value = 0;
    std::vector<int> calls;
    /// By how many pixels a tile's inputs are larger than the tile.
    TileSize margin = {0, 0};
    /// Tiles start at multiples of this many rows.
    int row_group = least_call_rows;
    /// Input samples for each sample of the value, beyond the margins.
    double breadth = 1;
    bool needs_whole_rows = false;
    /// The most pixels of another value that stand for one of this, where a tile holds that value or resizes it.
    std::optional<Scale> resizing = {};
    /// The kept values that it reads.
    std::vector<int> reads = {};
};

class CpuRunner final : public Runner {
public:
    CpuRunner(const Plan& plan, Backend backend, int threads)
        : calls_(calls_for(plan, backend)),
          plan_(calls_.plan),
          backend_(backend),
          threads_(threads),
          is_kept_(plan_.size()) {
        for (const Call& call : calls_.calls) {
            bound_.push_back(call.prebuilt != nullptr ? std::optional(BorderedCall(plan_, call)) : std::nullopt);
            const Step& step = plan_[call.last];
            is_kept_[call.last] = step.is_stored_whole || step.sizing.row_divisor > 1 || step.is<Hysteresis>() ||
                                  call.last == plan_.size() - 1;
            for (const Operand& operand : bound_.back() ? bound_.back()->operands() : step.operands) {
                is_kept_[operand.value] = is_kept_[operand.value] || operand.needs_all_rows();
            }
        }
        for (const Call& call : calls_.calls) {
            if (is_kept_[call.last]) {
                for (const int read : passes_.emplace_back(pass_for(call.last)).reads) {
                    last_passes_[read] = call.last;
                }
            }
        }
    }

    [[nodiscard]] Report run(std::span<const Band> inputs, ImageView output, int output_top) const override {
        std::vector<Storage> values(plan_.size());
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            const auto& [rows, top] = inputs[index];
            values[index] = {
                const_cast<void*>(rows.data), 0, rows.row_stride, {{0, rows.shape.width}, {top, rows.shape.height}}};
        }
        values.back() = {
            output.data, 0, output.row_stride, {{0, output.shape.width}, {output_top, output.shape.height}}};
        const std::vector<Region> needed = plan_.rows_needed(values.back().region.y);
        std::vector<OwnedStorage> owned(plan_.size());
        Report report{.backend = backend_};
        for (const Pass& pass : passes_) {
            // Hysteresis works in place, so the last step's memory can serve for its operand too.
            const Step& step = plan_[pass.value];
            if (step.is<Hysteresis>()) {
                values[pass.value] = values[step.operands.front().value];
                join_edges(values[pass.value], threads_for(pass, needed[pass.value]));
                continue;
            }
            if (plan_.steps.back().is<Hysteresis>() && plan_.steps.back().operands.front().value == pass.value) {
                values[pass.value] = values.back();
            } else if (values[pass.value].host == nullptr) {
                owned[pass.value] = OwnedStorage(step.shape, needed[pass.value]);
                values[pass.value] = owned[pass.value].storage();
            }
            report.threads = std::max(report.threads, run_pass(pass, values));
            for (const int read : pass.reads) {
                if (last_passes_[read] == pass.value && plan_[read].is_stored_whole) {
                    owned[read] = {};
                }
            }
        }
        return report;
    }

    [[nodiscard]] Report run(std::span<const DeviceImage* const> /*inputs*/, DeviceImage& /*output*/) const override {
        throw Error(Error::Kind::usage, "device images need a filter whose backend is opencl");
    }

    [[nodiscard]] std::string describe() const override { return calls_.describe(); }

private:
    [[nodiscard]] Pass pass_for(int value) const {
        Pass pass{.value = value, .calls = {}};
        // For each value that a tile reaches, the margin that it has there. It is negative for the others.
        std::vector<TileSize> margins(plan_.size(), {-1, -1});
        margins[value] = {0, 0};
        const std::vector<Scale> scales = plan_.scales(value);
        for (int index = static_cast<int>(bound_.size()); index-- > 0;) {
            const int made = calls_.calls[index].last;
            if (margins[made].width < 0 || (made != value && is_kept_[made]) || !bound_[index]) {
                continue;
            }
            pass.calls.insert(pass.calls.begin(), index);
            for (const Operand& operand : bound_[index]->operands()) {
                const Reach& y = operand.y;
                TileSize& margin = margins[operand.value];
                const Scale scale = scales[operand.value];
                const int rows = y.is_scaled ? y.size - 1 : (y.size - y.stride) / (y.group == y.stride ? 1 : y.stride);
                margin = {
                    std::max(margin.width, margins[made].width + static_cast<int>((operand.x.size - 1) / scale.x)),
                    std::max(margin.height, margins[made].height + static_cast<int>(rows / scale.y))};
                if (is_kept_[operand.value]) {
                    pass.reads.push_back(operand.value);
                }
                if (y.is_scaled) {
                    const Scale most = pass.resizing.value_or(Scale{});
                    const Scale held = is_kept_[operand.value] || plan_[operand.value].is<Input>() ? most : scale;
                    pass.resizing = {std::max(most.x, held.x), std::max(most.y, held.y)};
                }
                pass.margin = {std::max(pass.margin.width, margin.width), std::max(pass.margin.height, margin.height)};
                pass.row_group = std::max(pass.row_group, y.rows_at_once());
                pass.breadth = std::max(pass.breadth, 1.0 * y.stride / y.group * plan_[operand.value].shape.width /
                                                          plan_[made].shape.width);
                pass.needs_whole_rows = pass.needs_whole_rows || plan_[made].sizing.has_fixed_width;
            }
        }
        if (pass.needs_whole_rows) {
            // Each row of a statistic stands for a group of the image's rows, in which the margins were counted.
            pass.row_group = 1;
            pass.margin.height /= plan_[value].sizing.row_divisor;
        }
        return pass;
    }

    [[nodiscard]] int threads_for(const Pass& pass, const Region& region) const {
        const double samples = 1.0 * region.x.count * region.y.count * plan_[pass.value].shape.channels * pass.breadth;
        const double worthwhile =
            1 + samples * (1 + std::max(pass.margin.width, pass.margin.height) / 6.0) / samples_worth_a_thread;
        return worthwhile < 2
                   ? 1
                   : static_cast<int>(std::min<double>(worthwhile, threads_ > 0 ? threads_ : usable_processors()));
    }

    /// Large beside its margins, small enough for the cache if it has several calls, and several to a thread.
    [[nodiscard]] TileSize tile_size(const Pass& pass, const Region& region, int threads) const {
        const int channels = plan_[pass.value].shape.channels;
        const bool is_chain = pass.calls.size() > 1;
        const bool has_groups = pass.row_group > least_call_rows;
        const auto grouped = [&](int rows) { return divide_up(rows, pass.row_group) * pass.row_group; };
        const auto evenly = [](int length, int most) { return divide_up(length, divide_up(length, most)); };
        const int usual_rows = static_cast<int>(std::ceil((is_chain ? 32 : 64) / pass.breadth));
        TileSize size{
            pass.needs_whole_rows || !(is_chain || has_groups)
                ? region.x.count
                : evenly(region.x.count, std::max({2048 / channels, least_call_samples, 16 * pass.margin.width})),
            has_groups ? pass.row_group
                       : grouped(evenly(region.y.count, std::max(usual_rows, 8 * pass.margin.height)))};
        if (pass.resizing && !has_groups && !pass.needs_whole_rows) {
            // A resize makes whole groups of rows, and works out its weights for each call.
            const auto shrunk = [](int length, double scale) { return static_cast<int>(length / scale); };
            size = {evenly(region.x.count, std::max({shrunk(8192 / channels, pass.resizing->x), least_call_samples,
                                                     8 * pass.margin.width})),
                    divide_up(std::max({1, shrunk(128, pass.resizing->y), 4 * pass.margin.height}), Resample::rows) *
                        Resample::rows};
        }
        while (threads > 1 &&
               divide_up(region.x.count, size.width) * divide_up(region.y.count, size.height) < 4 * threads) {
            const bool can_narrow =
                !pass.needs_whole_rows && size.width >= std::max(4 * least_call_samples, 2 * pass.margin.width);
            const bool can_lower = size.height >= std::max(2 * pass.row_group, pass.margin.height);
            if (can_lower &&
                (!can_narrow || size.height * (pass.margin.width + 32.0) >= size.width * (pass.margin.height + 0.5))) {
                size.height = grouped(size.height / 2);
            } else if (can_narrow) {
                size.width = divide_up(size.width, 2);
            } else {
                break;
            }
        }
        return size;
    }

    /// Returns the threads that it used.
    int run_pass(const Pass& pass, const std::vector<Storage>& kept) const {
        const Region region = kept[pass.value].region;
        const int threads = threads_for(pass, region);
        const TileSize size = tile_size(pass, region, threads);
        // Tiles lie at multiples of their height where a step's groups do.
        const int top = region.y.first - (pass.row_group > least_call_rows ? region.y.first % size.height : 0);
        const int across = divide_up(region.x.count, size.width);
        parallel_for(across * divide_up(region.y.end() - top, size.height), threads, [&](int index) {
            const int x = region.x.first + index % across * size.width;
            const int y = top + index / across * size.height;
            const int first_row = std::max(y, region.y.first);
            run_tile(pass, kept,
                     {{x, std::min(size.width, region.x.end() - x)},
                      {first_row, std::min(y + size.height, region.y.end()) - first_row}});
        });
        return threads;
    }

    void run_tile(const Pass& pass, std::vector<Storage> values, const Region& tile) const {
        const std::vector<Region> needed = plan_.regions_needed(pass.value, tile, is_kept_);
        std::vector<OwnedStorage> owned(pass.value);
        values[pass.value] = part_of(values[pass.value], plan_[pass.value].shape, tile);
        for (const int index : pass.calls) {
            const int made = calls_.calls[index].last;
            if (made != pass.value) {
                owned[made] = OwnedStorage(plan_[made].shape, needed[made]);
                values[made] = owned[made].storage();
            }
            if (const std::optional<BorderedCall>& call = bound_[index]) {
                call->run(values, values[made]);
                for (const Operand& operand : call->operands()) {
                    if (last_readers_[operand.value] <= made) {
                        owned[operand.value] = {};
                    }
                }
            }
        }
    }

    Calls calls_;
    const Plan& plan_;
    Backend backend_;
    int threads_;
    std::vector<bool> is_kept_;
    std::vector<int> last_readers_ = plan_.last_readers();
    /// For each kept value, the value of the last pass that reads it.
    std::vector<int> last_passes_ = std::vector<int>(plan_.size());
    std::vector<std::optional<BorderedCall>> bound_;
    std::vector<Pass> passes_;
};

}  // namespace

void join_edges(const Storage& edges, int threads) {
    const int height = edges.region.y.count;
    const halation_edges whole{static_cast<std::uint8_t*>(edges.host), edges.row_stride, edges.region.x.count, height};
    const int band_rows = threads == 1 ? height : std::max(64, divide_up(height, 4 * threads));
    const auto band = [&](int index) {
        return halation_edges{whole.top + whole.stride * index * band_rows, whole.stride, whole.width,
                              std::min(band_rows, height - index * band_rows)};
    };
    const auto join = [](const halation_edges& within, int first, int end) {
        if (halation_join_edges(within, first, end) != 0) {
            throw Error(Error::Kind::data, "out of memory while joining edges");
        }
    };
    const int bands = divide_up(height, band_rows);
    parallel_for(bands, threads, [&](int index) { join(band(index), 0, band(index).height); });
    // Only at a seam can a weak edge still touch a strong one.
    for (int seam = band_rows; seam < height; seam += band_rows) {
        join(whole, seam - 1, seam + 1);
    }
    parallel_for(bands, threads, [&](int index) { halation_keep_strong_edges(band(index)); });
}

std::unique_ptr<Runner> make_cpu_runner(const Plan& plan, Backend backend, int threads) {
    return std::make_unique<CpuRunner>(plan, backend, threads);
}

}  // namespace halation
