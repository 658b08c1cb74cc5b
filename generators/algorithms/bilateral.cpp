// The bilateral filter, summed directly. The colours are first pulled apart, so that each lane of a vector is a whole
// pixel. The two Gaussians are one power of 2, and what is summed are the differences from the centre, which keeps a
// flat image flat however many cells there are.
#include <numbers>

#include "algorithms/algorithms.h"

namespace halation::generators {
namespace {

/// For an exponent of 0 or less, to about 3e-6. Weights that no longer count are 0, since tiny floats are slow. NaN
/// stays NaN, as it does in `exp`.
Expr power_of_two(const Site& site, const Expr& exponent) {
    if (site.is_gpu()) {
        return Internal::Call::make(exponent.type(), "exp2", {exponent}, Internal::Call::PureExtern);
    }
    if (exponent.type().bits() == 64) {
        return exp(exponent * Internal::make_const(exponent.type(), std::numbers::ln2));
    }
    // Adding this leaves the nearest whole number in the low bits, with the bias of a float's exponent.
    constexpr float rounder = 0x1.8p23F + 127;
    // The power of -127 has an exponent field of 0, and so is 0.
    const Expr kept = select(ieee::less(exponent, -60.0F), -127.0F, exponent);
    const Expr raised = ieee::add(kept, rounder);
    const Expr fraction = ieee::subtract(kept, ieee::subtract(raised, rounder));
    const Expr series = polynomial(fraction, {0.00957009667F, 0.0559178599F, 0.240247450F, 0.693121815F, 0.999999261F});
    return ieee::multiply(site, series, reinterpret<float>(reinterpret<uint32_t>(raised) << 23));
}

struct Schedule {
    OperandFunc source;
    Func staged, planes, distances, weights, sums, means, joined;
    Var channel;
    RDom cell;
    Expr channels;
    /// The pixels that a CPU makes at once.
    int lanes;

    [[nodiscard]] bool has_fixed_channels() const { return !distances.defined(); }

    void for_gpu(Loops loops) {
        if (has_fixed_channels()) {
            loops.stage_always(staged, source);
            loops.block_samples = 1;
            loops.keep_in_registers(sums);
            weights.compute_at(sums, loops.x);
            return;
        }
        means.bound(channel, 0, channels).reorder(channel, loops.x);
        loops.launch_over(planes.compute_root().reorder(channel, loops.x), loops.y);
        loops.launch_over(means.compute_root(), loops.y);
        sums.compute_at(means, channel);
        distances.compute_at(sums, cell);
    }

    void for_cpu(const Loops& loops) {
        const Var &x = loops.x, lane("lane"), sample("sample");
        planes.compute_at(loops.tile).bound(channel, 0, channels).never_partition(loops.y);
        planes.split(x, x, lane, loops.lanes(planes.type()), loops.tail).vectorize(lane);
        means.compute_at(loops.strip).hoist_storage(loops.tile).bound(channel, 0, channels).never_partition_all();
        means.split(x, x, lane, lanes, TailStrategy::RoundUp).reorder(lane, channel, x);
        // A weight is a long chain of operations, which only several vectors side by side keep the processor busy with.
        weights.compute_at(means, x).hoist_storage(loops.tile).bound_extent(x, lanes).vectorize(x);
        if (!has_fixed_channels()) {
            means.vectorize(lane);
            sums.compute_at(means, channel).vectorize(x).update().vectorize(x);
            distances.compute_at(weights, x).vectorize(x).update().vectorize(x);
            return;
        }
        // With the channels unrolled, pulling them apart and joining them are shuffles.
        const auto count = static_cast<int>(Internal::as_const_int(channels).value());
        planes.reorder(lane, channel, x).unroll(channel);
        const Var part("part");
        const int summed = count == 1 || loops.has_32_registers() ? lanes : lanes / 2;
        means.split(lane, part, lane, summed).reorder(lane, channel, part, x).vectorize(lane).unroll(channel);
        sums.compute_at(means, part).vectorize(x).update().vectorize(x);
        joined.compute_at(loops.strip).hoist_storage(loops.tile).align_bounds(x, count).never_partition_all();
        joined.split(x, x, sample, count, TailStrategy::RoundUp)
            .unroll(sample)
            .vectorize(x, loops.lanes(joined.type()), TailStrategy::RoundUp);
    }
};

class BilateralSums {
public:
    BilateralSums(const Site& site, const Bilateral& step)
        : site_(site),
          step_(step),
          channels_(step.fixed_colours == 0 ? site.source().channels : step.fixed_colours + (step.weighs ? 1 : 0)),
          cell_(0, site.integer(step.cell_count), "cell"),
          staged_(staged_as(site, site.source(), site.type())) {
        planes_(site.x, channel_, site.y) = staged_(site.x * channels_ + channel_, site.y);
    }

