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

Change PagePlan::change(bool is_lone_page) const {
    const bool keeps_units = outcome_.is_picture && !has_view() && !types_.maps_range;
    return {.from = input_.shape,
            .to = fitting_.to,
            .placement = planned_.placement,
            .is_picture = outcome_.is_picture,
            .bands = std::vector(keeps_units ? 0 : fitting_.to.channels, -1),
            .is_lone_page = is_lone_page,
            .is_planar = input_.is_planar,
            .file_name = target_.path == "-" ? "" : target_.path.filename().string()};
}

Header PagePlan::result_header(const Header& input, bool is_lone_page) const {
    Header header = filtered_header();
    header.shape = fitting_.to;
    header.has_alpha = fitting_.to_has_alpha;
    header.frame = input.frame;
    header.palette = input.palette;
    header.masked_type = input.masked_type;
    header.annotations = input.annotations;
    remove_previews(header.annotations);
    correct(header.annotations, change(is_lone_page));
    // Without the tag, the next program would take the missing samples for data.
    if (outcome_.nodata && target_.format == Format::tiff && holds(header.shape.type, *outcome_.nodata)) {
        header.annotations.tiff_tags.fields[gdal_nodata_tag] = Field::of_text(fmt::format("{}", *outcome_.nodata));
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

}  // namespace halation::io
