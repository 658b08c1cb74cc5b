// Reading and writing images that are in memory as a whole.
#include "core/views.h"
#include "io/bytes.h"
#include "io/filtering/cleaning_writer.h"
#include "io/filtering/page_run.h"

namespace halation::io {

std::vector<ImageFile> read_pages(const std::filesystem::path& path, const FileOptions& options) {
    const std::unique_ptr<Source> source = open_source(path, decoding_of(options));
    std::vector<ImageFile> pages;
    Notes notes;
    for (int index = options.page.value_or(0); pages.empty() || (!options.page && source->has_page(index)); ++index) {
        naming_page(*source, index, [&] {
            const std::unique_ptr<Reader> reader = source->page(index);
            pages.push_back({Image(reader->header.shape), reader->header.annotations.metadata()});
            reader->read(pages.back().image.view());
            notes.add(source->file.name(), reader->notes);
            notes.add(source->file.name(),
                      reader->has_unread_pictures ? "it holds further pictures, which cannot be read" : "");
        });
    }
    notes.add(source->file.name(), source->notes);
    notes.send(options, "");
    return pages;
}

void write_pages(const std::filesystem::path& path, std::span<const ConstImageView> pages, const Metadata& metadata,
                 const FileOptions& options) {
    const Target target = Target::of(path, options);
    require(pages.size() == 1 || (pages.size() > 1 && facts_of(target.format).holds_pages),
            fmt::format("{}: {} cannot hold {} pages", target.name(), facts_of(target.format).name, pages.size()));
    Encoding encoding = encoding_of(options);
    encoding.pages = static_cast<int>(pages.size());
    encoding.animates = target.format == Format::webp && pages.size() > 1;
    if (contains(encoding.axes, "z")) {
        encoding.pages = 1;
    } else if ((pages.size() > 1 || options.all_pages) && !contains(encoding.axes, "n")) {
        encoding.axes = fmt::format("n{}", encoding.axes.empty() ? "yx" : encoding.axes);
    }
    OutputFile file(target.path);
    CleaningWriter writer(file, target.format, encoding,
                          {.strips = options.strip, .keeps_location = options.keep_location});
    Notes notes;
    notes.add(target.name(), unused_options(options, target.format));
    for (const ConstImageView& page : pages) {
        check_view(page, page.shape, "image");
        Header header;
        header.set_picture(page.shape);
        header.depth = static_cast<int>(pages.size());
        header.colours = page.shape.channels > 4 ? 0 : header.colours;
        // Stripping converts all pages by the profile.
        if (&page == pages.data() || options.strip) {
            header.annotations = Annotations::of(metadata);
            remove_previews(header.annotations);
        }
        check_page(header, target.format, target.name());
        writer.start_page(header);
        writer.write(page);
        writer.end_page();
        notes.add(target.name(), header.annotations.notes);
        notes.add_left_out(header.annotations);
    }
    writer.finish();
    file.commit();
    notes.send(options, target.name());
}

ImageFile read(const std::filesystem::path& path) {
    return std::move(read_pages(path, {.page = 0}).front());
}

void write(const std::filesystem::path& path, ConstImageView image, const Metadata& metadata,
           const WriteOptions& options) {
    require(options.quality != 0, "the quality goes from 1 to 100");
    // This call can send no note and has no option to keep a location, so it writes what its caller has chosen.
    FileOptions all{.quality = options.quality, .compression = options.compression, .keep_location = true};
    all.filter.threads = std::max(0, options.threads);
    all.format = options.format ? facts_of(*options.format).extensions.front() : "";
    write_pages(path, {&image, 1}, metadata, all);
}

}  // namespace halation::io
