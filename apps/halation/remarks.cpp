#include "remarks.h"

#include <fmt/format.h>

#include <atomic>
#include <cstdio>

#include "core/views.h"
#include "core/words.h"
#include "messages.h"
#include "plan/linear_filter.h"

namespace halation {
namespace {

std::string describe_kernel(const Stage& stage, bool input_is_u8) {
    if (std::holds_alternative<Gradient>(stage.filter) || std::holds_alternative<Edges>(stage.filter) ||
        std::holds_alternative<Ramp>(stage.filter)) {
        return "";
    }
    const LinearFilter filter = linear_filter_of(stage, input_is_u8);
    const Window& window = filter.window;
    std::string text =
        fmt::format("kernel: {} as it lies on the image, output at cell {},{}, divisor {:g}, bias {:g}, border {}\n",
                    window.size(), -window.left, -window.top, filter.divisor, filter.bias, name_of(window.border));
    const auto add_row = [&](std::span<const double> weights) {
        constexpr std::size_t most_shown = 16;
        text += fmt::format("  {:.6g}{}\n", fmt::join(weights.first(std::min(weights.size(), most_shown)), " "),
                            weights.size() > most_shown ? " ..." : "");
    };
    if (filter.cells.empty()) {
        add_row(filter.row);
        text += "  times the column\n";
        add_row(filter.column);
    }
    for (int y = 0; !filter.cells.empty() && y < std::min(window.height, 16); ++y) {
        add_row(std::span(filter.cells).subspan(y * window.width, window.width));
    }
    return text;
}

}  // namespace

void hint_at_washed_out_kernels(const CommandLine& line, const Chain& chain, const Options& options) {
    static std::atomic_flag said;
    for (std::size_t index = 0; index < chain.size(); ++index) {
        const auto* convolve = std::get_if<Convolve>(&chain[index].filter);
        const bool is_rescaled = options.view != View::automatic && options.view != View::raw;
        if (convolve == nullptr || convolve->normalize || is_rescaled ||
            line.stages.at(index).flags.contains("--divisor")) {
            continue;
        }
        const double sum = total(convolve->kernel.weights) / convolve->kernel.divisor;
        if ((sum >= 1.5 || sum <= -0.5) && convolve->kernel.bias == 0 && !said.test_and_set()) {
            say("hint", fmt::format("the kernel sums to {:g}, which washes the image out; add --normalize, or "
                                    "--divisor 1 if that is meant",
                                    sum));
        }
    }
}

void describe_run(const Chain& chain, const Options& options, const io::FileReport& file) {
    const Shape& input = file.input;
    const Filter& filter = file.filter;
    std::string text = fmt::format("input: {}\noutput: {}\n", describe(input), describe(filter.output_shape()));
    text += file.pages > 1 ? fmt::format("pages: {}\n", file.pages) : "";
    for (const Stage& stage : chain) {
        text += describe_kernel(stage, &stage == &chain.front() && input.type == SampleType::u8);
    }
    const Report& report = file.filtering;
    text += fmt::format("plan:\n  {}", replaced(filter.describe(), "\n", "\n  "));
    text.resize(text.size() - 2);
    text += fmt::format("backend: {}\n", name_of(report.backend));
    if (options.device) {
        text += fmt::format(
            "device: {}\nopencl: build {:.1f} ms, upload {:.1f} ms, kernels {:.1f} ms, download {:.1f} ms\n",
            options.device->info().name, report.build_ms, report.upload_ms, report.kernel_ms, report.download_ms);
    } else {
        text += fmt::format("device: the processor, {} thread{}\n", report.threads, report.threads == 1 ? "" : "s");
    }
    text += fmt::format("times: read {:.1f} ms, filter {:.1f} ms, write {:.1f} ms, overlapping within {:.1f} ms\n",
                        file.read_ms, report.total_ms, file.write_ms, file.total_ms);
    std::fputs(text.c_str(), stderr);
}

}  // namespace halation
