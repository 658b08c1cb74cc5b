#include "compile/header.h"

#include <fmt/ranges.h>

#include "compile/reach.h"
#include "embedded/call_header.h"
#include "embedded/filter_header.h"
#include "shipped/errors.h"
#include "text/kernel_text.h"

namespace halation::compile {
namespace {

/// Indented, and with nothing that ends or opens a comment, forms a trigraph or joins lines.
std::string inside_comment(std::string_view text) {
    std::string lines = replaced(trimmed(text), "\r\n", "\n");
    std::ranges::replace_if(
        lines, [](unsigned char c) { return (c < ' ' && c != '\n') || c > '~'; }, ' ');
    lines = replaced(replaced(replaced(replaced(lines, "*/", "* /"), "/*", "/ *"), "??", "? ? "), "\\", "\\ ");
    return replaced(replaced(lines, "\\ \n", "\\ .\n"), "\n", "\n *     ");
}

/// The first line starts with `first`, and each later one with `later`.
std::string wrapped(const std::string& words, std::string_view first, std::string_view later) {
    constexpr std::size_t longest_line = 116;
    std::string text(first);
    std::size_t start = 0;
    for (const std::string_view word : split(words, " ")) {
        if (text.size() - start + word.size() > longest_line) {
            start = text.size() + 1;
            text += fmt::format("\n{}", later);
        }
        text += fmt::format(" {}", word);
    }
    return text;
}

std::string paragraph(const std::string& words) {
    return wrapped(words, " *", " *") + "\n";
}

std::string item(const std::string& words) {
    return wrapped(words, " * -", " *  ") + "\n";
}

/// What the last stage of an output makes of each colour, or nothing.
std::vector<std::string> results_of(const Recipe& recipe, std::size_t output) {
    std::span<const BoundStage> stages = recipe.stages;
    if (recipe.program) {
        const std::span definitions = recipe.program->definitions;
        const int own = recipe.outputs()[output].definition;
        std::size_t first = 0;
        std::ranges::for_each(definitions.first(own), [&](const auto& each) { first += each.stages.size(); });
        stages = stages.subspan(first, definitions[own].stages.size());
    }
    std::vector<std::string> results;
    for (const BoundStage& stage : stages) {
        const std::vector<std::string> own = stage.operation->results_of_a_colour();
        results = own.empty() ? results : own;
    }
    return results;
}

std::string channels_in_words(const Interface& interface, std::size_t output, int channels) {
    const Planned& planned = interface.pieces.front().planned;
    const OutputMeaning& meaning = output == 0 ? planned.meaning : planned.further_meanings.at(output - 1);
    const int colours = channels - (meaning.has_alpha ? 1 : 0);
    const std::vector<std::string> results = results_of(interface.recipe, output);
    const auto kinds = static_cast<int>(results.size());
    std::vector<std::string> words;
    if (interface.recipe.program) {
        words = {fmt::format("the program's {}", interface.recipe.outputs()[output].name)};
    }
    if (output == 0 && interface.request.view == View::color) {
        words.emplace_back("red, green and blue");
    } else if (kinds > 0 && colours % kinds == 0) {
        words.push_back(
            fmt::format("{}{}", fmt::join(results, ", then "), colours > kinds ? ", for each colour in turn" : ""));
    } else if (words.empty()) {
        words.emplace_back(colours > 1 ? "the channels of `in` in their order, filtered" : "`in`, filtered");
    }
    if (meaning.has_alpha) {
        words.emplace_back("then alpha");
    }
    return fmt::format("{}{}", fmt::join(words, ", "),
                       meaning.nodata ? fmt::format(". A missing sample is {}", *meaning.nodata) : "");
}

std::string images_in_words(const Interface& interface) {
    const Plan& plan = interface.plan();
    const int inputs = plan.input_count();
    std::string text;
    for (const CImage& image : interface.images) {
        const Step& step = plan[image.value];
        const auto index = static_cast<std::size_t>(&image - interface.images.data());
        const std::string size = !image.width.empty() ? fmt::format("`{}` by `{}` pixels", image.width, image.height)
                                 : step.size_rule == 0
                                     ? "`width` by `height` pixels"
                                     : fmt::format("the pixels that {}() gives,", image.size_function);
        std::string words =
            fmt::format("`{}` has {} of {} {}", image.pointer, size, step.shape.channels, c_type_of(step.shape.type));
        if (image.is_output()) {
            words += ": " + channels_in_words(interface, index - inputs, step.shape.channels) + ".";
            for (const CImage& input : std::span(interface.images).first(inputs)) {
                const std::string reach = reach_in_words(interface.pieces, index - inputs, input.value);
                words += reach.empty() ? "" : fmt::format(" Of `{}`, a pixel reads {}.", input.pointer, reach);
            }
        } else {
            const InputMeaning& meaning =
                index == 0 ? interface.request.meaning : interface.request.further[index - 1].meaning;
            words += plan.last_readers()[image.value] == 0                      ? ". It is not read, and may be null."
                     : interface.recipe.has_alpha(step.shape.channels, meaning) ? ", the last of which is alpha."
                                                                                : ", all colours or plain data.";
        }
        text += item(words);
    }
    return text;
}

std::string numbers_in_words(const Interface& interface) {
    std::string arguments, constants;
    for (const program::Param& param :
         interface.recipe.program ? interface.recipe.program->params : std::vector<program::Param>()) {
        const std::string range =
            param.range ? fmt::format("from {} to {}", param.range->first, param.range->second) : "any number";
        (param.is_fixed ? constants : arguments) +=
            item(param.is_fixed ? fmt::format("{} = {}", param.name, param.value)
                                : fmt::format("`{}` is the program's {}: {}, and usually {}.", param_name(param.name),
                                              param.name, range, param.value));
    }
    for (const auto& [name, kernel] : interface.recipe.source.kernels) {
        constexpr std::size_t most_listed = 49;
        const std::string weights = kernel.weights.size() <= most_listed
                                        ? fmt::format(", with the weights {}", fmt::join(kernel.weights, ", "))
                                        : "";
        const bool is_written_out = is_kernel_name(name) || name.find_first_of(",;") != std::string::npos;
        constants += is_written_out
                         ? ""
                         : item(fmt::format("The kernel {}: {}x{}{}", replaced(inside_comment(name), "\n", ""),
                                            kernel.width, kernel.height, weights));
    }
    if (interface.request.view != View::automatic) {
        constants += item(fmt::format("The view {}, for `out`", name_of(interface.request.view)));
    }
    return (arguments.empty() ? "" : " *\n * Arguments:\n" + arguments) +
           (constants.empty() ? "" : " *\n * Compiled in, beside the numbers above:\n" + constants);
}

std::string facts_in_words(const Interface& interface) {
    const System& system = interface.system;
    std::vector<std::string_view> backends;
    std::ranges::transform(interface.backends, std::back_inserter(backends),
                           [](Backend each) { return name_of(each); });
    return paragraph(fmt::format("It is {} {}, with the backends {}. Link with lib{}.a {}.",
                                 system.is_freestanding ? "freestanding, for" : "for", system.base.to_string(),
                                 fmt::join(backends, ", "), interface.name, fmt::join(system.libraries(), " "))) +
           " *\n" +
           paragraph(
               "Samples are interleaved. Strides are in bytes, and may be negative. An output may overlap the "
               "inputs, but no other output. Any number of threads may call at once.") +
           images_in_words(interface) + numbers_in_words(interface);
}

std::string error_macros(std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    std::string text;
#define HALATION_DEFINE(own, macro, message)                                                                       \
    text += fmt::format("#define {}_ERROR_{} {} /* {} */\n", name, #macro, static_cast<int>(halation_error_##own), \
                        message);
    HALATION_ERRORS(HALATION_DEFINE)
#undef HALATION_DEFINE
    return text;
}

}  // namespace

std::string header_text(const Interface& interface) {
    std::string functions = interface.system.is_freestanding ? "" : "\nstruct halide_buffer_t;\n";
    functions += interface.has(Backend::opencl) ? "struct _cl_command_queue;\nstruct _cl_mem;\n" : "";
    for (const CFunction& function : interface.functions()) {
        functions += function.comment.empty() ? "" : "\n" + wrapped(function.comment, "/*", " *") + " */\n";
        functions += fmt::format("{} {}({});\n", function.result, function.name, function.parameters);
    }
    std::string text = replaced(embedded::filter_header, "@NAME@", interface.name);
    text = replaced(replaced(text, "@CALL@", replaced(embedded::call_header, "#pragma once\n\n", "")), "@FUNCTIONS@",
                    functions);
    text = replaced(text, "@ERRORS@", error_macros(interface.name));
    // These two hold the user's text, in which nothing is replaced.
    const std::size_t chain = text.find("@CHAIN@"), facts = text.find("@FACTS@");
    return text.replace(facts, std::size("@FACTS@") - 1, facts_in_words(interface))
        .replace(chain, std::size("@CHAIN@") - 1, inside_comment(interface.recipe.source.text));
}

}  // namespace halation::compile
