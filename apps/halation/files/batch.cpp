#include <fmt/core.h>

#include <atomic>
#include <filesystem>
#include <map>

#include "core/threads.h"
#include "files/filter_files.h"
#include "files/progress.h"
#include "halation/error.h"
#include "io/codec.h"
#include "messages.h"

namespace halation::files {

namespace fs = std::filesystem;

int filter_batch(const Job& job, std::span<const std::string> inputs, const std::string& directory) {
    if (!job.format.empty()) {
        std::ignore = io::format_by_extension(job.format, "--format");
    }
    std::vector<std::string> outputs;
    std::map<fs::path, std::string> source_of;
    for (const std::string& input : inputs) {
        if (input == "-") {
            throw Error(Error::Kind::usage, "standard input has no name for --out-dir to use");
        }
        fs::path name = fs::path(input).filename();
        name = job.format.empty() ? name : name.replace_extension(job.format);
        outputs.push_back(fs::path(directory) / name);
        if (const auto [earlier, is_new] = source_of.emplace(name, input); !is_new) {
            throw Error(Error::Kind::usage,
                        fmt::format("{} and {} would both be written to {}", earlier->second, input, outputs.back()));
        }
    }
    if (std::error_code error; !fs::create_directories(directory, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--out-dir {}: {}", directory, error.message()));
    }

    const auto count = static_cast<int>(inputs.size());
    const int threads = job.options.threads > 0 ? job.options.threads : usable_processors();
    Job each = job;
    each.options.threads = std::max(1, threads / count);
    Progress progress(count);
    std::atomic<int> failures = 0;
    parallel_for(count, threads, [&](int index) {
        try {
            filter_file(each, inputs[index], outputs[index], false);
        } catch (const std::bad_alloc&) {
            say("error", inputs[index] + ": out of memory");
            ++failures;
        } catch (const std::exception& failure) {
            const std::string text = failure.what();
            const bool names_file = text.starts_with(inputs[index]) || text.starts_with(outputs[index]);
            say("error", names_file ? text : inputs[index] + ": " + text);
            ++failures;
        }
        progress.advance(1);
    });
    return failures;
}

}  // namespace halation::files
