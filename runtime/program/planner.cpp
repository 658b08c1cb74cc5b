// Gives a program's definitions their shapes, their meanings and their steps.
//
// Where an expression mixes images of several channels with images of one, there are two ways. Fused code writes it out
// for each channel, and Halide shares what those have in common. The interpreter is fastest on whole rows of samples,
// so for it the single channel is first repeated.
#include "program/planner.h"

#include <fmt/format.h>

#include <set>

#include "core/words.h"
#include "program/formulas.h"
#include "program/images.h"
#include "program/scanner.h"
#include "program/units.h"

namespace halation::program {
namespace {

constexpr int most_written_channels = 4;
/// Each read of one channel takes the pixels apart. At more offsets than this, generated code does that once.
constexpr std::size_t most_interleaved_reads = 4;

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
          images_(plan_, graph_, program.definitions.size(), planning.real),
          quantities_(program.definitions.size()) {
        for (std::size_t input = 0; input < program.inputs.size(); ++input) {
            define(program.inputs[input], planning.inputs.at(input));
            quantities_[program.inputs[input]].is_neutral = input > 0;
        }
        for (const Definition& definition : program.definitions) {
            for (const int part : definition.reads) {
                offsets_[graph_[part].read.operand].emplace(graph_[part].read.dx, graph_[part].read.dy);
            }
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
                if (definition.kind == Definition::Kind::stages) {
                    Signal image = planning_.plan_stages(index, images_[definition.source]);
                    image.came_as_bytes = false;
                    define(index, image);
                } else {
                    compute(index);
                }
                plan_.name(images_[index].value, definition.name);
            } catch (const Error& error) {
                throw error_at(program_.text, definition.position, error.what(), error.kind());
            }
        }
        return images_[program_.output];
    }

private:
    /// What one of a definition's expressions reads.
    struct Survey {
        /// Without alpha.
        int channels = 1;
        /// The read whose alpha it has, and whether all that bring one are of a single colour.
        std::optional<Read> alpha = {};
        bool is_alpha_borrowed = true;
        /// It also has an `x`, or a read of one channel.
        bool has_single_channel = false;
    };

    /// The pixels that a definition is made for.
    struct Footprint {
        /// The definition that gives it its size, before any cropping.
        std::optional<int> like;
        /// The offsets that it reads at, and 0.
        Region reach = {{0, 1}, {0, 1}};
    };

    [[nodiscard]] std::string name_of(int definition) const { return in_quotes(program_.definitions[definition].name); }

    void add_to_footprint(Footprint& footprint, const Read& read) const {
        footprint.like = footprint.like.value_or(read.operand);
        footprint.reach = hull(footprint.reach, Region{{read.dx, 1}, {read.dy, 1}});
        const Shape own = plan_.shape(images_[read.operand].value), first = plan_.shape(images_[*footprint.like].value);
        if (own.width != first.width || own.height != first.height) {
            refuse(fmt::format("{} is {}x{} and {} is {}x{}, but images in one expression must have one size",
                               name_of(*footprint.like), first.width, first.height, name_of(read.operand), own.width,
                               own.height));
        }
    }

    /// For an input, or the result of stages.
    void define(int index, const Signal& image) {
        const Missing& missing = image.missing;
        const bool are_possible =
            missing.has_gaps || (missing.is_marked && holds(plan_.type(image.value), missing.marker.value_or(NAN)));
        images_.define(index, image, {are_possible, are_possible ? missing.marker : std::nullopt});
        const bool has_bands = std::ranges::count(image.bands, -1) < image.channels();
        quantities_[index] = {.bands = has_bands ? image.bands : std::vector<int>(), .is_picture = image.is_picture};
    }

