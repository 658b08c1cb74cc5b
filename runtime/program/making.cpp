// Where an expression mixes images of several channels with images of one, there are two ways. Fused code for a few
// channels writes it out for each, and Halide shares what those have in common. Otherwise one formula treats all
// channels alike, and what is the same for all of them is computed beforehand.
#include "program/making.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/limits.h"
#include "core/words.h"
#include "filters/flags.h"

namespace halation::program {
namespace {

constexpr int most_written_channels = 4;
/// Each read of one channel takes the pixels apart. At more offsets than this, that is done once.
constexpr std::size_t most_interleaved_reads = 4;

}  // namespace

FormulaPlanner::FormulaPlanner(const Program& program, PlanBuilder& plan, Graph& graph, Images& images,
                               bool is_generated)
    : program_(program), plan_(plan), graph_(graph), images_(images), is_generated_(is_generated) {
    for (const Definition& definition : program.definitions) {
        for (const int part : definition.reads) {
            offsets_[graph_[part].read.operand].emplace(graph_[part].read.dx, graph_[part].read.dy);
        }
    }
}

int FormulaPlanner::with_known_params(int root) {
    return graph_.substituted(root, [&](const Expression& leaf) {
        const bool is_known = leaf.op == Op::parameter && leaf.origin == Origin::caller &&
                              (!is_generated_ || program_.params[leaf.read.operand].is_fixed);
        return is_known ? std::optional(graph_.literal(program_.params[leaf.read.operand].value)) : std::nullopt;
    });
}

Bounds FormulaPlanner::bounds_of(int root) {
    return program::bounds_of(graph_, with_known_params(root), [&](const Expression& leaf) {
        if (leaf.op == Op::read) {
            // Past an edge, a read finds the border and not a neighbour.
            // The only pixel of a statistic does not follow the coordinates of its reader.
            const Images::Entry& image = images_.entry(leaf.read.operand);
            return leaf.is_addressed() || leaf.read.dx != 0 || leaf.read.dy != 0 ||
                           (plan_.is_statistic(image.signal.value) && !image.bounds.are_level())
                       ? Bounds{}
                       : image.bounds;
        }
        const auto range = leaf.origin == Origin::caller ? program_.params[leaf.read.operand].range : std::nullopt;
        return range ? Bounds::between(range->first, range->second, false)
               : leaf.origin == Origin::caller
                   ? Bounds{.may_be_nan = false}
                   : Bounds::between(0, leaf.op == Op::channel ? max_channels : max_image_side, true);
    });
}

int FormulaPlanner::channels_in(int root, const Canvas& canvas) const {
    int count = 1;
    for (const int part : graph_.parts_of(root)) {
        const Expression& leaf = graph_[part];
        count = std::max(count, leaf.op == Op::read ? colours_in(leaf.read, images_[leaf.read.operand])
                                : leaf.op == Op::channel && canvas.channels != 1 ? 2
                                                                                 : 1);
    }
    return count;
}

bool FormulaPlanner::follows_position(int root) const {
    return std::ranges::any_of(graph_.parts_of(root), [&](int part) {
        const Expression& leaf = graph_[part];
        return leaf.op == Op::x || leaf.op == Op::y ||
               (leaf.op == Op::read && images_.entry(leaf.read.operand).follows_position);
    });
}

Placement FormulaPlanner::placement_of(const std::vector<int>& roots, const Canvas& canvas) const {
    Placement placement = canvas.placement;
    for (const int root : roots) {
        for (const int part : graph_.parts_of(root)) {
            if (graph_[part].op != Op::read || plan_.is_statistic(images_[graph_[part].read.operand].value)) {
                continue;
            }
            const Images::Entry& image = images_.entry(graph_[part].read.operand);
            // What is made from coordinates alone lies wherever the image is that it goes with.
            placement = image.is_pattern ? placement : image.signal.placement;
            if (!image.is_pattern && placement != nowhere) {
                return placement;
            }
        }
    }
    return placement;
}

FormulaPlanner::Channels FormulaPlanner::survey(const Wanted& wanted, int root, const Canvas& canvas) const {
    Channels found{root};
    int widest = 0;
    const std::vector<int> parts = graph_.parts_of(root);
    std::vector<int> reads = wanted.reads;
    for (const int part : parts) {
        const Read& read = graph_[part].read;
        found.is_mixed = found.is_mixed || graph_[part].op == Op::x || graph_[part].op == Op::channel;
        if (graph_[part].op != Op::read) {
            continue;
        }
        reads.push_back(part);
        const Signal& image = images_[read.operand];
        found.is_mixed = found.is_mixed || colours_in(read, image) == 1 || plan_.is_statistic(image.value);
        if (colours_in(read, image) > 1) {
            const auto beside = [&](int each) { return images_[each].has_alpha ? " beside alpha" : ""; };
            if (found.count > 1 && found.count != image.colours()) {
                require(false,
                        fmt::format(
                            "{} has {} channels{} and {} has {}{}, but only one channel stands for any number; pick "
                            "channels as in NAME(x, y, 0), and join them with stack",
                            in_quotes(images_.entry(widest).name), found.count, beside(widest),
                            in_quotes(images_.entry(read.operand).name), image.colours(), beside(read.operand)));
            }
            found.count = image.colours();
            widest = read.operand;
        }
    }
    const auto is_in_place = [](const Read& read) { return read.dx == 0 && read.dy == 0; };
    for (const int part : wanted.is_plain_data ? std::vector<int>() : reads) {
        const Read& read = graph_[part].read;
        if (std::ranges::binary_search(parts, part) && brings_alpha(read, images_[read.operand])) {
            found.alpha = !found.alpha || (is_in_place(read) && !is_in_place(*found.alpha)) ? read : found.alpha;
            found.is_alpha_borrowed &= images_[read.operand].is_alpha_borrowed || read.channel != Read::own_channel;
        }
    }
    // A number of channels counts alpha too. Where it leaves no room for that, the colours are plain data.
    if (canvas.channels != 0 && !(found.alpha && !found.is_alpha_borrowed && canvas.channels == found.count + 1)) {
        require(found.count == 1 || found.count == canvas.channels,
                fmt::format("this image has {} channel{}, but {} has {}; pick one as in NAME(x, y, 0)", canvas.channels,
                            canvas.channels == 1 ? "" : "s", in_quotes(images_.entry(widest).name), found.count));
        found.count = canvas.channels;
        found.alpha = {};
    }
    return found;
}

/// A formula's colours and then their alpha. A stack has its parts' own alpha among its channels, and `with_alpha` has
/// none but its second part.
std::vector<FormulaPlanner::Channels> FormulaPlanner::channels_of(const Wanted& wanted, const Canvas& canvas) {
    std::vector<Channels> all;
    for (const int expression : wanted.expressions) {
        Channels found = survey(wanted, expression, canvas);
        const std::optional<Read> alpha = found.alpha;
        const bool is_stack = wanted.kind == Definition::Kind::stack;
        found.alpha = is_stack ? std::nullopt : alpha;
        all.push_back(found);
        if (alpha && (is_stack ? !found.is_alpha_borrowed : wanted.kind == Definition::Kind::formula)) {
            all.push_back({graph_.read({alpha->operand, alpha->dx, alpha->dy, images_[alpha->operand].colours()})});
        }
    }
    require(wanted.kind != Definition::Kind::with_alpha || all.back().count == 1,
            fmt::format("with_alpha's alpha has {} channels; pick one as in NAME(x, y, 0)", all.back().count));
    return all;
}

/// A formula that only reads what another step has made needs no step.
std::optional<int> FormulaPlanner::as_it_is(const Wanted& wanted, const Canvas& canvas) {
    const std::optional<int> image =
        wanted.kind == Definition::Kind::formula ? graph_.image_in(wanted.expressions.front()) : std::nullopt;
    if (!image || plan_.step(images_[*image].value).is<Input>()) {
        return std::nullopt;
    }
    const Signal& signal = images_[*image];
    const bool fits = plan_.step(signal.value).size_rule == canvas.frame.size_rule &&
                      (canvas.channels == 0 || canvas.channels == signal.channels()) &&
                      !(wanted.is_plain_data && signal.has_alpha) && plan_.type(signal.value) == images_.real() &&
                      !signal.missing.is_marked;
    return fits ? std::optional(images_.as_real(*image)) : std::nullopt;
}

int FormulaPlanner::image_of(const Wanted& wanted, const Canvas& canvas) {
    const std::vector<Channels> parts = channels_of(wanted, canvas);
    const Channels& first = parts.front();
    int channels = 0;
    std::ranges::for_each(parts, [&](const Channels& part) { channels += part.count; });
    const bool is_joined = wanted.kind != Definition::Kind::formula;
    require(channels <= max_stacked_channels || !(is_joined || first.alpha),
            fmt::format("joining {} channels is past the limit of {}", channels, max_stacked_channels));

    const std::vector<int> first_parts = graph_.parts_of(first.root);
    const auto first_read = std::ranges::find(first_parts, Op::read, [&](int part) { return graph_[part].op; });
    const Signal like = images_[first_read != first_parts.end() ? graph_[*first_read].read.operand : 0];
    Images::Entry made{
        .signal = {.white = like.white,
                   .curve = like.curve,
                   .ranges = std::vector<ChannelRange>(channels, {like.white}),
                   .has_alpha = is_joined ? wanted.kind == Definition::Kind::with_alpha : first.alpha.has_value(),
                   .is_alpha_borrowed = !is_joined && first.is_alpha_borrowed,
                   .placement = placement_of(wanted.expressions, canvas)},
        .name = canvas.name,
        .is_pattern = true};
    Signal& result = made.signal;
    setting_ = {.shape = {canvas.frame.width, canvas.frame.height, channels, images_.real()},
                .size_rule = canvas.frame.size_rule,
                .border = canvas.reading.border,
                .border_value = canvas.reading.border_value,
                .description = "formula " + canvas.name,
                .is_generated = is_generated_};
    plan_.check_limits(setting_.shape);
    crop(wanted.expressions, result);

    const bool is_by_pixel = is_joined || result.has_alpha || channels == 1 ||
                             (is_generated_ && first.is_mixed && channels <= most_written_channels);
    const std::optional<int> existing = as_it_is(wanted, canvas);
    FormulaBuilder builder(plan_, program_.params, setting_, !is_by_pixel);
    std::vector<int> results;
    for (const Channels& part : parts) {
        const Guarded own = images_.rewritten(part.root, {setting_.border, setting_.border_value, part.alpha});
        made.gaps = joined(made.gaps, own.gaps);
        builder.expect_nodes(graph_.parts_of(own.root).size() * (is_by_pixel ? channels : 1));
        for (int channel = 0; !existing && channel < (is_by_pixel ? part.count : 1); ++channel) {
            results.push_back(copy(own.root, is_by_pixel ? channel : Read::own_channel, builder));
        }
        made.follows_position = made.follows_position || follows_position(part.root);
        made.is_pattern = made.is_pattern && std::ranges::all_of(graph_.parts_of(part.root), [&](int each) {
                              return graph_[each].op != Op::read || images_.entry(graph_[each].read.operand).is_pattern;
                          });
    }
    result.value = existing ? *existing : builder.finish(results);
    result.missing = {.marker = made.gaps.marker ? made.gaps.marker : like.missing.marker,
                      .has_gaps = made.gaps.are_possible,
                      .is_computed = true};
    describe_units(parts, made);
    if (parts.size() == 1 && setting_.border != Border::crop) {
        made.bounds = bounds_of(first.root);
        const std::optional<int> only = graph_.image_in(first.root);
        made.copy_of = only && !wanted.is_plain_data && plan_.shape(images_[*only].value).channels == channels &&
                               plan_.step(images_[*only].value).size_rule == canvas.frame.size_rule
                           ? only
                           : std::nullopt;
    }
    return images_.add(std::move(made));
}

void FormulaPlanner::describe_units(const std::vector<Channels>& parts, Images::Entry& made) const {
    Signal& result = made.signal;
    Quantity& kept = made.quantity;
    const auto of_read = [&](const Read& read) {
        Quantity quantity = images_.entry(read.operand).quantity;
        if (std::vector<int>& bands = quantity.bands; !bands.empty()) {
            bands = read.channel == Read::own_channel
                        ? std::vector(bands.begin(), bands.begin() + images_[read.operand].colours())
                        : std::vector{bands[read.channel]};
        }
        return quantity;
    };
    result.is_picture = false;
    for (const Channels& found : parts) {
        Quantity quantity = quantity_of(graph_, found.root, of_read);
        // One band that stands for several channels is each of them.
        const bool keeps_units = quantity.keeps_units();
        for (int channel = 0; channel < found.count; ++channel) {
            result.bands.push_back(keeps_units ? quantity.bands[channel % quantity.bands.size()] : -1);
        }
        result.is_picture |=
            quantity.is_picture && !(result.has_alpha && found.root == parts.back().root && parts.size() > 1);
        kept = std::move(quantity);
    }
    if (parts.size() > 1 || std::ssize(kept.bands) != result.channels()) {
        kept = {.bands = std::ranges::count(result.bands, -1) < result.channels() ? result.bands : std::vector<int>()};
    }
    kept.is_picture = result.is_picture;
}

/// Under `border crop`, keeps the pixels all of whose reads are inside.
void FormulaPlanner::crop(const std::vector<int>& roots, Signal& result) {
    crop_ = {};
    Region reach = {{0, 1}, {0, 1}};
    for (const int root : setting_.border == Border::crop ? roots : std::vector<int>()) {
        for (const int part : graph_.parts_of(root)) {
            reach = hull(reach, Region{{graph_[part].read.dx, 1}, {graph_[part].read.dy, 1}});
        }
    }
    Shape& shape = setting_.shape;
    if (reach.x.count > shape.width || reach.y.count > shape.height) {
        throw Error(
            Error::Kind::data,
            fmt::format("'border crop' leaves no pixel: reads over {}x{} do not fit into {}x{}; choose another border",
                        reach.x.count, reach.y.count, shape.width, shape.height));
    }
    crop_ = {reach.x.count, reach.y.count, reach.x.first, reach.y.first, Border::crop};
    shape.width -= crop_.width - 1;
    shape.height -= crop_.height - 1;
    result.crop_by(crop_);
}

/// The largest parts that differ only from pixel to pixel, and are long enough for a step of their own.
std::set<int> FormulaPlanner::parts_for_all_channels(const std::vector<int>& parts) const {
    constexpr int least_operations = 3;
    std::map<int, int> operations = {{-1, 0}};
    std::set<int> found;
    for (const int part : parts) {
        const Expression& expression = graph_[part];
        const bool is_single =
            expression.op == Op::read
                ? colours_in(expression.read, images_[expression.read.operand]) == 1
                : expression.op != Op::channel &&
                      std::ranges::all_of(expression.arguments, [&](int each) { return operations.contains(each); });
        int count = expression.arguments[0] < 0 || graph_.is_uniform(part) ? 0 : 1;
        for (const int argument : expression.arguments) {
            count += is_single ? operations.at(argument) : 0;
            if (!is_single && operations.contains(argument) && operations.at(argument) >= least_operations) {
                found.insert(argument);
            }
        }
        if (is_single) {
            operations[part] = std::min(count, least_operations);
        }
    }
    return found;
}

int FormulaPlanner::copy(int root, int channel, FormulaBuilder& builder) {
    const std::vector<int> parts = graph_.parts_of(root);
    const std::set<int> single = channel == Read::own_channel ? parts_for_all_channels(parts) : std::set<int>();
    std::map<int, int> uses = {{root, 1}};
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        for (const int argument : graph_[*part].arguments) {
            uses[argument] += uses[*part] > 0 && !single.contains(*part) ? 1 : 0;
        }
    }
    std::map<int, int> copies = {{-1, -1}};
    for (const int part : parts) {
        Expression expression = graph_[part];
        if (uses[part] == 0) {
            continue;
        }
        if (single.contains(part)) {
            FormulaBuilder own(plan_, program_.params, setting_, false);
            own.expect_nodes(graph_.parts_of(part).size());
            expression = {.op = Op::read, .read = {own.finish({copy(part, 0, own)}), 0, 0, 0}};
        } else if (expression.op == Op::read) {
            expression.read = read_of(expression.read, channel);
        } else if (expression.op == Op::channel && channel != Read::own_channel) {
            expression = {.value = 1.0 * channel};
        } else if (const bool is_slow = expression.op == Op::sin || expression.op == Op::cos;
                   is_slow && !is_generated_ && graph_.is_uniform(part)) {
            // The interpreter would work it out for each sample.
            const std::optional<double> number = graph_.constant(with_known_params(part));
            expression = number ? Expression{.value = *number, .origin = Origin::caller} : expression;
        }
        std::ranges::for_each(expression.arguments, [&](int& argument) { argument = copies.at(argument); });
        copies[part] = builder.add(expression, uses[part] > 1);
    }
    return copies.at(root);
}

/// A read of an image as one of a value, for the formula of `channel`. Whole RGBA pixels fit the vectors as they are.
Read FormulaPlanner::read_of(const Read& read, int channel) {
    const int value = images_.as_real(read.operand), channels = plan_.shape(value).channels;
    const int own = channels == 1 ? 0 : read.channel == Read::own_channel ? channel : read.channel;
    const int dx = plan_.is_statistic(value) ? 0 : read.dx - crop_.left,
              dy = plan_.is_statistic(value) ? 0 : read.dy - crop_.top;
    if (own == Read::own_channel || channels == 1 || channels == 4 ||
        offsets_[read.operand].size() <= most_interleaved_reads) {
        return {value, dx, dy, own};
    }
    const auto [plane, is_new] = planes_.try_emplace({value, own});
    if (is_new) {
        plane->second = plan_.each_pixel({sample(value, own)}, images_.real(), "take a channel");
    }
    return {plane->second, dx, dy, 0};
}

}  // namespace halation::program
