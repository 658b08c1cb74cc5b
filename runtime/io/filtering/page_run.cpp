#include "io/filtering/page_run.h"

#include "core/backends.h"
#include "core/stopwatch.h"
#include "core/threads.h"
#include "core/views.h"

namespace halation::io {
namespace {

/// For the inputs and outputs of all pages that are worked on at once. A frame of 1080p video needs 12 MiB.
constexpr std::size_t page_budget_bytes = std::size_t{40} << 20U;
/// Pages are taken and written one at a time, so more workers than this would only wait.
constexpr std::size_t most_workers = 16;

void resize(Image& image, const Shape& shape) {
    if (image.shape() != shape) {
        image = Image();
        image = Image(shape);
    }
}

/// A page of the file for one of a program's `input` lines.
struct FurtherPage {
    /// The input's axes need not be those of a mask, which is often one plain picture.
    FurtherPage(const std::filesystem::path& path, int index)
        : source(open_source(path, {.keeps_f64 = true, .applies_masks = true})),
          goes_page_by_page(source->has_independent_pages && source->page_count > 1),
          reader(source->page(goes_page_by_page ? index : 0)) {}

    /// Once the last row is read.
    void add_notes_to(Notes& notes) const {
        notes.add(source->file.name(), reader->notes);
        notes.add(source->file.name(), source->notes);
        if (reader->has_unread_pictures || (!goes_page_by_page && source->has_page(1))) {
            notes.add(source->file.name(), "only the first of its pictures was used");
        }
    }

    std::unique_ptr<Source> source;
    bool goes_page_by_page;
    std::unique_ptr<Reader> reader;
};

}  // namespace

void naming_page(const Source& source, int index, const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        const std::string prefix = source.file.name() + ": ";
        const std::string_view text = error.what();
        const bool is_one_of_several = index > 0 || source.page_count > 1;
        if (!is_one_of_several || !text.starts_with(prefix) ||
            text.substr(prefix.size()).starts_with("there is no page")) {
            throw;
        }
        throw Error(error.kind(), fmt::format("{}page {}: {}", prefix, index, text.substr(prefix.size())));
    }
}

std::shared_ptr<const PagePlan> PageRun::plan_for(const Reader* reader, const Header& input,
                                                  const std::vector<Header>& further, int threads) {
    try {
        if (!plan_ || !plan_->suits(input, further) || threads != plan_threads_) {
            plan_ = std::make_shared<const PagePlan>(job_, input, further, target_, threads);
            plan_threads_ = threads;
        }
        return plan_;
    } catch (const Error& error) {
        if (reader == nullptr || error.kind() == Error::Kind::device ||
            std::string_view(error.what()).starts_with(target_.name() + ": ")) {
            throw;
        }
        throw Error(error.kind(), fmt::format("{}: {}", reader->file.name(), error.what()));
    }
}

void PageRun::stream_page(Reader* reader, const Header& input, int index, bool is_lone_page, int page_count) {
    const int threads = threads_of(job_.options);
    std::vector<Reader*> readers = {reader};
    std::vector<FurtherPage> further;
    std::vector<Header> further_headers;
    for (const std::string& name : job_.pipeline.further_images()) {
        readers.push_back(further.emplace_back(job_.options.further_images.at(name), index).reader.get());
        further_headers.push_back(readers.back()->header);
    }
    if (reader == nullptr) {
        readers.clear();
    }
    const std::shared_ptr<const PagePlan> plan = plan_for(reader, input, further_headers, threads);
    Header header = plan->result_header(input, is_lone_page);
    writer_.start_page(header);
    Image fitted;
    double rows_written = 0;
    const auto write = [&](ConstImageView rows) {
        writer_.write(plan->fitting().apply(rows, fitted, clipped_));
        rows_written += rows.shape.height;
        report_progress(pages_written_ + rows_written / header.shape.height, page_count);
    };
    // A GPU needs larger copies to pay for its launches.
    const std::size_t band_bytes = job_.band_bytes * (is_gpu(plan->filter().backend()) ? 8 : 1);
    const StreamTimes times = stream(readers, plan->filter(), write, threads, band_bytes);
    std::ranges::for_each(further, [&](const FurtherPage& page) { page.add_notes_to(notes); });
    writer_.end_page();
    record(reader, *plan, header, times, is_lone_page);
}

