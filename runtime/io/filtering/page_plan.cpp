#include "io/filtering/page_plan.h"

#include "core/types.h"
#include "io/formats/transfer_curve.h"
#include "io/metadata/blocks.h"
#include "io/metadata/maps.h"

namespace halation::io {
namespace {

InputMeaning meaning_of(const Job& job, const Header& header) {
    const bool decodes =
        std::ranges::any_of(job.recipe().stages, [](const BoundStage& stage) { return stage.flags.linear; });
    return {.last_channel = header.has_alpha ? LastChannel::alpha : LastChannel::data,
            .nodata = header.annotations.nodata(),
            .masked_type = header.masked_type,
            .curve = decodes ? transfer_curve_of(header.annotations) : TransferCurve{},
            .depth = header.depth};
}

PlanRequest request_for(const Job& job, const Header& input, std::span<const Header> further) {
    PlanRequest request{.input = input.shape, .view = job.options.filter.view, .meaning = meaning_of(job, input)};
    for (const Header& header : further) {
        request.further.push_back({header.shape, meaning_of(job, header)});
    }
    return request;
}

bool are_planned_alike(const Header& a, const Header& b) {
    return a.shape == b.shape && a.depth == b.depth && a.colours == b.colours && a.has_alpha == b.has_alpha &&
           a.extra_samples == b.extra_samples && a.is_planar == b.is_planar && a.masked_type == b.masked_type &&
           a.annotations.icc_profile == b.annotations.icc_profile &&
           a.annotations.tiff_tags.text(gdal_nodata_tag) == b.annotations.tiff_tags.text(gdal_nodata_tag);
}

/// Whether every sample of one type is a sample of the other.
bool holds_all(SampleType type, SampleType of) {
    if (is_float(type)) {
        return type == of || sample_bytes(of) < sample_bytes(type);
    }
    return !is_float(of) && holds(type, white_of(of)) && (is_unsigned(of) || !is_unsigned(type));
}

}  // namespace

PagePlan::PagePlan(const Job& job, const Header& input, std::vector<Header> further, const Target& target, int threads)
    : job_(job),
      target_(target),
      input_(input),
      further_(std::move(further)),
      request_(request_for(job, input, further_)),
      types_(with_rounding(choose_types())),
      filter_(planned(threads)),
      meaning_(filter_.output_meaning()),
      fitting_(choose_fitting()) {
    require(target.extension != "pgm" || fitting_.to.channels != 3,
            fmt::format("{}: PGM holds grey, but the result is colour; write .ppm", target.name()));
}

bool PagePlan::has_view() const {
    return request_.view != View::automatic && request_.view != View::raw;
}

PagePlan::Types PagePlan::choose_types() const {
    using enum SampleType;
    const FormatFacts& facts = facts_of(target_.format);
    const Recipe& recipe = job_.recipe();
    // 64-bit integers are read with room for their sums. For a picture format, 0 to 255 still counts as u8.
    const SampleType input =
        facts.holds(input_type()) ? input_type() : input_.annotations.origin.narrowest_type.value_or(input_type());
    // In a format without floats, a program's result gets the type of its input.
    const bool keeps_type = recipe.program ? !facts.holds(f32) : recipe.result() == Result::kept;
    const std::optional<SampleType> chosen = job_.chosen_type();
    const SampleType natural = chosen.value_or(keeps_type ? input : recipe.default_type(request_));
    if (chosen || facts.holds(natural)) {
        return {natural, natural};
    }
    const SampleType stored = facts.holds(f32)                                          ? f32
                              : facts.holds(u16) && input != u8 && recipe.reads_input() ? u16
                                                                                        : u8;
    // A gradient has a default view of its own for unsigned types.
    if (recipe.result() == Result::slopes || has_view()) {
        return {stored, stored};
    }
    // Sums of integers are floats, but not on the scale from 0 to 1.
    const bool is_unit_range = is_float(natural) && (recipe.result() != Result::sums || is_float(input));
    return {natural, stored, natural == u8 || natural == u16 || (is_unit_range && !is_float(stored))};
}

/// Whether a mask or a count is needed follows from the plan. So where one may be, a plan is made just to see.
PagePlan::Types PagePlan::with_rounding(Types types) const {
    const Recipe& recipe = job_.recipe();
    const bool is_tiff = target_.format == Format::tiff;
    const bool may_count = recipe.program && !job_.chosen_type() && request_.view == View::automatic;
    const auto is_marked = [](const InputMeaning& meaning) { return meaning.nodata || meaning.masked_type; };
    const bool may_miss =
        is_marked(request_.meaning) || std::ranges::any_of(request_.further, is_marked, &FurtherImage::meaning) ||
        std::ranges::any_of(recipe.stages, [](const BoundStage& stage) { return stage.flags.nodata.has_value(); });
    if (!may_miss && (!may_count || is_float(types.filtered))) {
        return types;
    }
    PlanRequest request = request_;
    request.type = types.filtered;
    const Planned plan = recipe.plan(request);
    const bool had_mask = input_.masked_type && plan.meaning.is_picture;
    types.writes_mask = is_tiff && plan.meaning.has_missing && (!plan.meaning.nodata || had_mask);
    types.counts_saturation = may_count && !is_float(types.filtered) && plan.may_saturate;
    types.counts_in_i16 = types.counts_saturation && types.filtered == SampleType::u8 && !plan.meaning.has_missing;
    types.filler = plan.filler;
    return types;
}

Filter PagePlan::planned(int threads) const {
    Options options = job_.options.filter;
    options.type = types_.counts_in_i16 ? SampleType::i16 : types_.filtered;
    options.threads = threads;
    options.unrounded = types_.writes_mask || (types_.counts_saturation && !types_.counts_in_i16);
    return job_.pipeline.plan(request_.input, options, request_.meaning, request_.further);
}

Header PagePlan::filtered_header() const {
    Header header{.shape = filter_.output_shape(), .has_alpha = meaning_.has_alpha, .is_planar = input_.is_planar};
    if (header.shape.channels == input_.shape.channels) {
        header.colours = input_.colours;
        header.extra_samples = header.has_alpha == input_.has_alpha ? input_.extra_samples : std::vector<double>();
    }
    return header;
}

Fitting PagePlan::choose_fitting() const {
    const Header result = filtered_header();
    // The writer of a mask rounds the samples itself.
    const SampleType type = types_.writes_mask ? result.shape.type : types_.stored;
    Fitting fitting = Fitting::choose(result, type, types_.maps_range, target_.format, target_.extension);
    fitting.nominal = types_.writes_mask ? type : types_.filtered;
    if (meaning_.has_missing && !is_float(type)) {
        fitting.filler = types_.filler;
    }
    return fitting;
}

bool PagePlan::suits(const Header& input, const std::vector<Header>& further) const {
    return are_planned_alike(input, input_) && std::ranges::equal(further, further_, are_planned_alike);
}

Change PagePlan::change(bool is_lone_page) const {
    Change change{.from = input_.shape,
                  .to = fitting_.to,
                  .placement = {meaning_.placement.left, meaning_.placement.top, meaning_.placement.step_x,
                                meaning_.placement.step_y},
                  .is_picture = meaning_.is_picture,
                  .bands = types_.maps_range ? std::vector<int>() : meaning_.bands,
                  .is_lone_page = is_lone_page,
                  .is_planar = input_.is_planar,
                  .is_displaced = meaning_.placement == nowhere};
    change.placement = change.is_displaced ? Placement{} : change.placement;
    change.from.type = input_type();
    change.to.type = types_.stored;
    change.bands.resize(change.to.channels, -1);
    return change;
}

void PagePlan::mark_missing(Header& header) const {
    Annotations& annotations = header.annotations;
    const bool had_tag = annotations.tiff_tags.fields.erase(gdal_nodata_tag) != 0;
    if (!meaning_.has_missing) {
        return;
    }
    if (types_.writes_mask) {
        header.masked_type = types_.stored;
    } else if (target_.format == Format::tiff) {
        annotations.tiff_tags.fields[gdal_nodata_tag] =
            Field::of_text(fmt::format("{}", meaning_.nodata.value_or(NAN)));
    } else if (const double value = fitting_.stored_filler().value_or(meaning_.nodata.value_or(NAN));
               !std::isnan(value) && (had_tag || value != meaning_.nodata)) {
        annotations.notes.push_back(
            fmt::format("{} has no nodata value or mask, so any missing samples are {} in it; TIFF marks them",
                        facts_of(target_.format).name, value));
    }
}

void PagePlan::keep_palette(Header& header, const Palette& palette) const {
    const bool has_indices =
        meaning_.bands == std::vector{0} && types_.stored == input_type() && header.shape.channels == 1;
    const bool holds_palette =
        target_.format == Format::tiff || (target_.format == Format::png && types_.stored == SampleType::u8);
    if (has_indices && holds_palette) {
        header.palette = palette;
    } else if (!palette.empty()) {
        header.annotations.left_out.emplace_back("palette");
        header.annotations.icc_profile.clear();
    }
}

Header PagePlan::result_header(const Header& input, bool is_lone_page) const {
    Header header = filtered_header();
    header.shape = fitting_.to;
    header.has_alpha = fitting_.to_has_alpha;
    header.frame = input.frame;
    header.depth = meaning_.depth;
    header.is_picture = meaning_.is_picture;
    // Floats that are made from integers keep their numbers, unless a view or the format maps them to 0..1.
    header.float_white = has_view() || types_.maps_range ? 1 : white_of(input_type());
    header.annotations = input.annotations;
    remove_previews(header.annotations);
    correct(header.annotations, change(is_lone_page));
    mark_missing(header);
    keep_palette(header, input.palette);
    check_page(header, target_.format, target_.name());
    return header;
}

std::string PagePlan::hint() const {
    const Recipe& recipe = job_.recipe();
    if (recipe.is_signed() && recipe.result() != Result::slopes && !job_.options.filter.type &&
        request_.view == View::automatic && is_unsigned(types_.filtered)) {
        return "the result is signed, and what is negative became 0; keep it with --type f32 in TIFF or NPY, or show "
               "it with --view scaled";
    }
    return recipe.ignores_last_channel(request_.input, request_.meaning)
               ? "the last channel was ignored, as if it were alpha; for all channels use gradient --per-channel"
               : "";
}

std::vector<std::string> PagePlan::losses() const {
    std::vector<std::string> lost;
    const auto add = [&](bool is_lost, const char* name) { lost.insert(lost.end(), is_lost ? 1 : 0, name); };
    add(fitting_.drops_bands(), "bands");
    add(fitting_.from_has_alpha && !fitting_.to_has_alpha, "alpha");
    add(meaning_.is_picture && !holds_all(types_.stored, input_type()), "precision");
    add(meaning_.placement == nowhere &&
            std::ranges::any_of(input_.annotations.tiff_tags.fields,
                                [](const auto& field) { return is_georeferencing(field.first); }),
        "georeferencing");
    add(input_.masked_type && target_.format != Format::tiff, "mask");
    return lost;
}

}  // namespace halation::io
