// Runs a filter on each page or volume of strided arrays. One whose rows are contiguous, with the channels innermost,
// is filtered where it lies. Any other goes through a packed copy.
#include <mutex>

#include "api/pages.h"
#include "core/backends.h"
#include "core/limits.h"
#include "core/stopwatch.h"
#include "core/threads.h"

namespace halation {
namespace {

/// A filter shares a larger page among its threads by itself, and a stack with fewer samples is not worth a thread.
constexpr double samples_worth_threads = 1 << 17;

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

ArraysOfRun::ArraysOfRun(const Filter::State& filter, std::span<const ConstArrayView> given_inputs,
                         std::span<const ArrayView> given_outputs, std::optional<std::pair<int, int>> fronts)
    : inputs(filter.plan.input_count()) {
    const Plan& plan = filter.plan;
    const bool is_volume = filter.meaning.depth.has_value();
    const std::vector<int> made = plan.outputs();
    if (given_outputs.size() != made.size()) {
        throw Error(Error::Kind::usage, fmt::format("this filter has {} outputs, not {}; give them to run_all",
                                                    made.size(), given_outputs.size()));
    }
    for (const ArrayView& output : given_outputs) {
        const Step& step = plan[made[outputs.size()]];
        const Pages& own = outputs.emplace_back(output, fronts ? fronts->second : 0);
        own.check(step, is_volume, fronts.has_value(), "output");
        require(!own.repeats_samples(), "the output has a stride of 0");
        require(own.count() == outputs.front().count(), "the outputs must have as many pages each");
    }
    const Pages& to = outputs.front();
    filter.for_each_read(given_inputs.size(), [&](int input, const std::string& name) {
        const Pages& pages = inputs[input].emplace(given_inputs[input], fronts ? fronts->first : 0);
        pages.check(plan[input], is_volume, fronts.has_value(), name);
        require(!fronts || hull(pages.planes(), plan.planes_needed(to.planes())[input]) == pages.planes(),
                "the input lacks planes that the slab is made from; ask input_planes()");
        if (pages.count() != 1 && pages.count() != to.count()) {
            throw Error(Error::Kind::usage,
                        fmt::format("the {} has {} pages, but the output has {}", name, pages.count(), to.count()));
        }
    });
}

Report Filter::State::run_arrays(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs,
                                 std::optional<std::pair<int, int>> fronts) const {
    const Stopwatch stopwatch;
    const ArraysOfRun arrays(*this, inputs, outputs, fronts);
    const std::vector<Pages>& all = arrays.outputs;
    const Pages& to = all.front();
    std::vector<std::optional<ArrayInput>> from;
    for (const std::optional<Pages>& input : arrays.inputs) {
        from.push_back(input ? std::optional(ArrayInput(*input, all)) : std::nullopt);
    }

    const double samples = 1.0 * to.shape().width * to.shape().height * to.shape().channels * to.planes().count;
    const bool shares_pages =
        samples < samples_worth_threads && samples * to.count() >= samples_worth_threads && !is_gpu(backend);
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
