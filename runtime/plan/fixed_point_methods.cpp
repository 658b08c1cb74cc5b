// Linear filters on bytes in integer arithmetic. Each method bounds its own error, in levels, from the weights.
#include <algorithm>
#include <cmath>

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

/// Whether every sum of bytes with these weights, from `offset` on, fits an i16. On the way it may wrap around.
bool fits_i16(const Numbers& weights, double largest_sample, double offset) {
    return offset + largest_sample * positive_part(weights, 1) <= largest_i16 &&
           offset - largest_sample * positive_part(weights, -1) >= -largest_i16;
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
void narrow(DenseFixed& dense, double divisor) {
    if (!fits_i16(dense.weights, 255, dense.offset) || !fits_i16(dense.weights, 255, 0) ||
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
std::optional<DenseFixed> with_rounded_products(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (request.is_exact || filter.window.cells() > 25) {
        return std::nullopt;
    }
    constexpr double one = 1 << DenseFixed::weight_bits;
    const Numbers wanted = times(filter.dense(), one / filter.divisor);
    DenseFixed dense{Arithmetic::rounded16, quantize(wanted, 1), std::round(one_in_sums * (filter.bias + 0.5))};
    dense.offset_of_lowered = dense.offset + 128 * one_in_sums / one * total(dense.weights);
    const double error = (filter.window.cells() + 1) * product_error + 255 * worst_error(dense.weights, wanted) / one;
    const bool fits = std::ranges::all_of(dense.weights, [](double weight) { return std::abs(weight) < one; }) &&
                      fits_i16(dense.weights, 256 * one_in_sums / one, dense.offset);
    return fits && error <= request.levels() ? std::optional(dense) : std::nullopt;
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
    dense.offset_of_lowered = dense.offset + 128 * total(dense.weights);
}

/// A kernel without a tall peak loses little as bytes. The bound is then about a quarter of a level, and the usual
/// error a tenth of that. Of a few scales, the one that fits best is taken.
std::optional<DenseFixed> with_byte_weights(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    if (filter.has_whole_numbers() || filter.window.cells() <= most_cells_in_16_bits) {
        return std::nullopt;
    }
    const Numbers weights = times(filter.dense(), 1 / filter.divisor);
    const auto [least, most] = std::ranges::minmax(weights);
    const double reach = 255 * filter.gain() + std::abs(filter.bias) + 1;
    const double largest_scale =
        std::min(exact_in_float / reach, least < 0 ? 127 / std::max(most, -least) : 255 / most);
    std::optional<DenseFixed> best;
    double least_error = std::min(request.levels(), 0.5);
    for (int attempt = 0; attempt < 8 && largest_scale >= 16; ++attempt) {
        const double scale = std::floor(largest_scale * (1 - attempt / 256.0));
        const Numbers wanted = times(weights, scale);
        const Numbers whole = quantize(wanted, 1);
        const double error = (255 * worst_error(whole, wanted) + 1) / scale;
        const std::optional<float> reciprocal = error < least_error ? exact_reciprocal(scale) : std::nullopt;
        if (reciprocal && bytes_for(whole) != DenseFixed::Bytes::no) {
            least_error = error;
            best = {Arithmetic::scaled32, whole, std::floor(scale * (filter.bias + 0.5)), *reciprocal};
        }
    }
    return best;
}

std::optional<DenseFixed> with_exact_products(const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    Numbers weights = filter.dense();
    const double peak = std::abs(std::ranges::max(weights, {}, [](double w) { return std::abs(w); })) / filter.divisor;
    const double reach = 255 * std::max(filter.positive_gain(), filter.negative_gain()) + std::abs(filter.bias) + 1;
    const double largest_scale = std::min(exact_in_float / reach, largest_i16 / peak);

    double scale = filter.divisor;
    if (!filter.has_whole_numbers() || (!request.is_exact && scale > largest_scale)) {
        scale = std::exp2(std::floor(std::log2(0.99 * largest_scale)));
        const Numbers wanted = times(weights, scale / filter.divisor);
        weights = quantize(wanted, 1);
        if (scale < 1 || 255 * worst_error(weights, wanted) > request.levels() * scale) {
            return std::nullopt;
        }
    }
    const std::optional<float> reciprocal = scale <= largest_scale ? exact_reciprocal(scale) : std::nullopt;
    if (!reciprocal) {
        return std::nullopt;
    }
    DenseFixed dense{Arithmetic::scaled32, weights, std::floor(scale * (filter.bias + 0.5)), *reciprocal};
    narrow(dense, scale);
    return dense;
}

/// The first half of symmetric taps that are not negative, scaled to sum to 1, with the centre halved.
std::optional<Numbers> folded_taps(const Numbers& any_taps) {
    const Numbers taps = times(any_taps, one_in_weights / total(any_taps));
    const auto close = [](double a, double b) { return a >= 0 && std::abs(a - b) < 1e-3; };
    if (taps.size() % 2 == 0 || !std::equal(taps.begin(), taps.end(), taps.rbegin(), close)) {
        return std::nullopt;
    }
    Numbers half(taps.begin(), taps.begin() + std::ssize(taps) / 2 + 1);
    half.back() /= 2;
    return half;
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
    const SeparableFixed passes{quantize(*column, 1), quantize(*row, 1)};
    const double rounding = static_cast<double>(row->size() + column->size()) * product_error;
    const double misfit =
        2 * 255 * (worst_error(passes.row, *row) + worst_error(passes.column, *column)) / one_in_weights;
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
    return Sums{plan.add(*blur, {window.on(request.input)}, request.allows_bytes() ? SampleType::u8 : SampleType::i16,
                         "separable " + window.size() + " in fixed point"),
                request.allows_bytes() ? 1 : one_in_sums};
}

std::optional<int> add_unsharp_mask(PlanBuilder& plan, SumRequest request, double amount) {
    // The amount's rounding and that of its product each cost up to 1/16 of a level. Like the others, they count twice.
    request.tolerance -= 0.25 / 255 / std::abs(amount);
    const double whole = std::round(std::ldexp(amount, SeparableFixed::amount_bits));
    const bool applies = reads_plain(plan, request, SampleType::u8) && request.filter.window.depth == 1 && whole != 0 &&
                         std::abs(whole) <= largest_i16;
    std::optional<SeparableFixed> blur = applies ? folded(request) : std::nullopt;
    if (!blur) {
        return std::nullopt;
    }
    blur->amount = static_cast<int>(whole);
    return plan.add(*blur, {request.filter.window.on(request.input)}, SampleType::u8,
                    "unsharp mask " + request.filter.window.size() + " in fixed point");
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
    return plan.add(AlphaBlur{*plain, in_floats(filter.column), in_floats(filter.row), filter.is_small()},
                    {window.on(request.input)}, SampleType::u8, "separable " + window.size() + ", weighted by alpha");
}

std::optional<Sums> by_fixed_point_kernel(PlanBuilder& plan, const SumRequest& request) {
    const LinearFilter& filter = request.filter;
    const Window& window = filter.window;
    // Where the spectral method starts to win, which `scripts/benchmark scaling` shows.
    const bool has_faster_method =
        !filter.is_small() && (filter.is_separable() || window.width * (window.height - 4) > 240);
    if (!request.allows_bytes() || !reads_plain(plan, request, SampleType::u8) || has_faster_method) {
        return std::nullopt;
    }
    std::optional<DenseFixed> dense = with_byte_weights(request);
    dense = dense ? dense : with_rounded_products(request);
    dense = dense ? dense : with_exact_products(request);
    if (!dense) {
        return std::nullopt;
    }
    dense->bytes = dense->arithmetic == Arithmetic::rounded16 ? DenseFixed::Bytes::no : bytes_for(dense->weights);
    if (dense->bytes != DenseFixed::Bytes::no) {
        pack_quads(*dense, window);
    }
    return Sums{
        plan.add(*dense, {window.on(request.input)}, SampleType::u8, "dense " + window.size() + " in fixed point")};
}

}  // namespace halation
