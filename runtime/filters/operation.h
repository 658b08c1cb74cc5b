#pragma once

#include <concepts>
#include <memory>
#include <optional>

#include "filters/flags.h"
#include "plan/linear_stage.h"

/// What every filter provides. A filter is one class in one file of this folder, and a line in `list.h`.
namespace halation {

/// What a stage's samples are. The last stage that does not keep them decides the chain's default type and view.
enum class Result {
    kept,    ///< Whatever its input's were.
    slopes,  ///< Signed floats.
    mask,    ///< u8.
    counts,  ///< i32, none of which is missing.
    sums,    ///< Floats.
};

struct Traits {
    Result result = Result::kept;
    /// By how much it can magnify an error in its input. Infinite if it decides on its samples.
    double gain = HUGE_VAL;
    /// It is linear and treats channels alike, so luma may as well be taken before it.
    bool commutes_with_luma = false;
    /// The first thing that it does with colour is to take its luma.
    bool takes_luma = false;
    /// Whether about half of its results are negative, and the default view would lose them. Unset if it keeps that.
    std::optional<bool> is_signed = {};
    /// Its results are samples of its input, so the next stage counts as reading that type.
    bool keeps_type = false;
    /// It only moves samples, so they may be a palette's indices.
    bool moves_samples = false;
    /// A flat image does not keep its level, so what described the input's numbers does not describe the result's.
    /// That goes without saying where the result is not `kept`.
    bool changes_units = false;
    bool takes_volumes = false;
    /// Its window follows a sigma that varies, and the plan has the largest.
    bool has_tuned_window = false;
    /// A channel of its result depends on others of its input, or lies elsewhere. `takes_luma` says that too.
    bool mixes_channels = false;
    /// Its sigma, amount and threshold may come as images.
    bool takes_given_numbers = false;
};

/// A filter with its settings, which its constructor has checked.
class Operation {
public:
    Operation() = default;
    Operation(const Operation&) = delete;
    Operation& operator=(const Operation&) = delete;
    virtual ~Operation() = default;

    [[nodiscard]] virtual Traits traits() const = 0;
    /// Adds its steps. The result may be of any type, and is converted later if need be.
    [[nodiscard]] virtual Signal plan(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                      const Goal& goal) const = 0;
    /// The same for floats in which NaN stands for a missing sample, as `plan/gaps.h` has them. By default a filter
    /// with a `kernel` is taken for just that, and any other carries NaN to the results that it reaches.
    [[nodiscard]] virtual Signal plan_with_gaps(PlanBuilder& plan, const Signal& input, const CommonFlags& flags,
                                                const Goal& goal) const;
    /// Adds the steps that make the gradient of `input` from that of its result, for plain floats without alpha.
    /// Nothing if it has no gradient. By default a filter with a `kernel` is taken for just that.
    [[nodiscard]] virtual std::optional<int> plan_backward(PlanBuilder& plan, const Signal& input,
                                                           const CommonFlags& flags, int gradient) const;
    /// Its kernel as it lies on the image, for `--verbose`.
    [[nodiscard]] virtual std::optional<LinearFilter> kernel(bool /*input_is_u8*/, bool /*is_volume*/) const {
        return std::nullopt;
    }
    /// What it makes of each colour, in words, unless that is the colour again.
    [[nodiscard]] virtual std::vector<std::string> results_of_a_colour() const { return {}; }
    /// A likely mistake in its settings that is not an error, or "".
    [[nodiscard]] virtual std::string hint(bool /*saturates*/) const { return ""; }
};

/// Adds an operation's steps, and passes on what the samples mean.
[[nodiscard]] Signal plan_stage(PlanBuilder& plan, const Operation& operation, Signal input, CommonFlags flags,
                                Goal goal);

struct FilterKind {
    StageSyntax syntax;
    std::shared_ptr<const Operation> (*from_flags)(const Flags&);
};

template <typename Class>
concept CompleteFilter =
    std::derived_from<Class, Operation> && std::constructible_from<Class, const Flags&> && requires {
    { Class::syntax() } -> std::same_as<StageSyntax>;
};

template <CompleteFilter Class>
FilterKind filter_kind() {
    return {Class::syntax(),
            [](const Flags& flags) -> std::shared_ptr<const Operation> { return std::make_shared<Class>(flags); }};
}

}  // namespace halation
