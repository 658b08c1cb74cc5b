#include "io/filtering/page_plan.h"

#include <fmt/core.h>

#include "core/threads.h"
#include "core/types.h"
#include "halation/error.h"
#include "io/metadata/blocks.h"
#include "io/numbers.h"

namespace halation::io {
namespace {

Options with(Options options, SampleType type, int threads) {
    options.type = type;
    options.threads = threads;
    return options;
}

bool are_planned_alike(const Header& a, const Header& b) {
    return a.shape == b.shape && a.colours == b.colours && a.has_alpha == b.has_alpha &&
           a.extra_samples == b.extra_samples && a.is_planar == b.is_planar &&
           a.annotations.tiff_tags.text(gdal_nodata_tag) == b.annotations.tiff_tags.text(gdal_nodata_tag);
}

}  // namespace

Target Target::of(const std::filesystem::path& path, const FileOptions& options, std::optional<Format> fallback) {
    const bool is_named = !options.format.empty();
    Target target{path, plain_extension(is_named ? options.format : path.extension().string())};
    target.format = !is_named && fallback && !find_format(target.extension)
                        ? *fallback
                        : format_by_extension(target.extension, is_named ? "--format" : path.string());
    return target;
}

PagePlan::PagePlan(const Job& job, const Header& input, std::vector<Header> further, const Target& target, int threads)
    : job_(job),
      target_(target),
      input_(input),
      further_(std::move(further)),
      outcome_(outcome_of(job, input.shape.type)),
      types_(choose_types()),
      planned_(plan_filter(job, input, further_, with(job.options.filter, types_.filtered, threads))),
      fitting_(Fitting::choose(filtered_header(), types_.stored, types_.maps_range, target.format, target.extension)) {
    if (target.extension == "pgm" && fitting_.to.channels == 3) {
        throw Error(Error::Kind::usage,
                    fmt::format("{}: PGM holds grey, but the result is colour; write .ppm", target.name()));
    }
}

bool PagePlan::has_view() const {
    return job_.options.filter.view != View::automatic && job_.options.filter.view != View::raw;
}

PagePlan::Types PagePlan::choose_types() const {
    using enum SampleType;
    const FormatFacts& facts = facts_of(target_.format);
    const SampleType natural = job_.options.filter.type.value_or(
        facts.holds(outcome_.type) ? outcome_.type : outcome_.second_choice.value_or(outcome_.type));
    if (job_.options.filter.type || facts.holds(natural)) {
        return {natural, natural};
    }
    const SampleType stored = facts.holds(f32)                                                      ? f32
                              : facts.holds(u16) && input_.shape.type != u8 && outcome_.reads_input ? u16
                                                                                                    : u8;
    if (outcome_.scales_itself || has_view()) {
        return {stored, stored};
    }
    return {natural, stored, natural == u8 || natural == u16 || kind_of(natural).letter == 'f'};
}

Header PagePlan::filtered_header() const {
    Header header{.shape = filter().output_shape(), .has_alpha = planned_.has_alpha, .is_planar = input_.is_planar};
    if (header.shape.channels == input_.shape.channels) {
        header.colours = input_.colours;
        header.extra_samples = header.has_alpha == input_.has_alpha ? input_.extra_samples : std::vector<double>();
    }
    return header;
}

bool PagePlan::suits(const Header& input, const std::vector<Header>& further) const {
    return are_planned_alike(input, input_) && std::ranges::equal(further, further_, are_planned_alike);
}

Header PagePlan::result_header(const Header& input, bool is_lone_page) const {
    Header header = filtered_header();
    header.shape = fitting_.to;
    header.has_alpha = fitting_.to_has_alpha;
    if (!job_.options.strip) {
        header.annotations = input.annotations;
        remove_previews(header.annotations);
        correct(header.annotations, {.from = input.shape,
                                     .to = header.shape,
                                     .placement = planned_.placement,
                                     .is_picture = outcome_.is_picture,
                                     .keeps_units = outcome_.is_picture && !has_view() && !types_.maps_range,
                                     .is_lone_page = is_lone_page,
                                     .is_planar = header.is_planar,
                                     .file_name = target_.path == "-" ? "" : target_.path.filename().string()});
        // Without the tag, the next program would take the missing samples for data.
        if (outcome_.nodata && target_.format == Format::tiff && holds(header.shape.type, *outcome_.nodata)) {
            header.annotations.tiff_tags.fields[gdal_nodata_tag] = Field::of_text(fmt::format("{}", *outcome_.nodata));
        }
    }
    check_page(header, target_.format, target_.name());
    return header;
}

std::string PagePlan::hint() const {
    const Options& asked = job_.options.filter;
    const bool clips_unasked = outcome_.is_signed && !outcome_.scales_itself && !asked.type &&
                               asked.view == View::automatic && kind_of(types_.filtered).letter == 'u';
    return clips_unasked ? "the result is signed, and what is negative became 0; keep it with --type f32 in TIFF or "
                           "NPY, or show it with --view scaled"
                         : planned_.hint;
}

int threads_of(const FileOptions& options) {
    if (options.filter.threads < 0) {
        throw Error(Error::Kind::usage, fmt::format("--threads must be 0 or more, not {}", options.filter.threads));
    }
    return options.filter.threads > 0 ? options.filter.threads : usable_processors();
}

Decoding decoding_of(const FileOptions& options) {
    check_axes(options.axes);
    if (options.page && (*options.page < 0 || options.all_pages)) {
        throw Error(Error::Kind::usage, "--pages takes one page's number, counted from 0, or 'all'");
    }
    return {.axes = options.axes, .keeps_f64 = options.filter.type && kind_of(*options.filter.type) == doubles};
}

Encoding encoding_of(const FileOptions& options) {
    check_axes(options.axes);
    return {.quality = options.quality,
            .compression = options.compression,
            .lossless = options.lossless,
            .progressive = options.progressive,
            .threads = threads_of(options),
            .axes = options.axes};
}

}  // namespace halation::io
