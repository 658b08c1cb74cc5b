#include "fuzz/parsers.h"

#include <functional>
#include <map>

#include "cuda/translation.h"
#include "fuzz/file_parsers.h"
#include "halation/error.h"
#include "inspect/extract.h"
#include "inspect/readable/host_code.h"
#include "inspect/readable/readable.h"
#include "inspect/signatures.h"
#include "replay/reading.h"
#include "stages/recipe.h"
#include "steps/interpreted.h"
#include "text/kernel_text.h"

namespace halation::testing {
namespace {

/// Takes what any of the ways to parse takes.
bool any_takes(const std::vector<std::function<void()>>& ways) {
    bool is_taken = false;
    for (const std::function<void()>& parse : ways) {
        try {
            parse();
            is_taken = true;
        } catch (const Error& error) {
            if (std::string_view(error.what()).empty()) {
                throw;
            }
        }
    }
    return is_taken;
}

void plan_chain(std::string_view text) {
    const auto type = static_cast<SampleType>(text.size() % 5);
    std::ignore =
        Recipe::of(split_chain(text), parse_kernel).plan({{300, 200, 1 + static_cast<int>(text.size() % 4), type}});
}

/// For the interpreter too, whose limits no program may meet.
void plan_program(std::string_view text, bool is_generated) {
    const Recipe recipe = Recipe::read(text);
    const Shape shape{300, 200, 1 + static_cast<int>(text.size() % 4), static_cast<SampleType>(text.size() % 5)};
    const std::vector further(recipe.further_images().size(), FurtherImage{shape});
    const Plan plan = recipe.plan({.input = shape, .further = further, .is_generated = is_generated}).plan;
    for (int value = 0; value < plan.size() && !is_generated; ++value) {
        try {
            std::ignore = plan[value].is<Formula>() ? interpreted(plan, value) : Step{};
        } catch (const Error& error) {
            throw std::logic_error(error.what());
        }
    }
}

void rewrite(std::string_view source) {
    std::ignore = inspect::kernel_signatures(source);
    std::ignore = inspect::readable_source(source);
    std::ignore = cuda::translated(source, source.size() % 2 == 0);
}

/// A `.stmt` holds the source that it describes.
void explain(std::string_view stmt) {
    const inspect::HostCode host(stmt, "sample");
    const std::string_view source = stmt.substr(std::min(stmt.find("/*OpenCL C "), stmt.size()));
    std::ignore = inspect::readable_source(source, host.notes_on(source));
}

}  // namespace

void plan_backward(std::string_view text) {
    const Shape shape{30, 20, 1 + static_cast<int>(text.size() % 3), SampleType::f32};
    const InputMeaning data{LastChannel::data};
    const Recipe recipe = Recipe::read(RecipeSource{.text = std::string(text), .gradients = {0}});
    const std::vector further(recipe.further_images().size(), FurtherImage{shape, data});
    std::ignore = recipe.plan({.input = shape, .meaning = data, .further = further});
}

bool try_parser(std::string_view parser, std::string_view bytes) {
    const std::map<std::string_view, std::vector<std::function<void()>>> parsers = {
        {"kernel",
         {[&] { std::ignore = parse_kernel(bytes); }, [&] { std::ignore = parse_kernel_file(bytes, "k.csv"); },
          [&] { std::ignore = parse_kernel_file(bytes, "k.mat"); }}},
        {"chain", {[&] { plan_chain(bytes); }}},
        {"program",
         {[&] { plan_program(bytes, false); }, [&] { plan_program(bytes, true); }, [&] { plan_backward(bytes); }}},
        {"jpeg", {[&] { read_jpeg_segments(bytes); }}},
        {"png", {[&] { read_image(bytes); }, [&] { read_png_with_checksums_mended(bytes); }}},
        {"png-rows", {[&] { read_png_rows(bytes); }}},
        {"tiff", {[&] { read_image(bytes); }, [&] { read_volumes(bytes); }}},
        {"pnm", {[&] { read_image(bytes); }}},
        {"npy", {[&] { read_image(bytes); }, [&] { read_image(bytes, "xny"); }, [&] { read_array_as_kernel(bytes); }}},
        {"exif", {[&] { read_exif(bytes); }}},
        {"metadata", {[&] { carry_metadata(bytes); }}},
        {"extractor", {[&] { std::ignore = inspect::extract_programs(bytes, "sample"); }}},
        {"replay", {[&] { std::ignore = replay::calls_in(bytes, "replay.c"); }}},
        {"stmt", {[&] { explain(bytes); }}},
        {"rewriter", {[&] { rewrite(bytes); }}}};
    return any_takes(parsers.at(parser));
}

}  // namespace halation::testing
