#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "halation/stage.h"
#include "program/graph.h"

/// The language of programs, from its text to a list of images. Nothing here knows shapes, or what a stage does.
namespace halation::program {

/// The version of the language. A program without a `version` line is of version 1.
inline constexpr int format_version = 1;

inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20U;
inline constexpr int max_definitions = 256;
inline constexpr int max_nesting = 64;
inline constexpr int max_offset = 512;
inline constexpr int max_terms = 65536;
inline constexpr int max_name_length = 64;
inline constexpr int max_further_images = 15;
inline constexpr int max_stacked_channels = 32;

/// One `| STAGE`, with its `$NAME`s filled in.
struct StageText {
    std::string words;
    std::size_t position = 0;
};

/// An image. A statement makes one, and more for what it pipes or stacks in brackets.
struct Definition {
    enum class Kind { input, formula, stages, stack, with_alpha };

    Kind kind = Kind::input;
    /// Of the statement that it belongs to.
    std::string name;
    /// In bytes from the start of the text.
    std::size_t position = 0;
    /// A formula's one expression, or those that are joined.
    std::vector<int> expressions = {};
    /// What their reads find past an edge.
    Border border = Border::reflect101;
    double border_value = 0;
    /// The definition that goes through the stages.
    int source = 0;
    std::vector<StageText> stages = {};
    /// The reads in its expressions, in the order written.
    std::vector<int> reads = {};
};

struct Param {
    std::string name;
    double value = 0;
    /// A stage's flag, a range or an offset uses it, so compiled code cannot take it as an argument.
    bool is_fixed = false;
};

struct Program {
    std::string text;
    Graph graph = {};
    /// Each is made from earlier ones. The first is `in`.
    std::vector<Definition> definitions = {};
    /// `in`, and then the further images in the order written.
    std::vector<int> inputs = {};
    std::vector<Param> params = {};
    int output = 0;

    /// For each definition, whether the output is made from it.
    [[nodiscard]] std::vector<bool> needed_definitions() const;
};

/// Whether the text starts as a program does, and not as a chain.
[[nodiscard]] bool is_program(std::string_view text);

/// `values` replace the numbers of `param` lines. Throws usage errors that say where in the text they are.
[[nodiscard]] Program parse(std::string_view text, const std::map<std::string, double>& values);

}  // namespace halation::program
