// Runs a filter on each page or volume of strided arrays. One whose rows are contiguous, with the channels innermost,
// is filtered where it lies. Any other goes through a packed copy.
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

/// Where a runner finds a page, with the memory that it lies in if that is a copy.
struct Page {
    halation_view view;
    std::shared_ptr<char[]> copy = {};  // NOLINT(*-avoid-c-arrays): it is not zeroed.
};

/// A checked array, seen as a list of pages, each of which is a volume if there is an axis z. An array of one page has
/// that page at every index.
class Pages {
public:
    /// Its planes count from `front`.
    explicit Pages(const ConstArrayView& array, int front = 0)
        : first_(static_cast<std::byte*>(const_cast<void*>(array.data))),
          type_(array.type),
          front_(front),
          is_volume_(array.axes.find('z') != std::string::npos) {
        const std::string& names = array.axes;
        require(
            names.find_first_not_of("nzyxc") == std::string::npos && std::ranges::count(names, 'y') == 1 &&
                std::ranges::count(names, 'x') == 1 && std::ranges::count(names, 'c') <= 1 &&
                std::ranges::count(names, 'z') <= 1,
            "an array's axes are y and x, perhaps c for channels and z for a volume, and any number of n for pages");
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
                (names[axis] == 'y' ? y_ : names[axis] == 'x' ? x_ : names[axis] == 'z' ? z_ : channel_) = own;
            }
        }
    }

    [[nodiscard]] Shape shape() const { return {x_.length, y_.length, channel_.length, type_}; }
    [[nodiscard]] std::optional<int> depth() const { return is_volume_ ? std::optional(z_.length) : std::nullopt; }
    [[nodiscard]] Rows planes() const { return {front_, z_.length}; }
    [[nodiscard]] int count() const { return count_; }
    bool operator==(const Pages&) const = default;

    void check(const Step& expected, bool is_volume, bool is_slab, std::string_view what) const {
        check_same_shape(shape(), expected.shape, what);
        if (is_volume != is_volume_) {
            throw Error(
                Error::Kind::usage,
                fmt::format("the {} must have the axis z if, and only if, the filter was planned with a depth", what));
        }
        if (is_slab ? front_ < 0 || front_ > expected.depth - z_.length : z_.length != expected.depth) {
            throw Error(Error::Kind::usage,
                        fmt::format("the {} has {} planes from plane {} on, but the filter was planned for {}", what,
                                    z_.length, front_, expected.depth));
        }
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

    /// The page where it lies, if a kernel can step through it there.
    [[nodiscard]] std::optional<Page> in_place(int page) const {
        const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(type_));
        const auto steps_by = [](ArrayAxis axis, std::ptrdiff_t bytes) {
            return axis.length == 1 || axis.stride == bytes;
        };
        const auto counts_rows = [&](ArrayAxis axis) {
            const std::ptrdiff_t step = std::abs(axis.stride);
            return axis.length == 1 ||
                   (std::cmp_greater_equal(step, shape().row_bytes()) && step <= INT_MAX && step % sample == 0);
        };
        if (!steps_by(channel_, sample) || !steps_by(x_, sample * channel_.length) || !counts_rows(y_) ||
            !counts_rows(z_) || reinterpret_cast<std::uintptr_t>(start_of(page)) % sample != 0) {
            return std::nullopt;
        }
        halation_view view = packed_at(reinterpret_cast<char*>(start_of(page)));
        view.stride[halation_y] = y_.length > 1 ? y_.stride : view.stride[halation_y];
        view.stride[halation_z] = z_.length > 1 ? z_.stride : view.stride[halation_y];
        return Page{view};
    }

    /// Its samples start out undefined.
    [[nodiscard]] Page blank() const {
        Page page{{},
                  std::make_unique_for_overwrite<char[]>(bytes_of(shape()) * z_.length)};  // NOLINT(*-avoid-c-arrays)
        page.view = packed_at(page.copy.get());
        return page;
    }

    [[nodiscard]] Page gather(int page) const {
        Page copy = blank();
        for_each_sample(page, copy, [](auto* own, auto* packed) { std::memcpy(packed, own, sizeof *packed); });
        return copy;
    }

    void scatter(const Page& copy, int page) const {
        for_each_sample(page, copy, [](auto* own, auto* packed) { std::memcpy(own, packed, sizeof *packed); });
    }

