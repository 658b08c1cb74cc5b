#include "compile/c_interface.h"

#include <dlfcn.h>

#include <array>
#include <map>

#include "compile/toolchain.h"
#include "core/limits.h"
#include "driver/processor.h"
#include "embedded/device_source.h"
#include "embedded/driver_source.h"
#include "embedded/filter_header.h"
#include "embedded/filter_source.h"
#include "embedded/halide_runtime_header.h"
#include "embedded/host_source.h"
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

std::string output_size_in_words(const Plan& plan) {
    if (const halation_size_rule rule = size_rules(plan).back(); rule.origin != 0 || rule.is_origin != 0) {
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
    text = replaced(text, "@IN_CHANNELS@", std::to_string(plan.input_shape().channels));
    text = replaced(text, "@OUT_CHANNELS@", std::to_string(plan.output_shape().channels));
    text = replaced(replaced(text, "@OUT_SIZE@", output_size_in_words(plan)), "@NAME@", interface.name);
    text = replaced(replaced(replaced(text, "@FURTHER@", further), "@FUNCTIONS@", functions), "@ENTRY_POINTS@",
                    entry_points);
    return replaced(text, "@CHAIN@", inside_comment(interface.text));
}

std::string filter_name(int instruction_set) {
    return fmt::format("halation_filter_{}", instruction_set);
}

std::string source_text(const Interface& interface, const std::map<int, std::string>& tables) {
    const Plan& plan = interface.plan;
    std::string text = fmt::format("{}\n{}\n#define HALATION_DRIVER static\n{}\n{}", embedded::halide_runtime_header,
                                   header_text(interface), embedded::driver_source, embedded::host_source);
    const auto define = [&](std::string_view macro, const auto& value) {
        text += fmt::format("#define {} {}\n", macro, value);
    };
    std::string filters, images, types, buffers, entry_points;
    for (int set = 0; set <= halation_instruction_sets; ++set) {
        text += tables.contains(set) ? tables.at(set) : "";
        filters += tables.contains(set) ? "&" + filter_name(set) + ", " : "NULL, ";
    }
    for (int index = 0; index <= plan.input_count(); ++index) {
        const bool is_output = index == plan.input_count();
        const Shape& shape = is_output ? plan.output_shape() : plan[index].shape;
        const CImage names = is_output ? CImage{"out", "out_stride"} : c_image(interface, index);
        images += fmt::format("{{(char*){}, {}, {}, {}, {:d}}}, ", names.pointer, names.stride, shape.channels,
                              sample_bytes(shape.type), is_output || plan.last_readers()[index] != 0);
        types += fmt::format("{{{}, {}, 1}}, ", c_type_of(shape.type).halide_code, 8 * sample_bytes(shape.type));
        buffers += (is_output ? "output" : index == 0 ? "input" : names.pointer) + ", ";
    }
    for (const Backend backend : interface.backends) {
        const std::string filter = backend == Backend::opencl
                                       ? "HALATION_OPENCL"
                                       : fmt::format("halation_best_filter({})", instruction_sets_of(backend).back());
        entry_points +=
            fmt::format("int {}({}) {{ return halation_run_buffers({}, (halide_buffer_t*[]){{{}}}, PARAMS); }} ",
                        entry_point(interface.name, backend), pipeline_arguments(interface), filter, buffers);
    }
    const bool has_opencl = tables.contains(halation_instruction_sets);
    define("FILTERS", filters);
    define("ANY_FILTER", filter_name(tables.begin()->first));
    define("HAS_OPENCL", has_opencl ? 1 : 0);
    define("HAS_CPU", tables.begin()->first < halation_instruction_sets ? 1 : 0);
    define("INPUTS", plan.input_count());
    define("TYPES", types);
    define("ARGUMENTS", arguments_of(interface));
    define("ARGUMENT_NAMES", arguments_of(interface, false));
    define("IMAGES", fmt::format("(const halation_image[]){{{}}}", images));
    define("PARAMS", fmt::format("(const float[]){{{}0}}", for_params(interface, "{}, ")));
    define("ENTRY_POINTS", entry_points);
    define("FUNCTION", interface.name);
    define("OPENCL_FUNCTION", interface.name + "_opencl");
    define("ERROR_MESSAGE", interface.name + "_error_message");
    define("OUTPUT_SIZE", interface.name + "_output_size");
    define("LONGEST_SIDE", max_image_side);
    return text.append(has_opencl ? embedded::device_source : "").append(embedded::filter_source);
}

}  // namespace halation::compile
