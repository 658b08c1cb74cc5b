// Gives a program's definitions their shapes and their steps.
//
// Where an expression mixes images of several channels with images of one, there are two ways. Fused code writes it out
// for each channel, and Halide shares what those have in common. The interpreter is fastest on whole rows of samples,
// so for it the single channel is first repeated.
#include "program/planner.h"

#include <fmt/format.h>

#include <set>

#include "core/words.h"
#include "program/formulas.h"
#include "program/scanner.h"
#include "program/window_sums.h"

namespace halation::program {
namespace {

constexpr int most_written_channels = 4;

[[noreturn]] void refuse(const std::string& complaint) {
    throw Error(Error::Kind::usage, complaint);
}

class Planner {
public:
    Planner(const Program& program, const Planning& planning)
        : program_(program),
          graph_(program.graph),
          planning_(planning),
          plan_(planning.plan),
          images_(program.definitions.size()) {
        for (std::size_t input = 0; input < program.inputs.size(); ++input) {
            images_[program.inputs[input]] = planning.inputs.at(input);
            nodata_ = nodata_ ? nodata_ : planning.inputs[input].nodata;
        }
    }

    Signal run() {
        const std::vector<bool> is_needed = program_.needed_definitions();
        for (int index = 0; index <= program_.output; ++index) {
            const Definition& definition = program_.definitions[index];
            if (!is_needed[index] || definition.kind == Definition::Kind::input) {
                continue;
            }
            try {
                Signal& image = images_[index] = definition.kind == Definition::Kind::stages
                                                     ? planning_.plan_stages(index, images_[definition.source])
                                                     : computed(definition);
                image.came_as_bytes = false;
                plan_.name(image.value, definition.name);
            } catch (const Error& error) {
                throw error_at(program_.text, definition.position, error.what(), error.kind());
            }
        }
        return images_[program_.output];
    }

private:
    /// What one of a definition's expressions reads.
    struct Survey {
        int channels = 1;
        bool has_alpha = false;
        /// It also has an `x`, or a read of one channel.
        bool has_single_channel = false;
    };

    /// The pixels that a definition is made for.
    struct Frame {
        /// The definition that gives it its size, before any cropping.
        std::optional<int> like;
        /// The offsets that it reads at, and 0.
        Region reach = {{0, 1}, {0, 1}};
    };

    [[nodiscard]] std::string name_of(int definition) const { return in_quotes(program_.definitions[definition].name); }

    void add_to_frame(Frame& frame, const Read& read) const {
        frame.like = frame.like.value_or(read.operand);
        frame.reach = hull(frame.reach, Region{{read.dx, 1}, {read.dy, 1}});
        const Shape own = plan_.shape(images_[read.operand].value), first = plan_.shape(images_[*frame.like].value);
        if (own.width != first.width || own.height != first.height) {
            refuse(fmt::format("{} is {}x{} and {} is {}x{}, but images in one expression must have one size",
                               name_of(*frame.like), first.width, first.height, name_of(read.operand), own.width,
                               own.height));
        }
    }

    Survey survey(int root, Frame& frame) const {
        Survey found;
        int widest = 0;
        for (const int part : graph_.parts_of(root)) {
            const Read& read = graph_[part].read;
            found.has_single_channel = found.has_single_channel || graph_[part].op == Op::x;
            if (graph_[part].op != Op::read) {
                continue;
            }
            add_to_frame(frame, read);
            const Signal& image = images_[read.operand];
            if (read.channel >= image.channels()) {
                refuse(fmt::format("{} has no channel {}: it has {}, counted from 0", name_of(read.operand),
                                   read.channel, image.channels()));
            }
            if (is_single(read)) {
                found.has_single_channel = true;
            } else if (found.channels > 1 && found.channels != image.channels()) {
                refuse(
                    fmt::format("{} has {} channels and {} has {}, but only one channel stands for any number; pick "
                                "channels as in NAME(x, y, 0), and join them with stack",
                                name_of(widest), found.channels, name_of(read.operand), image.channels()));
            } else {
                found.channels = image.channels();
                found.has_alpha = found.has_alpha || image.has_alpha;
                widest = read.operand;
            }
        }
        return found;
    }

