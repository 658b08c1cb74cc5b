#include "variant.h"

#include <map>

#include "plan/methods.h"
#include "plan/transforms.h"
#include "plan/transposes.h"
#include "stages/recipe.h"
#include "steps/interpreted.h"
#include "steps/spreading.h"

namespace halation::generators {
namespace {

/// The first step of the plan's only run whose descriptions start with these words.
int find_run(const Variant& variant, const std::vector<std::string_view>& run) {
    std::vector<std::string_view> descriptions(variant.plan.steps.size());
    std::ranges::transform(variant.plan.steps, descriptions.begin(), &Step::description);
    const auto starts_with = [](std::string_view text, std::string_view start) { return text.starts_with(start); };
    std::vector<int> matches;
    for (int first = 1; first + std::ssize(run) <= variant.plan.size(); ++first) {
        if (std::ranges::equal(std::span(descriptions).subspan(first, run.size()), run, starts_with)) {
            matches.push_back(first);
        }
    }
    require(matches.size() == 1, fmt::format("{}: STEPS \"{}\" must match once, but matches {} times in \"{}\"",
                                             variant.name, fmt::join(run, "\" \""), matches.size(),
                                             fmt::join(std::span(descriptions).subspan(1), "\" \"")));
    return matches.front();
}

}  // namespace

Variant Variant::parse(std::string_view line) {
    enum Field {
        title,
        targets,
        input,
        channels,
        output,
        chain,
        view,
        steps,
        by_window,
        large,
        interpreted,
        quads,
        by_channels
    };
    const std::vector<std::string_view> fields = split(line, "|");
    const auto is_set = [&](Field field) { return fields.at(field) == "TRUE"; };
    const Shape shape{1000, 1000, parse_integer("CHANNELS", fields.at(channels)),
                      parse_name<SampleType>("INPUT", fields.at(input))};
    const auto type = parse_name<SampleType>("OUTPUT", fields.at(output));

    Variant variant{
        std::string(fields.at(title)), {}, {is_set(by_window), is_set(by_channels), is_set(quads)}, is_set(large), {}};
    for (const std::string_view backend : split(fields.at(targets), ",")) {
        variant.backends.push_back(parse_name<Backend>("BACKENDS", backend));
    }
    if (fields.at(chain).empty()) {
        PlanBuilder plan;
        variant.plan = plan.finish(plan.convert(plan.add_input(shape), type));
    } else if (fields.at(chain).starts_with("listed ")) {
        PlanBuilder plan;
        Listed cells{1, {0}, {0}, {1}, fields.at(chain) == "listed maximum"};
        cells.snap.ulps = fields.at(chain) == "listed mean" ? 1 : 0;
        variant.plan = plan.finish(plan.add(cells, {Window::centred(3, 3).on(plan.add_input(shape))}, type, ""));
    } else if (fields.at(chain) == "given taps") {
        PlanBuilder plan;
        const int image = plan.add_input(shape);
        Gaussian taps{Adjustable(0, 2, "sigma")};
        taps.sigma.image = plan.add_input({1, 1, 1, type}, {}, true);
        const SumRequest request{.input = image,
                                 .filter = LinearFilter::of_gaussians(taps, taps),
                                 .tolerance = type == SampleType::f64 ? 1e-14 : float_tolerance,
                                 .real = type};
        variant.plan = plan.finish(by_given_taps(plan, request).value);
    } else if (fields.at(chain) == "transposed") {
        PlanBuilder plan;
        const int image = plan.add_input(shape);
        variant.plan = plan.finish(add_folded(plan, image, {-1, -1}, Border::clamp, image));
    } else if (fields.at(chain) == "large volume") {
        PlanBuilder plan;
        const Window window = Window::centred(9, 9).deepened(9);
        variant.plan = plan.finish(add_transform(plan, plan.add_input(shape, 9), {window, Numbers(window.cells(), 1)}));
    } else {
        std::string text(fields.at(chain));
        std::ranges::replace(text, '>', '|');
        std::ranges::replace(text, '/', '\n');
        const Recipe recipe =
            program::is_program(text) ? Recipe::read(text) : Recipe::of(split_chain(text), parse_kernel);
        variant.plan = with_spread_reads(recipe.plan({shape, type, parse_name<View>("VIEW", fields.at(view))}).plan);
    }
    variant.first = 1;
    variant.last = variant.plan.size() - 1;
    if (!fields.at(steps).empty()) {
        const std::vector<std::string_view> run = split(fields.at(steps), ">");
        variant.first = find_run(variant, run);
        variant.last = variant.first + static_cast<int>(run.size()) - 1;
    }
    // Other pipelines serve kernels of any weights, whatever their example has.
    if (auto* dense = std::get_if<DenseFixed>(&variant.plan.steps[variant.first].kind); dense && !is_set(quads)) {
        dense->bytes = DenseFixed::Bytes::no;
    }
    if (is_set(interpreted)) {
        // Each operand gets an input of its own, and with it its own arguments for the size.
        Step formula = variant.plan[variant.first].is<Sample>() ? in_general(variant.plan[variant.first])
                                                                : halation::interpreted(variant.plan, variant.first);
        Plan plan{{variant.plan[0]}};
        for (Operand& operand : formula.operands) {
            plan.steps.push_back({Input{}, {}, variant.plan[operand.value].shape});
            operand.value = plan.size() - 1;
        }
        variant.first = variant.last = plan.size();
        plan.steps.push_back(formula);
        variant.plan = plan;
    }
    return variant;
}

std::string table_source(const std::vector<Variant>& variants) {
    std::string declarations;
    std::string rows;
    std::map<std::tuple<std::string, Backend, bool>, std::string> known;
    for (const Variant& variant : variants) {
        for (const Backend backend : variant.backends) {
            const bool uses_local_memory = backend == Backend::opencl && !variant.is_large;
            const auto [other, is_new] =
                known.try_emplace({variant.signature(), backend, uses_local_memory}, variant.name);
            require(is_new, fmt::format("{} and {} are the same pipeline", variant.name, other->second));
            const std::string function = fmt::format("{}_{}", variant.name, name_of(backend));
            declarations +=
                fmt::format("int {0}_argv(void**);\nconst halide_filter_metadata_t* {0}_metadata();\n", function);
            rows += fmt::format("        {{\"{0}\", Backend::{1}, \"{2}\", {3}, {4}, {5}, {6}_argv, {6}_metadata}},\n",
                                variant.name, name_of(backend), variant.signature(), variant.last - variant.first + 1,
                                uses_local_memory,
                                variant.specialisation.has_byte_weights && backend == Backend::avx512, function);
        }
    }
    return fmt::format(R"(// Written by the build from generators/variants.cmake.
#include "dispatch/prebuilt.h"

extern "C" {{
{}}}

std::span<const halation::Prebuilt> halation::all_prebuilt() {{
    static constexpr Prebuilt pipelines[] = {{
{}    }};
    return pipelines;
}}
)",
                       declarations, rows);
}

}  // namespace halation::generators
