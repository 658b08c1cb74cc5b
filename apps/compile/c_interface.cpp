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
    const Shape& input = plan.input_shape();
    const Shape& output = plan.output_shape();
    return {{"IN_CHANNELS", input.channels},
            {"OUT_CHANNELS", output.channels},
            {"SHRINK_X", input.width - output.width},
            {"SHRINK_Y", input.height - output.height}};
}

/// On one line, and with nothing that ends or opens a comment, or forms a trigraph.
std::string inside_comment(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
    return replaced(replaced(replaced(replaced(line, "*/", "* /"), "/*", "/ *"), "??", "? ? "), "\\", "\\ ");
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

std::string header_text(const Request& request, const Plan& plan, const std::vector<Backend>& backends) {
    const auto declaration = [&](std::string_view suffix) {
        return fmt::format(
            "int {}{}(const {}* in, ptrdiff_t in_stride, {}* out, ptrdiff_t out_stride, int width, int height);\n",
            request.name, suffix, c_type_of(plan.input_shape().type).name, c_type_of(plan.output_shape().type).name);
    };
    std::string functions = declaration("");
    std::string entry_points;
    for (const Backend backend : backends) {
        functions += backend == Backend::opencl ? declaration("_opencl") : "";
        entry_points +=
            fmt::format("int {}(void* user_context, struct halide_buffer_t* input, struct halide_buffer_t* output);\n",
                        entry_point(request.name, backend));
    }
    std::string text(embedded::filter_header);
    for (const auto& [key, value] : sizes_of(plan)) {
        text = replaced(text, fmt::format("@{}@", key), std::to_string(value));
    }
    text = replaced(replaced(text, "(width - 0) by (height - 0)", "as many"), "@NAME@", request.name);
    text = replaced(replaced(text, "@FUNCTIONS@", functions), "@ENTRY_POINTS@", entry_points);
    return replaced(text, "@CHAIN@", inside_comment(request.chain));
}

std::string source_text(const Request& request, const Plan& plan, const std::vector<Backend>& backends) {
    std::string text = fmt::format("{}\n{}\n", embedded::halide_runtime_header, header_text(request, plan, backends));
    const auto define = [&](std::string_view macro, const auto& value) {
        text += fmt::format("#define {} {}\n", macro, value);
    };
    for (const auto& [macro, value] : sizes_of(plan)) {
        define(macro, value);
    }
    for (const auto& [macro, type] :
         {std::pair<std::string, SampleType>("IN", plan.input_shape().type), {"OUT", plan.output_shape().type}}) {
        define(macro, c_type_of(type).name);
        define(macro + "_CODE", c_type_of(type).halide_code);
    }
    for (const Backend backend : backends) {
        constexpr std::array macros = {"", "CPU_PIPELINE", "AVX2_PIPELINE", "AVX512_PIPELINE", "OPENCL_PIPELINE"};
        define(macros.at(static_cast<std::size_t>(backend)), entry_point(request.name, backend));
    }
    const bool calls_hysteresis = std::ranges::any_of(plan.steps, &Step::is<Hysteresis>);
    define("FUNCTION", request.name);
    define("OPENCL_FUNCTION", request.name + "_opencl");
    define("ERROR_MESSAGE", request.name + "_error_message");
    define("HYSTERESIS", hysteresis_function(request.name));
    define("CALLS_HYSTERESIS", calls_hysteresis ? 1 : 0);
    define("READS_INPUT", plan.reads_input() ? 1 : 0);
    define("LONGEST_SIDE", max_image_side);
    if (calls_hysteresis) {
        // Declared static first, its functions stay within this library.
        text += replaced(replaced(replaced(embedded::hysteresis_header, "#pragma once", ""), "\nint ", "\nstatic int "),
                         "\nvoid ", "\nstatic void ");
        text += replaced(embedded::hysteresis_source, "#include \"hysteresis.h\"", "");
    }
    return text.append(embedded::filter_source);
}

}  // namespace halation::compile