    [[nodiscard]] bool is_single(const Read& read) const {
        return read.channel != Read::own_channel || images_[read.operand].channels() == 1;
    }

    [[nodiscard]] FormulaSetting setting_for(int value) const {
        FormulaSetting setting{.shape = plan_.shape(value),
                               .sizing = plan_.step(value).sizing,
                               .description = "repeat a channel",
                               .is_fused = planning_.is_fused};
        setting.shape.type = planning_.real;
        return setting;
    }

    Signal computed(const Definition& definition) {
        Frame frame;
        std::vector<Survey> surveys;
        int channels = 0;
        for (const int expression : definition.expressions) {
            channels += surveys.emplace_back(survey(expression, frame)).channels;
        }
        const bool is_joined = definition.kind != Definition::Kind::formula;
        if (is_joined && channels > max_stacked_channels) {
            refuse(fmt::format("joining {} channels is past the limit of {}", channels, max_stacked_channels));
        }
        if (definition.kind == Definition::Kind::with_alpha && (surveys[0].has_alpha || surveys[1].channels != 1)) {
            refuse(surveys[0].has_alpha
                       ? "with_alpha's colour has alpha already; pick its colours with stack"
                       : fmt::format("with_alpha's alpha has {} channels; pick one as in NAME(x, y, 0)",
                                     surveys[1].channels));
        }

        const Signal& like = images_[frame.like.value_or(0)];
        Signal result{.white = like.white,
                      .ranges = std::vector<ChannelRange>(channels, {like.white}),
                      .has_alpha = is_joined ? definition.kind == Definition::Kind::with_alpha : surveys[0].has_alpha,
                      .placement = like.placement,
                      .nodata = nodata_};
        setting_ = setting_for(like.value);
        setting_.shape.channels = channels;
        setting_.border = definition.border;
        setting_.border_value = definition.border_value;
        setting_.description = "formula " + definition.name;
        crop_ = {};
        if (definition.border == Border::crop) {
            crop_to(frame.reach, result);
        }

        const bool is_by_pixel =
            is_joined || channels == 1 ||
            (planning_.is_fused && surveys[0].has_single_channel && channels <= most_written_channels);
        FormulaBuilder builder(plan_, program_.params, setting_, !is_by_pixel);
        std::vector<int> results;
        for (std::size_t index = 0; index < surveys.size(); ++index) {
            const std::map<int, int> sums = add_window_sums(definition.expressions[index]);
            for (int channel = 0; channel < (is_by_pixel ? surveys[index].channels : 1); ++channel) {
                results.push_back(
                    copy(definition.expressions[index], sums, is_by_pixel ? channel : Read::own_channel, builder));
            }
        }
        result.value = builder.finish(results);
        return result;
    }

    /// Keeps the pixels all of whose reads are inside.
    void crop_to(const Region& reach, Signal& result) {
        Shape& shape = setting_.shape;
        if (reach.x.count > shape.width || reach.y.count > shape.height) {
            throw Error(Error::Kind::data,
                        fmt::format("'border crop' leaves no pixel: reads over {}x{} do not fit into "
                                    "{}x{}; choose another border",
                                    reach.x.count, reach.y.count, shape.width, shape.height));
        }
        crop_ = {reach.x.count, reach.y.count, reach.x.first, reach.y.first, Border::crop};
        shape.width -= crop_.width - 1;
        shape.height -= crop_.height - 1;
        result.crop_by(crop_);
    }