private:
    [[nodiscard]] std::vector<ArrayAxis> all_axes() const {
        std::vector<ArrayAxis> axes = stack_;
        axes.insert(axes.end(), {z_, y_, x_, channel_});
        return axes;
    }

    [[nodiscard]] halation_view packed_at(char* data) const {
        const auto row = static_cast<std::ptrdiff_t>(shape().row_bytes());
        return {
            data, 0, {row / x_.length, row, row * y_.length}, {{{0, x_.length}, {0, y_.length}, {front_, z_.length}}}};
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

    /// Calls `visit` with the address of each sample here, which may be unaligned, and with its place in `copy`.
    template <typename Visit>
    void for_each_sample(int page, const Page& copy, const Visit& visit) const {
        with_sample_type(type_, [&, x = x_, channel = channel_]<typename Sample>(Sample) {
            for (std::ptrdiff_t row = 0; row < std::ptrdiff_t{y_.length} * z_.length; ++row) {
                for (int index = 0; index < channel.length; ++index) {
                    std::byte* const own = start_of(page) + row / y_.length * z_.stride + row % y_.length * y_.stride +
                                           index * channel.stride;
                    Sample* const packed =
                        reinterpret_cast<Sample*>(copy.view.data + row * copy.view.stride[halation_y]) + index;
                    for (std::ptrdiff_t column = 0; column < x.length; ++column) {
                        visit(own + column * x.stride, packed + column * channel.length);
                    }
                }
            }
        });
    }

    std::byte* first_;
    SampleType type_;
    int front_;
    bool is_volume_;
    ArrayAxis z_, y_, x_, channel_;
    /// The axes that count pages, the fastest first.
    std::vector<ArrayAxis> stack_;
    int count_ = 1;
};

/// An input, with a copy of all its pages if writing one page of the output could spoil another that is still to be
/// read.
class ArrayInput {
public:
    ArrayInput(Pages pages, const std::vector<Pages>& outputs)
        : pages_(std::move(pages)),
          overlaps_(std::ranges::any_of(outputs, [&](const Pages& output) { return pages_.may_overlap(output); })) {
        const auto spoils = [&](const Pages& output) {
            return pages_.may_overlap(output) && output.count() > 1 && pages_ != output;
        };
        const bool is_saved = std::ranges::any_of(outputs, spoils);
        for (int page = 0; is_saved && page < pages_.count(); ++page) {
            saved_.push_back(pages_.gather(page));
        }
    }

    [[nodiscard]] Page page(int index) const {
        if (!saved_.empty()) {
            return saved_[index % saved_.size()];
        }
        const std::optional<Page> in_place = overlaps_ ? std::nullopt : pages_.in_place(index);
        return in_place ? *in_place : pages_.gather(index);
    }

private:
    Pages pages_;
    bool overlaps_;
    std::vector<Page> saved_;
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
    const Shape shape = Pages(*this).shape();
    check_shape(shape);
    return shape;
}

std::optional<int> ConstArrayView::depth() const {
    return Pages(*this).depth();
}

Report Filter::run_array(const ConstArrayView& input, const ArrayView& output) const {
    return run_with(std::span(&input, 1), output);
}

Report Filter::run_with(std::span<const ConstArrayView> inputs, const ArrayView& output) const {
    return state_->run_arrays(inputs, std::span(&output, 1), {});
}

Report Filter::run_all(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs) const {
    return state_->run_arrays(inputs, outputs, {});
}

