#include "files/filter_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/threads.h"
#include "core/words.h"
#include "files/fitting.h"
#include "files/progress.h"
#include "files/remarks.h"
#include "files/stream.h"
#include "messages.h"
#include "plan/plan.h"

namespace halation::files {
namespace {

template <typename Kind>
bool has_stage(const Chain& chain) {
    return std::ranges::any_of(chain, [](const Stage& stage) { return std::holds_alternative<Kind>(stage.filter); });
}

/// The type that the filter makes, and the type that the file stores.
struct Types {
    SampleType filtered;
    SampleType stored;
    bool maps_range;
};

Types choose_types(const Job& job, SampleType input, io::Format format) {
    using enum SampleType;
    const SampleType natural = job.options.type.value_or(default_type(job.chain, input));
    if (job.options.type || holds_type(format, natural)) {
        return {natural, natural, false};
    }
    const bool is_ramp = has_stage<Ramp>(job.chain);
    const SampleType stored = holds_type(format, f32)                              ? f32
                              : holds_type(format, u16) && input != u8 && !is_ramp ? u16
                                                                                   : u8;
    const bool is_gradient = natural == f32 && has_stage<Gradient>(job.chain);
    const bool has_view = job.options.view != View::automatic && job.options.view != View::raw;
    if (is_gradient || has_view) {
        return {stored, stored, false};
    }
    return {natural, stored, natural != i16 && natural != i32};
}

int stored_channels(const io::Header& header, io::Format format, std::string_view extension,
                    const std::string& output) {
    const int channels = header.shape.channels;
    if (holds_alpha(format) || (channels % 2 == 0 && header.channels_are_data)) {
        return channels;
    }
    if (extension == "pgm" && channels >= 3) {
        throw Error(Error::Kind::usage,
                    fmt::format("{}: PGM holds grey, but the result is colour; write .ppm", output));
    }
    return channels >= 3 || extension == "ppm" ? 3 : 1;
}

io::Header result_header(const Job& job, const io::Header& input, Chain& chain) {
    io::Header header = input;
    header.metadata = job.strip ? io::Metadata{} : input.metadata;
    for (std::size_t index = 0; index < chain.size(); ++index) {
        const bool alpha_is_given = job.written.at(index).flags.contains("--alpha");
        if (header.channels_are_data && !alpha_is_given) {
            chain[index].alpha = Alpha::separate;
        }
        header.channels_are_data = header.channels_are_data && chain[index].alpha == Alpha::separate;
        if (has_stage<Gradient>({chain[index]}) || has_stage<Edges>({chain[index]})) {
            // Slopes are no colours.
            header.metadata.icc_profile.clear();
            header.channels_are_data = true;
        }
    }
    return header;
}

void run_job(const Job& job, io::Reader* reader, const io::Header& input, const std::string& output,
             bool shows_progress) {
    const Stopwatch stopwatch;
    std::string extension =
        lower_case(job.format.empty() ? std::filesystem::path(output).extension().string() : job.format);
    extension.erase(0, extension.starts_with('.') ? 1 : 0);
    const bool keeps_format = output == "-" && extension.empty() && reader != nullptr;
    const io::Format format =
        keeps_format ? reader->format : io::format_by_extension(extension, job.format.empty() ? output : "--format");

    Chain chain = job.chain;
    io::Header header = result_header(job, input, chain);
    const Types types = choose_types(job, input.shape.type, format);
    Options options = job.options;
    options.type = types.filtered;
    const Filter filter = [&] {
        try {
            return Filter(chain, input.shape, options);
        } catch (const Error& error) {
            const bool is_about_file = reader != nullptr && error.kind() != Error::Kind::device;
            throw is_about_file ? Error(error.kind(), fmt::format("{}: {}", reader->file.name(), error.what())) : error;
        }
    }();
    header.shape = filter.output_shape();
    header.shape.type = types.stored;
    header.shape.channels = stored_channels(header, format, extension, output);
    Fitting fitting(filter.output_shape(), header.shape, types.maps_range);

    const int threads = options.threads > 0 ? options.threads : usable_processors();
    io::WriteOptions encoding = job.encoding;
    encoding.threads = threads;
    io::OutputFile file(output);
    const std::unique_ptr<io::Writer> writer = open_writer(file, format, header, encoding);
    Progress progress(header.shape.height);
    const auto write = [&](ConstImageView rows) {
        writer->write(fitting.apply(rows));
        progress.advance(shows_progress ? rows.shape.height : 0);
    };
    const StreamTimes times = stream(reader, filter, write, threads, job.band_bytes);
    writer->finish();
    file.commit();

    for (const std::string& note : reader != nullptr ? reader->notes : std::vector<std::string>()) {
        say("note", fmt::format("{}: {}", reader->file.name(), note));
    }
    std::vector<std::string> notes = fitting.notes(name_of(format));
    if (format == io::Format::jpeg && header.metadata.exif.size() > io::longest_jpeg_exif) {
        notes.emplace_back("the EXIF data is too long for JPEG, and was left out");
    }
    for (const std::string& note : notes) {
        say("note", fmt::format("{}: {}", file.name(), note));
    }
    if (types.stored == SampleType::u8 || types.stored == SampleType::u16) {
        hint_at_washed_out_kernels(job);
    }
    if (job.verbose) {
        describe_run(job, input.shape, filter, times, stopwatch.milliseconds());
    }
}

}  // namespace

void filter_file(const Job& job, const std::string& input, const std::string& output, bool shows_progress) {
    if (has_stage<Ramp>(job.chain)) {
        throw Error(Error::Kind::usage, "a chain that starts with ramp reads no file; give only OUT and --size WxH");
    }
    const std::unique_ptr<io::Reader> reader = io::open_reader(io::InputFile(input));
    run_job(job, reader.get(), reader->header, output, shows_progress);
}

void generate_file(const Job& job, int width, int height, const std::string& output) {
    run_job(job, nullptr, {{width, height}}, output, true);
}

}  // namespace halation::files
