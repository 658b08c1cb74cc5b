#include "compile/c_interface.h"

#include <dlfcn.h>

#include <array>
#include <map>

#include "core/limits.h"
#include "embedded/filter_header.h"
#include "embedded/filter_source.h"
#include "embedded/halide_runtime_header.h"
#include "embedded/hysteresis_header.h"
#include "embedded/hysteresis_source.h"
#include "embedded/tile_memory_source.h"
#include "steps/fused.h"
#include "steps/sizes.h"

namespace halation::compile {
namespace {

struct CType {
    std::string_view name;
    std::string_view halide_code;
};

CType c_type_of(SampleType type) {
    constexpr std::array<CType, 7> types = {{{"uint8_t", "halide_type_uint"},
                                             {"uint16_t", "halide_type_uint"},
                                             {"int16_t", "halide_type_int"},
                                             {"int32_t", "halide_type_int"},
                                             {"float", "halide_type_float"},
                                             {"double", "halide_type_float"},
                                             {"uint32_t", "halide_type_uint"}}};
    return types.at(static_cast<std::size_t>(type));
}

/// What both the header and the source say about the images.
std::map<std::string, int> sizes_of(const Plan& plan) {
    return {{"IN_CHANNELS", plan.input_shape().channels}, {"OUT_CHANNELS", plan.output_shape().channels}};
}

std::string output_size_in_words(const Plan& plan) {
    if (Sizes(plan).basis_of.back() != 0) {
        return "the pixels that @NAME@_output_size() gives,";
    }
    const int wider = plan.output_shape().width - plan.input_shape().width;
    const int higher = plan.output_shape().height - plan.input_shape().height;
    const auto side = [](std::string_view name, int more) {
        return fmt::format("({} {} {})", name, more > 0 ? '+' : '-', std::abs(more));
    };
    return wider == 0 && higher == 0 ? "as many pixels"
                                     : fmt::format("{} by {} pixels", side("width", wider), side("height", higher));
}

/// The tables from which filter.c.in works out the sizes.
std::map<std::string, std::string> size_tables(const Plan& plan) {
    const Sizes sizes(plan);
    const auto axis = [](int planned, int margin, int least, const LengthRule& rule) {
        return fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}", planned, margin, least, rule.own_limit, rule.other_limit,
                           rule.numerator, rule.denominator);
    };
    std::string bases, joined = "{0, 0}";
    for (const SizeBasis& basis : sizes.bases) {
        bases += fmt::format("{{{}, {{{}, {}}}}}, ", basis.parent,
                             axis(basis.width, basis.margin_x, basis.least_width, basis.width_rule),
                             axis(basis.height, basis.margin_y, basis.least_height, basis.height_rule));
    }
    for (const auto& [one, other] : sizes.joined) {
        joined += fmt::format(", {{{}, {}}}", one, other);
    }
    return {{"BASES", bases},
            {"JOINED_BASES", joined},
            {"OUT_BASIS", std::to_string(sizes.basis_of.back())},
            {"PLANNED_OUT_SIZE", fmt::format("{}, {}", plan.output_shape().width, plan.output_shape().height)}};
}

/// Indented, and with nothing that ends or opens a comment, forms a trigraph or joins lines.
std::string inside_comment(std::string_view text) {
    std::string lines = replaced(trimmed(text), "\r\n", "\n");
    std::ranges::replace_if(
        lines, [](unsigned char c) { return (c < ' ' && c != '\n') || c > '~'; }, ' ');
    lines = replaced(replaced(replaced(replaced(lines, "*/", "* /"), "/*", "/ *"), "??", "? ? "), "\\", "\\ ");
    return replaced(replaced(lines, "\\ \n", "\\ .\n"), "\n", "\n *     ");
}

/// A program's names get prefixes in C, so that none is a keyword, a macro or another argument's.
struct CImage {
    std::string pointer, stride;
};

