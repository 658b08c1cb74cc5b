// Linear filters on bytes in integer arithmetic. Each method bounds its own error, in levels, from the weights.
#include <algorithm>
#include <cmath>

#include "driver/weights.h"
#include "plan/methods.h"

namespace halation {
namespace {

using Arithmetic = DenseFixed::Arithmetic;

/// Floats hold whole numbers exactly up to here, which lets a GPU sum in them.
constexpr double exact_in_float = 1 << 24;
constexpr double largest_i16 = 32767;
constexpr double one_in_weights = 1 << 15;
constexpr double one_in_sums = 1 << SeparableFixed::fraction_bits;
/// A product that is rounded to the fraction bits of a sum is off by up to this.
constexpr double product_error = 0.5 / one_in_sums;

bool reads_plain(const PlanBuilder& plan, const SumRequest& request, SampleType type) {
    return !request.load && plan.type(request.input) == type && request.real == SampleType::f32 &&
           holds(type, request.filter.window.border_value);
}

/// Whether `divide(n)` is n / divisor, rounded down, for every n from 0 to `most` or until the result is `levels`.
template <typename Divide>
bool divides_exactly(double divisor, double most, int levels, const Divide& divide) {
    for (int level = 1; level <= levels && (level - 1) * divisor <= most; ++level) {
        const double step = level * divisor;
        if ((step <= most && divide(step) < level) || divide(std::min(step - 1, most)) >= level) {
            return false;
        }
    }
    return true;
}

std::optional<float> exact_reciprocal(double divisor) {
    const auto nearest = static_cast<float>(1 / divisor);
    for (const float candidate : {nearest, std::nextafter(nearest, 2.0F)}) {
        if (divides_exactly(divisor, exact_in_float, 255,
                            [&](double n) { return static_cast<float>(n) * candidate; })) {
            return candidate;
        }
    }
    return std::nullopt;
}

/// A dense kernel's step, and its `offset` with the rule for that.
struct DenseMethod {
    DenseMethod(DenseFixed made, Tuned first_term) : step(std::move(made)), offset(std::move(first_term)) {
        step.offset = offset.value;
    }