    Survey survey(const Definition& definition, int root, Footprint& footprint) const {
        Survey found;
        int widest = 0;
        const std::vector<int> parts = graph_.parts_of(root);
        for (const int part : parts) {
            const Read& read = graph_[part].read;
            found.has_single_channel = found.has_single_channel || graph_[part].op == Op::x;
            if (graph_[part].op != Op::read) {
                continue;
            }
            add_to_footprint(footprint, read);
            const Signal& image = images_[read.operand];
            if (read.channel >= image.channels()) {
                refuse(fmt::format("{} has no channel {}: it has {}, counted from 0", name_of(read.operand),
                                   read.channel, image.channels()));
            }
            if (colours_in(read, image) == 1) {
                found.has_single_channel = true;
            } else if (found.channels > 1 && found.channels != image.colours()) {
                const auto beside = [&](int each) { return images_[each].has_alpha ? " beside alpha" : ""; };
                refuse(fmt::format(
                    "{} has {} channels{} and {} has {}{}, but only one channel stands for any number; pick "
                    "channels as in NAME(x, y, 0), and join them with stack",
                    name_of(widest), found.channels, beside(widest), name_of(read.operand), image.colours(),
                    beside(read.operand)));
            } else {
                found.channels = image.colours();
                widest = read.operand;
            }
        }
        const auto is_in_place = [](const Read& read) { return read.dx == 0 && read.dy == 0; };
        for (const int part : definition.reads) {
            const Read& read = graph_[part].read;
            if (const Signal& image = images_[read.operand];
                brings_alpha(read, image) && std::ranges::binary_search(parts, part)) {
                found.alpha = !found.alpha || (is_in_place(read) && !is_in_place(*found.alpha)) ? read : found.alpha;
                found.is_alpha_borrowed &= image.is_alpha_borrowed || read.channel != Read::own_channel;
            }
        }
        return found;
    }

    [[nodiscard]] FormulaSetting setting_for(int value) const {
        FormulaSetting setting{.shape = plan_.shape(value),
                               .sizing = plan_.step(value).sizing,
                               .description = "repeat a channel",
                               .is_generated = planning_.is_generated};
        setting.shape.type = planning_.real;
        return setting;
    }

    /// An expression for some of a definition's channels.
    struct Channels {
        int root = 0;
        Survey survey;
    };

    /// A formula's colours and then their alpha. A stack has its parts' own alpha among its channels, and `with_alpha`
    /// has none but its second part.
    std::vector<Channels> channels_of(const Definition& definition, Footprint& footprint) {
        std::vector<Channels> all;
        for (const int expression : definition.expressions) {
            Survey found = survey(definition, expression, footprint);
            const std::optional<Read> alpha = found.alpha;
            const bool is_stack = definition.kind == Definition::Kind::stack;
            found.alpha = is_stack ? std::nullopt : alpha;
            all.push_back({expression, found});
            if (alpha && (is_stack ? !found.is_alpha_borrowed : definition.kind == Definition::Kind::formula)) {
                all.push_back(
                    {graph_.read({alpha->operand, alpha->dx, alpha->dy, images_[alpha->operand].colours()}), {}});
            }
        }
        if (definition.kind == Definition::Kind::with_alpha && all.back().survey.channels != 1) {
            refuse(fmt::format("with_alpha's alpha has {} channels; pick one as in NAME(x, y, 0)",
                               all.back().survey.channels));
        }
        return all;
    }

    void compute(int index) {
        const Definition& definition = program_.definitions[index];
        Footprint footprint;
        const std::vector<Channels> parts = channels_of(definition, footprint);
        const Survey& first = parts.front().survey;
        int channels = 0;
        for (const Channels& part : parts) {
            channels += part.survey.channels;
        }
        const bool is_joined = definition.kind != Definition::Kind::formula;
        if (is_joined && channels > max_stacked_channels) {
            refuse(fmt::format("joining {} channels is past the limit of {}", channels, max_stacked_channels));
        }

        const Signal like = images_[footprint.like.value_or(0)];
        Signal result{
            .white = like.white,
            .curve = like.curve,
            .ranges = std::vector<ChannelRange>(channels, {like.white}),
            .has_alpha = is_joined ? definition.kind == Definition::Kind::with_alpha : first.alpha.has_value(),
            .is_alpha_borrowed = !is_joined && first.is_alpha_borrowed,
            .placement = like.placement};
        setting_ = setting_for(like.value);
        setting_.shape.channels = channels;
        setting_.border = definition.border;
        setting_.border_value = definition.border_value;
        setting_.description = "formula " + definition.name;
        crop_ = {};
        if (definition.border == Border::crop) {
            crop_to(footprint.reach, result);
        }

        const bool is_by_pixel =
            is_joined || result.has_alpha || channels == 1 ||
            (planning_.is_generated && first.has_single_channel && channels <= most_written_channels);
        FormulaBuilder builder(plan_, program_.params, setting_, !is_by_pixel);
        std::vector<int> results;
        Gaps gaps;
        for (const auto& [written, found] : parts) {
            const Guarded own = images_.rewritten(written, {definition.border, definition.border_value, found.alpha});
            gaps = joined(gaps, own.gaps);
            builder.expect_nodes(graph_.parts_of(own.root).size() * (is_by_pixel ? channels : 1));
            for (int channel = 0; channel < (is_by_pixel ? found.channels : 1); ++channel) {
                results.push_back(copy(own.root, is_by_pixel ? channel : Read::own_channel, builder));
            }
        }
        result.value = builder.finish(results);
        result.missing = {.marker = gaps.marker ? gaps.marker : like.missing.marker,
                          .has_gaps = gaps.are_possible,
                          .is_computed = true};
        describe_units(parts, result, quantities_[index]);
        images_.define(index, result, gaps);
    }

