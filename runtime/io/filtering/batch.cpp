// Filters files, and the trees of folders, into one folder.
#include <mutex>

#include "core/threads.h"
#include "io/filtering/job.h"
#include "io/filtering/side_file_names.h"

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

bool is_within(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Without links, dots or a closing slash.
fs::path resolved(const fs::path& path) {
    std::error_code ignored;
    const fs::path whole = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
    return whole.has_filename() ? whole : whole.parent_path();
}

/// CSV is only written, and a folder of pictures often holds some.
bool has_image_extension(const fs::path& path) {
    return find_format(path.extension().string()).value_or(Format::csv) != Format::csv;
}

/// A file with an image's extension counts even if it cannot be opened, so that the failure is reported.
bool is_image(const fs::path& path) {
    const bool has_extension = has_image_extension(path);
    try {
        const std::optional<Format> format = format_by_content(InputFile(path));
        // Any text may start with "P1 ".
        return format && (has_extension || (format != Format::pnm && format != Format::pfm));
    } catch (const Error&) {
        return has_extension;
    }
}

/// What a folder's tree holds. The paths are relative to it, and sorted.
struct Tree {
    std::vector<fs::path> images;
    std::vector<fs::path> hidden;       ///< Images and folders whose names start with a dot.
    std::vector<fs::path> other_files;  ///< Without the side files of images.
    std::vector<std::string> errors;    ///< One line for each folder that cannot be listed.
};

/// Phones and file managers keep deleted pictures and thumbnails under such names, and their owner does not see them.
bool is_hidden(const fs::path& path) {
    return path.filename().string().starts_with('.');
}

/// Adds what `root / relative` holds. Follows links, but neither into `avoided` nor to a folder that it is already
/// within.
void walk(const fs::path& root, const fs::path& relative, const std::optional<fs::path>& avoided,
          std::vector<fs::path> open_folders, Tree& tree) {
    const fs::path place = resolved(root / relative);
    if ((avoided && is_within(place, *avoided)) ||
        std::ranges::any_of(open_folders, [&](const fs::path& open) { return is_within(open, place); })) {
        return;
    }
    std::error_code error;
    std::vector<fs::path> names;
    for (fs::directory_iterator entry(root / relative, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        names.push_back(relative / entry->path().filename());
    }
    if (error) {
        tree.errors.push_back(fmt::format("{}: {}", (root / relative).string(), error.message()));
    }
    std::ranges::sort(names);
    open_folders.push_back(place);
    for (const fs::path& name : names) {
        const fs::file_status status = fs::status(root / name, error);
        if (fs::is_directory(status) && is_hidden(name)) {
            tree.hidden.push_back(name);
        } else if (fs::is_directory(status)) {
            walk(root, name, avoided, open_folders, tree);
        } else if (fs::is_regular_file(status) && !is_overview_or_mask(name) && is_image(root / name)) {
            (is_hidden(name) ? tree.hidden : tree.images).push_back(name);
        } else if (!accompanies_raster(root / name)) {
            tree.other_files.push_back(name);
        }
    }
}

/// The first `wanted` of the files, but at least one and no more than a line can take, and the number of the rest.
std::string some_of(const std::vector<fs::path>& files, std::ptrdiff_t wanted) {
    constexpr std::ptrdiff_t most_named = 20;
    const std::vector<std::string> names(files.begin(),
                                         files.begin() + std::clamp<std::ptrdiff_t>(wanted, 1, most_named));
    return fmt::format("{}{}", fmt::join(names, ", "),
                       names.size() < files.size() ? fmt::format(" and {} more", files.size() - names.size()) : "");
}

/// Names files that look like pictures first, since those are the ones that the user will miss.
std::string skipped_in(const Tree& tree) {
    std::vector<fs::path> files = tree.other_files;
    const auto others = std::stable_partition(files.begin(), files.end(), [](const fs::path& file) {
        constexpr std::array unsupported = {"avif", "bmp",  "cr2", "cr3", "dng", "exr",
                                            "gif",  "heic", "jp2", "jxl", "nef"};
        const std::string extension = plain_extension(file.extension().string());
        return !is_hidden(file) && (has_image_extension(file) || std::ranges::count(unsupported, extension) > 0);
    });
    if (files.empty()) {
        return "there are no images in it";
    }
    return "skipped what is not an image in a supported format: " + some_of(files, others - files.begin());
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
        require(input != "-", "standard input has no name for --out-dir to use");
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
        // The results' folder is left out, unless the input lies in it.
        Tree tree;
        walk(input, {}, is_within(resolved(input), resolved(folder)) ? std::nullopt : std::optional(resolved(folder)),
             {}, tree);
        for (const fs::path& name : tree.images) {
            add(input / name, name);
        }
        for (const std::string& error : tree.errors) {
            listing.messages.push_back({Message::Kind::error, error});
        }
        if (!tree.hidden.empty()) {
            listing.messages.push_back(
                {Message::Kind::note, fmt::format("{}: skipped what is hidden, unless it is named as an input: {}",
                                                  input.string(), some_of(tree.hidden, std::ssize(tree.hidden)))});
        }
        if ((tree.images.empty() && tree.hidden.empty()) || !tree.other_files.empty()) {
            listing.messages.push_back({Message::Kind::note, fmt::format("{}: {}", input.string(), skipped_in(tree))});
        }
    }
    return listing;
}

/// An output may be its own input, but must not replace another's: that would lose a picture, or filter one twice.
void check_no_input_is_replaced(const std::vector<Task>& tasks, const FileOptions& options) {
    std::error_code ignored;
    std::map<fs::path, const fs::path*> input_at;
    for (const Task& task : tasks) {
        input_at.emplace(fs::canonical(task.input, ignored), &task.input);
    }
    for (const auto& [name, path] : options.further_images) {
        input_at[fs::canonical(path, ignored)] = &path;
    }
    input_at.erase(fs::path());
    for (const Task& task : tasks) {
        if (const auto found = input_at.find(fs::canonical(task.output, ignored));
            found != input_at.end() && found->second != &task.input) {
            throw Error(Error::Kind::usage, fmt::format("the result of {} would replace the input {}",
                                                        task.input.string(), found->second->string()));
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
    Job job{pipeline, options};
    // Wrong usage is refused once, and not for each file.
    std::ignore = decoding_of(options);
    job.check_further_images();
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