void PageRun::run_pages(Source& source, std::unique_ptr<Reader> first_page, int first, bool takes_all) {
    naming_page(source, first, [&] {
        stream_page(first_page.get(), first_page->header, first, !takes_all && source.page_count > 1,
                    takes_all ? source.page_count.value_or(0) : 1);
    });
    first_page.reset();
    if (!takes_all || source.page_count == 1) {
        return;
    }
    if (passes_frames_on(source)) {
        writer_.file.deliver();
    }
    const int threads = threads_of(job_.options);
    const std::size_t page_bytes = report_ ? bytes_of(report_->input) + bytes_of(report_->filter.output_shape()) : 1;
    const int workers =
        std::min(threads, static_cast<int>(std::clamp<std::size_t>(page_budget_bytes / page_bytes, 1, most_workers)));
    parallel_for(workers, workers, [&](int /*worker*/) {
        try {
            for (Buffers buffers; run_next_page(source, buffers, (threads + workers - 1) / workers);) {
            }
        } catch (...) {
            const std::scoped_lock lock(turn_mutex_);
            has_failed_ = true;
            turn_passed_.notify_all();
            throw;
        }
    });
}

PageRun::OpenVolume PageRun::open_volume(Source& source, const std::vector<int>& pages,
                                         std::unique_ptr<Reader>& first_page) {
    const auto open = [&source, &pages, &first_page](int z) {
        std::unique_ptr<Reader> reader = pages[z] == 0 ? std::move(first_page) : nullptr;
        naming_page(source, pages[z], [&] { reader = reader ? std::move(reader) : source.page(pages[z]); });
        reader->header.depth = static_cast<int>(pages.size());
        return reader;
    };
    std::unique_ptr<Reader> front = open(0);
    const Shape shape = front->header.shape;
    const std::shared_ptr<const PagePlan> plan = plan_for(front.get(), front->header, {}, threads_of(job_.options));
    require(source.format == Format::npy || plan->filter().output_meaning().depth == front->header.depth,
            "--border crop would take pages out of the stack; choose another border");
    // Only the first reader of a TIFF's first page has all its metadata.
    if (pages.front() == 0) {
        first_page = std::move(front);
    }
    const auto read = [this, open, plan, &source, &pages](int z, ImageView plane) {
        const std::unique_ptr<Reader> reader = open(z);
        naming_page(source, pages[z], [&] {
            if (!plan->suits(reader->header, {})) {
                source.file.fail("the planes of a volume must have one size, type and nodata value");
            }
            reader->read(plane);
        });
        record_input(*reader);
        return std::move(reader->header);
    };
    // A GPU needs larger copies to pay for its launches.
    return {plan, {plan->filter(), shape, read, job_.band_bytes * (is_gpu(plan->filter().backend()) ? 128 : 4)}};
}

void PageRun::run_volumes(Source& source, const Volumes& volumes, std::unique_ptr<Reader> first_page,
                          bool keeps_page_order) {
    struct Place {
        int page, volume, z;
    };
    std::vector<Place> places;
    for (int volume = 0; volume < std::ssize(volumes); ++volume) {
        for (int z = 0; z < std::ssize(volumes[volume]); ++z) {
            places.push_back({volumes[volume][z], volume, z});
        }
    }
    if (keeps_page_order) {
        std::ranges::sort(places, {}, &Place::page);
    }
    // The channels of a stack take turns, so several volumes are under way at once.
    std::map<int, OpenVolume> under_way;
    std::vector<bool> is_done(volumes.size());
    Image fitted;
    for (const auto& [page, volume, z] : places) {
        if (is_done[volume]) {
            continue;
        }
        if (!under_way.contains(volume)) {
            under_way.emplace(volume, open_volume(source, volumes[volume], first_page));
        }
        auto& [plan, stream] = under_way.at(volume);
        auto [result, input, times] = stream.plane(z);
        const Stopwatch writing_time;
        Header header = plan->result_header(input, false);
        writer_.start_page(header);
        writer_.write(plan->fitting().apply(result, fitted, clipped_));
        writer_.end_page();
        times.write_ms = writing_time.milliseconds();
        record(nullptr, *plan, header, times);
        report_progress(pages_written_, static_cast<int>(places.size()));
        if (z + 1 == header.depth) {
            is_done[volume] = true;
            under_way.erase(volume);
        }
    }
}

bool PageRun::wait_for_turn(int index) {
    std::unique_lock lock(turn_mutex_);
    turn_passed_.wait(lock, [&] { return turn_ == index || has_failed_; });
    return !has_failed_;
}

