#include <fmt/format.h>

#include "filters/list.h"
#include "plan/channels.h"
#include "plan/totals.h"

namespace halation {
namespace {

class HistogramFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"histogram",
                "Count the samples of each channel, as an image of one row",
                "  halation histogram in.png - --bins 256 --format csv",
                {{"--bins", "N", "The number of counts"},
                 {"--range", "LO,HI", "What the bins divide evenly (default: bin k holds what rounds to k)"}}};
    }

    explicit HistogramFilter(const Flags& flags) : bins_(flags.integer("--bins").value_or(0)) {
        constexpr int most_bins = 1 << 16;
        require(flags.has("--bins"), "histogram needs --bins N, such as 256");
        require(bins_ >= 1 && bins_ <= most_bins,
                fmt::format("--bins goes from 1 to the limit of {}, not {}", most_bins, bins_));
        if (flags.has("--range")) {
            const std::string complaint = "--range takes two numbers, the lower first, such as 0,1";
            range_ = flags.adjustables("--range");
            require(range_.size() == 2, complaint);
            flags.require_order(range_[0], range_[1], true, complaint);
        }
    }

    [[nodiscard]] Traits traits() const override { return {.result = Result::counts}; }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        require(!flags.linear, "histogram counts samples as they are, so it takes no --linear");
        const int colours = colours_of(input, flags);
        int bins = counted_samples(plan, input, colours, goal.real).value;
        if (plan.type(bins) != SampleType::u8 || !range_.empty() || bins_ < 256) {
            // NaN passes through as the second argument, and is not counted.
            const Term own = sample(bins);
            const Term bin = range_.empty() ? floor(own) + (own - floor(own) >= 0.5)
                                            : floor((own - parameter("low", range_[0])) * parameter("bins", bins_) /
                                                    parameter("span", range_[1] - range_[0]));
            bins = plan.each_sample(min(parameter("last_bin", bins_ - 1), max(0, bin)),
                                    exact_real(plan.type(bins), goal.real), "find the bins");
        }
        const int counts = add_histogram(plan, bins, bins_);
        return {.value = plan.convert(counts, goal.rounds() ? SampleType::f64 : goal.real),
                .white = input.white,
                .ranges = std::vector<ChannelRange>(colours, {input.white}),
                .placement = nowhere};
    }

    [[nodiscard]] std::vector<std::string> results_of_a_colour() const override { return {"the count"}; }

private:
    int bins_;
    /// Empty, or its two ends.
    std::vector<Adjustable> range_;
};

}  // namespace

FilterKind histogram_filter() {
    return filter_kind<HistogramFilter>();
}

}  // namespace halation
