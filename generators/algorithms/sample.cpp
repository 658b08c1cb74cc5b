// Reads an image at computed addresses.
//
// Where all the lanes of a CPU's vector read inside, each lane loads its neighbouring samples at once, and no border is
// applied. Pixels of many channels are vectors by themselves. Whatever the address, a load stays within its buffer.
#include "algorithms/algorithms.h"
#include "parts/border.h"
#include "parts/rows.h"

namespace halation::generators {
namespace {

/// The taps of one axis: `count` neighbours from `first` on. `fraction` counts from the last one before the address.
struct Axis {
    Expr first;
    int count = 1;
    Expr fraction = {};
};

Expr number_like(const Expr& value, double number) {
    return Internal::make_const(value.type(), number);
}

/// NaN is taken for the lowest address.
Axis axis_at(const Site& site, const Expr& address, int taps) {
    if (!address.type().is_float()) {
        return {i32(address)};
    }
    const Expr bounded = ieee::minimum(ieee::maximum(address, number_like(address, -Sample::farthest)),
                                       number_like(address, Sample::farthest));
    const Expr below = ieee::floor(site, bounded), fraction = ieee::subtract(bounded, below);
    return taps == 1 ? Axis{i32(below) + select(ieee::less(fraction, number_like(address, 0.5)), 0, 1)}
                     : Axis{i32(below) + 1 - taps / 2, taps, fraction};
}

/// Both taps are channels, unless there is only one.
Axis channels_at(const Site& site, const Expr& address, const Expr& channels) {
    const Expr real = cast(site.type(), address), zero = number_like(real, 0);
    const Expr bounded = ieee::minimum(ieee::maximum(real, zero), cast(site.type(), channels - 1));
    const Expr first = min(i32(bounded), max(channels - 2, 0));
    return {first, 2, ieee::subtract(bounded, cast(site.type(), first))};
}

class Interpolation {
public:
    explicit Interpolation(const Site& site) : site_(site), is_finite_(!site.source().samples.type().is_float()) {}

    /// Equal samples give that sample, and one that has no weight passes no NaN on.
    [[nodiscard]] Expr along(const Axis& axis, const std::function<Expr(int)>& tap, bool is_first = false) const {
        if (axis.count == 1) {
            return tap(0);
        }
        // Prebuilt kernels give the same bits on every backend, so they round each product.
        if (is_first && is_finite_ && axis.count == 2 && site_.binding.is_generated()) {
            return ieee::add_product(site_, tap(0), axis.fraction, ieee::subtract(tap(1), tap(0)));
        }
        const Expr &t = axis.fraction, centre = tap(axis.count / 2 - 1);
        const Expr between = axis.count == 2 ? linear(centre, tap(1), t) : cubic({tap(0), centre, tap(2), tap(3)}, t);
        return is_finite_ ? between : opaque_select(ieee::equal(t, number_like(t, 0)), centre, between);
    }
    /// The fraction may be 1 here.
    [[nodiscard]] Expr of_channels(const Axis& axis, const std::function<Expr(int)>& tap) const {
        const Expr between = along(axis, tap);
        return axis.count == 1
                   ? between
                   : opaque_select(ieee::equal(axis.fraction, number_like(axis.fraction, 1)), tap(1), between);
    }

private:
    [[nodiscard]] Expr times(const Expr& a, const Expr& b) const { return ieee::multiply(site_, a, b); }

    /// Beside an infinity the result is that infinity, as it is for a sum of weights.
    [[nodiscard]] Expr linear(const Expr& a, const Expr& b, const Expr& t) const {
        const Expr step = ieee::subtract(b, a), between = ieee::add(a, times(t, step));
        return is_finite_ ? between : opaque_select(ieee::is_finite(step), between, ieee::add(a, b));
    }

    /// Keys' kernel with a = -0.5.
    [[nodiscard]] Expr cubic(const std::array<Expr, 4>& samples, const Expr& t) const {
        const auto number = [&](double value) { return number_like(t, value); };
        const auto rise = [&](int tap) { return ieee::subtract(samples.at(tap), samples[1]); };
        const Expr rest = ieee::subtract(number(1), t), outer = times(times(t, rest), number(-0.5));
        const Expr near = times(t, ieee::add(times(t, ieee::subtract(number(2), times(t, number(1.5)))), number(0.5)));
        return ieee::add(samples[1], ieee::add(times(near, rise(2)),
                                               times(outer, ieee::add(times(rest, rise(0)), times(t, rise(3))))));
    }

