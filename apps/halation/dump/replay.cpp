#include <fmt/format.h>

#include <cctype>
#include <cstring>

#include "core/words.h"
#include "dump/dump.h"
#include "embedded/replay_support.h"

namespace halation::dump {
namespace {

/// Octal escapes keep any text, such as a driver's name for its device, inside the quotes.
std::string c_string(std::string_view text) {
    std::string literal = "\"";
    for (const unsigned char c : text) {
        literal += std::isprint(c) != 0 && c != '"' && c != '\\' && c != '?' ? std::string(1, static_cast<char>(c))
                                                                             : fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

/// A finite number of a known type is written out, and anything else by its bits.
std::string scalar_argument(const ShownArgument& shown, const std::vector<std::byte>& bytes) {
    const std::map<std::string, std::size_t> sizes = {{"char", 1},   {"uchar", 1}, {"short", 2},
                                                      {"ushort", 2}, {"int", 4},   {"uint", 4},
                                                      {"long", 8},   {"ulong", 8}, {"float", 4}};
    if (sizes.contains(shown.type) && sizes.at(shown.type) == bytes.size() && to_decimal(shown.value)) {
        const bool needs_suffix = shown.type == "float" && shown.value.find_first_of(".e") != std::string::npos;
        return fmt::format("sizeof(cl_{0}), &(cl_{0}){{{1}{2}}}", shown.type, shown.value, needs_suffix ? "f" : "");
    }
    return fmt::format("{}, (unsigned char[]){{{}}}", bytes.size(),
                       fmt::join(std::span(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()), ", "));
}

std::string calls_for(const Recording& recording, const opencl::Launch& launch) {
    std::string text =
        fmt::format("\n    kernel = create_kernel({}_program, {});\n", launch.program, c_string(launch.kernel));
    const std::vector<ShownArgument> shown = shown_arguments(recording, launch);
    for (std::size_t index = 0; index < shown.size(); ++index) {
        const opencl::Launch::Argument* argument = index < launch.arguments.size() ? &launch.arguments[index] : nullptr;
        const std::string value = argument == nullptr ? fmt::format("{}, NULL", launch.local_bytes)
                                  : argument->buffer  ? fmt::format("sizeof(cl_mem), &buffer_{}", *argument->buffer)
                                                      : scalar_argument(shown[index], argument->value);
        text += fmt::format("    set_argument(kernel, {}, {}); /* {} {} */\n", index, value, shown[index].address_space,
                            shown[index].name);
    }
    return text + fmt::format("    enqueue(kernel, (size_t[]){{{}}}, (size_t[]){{{}}});\n\n",
                              fmt::join(launch.global_size, ", "), fmt::join(launch.local_size, ", "));
}

}  // namespace

std::string replay_source(const Recording& recording, const std::string& device_name) {
    std::string text = fmt::format(
        "{}\nint main(int count, char** words) {{\n    open_device(count > 1 ? words[1] : {}, count > 1);\n",
        embedded::replay_support, c_string(device_name));
    for (const BuiltProgram& program : recording.programs) {
        text += fmt::format("    cl_program {0}_program = build(\"{0}.cl\", {1});\n", program.name,
                            c_string(program.options));
    }
    for (std::size_t buffer = 0; buffer < recording.buffer_bytes.size(); ++buffer) {
        text += fmt::format("    cl_mem buffer_{} = create_buffer({});\n", buffer, recording.buffer_bytes[buffer]);
    }
    text += "    cl_kernel kernel;\n\n";
    for (const Event& event : recording.events) {
        const auto* copy = std::get_if<Copy>(&event);
        text += copy != nullptr ? fmt::format("    {}(buffer_{}, {}, {}); /* {} */\n",
                                              copy->to_device ? "upload" : "download_and_compare", copy->buffer,
                                              copy->offset, copy->bytes, copy->what)
                                : calls_for(recording, std::get<opencl::Launch>(event));
    }
    return text + "    return differences;\n}\n";
}

}  // namespace halation::dump