CImage c_image(const Interface& interface, int input) {
    return input == 0 ? CImage{"in", "in_stride"}
                      : CImage{"with_" + interface.further[input - 1], "stride_of_" + interface.further[input - 1]};
}

/// `pattern` filled in with the C name of each param.
std::string for_params(const Interface& interface, fmt::format_string<std::string> pattern) {
    std::string text;
    for (const std::string& name : interface.params) {
        text += fmt::format(pattern, param_name(name));
    }
    return text;
}

/// Of the C functions: with their types, or as a call passes them on.
std::string arguments_of(const Interface& interface, bool has_types = true) {
    const Plan& plan = interface.plan;
    const auto typed = [&](const std::string& type, const std::string& name) {
        return has_types ? type + " " + name : name;
    };
    const auto pointer_to = [](const Shape& shape) { return std::string(c_type_of(shape.type).name) + "*"; };
    std::vector<std::string> list;
    for (int input = 0; input < plan.input_count(); ++input) {
        const auto [pointer, stride] = c_image(interface, input);
        list.insert(list.end(), {typed("const " + pointer_to(plan[input].shape), pointer), typed("ptrdiff_t", stride)});
    }
    list.insert(list.end(), {typed(pointer_to(plan.output_shape()), "out"), typed("ptrdiff_t", "out_stride"),
                             typed("int", "width"), typed("int", "height")});
    for (const std::string& name : interface.params) {
        list.push_back(typed("float", param_name(name)));
    }
    return fmt::format("{}", fmt::join(list, ", "));
}

std::string pipeline_arguments(const Interface& interface) {
    std::string text = "void* user_context, struct halide_buffer_t* input";
    for (int input = 1; input < interface.plan.input_count(); ++input) {
        text += ", struct halide_buffer_t* " + c_image(interface, input).pointer;
    }
    return text + for_params(interface, ", float {}") + ", struct halide_buffer_t* output";
}

}  // namespace

void check_name(const std::string& name) {
    constexpr std::string_view keywords =
        " alignas alignof and asm auto bool break case catch char class const constexpr continue default delete do "
        "double else enum "
        "explicit export extern false float for friend goto if inline int long main mutable namespace new not nullptr "
        "operator or "
        "private protected public register requires restrict return short signed sizeof static struct switch template "
        "this throw "
        "true try typedef typename typeof union unsigned using virtual void volatile while xor NULL linux unix ";
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (name.find_first_of(letters) != 0 || name.size() > 100 ||
        name.find_first_not_of(std::string(letters) + "0123456789_") != std::string::npos) {
        throw Error(Error::Kind::usage,
                    fmt::format("--name: {} is not a C identifier; use letters, digits and _, with a letter first",
                                in_quotes(name)));
    }
    if (keywords.find(" " + name + " ") != std::string_view::npos || name.ends_with("_t") ||
        name.starts_with("halide_") || name.starts_with("halation") || dlsym(RTLD_DEFAULT, name.c_str()) != nullptr) {
        throw Error(
            Error::Kind::usage,
            fmt::format("--name: {} is taken by C, C++ or one of their libraries; choose another", in_quotes(name)));
    }
}

std::string entry_point(const std::string& name, Backend backend) {
    return fmt::format("{}_halide_{}", name, name_of(backend));
}

std::string hysteresis_function(const std::string& name) {
    return name + "_halide_hysteresis";
}