bool PageRun::run_next_page(Source& source, Buffers& buffers, int threads) {
    std::unique_lock reading(reading_);
    const int index = next_page_++;
    const int page_count = source.page_count.value_or(0);
    bool is_written = false;
    const auto run = [&] {
        if (!source.has_page(index)) {
            return;
        }
        const std::unique_ptr<Reader> reader = source.page(index);
        const std::shared_ptr<const PagePlan> plan =
            job_.options.further_images.empty() ? plan_for(reader.get(), reader->header, {}, threads) : nullptr;
        // A page with further images is streamed, and so is one too large for two workers to hold one each.
        if (!plan || bytes_of(reader->header.shape) + bytes_of(plan->filter().output_shape()) > page_budget_bytes / 2) {
            if ((is_written = wait_for_turn(index))) {
                stream_page(reader.get(), reader->header, index, false, page_count);
                passes_frames_on(source) ? writer_.file.deliver() : void();
            }
            return;
        }
        if (source.has_independent_pages) {
            reading.unlock();
        }
        StreamTimes times;
        const Stopwatch reading_time;
        resize(buffers.input, reader->header.shape);
        reader->read(buffers.input.view());
        times.read_ms = reading_time.milliseconds();
        if (reading.owns_lock()) {
            reading.unlock();
        }

        resize(buffers.output, plan->filter().output_shape());
        times.filter = plan->filter().run(buffers.input.view(), buffers.output.view());
        std::uint64_t clipped = 0;
        Header header = plan->result_header(reader->header, false);
        const std::function<void()> write =
            writer_.prepare_page(header, plan->fitting().apply(buffers.output.view(), buffers.fitted, clipped));
        if ((is_written = wait_for_turn(index))) {
            const Stopwatch writing_time;
            passes_frames_on(source) ? writer_.file.deliver(write) : write();
            times.write_ms = writing_time.milliseconds();
            clipped_ += clipped;
            record(reader.get(), *plan, header, times);
            report_progress(pages_written_, page_count);
        }
    };
    try {
        naming_page(source, index, run);
    } catch (...) {
        // The pages before a damaged one still go out, and of several damaged pages the first is named.
        if (wait_for_turn(index)) {
            throw;
        }
    }
    if (is_written) {
        const std::scoped_lock lock(turn_mutex_);
        ++turn_;
        turn_passed_.notify_all();
    }
    return is_written;
}

void PageRun::record_input(const Reader& reader) {
    notes.add(reader.file.name(), reader.notes);
    has_unread_pictures_ |= reader.has_unread_pictures;
    losses_.insert(reader.losses.begin(), reader.losses.end());
}

void PageRun::record(const Reader* reader, const PagePlan& plan, const Header& written, const StreamTimes& times,
                     bool is_lone_page) {
    if (!report_) {
        report_ = FileReport{.input = plan.input_shape(), .output = written.shape, .filter = plan.filter()};
        change_ = plan.change(is_lone_page);
    }
    ++pages_written_;
    times_.add(times);
    if (reader != nullptr) {
        record_input(*reader);
    }
    for (const std::string& loss : plan.losses()) {
        losses_.insert(loss);
    }
    if (const Shape& shape = written.shape; plan.counts_saturation()) {
        counted_samples_ += shape.row_bytes() / sample_bytes(shape.type) * shape.height;
    }
    notes.add(target_.name(), written.annotations.notes);
    if (const std::string note = plan.fitting().type_note(target_.format); type_note_.empty()) {
        type_note_ = note;
    } else if (note != type_note_) {
        notes.add(target_.name(), note);
    }
    notes.add(target_.name(), plan.fitting().channel_note(target_.format));
    notes.add_left_out(written.annotations);
    notes.add(target_.name(), plan.hint(), Message::Kind::hint);
}

void PageRun::report_progress(double pages, int page_count) const {
    if (job_.options.on_progress && page_count > 0) {
        job_.options.on_progress(pages / page_count);
    }
}

void PageRun::conclude(double total_ms) {
    notes.add(target_.name(),
              clipped_ == 0 || type_note_.empty()
                  ? type_note_
                  : fmt::format("{}; {} samples were clipped (try --view normalize, or --type to keep the numbers)",
                                type_note_, clipped_));
    if (type_note_.empty() && counted_samples_ > 0 && clipped_ > counted_samples_ / 100) {
        notes.add(target_.name(),
                  fmt::format("{} of {} samples were saturated; keep them in TIFF or NPY, or show them with "
                              "--view normalize",
                              clipped_, counted_samples_));
    }
    notes.send(job_.options, target_.name());
    if (report_ && job_.options.on_report) {
        report_->pages = pages_written_;
        report_->filtering = times_.filter;
        report_->read_ms = times_.read_ms;
        report_->write_ms = times_.write_ms;
        report_->total_ms = total_ms;
        job_.options.on_report(*report_);
    }
}

}  // namespace halation::io
