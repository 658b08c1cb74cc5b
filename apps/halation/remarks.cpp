#include "remarks.h"

#include <fmt/format.h>

#include <atomic>
#include <cstdio>

#include "core/views.h"
#include "core/words.h"
#include "messages.h"

namespace halation {

void say_hints(const Recipe& recipe, View view, SampleType output) {
    static std::atomic_flag said;
    if (!said.test_and_set()) {
        const bool saturates =
            (view == View::automatic || view == View::raw) && (output == SampleType::u8 || output == SampleType::u16);
        for (const std::string& hint : recipe.hints(saturates)) {
            say("hint", hint);
        }
    }
}

void describe_run(const Recipe& recipe, const Options& options, const io::FileReport& file) {
    const Shape& input = file.input;
    const Filter& filter = file.filter;
    std::string text = fmt::format("input: {}\noutput: {}\n", describe(input), describe(file.output));
    text += file.pages > 1 ? fmt::format("pages: {}\n", file.pages) : "";
    text += recipe.describe_kernels(input.type, filter.output_meaning().depth.has_value());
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
