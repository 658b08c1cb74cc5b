// Gives a program's definitions their sizes, their meanings and their steps.
#include "program/planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/limits.h"
#include "core/words.h"
#include "filters/flags.h"
#include "plan/markers.h"
#include "plan/transposes.h"
#include "program/gathering.h"

namespace halation::program {
namespace {

class Planner {
public:
    Planner(const Program& program, const Planning& planning)
        : program_(program),
          graph_(program.graph),
          planning_(planning),
          plan_(planning.plan),
          images_(plan_, graph_, program.definitions.size(), planning.real),
          formulas_(program, plan_, graph_, images_, planning.is_generated),
          gathering_(plan_, graph_, images_, formulas_),
          is_needed_(program.needed_for(planning.outputs)) {}

    std::vector<Signal> run() {
        add_inputs();
        for (int index = 0; index < std::ssize(program_.definitions); ++index) {
            const Definition& definition = program_.definitions[index];
            if (!is_needed_[index] || definition.kind == Definition::Kind::input) {
                continue;
            }
            try {
                Images::Entry made = entry_for(index);
                made.name = definition.name;
                plan_.name(made.signal.value, as_identifier(definition.name));
                images_.entry(index) = std::move(made);
            } catch (const Error& error) {
                throw error_at(program_.text, definition.position, error.what(), error.kind(), definition.context);
            }
        }
        std::vector<Signal> all;
        while (all.size() < program_.definitions.size()) {
            all.push_back(images_[static_cast<int>(all.size())]);
        }
        return all;
    }

private:
    /// The numbers in stages' flags that follow given params are the values right after the inputs, as
    /// `adjustables_of` has promised.
    void add_inputs() {
        for (std::size_t input = 0; input < program_.inputs.size(); ++input) {
            Images::Entry& made = images_.entry(program_.inputs[input]) = entry_of(planning_.inputs.at(input));
            made.quantity.is_neutral = input > 0;
            made.name = program_.definitions[program_.inputs[input]].name;
        }
        for (const int root : program_.options.given.empty() ? std::vector<int>() : program_.in_flags) {
            Step number = formula_step({term_of(with_given_params(graph_, program_.params, root))}, false);
            number.shape = {1, 1, 1, planning_.real};
            number.description = "number for a flag";
            number.size_rule = plan_.add_size(1, 1);
            plan_.add(std::move(number));
        }
    }

    /// The gradient of an image is plain data, with that image's channels.
    [[nodiscard]] Images::Entry gradient_entry(int value) const {
        const int channels = plan_.shape(value).channels;
        return entry_of(
            {.value = value, .ranges = std::vector<ChannelRange>(channels), .bands = std::vector(channels, -1)});
    }

    Images::Entry entry_for(int index) {
        const Definition& definition = program_.definitions[index];
        switch (definition.kind) {
            case Definition::Kind::backward:
                return gradient_entry(planning_.plan_backward(definition.forward,
                                                              images_[program_.definitions[definition.forward].source],
                                                              images_.as_real(definition.source)));
            case Definition::Kind::fold:
                return gradient_entry(add_folded(plan_, images_.as_real(definition.source), definition.corner,
                                                 definition.reading.border, images_[definition.forward].value));
            case Definition::Kind::stages: {
                Signal image = planning_.plan_stages(index, images_[definition.source]);
                image.came_as_bytes = false;
                Images::Entry made = entry_of(image);
                made.follows_position = images_.entry(definition.source).follows_position;
                made.is_pattern = images_.entry(definition.source).is_pattern;
                return made;
            }
            case Definition::Kind::total:
                return total(definition);
            case Definition::Kind::turn_start:
                return carried(definition.source);
            case Definition::Kind::loop_result:
                end_loop(index);
                return carried(definition.source);
            default:
                return computed(definition);
        }
    }

    /// For an input, or the result of stages.
    [[nodiscard]] Images::Entry entry_of(const Signal& image) const {
        const Missing& missing = image.missing;
        const SampleType type = plan_.type(image.value);
        const bool are_possible = missing.has_gaps || (missing.is_marked && holds(type, missing.marker.value_or(NAN)));
        const bool has_bands = std::ranges::count(image.bands, -1) < image.channels();
        return {.signal = image,
                .gaps = {are_possible, are_possible ? missing.marker : std::nullopt},
                .quantity = {.bands = has_bands ? image.bands : std::vector<int>(), .is_picture = image.is_picture},
                .bounds = is_float(type) || are_possible
                              ? Bounds{}
                              : Bounds::between(is_unsigned(type) ? 0 : -white_of(type) - 1, white_of(type), true)};
    }

