#include "commands.h"
#include "core/backends.h"
#include "core/limits.h"
#include "core/words.h"
#include "halation/io.h"
#include "io/files.h"
#include "text/kernel_text.h"

namespace halation {

namespace fs = std::filesystem;

Options result_options(const CommandLine& line) {
    Options options;
    if (line.has("--type")) {
        options.type = parse_name<SampleType>("--type", line.value("--type"));
    }
    options.view = parse_name<View>("--view", line.value("--view", "auto"));
    return options;
}

Options run_options(const CommandLine& line) {
    Options options = result_options(line);
    options.backend = parse_name<Backend>("--backend", line.value("--backend", "auto"));
    for (const char* flag : {"--device", "--dump-opencl", "--opencl-source"}) {
        require(!line.has(flag) || !line.has("--backend") || is_gpu(options.backend),
                fmt::format("{} needs --backend opencl or cuda", flag));
        options.backend = line.has(flag) && !is_gpu(options.backend) ? Backend::opencl : options.backend;
    }
    options.threads = parse_integer("--threads", line.value("--threads", "0"));
    if (constexpr int most_threads = 1024; options.threads < 0 || options.threads > most_threads) {
        throw Error(Error::Kind::usage, fmt::format("--threads goes from 1 to {}, or is 0 for all", most_threads));
    }
    return options;
}

Shape input_shape(const CommandLine& line, const std::string& usual_size) {
    const auto [width, height] = parse_size("--size", line.value("--size", usual_size));
    const Shape shape{width, height, parse_integer("--channels", line.value("--channels", "3")),
                      parse_name<SampleType>("--input", line.value("--input", "u8"))};
    try {
        check_shape(shape);
    } catch (const Error& error) {
        const bool is_channels = shape.channels < 1 || shape.channels > max_channels;
        throw Error(Error::Kind::usage, fmt::format("{}: {}", is_channels ? "--channels" : "--size", error.what()));
    }
    return shape;
}

std::map<std::string, std::string> named_values(const CommandLine& line, const std::string& flag) {
    std::map<std::string, std::string> values;
    for (const std::string& word : line.lists.at(flag)) {
        const std::size_t equals = word.find('=');
        require(equals != std::string::npos, fmt::format("{}: {} is not NAME=VALUE", flag, in_quotes(word)));
        const std::string name(trimmed(word.substr(0, equals)));
        require(values.emplace(name, word.substr(equals + 1)).second,
                fmt::format("{}: {} is given twice", flag, in_quotes(name)));
    }
    return values;
}

Recipe recipe_of(const CommandLine& line, std::vector<std::string>* files_read) {
    const auto note = [&](const fs::path& path) {
        if (files_read != nullptr) {
            files_read->push_back(path);
        }
    };
    std::string text = line.chain_text.value_or("");
    const fs::path file = text.starts_with('@') ? text.substr(1) : "";
    if (!file.empty()) {
        const io::InputFile opened(file);
        // One byte more is enough for the text to be refused.
        text = opened.peek(0, std::min<std::uint64_t>(opened.size(), program::max_text_bytes + 1));
        require(text.size() <= program::max_text_bytes, file.string() + ": its text is past the limit of 1 MiB");
        note(file);
    }

    PipelineOptions options{.jit = line.has("--jit")};
    for (const auto& [name, value] : named_values(line, "--set")) {
        options.params[name] = parse_number("--set " + name, value);
    }
    options.load_kernel = [&](std::string_view kernel) {
        const fs::path beside = fs::path(line.value("--kernel-dir", file.parent_path())) / kernel;
        std::error_code ignored;
        if (is_kernel_name(kernel) || !fs::exists(beside, ignored)) {
            return parse_kernel(kernel);
        }
        note(beside);
        return io::load_kernel(beside.string());
    };
    try {
        return Recipe::read(text, options);
    } catch (const Error& error) {
        if (std::error_code ignored; file.empty() && fs::is_regular_file(text, ignored)) {
            throw Error(error.kind(),
                        fmt::format("{} is a file; the chain comes first, and @ before a name reads it from a file",
                                    in_quotes(text)));
        }
        throw file.empty() ? error : Error(error.kind(), fmt::format("{}: {}", file.string(), error.what()));
    }
}

std::vector<FurtherImage> further_shapes(const CommandLine& line, const Recipe& recipe, const Shape& input) {
    const std::map<std::string, std::string> layouts = named_values(line, "--with");
    std::vector<std::string> given;
    std::ranges::transform(layouts, std::back_inserter(given), [](const auto& each) { return each.first; });
    recipe.check_further(given, "u8x1, or another type and number of channels");
    std::vector<FurtherImage> further;
    for (const std::string& name : recipe.further_images()) {
        const std::string flag = "--with " + name;
        constexpr std::string_view data_suffix = ":data";
        const std::string_view layout = layouts.at(name);
        const bool is_data = layout.ends_with(data_suffix);
        const std::vector<std::string_view> parts =
            split(layout.substr(0, layout.size() - (is_data ? data_suffix.size() : 0)), "xX");
        require(parts.size() == 2,
                fmt::format("{}: {} is not a type and a number of channels, such as u8x1 or u8x2:data", flag,
                            in_quotes(layout)));
        const SampleType type = parse_name<SampleType>(flag, parts.front());
        const int channels = parse_integer(flag, parts.back());
        require(channels >= 1 && channels <= max_channels,
                fmt::format("{}: the channels go from 1 to {}, not {}", flag, max_channels, channels));
        further.push_back({{input.width, input.height, channels, type},
                           {.last_channel = is_data ? LastChannel::data : LastChannel::automatic}});
    }
    return further;
}

}  // namespace halation
