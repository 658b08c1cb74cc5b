// Hidden colour stays hidden in this way: a clear pixel counts with the colour at the place that the result has its
// alpha from, or as black if that is clear too. An image is added whose hidden colours are 0, and whose last channel
// flags them. A read of it, or a weighted sum, then lacks only the stand-in times the weight of the flagged pixels.
#include "program/images.h"

#include <fmt/format.h>

#include <set>

#include "plan/markers.h"

namespace halation::program {
namespace {

/// The flag of a visible pixel is the border's value, so that a constant border counts as visible. This is that of a
/// clear one.
double clear_flag(double border_value) {
    return border_value == 0 ? 1 : 0;
}

}  // namespace

int Images::add(Entry entry) {
    entries_.push_back(std::move(entry));
    return static_cast<int>(entries_.size()) - 1;
}

int Images::as_given(int image) {
    const Entry& own = entries_[image];
    return own.gaps.are_possible ? as_real(image) : own.copy_of ? as_given(*own.copy_of) : own.signal.value;
}

int Images::as_real(int image) {
    if (!as_real_.contains(image)) {
        as_real_[image] = plan_.convert(open_gaps(plan_, entries_[image].signal, real_).value, real_);
    }
    return as_real_.at(image);
}

/// It has the gaps of `source`, and its channels as plain data.
int Images::add(int value, int source) {
    return add({.signal = {.value = value, .ranges = std::vector<ChannelRange>(plan_.shape(value).channels)},
                .gaps = entries_[source].gaps});
}

int Images::visible(int definition, double border_value) {
    const std::pair key(definition, border_value);
    if (!visible_.contains(key)) {
        const Signal& image = entries_[definition].signal;
        const int value = as_real(definition);
        const Term is_clear = image.is_clear(sample(value, image.colours()));
        const auto term = [&](int channel) {
            return channel < image.colours() ? select(is_clear, 0, sample(value, channel))
                                             : select(is_clear, clear_flag(border_value), border_value);
        };
        visible_[key] =
            add(add_by_channel(plan_, image.channels(), false, term, real_, "leave out hidden colour"), definition);
    }
    return visible_.at(key);
}

/// The same read of an image that is made from `read.operand`. Grey beside alpha is named, since it is one of two.
int Images::read_like(const Read& read, int image) {
    const Signal& source = entries_[read.operand].signal;
    const bool is_grey = read.channel == Read::own_channel && source.has_alpha && source.colours() == 1;
    return graph_.read({image, read.dx, read.dy, is_grey ? 0 : read.channel});
}

int Images::visible_read(const Read& read, const ReadSetting& setting) {
    const std::optional<Read>& alpha = setting.alpha;
    if (!alpha || !brings_alpha(read, entries_[read.operand].signal)) {
        return read_like(read, read.operand);
    }
    if (read.dx != alpha->dx || read.dy != alpha->dy) {
        return with_stand_in(read, visible(read.operand, setting.border_value), 1, *alpha, setting.border_value);
    }
    const bool may_show = read.operand != alpha->operand && entries_[read.operand].signal.hides_colour;
    return read_like(read, may_show ? visible(read.operand, setting.border_value) : read.operand);
}

/// `sum` is the visible colours of `read.operand`, or a weighted sum of them.
int Images::with_stand_in(const Read& read, int sum, double total_weight, const Read& alpha, double border_value) {
    const int colours = read_like(read, sum);
    int hidden = graph_.read({sum, read.dx, read.dy, entries_[read.operand].signal.colours()});
    if (border_value != 0) {
        hidden = graph_.apply(Op::subtract, graph_.literal(total_weight),
                              graph_.apply(Op::divide, hidden, graph_.literal(border_value)));
    }
    const int stand_in =
        read_like({read.operand, alpha.dx, alpha.dy, read.channel}, visible(read.operand, border_value));
    return graph_.apply(Op::select, hidden,
                        graph_.apply(Op::add, colours, graph_.apply(Op::multiply, hidden, stand_in)), colours);
}

int Images::read_of_sum(const WindowSum& sum, const ReadSetting& setting) {
    const auto& [x, y] = sum.window;
    const bool is_plain = std::ranges::count(sum.weights, 1) == std::ssize(sum.weights);
    const bool is_repeatable = real_ == SampleType::f64;
    const Kind kind = is_plain && x.count > 1 && y.count > 1
                          ? Kind(Separable{Numbers(y.count, 1), Numbers(x.count, 1), is_repeatable})
                          : Dense{sum.weights, is_repeatable};
    const std::optional<Read> alpha = entries_[sum.definition].signal.has_alpha ? setting.alpha : std::nullopt;
    const Operand window{as_real(alpha ? visible(sum.definition, setting.border_value) : sum.definition),
                         {x.first, x.count},
                         {y.first, y.count},
                         setting.border,
                         setting.border_value};
    const int image =
        add(plan_.add(kind, {window}, real_, fmt::format("sum over {}x{}", x.count, y.count)), sum.definition);
    return alpha ? with_stand_in({sum.definition}, image, total(sum.weights), *alpha, setting.border_value)
                 : read_like({sum.definition}, image);
}

Guarded Images::rewritten(int root, const ReadSetting& setting) {
    const std::map<int, WindowSum> sums =
        setting.border == Border::crop ? std::map<int, WindowSum>() : window_sums_in(graph_, root);
    const std::vector<int> parts = graph_.parts_of(root);
    std::set<int> used = {root};
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        if (used.contains(*part) && !sums.contains(*part)) {
            used.insert(graph_[*part].arguments.begin(), graph_[*part].arguments.end());
        }
    }
    used.erase(-1);
    std::map<int, int> copies = {{-1, -1}};
    for (const int part : used) {
        if (Expression expression = graph_[part]; sums.contains(part)) {
            copies[part] = read_of_sum(sums.at(part), setting);
        } else if (expression.op == Op::read) {
            copies[part] = visible_read(expression.read, setting);
        } else {
            std::ranges::for_each(expression.arguments, [&](int& argument) { argument = copies.at(argument); });
            copies[part] = graph_.add(expression);
        }
    }
    return guarded(graph_, copies.at(root), [&](int image) { return entries_[image].gaps; });
}

}  // namespace halation::program
