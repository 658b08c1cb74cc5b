#include "io/filtering/planning.h"

#include "io/filtering/settings.h"
#include "io/formats/transfer_curve.h"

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

/// Labels that are only moved stay labels, wherever the output can hold their palette.
Decoding::Indices indices_for(const Job& job, const std::filesystem::path& output) {
    using enum Decoding::Indices;
    const FileOptions& options = job.options;
    if (options.indices || job.recipe().takes_indices()) {
        return always;
    }
    const bool has_view = options.filter.view != View::automatic && options.filter.view != View::raw;
    if (!job.recipe().moves_samples() || has_view || options.filter.type.value_or(SampleType::u8) != SampleType::u8) {
        return never;
    }
    // An output that names no format gets the input's.
    const Format format =
        find_format(options.format.empty() ? output.extension().string() : options.format).value_or(Format::png);
    return format == Format::png ? always : format == Format::tiff ? if_opaque : never;
}

}  // namespace

Decoding decoding_for(const Job& job, const std::filesystem::path& output) {
    Decoding decoding = decoding_of(job.options);
    decoding.keeps_f64 = decoding.applies_masks = true;
    decoding.indices = indices_for(job, output);
    return decoding;
}

PlanRequest request_for(const Job& job, const Header& input, std::span<const Header> further) {
    PlanRequest request{.input = input.shape, .view = job.options.filter.view, .meaning = meaning_of(job, input)};
    for (const Header& header : further) {
        request.further.push_back({header.shape, meaning_of(job, header)});
    }
    return request;
}

}  // namespace halation::io
