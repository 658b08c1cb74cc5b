#include "compile/c_interface.h"

#include <dlfcn.h>

#include <array>
#include <map>

#include "compile/table_source.h"
#include "compile/toolchain.h"
#include "core/limits.h"
#include "driver/processor.h"
#include "embedded/device_source.h"
#include "embedded/driver_source.h"
#include "embedded/filter_header.h"
#include "embedded/filter_source.h"
#include "embedded/halide_runtime_header.h"
#include "embedded/host_source.h"
#include "program/program.h"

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

std::string output_size_in_words(const Plan& plan, const SizeRules& sizes) {
    if (const int rule = plan.steps.back().size_rule;
        rule != 0 && (sizes.rules()[rule].origin != 0 || sizes.rules()[rule].is_origin != 0)) {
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
    int value = 0;
    std::string pointer, stride;
    /// Of an input that may have any size, and else empty.
    std::string width = {}, height = {};
    /// Of an output, and else empty.
    std::string size_function = {};
};

/// The inputs, and then the outputs.
std::vector<CImage> c_images(const Interface& interface) {
    const Plan& plan = interface.plan;
    std::vector<CImage> images = {{0, "in", "in_stride"}};
    for (const std::string& name : interface.further) {
        const int value = static_cast<int>(images.size());
        const bool has_any_size = plan[value].size_rule != 0;
        images.push_back({value, "with_" + name, "stride_of_" + name, has_any_size ? "width_of_" + name : "",
                          has_any_size ? "height_of_" + name : ""});
    }
    const std::vector<int> outputs = plan.outputs();
    images.push_back({outputs.front(), "out", "out_stride", "", "", interface.name + "_output_size"});
    for (std::size_t index = 1; index < outputs.size(); ++index) {
        const std::string name = program::as_identifier(interface.outputs[index]),
                          function = fmt::format("{}_{}_size", interface.name, name);
        if (std::ranges::count(images, function, &CImage::size_function) != 0) {
            throw Error(Error::Kind::usage, fmt::format("two functions would be called {}; rename the output {}",
                                                        function, in_quotes(interface.outputs[index])));
        }
        images.push_back({outputs[index], "to_" + name, "stride_to_" + name, "", "", function});
    }
    return images;
}

/// The sizes that are given, as arguments or as an initializer. With `for_outputs`, only if an output follows them.
std::string given_sizes(const Interface& interface, fmt::format_string<const std::string&, const std::string&> pattern,
                        bool for_outputs) {
    const auto follows = [&](int value) {
        return interface.sizes.rules()[interface.plan[value].size_rule].follows_further_input != 0;
    };
    const std::string width = "width", height = "height";
    std::string text = fmt::format(pattern, width, height);
    for (const CImage& image : !for_outputs || std::ranges::any_of(interface.plan.outputs(), follows)
                                   ? c_images(interface)
                                   : std::vector<CImage>()) {
        text += image.width.empty() ? "" : fmt::format(pattern, image.width, image.height);
    }
    return text;
}

std::string size_declaration(const Interface& interface, const CImage& output) {
    return fmt::format("int {}({}int* out_width, int* out_height)", output.size_function,
                       given_sizes(interface, "int {}, int {}, ", true));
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
    for (const CImage& image : c_images(interface)) {
        const std::string pointer = (image.size_function.empty() ? "const " : "") + pointer_to(plan[image.value].shape);
        list.insert(list.end(), {typed(pointer, image.pointer), typed("ptrdiff_t", image.stride)});
        if (!image.width.empty()) {
            list.insert(list.end(), {typed("int", image.width), typed("int", image.height)});
        }
    }
    list.insert(list.end(), {typed("int", "width"), typed("int", "height")});
    for (const std::string& name : interface.params) {
        list.push_back(typed("float", param_name(name)));
    }
    return fmt::format("{}", fmt::join(list, ", "));
}

std::string buffer_name(const CImage& image) {
    return image.pointer == "in" || image.pointer == "out" ? image.pointer + "put" : image.pointer;
}

std::string pipeline_arguments(const Interface& interface) {
    std::string text = "void* user_context";
    for (const CImage& image : c_images(interface)) {
        text += image.pointer == "out" ? for_params(interface, ", float {}") : "";
        text += ", struct halide_buffer_t* " + buffer_name(image);
    }
    return text;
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
    std::string further, size_functions;
    for (const CImage& image : c_images(interface)) {
        const std::string size = !image.size_function.empty()
                                     ? fmt::format("the size that {}() gives", image.size_function)
                                 : image.width.empty() ? "as many pixels as `in`"
                                                       : "any size";
        if (image.pointer != "in" && image.pointer != "out") {
            further +=
                fmt::format(" * `{}` has {}, of {} samples.\n", image.pointer, size, plan[image.value].shape.channels);
        }
        size_functions += image.size_function.empty() ? "" : size_declaration(interface, image) + ";\n";
    }
    std::string text(embedded::filter_header);
    text = replaced(text, "@IN_CHANNELS@", std::to_string(plan.input_shape().channels));
    text = replaced(text, "@OUT_CHANNELS@", std::to_string(plan.output_shape().channels));
    text =
        replaced(replaced(text, "@OUT_SIZE@", output_size_in_words(plan, interface.sizes)), "@NAME@", interface.name);
    text = replaced(replaced(replaced(text, "@FURTHER@", further), "@FUNCTIONS@", functions), "@ENTRY_POINTS@",
                    entry_points);
    text = replaced(text, "@SIZE_FUNCTIONS@", size_functions);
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
    text += size_rules_source(interface.sizes);
    std::string rules, size_functions;
    for (const CImage& image : c_images(interface)) {
        const Step& step = plan[image.value];
        const bool is_output = !image.size_function.empty();
        images += fmt::format("{{(char*){}, {}, {}, {}, {:d}}}, ", image.pointer, image.stride, step.shape.channels,
                              sample_bytes(step.shape.type), is_output || plan.last_readers()[image.value] != 0);
        types +=
            fmt::format("{{{}, {}, 1}}, ", c_type_of(step.shape.type).halide_code, 8 * sample_bytes(step.shape.type));
        buffers += buffer_name(image) + ", ";
        rules += fmt::format("{}, ", step.size_rule);
        if (is_output) {
            size_functions += fmt::format(
                "{} {{ const struct halation_size given[] = {{{}}}; return halation_size_of({}, given, sizeof given / "
                "sizeof *given, out_width, out_height); }} ",
                size_declaration(interface, image), given_sizes(interface, "{{{{{}, {}, 1}}}}, ", true),
                step.size_rule);
        }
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
    define("HAS_OPENCL", has_opencl ? 1 : 0);
    define("HAS_CPU", tables.begin()->first < halation_instruction_sets ? 1 : 0);
    define("INPUTS", plan.input_count());
    define("OUTPUTS", plan.outputs().size());
    define("IMAGE_RULES", rules);
    define("GIVEN_SIZES",
           fmt::format("(const struct halation_size[]){{{}}}", given_sizes(interface, "{{{{{}, {}, 1}}}}, ", false)));
    define("TYPES", types);
    define("ARGUMENTS", arguments_of(interface));
    define("ARGUMENT_NAMES", arguments_of(interface, false));
    define("IMAGES", fmt::format("(const halation_image[]){{{}}}", images));
    std::string are_within = "1";
    for (const auto& [place, range] : interface.ranges) {
        are_within += fmt::format(" && params[{0}] >= (float){1:a} && params[{0}] <= (float){2:a}", place, range.first,
                                  range.second);
    }
    define("PARAMS_ARE_WITHIN", are_within);
    define("PARAMS", fmt::format("(const float[]){{{}0}}", for_params(interface, "{}, ")));
    define("ENTRY_POINTS", entry_points);
    define("FUNCTION", interface.name);
    define("OPENCL_FUNCTION", interface.name + "_opencl");
    define("ERROR_MESSAGE", interface.name + "_error_message");
    define("SIZE_FUNCTIONS", size_functions);
    define("LONGEST_SIDE", max_image_side);
    return text.append(has_opencl ? embedded::device_source : "").append(embedded::filter_source);
}

}  // namespace halation::compile
