#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "io/filtering/notes.h"
#include "io/filtering/page_plan.h"
#include "io/filtering/stream.h"

namespace halation::io {

/// Takes the pages of one file through the filter to a writer.
///
/// A page by itself is streamed in bands, with all threads. Small pages after the first go side by side instead: each
/// worker takes the next page, reads and filters it whole, and waits for its turn to write. So a frame from a pipe is
/// written as soon as it is filtered, whether or not the next has arrived.
class PageRun {
public:
    PageRun(const Job& job, const Target& target, Writer& writer) : job_(job), target_(target), writer_(writer) {}

    /// `reader` is null where the filter reads no image. The page's share of the progress is 1 / `page_count`.
    void stream_page(Reader* reader, const Header& input, int index, bool is_lone_page, int page_count = 1);
    /// Streams the page number `first`, and with `takes_all` goes on with those after it.
    void run_pages(Source& source, std::unique_ptr<Reader> first_page, int first, bool takes_all);
    /// The planes are written in the order of their pages, or else volume by volume.
    void run_volumes(Source& source, const Volumes& volumes, std::unique_ptr<Reader> first_page, bool keeps_page_order);

    /// Whether the output lacks pictures that the input has, and what else it lacks, such as "bands".
    [[nodiscard]] bool has_unread_pictures() const { return has_unread_pictures_; }
    [[nodiscard]] const std::set<std::string>& losses() const { return losses_; }
    /// What became of the first page, from upright to stored.
    [[nodiscard]] const Change& change() const { return change_; }
    /// Sends the notes and the report.
    void conclude(double total_ms);

    Notes notes;

private:
    /// A worker's memory, which it keeps from page to page.
    struct Buffers {
        Image input, output, fitted;
    };

    struct OpenVolume {
        std::shared_ptr<const PagePlan> plan;
        VolumeStream stream;
    };

    [[nodiscard]] OpenVolume open_volume(Source& source, const std::vector<int>& pages,
                                         std::unique_ptr<Reader>& first_page);
    [[nodiscard]] std::shared_ptr<const PagePlan> plan_for(const Reader* reader, const Header& input,
                                                           const std::vector<Header>& further, int threads);
    /// Returns false when there are no more pages, or another worker has failed.
    bool run_next_page(Source& source, Buffers& buffers, int threads);
    [[nodiscard]] bool wait_for_turn(int index);
    [[nodiscard]] bool passes_frames_on(const Source& source) const {
        return source.file.is_live() && target_.format == Format::pnm;
    }
    void record_input(const Reader& reader);
    void record(const Reader* reader, const PagePlan& plan, const Header& written, const StreamTimes& times,
                bool is_lone_page = false);
    void report_progress(double pages, int page_count) const;

    const Job& job_;
    const Target& target_;
    Writer& writer_;

    /// Guards the source, and these.
    std::mutex reading_;
    int next_page_ = 1;
    std::shared_ptr<const PagePlan> plan_;
    int plan_threads_ = 0;

    /// Guard these. All that follows belongs to the worker whose turn it is.
    std::mutex turn_mutex_;
    std::condition_variable turn_passed_;
    int turn_ = 1;
    bool has_failed_ = false;

    int pages_written_ = 0;
    std::optional<FileReport> report_;
    StreamTimes times_;
    std::string type_note_;
    std::uint64_t clipped_ = 0;
    /// The samples of the pages whose saturation is counted.
    std::uint64_t counted_samples_ = 0;
    bool has_unread_pictures_ = false;
    std::set<std::string> losses_;
    Change change_;
};

/// Calls `work`, and puts the page's number into any error about the source's file.
void naming_page(const Source& source, int index, const std::function<void()>& work);

}  // namespace halation::io
