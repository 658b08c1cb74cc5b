#include "core/limits.h"
#include "filters/list.h"
#include "plan/channels.h"
#include "plan/transposes.h"

namespace halation {
namespace {

class PadFilter final : public Operation {
public:
    static StageSyntax syntax() {
        return {"pad",
                "Add a border",
                "  halation pad in.png out.png --by 20 --border-value 255\n"
                "  halation pad tile.png out.png --by 0,0,256,256 --border wrap",
                {{"--by", "N|L,T,R,B", "The pixels to add on every side, or left, top, right and bottom"}}};
    }

    explicit PadFilter(const Flags& flags) {
        require(flags.has("--by"), "pad needs --by N or --by L,T,R,B");
        const std::vector<int> sides = flags.text("--by").find(',') == std::string::npos
                                           ? std::vector(4, parse_integer("--by", flags.text("--by")))
                                           : flags.integers("--by", "L,T,R,B");
        for (const int side : sides) {
            check_not_negative("--by", side);
            require(side < max_image_side, fmt::format("--by {} is past the limit of {} a side", side, max_image_side));
        }
        window_ = {sides[0] + 1 + sides[2], sides[1] + 1 + sides[3], -sides[0], -sides[1]};
    }

    [[nodiscard]] Traits traits() const override {
        return {.gain = 1, .commutes_with_luma = true, .moves_samples = true};
    }

    [[nodiscard]] Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                              const Goal& goal) const override {
        require(flags.border != Border::crop, "pad has nothing to add with --border crop; choose another border");
        Window window = flags.bordered(window_);
        const SampleType type = plan.type(input.value);
        Signal output = input;
        output.admit(window.border_value);
        output.move_by(window.left, window.top);
        output.value = plan.pad(
            holds(type, window.border_value) ? input.value : plan.convert(input.value, exact_real(type, goal.real)),
            window);
        return output;
    }

    [[nodiscard]] std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                                   int gradient) const override {
        return add_folded(plan, gradient, {window_.left, window_.top}, flags.border, input.value);
    }

private:
    /// The pixels that would have the input's as their neighbours.
    Window window_;
};

}  // namespace

FilterKind pad_filter() {
    return filter_kind<PadFilter>();
}

}  // namespace halation
