#include "io/filtering/planning.h"

#include "core/types.h"
#include "io/filtering/settings.h"
#include "stages/recipe.h"

namespace halation::io {
namespace {

/// A program's arithmetic applies to alpha too, so `255 - in` makes a picture invisible. This tries it on a small white
/// and opaque image.
bool loses_opacity(Recipe recipe, const Shape& input) {
    if (!recipe.program || !recipe.further_images().empty() ||
        recipe.source.text.find("with_alpha") != std::string::npos) {
        return false;
    }
    constexpr int side = 16;
    const auto white = static_cast<float>(white_of(input.type));
    const std::vector samples(std::size_t{side} * side * input.channels, white);
    const Shape probe{side, side, input.channels, SampleType::f32};
    recipe.jit.reset();
    try {
        const Filter filter =
            recipe.pipeline().plan(probe, {.threads = 1, .view = View::raw, .type = probe.type}, {LastChannel::alpha});
        Image result(filter.output_shape());
        filter.run({samples.data(), probe}, result.view());
        const auto [width, height, channels, type] = result.shape();
        const std::size_t middle = std::size_t{1} * (height / 2) * width + width / 2;
        return static_cast<const float*>(result.data())[(middle + 1) * channels - 1] < 0.99F * white;
    } catch (const Error&) {
        // The program needs a larger image, as a crop may.
        return false;
    }
}

}  // namespace

Outcome outcome_of(const Job& job, SampleType input) {
    const Recipe& recipe = Recipe::of(job.pipeline);
    const Result result = recipe.result();
    return {.type = recipe.default_type(input),
            .second_choice = recipe.program ? std::optional(input) : std::nullopt,
            .reads_input = recipe.reads_input(),
            .is_picture = result != Result::slopes && result != Result::mask,
            .scales_itself = result == Result::slopes,
            .is_signed = recipe.is_signed(),
            .nodata = recipe.named_nodata()};
}

Decoding decoding_for(const Job& job, const std::filesystem::path& /*output*/) {
    Decoding decoding = decoding_of(job.options);
    decoding.applies_masks = true;
    decoding.indices = job.options.indices ? Decoding::Indices::always : Decoding::Indices::never;
    return decoding;
}

PlannedFilter plan_filter(const Job& job, const Header& input, std::span<const Header> further,
                          const Options& options) {
    const auto meaning_of = [&](const Header& header) {
        return InputMeaning{header.has_alpha ? LastChannel::alpha : LastChannel::data, header.annotations.nodata()};
    };
    std::vector<FurtherImage> others;
    for (const Header& header : further) {
        others.push_back({header.shape, meaning_of(header)});
    }
    PlannedFilter planned{job.pipeline.plan(input.shape, options, meaning_of(input), others)};
    planned.has_alpha = planned.filter.output_meaning().has_alpha;
    const auto [left, top, step_x, step_y] = planned.filter.output_meaning().placement;
    planned.placement = {left, top, step_x, step_y};
    if (const Recipe& recipe = Recipe::of(job.pipeline); recipe.ignores_last_channel(input.shape, meaning_of(input))) {
        planned.hint = "the last channel was ignored, as if it were alpha; for all channels use gradient --per-channel";
    } else if (input.has_alpha && planned.has_alpha && loses_opacity(recipe, input.shape)) {
        planned.hint = fmt::format(
            "the program's arithmetic lowers alpha too; to keep it, compute the colours and end with "
            "with_alpha(colours, in(x, y, {}))",
            input.shape.channels - 1);
    }
    return planned;
}

}  // namespace halation::io
