#include "io/filtering/further_images.h"

#include <fmt/format.h>

namespace halation::io {
namespace {

bool goes_page_by_page(const Source& source) {
    return source.has_independent_pages && source.page_count > 1;
}

}  // namespace

void FurtherImages::check(const Job& job) {
    std::vector<std::string> given;
    for (const auto& [name, path] : job.options.further_images) {
        require(path != "-",
                fmt::format("--with {}: this image is read once for each page, so it must be a file", name));
        given.push_back(name);
    }
    job.recipe().check_further(given, "FILE");
}

FurtherImages::FurtherImages(const Job& job, int page) {
    for (const std::string& name : job.pipeline.further_images()) {
        // The input's axes need not be those of a mask, which is often one plain picture.
        Source& source = *sources_.emplace_back(
            open_source(job.options.further_images.at(name), {.keeps_f64 = true, .applies_masks = true}));
        readers_.push_back(source.page(goes_page_by_page(source) ? page : 0));
    }
}

std::vector<Header> FurtherImages::headers() const {
    std::vector<Header> headers;
    std::ranges::transform(readers_, std::back_inserter(headers), &Reader::header);
    return headers;
}

void FurtherImages::add_notes_to(Notes& notes) const {
    for (std::size_t index = 0; index < sources_.size(); ++index) {
        Source& source = *sources_[index];
        notes.add(source.file.name(), readers_[index]->notes);
        notes.add(source.file.name(), source.notes);
        if (readers_[index]->has_unread_pictures || (!goes_page_by_page(source) && source.has_page(1))) {
            notes.add(source.file.name(), "only the first of its pictures was used");
        }
    }
}

}  // namespace halation::io