    const Site& site_;
    bool is_finite_;
};

/// Replaces calls by what they stand for. All the Funcs must be pure.
class Inliner : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Internal::Call* call) override {
        if (call->call_type != Internal::Call::Halide) {
            return IRMutator::visit(call);
        }
        const Internal::Function called(call->func);
        std::map<std::string, Expr> place;
        for (std::size_t axis = 0; axis < call->args.size(); ++axis) {
            place[called.args()[axis]] = call->args[axis];
        }
        return mutate(Internal::substitute(place, called.values().front()));
    }
};

/// A channel that is only known when it runs, of a pixel that may be computed in place. The definitions take their
/// sample's index apart again by dividing, which Halide can undo only while it sees all of them and the channel's
/// range.
Expr channel_of_pixel(const OperandFunc& source, const Expr& pixel, const Expr& channel, const Expr& row) {
    const std::optional<std::int64_t> channels = Internal::as_const_int(source.channels);
    if (!channels || *channels == 1 || source.buffer.defined()) {
        return source.within(pixel * source.channels + unsafe_promise_clamped(channel, 0, source.channels - 1), row);
    }
    const std::string own = Internal::unique_name("channel");
    Internal::Scope<Internal::Interval> ranges;
    ranges.push(own, {0, static_cast<int>(*channels) - 1});
    const Expr sample = source.within(pixel * source.channels + Internal::Variable::make(Int(32), own), row);
    return Internal::Let::make(own, unsafe_promise_clamped(channel, 0, source.channels - 1),
                               Internal::simplify(Inliner().mutate(sample), true, ranges));
}

/// Where one result is read.
struct Address {
    Axis x, y, c;
    Expr is_nan = Internal::const_false();
};

class Sampler {
public:
    Sampler(const Site& site, const Sample& step)
        : site_(site),
          step_(step),
          source_(site.source()),
          border_(site.binding, site.step.operands.front()),
          channels_(step.has_channels || step.is_general ? source_.channels : 1),
          interpolation_(site) {}

    /// For a sample of the result, which is `channel` of `pixel`.
    [[nodiscard]] Address address_of(const Expr& sample, const Expr& pixel, const Expr& channel) const {
        Address at{{pixel}, {step_.has_x ? site_.integer(step_.row) : site_.y}, {step_.has_channels ? channel : 0}};
        std::size_t operand = 1;
        const auto next = [&] {
            const OperandFunc& image = site_.sources.at(operand++);
            Expr value =
                image.samples(step_.is_by_pixel() || Internal::is_const_one(image.channels) ? pixel : sample, site_.y);
            at.is_nan = value.type().is_float() && !step_.stays_inside ? at.is_nan || ieee::is_nan(value) : at.is_nan;
            return value;
        };
        at.x = step_.has_x ? axis_at(site_, next(), step_.taps) : at.x;
        at.y = step_.has_y ? axis_at(site_, next(), step_.taps) : at.y;
        at.c = step_.has_c ? channels_at(site_, next(), channels_) : at.c;
        return at;
    }

    [[nodiscard]] Expr anywhere(const Address& at) const {
        const bool has_border = step_.is_general || (step_.has_x && !step_.stays_inside);
        const auto read = [&](int column_tap, int row_tap, int channel_tap) {
            const Expr column = at.x.first + column_tap, row = at.y.first + row_tap, channel = at.c.first + channel_tap;
            if (!has_border) {
                return cast(site_.type(), channel_of_pixel(source_, column, channel, row));
            }
            const Expr sample = source_.within(held_column(column) * channels_ + channel, held_row(row));
            return select(border_.is_blank(column, source_.width) || border_.is_blank(row, source_.height),
                          border_.blank(site_.type()), cast(site_.type(), sample));
        };
        return unless_nan(at, interpolated(at, read));
    }

    /// The same, and faster where a CPU's whole vector reads inside.
    [[nodiscard]] Expr in_vectors(const Address& at, std::optional<int> channel) const {
        const Expr inside = by_runs(at, offset_of(at), channel);
        if (!step_.has_x || step_.stays_inside) {
            return unless_nan(at, inside);
        }
        return select(in_all_lanes(is_inside(at)), step_.has_c ? unless_nan(at, inside) : inside, anywhere(at));
    }

