// Runs a filter on each page of strided arrays. A page whose rows are contiguous, with the channels innermost, is
// filtered where it lies. Any other goes through a packed copy of that one page.
#include <cstring>
#include <mutex>
#include <utility>

#include "api/filter_state.h"
#include "core/limits.h"
#include "core/stopwatch.h"
#include "core/threads.h"
#include "core/types.h"
#include "core/views.h"
#include "core/words.h"
#include "filters/flags.h"

namespace halation {
namespace {

/// A filter shares a larger page among its threads by itself, and a stack with fewer samples is not worth a thread.
constexpr double samples_worth_threads = 1 << 17;
constexpr int most_pages = 1 << 30;

struct ArrayAxis {
    int length = 1;
    std::ptrdiff_t stride = 0;
    bool operator==(const ArrayAxis&) const = default;
};

/// A checked array, seen as a list of images. An array of one page has that page at every index.
class Pages {
public:
    explicit Pages(const ConstArrayView& array)
        : first_(static_cast<std::byte*>(const_cast<void*>(array.data))), type_(array.type) {
        const std::string& names = array.axes;
        require(names.find_first_not_of("nyxc") == std::string::npos && std::ranges::count(names, 'y') == 1 &&
                    std::ranges::count(names, 'x') == 1 && std::ranges::count(names, 'c') <= 1,
                "an array's axes are y and x, perhaps c for channels, and any number of n for pages");
        require(array.lengths.size() == names.size() && (array.strides.empty() || array.strides.size() == names.size()),
                "an array needs a length for each of its axes, and a stride for each or for none");
        check_named("the sample type", type_);
        require(std::ranges::min(array.lengths) > 0, "an array's lengths must be 1 or more");

        std::size_t packed = sample_bytes(type_);
        for (std::size_t axis = names.size(); axis-- > 0; packed *= array.lengths[axis]) {
            const auto stride = array.strides.empty() ? static_cast<std::ptrdiff_t>(packed) : array.strides[axis];
            const ArrayAxis own{array.lengths[axis], array.lengths[axis] > 1 ? stride : 0};
            if (names[axis] == 'n') {
                require(own.length <= most_pages / count_, "the array is past the limit of 2^30 pages");
                count_ *= own.length;
                stack_.push_back(own);
            } else {
                (names[axis] == 'y' ? y_ : names[axis] == 'x' ? x_ : channel_) = own;
            }
        }
        check_shape(shape());
    }

    [[nodiscard]] Shape shape() const { return {x_.length, y_.length, channel_.length, type_}; }
    [[nodiscard]] int count() const { return count_; }
    bool operator==(const Pages&) const = default;

    void check(const Shape& expected, std::string_view what) const {
        check_same_shape(shape(), expected, what);
        if (first_ == nullptr) {
            throw Error(Error::Kind::usage, fmt::format("the {}'s data is null", what));
        }
    }

    [[nodiscard]] bool repeats_samples() const {
        return std::ranges::any_of(all_axes(), [](ArrayAxis axis) { return axis.length > 1 && axis.stride == 0; });
    }

    [[nodiscard]] bool may_overlap(const Pages& other) const {
        return extent().first < other.extent().second && other.extent().first < extent().second;
    }

    /// The page where it lies, if an `ImageView` can describe it.
    [[nodiscard]] std::optional<ImageView> in_place(int page) const {
        const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(type_));
        const auto steps_by = [](ArrayAxis axis, std::ptrdiff_t bytes) {
            return axis.length == 1 || axis.stride == bytes;
        };
        const std::ptrdiff_t row = std::abs(y_.stride);
        const bool has_rows =
            y_.length == 1 || (std::cmp_greater_equal(row, shape().row_bytes()) && row <= INT_MAX && row % sample == 0);
        const bool fits = steps_by(channel_, sample) && steps_by(x_, sample * channel_.length) && has_rows &&
                          reinterpret_cast<std::uintptr_t>(start_of(page)) % sample == 0;
        return fits ? std::optional(ImageView{start_of(page), shape(), y_.stride}) : std::nullopt;
    }

    [[nodiscard]] Image gather(int page) const {
        Image image(shape());
        for_each_sample(page, image.view(), [](auto* own, auto* packed) { std::memcpy(packed, own, sizeof *packed); });
        return image;
    }

    void scatter(const ImageView& image, int page) const {
        for_each_sample(page, image, [](auto* own, auto* packed) { std::memcpy(own, packed, sizeof *packed); });
    }

private:
    [[nodiscard]] std::vector<ArrayAxis> all_axes() const {
        std::vector<ArrayAxis> axes = stack_;
        axes.insert(axes.end(), {y_, x_, channel_});
        return axes;
    }

