#include "filters/list.h"
#include "filters/ranking.h"

namespace halation {
namespace {

constexpr int longest_rank_side = 255;

class MedianFilter final : public RankingOperation {
public:
    static StageSyntax syntax() {
        std::vector<FlagSyntax> flags = footprint_flags();
        flags.insert(flags.end(), {{"--percentile", "P", "From 0, the minimum, to 100 (default 50)"},
                                   {"--rank", "N", "The index into the sorted samples, from 0"}});
        return {"median", "Median, or any percentile, of a window",
                "  halation median in.png out.png --size 5\n"
                "  halation median in.tif background.tif --radius 50 --percentile 10",
                flags};
    }

    explicit MedianFilter(const Flags& flags)
        : RankingOperation(flags, "median", longest_rank_side, {pass_of(flags)}) {}

private:
    static Pass pass_of(const Flags& flags) {
        flags.exclude("--percentile", "--rank");
        const Ranking ranking{.rank = flags.integer("--rank"), .percentile = flags.number("--percentile").value_or(50)};
        require(ranking.percentile >= 0 && ranking.percentile <= 100,
                fmt::format("--percentile must be from 0 to 100, not {}", ranking.percentile));
        return {ranking};
    }
};

}  // namespace

FilterKind median_filter() {
    return filter_kind<MedianFilter>();
}

}  // namespace halation