    /// For a warp: a pixel's offset in the source, and its fractions. A processor overlaps only the vectors of a short
    /// loop, so these are worked out for a whole row beforehand. A pixel that lies wholly on a constant border reads
    /// the first one in memory, and is marked by a negative fraction.
    [[nodiscard]] Tuple shortcut_for(const Address& at) const {
        const Halide::Internal::Dimension columns = source_.buffer.dim(0);
        const Expr may_skip =
            border_.is(Border::constant) &&
            is_inside({{columns.min() / channels_, at.x.count}, {source_.buffer.dim(1).min(), at.y.count}, {}});
        const auto misses = [&](const Axis& axis, const Expr& size) {
            return u32(axis.first + axis.count - 1) > select(may_skip, u32(size + axis.count - 2), UInt(32).max());
        };
        const Expr is_blank =
            border_.is(Border::constant) && !at.is_nan && (misses(at.x, source_.width) || misses(at.y, source_.height));
        const auto fraction = [&](const Axis& axis) { return axis.count > 1 ? axis.fraction : Expr(0.0F); };
        return {select(is_inside(at), offset_of(at), is_blank, columns.min(), Int(32).min()),
                opaque_select(is_blank, number_like(fraction(at.x), -1), fraction(at.x)), fraction(at.y)};
    }
    [[nodiscard]] Expr by_shortcut(const FuncRef& shortcut, const Address& at, std::optional<int> channel) const {
        const Expr offset = shortcut[0], across = shortcut[1];
        const Expr inside = by_runs({{0, at.x.count, across}, {0, at.y.count, shortcut[2]}, at.c}, offset, channel);
        const Expr is_blank = border_.is(Border::constant) && ieee::less(across, number_like(across, 0));
        return select(in_all_lanes(offset != Int(32).min()), select(is_blank, border_.blank(site_.type()), inside),
                      anywhere(at));
    }

    /// A pixel is a vector, and what its channels share is worked out for a whole row beforehand.
    [[nodiscard]] StepFuncs by_wide_pixels() const {
        const Var &x = site_.x, &y = site_.y;
        const Address at = address_of(x, x, 0);
        std::vector<Expr> shared;
        const auto share = [&](const Expr& value) {
            shared.push_back(value);
            return static_cast<int>(shared.size()) - 1;
        };
        // A tap on a constant border is marked by a column or a row of -1.
        const auto share_taps = [&](const Axis& axis, bool is_x) {
            const int first = share(axis.count > 1 ? axis.fraction : 0);
            for (int tap = 0; tap < axis.count; ++tap) {
                const Expr place = axis.first + tap;
                share(step_.stays_inside ? place
                                         : select(border_.is_blank(place, is_x ? source_.width : source_.height), -1,
                                                  is_x ? held_column(place) : held_row(place)));
            }
            return first;
        };
        const int across = share_taps(at.x, true), down = share_taps(at.y, false), is_nan = share(at.is_nan);
        Func taps("taps");
        taps(x, y) = Tuple(shared);

        WrittenRow row(site_, "row");
        row.write_pixels(
            site_.columns(), channels_, 1, true, 1, [&](const Expr& pixel, const Expr& channel, const Expr&) {
                const FuncRef own = taps(pixel, y);
                const Address whole{{0, at.x.count, own[across]}, {0, at.y.count, own[down]}, {0}, own[is_nan]};
                const auto read = [&](int column_tap, int row_tap, int /*channel_tap*/) {
                    const Expr column = own[across + 1 + column_tap], line = own[down + 1 + row_tap];
                    if (step_.stays_inside) {
                        return cast(site_.type(), source_.within(column * channels_ + channel, line));
                    }
                    const Expr first = max(column * channels_, source_.buffer.dim(0).min());
                    return select(
                        border_.is(Border::constant) && min(column, line) < 0, border_.blank(site_.type()),
                        cast(site_.type(), source_.within(first + channel, max(line, source_.buffer.dim(1).min()))));
                };
                return unless_nan(whole, interpolated(whole, read));
            });
        return {named(site_, "sampled", row(x)),
                {.block_samples = 2 * site_.lanes(Float(32))},
                [row, taps, is_stored = !step_.stays_inside](const Loops& loops) mutable {
                    row.schedule(loops);
                    if (is_stored) {
                        taps.compute_at(loops.strip).hoist_storage(loops.tile).never_partition_all();
                        taps.vectorize(loops.x, loops.lanes(Float(32)), Loops::tail);
                    }
                }};
    }

