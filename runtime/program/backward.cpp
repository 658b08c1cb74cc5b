// Goes through a program's definitions from the last to the first. The gradient of each is a sum of shares, one for
// each use, which are expressions on its own pixels. They become images only where they must: before a stage, a total
// or a shift. Forward images are computed again, so a forward pass keeps nothing but its inputs.
#include "program/backward.h"

#include <fmt/format.h>

#include <utility>

#include "core/words.h"
#include "filters/flags.h"
#include "program/partials.h"

namespace halation::program {
namespace {

/// A longer gradient becomes an image, or else a chain of formulas would repeat it in each of its links.
constexpr std::size_t most_repeated_parts = 48;

class Differentiator {
public:
    Differentiator(const Program& forward, const PlanBuilder& plan, std::span<const Signal> images)
        : made_(forward),
          graph_(made_.graph),
          plan_(plan),
          images_(images),
          varies_(images.size()),
          shares_(images.size()) {
        for (Definition& definition : made_.definitions) {
            std::ranges::for_each(definition.expressions, [&](int& root) { root = without_sizes_in_channels(root); });
        }
    }

    Program run(std::span<const int> wanted) {
        for (const int input : wanted) {
            varies_[made_.inputs.at(input)] = true;
        }
        mark_what_varies();
        auto gradient = made_.inputs.end() - std::ranges::count_if(made_.outputs, &Output::has_gradient);
        for (const Output& output : std::exchange(made_.outputs, {})) {
            if (output.has_gradient()) {
                shares_[output.definition].push_back(graph_.read({*gradient++}));
            }
        }
        for (current_ = static_cast<int>(images_.size()) - 1; current_ >= 0; --current_) {
            const Definition definition = made_.definitions[current_];
            try {
                if (varies_[current_] && !shares_[current_].empty() && definition.kind != Definition::Kind::input) {
                    pass_back(definition, sum_of_shares());
                }
            } catch (const Error& error) {
                throw error_at(made_.text, definition.position, error.what(), error.kind(), definition.context);
            }
        }
        for (const int input : wanted) {
            current_ = made_.inputs[input];
            const int sum = sum_of_shares();
            made_.outputs.push_back({made_.definitions[current_].name, image_of(sum, extent_of(current_))});
        }
        return std::move(made_);
    }

private:
    [[nodiscard]] Shape shape_of(int image) const { return plan_.shape(images_[image].value); }
    [[nodiscard]] bool is_statistic(int image) const { return plan_.is_statistic(images_[image].value); }

    /// A channel that `channels(f)` picks is a constant one.
    int without_sizes_in_channels(int root) {
        return graph_.substituted(root, [&](const Expression& leaf) {
            const bool counts_channels = leaf.measured >= 0 && leaf.origin == Origin::planner;
            return counts_channels ? std::optional(graph_.literal(shape_of(leaf.measured).channels)) : std::nullopt;
        });
    }

    void mark_what_varies() {
        const auto reads_varying = [&](int root) {
            return std::ranges::any_of(graph_.parts_of(with_given_params(graph_, made_.params, root)), [&](int part) {
                return graph_[part].op == Op::read && varies_[graph_[part].read.operand];
            });
        };
        for (const int root : made_.in_flags) {
            require(!reads_varying(root), "a param in a stage's flag has no gradient; detach its tensor");
        }
        for (std::size_t index = 0; index < images_.size(); ++index) {
            const Definition& each = made_.definitions[index];
            const bool has_source = each.kind == Definition::Kind::stages || each.kind == Definition::Kind::total;
            varies_[index] = varies_[index] ||
                             (has_source ? varies_[each.source] : std::ranges::any_of(each.expressions, reads_varying));
        }
    }

    /// It belongs to the definition that is being gone through.
    int add(Definition definition) {
        const Definition& own = made_.definitions[current_];
        definition.name = "d_" + own.name;
        definition.position = own.position;
        definition.context = own.context;
        made_.definitions.push_back(std::move(definition));
        return static_cast<int>(made_.definitions.size()) - 1;
    }

    /// The size and the channels of a forward image, with a margin.
    Extent extent_of(int image, int more_columns = 0, int more_rows = 0) {
        const auto side = [&](Origin origin, int more) {
            const int own = graph_.add({.op = Op::parameter, .origin = origin, .measured = image});
            return more == 0 ? own : graph_.apply(Op::add, own, graph_.literal(more));
        };
        return {side(Origin::width, more_columns), side(Origin::height, more_rows),
                graph_.literal(shape_of(image).channels)};
    }

    int image_of(int root, const Extent& extent, const Reading& reading = {}) {
        const auto [known, is_new] = known_.try_emplace(
            {root, extent.width, extent.height, extent.channels, reading.border, reading.border_value, reading.taps});
        if (is_new) {
            known->second =
                add({.kind = Definition::Kind::formula, .expressions = {root}, .reading = reading, .extent = extent});
        }
        return known->second;
    }

