#include "fuzz/parsers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <map>

#include "halation/error.h"
#include "inspect/extract.h"
#include "inspect/readable/readable.h"
#include "inspect/signatures.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/jpeg_segments.h"
#include "io/metadata/blocks.h"
#include "stages/recipe.h"
#include "steps/interpreted.h"
#include "text/kernel_text.h"

namespace halation::testing {
namespace {

io::InputFile file_of(std::string_view bytes) {
    const io::File memory(fdopen(memfd_create("sample", 0), "w"));
    if (!bytes.empty()) {
        std::fwrite(bytes.data(), 1, bytes.size(), memory.get());
    }
    std::fflush(memory.get());
    io::InputFile file("/proc/self/fd/" + std::to_string(fileno(memory.get())));
    if (const std::optional<io::Format> format = io::format_by_content(file);
        format == io::Format::jpeg || format == io::Format::webp) {
        file.fail("this is for another library to parse");
    }
    return file;
}

/// As filtering does where it shrinks a picture and changes its type.
void correct_all(io::Annotations annotations, const Shape& from) {
    io::remove_previews(annotations);
    io::correct(annotations, {.from = from,
                              .to = {1, 1, 1, SampleType::i16},
                              .placement = {.left = 1, .step_x = 2},
                              .keeps_units = false,
                              .is_lone_page = true});
    std::ignore = annotations.contents();
}

void read_all(std::string_view bytes, const std::string& axes = "") {
    const std::unique_ptr<io::Source> source = io::open_source(file_of(bytes), {.axes = axes});
    for (int index = 0; index < 4 && source->has_page(index); ++index) {
        const std::unique_ptr<io::Reader> reader = source->page(index);
        const Shape& shape = reader->header.shape;
        // A few bytes of a compressed or sparse file may rightly stand for gigabytes.
        if (shape.row_bytes() * shape.height > 1 << 22) {
            reader->file.fail("this is too large to be quick");
        }
        Image image(shape);
        reader->read(image.view());
        correct_all(reader->header.annotations, shape);
    }
}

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
void plan_program(std::string_view text, bool is_fused) {
    const Recipe recipe = Recipe::read(text);
    const Shape shape{300, 200, 1 + static_cast<int>(text.size() % 4), static_cast<SampleType>(text.size() % 5)};
    const std::vector further(recipe.further_inputs().size(), FurtherInput{shape});
    const Plan plan = recipe.plan({.input = shape, .further = further, .is_fused = is_fused}).plan;
    for (int value = 0; value < plan.size() && !is_fused; ++value) {
        try {
            std::ignore = plan[value].is<Formula>() ? interpreted(plan, value) : Step{};
        } catch (const Error& error) {
            throw std::logic_error(error.what());
        }
    }
}

void read_exif(std::string_view bytes) {
    std::string exif(bytes);
    std::ignore = io::Density::in(io::exif_directory(exif));
    correct_all({.exif = exif}, {4, 4});
    const int orientation = io::take_orientation(exif);
    if (orientation < 1 || orientation > 8 || io::take_orientation(exif) != 1) {
        throw std::logic_error("the orientation is out of range, or was not reset");
    }
}

/// The segments as they stand in a file, after its first marker.
void read_segments(std::string_view bytes) {
    std::vector<io::JpegSegment> segments;
    for (std::size_t size = 0; (size = io::integer_at(bytes, 2, 2)) >= 2; bytes = io::slice(bytes, 2 + size)) {
        segments.push_back({static_cast<int>(io::integer_at(bytes, 1, 1)), std::string(io::slice(bytes, 4, size - 2))});
    }
    io::Annotations annotations;
    io::read_jpeg_segments(segments, annotations);
    correct_all(annotations, {4, 4});
    std::ignore = io::take_jpeg_segments(annotations);
}

void rewrite(std::string_view source) {
    std::ignore = inspect::kernel_signatures(source);
    std::ignore = inspect::readable_source(source);
}

}  // namespace

bool try_parser(std::string_view parser, std::string_view bytes) {
    const std::map<std::string_view, std::vector<std::function<void()>>> parsers = {
        {"kernel",
         {[&] { std::ignore = parse_kernel(bytes); }, [&] { std::ignore = parse_kernel_file(bytes, "k.csv"); },
          [&] { std::ignore = parse_kernel_file(bytes, "k.mat"); }}},
        {"chain", {[&] { plan_chain(bytes); }}},
        {"program", {[&] { plan_program(bytes, false); }, [&] { plan_program(bytes, true); }}},
        {"jpeg", {[&] { read_segments(bytes); }}},
        {"png", {[&] { read_all(bytes); }}},
        {"tiff", {[&] { read_all(bytes); }}},
        {"pnm", {[&] { read_all(bytes); }}},
        {"npy",
         {[&] { read_all(bytes); }, [&] { read_all(bytes, "xny"); },
          [&] { std::ignore = io::read_npy_kernel(file_of(bytes)); }}},
        {"exif", {[&] { read_exif(bytes); }}},
        {"extractor", {[&] { std::ignore = inspect::extract_programs(bytes, "sample"); }}},
        {"rewriter", {[&] { rewrite(bytes); }}}};
    return any_takes(parsers.at(parser));
}

}  // namespace halation::testing
