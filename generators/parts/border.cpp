#include "parts/border.h"

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

class BorderRule {
public:
    BorderRule(Binding& binding, const Operand& operand)
        : rule_(binding.number(&operand.border, Int(32))),
          may_wrap_(!Internal::is_const(rule_) || operand.border == Border::wrap) {}

    [[nodiscard]] Expr is(Border border) const { return rule_ == static_cast<int>(border); }

    /// The pixel, from 0 to `size - 1`, that stands in for the one at `at`. Mirrors and wrapping repeat without end.
    [[nodiscard]] Expr stand_in(const Expr& at, const Expr& size) const {
        const Expr wraps = is(Border::wrap), repeats_edge = is(Border::symmetric);
        const Expr period = max(select(wraps, size, repeats_edge, 2 * size, 2 * size - 2), 1);
        // No window reaches this far to the left. Each value is used once, so that Halide leaves it inside a branch.
        constexpr int farthest = 1 << 21;
        const Expr phase = mod_round_to_zero(at + (div_round_to_zero(farthest, period) + 1) * period, period);
        const Expr fold = select(wraps, 2 * size, repeats_edge, period - 1, period);
        const Expr folded = (fold - i32(abs(2 * phase - fold))) / 2;
        return clamp(select(wraps || repeats_edge || is(Border::reflect101), folded, at), 0, size - 1);
    }

    /// Tells Halide that a tile needs only the pixels near it. `unit` samples make a pixel.
    [[nodiscard]] Expr near(const Expr& index, const Expr& at, const Expr& size, const Expr& unit = 1) const {
        const Expr least = may_wrap_ ? 0 : clamp(min(at, 2 * size - 2 - at), 0, size - 1);
        const Expr most = may_wrap_ ? size - 1 : clamp(max(at, -at), 0, size - 1);
        return unsafe_promise_clamped(index, least * unit, most * unit + unit - 1);
    }

private:
    Expr rule_;
    bool may_wrap_;
};

Expr offset_of(Binding& binding, const Reach& reach) {
    return binding.number(&reach.first, Int(32));
}

}  // namespace

Func shifted(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand) {
    Func window("window");
    window(machine.x, machine.y) = image.samples(machine.x + offset_of(binding, operand.x) * image.channels,
                                                 machine.y + offset_of(binding, operand.y));
    return window;
}

std::function<Expr(Expr, Expr)> shifted_within(Binding& binding, const ValueFunc& image, const Operand& operand) {
    return [buffer = image.buffer, left = offset_of(binding, operand.x) * image.channels,
            top = offset_of(binding, operand.y)](const Expr& x, const Expr& y) {
        return buffer(unsafe_promise_clamped(x + left, buffer.dim(0).min(), buffer.dim(0).max()),
                      unsafe_promise_clamped(y + top, buffer.dim(1).min(), buffer.dim(1).max()));
    };
}

Func with_border(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand) {
    const Var &x = machine.x, &y = machine.y;
    const BorderRule rule(binding, operand);
    const Expr channels = image.channels;
    const Expr row = y + offset_of(binding, operand.y);
    const Expr column = x + offset_of(binding, operand.x) * channels;
    const bool is_by_pixel = image.pixel_samples > 1;
    // x is not negative, so the shorter division serves.
    const Expr pixel =
        (Internal::is_const(channels) ? x / channels : div_round_to_zero(x, channels)) + offset_of(binding, operand.x);
    const Expr is_beside =
        is_by_pixel ? pixel < 0 || pixel >= image.width : column < 0 || column >= image.width * channels;
    const Expr is_above_or_below = row < 0 || row >= image.height;
    const Expr is_blank = rule.is(Border::constant);
    const Type type = image.samples.type();
    const Expr blank = binding.number(&operand.border_value, type);
    const bool is_band = image.first_held_row.defined();
    const Expr first_row = is_band ? image.first_held_row : 0,
               last_row = is_band ? image.last_held_row : image.height - 1;

    const auto sample_at = [&](const Expr& index, const Expr& source_row) {
        const Expr source = is_by_pixel ? rule.near(index, pixel, image.width) * channels + x % channels
                                        : rule.near(index, pixel, image.width, channels);
        return image.samples(source, is_band ? unsafe_promise_clamped(source_row, first_row, last_row)
                                             : rule.near(source_row, row, image.height));
    };
    const Expr own_index = is_by_pixel ? pixel : column;
    const Expr last_index = is_by_pixel ? image.width - 1 : image.width * channels - 1;
    const Expr other_pixel = rule.stand_in(pixel, image.width);
    const Expr other_index = is_by_pixel ? other_pixel : column + (other_pixel - pixel) * channels;

    // A work-item reads down a column, and most get a loop without the rule. A tile may overshoot the band, and then
    // any row will do.
    const Expr is_held = usually_in_loop(min(own_index, last_index - own_index, row - first_row, last_row - row) >= 0);
    const Expr sample = sample_at(select(is_held, own_index, other_index),
                                  select(is_held, row, clamp(rule.stand_in(row, image.height), first_row, last_row)));
    Func bordered("bordered");
    bordered(x, y) = select(!is_held && is_blank && (is_beside || is_above_or_below), blank, sample);
    return bordered;
}

}  // namespace halation::generators