    /// Each share that comes back through stages is added to an image of those before it. That sum is fused into the
    /// stage's kernel, so only two images are alive at a time.
    int sum_of_shares() {
        const auto follows_stages = [&](int root) {
            return std::ranges::any_of(graph_.parts_of(root), [&](int part) {
                return graph_[part].op == Op::read &&
                       made_.definitions[graph_[part].read.operand].kind >= Definition::Kind::backward;
            });
        };
        std::vector<int> terms;
        for (const int share : shares_[current_]) {
            if (follows_stages(share) && std::ranges::any_of(terms, follows_stages)) {
                terms = {graph_.read({image_of(graph_.reduce(Op::add, terms), extent_of(current_))})};
            }
            terms.push_back(share);
        }
        return terms.empty() ? graph_.literal(0) : graph_.reduce(Op::add, terms);
    }

    void pass_back(const Definition& definition, int gradient) {
        const Signal& own = images_[current_];
        require(definition.kind != Definition::Kind::with_alpha, "with_alpha has no gradient");
        if (definition.kind == Definition::Kind::stages) {
            const int source = image_of(gradient, extent_of(current_));
            shares_[definition.source].push_back(
                graph_.read({add({.kind = Definition::Kind::backward, .source = source, .forward = current_})}));
            return;
        }
        require(!own.has_alpha && !own.missing.has_gaps, "an image with alpha or missing samples has no gradient");
        if (definition.kind == Definition::Kind::total) {
            through_total(definition, gradient);
        } else if (definition.kind == Definition::Kind::stack) {
            through_stack(definition, gradient);
        } else {
            const bool is_long = graph_.parts_of(gradient).size() > most_repeated_parts;
            through_formula(definition, definition.expressions.front(),
                            is_long ? graph_.read({image_of(gradient, extent_of(current_))}) : gradient,
                            shape_of(current_).channels);
        }
    }

    void through_total(const Definition& definition, int gradient) {
        constexpr std::array words = {"sum", "mean", "minimum", "maximum", "percentile"};
        require(definition.total <= Total::mean, fmt::format("the {} of an image has no gradient; sum and mean have",
                                                             words.at(static_cast<std::size_t>(definition.total))));
        const Extent source = extent_of(definition.source);
        const int count = graph_.apply(Op::multiply, source.width, source.height);
        const int each = definition.total == Total::mean ? graph_.apply(Op::divide, gradient, count) : gradient;
        shares_[definition.source].push_back(graph_.read({image_of(each, extent_of(current_))}));
    }

    void through_stack(const Definition& definition, int gradient) {
        const int all = image_of(gradient, extent_of(current_));
        int first = 0;
        for (const int root : definition.expressions) {
            std::vector<int> channels;
            for (int count = channels_in(root); count > 0; --count) {
                channels.push_back(graph_.read({all, 0, 0, first++}));
            }
            const int own = channels.size() == 1
                                ? channels.front()
                                : graph_.read({add({.kind = Definition::Kind::stack, .expressions = channels})});
            through_formula(definition, root, own, static_cast<int>(channels.size()));
        }
    }

    [[nodiscard]] int channels_in(int root) const {
        int count = 1;
        for (const int part : graph_.parts_of(root)) {
            const Expression& each = graph_[part];
            if (each.op == Op::read && each.read.channel == Read::own_channel && each.arguments[2] < 0) {
                count = std::max(count, shape_of(each.read.operand).channels);
            }
        }
        return count;
    }

    /// Under `border crop` the offsets count from the top left of all reads. A share has only some of those.
    int uncropped(const Definition& definition, int root) {
        Cell least;
        for (const int each : definition.expressions) {
            for (const int part : graph_.parts_of(each)) {
                least = {std::min(least.x, graph_[part].read.dx), std::min(least.y, graph_[part].read.dy)};
            }
        }
        return graph_.substituted(root, [&](const Expression& leaf) {
            const Read& read = leaf.read;
            return leaf.op == Op::read
                       ? std::optional(graph_.read({read.operand, read.dx - least.x, read.dy - least.y, read.channel}))
                       : std::nullopt;
        });
    }

    void through_formula(const Definition& definition, int root, int gradient, int channels) {
        Reading reading = definition.reading;
        if (reading.border == Border::crop) {
            root = uncropped(definition, root);
            reading.border = Border::constant;
        }
        Extent extent = extent_of(current_);
        extent.channels = graph_.literal(channels);
        const int whole = with_whole_offsets(graph_, with_given_params(graph_, made_.params, root), reading.taps);
        std::map<int, std::map<Cell, std::vector<int>>> by_image;
        for (const auto& [part, own] :
             gradients_of_reads(graph_, whole, gradient, [&](int image) { return varies_[image]; })) {
            const Read read = graph_[part].read;
            const int share = in_channels_of(read, own, extent, reading);
            by_image[read.operand][is_statistic(read.operand) ? Cell{} : Cell{read.dx, read.dy}].push_back(share);
        }
        for (const auto& [image, by_offset] : by_image) {
            extent.channels = graph_.literal(shape_of(image).channels);
            through_reads(image, by_offset, extent, reading);
        }
    }

