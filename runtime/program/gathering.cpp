// A read whose addresses lie on lattices becomes a filter with fixed weights, and so does a sum of such reads. Any
// other gets images of its addresses. Where those are bounded, its step still reads only near each tile.
#include "program/gathering.h"

#include <fmt/format.h>

#include <algorithm>

#include "filters/flags.h"
#include "plan/channels.h"
#include "plan/totals.h"

namespace halation::program {
namespace {

/// An image of no more channels is read in all of them, which its other reads can share.
constexpr int most_shared_channels = 4;

/// Each kind of image starts its key with a number of its own.
Numbers key_of(const Canvas& canvas, std::initializer_list<int> parts) {
    Numbers key(parts.begin(), parts.end());
    key.insert(key.end(),
               {1.0 * canvas.frame.size_rule, 1.0 * canvas.channels, 1.0 * static_cast<int>(canvas.reading.border),
                canvas.reading.border_value, 1.0 * canvas.reading.taps});
    return key;
}

/// The pixels that an address within these bounds reads, if they follow the coordinate. Rounding may add one more.
std::optional<Reach> reach_within(const Bounds& bounds, bool is_x, int taps) {
    constexpr double widest = 2048, farthest = 1 << 21, steepest = 256;
    const auto slopes = [&](const Affine& each) {
        return is_x ? std::pair(each.across, each.down) : std::pair(each.down, each.across);
    };
    const double slope = slopes(bounds.lower).first;
    const int phases = denominator_of(slope, Lattice::most_phases);
    const double first = std::floor(bounds.lower.constant) - 1 - (taps == 4 ? 1 : 0);
    const double last = std::ceil(bounds.upper.constant + slope * (phases - 1)) + 1 + (taps == 4 ? 2 : 1);
    if (slopes(bounds.lower) != std::pair(slope, 0.0) || slopes(bounds.upper) != std::pair(slope, 0.0) || phases == 0 ||
        !(slope > 0 && slope <= steepest && last >= first && last - first <= widest && std::abs(first) <= farthest)) {
        return std::nullopt;
    }
    return Reach{.first = static_cast<int>(first),
                 .size = static_cast<int>(last - first) + 1,
                 .group = phases,
                 .stride = static_cast<int>(std::lround(slope * phases)),
                 .is_stepped = true};
}

}  // namespace

int Gathering::resolved(int root, const Canvas& canvas) {
    canvas_ = canvas;
    root = normalised(root);
    const std::vector<int> parts = graph_.parts_of(root);
    if (std::ranges::none_of(parts, [&](int part) { return graph_[part].is_addressed(); })) {
        return root;
    }
    plan_.require_planes("a read at an address");
    require(canvas.reading.border != Border::crop,
            "'border crop' serves only whole offsets within one size; choose another border for this read");
    const std::map<int, SplitSum> sums = lattice_sums_in(graph_, root, canvas.reading.taps, [&](int read) {
        const Signal& image = images_[graph_[read].read.operand];
        const int rule = canvas.reading.border == Border::constant ? -1 : plan_.step(image.value).size_rule;
        return ReadFacts{lattices_of(read), rule, image.has_alpha};
    });

    std::set<int> used = {root};
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        if (used.contains(*part) && sums.contains(*part)) {
            std::ranges::for_each(sums.at(*part).others, [&](const auto& other) { used.insert(other.first); });
        } else if (used.contains(*part)) {
            used.insert(graph_[*part].arguments.begin(), graph_[*part].arguments.end());
        }
    }
    used.erase(-1);
    std::map<int, int> copies = {{-1, -1}};
    for (const int part : used) {
        if (sums.contains(part)) {
            std::vector<int> terms;
            std::ranges::transform(sums.at(part).sums, std::back_inserter(terms),
                                   [&](const LatticeSum& sum) { return read_of_sum(sum); });
            for (const auto& [other, weight] : sums.at(part).others) {
                terms.push_back(weight == 1 ? copies.at(other)
                                            : graph_.apply(Op::multiply, copies.at(other), graph_.literal(weight)));
            }
            copies[part] = graph_.reduce(Op::add, terms);
        } else if (Expression read = graph_[part]; read.is_addressed()) {
            std::ranges::for_each(read.arguments, [&](int& argument) { argument = copies.at(argument); });
            copies[part] = read_at_addresses(graph_.add(read));
        } else {
            copies[part] = graph_.with_arguments(part, [&](int argument) { return copies.at(argument); });
        }
    }
    return copies.at(root);
}