    /// Learns when it runs which addresses it has.
    [[nodiscard]] StepFuncs in_general() const {
        const Var &x = site_.x, &y = site_.y;
        const Expr results = site_.integer(step_.channels), pixel = quotient(site_, x, results),
                   own = x - pixel * results;
        const auto has = [&](const bool& member) { return site_.number(member, Int(32)) != 0; };
        const auto address = [&](int operand, const bool& is_given, const Expr& otherwise) {
            const OperandFunc& image = site_.sources.at(operand);
            return select(has(is_given), image.within(select(image.channels > 1, x, pixel), y),
                          cast(site_.type(), otherwise));
        };
        const Expr column = address(1, step_.has_x, pixel + site_.first_column());
        const Expr row = address(2, step_.has_y, select(has(step_.has_x), site_.integer(step_.row), y));
        const Expr channel = address(3, step_.has_c, own);
        const Axis channels = channels_at(site_, channel, channels_);
        const RDom second(0, select(has(step_.has_c), 2, 1), "second");
        const Expr picked = min(select(has(step_.has_c), channels.first + second, own), channels_ - 1);
        const Expr value = anywhere({axis_at(site_, column, step_.taps),
                                     axis_at(site_, row, step_.taps),
                                     {picked},
                                     ieee::is_nan(column) || ieee::is_nan(row) || ieee::is_nan(channel)});
        Func mixed("mixed");
        mixed(x, y) = cast(site_.type(), 0);
        const auto tap = [&](int index) { return index == 0 ? Expr(mixed(x, y)) : value; };
        mixed(x, y) = opaque_select(second == 0, value, interpolation_.of_channels(channels, tap));
        return {named(site_, "sampled", mixed(x, y)),
                {.block_samples = site_.lanes(Float(64))},
                [mixed](const Loops& loops) { loops.keep_in_registers(mixed, false); }};
    }

private:
    /// What all lanes have in common stays out of their offsets.
    [[nodiscard]] Expr offset_of(const Address& at) const {
        const Halide::Internal::Dimension rows = source_.buffer.dim(1);
        return at.x.first * channels_ + (step_.has_y ? (at.y.first - rows.min()) * rows.stride() : 0);
    }

    /// The samples of a row that a lane loads. Where its address is tested, 6 bytes are faster as 8.
    [[nodiscard]] int run_length() const {
        const int samples = step_.taps * (step_.has_channels ? step_.channels : 1);
        return step_.is_warp() && step_.is_by_pixel() && samples == 6 && source_.samples.type().bytes() == 1 ? 8
                                                                                                             : samples;
    }

    [[nodiscard]] Expr is_inside(const Address& at) const {
        const Halide::Internal::Dimension columns = source_.buffer.dim(0), rows = source_.buffer.dim(1);
        const auto holds = [](const Expr& own, int taps, const Expr& first, const Expr& count) {
            return u32(own - first) < u32(max(count - taps + 1, 0));
        };
        const int pixels = halation::divide_up(run_length(), step_.has_channels ? step_.channels : 1);
        const Expr has_short_offsets = (i64(abs(rows.stride())) + columns.extent()) * rows.extent() < Int(32).max();
        return holds(at.x.first, pixels, columns.min() / channels_, columns.extent() / channels_) &&
               holds(at.y.first, at.y.count, rows.min(), select(has_short_offsets, rows.extent(), 0));
    }

