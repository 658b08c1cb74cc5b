// Writes main() of replay.c: one call for each event, on one queue of one device.
#include <cctype>
#include <span>
#include <utility>

#include "core/words.h"
#include "dump/recording.h"
#include "embedded/replay_support.h"

namespace halation::dump {
namespace {

using Kind = trace::Argument::Kind;

/// Octal escapes keep any text, such as a driver's name for its device, inside the quotes.
std::string c_string(std::string_view text) {
    std::string literal = "\"";
    for (const unsigned char c : text) {
        literal += std::isprint(c) != 0 && c != '"' && c != '\\' && c != '?' ? std::string(1, static_cast<char>(c))
                                                                             : fmt::format("\\{:03o}", c);
    }
    return literal + '"';
}

std::string size_and_bytes(std::string_view bytes) {
    const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return fmt::format("{}, (unsigned char[]){{{}}}", bytes.size(), fmt::join(octets, ", "));
}

/// A finite number of a known type is written out, and anything else by its bits.
std::string scalar_argument(const ShownArgument& shown, std::string_view bytes) {
    static const std::map<std::string, std::size_t> sizes = {{"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2},
                                                             {"int", 4},  {"uint", 4},  {"float", 4}};
    if (sizes.contains(shown.type) && sizes.at(shown.type) == bytes.size() && to_decimal(shown.value)) {
        const bool is_whole = shown.value.find_first_of(".e") == std::string::npos;
        return fmt::format("sizeof(cl_{0}), &(cl_{0}){{{1}{2}}}", shown.type, shown.value,
                           shown.type != "float" ? ""
                           : is_whole            ? ".0f"
                                                 : "f");
    }
    return size_and_bytes(bytes);
}

std::string sizes_or_null(const std::vector<std::uint64_t>& sizes) {
    return sizes.empty() ? "NULL" : fmt::format("(size_t[]){{{}}}", fmt::join(sizes, ", "));
}

std::string region_of(const trace::Region& region) {
    return region.row_pitch == 0
               ? fmt::format("range({}, {})", region.origin[0], region.size[0])
               : fmt::format("(struct region){{{{{}}}, {{{}}}, {}, {}}}", fmt::join(region.origin, ", "),
                             fmt::join(region.size, ", "), region.row_pitch, region.slice_pitch);
}

class Writer {
public:
    Writer(const Recording& recording, const std::map<std::string, DumpedSource>& sources)
        : recording_(recording), sources_(sources) {}

    std::string text() {
        line("open_device(count > 1 ? words[1] : {}, count > 1);", c_string(recording_.device()));
        for (const Event& event : std::span(recording_.events).first(recording_.replayed_events)) {
            std::visit([&](const auto& action) { write(action); }, event.action);
        }
        if (!recording_.replay_limit.empty()) {
            write(trace::Gap{"the rest of the run", "the recording reached its limit of " + recording_.replay_limit});
        }
        return fmt::format("{}\nint main(int count, char** words) {{\n{}    return verdict();\n}}\n",
                           embedded::replay_support, body_);
    }

private:
    struct Kernel {
        std::size_t number;
        /// As they were last set, so that only changes need to be written.
        std::map<std::size_t, std::string> arguments = {};
    };

    template <typename... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        body_ += "    " + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
    }

    void write(const trace::Allocation& made) {
        if (made.parent == 0) {
            line("cl_mem buffer_{} = create_buffer({});", made.buffer, made.bytes);
        } else {
            line("cl_mem buffer_{} = create_sub_buffer(buffer_{}, {}, {});", made.buffer, made.parent - 1, made.origin,
                 made.bytes);
        }
    }
    void write(const trace::Release& release) { line("release(buffer_{});", release.buffer); }
    void write(const trace::Transfer& transfer) {
        line("{}(buffer_{}, {}, {}); /* {} */", transfer.to_device ? "upload" : "download_and_compare", transfer.buffer,
             region_of(transfer.region), data_offset_, replaced(transfer.what, "*/", "* /"));
        data_offset_ += transfer.region.bytes();
    }
    void write(const trace::Copy& copy) {
        line("copy(buffer_{}, {}, buffer_{}, {});", copy.from, region_of(copy.source), copy.to, region_of(copy.target));
    }
    void write(const trace::Fill& fill) {
        line("fill(buffer_{}, {}, {});", fill.buffer, region_of(fill.region), size_and_bytes(fill.pattern));
    }
    void write(const trace::Gap& gap) { line("not_replayed({}, {});", c_string(gap.call), c_string(gap.reason)); }

    void write(const trace::Launch& launch) {
        if (const std::string reason = why_not_replayable(recording_, launch); !reason.empty()) {
            write(trace::Gap{"clEnqueueNDRangeKernel of " + launch.kernel, reason});
            return;
        }
        body_ += "\n";
        Kernel& kernel = kernel_for(launch);
        const std::vector<ShownArgument> shown = shown_arguments(recording_, launch);
        for (std::size_t index = 0; index < shown.size(); ++index) {
            const trace::Argument& argument = launch.arguments[index];
            const std::string value = argument.kind == Kind::local ? fmt::format("{}, NULL", argument.number)
                                      : argument.kind == Kind::buffer
                                          ? fmt::format("sizeof(cl_mem), &buffer_{}", argument.number)
                                          : scalar_argument(shown[index], argument.bytes);
            if (std::exchange(kernel.arguments[index], value) != value) {
                line("set_argument(kernel_{}, {}, {}); /* {} {} */", kernel.number, index, value,
                     shown[index].address_space, shown[index].name);
            }
        }
        line("enqueue(kernel_{}, {}, {}, {}, {});", kernel.number, launch.global_size.size(),
             sizes_or_null(launch.offset), sizes_or_null(launch.global_size), sizes_or_null(launch.local_size));
    }

    /// Builds the program and creates the kernel where they are first needed.
    Kernel& kernel_for(const trace::Launch& launch) {
        const bool is_built = kernels_.contains(launch.program);
        const auto [kernel, is_new] = kernels_[launch.program].try_emplace(launch.kernel, Kernel{kernel_count_});
        if (!is_built) {
            line("cl_program program_{} = build({}, {});", launch.program, file_of(recording_.program_of(launch)),
                 c_string(recording_.builds[launch.program].options));
        }
        if (is_new) {
            line("cl_kernel kernel_{} = create_kernel(program_{}, {});", kernel_count_++, launch.program,
                 c_string(launch.kernel));
        }
        return kernel->second;
    }

    [[nodiscard]] std::string file_of(const Program& program) const {
        const auto with_digest = [&](const std::string& file) {
            return fmt::format("{}, {:#x}", c_string(file), digest_of(as_typed(sources_.at(file).own)));
        };
        return program.form == trace::NewProgram::Form::text
                   ? fmt::format("edited_of({}, {})", with_digest(program.file_name()),
                                 with_digest(program.name + ".readable.cl"))
                   : c_string(program.file_name());
    }

    const Recording& recording_;
    const std::map<std::string, DumpedSource>& sources_;
    std::string body_;
    std::uint64_t data_offset_ = 0;
    std::size_t kernel_count_ = 0;
    /// By build and name.
    std::map<std::size_t, std::map<std::string, Kernel>> kernels_;
};

}  // namespace

std::string replay_source(const Recording& recording, const std::map<std::string, DumpedSource>& sources) {
    return Writer(recording, sources).text();
}

}  // namespace halation::dump