std::string header_text(const Interface& interface) {
    const Plan& plan = interface.plan;
    const auto declaration = [&](std::string_view suffix) {
        return fmt::format("int {}{}({});\n", interface.name, suffix, arguments_of(interface));
    };
    std::string functions = declaration("");
    std::string entry_points;
    for (const Backend backend : interface.backends) {
        functions += backend == Backend::opencl ? declaration("_opencl") : "";
        entry_points +=
            fmt::format("int {}({});\n", entry_point(interface.name, backend), pipeline_arguments(interface));
    }
    std::string further;
    for (int input = 1; input < plan.input_count(); ++input) {
        further += fmt::format(" * `{}` has as many pixels as `in`, of {} samples.\n",
                               c_image(interface, input).pointer, plan[input].shape.channels);
    }
    std::string text(embedded::filter_header);
    for (const auto& [key, value] : sizes_of(plan)) {
        text = replaced(text, fmt::format("@{}@", key), std::to_string(value));
    }
    text = replaced(replaced(text, "@OUT_SIZE@", output_size_in_words(plan)), "@NAME@", interface.name);
    text = replaced(replaced(replaced(text, "@FURTHER@", further), "@FUNCTIONS@", functions), "@ENTRY_POINTS@",
                    entry_points);
    return replaced(text, "@CHAIN@", inside_comment(interface.text));
}

std::string source_text(const Interface& interface) {
    const Plan& plan = interface.plan;
    std::string text = fmt::format("{}\n{}\n", embedded::halide_runtime_header, header_text(interface));
    const auto define = [&](std::string_view macro, const auto& value) {
        text += fmt::format("#define {} {}\n", macro, value);
    };
    for (const auto& [macro, value] : sizes_of(plan)) {
        define(macro, value);
    }
    for (const auto& [macro, value] : size_tables(plan)) {
        define(macro, value);
    }
    const auto image = [](const CImage& names, const Shape& shape, bool is_used) {
        return fmt::format("{{(char*){}, {}, {}, {}, {}, {:d}}}, ", names.pointer, names.stride, shape.channels,
                           sample_bytes(shape.type), c_type_of(shape.type).halide_code, is_used);
    };
    std::string images, pipeline_call;
    for (int input = 0; input < plan.input_count(); ++input) {
        images += image(c_image(interface, input), plan[input].shape, plan.last_readers()[input] != 0);
        pipeline_call += fmt::format("&buffers[{}], ", input);
    }
    for (std::size_t param = 0; param < interface.params.size(); ++param) {
        pipeline_call += fmt::format("params[{}], ", param);
    }
    define("INPUTS", plan.input_count());
    define("ARGUMENTS", arguments_of(interface));
    define("ARGUMENT_NAMES", arguments_of(interface, false));
    define("IMAGES", fmt::format("(const halation_image[]){{{}{}}}", images,
                                 image({"out", "out_stride"}, plan.output_shape(), true)));
    define("PARAMS", fmt::format("(const float[]){{{}0}}", for_params(interface, "{}, ")));
    define("PIPELINE_ARGUMENTS", pipeline_arguments(interface));
    define("BUFFERS_AND_PARAMS", pipeline_call + "&buffers[INPUTS]");
    for (const Backend backend : interface.backends) {
        constexpr std::array macros = {"", "CPU_PIPELINE", "AVX2_PIPELINE", "AVX512_PIPELINE", "OPENCL_PIPELINE"};
        define(macros.at(static_cast<std::size_t>(backend)), entry_point(interface.name, backend));
    }
    const bool calls_hysteresis = std::ranges::any_of(plan.steps, &Step::is<Hysteresis>);
    define("FUNCTION", interface.name);
    define("OPENCL_FUNCTION", interface.name + "_opencl");
    define("ERROR_MESSAGE", interface.name + "_error_message");
    define("OUTPUT_SIZE", interface.name + "_output_size");
    define("HYSTERESIS", hysteresis_function(interface.name));
    define("CALLS_HYSTERESIS", calls_hysteresis ? 1 : 0);
    define("LONGEST_SIDE", max_image_side);
    if (calls_hysteresis) {
        // Declared static first, its functions stay within this library.
        text += replaced(replaced(replaced(embedded::hysteresis_header, "#pragma once", ""), "\nint ", "\nstatic int "),
                         "\nvoid ", "\nstatic void ");
        text += replaced(embedded::hysteresis_source, "#include \"hysteresis.h\"", "");
    }
    return text.append(embedded::tile_memory_source).append(embedded::filter_source);
}

}  // namespace halation::compile
