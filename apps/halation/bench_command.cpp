#include <fmt/core.h>

#include "chosen_device.h"
#include "commands.h"
#include "core/names.h"
#include "core/views.h"
#include "halation/error.h"
#include "halation/io.h"
#include "json.h"
#include "measuring.h"

namespace halation {
namespace {

Json time_on_host(const Filter& filter, const Image& input) {
    Image output(filter.output_shape());
    Report report;
    const double median = median_milliseconds([&] { report = filter.run(input.view(), output.view()); });
    return {{"backend", name_of(report.backend)}, {"median_ms", median}, {"threads", report.threads}};
}

Json time_on_device(const Filter& filter, const Image& input, const Device& device) {
    Image pinned_input = device.pinned_image(input.shape());
    Image pinned_output = device.pinned_image(filter.output_shape());
    copy_rows(input.view(), pinned_input.view());
    DeviceImage source(device, input.shape());
    DeviceImage target(device, filter.output_shape());
    const double upload = median_milliseconds([&] { source.upload(pinned_input.view()); }, 50);
    const Report first = filter.run(source, target);
    return {
        {"backend", name_of(first.backend)},
        {"median_ms", median_milliseconds([&] { filter.run(source, target); })},
        {"device", device.info().name},
        {"build_ms", first.build_ms},
        {"upload_ms", upload},
        {"download_ms", median_milliseconds([&] { target.download(pinned_output.view()); }, 50)},
        {"host_to_host_ms", median_milliseconds([&] { filter.run(pinned_input.view(), pinned_output.view()); }, 100)}};
}

std::string line_for(const Json& result, const Shape& shape, double copy_ms) {
    const double median = result["median_ms"];
    const std::string detail =
        result.contains("device")
            ? fmt::format("on {}; build {:.0f} ms, upload {:.3f} ms, download {:.3f} ms, host to host {:.3f} ms",
                          result["device"].get<std::string>(), result["build_ms"].get<double>(),
                          result["upload_ms"].get<double>(), result["download_ms"].get<double>(),
                          result["host_to_host_ms"].get<double>())
            : fmt::format("threads: {}", result["threads"].get<int>());
    return fmt::format("{:<8}{:10.3f} ms {:9.0f} Mpixel/s {:7.2f} x copy   {}\n", result["backend"].get<std::string>(),
                       median, 1e-3 * shape.width * shape.height / median, median / copy_ms, detail);
}

}  // namespace

int run_bench(const CommandLine& line) {
    const Pipeline pipeline = Recipe::of(line.stages, io::load_kernel).pipeline();
    const Shape shape = input_shape(line, "3840x2160");
    Options options = run_options(line);
    std::vector<Backend> backends = {options.backend};
    if (!line.has("--backend") && options.backend == Backend::automatic) {
        backends = {Backend::cpu, Backend::avx2, Backend::avx512, Backend::opencl};
        std::erase_if(backends, [](Backend backend) { return !is_available(backend); });
    }
    if (line.has("--dump-opencl")) {
        throw Error(Error::Kind::usage,
                    "--dump-opencl would record each of bench's many calls; use it with a filter command");
    }

    Image input(shape);
    fill_with_noise(input.view());
    Image copy(shape);
    const double copy_ms =
        median_milliseconds([&] { std::memcpy(copy.data(), input.data(), shape.row_bytes() * shape.height); }, 100);
    Json json = {{"chain", line.chain_text},   {"width", shape.width},         {"height", shape.height},
                 {"channels", shape.channels}, {"input", name_of(shape.type)}, {"copy_ms", copy_ms},
                 {"results", Json::array()}};
    std::string text = fmt::format("{}\n{:<8}{:10.3f} ms\n", describe(shape), "copy", copy_ms);
    for (const Backend backend : backends) {
        options.backend = backend;
        options.device = ChosenDevice(line, backend).device();
        const Filter filter = pipeline.plan(shape, options);
        if (line.has("--verbose")) {
            fmt::print(stderr, "{}backend: {}\n", filter.describe(), name_of(filter.backend()));
        }
        json["results"].push_back(options.device ? time_on_device(filter, input, *options.device)
                                                 : time_on_host(filter, input));
        text += line_for(json["results"].back(), shape, copy_ms);
    }
    fmt::print("{}", line.has("--json") ? text_of(json) : text);
    return 0;
}

}  // namespace halation
