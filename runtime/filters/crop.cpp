#include "core/limits.h"
#include "filters/list.h"
#include "plan/transposes.h"

namespace halation {
namespace {

class CropFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"crop",
                "Keep a rectangle",
                "  halation crop in.jpg out.png --area 100,50,640,480",
                {{"--area", "X,Y,W,H", "Its top left pixel, from 0, and its size"}}};
    }

    explicit CropFilter(const Flags& flags) {
        require(flags.has("--area"), "crop needs --area X,Y,W,H");
        const std::vector<int> numbers = flags.integers("--area", "X,Y,W,H");
        area_ = {{numbers[0], numbers[2]}, {numbers[1], numbers[3]}};
        for (const Span& span : {area_.x, area_.y}) {
            require(span.first >= 0 && span.count >= 1,
                    fmt::format("--area {}: X and Y must be 0 or more, and W and H 1 or more", text()));
            require(span.count <= max_image_side - span.first,
                    fmt::format("--area {} is past the limit of {} pixels a side", text(), max_image_side));
        }
    }

    [[nodiscard]] Traits traits() const override {
        return {.gain = 1, .commutes_with_luma = true, .moves_samples = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& /*flags*/,
                              const Goal& /*goal*/) const override {
        const Shape whole = plan.shape(input.value);
        if (!plan.is_nominal() && (area_.x.end() > whole.width || area_.y.end() > whole.height)) {
            throw Error(Error::Kind::data, fmt::format("--area {} passes the edge of an image of {}x{}; pad it first",
                                                       text(), whole.width, whole.height));
        }
        Signal output = input;
        output.value = plan.add({Pad{{}, true},
                                 {{input.value, {area_.x.first}, {area_.y.first}}},
                                 {area_.x.count, area_.y.count, whole.channels, whole.type},
                                 "crop"});
        output.move_by(area_.x.first, area_.y.first);
        return output;
    }

    [[nodiscard]] std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& /*flags*/,
                                                   int gradient) const override {
        return add_folded(plan, gradient, {area_.x.first, area_.y.first}, Border::crop, input.value);
    }

private:
    [[nodiscard]] std::string text() const {
        return fmt::format("{},{},{},{}", area_.x.first, area_.y.first, area_.x.count, area_.y.count);
    }

    Region area_;
};

}  // namespace

FilterKind crop_filter() {
    return filter_kind<CropFilter>();
}

}  // namespace halation
