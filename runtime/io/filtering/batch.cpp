#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/threads.h"
#include "halation/error.h"
#include "io/filtering/filter_file.h"
#include "io/filtering/further_images.h"
#include "io/filtering/page_plan.h"
#include "io/filtering/side_file_names.h"
#include "io/filtering/walk.h"

namespace halation::io {
namespace {

namespace fs = std::filesystem;

struct Task {
    fs::path input;
    fs::path output;
};

struct Listing {
    std::vector<Task> tasks;
    std::vector<Message> messages;
};

/// Names files that look like pictures first, since those are the ones that the user will miss.
std::string skipped_in(const Tree& tree) {
    constexpr std::size_t most_named = 20;
    std::vector<fs::path> files = tree.other_files;
    const auto others = std::stable_partition(files.begin(), files.end(), [](const fs::path& file) {
        constexpr std::array unsupported = {"avif", "bmp",  "cr2", "cr3", "dng", "exr",
                                            "gif",  "heic", "jp2", "jxl", "nef"};
        const std::string extension = plain_extension(file.extension().string());
        return !file.filename().string().starts_with('.') &&
               (find_format(extension) || std::ranges::count(unsupported, extension) > 0);
    });
    if (files.empty()) {
        return "there are no images in it";
    }
    const std::size_t named = std::clamp<std::size_t>(others - files.begin(), 1, most_named);
    const std::vector<std::string> names(files.begin(), files.begin() + static_cast<std::ptrdiff_t>(named));
    return fmt::format("skipped what is not an image in a supported format: {}{}", fmt::join(names, ", "),
                       named < files.size() ? fmt::format(" and {} more", files.size() - named) : "");
}

Listing list_tasks(std::span<const fs::path> inputs, const fs::path& folder, const FileOptions& options) {
    Listing listing;
    std::map<fs::path, fs::path> source_of;
    const auto add = [&](const fs::path& input, fs::path name) {
        const fs::path output = folder / (options.format.empty() ? name : name.replace_extension(options.format));
        if (const auto [earlier, is_new] = source_of.emplace(name, input); !is_new) {
            throw Error(Error::Kind::usage, fmt::format("{} and {} would both be written to {}",
                                                        earlier->second.string(), input.string(), output.string()));
        }
        if (std::error_code ignored; !options.skip_existing || !fs::exists(output, ignored)) {
            listing.tasks.push_back({input, output});
        }
    };
    for (const fs::path& input : inputs) {
        if (input == "-") {
            throw Error(Error::Kind::usage, "standard input has no name for --out-dir to use");
        }
        if (std::error_code ignored; !fs::is_directory(input, ignored)) {
            // A pattern such as map.* names the side files too.
            if (accompanies_raster(input)) {
                listing.messages.push_back(
                    {Message::Kind::note, input.string() + ": skipped, as an image's side file"});
            } else {
                add(input, input.filename());
            }
            continue;
        }
        const Tree tree = walk(input, folder);
        for (const fs::path& name : tree.images) {
            add(input / name, name);
        }
        for (const std::string& error : tree.errors) {
            listing.messages.push_back({Message::Kind::error, error});
        }
        if (tree.images.empty() || !tree.other_files.empty()) {
            listing.messages.push_back({Message::Kind::note, fmt::format("{}: {}", input.string(), skipped_in(tree))});
        }
    }
    return listing;
}

/// An output may be its own input, but must not replace another's: that would lose a picture, or filter one twice.
void check_no_input_is_replaced(const std::vector<Task>& tasks, const FileOptions& options) {
    std::error_code ignored;
    std::map<fs::path, const Task*> reader_of;
    for (const Task& task : tasks) {
        reader_of.emplace(fs::canonical(task.input, ignored), &task);
    }
    std::vector<Task> further;
    further.reserve(options.further_images.size());
    for (const auto& [name, path] : options.further_images) {
        reader_of[fs::canonical(path, ignored)] = &further.emplace_back(Task{path, {}});
    }
    reader_of.erase(fs::path());
    for (const Task& task : tasks) {
        if (const auto found = reader_of.find(fs::canonical(task.output, ignored));
            found != reader_of.end() && found->second != &task) {
            throw Error(Error::Kind::usage, fmt::format("the result of {} would replace the input {}",
                                                        task.input.string(), found->second->input.string()));
        }
    }
}

void make_folder(const fs::path& folder) {
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        throw Error(Error::Kind::data, fmt::format("--out-dir {}: {}", folder.string(), error.message()));
    }
}

/// Returns an error line that names the file, or nothing.
std::string try_task(const Job& job, const Task& task) {
    const std::string input = task.input.string();
    try {
        make_folder(task.output.parent_path());
        run_job(job, task.input, task.output, true);
        return "";
    } catch (const std::bad_alloc&) {
        return input + ": out of memory";
    } catch (const std::exception& failure) {
        const std::string text = failure.what();
        return text.starts_with(input) || text.starts_with(task.output.string()) ? text : input + ": " + text;
    }
}

}  // namespace

int filter_files(const Pipeline& pipeline, std::span<const fs::path> inputs, const fs::path& folder,
                 const FileOptions& options) {
    // Wrong usage is refused once, and not for each file.
    std::ignore = decoding_of(options);
    FurtherImages::check({pipeline, options});
    if (!options.format.empty()) {
        std::ignore = format_by_extension(options.format, "--format");
    }
    const Listing listing = list_tasks(inputs, folder, options);
    check_no_input_is_replaced(listing.tasks, options);
    make_folder(folder);

    std::mutex mutex;
    int failures = 0, done = 0;
    const auto count = static_cast<int>(listing.tasks.size());
    const int threads = threads_of(options);
    Job job{pipeline, options};
    job.options.filter.threads = std::max(1, threads / std::max(1, count));
    job.options.on_progress = nullptr;
    job.options.on_message = [&](const Message& message) {
        const std::scoped_lock lock(mutex);
        failures += message.kind == Message::Kind::error ? 1 : 0;
        if (options.on_message) {
            options.on_message(message);
        }
    };
    job.options.on_report = [&](const FileReport& report) {
        if (const std::scoped_lock lock(mutex); options.on_report) {
            options.on_report(report);
        }
    };
    std::ranges::for_each(listing.messages, job.options.on_message);
    parallel_for(count, threads, [&](int index) {
        if (const std::string error = try_task(job, listing.tasks[index]); !error.empty()) {
            job.options.on_message({Message::Kind::error, error});
        }
        if (const std::scoped_lock lock(mutex); options.on_progress) {
            options.on_progress(static_cast<double>(++done) / count);
        }
    });
    return failures;
}

}  // namespace halation::io