    /// One channel that stood for several gets their sum, and a channel that was not read gets nothing.
    int in_channels_of(const Read& read, int share, const Extent& extent, const Reading& reading) {
        const int own = shape_of(read.operand).channels;
        const auto channels = static_cast<int>(graph_[extent.channels].value);
        if (read.channel == Read::own_channel && own == channels) {
            return share;
        }
        if (channels > 1 || graph_.uses(share, Op::channel)) {
            const int image = image_of(share, extent, reading);
            std::vector<int> each;
            while (std::ssize(each) < channels) {
                each.push_back(graph_.read({image, 0, 0, static_cast<int>(each.size())}));
            }
            share = graph_.reduce(Op::add, each);
        }
        const int is_read =
            graph_.apply(Op::equal, graph_.apply(Op::channel), graph_.literal(std::min(read.channel, own - 1)));
        return own == 1 ? share : graph_.apply(Op::select, is_read, share, graph_.literal(0));
    }

    /// Whether an expression means the same on any border.
    [[nodiscard]] bool reads_in_place(int root) const {
        return std::ranges::none_of(graph_.parts_of(root), [&](int part) {
            const Expression& each = graph_[part];
            return each.op == Op::read && (each.is_addressed() || each.read.dx != 0 || each.read.dy != 0 ||
                                           (each.read.operand < std::ssize(images_) &&
                                            !is_statistic(each.read.operand) && !has_same_size(each.read.operand)));
        });
    }

    [[nodiscard]] bool has_same_size(int image) const {
        return shape_of(image).width == shape_of(current_).width && shape_of(image).height == shape_of(current_).height;
    }

    /// A share moves back by the offset of its read. What then lies in the border is folded onto the image.
    void through_reads(int image, const std::map<Cell, std::vector<int>>& by_offset, const Extent& extent,
                       const Reading& reading) {
        const bool needs_fold =
            !has_same_size(image) || (reading.border != Border::constant && reading.border != Border::wrap);
        std::map<Cell, int> moved;
        Region reach;
        for (const auto& [offset, shares] : by_offset) {
            const int sum = graph_.reduce(Op::add, shares);
            if (offset == Cell{} && has_same_size(image)) {
                shares_[image].push_back(reads_in_place(sum) ? sum : graph_.read({image_of(sum, extent, reading)}));
            } else if (is_statistic(image)) {
                shares_[image].push_back(
                    graph_.read({add({.kind = Definition::Kind::total, .source = image_of(sum, extent, reading)})}));
            } else {
                moved[offset] = sum;
                reach = hull(reach, Region{{offset.x, 1}, {offset.y, 1}});
            }
        }
        if (moved.empty()) {
            return;
        }
        const Cell corner = needs_fold ? Cell{reach.x.first, reach.y.first} : Cell{};
        std::vector<int> terms;
        for (const auto& [offset, share] : moved) {
            // The terms of a weighted sum differ only by a factor, and so can read one image.
            const auto [factor, rest] = factored(share);
            const int read = graph_.read({image_of(rest, extent, reading), corner.x - offset.x, corner.y - offset.y});
            terms.push_back(factor < 0 ? read : graph_.apply(Op::multiply, read, factor));
        }
        Extent wider = needs_fold ? extent_of(current_, reach.x.count - 1, reach.y.count - 1) : extent;
        wider.channels = extent.channels;
        const int spread =
            image_of(graph_.reduce(Op::add, terms), wider, {needs_fold ? Border::constant : reading.border});
        shares_[image].push_back(graph_.read({needs_fold ? add({.kind = Definition::Kind::fold,
                                                                .reading = reading,
                                                                .source = spread,
                                                                .forward = image,
                                                                .corner = corner})
                                                         : spread}));
    }

    /// A product as the part that is the same for all pixels, or -1, and the rest.
    std::pair<int, int> factored(int root) {
        const Expression own = graph_[root];
        if (own.op != Op::multiply || !graph_.is_uniform(own.arguments[1])) {
            return {-1, root};
        }
        const auto [factor, rest] = factored(own.arguments[0]);
        return {factor < 0 ? own.arguments[1] : graph_.apply(Op::multiply, factor, own.arguments[1]), rest};
    }

    Program made_;
    Graph& graph_;
    const PlanBuilder& plan_;
    std::span<const Signal> images_;
    /// These two are by forward definition.
    std::vector<bool> varies_;
    std::vector<std::vector<int>> shares_;
    /// The formulas that have been added.
    std::map<std::tuple<int, int, int, int, Border, double, int>, int> known_;
    int current_ = 0;
};

}  // namespace

Program backward_of(const Program& forward, const PlanBuilder& plan, std::span<const Signal> images,
                    std::span<const int> wanted) {
    return Differentiator(forward, plan, images).run(wanted);
}

}  // namespace halation::program