    /// Returns the value of each.
    std::map<int, int> add_window_sums(int root) {
        std::map<int, int> values;
        if (setting_.border == Border::crop) {
            return values;
        }
        for (const auto& [expression, sum] : window_sums_in(graph_, root)) {
            const auto& [x, y] = sum.window;
            const bool is_plain = std::ranges::count(sum.weights, 1) == std::ssize(sum.weights);
            const bool is_repeatable = planning_.real == SampleType::f64;
            const Kind kind = is_plain && x.count > 1 && y.count > 1
                                  ? Kind(Separable{Numbers(y.count, 1), Numbers(x.count, 1), is_repeatable})
                                  : Dense{sum.weights, is_repeatable};
            const Operand window{as_real(sum.definition),
                                 {x.first, x.count},
                                 {y.first, y.count},
                                 setting_.border,
                                 setting_.border_value};
            values[expression] =
                plan_.add(kind, {window}, planning_.real, fmt::format("sum over {}x{}", x.count, y.count));
        }
        return values;
    }

    /// Hands an expression to the builder, for one channel or for all. Parts that `sums` has a value for become reads.
    int copy(int root, const std::map<int, int>& sums, int channel, FormulaBuilder& builder) {
        const std::vector<int> parts = graph_.parts_of(root);
        std::map<int, int> uses = {{root, 1}};
        for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
            for (const int argument : graph_[*part].arguments) {
                uses[argument] += uses[*part] > 0 && !sums.contains(*part) ? 1 : 0;
            }
        }
        std::map<int, int> copies = {{-1, -1}};
        for (const int part : parts) {
            if (uses[part] == 0) {
                continue;
            }
            Expression expression = graph_[part];
            if (const Read& read = expression.read; sums.contains(part)) {
                expression = read_of({sums.at(part)}, channel);
            } else if (expression.op == Op::read) {
                expression =
                    read_of({as_real(read.operand), read.dx - crop_.left, read.dy - crop_.top, read.channel}, channel);
            } else if (expression.op == Op::x && channel == Read::own_channel) {
                expression = {.op = Op::read, .read = {repeated(expression, setting_)}};
            }
            for (int& argument : expression.arguments) {
                argument = copies.at(argument);
            }
            copies[part] = builder.add(expression, uses[part] > 1);
        }
        return copies.at(root);
    }

    /// A read of a value, as the formula for `channel` has it.
    Expression read_of(Read read, int channel) {
        read.channel = plan_.shape(read.operand).channels == 1 ? 0 : read.channel;
        if (read.channel == Read::own_channel) {
            read.channel = channel;
        } else if (channel == Read::own_channel) {
            const std::tuple key(read.operand, read.channel, setting_.shape.channels);
            if (!repeated_.contains(key)) {
                repeated_[key] =
                    repeated({.op = Op::read, .read = {read.operand, 0, 0, read.channel}}, setting_for(read.operand));
            }
            read = {repeated_.at(key), read.dx, read.dy};
        }
        return {.op = Op::read, .read = read};
    }

    /// A value that has the leaf in as many channels as the present definition.
    int repeated(const Expression& leaf, const FormulaSetting& setting) {
        FormulaBuilder builder(plan_, program_.params, setting, false);
        return builder.finish(std::vector(setting_.shape.channels, builder.add(leaf)));
    }

    int as_real(int definition) {
        if (!as_real_.contains(definition)) {
            as_real_[definition] = plan_.convert(images_[definition].value, planning_.real);
        }
        return as_real_.at(definition);
    }

    const Program& program_;
    const Graph& graph_;
    const Planning& planning_;
    PlanBuilder& plan_;
    /// By definition.
    std::vector<Signal> images_;
    /// The default of the stages that follow a formula.
    std::optional<double> nodata_;
    std::map<int, int> as_real_;
    /// By the value, its channel, and the number of copies.
    std::map<std::tuple<int, int, int>, int> repeated_;
    /// Of the definition that is being planned.
    FormulaSetting setting_;
    Window crop_;
};

}  // namespace

Signal plan_program(const Program& program, const Planning& planning) {
    return Planner(program, planning).run();
}

}  // namespace halation::program