int Gathering::normalised(int root) {
    return graph_.substituted(root, [&](const Expression& leaf) {
        return leaf.op == Op::read ? std::optional(normalised_read(leaf)) : std::nullopt;
    });
}

int Gathering::normalised_read(const Expression& read) {
    const int image = read.read.operand;
    const Signal& signal = images_[image];
    const auto moved = [&](Op axis, int offset) {
        return graph_.apply(Op::add, graph_.apply(axis), graph_.literal(offset));
    };
    auto [x, y, c] = read.is_addressed() ? read.arguments
                                         : std::array{moved(Op::x, read.read.dx), moved(Op::y, read.read.dy),
                                                      read.read.channel < 0 ? -1 : graph_.literal(read.read.channel)};
    for (int* address : {&x, &y, &c}) {
        *address = *address >= 0 && read.is_addressed() ? formulas_.with_known_params(*address) : *address;
    }
    // Past the last channel lies the last colour, since a grey image's alpha is not its green.
    if (const std::optional<double> number = c < 0 ? std::nullopt : graph_.constant(c);
        number && !std::isnan(*number)) {
        c = graph_.literal(*number > signal.channels() - 1 ? signal.colours() - 1 : std::max(*number, 0.0));
    } else if (c >= 0 && graph_[c].op == Op::channel &&
               (canvas_.channels == 0 || canvas_.channels == signal.channels())) {
        c = -1;
    }
    const int simplest = graph_.read_at(image, {x, y, c});
    if (graph_[simplest].is_addressed()) {
        return simplest;
    }
    if (plan_.is_statistic(signal.value)) {
        return graph_.read({image, 0, 0, graph_[simplest].read.channel});
    }
    return !canvas_.is_own || plan_.is_same_size(plan_.step(signal.value).size_rule, canvas_.frame.size_rule)
               ? simplest
               : graph_.add({.op = Op::read, .arguments = {x, y, c}, .read = {image}});
}

std::optional<std::array<Lattice, 2>> Gathering::lattices_of(int read) {
    const Expression expression = graph_[read];
    const Shape source = plan_.shape(images_[expression.read.operand].value);
    std::array<Lattice, 2> both;
    for (const std::size_t axis : {0U, 1U}) {
        const std::pair key(expression.arguments.at(axis), axis == 0 ? Op::x : Op::y);
        const std::optional<Lattice>& lattice =
            lattices_.contains(key) ? lattices_.at(key) : lattices_[key] = lattice_of(graph_, key.first, key.second);
        // A filter's border is made as a copy, which must not be much larger than the image.
        const double made = axis == 0 ? canvas_.frame.width : canvas_.frame.height,
                     held = axis == 0 ? source.width : source.height;
        if (!lattice ||
            (lattice->stride > 2 * lattice->phases() && made * lattice->stride / lattice->phases() > 2 * held + 1024)) {
            return std::nullopt;
        }
        both.at(axis) = *lattice;
    }
    return both;
}

Bordered Gathering::source_of(int image) {
    return {images_.as_given(image), canvas_.reading.border, canvas_.reading.border_value};
}

