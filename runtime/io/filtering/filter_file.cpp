// Takes one file through a filter: which pages go where, and what the result would lose.
#include "core/stopwatch.h"
#include "io/bytes.h"
#include "io/filtering/cleaning_writer.h"
#include "io/filtering/page_run.h"
#include "io/filtering/side_files.h"

namespace halation::io {
namespace {

bool has_volumes(const FileOptions& options) {
    return options.volume || contains(options.axes, "z");
}

/// Whether the output gets all pages. Few programs expect several frames in a PNM file, pages in an array, or an
/// animation that they did not have before.
bool takes_all_pages(const FileOptions& options, const Source& source, Format to) {
    const bool holds_them = facts_of(to).holds_pages || (to == Format::png && source.is_animation);
    if (options.page || !holds_them) {
        return false;
    }
    return options.all_pages || has_volumes(options) || to == Format::tiff ||
           (to == Format::webp && source.is_animation) ||
           (to == Format::npy ? contains(options.axes, "n") : to == source.format);
}

/// An array gets the axes that the user named, with n only if pages are stacked.
std::string output_axes(const FileOptions& options, const Source& source, bool stacks, const Volumes& volumes) {
    std::string axes = options.axes.empty() ? "yx" : options.axes;
    if (contains(axes, "z") && volumes.size() == 1) {
        return axes;
    }
    if (!stacks) {
        std::erase(axes, 'n');
    } else if (!contains(axes, "n")) {
        axes.insert(axes.begin(), 'n');
    } else if (!source.page_count && !axes.starts_with('n')) {
        throw Error(Error::Kind::usage, "--axes: n must come first for frames, whose number is not known beforehand");
    }
    return axes;
}

Encoding encoding_for(const FileOptions& options, const Source& source, Format to, bool has_all_pages,
                      const Volumes& volumes) {
    Encoding encoding = encoding_of(options);
    encoding.pages = source.page_count.value_or(1);
    encoding.animates = has_all_pages && source.page_count != 1 && (to == Format::png || to == Format::webp);
    encoding.lossless |= to == Format::webp && source.is_lossless_webp && options.quality == 0;
    if (to == Format::npy) {
        encoding.axes = output_axes(options, source, has_all_pages, volumes);
        encoding.pages = contains(encoding.axes, "z") ? static_cast<int>(volumes.size()) : encoding.pages;
    }
    return encoding;
}

/// Refuses to replace the input with a result that lacks these things, and says what would keep them.
[[noreturn]] void refuse_to_lose(const InputFile& input, const std::set<std::string>& losses) {
    const std::map<std::string_view, std::string_view> remedies = {{"bands", "write TIFF"},
                                                                   {"mask", "write TIFF"},
                                                                   {"palette indices", "filter them with --indices"},
                                                                   {"precision", "keep its sample type"}};
    std::set<std::string_view> advice;
    for (const std::string& loss : losses) {
        if (remedies.contains(loss)) {
            advice.insert(remedies.at(loss));
        }
    }
    input.fail(fmt::format("writing over it would destroy what the result lacks: {}; name another output{}{}",
                           fmt::join(losses, ", "), advice.empty() ? "" : ", or ", fmt::join(advice, " and ")));
}

/// What the output lacks of the input's pictures, as a note, or nothing.
std::string lost_pictures(const FileOptions& options, Source& source, bool has_all_pages, bool has_unread_pictures) {
    if (has_unread_pictures) {
        return "it holds further frames, pictures or layers, which cannot be read and were left out";
    }
    if (has_all_pages || options.page || !source.has_page(1)) {
        return "";
    }
    return fmt::format(
        "only the first of its {}pages was filtered; {} keeps them all, and --pages picks one or "
        "stacks all in NPY or CSV",
        source.page_count ? fmt::format("{} ", *source.page_count) : "", source.is_animation ? "WebP" : "TIFF");
}

}  // namespace

void run_job(const Job& job, const std::filesystem::path& input, const std::filesystem::path& output,
             bool keeps_format) {
    const Stopwatch stopwatch;
    const FileOptions& options = job.options;
    require(job.pipeline.reads_input(), "this reads no image, so it takes no input file; give only OUT and --size WxH");
    if (std::error_code ignored; std::filesystem::is_directory(input, ignored)) {
        throw Error(Error::Kind::data, input.string() + ": this is a folder; filter what it holds with --out-dir DIR");
    }
    job.check_further_images();
    const std::unique_ptr<Source> source = open_source(input, decoding_for(job, output));
    const Target target = Target::of(output, options, keeps_format ? std::optional(source->format) : std::nullopt);
    const bool has_all_pages = takes_all_pages(options, *source, target.format);
    const Volumes volumes = has_volumes(options) ? source->volumes() : Volumes();
    require(volumes.empty() || has_all_pages,
            "a volume's result has all its planes, so write TIFF or NPY, and pick no page with --pages");
    const int first = options.page.value_or(0);
    std::unique_ptr<Reader> reader;
    naming_page(*source, first, [&] { reader = source->page(first); });

    const bool replaces_input = source->file.is_at(output);
    const Encoding encoding = encoding_for(options, *source, target.format, has_all_pages, volumes);
    const bool keeps_location = options.keep_location || replaces_input;
    OutputFile file(output);
    CleaningWriter writer(file, target.format, encoding, {.strips = options.strip, .keeps_location = keeps_location});
    PageRun run(job, target, writer);
    if (volumes.empty()) {
        run.run_pages(*source, std::move(reader), first, has_all_pages);
    } else {
        run.run_volumes(*source, volumes, std::move(reader),
                        target.format != Format::npy || !contains(encoding.axes, "z"));
    }

    const std::string loss = lost_pictures(options, *source, has_all_pages, run.has_unread_pictures());
    require(!options.all_pages || !run.has_unread_pictures(),
            source->file.name() + ": only its first picture can be read, so --pages all cannot be met");
    require(!options.all_pages || loss.empty(), fmt::format("{}: {} holds one page; for --pages all write TIFF or NPY",
                                                            target.name(), facts_of(target.format).name));
    if (replaces_input) {
        std::set<std::string> losses = run.losses();
        if (!loss.empty() || (options.page && source->has_page(1)) || source->ends_in_unread_data) {
            losses.emplace("further pictures");
        } else if (source->is_animation && !encoding.animates) {
            losses.emplace("frame times");
        }
        if (!losses.empty()) {
            refuse_to_lose(source->file, losses);
        }
    }
    writer.finish();
    commit_with_side_files(
        file, {input, output, source->format, target.format, run.change(), options.strip, keeps_location}, run.notes);

    run.notes.add(source->file.name(), source->notes);
    run.notes.add(source->file.name(), loss);
    run.notes.add(target.name(), unused_options(options, target.format));
    if (volumes.size() > 1 && std::ssize(volumes) == source->page_count && source->format != Format::npy) {
        run.notes.add(source->file.name(),
                      "by its description its pages are channels or times, so each volume has one plane");
    }
    if (!options.axes.empty() && volumes.empty() && source->format != Format::npy && target.format != Format::npy) {
        run.notes.add(source->file.name(), "--axes concerns only NPY, and was not used");
    }
    run.conclude(stopwatch.milliseconds());
}

void filter_file(const Pipeline& pipeline, const std::filesystem::path& input, const std::filesystem::path& output,
                 const FileOptions& options) {
    run_job({pipeline, options}, input, output, output == "-");
}

void generate_file(const Pipeline& pipeline, int width, int height, const std::filesystem::path& output,
                   const FileOptions& options) {
    const Stopwatch stopwatch;
    const Job job{pipeline, options};
    require(!pipeline.reads_input(), "this reads an image, so it needs an input file");
    job.check_further_images();
    require(!has_volumes(options), "what reads no image makes planes only, and not a volume");
    const Target target = Target::of(output, options);
    OutputFile file(output);
    const std::unique_ptr<Writer> writer = open_writer(file, target.format, encoding_of(options));
    PageRun run(job, target, *writer);
    run.stream_page(nullptr, {{width, height}}, 0, false);
    writer->finish();
    commit_with_side_files(file, {{}, output, target.format, target.format, run.change()}, run.notes);
    run.notes.add(target.name(), unused_options(options, target.format));
    run.conclude(stopwatch.milliseconds());
}

}  // namespace halation::io
