#include <fmt/core.h>

#include <list>

#include "chosen_device.h"
#include "commands.h"
#include "core/names.h"
#include "core/views.h"
#include "json.h"
#include "measuring.h"

namespace halation {
namespace {

Json time_on_host(const Filter& filter, std::span<const ConstImageView> inputs) {
    Image output(filter.output_shape());
    Report report;
    const double median = median_milliseconds([&] { report = filter.run_with(inputs, output.view()); });
    return {{"backend", name_of(report.backend)}, {"median_ms", median}, {"threads", report.threads}};
}

Json time_on_device(const Filter& filter, std::span<const ConstImageView> inputs, const Device& device) {
    std::list<Image> pinned;
    std::list<DeviceImage> on_device;
    std::vector<ConstImageView> pinned_inputs;
    std::vector<const DeviceImage*> source;
    double upload = 0;
    for (const ConstImageView& input : inputs) {
        const ImageView view = pinned.emplace_back(device.pinned_image(input.shape)).view();
        copy_rows(input, view);
        pinned_inputs.push_back(view);
        source.push_back(&on_device.emplace_back(device, input.shape));
        upload += median_milliseconds([&] { on_device.back().upload(view); }, 50);
    }
    Image pinned_output = device.pinned_image(filter.output_shape());
    DeviceImage target(device, filter.output_shape());
    const Report first = filter.run_with(source, target);
    return {
        {"backend", name_of(first.backend)},
        {"median_ms", median_milliseconds([&] { filter.run_with(source, target); })},
        {"device", device.info().name},
        {"build_ms", first.build_ms},
        {"upload_ms", upload},
        {"download_ms", median_milliseconds([&] { target.download(pinned_output.view()); }, 50)},
        {"host_to_host_ms", median_milliseconds([&] { filter.run_with(pinned_inputs, pinned_output.view()); }, 100)}};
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
    const Recipe recipe = recipe_of(line);
    const Shape shape = input_shape(line, "3840x2160");
    const std::vector<FurtherImage> further = further_shapes(line, recipe, shape);
    Options options = run_options(line);
    std::vector<Backend> backends = {options.backend};
    if (!line.has("--backend") && options.backend == Backend::automatic) {
        backends = {Backend::cpu, Backend::avx2, Backend::avx512, Backend::opencl, Backend::cuda};
        std::erase_if(backends, [](Backend backend) { return !is_available(backend); });
    }
    require(!line.has("--dump-opencl"),
            "--dump-opencl would record each of bench's many calls; use it with a filter command");

    const NoiseInputs inputs(shape, further);
    Image copy(shape);
    const double copy_ms = median_milliseconds(
        [&] { std::memcpy(copy.data(), inputs.views().front().data, shape.row_bytes() * shape.height); }, 100);
    Json json = {{"chain", recipe.source.text}, {"width", shape.width},         {"height", shape.height},
                 {"channels", shape.channels},  {"input", name_of(shape.type)}, {"copy_ms", copy_ms},
                 {"results", Json::array()}};
    std::string text = fmt::format("{}\n{:<8}{:10.3f} ms\n", describe(shape), "copy", copy_ms);
    for (const Backend backend : backends) {
        options.backend = backend;
        ChosenDevice chosen(line, backend);
        options.device = chosen.device();
        const Filter filter = recipe.pipeline().plan(shape, options, {}, further);
        if (line.has("--verbose")) {
            fmt::print(stderr, "{}backend: {}\n", filter.describe(), name_of(filter.backend()));
        }
        json["results"].push_back(options.device ? time_on_device(filter, inputs.views(), *options.device)
                                                 : time_on_host(filter, inputs.views()));
        text += line_for(json["results"].back(), shape, copy_ms);
    }
    fmt::print("{}", line.has("--json") ? text_of(json) : text);
    return 0;
}

}  // namespace halation