int Gathering::add_result(int value, int source, std::span<const int> addresses, const Placement& placement) {
    Images::Entry made = images_.entry(source);
    std::optional<Read> alpha;
    for (const int address : addresses) {
        for (const int part : address < 0 ? std::vector<int>() : graph_.parts_of(address)) {
            if (const Read read = graph_[part].read; graph_[part].op == Op::read) {
                made.gaps = joined(made.gaps, images_.entry(read.operand).gaps);
                // What a table makes of a picture is one too.
                made.quantity.is_picture =
                    made.quantity.is_picture ||
                    (made.signal.placement == nowhere && images_.entry(read.operand).quantity.is_picture);
                alpha = alpha || !brings_alpha(read, images_[read.operand]) ? alpha : read;
            }
        }
    }
    const int channels = plan_.shape(value).channels;
    made.quantity.bands = std::ssize(made.quantity.bands) == channels ? made.quantity.bands : std::vector<int>();
    made.signal = {.value = value,
                   .white = made.signal.white,
                   .curve = made.signal.curve,
                   .ranges = std::vector<ChannelRange>(channels, {made.signal.white}),
                   .has_alpha = made.signal.has_alpha,
                   .is_alpha_borrowed = made.signal.is_alpha_borrowed,
                   .hides_colour = made.signal.hides_colour,
                   .missing = {.marker = made.gaps.marker, .has_gaps = made.gaps.are_possible, .is_computed = true},
                   .placement = placement};
    made.bounds = {};
    made.copy_of = {};
    // The alpha of what an address is made from comes along, as it does through arithmetic.
    if (alpha && !made.signal.has_alpha) {
        const Term own_alpha = sample(images_.as_real(alpha->operand), images_[alpha->operand].colours());
        made.signal.value = add_by_channel(
            plan_, channels + 1, false,
            [&](int channel) { return channel < channels ? sample(value, channel) : own_alpha; }, images_.real(),
            "copy alpha");
        made.signal.ranges.push_back({made.signal.white});
        made.signal.has_alpha = true;
        made.signal.is_alpha_borrowed =
            alpha->channel != Read::own_channel || images_[alpha->operand].is_alpha_borrowed;
        made.quantity.bands.clear();
    }
    return images_.add(std::move(made));
}

/// A function of one byte is looked up in a table of its 256 results.
int Gathering::image_of_term(int term, int like) {
    const Canvas outer = canvas_;
    Canvas own{.frame = frame_of(plan_, images_[like].value),
               .channels = graph_.uses(term, Op::channel) ? outer.channels : 0,
               .placement = images_[like].placement,
               .reading = outer.reading,
               .name = outer.name};
    const Numbers key = key_of(own, {0, term});
    if (known_.contains(key)) {
        return known_.at(key);
    }
    const Shape given = plan_.shape(images_.as_given(like));
    const std::vector<int> parts = graph_.parts_of(term);
    const auto reads_another = [&](int part) {
        return graph_[part].op == Op::read && graph_[part].read.operand != like;
    };
    if (given.type != SampleType::u8 || given.channels != 1 || parts.size() < 8 ||
        std::ranges::any_of(parts, reads_another)) {
        return known_[key] = formulas_.image_of({.expressions = {term}}, own);
    }
    Canvas of_table = own;
    of_table.frame = {256, 1, plan_.add_size(256, 1)};
    of_table.placement = nowhere;
    const int entry = graph_.substituted(term, [&](const Expression& leaf) {
        return leaf.op == Op::read ? std::optional(graph_.apply(Op::x)) : std::nullopt;
    });
    const int table = formulas_.image_of({.expressions = {entry}}, of_table);
    canvas_ = own;
    known_[key] = sampled(table, {graph_.read({like}), graph_.literal(0), -1});
    canvas_ = outer;
    return known_.at(key);
}

int Gathering::filtered(int image, const std::vector<PlaneWeights>& filters, double total) {
    Numbers key = key_of(canvas_, {1, image});
    PlaneWeights all;
    for (const PlaneWeights& filter : filters) {
        all.x.add(filter.x, 1);
        all.y.add(filter.y, 1);
        for (const AxisWeights* axis : {&filter.x, &filter.y}) {
            key.insert(key.end(), {1.0 * axis->phases, 1.0 * axis->stride, static_cast<double>(axis->weights.size())});
            std::ranges::for_each(axis->weights, [&](const auto& each) {
                key.insert(key.end(), {1.0 * each.first.first, 1.0 * each.first.second, each.second});
            });
        }
    }
    if (known_.contains(key)) {
        return known_.at(key);
    }
    const Signal signal = images_[image];
    const auto gather = [&](const Bordered& source) {
        return add_polyphase(plan_, source, filters, canvas_.frame, images_.real());
    };
    const bool mixes = signal.has_alpha && all.x.taps() * all.y.taps() > 1;
    const int value =
        mixes ? add_weighted_by_alpha(plan_, signal,
                                      {images_.as_real(image), canvas_.reading.border, canvas_.reading.border_value},
                                      false, gather)
              : gather(source_of(image));

    // Within one size a shift is a filter like any other, and leaves the result where it was.
    Placement placement = signal.placement;
    const bool is_shift = all.x.stride == all.x.phases && all.y.stride == all.y.phases;
    if (all.x.stride == 0 || all.y.stride == 0) {
        placement = canvas_.placement;
    } else if (placement != nowhere &&
               !(is_shift && plan_.is_same_size(plan_.step(signal.value).size_rule, canvas_.frame.size_rule))) {
        placement = {placement.left + all.x.start() * placement.step_x,
                     placement.top + all.y.start() * placement.step_y, placement.step_x * all.x.stride / all.x.phases,
                     placement.step_y * all.y.stride / all.y.phases};
    }
    const int made = add_result(value, image, {}, placement);
    images_.entry(made).quantity.weight *= total;
    return known_[key] = made;
}

