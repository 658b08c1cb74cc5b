// Reads the lines that dump/replay.cpp writes. Each is one call, whose arguments are names, strings, and groups of
// numbers.
#include <charconv>
#include <cstring>

#include "core/words.h"
#include "inspect/tokens.h"
#include "replay/reading.h"

namespace halation::replay {
namespace {

using inspect::Token;
using Phrase = std::span<const Token>;
using Kind = trace::Argument::Kind;

void expect(bool holds) {
    if (!holds) {
        throw std::out_of_range("unexpected");
    }
}

template <typename Number>
Number number_in(const std::string& text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    expect(error == std::errc() && (*end == '\0' || std::string_view(end) == "f"));
    return number;
}

std::vector<std::uint64_t> numbers_in(Phrase phrase) {
    std::vector<std::uint64_t> numbers;
    for (const Token& token : phrase) {
        if (token.kind == Token::Kind::number) {
            numbers.push_back(number_in<std::uint64_t>(token.text));
        }
    }
    return numbers;
}

/// The first string, without its octal escapes.
std::string string_in(Phrase phrase) {
    const auto literal = std::ranges::find_if(phrase, [](const Token& each) { return each.text.starts_with('"'); });
    expect(literal != phrase.end() && literal->text.size() > 1 && literal->text.ends_with('"'));
    std::string text;
    for (std::string_view rest = std::string_view(literal->text).substr(1); rest.size() > 1;) {
        auto byte = static_cast<unsigned char>(rest[0]);
        const bool is_escape = byte == '\\';
        expect(!is_escape || (rest.size() > 4 && std::from_chars(&rest[1], &rest[4], byte, 8).ptr == &rest[4]));
        text += static_cast<char>(byte);
        rest.remove_prefix(is_escape ? 4 : 1);
    }
    return text;
}

trace::Region region_in(Phrase phrase) {
    const std::vector<std::uint64_t> n = numbers_in(phrase);
    expect(n.size() == 2 || n.size() == 8);
    const trace::Region region = n.size() == 2 ? trace::Region::range(n[0], n[1])
                                               : trace::Region{{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6], n[7]};
    expect(1.0 * static_cast<double>(region.size[0]) * static_cast<double>(region.size[1]) *
                   static_cast<double>(region.size[2]) <
               0x1p48 &&
           (region.row_pitch != 0 || region.bytes() == region.size[0]));
    return region;
}

/// From `(unsigned char[]){1, 2}` or `&(cl_int){-3}`.
std::string bytes_in(Phrase phrase) {
    std::string bytes;
    if (phrase.front() != "&") {
        std::ranges::copy(numbers_in(phrase), std::back_inserter(bytes));
        return bytes;
    }
    expect(phrase.size() > 6);
    const std::string &type = phrase[2].text, digits = joined(phrase.subspan(5, phrase.size() - 6));
    const auto as = [&](auto number, std::size_t size) {
        return std::string(reinterpret_cast<const char*>(&number), size);
    };
    if (type == "cl_float") {
        return as(number_in<float>(digits), sizeof(float));
    }
    static const std::map<std::string, std::size_t> sizes = {{"char", 1}, {"short", 2}, {"int", 4}, {"long", 8}};
    return type.starts_with("cl_u") ? as(number_in<std::uint64_t>(digits), sizes.at(type.substr(4)))
                                    : as(number_in<std::int64_t>(digits), sizes.at(type.substr(3)));
}

class Reader {
public:
    dump::Recording run;
    bool has_ended = false;

    void read(Phrase line) {
        const std::string comment = line.back().kind == Token::Kind::comment ? line.back().text : "";
        line = line.first(line.size() - (comment.empty() ? 0 : 1));
        if (line.empty() || (line.size() == 3 && line[0] == "cl_kernel") || line[0] == "return") {
            return;
        }
        if (has_ended = line.size() == 1 && line[0] == "}"; has_ended) {
            return;
        }
        const std::size_t open = std::ranges::find(line, "(", &Token::text) - line.begin();
        expect(open > 0 && closing_bracket(line, open) + 2 == line.size());
        arguments_.clear();
        for (std::size_t first = open + 1, at = first; at + 1 < line.size(); ++at) {
            if (line[at] == "," || at + 2 == line.size()) {
                expect(at > first);
                arguments_.push_back(line.subspan(first, at - first));
                first = at + 1;
            } else if (line[at] == "(" || line[at] == "{") {
                at = closing_bracket(line, at);
            }
        }
        if (open > 2) {
            define(line[open - 3].text, line[open - 1].text);
        } else {
            call(line[0].text,
                 comment.size() > 4 ? trimmed(std::string_view(comment).substr(2, comment.size() - 4)) : "");
        }
    }

private:
    [[nodiscard]] const std::string& name(std::size_t argument) const { return arguments_.at(argument).back().text; }
    [[nodiscard]] std::uint64_t number(std::size_t argument) const { return number_in<std::uint64_t>(name(argument)); }
    [[nodiscard]] std::uint64_t buffer(std::size_t argument) const { return buffers_.at(name(argument)); }
    void add(trace::Action action) { run.events.push_back({std::move(action)}); }

