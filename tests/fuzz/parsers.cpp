#include "fuzz/parsers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <functional>
#include <map>

#include "halation/error.h"
#include "inspect/extract.h"
#include "inspect/readable/readable.h"
#include "inspect/signatures.h"
#include "io/codec.h"
#include "plan/plan.h"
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
    const std::optional<io::Format> format = io::format_by_content(file);
    if (format != io::Format::pnm && format != io::Format::pfm && format != io::Format::npy) {
        file.fail("this is for another library to parse");
    }
    return file;
}

void read_all(const std::unique_ptr<io::Reader>& reader) {
    Image image(reader->header.shape);
    reader->read(image.view());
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
        make_plan(parse_chain(text), {300, 200, 1 + static_cast<int>(text.size() % 4), type}, {}, View::automatic);
}

void read_exif(std::string_view bytes) {
    std::vector<std::uint8_t> exif(bytes.begin(), bytes.end());
    std::ignore = io::exif_resolution(exif);
    const int orientation = io::take_orientation(exif);
    if (orientation < 1 || orientation > 8 || io::take_orientation(exif) != 1) {
        throw std::logic_error("the orientation is out of range, or was not reset");
    }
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
        {"pnm", {[&] { read_all(io::open_reader(file_of(bytes))); }}},
        {"npy",
         {[&] { read_all(io::open_reader(file_of(bytes))); },
          [&] { std::ignore = io::read_npy_kernel(file_of(bytes)); }}},
        {"exif", {[&] { read_exif(bytes); }}},
        {"extractor", {[&] { std::ignore = inspect::extract_programs(bytes, "sample"); }}},
        {"rewriter", {[&] { rewrite(bytes); }}}};
    return any_takes(parsers.at(parser));
}

}  // namespace halation::testing