    StepFuncs definition() {
        step_.fixed_colours == 0 ? define_for_any_channels() : define_for_fixed_channels();
        const Func joined = named(site_, "joined", means_(site_.x / channels_, site_.x % channels_, site_.y));
        const int lanes = 4 * site_.lanes(site_.type());
        StepFuncs made{named(site_, "smoothed", joined(site_.x, site_.y)),
                       {.block_samples = 2 * site_.lanes(site_.type()),
                        .tile_samples = Internal::simplify(max(256, 2 * site_.source().window_width) * channels_)},
                       [schedule = Schedule{site_.source(), staged_, planes_, distances_, weights_, sums_, means_,
                                            joined, channel_, cell_, channels_, lanes}](const Loops& loops) mutable {
                           loops.is_gpu() ? schedule.for_gpu(loops) : schedule.for_cpu(loops);
                       }};
        if (site_.is_gpu() && step_.fixed_colours != 0) {
            std::tie(made.tiling.gpu_samples, made.tiling.gpu_rows) = step_.gpu_tile();
            made.pixel_samples = site_.step.shape.channels;
        }
        return made;
    }

private:
    [[nodiscard]] Expr number(double value) const { return Internal::make_const(site_.type(), value); }
    [[nodiscard]] Expr centre(const Expr& channel) const {
        return planes_(site_.x + site_.source().window_width / 2, channel, site_.y + site_.source().window_height / 2);
    }
    [[nodiscard]] Expr sample(const Expr& cell, const Expr& channel) const {
        const Lookup cells = site_.table(step_.cells, Int(32));
        return planes_(site_.x + unsafe_promise_clamped(cells(2 * cell), 0, site_.source().window_width - 1), channel,
                       site_.y + unsafe_promise_clamped(cells(2 * cell + 1), 0, site_.source().window_height - 1));
    }
    [[nodiscard]] Expr difference(const Expr& cell, const Expr& channel) const {
        return ieee::subtract(sample(cell, channel), centre(channel));
    }
    [[nodiscard]] Expr weight(const Expr& cell, const Expr& distance) const {
        const Expr scaled = distance * site_.number(step_.range_scale, site_.type());
        return power_of_two(site_, site_.table(step_.exponents, site_.type())(cell) - scaled * scaled);
    }
    /// Where nothing visible is in the window, the colour is 0.
    [[nodiscard]] Expr mean(const Expr& channel, const Expr& sum, const Expr& total, const Expr& may_be_empty) const {
        return select(may_be_empty && ieee::equal(total, number(0)), number(0),
                      ieee::add(centre(channel), ieee::divide(sum, total)));
    }

    /// The sums are those of each channel's differences, of the weights, and of the weights times alpha.
    void define_for_fixed_channels() {
        const Var &x = site_.x, &y = site_.y;
        const int colours = step_.fixed_colours, channels = colours + (step_.weighs ? 1 : 0);
        // A Func of its own, since Halide would work the weight out again for each sum.
        const Var cell("cell");
        weights_(x, cell, y) = weight(cell, sum_of(colours, [&](int each) { return abs(difference(cell, each)); }));
        const Expr plain = weights_(x, cell_, y);
        const Expr visible = step_.weighs ? plain * sample(cell_, colours) : plain;
        std::vector<Expr> terms, results;
        for (int each = 0; each < channels; ++each) {
            terms.push_back((each < colours ? visible : plain) * difference(cell_, each));
        }
        terms.push_back(plain);
        if (step_.weighs) {
            terms.push_back(visible);
        }
        sums_(x, y) = Tuple(std::vector(terms.size(), number(0)));
        sums_(x, y) += Tuple(terms);
        for (int each = 0; each < channels; ++each) {
            const bool is_weighed = step_.weighs && each < colours;
            results.push_back(mean(each, sums_(x, y)[each], sums_(x, y)[channels + (is_weighed ? 1 : 0)],
                                   Internal::make_bool(is_weighed)));
        }
        means_(x, channel_, y) = mux(channel_, results);
    }

    void define_for_any_channels() {
        const Var &x = site_.x, &y = site_.y;
        const Var each("each");
        const Expr colours = channels_ - clamp(site_.number(step_.weighs, Int(32)), 0, 1);
        const RDom colour(0, colours, "colour");
        distances_(x, each, y) += abs(difference(each, colour));
        weights_(x, each, y) = weight(each, distances_(x, each, y));
        const Expr is_weighed = colours < channels_ && channel_ < colours;
        const Expr visible = weights_(x, cell_, y) * select(is_weighed, sample(cell_, channels_ - 1), number(1));
        sums_(x, channel_, y) = Tuple(number(0), number(0));
        sums_(x, channel_, y) += Tuple(visible * difference(cell_, channel_), visible);
        means_(x, channel_, y) = mean(channel_, sums_(x, channel_, y)[0], sums_(x, channel_, y)[1], is_weighed);
    }

    const Site& site_;
    const Bilateral& step_;
    Expr channels_;
    RDom cell_;
    Func staged_;
    Var channel_{"channel"};
    /// In all of these, x counts pixels.
    Func planes_{"planes"}, distances_{"distances"}, weights_{"weights"}, sums_{"sums"}, means_{"means"};
};

}  // namespace

StepFuncs define(const Site& site, const Bilateral& step) {
    return step.is_for_bytes && !site.is_gpu() ? bilateral_of_bytes(site, step)
                                               : BilateralSums(site, step).definition();
}

}  // namespace halation::generators