    void define(const std::string& variable, const std::string& function) {
        if (function == "create_kernel") {
            kernels_[variable] = {builds_.at(name(0)), string_in(arguments_.at(1))};
        } else if (function == "build") {
            const std::filesystem::path file = string_in(arguments_.at(0));
            expect(file == file.filename() && (file.extension() == ".cl" || file.extension() == ".bin"));
            using Form = trace::NewProgram::Form;
            const std::size_t program =
                std::ranges::find(run.programs, file.stem().string(), &dump::Program::name) - run.programs.begin();
            if (program == run.programs.size()) {
                run.programs.push_back({file.stem(), file.extension() == ".cl" ? Form::text : Form::binary});
            }
            builds_[variable] = run.builds.size();
            run.builds.push_back({program, string_in(arguments_.at(1))});
        } else {
            const bool is_part = function == "create_sub_buffer";
            expect(is_part || function == "create_buffer");
            const trace::Allocation made{run.buffer_bytes.size(), number(is_part ? 2 : 0), is_part ? buffer(0) + 1 : 0,
                                         is_part ? number(1) : 0};
            buffers_[variable] = made.buffer;
            run.buffer_bytes.push_back(made.bytes);
            add(made);
        }
    }

    void call(const std::string& function, std::string_view comment) {
        if (function == "open_device") {
            run.queue_devices = {string_in(arguments_.at(0))};
        } else if (function == "release") {
            add(trace::Release{buffer(0)});
            buffers_.erase(name(0));
        } else if (function == "upload" || function == "download_and_compare") {
            // The first release gave the place in the data, and then the size.
            const bool has_region = arguments_.at(1).size() > 1;
            const trace::Region region = has_region ? region_in(arguments_[1]) : trace::Region::range(0, number(2));
            expect(number(has_region ? 2 : 1) == run.uploads.bytes + run.downloads.bytes &&
                   region.bytes() < std::uint64_t{1} << 48U);
            (function == "upload" ? run.uploads : run.downloads).bytes += region.bytes();
            add(trace::Transfer{function == "upload", buffer(0), region, std::string(comment)});
        } else if (function == "copy") {
            add(trace::Copy{buffer(0), buffer(2), region_in(arguments_.at(1)), region_in(arguments_.at(3))});
        } else if (function == "fill") {
            add(trace::Fill{buffer(0), region_in(arguments_.at(1)), bytes_in(arguments_.at(3))});
        } else if (function == "not_replayed") {
            ++run.gaps[{string_in(arguments_.at(0)), string_in(arguments_.at(1))}];
        } else if (function == "set_argument") {
            set_argument(kernels_.at(name(0)).arguments, number(1));
        } else {
            expect(function == "enqueue");
            enqueue(kernels_.at(name(0)));
        }
    }

    void set_argument(std::vector<trace::Argument>& arguments, std::size_t index) const {
        expect(index <= arguments.size());
        arguments.resize(std::max(arguments.size(), index + 1));
        const Phrase value = arguments_.at(3);
        arguments[index] = value.front() == "NULL" ? trace::Argument{Kind::local, number(2)}
                           : value.size() == 2     ? trace::Argument{Kind::buffer, buffer(3)}
                                                   : trace::Argument{Kind::scalar, 0, bytes_in(value)};
    }

    /// The first release gave neither the dimensions nor an offset.
    void enqueue(trace::Launch launch) {
        const std::size_t count = arguments_.size();
        expect(count == 3 || count == 5);
        launch.global_size = numbers_in(arguments_[count - 2]);
        launch.local_size = numbers_in(arguments_[count - 1]);
        launch.offset = numbers_in(count == 5 ? arguments_[2] : Phrase());
        for (const std::vector<std::uint64_t>& sizes : {launch.local_size, launch.offset}) {
            expect(sizes.empty() || sizes.size() == launch.global_size.size());
        }
        ++run.kernels[{run.builds[launch.program].program, launch.kernel}].total.count;
        add(std::move(launch));
    }

    std::vector<Phrase> arguments_;
    // By the names of their variables.
    std::map<std::string, std::size_t> buffers_, builds_;
    std::map<std::string, trace::Launch> kernels_;
};

}  // namespace

dump::Recording calls_in(std::string_view replay_source, const std::string& name) {
    const std::vector<std::string_view> lines = split(replay_source, "\n");
    auto line = std::ranges::find_if(lines, [](std::string_view each) { return each.starts_with("int main("); });
    Reader reader;
    while (line != lines.end() && ++line != lines.end() && !reader.has_ended) {
        try {
            if (const inspect::Tokens tokens = inspect::tokenize(*line); !tokens.empty()) {
                reader.read(tokens);
            }
        } catch (const std::out_of_range&) {
            throw Error(Error::Kind::data,
                        fmt::format("{}:{} is damaged: {} is not a call that a dump makes; dump again", name,
                                    line - lines.begin() + 1, in_quotes(trimmed(*line))));
        }
    }
    if (!reader.has_ended) {
        throw Error(Error::Kind::data, fmt::format("{} is damaged: it ends before its main() does; dump again", name));
    }
    return std::move(reader.run);
}

}  // namespace halation::replay
