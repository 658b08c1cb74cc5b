#include "commands.h"
#include "core/limits.h"
#include "core/words.h"

namespace halation {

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
        if (line.has(flag) && line.has("--backend") && options.backend != Backend::opencl) {
            throw Error(Error::Kind::usage, fmt::format("{} needs --backend opencl", flag));
        }
        options.backend = line.has(flag) ? Backend::opencl : options.backend;
    }
    options.threads = parse_integer("--threads", line.value("--threads", "0"));
    if (constexpr int most_threads = 1024; options.threads < 0 || options.threads > most_threads) {
        throw Error(Error::Kind::usage, fmt::format("--threads goes from 1 to {}, or is 0 for all", most_threads));
    }
    return options;
}

Shape input_shape(const CommandLine& line, const std::string& default_size) {
    const auto [width, height] = parse_size("--size", line.value("--size", default_size));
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

}  // namespace halation