    Images::Entry total(const Definition& definition) {
        Images::Entry made = images_.entry(definition.source);
        Signal source = made.signal;
        source.value = images_.as_given(definition.source);
        source.missing.has_gaps = made.gaps.are_possible;
        const double share = definition.expressions.empty() ? 0 : graph_[definition.expressions.front()].value;
        const int value =
            add_total(plan_, counted_samples(plan_, source, source.colours(), planning_.real), definition.total, share);
        made.gaps.are_possible = made.gaps.are_possible && definition.total != Total::sum;
        made.quantity.bands.resize(made.quantity.bands.empty() || definition.total == Total::sum ? 0
                                                                                                 : source.colours());
        made.quantity.is_picture = made.quantity.is_picture && definition.total != Total::sum;
        const Signal signal{
            .value = plan_.convert(value, planning_.real),
            .white = source.white,
            .curve = source.curve,
            .ranges = std::vector<ChannelRange>(source.colours(), {source.white}),
            .bands = made.quantity.keeps_units() ? made.quantity.bands : std::vector(source.colours(), -1),
            .is_picture = made.quantity.is_picture,
            .missing = {.marker = made.gaps.marker, .has_gaps = made.gaps.are_possible, .is_computed = true},
            .placement = nowhere};
        return {.signal = signal, .gaps = made.gaps, .quantity = made.quantity, .is_pattern = true};
    }

    /// A copy, of which nothing is known that a turn could change.
    Images::Entry carried(int image) {
        Images::Entry made = images_.entry(image);
        made.signal = unbounded(made.signal);
        made.signal.value = plan_.copy(images_.as_real(image));
        made.signal.may_be_negative = made.signal.hides_colour = true;
        made.signal.missing = {
            .marker = made.signal.missing.marker, .has_gaps = made.gaps.are_possible, .is_computed = true};
        made.bounds = {};
        made.copy_of = {};
        return made;
    }

    /// Adds the end of the loop, for the first of its results that is needed.
    void end_loop(int result) {
        const Definition& definition = program_.definitions[result];
        const int first = definition.source - definition.place;
        if (!ended_loops_.insert(first).second) {
            return;
        }
        std::vector<Operand> starts, ends;
        const auto whole = [](int value) { return Operand{value, whole_axis, whole_axis}; };
        std::vector<int> names;
        for (int start = first; program_.definitions[start].kind == Definition::Kind::turn_start &&
                                program_.definitions[start].position == definition.position;
             ++start) {
            is_needed_[start] ? names.push_back(start) : void();
        }
        for (const int start : names) {
            const int next = program_.definitions[start].next;
            const Signal before = images_[start], after = images_[next];
            if (plan_.is_volume() ||
                !plan_.is_same_size(plan_.step(before.value).size_rule, plan_.step(after.value).size_rule) ||
                before.channels() != after.channels() || before.has_alpha != after.has_alpha ||
                before.placement != after.placement ||
                images_.entry(next).gaps.are_possible != images_.entry(start).gaps.are_possible) {
                throw LoopChangesShapes();
            }
            // A value that is made outside the turn, or carried twice, cannot hand its memory on.
            const int value = images_.as_real(next);
            const bool is_its_own = value > images_[names.back()].value &&
                                    std::ranges::count(ends, value, &Operand::value) == 0 &&
                                    !plan_.step(value).is_stored_whole;
            starts.push_back(whole(before.value));
            ends.push_back(whole(is_its_own ? value : plan_.copy(value)));
            plan_.store_whole(ends.back().value);
        }
        starts.insert(starts.end(), ends.begin(), ends.end());
        plan_.add({.kind = Repeat{{}, definition.turns},
                   .operands = starts,
                   .shape = {1, 1, 1, planning_.real},
                   .description = fmt::format("end a loop of {} turns", definition.turns),
                   .is_stored_whole = true,
                   .size_rule = plan_.add_size(1, 1)});
    }

    /// Gives the sizes of other images their values.
    int measured(int root) {
        return graph_.substituted(root, [&](const Expression& leaf) -> std::optional<int> {
            if (leaf.measured < 0) {
                return std::nullopt;
            }
            const int value = images_[leaf.measured].value;
            const Node side = leaf.origin == Origin::planner ? Node{.value = 1.0 * plan_.shape(value).channels}
                                                             : plan_.side_of(value, leaf.origin).part().node;
            return graph_.add({.op = side.op, .value = side.value, .origin = side.origin, .measured = side.size_rule});
        });
    }

    /// For an expression of sizes, or of images of one pixel.
    Term term_of(int root) {
        std::map<int, Term> terms;
        for (const int part : graph_.parts_of(root)) {
            const Expression& each = graph_[part];
            Term::Part made{{.op = each.op, .value = each.value, .origin = each.origin, .size_rule = each.measured}};
            for (const int argument : std::span(each.arguments.begin(), std::ranges::find(each.arguments, -1))) {
                made.arguments.push_back(terms.at(argument));
            }
            made.node.name = each.op != Op::parameter ? "" : each.origin == Origin::width ? "width" : "height";
            terms.emplace(part,
                          each.op == Op::read ? statistic(images_[each.read.operand].value, 0) : Term(std::move(made)));
        }
        return terms.at(root);
    }