    /// The lowest address, and the one past the highest.
    [[nodiscard]] std::pair<std::uintptr_t, std::uintptr_t> extent() const {
        auto lowest = reinterpret_cast<std::uintptr_t>(first_), end = lowest + sample_bytes(type_);
        for (const auto& [length, stride] : all_axes()) {
            (stride < 0 ? lowest : end) += static_cast<std::uintptr_t>(stride) * (length - 1);
        }
        return {lowest, end};
    }

    [[nodiscard]] std::byte* start_of(int page) const {
        std::byte* start = first_;
        for (const auto& [length, stride] : stack_) {
            start += page % length * stride;
            page /= length;
        }
        return start;
    }

    /// Calls `visit` with the address of each sample here, which may be unaligned, and with its place in `image`.
    template <typename Visit>
    void for_each_sample(int page, const ImageView& image, const Visit& visit) const {
        with_sample_type(type_, [&, x = x_, channel = channel_]<typename Sample>(Sample) {
            for (int row = 0; row < y_.length; ++row) {
                for (int index = 0; index < channel.length; ++index) {
                    std::byte* const own = start_of(page) + row * y_.stride + index * channel.stride;
                    Sample* const packed = reinterpret_cast<Sample*>(row_of(image, row)) + index;
                    for (std::ptrdiff_t column = 0; column < x.length; ++column) {
                        visit(own + column * x.stride, packed + column * channel.length);
                    }
                }
            }
        });
    }

    std::byte* first_;
    SampleType type_;
    ArrayAxis y_, x_, channel_;
    /// The axes that count pages, the fastest first.
    std::vector<ArrayAxis> stack_;
    int count_ = 1;
};

/// An input, with a copy of all its pages if writing one page of the output could spoil another that is still to be
/// read.
class ArrayInput {
public:
    ArrayInput(Pages pages, const Pages& output) : pages_(std::move(pages)) {
        const bool is_at_risk = output.count() > 1 && pages_ != output && pages_.may_overlap(output);
        for (int page = 0; is_at_risk && page < pages_.count(); ++page) {
            saved_.push_back(pages_.gather(page));
        }
    }

    /// A page that has to be copied is added to `copies`.
    [[nodiscard]] ConstImageView page(int index, std::vector<Image>& copies) const {
        if (!saved_.empty()) {
            return saved_[index % saved_.size()].view();
        }
        const std::optional<ImageView> view = pages_.in_place(index);
        return view ? *view : copies.emplace_back(pages_.gather(index)).view();
    }

private:
    Pages pages_;
    std::vector<Image> saved_;
};

void add_report(const Report& part, Report& total) {
    total.backend = part.backend;
    total.threads = std::max(total.threads, part.threads);
    for (double Report::*time : {&Report::build_ms, &Report::upload_ms, &Report::kernel_ms, &Report::download_ms}) {
        total.*time += part.*time;
    }
}

}  // namespace

Shape ConstArrayView::page_shape() const {
    return Pages(*this).shape();
}

Report Filter::run_array(const ConstArrayView& input, const ArrayView& output) const {
    return run_with(std::span(&input, 1), output);
}

Report Filter::run_with(std::span<const ConstArrayView> inputs, const ArrayView& output) const {
    const Stopwatch stopwatch;
    const Pages to(output);
    to.check(output_shape(), "output");
    require(!to.repeats_samples(), "the output has a stride of 0");
    std::vector<std::optional<ArrayInput>> from(inputs.size());
    state_->for_each_read(inputs.size(), [&](int input, const std::string& name) {
        Pages pages(inputs[input]);
        pages.check(state_->plan[input].shape, name);
        if (pages.count() != 1 && pages.count() != to.count()) {
            throw Error(Error::Kind::usage,
                        fmt::format("the {} has {} pages, but the output has {}", name, pages.count(), to.count()));
        }
        from[input].emplace(std::move(pages), to);
    });

    const double samples = 1.0 * to.shape().width * to.shape().height * to.shape().channels;
    const bool shares_pages = samples < samples_worth_threads && samples * to.count() >= samples_worth_threads &&
                              backend() != Backend::opencl;
    const int threads = !shares_pages ? 1 : state_->threads > 0 ? state_->threads : usable_processors();
    Report total{.threads = std::min(threads, to.count())};
    std::mutex mutex;
    parallel_for(to.count(), threads, [&](int page) {
        std::vector<Image> copies;
        std::vector<ConstImageView> views;
        views.reserve(from.size());
        for (const std::optional<ArrayInput>& input : from) {
            views.push_back(input ? input->page(page, copies) : ConstImageView{});
        }
        const std::optional<ImageView> in_place = to.in_place(page);
        const ImageView result = in_place ? *in_place : copies.emplace_back(to.shape()).view();
        const Report report = run_with(views, result);
        if (!in_place) {
            to.scatter(result, page);
        }
        const std::scoped_lock lock(mutex);
        add_report(report, total);
    });
    total.total_ms = stopwatch.milliseconds();
    return total;
}

}  // namespace halation
