// Halide embeds each pipeline's GPU code uncompressed: as one C string, or for Vulkan as a SPIR-V module for each
// kernel. Both are found by how they start, so this needs no knowledge of ELF, Mach-O, COFF or archives.
#include "inspect/extract.h"

#include <cstring>
#include <filesystem>

#include "core/words.h"
#include "inspect/signatures.h"

namespace halation::inspect {
namespace {

constexpr auto npos = std::string_view::npos;

/// A program runs to a zero byte or to the next opening, since text may hold several, as `inspect` prints them.
std::vector<std::string_view> texts_in(std::string_view bytes, const Api& api) {
    std::vector<std::string_view> texts;
    for (const std::string_view opening : api.openings) {
        for (std::size_t start = bytes.find(opening), next = 0; start != npos; start = next) {
            next = bytes.find(opening, start + 1);
            const std::string_view text = bytes.substr(start, next - start);
            texts.push_back(text.substr(0, text.find('\0')));
        }
        if (!texts.empty()) {
            break;
        }
    }
    return texts;
}

/// A blank line follows each program, and then the log goes on with a sentence. No line of a program looks like that.
std::vector<std::string_view> texts_in_log(std::string_view log, const Api& api) {
    const auto is_sentence = [](std::string_view rest) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        return !line.empty() && line[0] >= 'A' && line[0] <= 'Z' && line.find_first_of(";{") == npos;
    };
    const std::string heading = std::string(api.log_heading) + "\n";
    std::vector<std::string_view> texts;
    for (std::size_t start = 0; (start = log.find(heading)) != npos;) {
        log.remove_prefix(start + heading.size());
        std::size_t end = log.find("\n\n");
        while (end != npos && !is_sentence(log.substr(end + 2))) {
            end = log.find("\n\n", end + 1);
        }
        texts.push_back(log.substr(0, end == npos ? npos : end + 1));
        log.remove_prefix(texts.back().size());
    }
    return texts;
}

/// A module is five words and then instructions, each with its length in the upper half of its first word. Functions
/// come last, so it ends where one function ends and no other starts.
std::vector<std::string_view> spirv_modules_in(std::string_view bytes) {
    constexpr std::string_view magic = "\x03\x02\x23\x07";
    constexpr std::size_t word_bytes = 4;
    constexpr std::size_t header_bytes = 5 * word_bytes;
    constexpr std::uint32_t op_capability = 0x2'0011;
    constexpr std::uint32_t op_function = 0x5'0036;
    constexpr std::uint32_t op_function_end = 0x1'0038;
    const auto word_at = [&](std::size_t at) {
        std::uint32_t word = 0;
        if (at + word_bytes <= bytes.size()) {
            std::memcpy(&word, bytes.data() + at, word_bytes);
        }
        return word;
    };
    std::vector<std::string_view> modules;
    for (std::size_t start = 0, at = 0; (start = bytes.find(magic, at)) != npos;) {
        at = start + header_bytes;
        if (word_at(at) != op_capability) {
            continue;
        }
        for (std::uint32_t word = 0; (word = word_at(at)) >> 16U != 0;) {
            at += (word >> 16U) * word_bytes;
            if (word == op_function_end && word_at(at) != op_function) {
                modules.push_back(bytes.substr(start, at - start));
                break;
            }
        }
    }
    return modules;
}

std::string why_none(std::string_view bytes, bool is_text, bool is_log) {
    if (bytes.find(stub_kernel) != npos) {
        return "it has only Halide's empty _at_least_one_kernel, so nothing is scheduled on the GPU; call gpu_tile() "
               "on a Func";
    }
    if (is_log && bytes.find("vulkan_gpu_source_kernels") != npos) {
        return "Halide does not log Vulkan's SPIR-V; give the compiled file instead";
    }
    if (!is_text && bytes.find("halide_opencl_") != npos) {
        return "it has Halide's opencl runtime, but no Func has a GPU schedule; call gpu_tile() on one";
    }
    const bool is_from_halide = is_log || (!is_text && bytes.find("halide_") != npos);
    return fmt::format(
        "{}a pipeline has kernels only with opencl in its target (such as target=host-opencl) and a GPU "
        "schedule (gpu_tile() on a Func); for a program that uses the JIT, try 'halation trace'",
        is_from_halide ? "" : "it does not seem to come from Halide, and ");
}

}  // namespace

std::vector<ProgramSource> extract_programs(std::string_view bytes, std::string_view file_name) {
    const bool is_text = bytes.find('\0') == npos;
    const std::string text = is_text ? replaced(bytes, "\r\n", "\n") : "";
    // Of a binary, only a log's first part is looked at: from level 2 on, a log may hold zero bytes further down.
    const std::string_view head = is_text ? text : bytes.substr(0, bytes.find('\0'));
    const bool is_log =
        head.find("Creating initial loop nests...\n") != npos || std::ranges::any_of(apis, [&](const Api& api) {
            const std::string line = fmt::format("\n{}\n", api.log_heading);
            return api != vulkan_api && (head.starts_with(line.substr(1)) || head.find(line) != npos);
        });
    std::vector<ProgramSource> programs;
    for (const Api& api : apis) {
        std::vector<std::string_view> texts = api == vulkan_api ? spirv_modules_in(bytes)
                                              : is_log          ? texts_in_log(is_text ? text : bytes, api)
                                                                : texts_in(bytes, api);
        if (is_text && !is_log && api == opencl_api && text.find("<metal_stdlib>") == npos) {
            // A source file starts at its first byte, with or without Halide's opening.
            texts.resize(std::max<std::size_t>(texts.size(), 1), bytes);
            texts.front() = {bytes.data(), texts.front().data() + texts.front().size()};
        }
        const std::size_t first = programs.size();
        for (const std::string_view source : texts) {
            if ((api == opencl_api ? !kernel_signatures(source).empty() : source.find(api.kernel_mark) != npos) &&
                std::ranges::count(programs, source, &ProgramSource::source) == 0) {
                programs.push_back({std::filesystem::path(file_name).stem(), std::string(source), api});
            }
        }
        for (std::size_t index = first; index < programs.size(); ++index) {
            programs[index].name += programs.size() > first + 1 ? fmt::format("_{}", index - first + 1) : "";
        }
    }
    if (programs.empty()) {
        throw Error(Error::Kind::data, fmt::format("{}: no OpenCL kernel, nor any other GPU code: {}", file_name,
                                                   why_none(bytes, is_text, is_log)));
    }
    return programs;
}

}  // namespace halation::inspect
