// The images that arise within an expression: what is piped, joined, measured, totalled or given a size.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/words.h"
#include "program/expressions.h"

namespace halation::program {
namespace {

constexpr int most_images = 4 * max_definitions;

/// Equal for two definitions only if they are.
std::string identity_of(const Definition& definition) {
    const Extent extent = definition.extent.value_or(Extent{-1, -1});
    std::string text = fmt::format(
        "{} {} {} {}|{}|{} {} {} {}|{} {} {}", static_cast<int>(definition.kind), definition.source,
        static_cast<int>(definition.total), fmt::join(definition.expressions, ","), fmt::join(definition.reads, ","),
        extent.width, extent.height, extent.channels, extent.yields_to_reads,
        static_cast<int>(definition.reading.border), definition.reading.border_value, definition.reading.taps);
    for (const StageText& stage : definition.stages) {
        text += fmt::format("|{}:{}", stage.words.size(), stage.words);
    }
    return text;
}

}  // namespace

Meaning ExpressionParser::read_value(const std::string& name) {
    name_ = name;
    const std::size_t position = scanner_.position();
    const int expression = piped();
    std::vector<int> reads = take_reads(0);
    if (graph_.is_uniform(expression)) {
        const auto [known, is_new] = known_numbers_.try_emplace(expression, kept_.size());
        if (is_new) {
            kept_.push_back({.expression = expression, .position = position});
        }
        return {Meaning::Kind::expression, known->second};
    }
    // A copy of an input is an image of floats, and a stage treats that otherwise than bytes.
    const std::optional<int> image = graph_.image_in(expression);
    return {Meaning::Kind::image, image && program_.definitions[*image].kind != Definition::Kind::input
                                      ? *image
                                      : add({.kind = Definition::Kind::formula,
                                             .position = position,
                                             .expressions = {expression},
                                             .reads = std::move(reads)})};
}

int ExpressionParser::image_of(Meaning meaning) {
    if (meaning.kind == Meaning::Kind::image) {
        return meaning.index;
    }
    Kept& kept = kept_[meaning.index];
    kept.image = kept.image ? *kept.image : as_image(kept.expression, kept.position, kept.reads, kept.extent);
    return kept.image.value_or(0);
}

int ExpressionParser::add(Definition definition) {
    if (std::ssize(program_.definitions) >= most_images) {
        scanner_.fail(definition.position,
                      fmt::format("this is past the limit of {} images, with those in brackets", most_images));
    }
    definition.name = definition.name.empty() ? name_ : definition.name;
    definition.reading = reading;
    definition.context = scanner_.context;
    program_.definitions.push_back(std::move(definition));
    return static_cast<int>(program_.definitions.size()) - 1;
}

int ExpressionParser::add_once(Definition definition) {
    definition.reading = definition.expressions.empty() ? Reading{} : reading;
    const std::string identity = identity_of(definition);
    if (!known_definitions_.contains(identity)) {
        known_definitions_[identity] = add(std::move(definition));
    }
    return known_definitions_.at(identity);
}

std::vector<int> ExpressionParser::take_reads(std::size_t first) {
    std::vector<int> taken(reads_.begin() + static_cast<std::ptrdiff_t>(first), reads_.end());
    reads_.resize(first);
    return taken;
}

std::optional<Extent> ExpressionParser::extent_if_needed() const {
    return extent_ ? std::optional(Extent{extent_->width, extent_->height, extent_->channels, true}) : std::nullopt;
}

int ExpressionParser::as_image(int expression, std::size_t position, std::vector<int> reads,
                               std::optional<Extent> extent) {
    if (const std::optional<int> image = graph_.image_in(expression)) {
        return *image;
    }
    if (extent && !graph_.uses(expression, Op::channel)) {
        extent->channels = -1;
    }
    return add_once({.kind = Definition::Kind::formula,
                     .position = position,
                     .expressions = {expression},
                     .extent = extent,
                     .reads = std::move(reads)});
}

int ExpressionParser::staged(int expression, std::size_t position, std::size_t first_read,
                             std::vector<StageText> stages) {
    const int source = as_image(expression, position, take_reads(first_read), extent_);
    const std::size_t start = stages.front().position;
    return noted(graph_.read({add_once(
        {.kind = Definition::Kind::stages, .position = start, .source = source, .stages = std::move(stages)})}));
}

int ExpressionParser::joined(Definition::Kind kind, std::size_t position) {
    const std::size_t first_read = reads_.size();
    std::vector<int> parts = arguments();
    if (kind == Definition::Kind::with_alpha && parts.size() != 2) {
        scanner_.fail(position,
                      fmt::format("with_alpha takes the colour and the alpha, not {} arguments", parts.size()));
    }
    if (std::ranges::any_of(parts, [&](int part) { return graph_.uses(part, Op::channel); })) {
        scanner_.fail(position, "c has no meaning among channels that are joined; write each one's number");
    }
    const std::optional<Extent> extent =
        extent_ ? std::optional(Extent{extent_->width, extent_->height, -1, extent_->yields_to_reads}) : std::nullopt;
    return noted(graph_.read({add_once({.kind = kind,
                                        .position = position,
                                        .expressions = std::move(parts),
                                        .extent = extent,
                                        .reads = take_reads(first_read)})}));
}

int ExpressionParser::image_argument() {
    const std::size_t position = scanner_.position(), first_read = reads_.size();
    const bool fixed = std::exchange(fixes_params_, false);
    const std::optional<Extent> outer = std::exchange(extent_, extent_if_needed());
    // A kept expression that stands alone becomes an image for its other uses too.
    Scanner ahead = scanner_;
    const std::optional<Meaning> alone = names.find(ahead.next_name());
    if (ahead.take(ahead.next_name()) && (ahead.sees(")") || ahead.sees(",")) && alone &&
        alone->kind == Meaning::Kind::expression) {
        image_of(*alone);
    }
    const int expression = nested(&ExpressionParser::piped);
    const int image = as_image(expression, position, take_reads(first_read), extent_);
    extent_ = outer;
    fixes_params_ = fixed;
    return image;
}

int ExpressionParser::measure(Origin origin) {
    const std::size_t opened = scanner_.open();
    const int image = image_argument();
    scanner_.close(opened);
    return graph_.add({.op = Op::parameter, .origin = origin, .measured = image});
}

int ExpressionParser::total(Total kind, std::string_view name, std::size_t position) {
    const std::size_t opened = scanner_.open();
    Definition definition{
        .kind = Definition::Kind::total, .position = position, .source = image_argument(), .total = kind};
    if (kind == Total::percentile) {
        scanner_.expect(",", "',' and a percentile from 0 to 100");
        const std::size_t start = scanner_.position();
        const double share = read_constant("a percentile");
        if (share < 0 || share > 100) {
            scanner_.fail(start, fmt::format("a percentile goes from 0 to 100, not {}", share));
        }
        definition.expressions = {graph_.literal(share)};
    } else if (scanner_.sees(",")) {
        scanner_.fail(position,
                      fmt::format("{0} takes one image{1}", name,
                                  kind == Total::mean  ? ""
                                  : kind == Total::sum ? ", or ranges as in sum(i = -2..2, j = -2..2, in(x + i, y + j))"
                                                       : ", or ranges; for plain numbers there are min and max"));
    }
    scanner_.close(opened);
    return noted(graph_.read({add_once(std::move(definition))}));
}

/// A plain `width` or `height` is that of the image around it.
int ExpressionParser::side(std::string_view what) {
    const std::size_t position = scanner_.position();
    const int length = graph_.substituted(fixed_expression(), [&](const Expression& leaf) -> std::optional<int> {
        if (leaf.op != Op::parameter || leaf.measured >= 0) {
            return std::nullopt;
        }
        return !extent_                       ? graph_.add({.op = Op::parameter, .origin = leaf.origin, .measured = 0})
               : leaf.origin == Origin::width ? extent_->width
                                              : extent_->height;
    });
    if (!graph_.is_uniform(length)) {
        scanner_.fail(
            position,
            fmt::format("an image's {} must be made of numbers, params, width(f), height(f) and channels(f)", what));
    }
    if (const std::optional<double> number = graph_.constant(length);
        number && !complaint_about_side(what, *number).empty()) {
        scanner_.fail(position, complaint_about_side(what, *number));
    }
    return length;
}

int ExpressionParser::sized_image(std::size_t position) {
    const std::size_t opened = scanner_.open();
    Extent extent{.width = side("width")};
    scanner_.expect(",", "',' and the image's height");
    extent.height = side("height");
    scanner_.expect(",", "',' and the image's value");
    if (scanner_.sees_further_argument()) {
        extent.channels = side("channels");
        scanner_.expect(",", "',' and the image's value");
    }
    const std::size_t first_read = reads_.size();
    const std::optional<Extent> outer = std::exchange(extent_, extent);
    const int value = nested(&ExpressionParser::piped);
    extent_ = outer;
    scanner_.close(opened);
    return noted(graph_.read({add_once({.kind = Definition::Kind::formula,
                                        .position = position,
                                        .expressions = {value},
                                        .extent = extent,
                                        .reads = take_reads(first_read)})}));
}

}  // namespace halation::program