Report Filter::run_all(std::span<const ConstImageView> inputs, std::span<const ImageView> outputs) const {
    const auto as_array = [](const ConstImageView& image) {
        const auto& [width, height, channels, type] = image.shape;
        check_shape(image.shape);
        const auto sample = static_cast<std::ptrdiff_t>(sample_bytes(type));
        return ArrayView{const_cast<void*>(image.data),
                         type,
                         "yxc",
                         {height, width, channels},
                         {stride_of(image), channels * sample, sample}};
    };
    std::vector<ConstArrayView> from(inputs.size());
    state_->for_each_read(inputs.size(), [&](int input, const std::string& name) {
        check_view(inputs[input], state_->plan[input].shape, name);
        from[input] = as_array(inputs[input]);
    });
    std::vector<ArrayView> to;
    for (const ImageView& output : outputs) {
        check_view(output, output.shape, "output");
        to.push_back(as_array(output));
    }
    return run_all(from, to);
}

Report Filter::run_slab(const ConstArrayView& input, int input_front, const ArrayView& output, int output_front) const {
    return state_->run_arrays(std::span(&input, 1), std::span(&output, 1), std::pair(input_front, output_front));
}

Report Filter::State::run_arrays(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs,
                                 std::optional<std::pair<int, int>> fronts) const {
    const Stopwatch stopwatch;
    const auto [input_front, output_front] = fronts.value_or(std::pair(0, 0));
    const std::vector<int> made = plan.outputs();
    if (outputs.size() != made.size()) {
        throw Error(Error::Kind::usage, fmt::format("this filter has {} outputs, not {}; give them to run_all",
                                                    made.size(), outputs.size()));
    }
    std::vector<Pages> all;
    for (const ArrayView& output : outputs) {
        const Step& step = plan[made[all.size()]];
        const Pages& own = all.emplace_back(output, output_front);
        own.check(step, meaning.depth.has_value(), fronts.has_value(), "output");
        require(!own.repeats_samples(), "the output has a stride of 0");
        require(own.count() == all.front().count(), "the outputs must have as many pages each");
    }
    const Pages& to = all.front();
    std::vector<std::optional<ArrayInput>> from(plan.input_count());
    for_each_read(inputs.size(), [&, front = input_front](int input, const std::string& name) {
        Pages pages(inputs[input], front);
        pages.check(plan[input], meaning.depth.has_value(), fronts.has_value(), name);
        require(!fronts || hull(pages.planes(), plan.planes_needed(to.planes())[input]) == pages.planes(),
                "the input lacks planes that the slab is made from; ask input_planes()");
        if (pages.count() != 1 && pages.count() != to.count()) {
            throw Error(Error::Kind::usage,
                        fmt::format("the {} has {} pages, but the output has {}", name, pages.count(), to.count()));
        }
        from[input].emplace(std::move(pages), all);
    });

    const double samples = 1.0 * to.shape().width * to.shape().height * to.shape().channels * to.planes().count;
    const bool shares_pages =
        samples < samples_worth_threads && samples * to.count() >= samples_worth_threads && backend != Backend::opencl;
    const int workers = !shares_pages ? 1 : threads > 0 ? threads : usable_processors();
    Report total{.threads = std::min(workers, to.count())};
    std::mutex mutex;
    parallel_for(to.count(), workers, [&](int page) {
        std::vector<Page> pages;
        std::vector<halation_view> views;
        views.reserve(from.size());
        for (const std::optional<ArrayInput>& input : from) {
            views.push_back(input ? pages.emplace_back(input->page(page)).view : halation_view{});
        }
        std::vector<Page> results;
        std::vector<halation_view> result_views;
        for (const Pages& output : all) {
            const std::optional<Page> in_place = output.in_place(page);
            result_views.push_back(results.emplace_back(in_place ? *in_place : output.blank()).view);
        }
        const Report report = runner->run(views, result_views);
        for (std::size_t index = 0; index < all.size(); ++index) {
            results[index].copy ? all[index].scatter(results[index], page) : void();
        }
        const std::scoped_lock lock(mutex);
        add_report(report, total);
    });
    total.total_ms = stopwatch.milliseconds();
    return total;
}

}  // namespace halation
