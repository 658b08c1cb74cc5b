// Grey morphology with a flat footprint. As in SciPy, dilation mirrors the footprint, so that opening never brightens
// and closing never darkens.

#include "core/limits.h"
#include "filters/list.h"
#include "filters/ranking.h"

namespace halation {
namespace {

struct Morphology {
    const char* name;
    const char* summary;
    const char* examples;
    bool starts_with_dilation;
    bool has_two_passes;
};

constexpr Morphology erosion{"erode", "Minimum filter (grey erosion)",
                             "  halation erode in.png out.png --size 3\n  halation erode in.png out.png --radius 5",
                             false, false};
constexpr Morphology dilation{"dilate", "Maximum filter (grey dilation)",
                              "  halation dilate in.png out.png --size 15x1\n"
                              "  halation dilate in.png out.png --footprint '0,1,0;1,1,1;0,1,0'",
                              true, false};
constexpr Morphology opening{"open", "Erode, then dilate: removes small bright things",
                             "  halation open in.tif background.tif --radius 25", false, true};
constexpr Morphology closing{"close", "Dilate, then erode: removes small dark things",
                             "  halation close in.png out.png --size 5", true, true};

template <const Morphology& Which>
class MorphologyFilter final : public RankingOperation {
public:
    static StageSyntax syntax() { return {Which.name, Which.summary, Which.examples, footprint_flags()}; }

    explicit MorphologyFilter(const Flags& flags) : RankingOperation(flags, Which.name, max_kernel_side, passes()) {}

private:
    static std::vector<Pass> passes() {
        std::vector<Pass> passes = {{.ranking = {.percentile = 0}},
                                    {.ranking = {.percentile = 100}, .mirrors_footprint = true}};
        if (Which.starts_with_dilation) {
            std::swap(passes.front(), passes.back());
        }
        passes.resize(Which.has_two_passes ? 2 : 1);
        return passes;
    }
};

}  // namespace

FilterKind erode_filter() {
    return filter_kind<MorphologyFilter<erosion>>();
}

FilterKind dilate_filter() {
    return filter_kind<MorphologyFilter<dilation>>();
}

FilterKind open_filter() {
    return filter_kind<MorphologyFilter<opening>>();
}

FilterKind close_filter() {
    return filter_kind<MorphologyFilter<closing>>();
}

}  // namespace halation