    /// `kept` is what later expressions need to know of the result.
    void describe_units(const std::vector<Channels>& parts, Signal& result, Quantity& kept) const {
        const auto of_read = [&](const Read& read) {
            Quantity quantity = quantities_[read.operand];
            if (std::vector<int>& bands = quantity.bands; !bands.empty()) {
                bands = read.channel == Read::own_channel
                            ? std::vector(bands.begin(), bands.begin() + images_[read.operand].colours())
                            : std::vector{bands[read.channel]};
            }
            return quantity;
        };
        result.is_picture = false;
        for (const auto& [root, found] : parts) {
            Quantity quantity = quantity_of(graph_, root, of_read);
            // One band that stands for several channels is each of them.
            const bool keeps_units = quantity.keeps_units();
            for (int channel = 0; channel < found.channels; ++channel) {
                result.bands.push_back(keeps_units ? quantity.bands[channel % quantity.bands.size()] : -1);
            }
            result.is_picture |=
                quantity.is_picture && !(result.has_alpha && root == parts.back().root && parts.size() > 1);
            kept = std::move(quantity);
        }
        if (parts.size() > 1 || std::ssize(kept.bands) != result.channels()) {
            kept = {.bands =
                        std::ranges::count(result.bands, -1) < result.channels() ? result.bands : std::vector<int>()};
        }
        kept.is_picture = result.is_picture;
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

    /// Hands an expression to the builder, for one channel or for all.
    int copy(int root, int channel, FormulaBuilder& builder) {
        const std::vector<int> parts = graph_.parts_of(root);
        std::map<int, int> uses;
        for (const int part : parts) {
            for (const int argument : graph_[part].arguments) {
                ++uses[argument];
            }
        }
        std::map<int, int> copies = {{-1, -1}};
        for (const int part : parts) {
            Expression expression = graph_[part];
            if (const Read& read = expression.read; expression.op == Op::read) {
                const bool is_read_often =
                    planning_.is_generated && offsets_[read.operand].size() > most_interleaved_reads;
                expression = read_of(
                    {images_.as_real(read.operand), read.dx - crop_.left, read.dy - crop_.top, read.channel}, channel);
                if (is_read_often) {
                    expression.read = from_plane(expression.read);
                }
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

    /// The same read of a copy of its channel alone, if it is one of several. Whole RGBA pixels fit the vectors as they
    /// are.
    Read from_plane(const Read& read) {
        const int channels = plan_.shape(read.operand).channels;
        if (read.channel == Read::own_channel || channels == 1 || channels == 4) {
            return read;
        }
        const auto [plane, is_new] = repeated_.try_emplace({read.operand, read.channel, 1});
        if (is_new) {
            plane->second = plan_.each_pixel({sample(read.operand, read.channel)}, planning_.real, "take a channel");
        }
        return {plane->second, read.dx, read.dy, 0};
    }

    /// A value that has the leaf in as many channels as the present definition.
    int repeated(const Expression& leaf, const FormulaSetting& setting) {
        FormulaBuilder builder(plan_, program_.params, setting, false);
        return builder.finish(std::vector(setting_.shape.channels, builder.add(leaf)));
    }

    const Program& program_;
    /// The program's, and what is rewritten.
    Graph graph_;
    const Planning& planning_;
    PlanBuilder& plan_;
    Images images_;
    /// By definition.
    std::vector<Quantity> quantities_;
    /// By the value, its channel, and the number of copies.
    std::map<std::tuple<int, int, int>, int> repeated_;
    /// By image, those at which the program reads it.
    std::map<int, std::set<std::pair<int, int>>> offsets_;
    /// Of the definition that is being planned.
    FormulaSetting setting_;
    Window crop_;
};

}  // namespace

Signal plan_program(const Program& program, const Planning& planning) {
    return Planner(program, planning).run();
}

}  // namespace halation::program
