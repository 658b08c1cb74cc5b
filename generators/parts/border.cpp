#include "parts/border.h"

#include "lowering/lowering.h"
#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

Expr offset_of(Binding& binding, const Reach& reach) {
    return binding.number(&reach.first, Int(32));
}

}  // namespace

BorderRule::BorderRule(Binding& binding, const Operand& operand)
    : binding_(binding),
      operand_(operand),
      rule_(binding.number(&operand.border, Int(32))),
      may_wrap_(!Internal::is_const(rule_) || operand.border == Border::wrap) {}

Expr BorderRule::pixel_for(const Machine& machine, const Expr& at, const Expr& size) const {
    if (Internal::is_const(rule_) && (operand_.border == Border::clamp || operand_.border >= Border::constant)) {
        return clamp(at, 0, size - 1);
    }
    return unsafe_promise_clamped((machine.is_gpu() ? generators::stand_in : stand_in_on_host)(at, size, 1, rule_), 0,
                                  size - 1);
}

Expr BorderRule::near(const Expr& index, const Expr& at, const Expr& size, const Expr& unit) const {
    const Expr least = may_wrap_ ? 0 : clamp(min(at, 2 * size - 2 - at), 0, size - 1);
    const Expr most = may_wrap_ ? size - 1 : clamp(max(at, -at), 0, size - 1);
    return unsafe_promise_clamped(index, least * unit, most * unit + unit - 1);
}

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

Func with_border(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand,
                 bool is_by_column, const Func& rows) {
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
    const Expr other_index = rule.stand_in(own_index, image.width, is_by_pixel ? 1 : channels);

    // A work-item reads down a column, and most get a loop without the rule. A tile may overshoot the band, and then
    // any row will do.
    const Expr row_slack = min(row - first_row, last_row - row), column_slack = min(own_index, last_index - own_index);
    const Expr has_row = usually_in_loop((is_by_column ? row_slack : min(column_slack, row_slack)) >= 0);
    const Expr has_column = is_by_column ? Internal::const_false() : has_row;
    const Expr source_row = select(has_row, row, clamp(rule.stand_in(row, image.height), first_row, last_row));
    if (is_by_column) {
        rows(y) = source_row;
    }
    const Expr sample = sample_at(select(has_column, own_index, other_index), is_by_column ? rows(y) : source_row);
    Func bordered("bordered");
    bordered(x, y) = select(is_blank && ((!has_column && is_beside) || (!has_row && is_above_or_below)), blank, sample);
    return bordered;
}

Words words_with_border(const Machine& machine, Binding& binding, const ValueFunc& image, const Operand& operand) {
    const Var &x = machine.x, &y = machine.y;
    const BorderRule rule(binding, operand);
    const Expr column = 4 * x + offset_of(binding, operand.x) * image.channels, row = y + offset_of(binding, operand.y);
    const Expr samples = image.width * image.channels, first = image.first_held_row, last = image.last_held_row;
    const Expr is_blank = rule.is(Border::constant), blank = rule.blank(UInt(8));
    const auto byte_at = [&](const Expr& index, const Expr& source_row) {
        return image.samples(unsafe_promise_clamped(index, 0, samples - 1),
                             unsafe_promise_clamped(source_row, first, last));
    };
    const Expr has_columns = column >= 0 && column + 8 <= samples;

    // A band has the image's first or last row wherever a window passes that, and all that is mirrored from it. So it
    // can be taken for the whole image, and a tile that overshoots it still reads rows that it has.
    Words made;
    const Expr first_row = binding.scalar(std::string(first_row_name), Int(32));
    const Expr line = y - first_row + as_one_argument(first_row + offset_of(binding, operand.y) - first);
    const Expr lines = last - first + 1, at = column + byte_of_word(x, y);
    const Expr source = rule.stand_in(at, image.width, image.channels);
    made.words(x, y) =
        mended_word({.first_byte = byte_at(column, line + first),
                     .byte = select(is_blank && (source != at || row_of_word(y) != line), blank,
                                    byte_at(source, row_of_word(y) + first)),
                     .row = rule.stand_in(line, lines),
                     .is_held = line >= 0 && line < lines && has_columns,
                     .is_needed = column < samples + binding.number(&operand.x.size, Int(32)) * image.channels});

    const Expr has_row = row >= 0 && row < image.height;
    const Expr own_row = select(usually_in_loop(min(row - first, last - row) >= 0), row,
                                clamp(rule.stand_in(row, image.height), first, last));
    const auto bordered = [&](int byte) {
        const Expr index = column + byte;
        return u32(select(is_blank && !(has_row && index >= 0 && index < samples), blank,
                          byte_at(rule.stand_in(index, image.width, image.channels), own_row)))
               << 8 * byte;
    };
    made.unstored(x, y) = by_form_of_loop(has_columns && (has_row || !is_blank), word_from(byte_at(column, own_row)),
                                          sum_of(4, bordered));
    return made;
}

}  // namespace halation::generators