int Gathering::read_of_sum(const LatticeSum& sum) {
    const Expression term = graph_[sum.term];
    const int source = graph_[sum.read].read.operand;
    const bool is_plain = term.op == Op::read && (term.read.channel == Read::own_channel ||
                                                  images_[source].channels() <= most_shared_channels);
    const int image = is_plain ? source : image_of_term(sum.term, source);
    // Alpha itself is a mean, whatever the colours' weights sum to.
    const double factor = images_[image].has_alpha ? sum.total : 1;
    std::vector<PlaneWeights> filters = sum.filters;
    for (PlaneWeights& filter : filters) {
        std::ranges::for_each(filter.x.weights, [&](auto& each) { each.second /= factor; });
    }
    const int read = graph_.read(
        {filtered(image, filters, sum.total / factor), 0, 0, is_plain ? term.read.channel : Read::own_channel});
    return factor == 1 ? read : graph_.apply(Op::multiply, read, graph_.literal(factor));
}

int Gathering::read_at_addresses(int read) {
    const Expression expression = graph_[read];
    const auto [x, y, c] = expression.arguments;
    int image = expression.read.operand;
    // Even where there is only one channel to find, an address passes on its NaN, its alpha and its channels.
    const bool is_own =
        c < 0 || (images_[image].channels() == 1 && !graph_.uses(c, Op::read) && !formulas_.bounds_of(c).may_be_nan);
    const double number = is_own ? Read::own_channel : graph_.constant(c).value_or(0.5);
    const bool is_computed = !is_whole(number);
    const std::optional<std::array<Lattice, 2>> lattices = lattices_of(read);
    const bool has_own_addresses = formulas_.channels_in(x, canvas_) > 1 || formulas_.channels_in(y, canvas_) > 1;
    if (!lattices && number != Read::own_channel && !images_[image].has_alpha &&
        (images_[image].channels() > most_shared_channels || has_own_addresses)) {
        return graph_.read({sampled(image, {x, y, c})});
    }
    require(lattices || number == Read::own_channel || !has_own_addresses,
            "addresses of several channels cannot pick a channel of an image with alpha; define that channel first");
    const int plain = graph_.read_at(image, {x, y, -1});
    const bool is_in_place = graph_.image_in(plain) &&
                             plan_.is_same_size(plan_.step(images_[image].value).size_rule, canvas_.frame.size_rule);
    if (graph_.image_in(plain) && !is_in_place && plan_.is_statistic(images_[image].value)) {
        image = filtered(image, {{AxisWeights::at({0}, 0, 1), AxisWeights::at({0}, 0, 1)}}, 1);
    } else if (lattices && !is_in_place) {
        const auto weights = [&](const Lattice& each) {
            return AxisWeights::at(each.addresses, each.stride, canvas_.reading.taps);
        };
        image = filtered(image, {{weights(lattices->front()), weights(lattices->back())}}, 1);
    } else if (!is_in_place) {
        image = sampled(image, {x, y, -1});
    }
    const int channel =
        images_[image].colours() == 1 && number <= 0 ? Read::own_channel : static_cast<int>(is_computed ? 0 : number);
    return is_computed ? graph_.read({picked(image, c)}) : graph_.read({image, 0, 0, channel});
}

int Gathering::address_value(int address, int colours) {
    const std::optional<int> image = graph_.image_in(address);
    if (image && !images_[*image].has_alpha && !plan_.is_statistic(images_[*image].value)) {
        const int given = images_.as_given(*image);
        return sample_bytes(plan_.type(given)) <= 2 ? given : images_.as_real(*image);
    }
    Canvas own = canvas_;
    own.channels = !graph_.uses(address, Op::channel) ? 0 : canvas_.channels != 0 ? canvas_.channels : colours;
    own.name = "an address in " + canvas_.name;
    const Numbers key = key_of(own, {2, address});
    if (!known_.contains(key)) {
        known_[key] = formulas_.image_of({.expressions = {address}, .is_plain_data = true}, own);
    }
    return images_.as_real(known_.at(key));
}

