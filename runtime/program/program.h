#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "halation/image.h"
#include "halation/stage.h"
#include "plan/totals.h"
#include "program/graph.h"
#include "program/scanner.h"

/// The language of programs, from its text to a list of images. Nothing here knows shapes, or what a stage does.
namespace halation::program {

/// The latest version of the language. Each takes all programs of those before it.
inline constexpr int format_version = 2;

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20U;
inline constexpr int max_definitions = 4096;
inline constexpr int max_params = 256;
inline constexpr int max_turns = 100000;
inline constexpr int max_outputs = 16;
inline constexpr int max_nesting = 64;
inline constexpr int max_terms = 1 << 20;
inline constexpr int max_name_length = 64;
inline constexpr int max_further_images = 15;
inline constexpr int max_stacked_channels = 32;

/// One `| STAGE`, with its `$NAME`s filled in.
struct StageText {
    std::string words;
    std::size_t position = 0;
};

/// How an image is read where it has no pixel.
struct Reading {
    Border border = Border::reflect101;
    double border_value = 0;
    /// As in `Sample`.
    int taps = 2;
};

/// The size that `image` gives, as expressions that are the same for all pixels.
struct Extent {
    int width = -1;
    int height = -1;
    /// -1 where they follow from the value.
    int channels = -1;
    /// It is that of an `image` around the definition, and holds only if that reads nothing in place.
    bool yields_to_reads = false;
};

/// An image. A statement makes one, and more for what it pipes, joins or totals in brackets.
struct Definition {
    /// A loop that stays a loop has two for each name that it defines: at the start of a turn, and after the last. The
    /// last two kinds are only in a backward pass, where they take a gradient back through stages or through a border.
    enum class Kind { input, formula, stages, stack, with_alpha, total, turn_start, loop_result, backward, fold };

    Kind kind = Kind::input;
    /// Of the statement that it belongs to.
    std::string name = {};
    /// In bytes from the start of the text.
    std::size_t position = 0;
    Context context = {};
    /// A formula's one expression, those that are joined, or a percentile's number.
    std::vector<int> expressions = {};
    Reading reading = {};
    std::optional<Extent> extent = {};
    /// The definition that goes through the stages or is totalled. Before the first turn of a loop, the name stood for
    /// this one. Of a loop's result, it is the start of a turn.
    int source = 0;
    std::vector<StageText> stages = {};
    Total total = Total::sum;
    /// Of the start of a turn: what the turn leaves under that name. Of a loop's result: the loop's turns, and how many
    /// of its results come before this one.
    int next = 0, turns = 0, place = 0;
    /// The reads in its expressions, in the order written.
    std::vector<int> reads = {};
    /// The stages that `source` goes back through. Of a fold: the image whose size it gets, and on which `source`
    /// starts at `corner`.
    int forward = 0;
    Cell corner = {};
};

struct Param {
    std::string name;
    double value = 0;
    /// A stage's flag, a range, a size or an offset uses it, so compiled code cannot take it as an argument.
    bool is_fixed = false;
    /// The least and the greatest value that it may have.
    std::optional<std::pair<double, double>> range = {};
    /// Unless this is -1, its value comes with each run, as this input of one pixel.
    int input = -1;
};

struct Output {
    std::string name;
    int definition = 0;
    std::optional<SampleType> type = {};

    [[nodiscard]] bool has_gradient() const { return !type || is_float(*type); }
};

struct ParseOptions {
    /// Otherwise a long loop that does not use its index stays a loop.
    bool writes_out_loops = false;
    /// A param that has a range stays free in a stage's flag, as compiled code needs it.
    bool keeps_ranges = false;
    /// These params become inputs, after all others. In a stage's flag they need a range.
    std::vector<std::string> given = {};
    /// For a backward pass. The very last inputs are then the gradients of the outputs that have one.
    bool takes_gradients = false;
};

struct Program {
    std::string text;
    ParseOptions options = {};
    Graph graph = {};
    /// Each is made from earlier ones. The first is `in`.
    std::vector<Definition> definitions = {};
    /// `in`, and then the further images in the order written.
    std::vector<int> inputs = {};
    std::vector<Param> params = {};
    /// What $0, $1 and so on stand for in a stage's words: expressions of the params that stay free.
    std::vector<int> in_flags = {};
    /// At least one.
    std::vector<Output> outputs = {};

    /// Returns its definition.
    int add_input(std::string name);
    /// For each definition, whether one of these is made from it, or from its size.
    [[nodiscard]] std::vector<bool> needed_for(std::span<const Output> wanted) const;
    /// Whether each channel of a result is made in the same way, and only from that channel of other images. Stages
    /// have their own say.
    [[nodiscard]] bool treats_channels_alike() const;
    /// Whether an input is used, but never lined up with other images.
    [[nodiscard]] bool takes_any_size(int definition) const;
};

/// An expression that reads the inputs of its given params.
[[nodiscard]] int with_given_params(Graph& graph, const std::vector<Param>& params, int root);

/// Why an image cannot have this "width", "height" or "channels", or "".
[[nodiscard]] std::string complaint_about_side(std::string_view what, double length);

/// A name with its index as letters, digits and underscores.
[[nodiscard]] std::string as_identifier(std::string_view name);

/// Whether the text starts as a program does, and not as a chain.
[[nodiscard]] bool is_program(std::string_view text);

/// `values` replace the numbers of `param` lines. Throws usage errors that say where in the text they are.
[[nodiscard]] Program parse(std::string_view text, const std::map<std::string, double>& values,
                            const ParseOptions& options = {});

}  // namespace halation::program