    /// The expression as a formula on sizes, and its value in this plan.
    std::pair<Term, double> side_from(int root, std::string_view what) {
        root = measured(root);
        const double length =
            graph_
                .constant(graph_.substituted(root, [&](const Expression& leaf) { return graph_.literal(leaf.value); }))
                .value_or(NAN);
        // Compiled code checks a size that is only known when it runs.
        if (plan_.is_nominal() && !graph_.constant(root)) {
            return {term_of(root), length >= 1 ? std::floor(std::min(length, 1e9)) : 1};
        }
        if (const std::string complaint = complaint_about_side(what, length); !complaint.empty()) {
            throw Error(Error::Kind::data, complaint);
        }
        return {term_of(root), length};
    }

    [[nodiscard]] Canvas canvas_like(int image) const {
        return {.frame = frame_of(plan_, images_[image].value), .placement = images_[image].placement};
    }

    Canvas own_canvas(const Extent& extent) {
        const auto [across, width] = side_from(extent.width, "width");
        const auto [down, height] = side_from(extent.height, "height");
        const Node &a = across.part().node, &b = down.part().node;
        Canvas canvas{.frame = {static_cast<int>(width), static_cast<int>(height), a.size_rule}, .placement = nowhere};
        if (a.origin != Origin::width || b.origin != Origin::height || a.size_rule != b.size_rule) {
            canvas.frame.size_rule = plan_.add_size(std::get<Formula>(formula_step({across, down}, false).kind),
                                                    canvas.frame.width, canvas.frame.height);
        } else if (const int like = graph_[extent.width].measured; like >= 0) {
            canvas.placement = images_[like].placement;
        }
        canvas.is_own = true;
        return canvas;
    }

    /// The images that are read in place or at a constant offset, in the order of the expressions' parts.
    std::vector<int> aligned_images(const std::vector<int>& roots) {
        std::vector<int> images;
        for (const int root : roots) {
            for (const int part : graph_.parts_of(root)) {
                const Expression read = graph_[part];
                const auto is_shift = [&](std::size_t axis) { return graph_.is_shift(read.arguments.at(axis), axis); };
                if (read.op == Op::read && (!read.is_addressed() || (is_shift(0) && is_shift(1))) &&
                    std::ranges::count(images, read.read.operand) == 0) {
                    images.push_back(read.read.operand);
                }
            }
        }
        return images;
    }

    Canvas canvas_for(const Definition& definition, const std::vector<int>& roots) {
        std::vector<int> images = aligned_images(roots);
        const bool has_statistics =
            std::erase_if(images, [&](int image) { return plan_.is_statistic(images_[image].value); }) > 0;
        if (definition.extent && (!definition.extent->yields_to_reads || images.empty())) {
            return own_canvas(*definition.extent);
        }
        const auto needs_pixels = [&](int root) {
            return std::ranges::any_of(graph_.parts_of(root), [&](int part) {
                return graph_[part].is_addressed() ||
                       (graph_[part].arguments[0] < 0 && graph_[part].op != Op::read && !graph_.is_uniform(part));
            });
        };
        if (images.empty()) {
            return has_statistics && std::ranges::none_of(roots, needs_pixels)
                       ? Canvas{.frame = {1, 1, plan_.add_size(1, 1)}, .placement = nowhere}
                       : canvas_like(0);
        }
        for (const int image : images) {
            const Shape own = plan_.shape(images_[image].value), first = plan_.shape(images_[images.front()].value);
            if (own.width != first.width || own.height != first.height) {
                require(false,
                        fmt::format("{} is {}x{} and {} is {}x{}, but images in one expression must have one size",
                                    in_quotes(images_.entry(images.front()).name), first.width, first.height,
                                    in_quotes(images_.entry(image).name), own.width, own.height));
            }
        }
        return canvas_like(images.front());
    }

    Images::Entry computed(const Definition& definition) {
        FormulaPlanner::Wanted wanted{definition.expressions, definition.kind, definition.reads};
        std::ranges::for_each(wanted.expressions, [&](int& root) { root = measured(root); });
        Canvas canvas = canvas_for(definition, wanted.expressions);
        if (definition.extent && definition.extent->channels >= 0) {
            require(graph_.constant(measured(definition.extent->channels)).has_value(),
                    "an image's channels cannot depend on a width or a height");
            canvas.channels = static_cast<int>(side_from(definition.extent->channels, "channels").second);
        }
        canvas.reading = definition.reading;
        canvas.name = definition.name;
        plan_.check_limits({canvas.frame.width, canvas.frame.height});
        std::ranges::for_each(wanted.expressions, [&](int& root) {
            root = gathering_.resolved(with_given_params(graph_, program_.params, root), canvas);
        });
        return images_.entry(formulas_.image_of(wanted, canvas));
    }

    const Program& program_;
    /// The program's, and what is rewritten.
    Graph graph_;
    const Planning& planning_;
    PlanBuilder& plan_;
    Images images_;
    FormulaPlanner formulas_;
    Gathering gathering_;
    /// By definition.
    std::vector<bool> is_needed_;
    /// By the first of their definitions.
    std::set<int> ended_loops_;
};

}  // namespace

std::vector<Signal> plan_program(const Program& program, const Planning& planning) {
    return Planner(program, planning).run();
}

}  // namespace halation::program