std::array<Reach, 2> Gathering::reach_of(const std::array<int, 3>& addresses) {
    const std::optional<Reach> rows = reach_within(formulas_.bounds_of(addresses[1]), false, canvas_.reading.taps);
    const std::optional<Reach> columns =
        rows ? reach_within(formulas_.bounds_of(addresses[0]), true, canvas_.reading.taps) : std::nullopt;
    return {columns.value_or(whole_axis), rows.value_or(whole_axis)};
}

int Gathering::sampled(int image, const std::array<int, 3>& addresses) {
    const auto [x, y, c] = addresses;
    const Numbers key = key_of(canvas_, {3, image, x, y, c});
    if (known_.contains(key)) {
        return known_.at(key);
    }
    const Signal signal = images_[image];
    const Bounds across = formulas_.bounds_of(x);
    const double row = graph_.constant(y).value_or(NAN);
    Sample step{.has_x = true,
                .has_y = !is_whole(row) || std::abs(row) > Sample::farthest,
                .has_c = c >= 0,
                .taps = canvas_.reading.taps};
    step.row = step.has_y ? 0 : static_cast<int>(row);
    step.taps = across.is_whole && formulas_.bounds_of(y).is_whole ? 1 : step.taps;

    std::vector<int> values;
    int channels = step.has_c ? 1 : signal.colours();
    for (const int address : {x, step.has_y ? y : -1, c}) {
        if (address >= 0) {
            const int value = address_value(address, signal.colours()), own = plan_.shape(value).channels;
            values.push_back(step.taps == 1 ? value : plan_.convert(value, images_.real()));
            require(own == 1 || channels == 1 || own == channels,
                    fmt::format("an address of {} channels cannot read {} channels; give it one, or as many", own,
                                channels));
            channels = std::max(channels, own);
        }
    }
    const Shape size = plan_.shape(signal.value);
    const bool is_size_known = !plan_.is_nominal() || plan_.sizes().is_constant(plan_.step(signal.value).size_rule);
    step.stays_inside = !step.has_y && !step.has_c && !is_float(plan_.type(values.front())) && is_size_known &&
                        across.are_level() && across.lower.constant >= 0 && across.upper.constant < size.width &&
                        step.row >= 0 && step.row < size.height;

    const std::array<Reach, 2> reach = reach_of(addresses);
    const auto gather = [&](const Bordered& source) {
        return add_sample(plan_, source, reach, values, step, images_.real());
    };
    const bool has_own_addresses =
        std::ranges::any_of(values, [&](int value) { return plan_.shape(value).channels > 1; });
    const int value =
        signal.has_alpha && (step.taps > 1 || has_own_addresses)
            ? add_weighted_by_alpha(plan_, signal,
                                    {images_.as_real(image), canvas_.reading.border, canvas_.reading.border_value},
                                    has_own_addresses, gather)
            : gather(source_of(image));
    // A table leaves each pixel where it was. Addresses that follow the coordinates move them.
    const bool moves = formulas_.follows_position(x) || formulas_.follows_position(y);
    return known_[key] = add_result(value, image, addresses, moves ? nowhere : formulas_.placement_of({x, y}, canvas_));
}

/// Hidden colours count as 0, and alpha is one more channel.
int Gathering::picked(int image, int address) {
    const Signal signal = images_[image];
    const int source = signal.has_alpha ? add_visible(plan_,
                                                      Signal{.value = images_.as_real(image),
                                                             .white = signal.white,
                                                             .ranges = signal.ranges,
                                                             .has_alpha = true},
                                                      0, images_.real())
                                        : images_.as_given(image);
    const int value =
        add_sample(plan_, {source}, {}, {address_value(address, signal.colours())}, {.has_c = true}, images_.real());
    Images::Entry plain = images_.entry(image);
    plain.signal.has_alpha = false;
    plain.quantity.bands.clear();
    return add_result(value, images_.add(std::move(plain)),
                      std::array{address, signal.has_alpha ? graph_.read({image}) : -1}, signal.placement);
}

}  // namespace halation::program