    DenseFixed step;
    Tuned offset;
};

/// Whether every sum of bytes with these weights, from `offset` on, fits an i16. On the way it may wrap around. An
/// offset that varies may have either sign, and has a bias of the stand-in's size plus half of `one`.
bool fits_i16(const Numbers& weights, double largest_sample, const Tuned& offset, double one = 0) {
    const double most = offset.varies() ? std::abs(offset.value) + one + 1 : offset.value;
    return most + largest_sample * positive_part(weights, 1) <= largest_i16 &&
           (offset.varies() ? -most : most) - largest_sample * positive_part(weights, -1) >= -largest_i16;
}

/// Sets a step's `multiplier` and `shift`, if a high product and a shift divide all sums up to `most` exactly.
bool divide_in_16_bits(auto& step, double divisor, double most) {
    const int shift = static_cast<int>(std::ceil(std::log2(divisor))) - 1;
    const double multiplier = std::ceil(std::ldexp(1, 16 + shift) / divisor);
    const bool is_exact = shift < 16 && multiplier <= 65535 && divides_exactly(divisor, most, 1024, [&](double n) {
                              return std::ldexp(n * multiplier, -16 - shift);
                          });
    step.multiplier = is_exact ? static_cast<int>(multiplier) : 0;
    step.shift = is_exact ? shift : 0;
    return is_exact;
}

/// Moves whole weights to 16-bit lanes if their sums fit, and a high product and a shift divide them exactly.
void narrow(DenseFixed& dense, const Tuned& offset, double divisor) {
    if (!fits_i16(dense.weights, 255, offset, divisor) || !fits_i16(dense.weights, 255, 0) ||
        std::ranges::max(dense.weights) > 127) {
        return;
    }
    if (divisor == 1) {
        dense.arithmetic = Arithmetic::plain16;
        return;
    }
    if (divide_in_16_bits(dense, divisor, largest_i16)) {
        dense.arithmetic = Arithmetic::divided16;
    }
}

/// Past 5x5, pairs of 32-bit sums are as fast as rounded products, and more exact.
std::optional<DenseMethod> with_rounded_products(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (request.is_exact || filter.window.cells() > 25) {
        return std::nullopt;
    }
    constexpr double one = 1 << DenseFixed::weight_bits;
    const Numbers wanted = times(filter.dense(), one / filter.divisor);
    const DenseFixed dense{Arithmetic::rounded16, quantize(wanted)};
    const Tuned offset = rounded_off(one_in_sums * (filter.tuned_bias() + 0.5));
    const double error = (filter.window.cells() + 1) * product_error + 255 * worst_error(dense.weights, wanted) / one;
    const bool fits = std::ranges::all_of(dense.weights, [](double weight) { return std::abs(weight) < one; }) &&
                      fits_i16(dense.weights, 256 * one_in_sums / one, offset, one_in_sums);
    return fits && error <= request.levels() ? std::optional(DenseMethod(dense, offset)) : std::nullopt;
}

/// Up to here, 16-bit lanes are as fast as VNNI, and faster on the processors without it.
constexpr int most_cells_in_16_bits = 12;

DenseFixed::Bytes bytes_for(const Numbers& weights) {
    using enum DenseFixed::Bytes;
    const auto [least, most] = std::ranges::minmax(weights);
    return std::ssize(weights) <= most_cells_in_16_bits ? no
           : least >= 0 && most <= 255                  ? as_unsigned
           : least >= -128 && most <= 127               ? as_signed
                                                        : no;
}

void pack_quads(DenseFixed& dense, const Window& window) {
    dense.quads.resize(std::size_t{2} * window.width * (window.height / 4 + 1));
    for (int cell = 0; cell < window.cells(); ++cell) {
        const int byte = static_cast<int>(dense.weights[cell]) & 0xff;
        for (const int parity : {0, 1}) {
            const int row = cell / window.width + parity;
            dense.quads[(row / 4 * window.width + cell % window.width) * 2 + parity] += std::ldexp(byte, row % 4 * 8);
        }
    }
}

/// A kernel without a tall peak loses little as bytes. The bound is then about a quarter of a level, and the usual
/// error a tenth of that. Of a few scales, the one that fits best is taken.
std::optional<DenseMethod> with_byte_weights(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (filter.has_whole_numbers() || filter.window.cells() <= most_cells_in_16_bits) {
        return std::nullopt;
    }
    const Numbers weights = times(filter.dense(), 1 / filter.divisor);
    const auto [least, most] = std::ranges::minmax(weights);
    const double reach = 255 * filter.gain() + std::abs(filter.bias) + 1;
    const double largest_scale =
        std::min(exact_in_float / reach, least < 0 ? 127 / std::max(most, -least) : 255 / most);
    std::optional<DenseMethod> best;
    double least_error = std::min(request.levels(), 0.5);
    for (int attempt = 0; attempt < 8 && largest_scale >= 16; ++attempt) {
        const double scale = std::floor(largest_scale * (1 - attempt / 256.0));
        const Numbers wanted = times(weights, scale);
        const Numbers whole = quantize(wanted);
        const double error = (255 * worst_error(whole, wanted) + 1) / scale;
        const std::optional<float> reciprocal = error < least_error ? exact_reciprocal(scale) : std::nullopt;
        if (reciprocal && bytes_for(whole) != DenseFixed::Bytes::no) {
            least_error = error;
            best.emplace(DenseFixed{.weights = whole, .scale = *reciprocal},
                         rounded_down(scale * (filter.tuned_bias() + 0.5)));
        }
    }
    return best;
}

std::optional<DenseMethod> with_exact_products(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    Numbers weights = filter.dense();
    const double peak = std::abs(std::ranges::max(weights, {}, [](double w) { return std::abs(w); })) / filter.divisor;
    const double reach = 255 * std::max(filter.positive_gain(), filter.negative_gain()) + std::abs(filter.bias) + 1;
    const double largest_scale = std::min(exact_in_float / reach, largest_i16 / peak);

    double scale = filter.divisor;
    if (!filter.has_whole_numbers() || (!request.is_exact && scale > largest_scale)) {
        scale = std::exp2(std::floor(std::log2(0.99 * largest_scale)));
        const Numbers wanted = times(weights, scale / filter.divisor);
        weights = quantize(wanted);
        if (scale < 1 || 255 * worst_error(weights, wanted) > request.levels() * scale) {
            return std::nullopt;
        }
    }
    const std::optional<float> reciprocal = scale <= largest_scale ? exact_reciprocal(scale) : std::nullopt;
    if (!reciprocal) {
        return std::nullopt;
    }
    DenseMethod dense({.weights = weights, .scale = *reciprocal}, rounded_down(scale * (filter.tuned_bias() + 0.5)));
    narrow(dense.step, dense.offset, scale);
    return dense;
}

/// The first half of symmetric taps that are not negative, scaled to sum to 1, with the centre halved.
std::optional<Numbers> folded_taps(Numbers taps) {
    halation_fold_taps(taps.data(), static_cast<int>(taps.size()), one_in_weights);
    const auto close = [](double a, double b) { return a >= 0 && std::abs(a - b) < 1e-3; };
    if (taps.size() % 2 == 0 || !std::equal(taps.begin(), taps.end(), taps.rbegin(), close)) {
        return std::nullopt;
    }
    taps.resize(taps.size() / 2 + 1);
    return taps;
}

/// Lets the tables of a `SeparableFixed`, and with `has_floats` those of an `AlphaBlur`, follow the sigmas that vary.
int with_folded_rules(PlanBuilder& plan, int value, const LinearFilter& filter, bool has_floats = false) {
    for (const std::string axis : {"column", "row"}) {
        if (const std::optional<Gaussian>& factor = axis == "row" ? filter.tuned_row : filter.tuned_column) {
            const int count = factor->count(), half = count / 2 + 1;
            const auto folded_to = [&](double sum) {
                return Tuned(0, rule_of_call(true, "halation_fold_taps", {{0, factor->rule()}, count, sum}));
            };
            plan.tune(value, axis + "_weights",
                      rule_of_call(true, "halation_quantize", {new_table(half), folded_to(one_in_weights), half}));
            plan.tune(value, axis + "_taps", has_floats ? folded_to(1).rule : "");
        }
    }
    return value;
}

/// A symmetric blur, if fixed point is exact enough for it.
std::optional<SeparableFixed> folded(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (request.is_exact || !filter.is_separable() || filter.bias != 0 || std::abs(filter.sum() - 1) > 1e-6 ||
        std::max(filter.window.width, filter.window.height) > 31) {
        return std::nullopt;
    }
    const std::optional<Numbers> row = folded_taps(filter.row);
    const std::optional<Numbers> column = folded_taps(filter.column);
    if (!row || !column) {
        return std::nullopt;
    }
    const SeparableFixed passes{quantize(*column), quantize(*row)};
    const double rounding = static_cast<double>(row->size() + column->size()) * product_error;
    // Whatever the weights are, rounding moves at most half of them up, by half a unit on average.
    const auto error_of = [](const Numbers& taken, const Numbers& wanted, bool varies) {
        return varies ? static_cast<double>(wanted.size()) / 4 : worst_error(taken, wanted);
    };
    const double misfit = 2 * 255 / one_in_weights *
                          (error_of(passes.row, *row, filter.tuned_row.has_value()) +
                           error_of(passes.column, *column, filter.tuned_column.has_value()));
    // Even a flat image has the products' errors, and it stays flat only if they are below half the tolerance. A
    // later stage that keeps it flat does not magnify them.
    const bool is_last = request.rounded_type || request.is_inner;
    if (rounding + std::max(is_last ? rounding : 0, misfit) > request.levels()) {
        return std::nullopt;
    }
    return passes;
}

}  // namespace

std::optional<Sums> by_running_sums(PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    // Totals of u16 must fit an i32.
    const bool is_u16 =
        request.rounded_type == SampleType::u16 && window.width >= 4 && window.width <= 128 && window.cells() < 1 << 15;
    const SampleType type = is_u16 ? SampleType::u16 : SampleType::u8;
    // Its tiles are laid out for the margins of up to four channels.
    if (!request.filter.is_box || request.rounded_type != type || !reads_plain(plan, request, type) ||
        plan.shape(request.input).channels > 4) {
        return std::nullopt;
    }
    const std::vector<Operand> operands = {window.on(request.input)};
    if (!is_u16 && window.width == window.height && (window.width == 3 || window.width == 5)) {
        return Sums{plan.add(SmallBox{}, operands, SampleType::u8, "box " + window.size())};
    }
    if (window.cells() <= 25) {
        return std::nullopt;
    }
    const int levels = window.width >= 16 ? 2 : window.width >= 4 ? 1 : 0;
    // The reciprocal is low by more than the three roundings on the way to the estimate. Up to an area of 1700, that
    // makes the estimate low by less than half of 1 / area.
    Box box{.levels = levels,
            .is_wide = window.width > 128,
            .is_large = is_u16 || window.cells() > 1700 || window.width > 128 ||
                        4 * window.height > Box::most_short_rows || levels == 0,
            .reciprocal = (1 - 0x1p-20) / window.cells()};
    if (!box.is_large) {
        const int area = window.cells();
        box.has_short_totals = levels == 1 && area <= 256 && divide_in_16_bits(box, area, 255.5 * area);
        // From row to row a total changes by up to 255 for each column, either way, and joins a remainder.
        const int dividend = 2 * (255 * window.width + area);
        box.is_large = !box.has_short_totals && (dividend > 65535 || !divide_in_16_bits(box, area, dividend));
    }
    return Sums{plan.add(box, operands, type, "box " + window.size() + " by running sums")};
}

std::optional<Sums> by_fixed_point_passes(PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    const std::optional<SeparableFixed> blur =
        reads_plain(plan, request, SampleType::u8) ? folded(request) : std::nullopt;
    if (!blur) {
        return std::nullopt;
    }
    const int value =
        plan.add(*blur, {window.on(request.input)}, request.allows_bytes() ? SampleType::u8 : SampleType::i16,
                 "separable " + window.size() + " in fixed point");
    return Sums{with_folded_rules(plan, value, request.filter), request.allows_bytes() ? 1 : one_in_sums};
}

std::optional<int> add_unsharp_mask(PlanBuilder& plan, SumRequest request, const Tuned& amount) {
    // The amount's rounding and that of its product each cost up to 1/16 of a level. Like the others, they count twice.
    request.tolerance -= 0.25 / 255 / std::abs(amount.value);
    const Tuned whole = rounded_off(amount * (1 << SeparableFixed::amount_bits));
    const bool applies = reads_plain(plan, request, SampleType::u8) && request.filter.window.depth == 1 &&
                         whole.value != 0 && std::abs(whole.value) <= largest_i16;
    std::optional<SeparableFixed> blur = applies ? folded(request) : std::nullopt;
    if (!blur) {
        return std::nullopt;
    }
    blur->amount = static_cast<int>(whole.value);
    const int value = plan.add(*blur, {request.filter.window.on(request.input)}, SampleType::u8,
                               "unsharp mask " + request.filter.window.size() + " in fixed point");
    plan.tune(value, "amount", whole.rule);
    return with_folded_rules(plan, value, request.filter);
}

std::optional<int> add_alpha_blur(PlanBuilder& plan, const SumRequest& request) {
    const Window& window = request.filter.window;
    const bool applies = reads_plain(plan, request, SampleType::u8) && request.allows_bytes() && window.depth == 1 &&
                         plan.shape(request.input).channels == 4;
    const std::optional<SeparableFixed> plain = applies ? folded(request) : std::nullopt;
    if (!plain) {
        return std::nullopt;
    }
    const auto in_floats = [](const Numbers& taps) { return times(folded_taps(taps).value(), 1 / one_in_weights); };
    const LinearFilter& filter = request.filter;
    const int value =
        plan.add(AlphaBlur{*plain, in_floats(filter.column), in_floats(filter.row), filter.is_small()},
                 {window.on(request.input)}, SampleType::u8, "separable " + window.size() + ", weighted by alpha");
    return with_folded_rules(plan, value, filter, true);
}

std::optional<Sums> by_fixed_point_kernel(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    // Where the spectral method starts to win, which `scripts/benchmark scaling` shows.
    const bool has_faster_method =
        !filter.is_small() && (filter.is_separable() || window.width * (window.height - 4) > 240);
    if (!request.allows_bytes() || !reads_plain(plan, request, SampleType::u8) || has_faster_method ||
        filter.has_tuned_taps()) {
        return std::nullopt;
    }
    std::optional<DenseMethod> method = with_byte_weights(request);
    method = method ? method : with_rounded_products(request);
    method = method ? method : with_exact_products(request);
    if (!method) {
        return std::nullopt;
    }
    DenseFixed& dense = method->step;
    const bool rounds = dense.arithmetic == Arithmetic::rounded16;
    dense.bytes = rounds ? DenseFixed::Bytes::no : bytes_for(dense.weights);
    if (dense.bytes != DenseFixed::Bytes::no) {
        pack_quads(dense, window);
    }
    const Tuned lowered =
        method->offset + 128 * total(dense.weights) * (rounds ? one_in_sums / (1 << DenseFixed::weight_bits) : 1);
    dense.offset_of_lowered = lowered.value;
    const int value =
        plan.add(dense, {window.on(request.input)}, SampleType::u8, "dense " + window.size() + " in fixed point");
    plan.tune(value, "offset", method->offset.rule);
    plan.tune(value, "offset_of_lowered", lowered.rule);
    return Sums{value};
}

}  // namespace halation