    /// For taps that are all in memory.
    [[nodiscard]] Expr by_runs(const Address& at, const Expr& offset, std::optional<int> channel) const {
        const Halide::Internal::Dimension columns = source_.buffer.dim(0), rows = source_.buffer.dim(1);
        const auto read = [&](int column_tap, int row_tap, int channel_tap) {
            const Expr start =
                i64(step_.has_y ? Expr(row_tap) : at.y.first - rows.min()) * rows.stride() - columns.min();
            const auto run = [&](const Expr& further, const Expr& first, int count, int which) {
                return cast(site_.type(), sample_of_run(source_.buffer, source_.input, start + further,
                                                        Internal::simplify(offset + first), count, which));
            };
            if (step_.has_c || !channel) {
                return run(column_tap * channels_, at.c.first, at.c.count, channel_tap);
            }
            const int count = step_.has_channels ? step_.channels : 1;
            return run(0, 0, step_.has_x ? run_length() : count, column_tap * count + *channel);
        };
        Expr value = interpolated(at, read);
        if (channel.value_or(0) != 0) {
            return value;
        }
        // A table is in the cache, and it is the addresses that come from memory.
        constexpr int samples_ahead = 1024;
        const OperandFunc& addresses = site_.sources.at(1);
        return step_.has_y ? prefetching_around(value, source_.buffer, source_.input, offset - columns.min())
               : addresses.buffer.defined() && !step_.is_by_pixel()
                   ? prefetching_output(prefetching(value, addresses.within(site_.x + samples_ahead, site_.y)), true)
                   : value;
    }

    [[nodiscard]] Expr interpolated(const Address& at, const std::function<Expr(int, int, int)>& read) const {
        return interpolation_.of_channels(at.c, [&](int channel) {
            return interpolation_.along(at.y, [&](int row) {
                return interpolation_.along(
                    at.x, [&](int column) { return read(column, row, channel); }, true);
            });
        });
    }

    [[nodiscard]] Expr unless_nan(const Address& at, const Expr& value) const {
        return site_.type().is_float() ? opaque_select(at.is_nan, number_like(value, NAN), value) : value;
    }

    /// Only what lies near a tile may be in memory. A NaN address, whose result is not used, can lead elsewhere.
    [[nodiscard]] Expr held_column(const Expr& column) const {
        const Expr pixel = border_.pixel_for(site_, column, source_.width);
        const Halide::Internal::Dimension held = source_.buffer.dim(0);
        return site_.is_gpu() ? pixel : clamp(pixel, held.min() / channels_, held.max() / channels_);
    }
    [[nodiscard]] Expr held_row(const Expr& row) const {
        const Halide::Internal::Dimension held = source_.buffer.dim(1);
        return clamp(border_.pixel_for(site_, row, source_.height), held.min(), held.max());
    }

    const Site& site_;
    const Sample& step_;
    const OperandFunc& source_;
    BorderRule border_;
    /// Of the source.
    Expr channels_;
    Interpolation interpolation_;
};

}  // namespace

StepFuncs define(const Site& site, const Sample& step) {
    const Sampler sampler(site, step);
    if (step.is_general || (step.is_wide() && !site.is_gpu())) {
        return step.is_general ? sampler.in_general() : sampler.by_wide_pixels();
    }
    const int channels = site.binding.has_fixed_channels() ? step.channels : 1;
    const bool is_by_pixel = step.is_by_pixel() && channels <= Sample::least_wide_channels;
    const bool has_shortcuts = step.is_warp() && !site.is_gpu();
    Func shortcuts("shortcuts");
    if (has_shortcuts) {
        shortcuts(site.x, site.y) =
            sampler.shortcut_for(sampler.address_of(site.x, is_by_pixel ? site.x : site.x / channels, 0));
    }
    const auto sample_for = [&](const Expr& channel, std::optional<int> known) {
        const Address at = sampler.address_of(site.x, site.x / channels, channel);
        known = step.has_channels ? known : 0;
        return site.is_gpu() ? sampler.anywhere(at)
               : has_shortcuts
                   ? sampler.by_shortcut(shortcuts(is_by_pixel ? site.x / channels : site.x, site.y), at, known)
                   : sampler.in_vectors(at, known);
    };
    std::vector<Expr> samples;
    for (int channel = 0; is_by_pixel && channel < channels; ++channel) {
        samples.push_back(sample_for(channel, channel));
    }
    return {
        .result = named(site, "sampled",
                        is_by_pixel ? mux(site.x % channels, samples) : sample_for(site.x % channels, std::nullopt)),
        .schedule =
            [=](const Loops& loops) mutable {
                if (has_shortcuts) {
                    shortcuts.compute_at(loops.strip).hoist_storage(loops.tile).never_partition_all();
                    shortcuts.vectorize(loops.x, loops.lanes(Float(32)), Loops::tail);
                }
            },
        .pixel_samples = is_by_pixel ? channels : 1};
}

}  // namespace halation::generators
