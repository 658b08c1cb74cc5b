#include "parts/prefetcher.h"

#include "lowering/lowering.h"

namespace halation::generators {

bool Prefetcher::is_worthwhile() const {
    const Plan& plan = segment_.plan();
    const std::vector<Operand> operands = segment_.operands();
    const Step& last = plan[segment_.last()];
    return !machine_.is_gpu() && !operands.empty() && !last.is<Interpreted>() && operands.front().x.slides() &&
           operands.front().y.slides() && plan[operands.front().value].shape.channels == last.shape.channels;
}

bool Prefetcher::starts_narrow_tiles() const {
    const Plan& plan = segment_.plan();
    return binding_.is_generated() && is_worthwhile() && plan[segment_.inputs().front()].is<Input>() &&
           std::ranges::all_of(segment_.steps(), &Step::is_pointwise) &&
           std::ranges::any_of(plan.steps, &Step::is<Polyphase>);
}

Expr Prefetcher::fetching_input(const Expr& value, const Expr& column, const Expr& row) const {
    const ImageParam& input = inputs_.front().buffer;
    const auto held = [&](const Expr& at, int axis) {
        return unsafe_promise_clamped(at, input.dim(axis).min(), input.dim(axis).max());
    };
    return prefetching(value, input(held(column, 0), held(row, 1)));
}

Expr Prefetcher::as_output(const Expr& result, const Expr& row, bool is_along_row) const {
    const Expr value = starts_narrow_tiles() ? fetching_input(result, machine_.x, row + prefetched_rows) : result;
    const int channels = segment_.steps().back().shape.channels;
    if (ahead_bytes_ == 0 || ahead_bytes_ % channels != 0) {
        return is_worthwhile() ? prefetching_output(value, is_along_row) : value;
    }
    const auto argument = [&](std::string_view name) { return Expr(binding_.scalar(std::string(name), Int(64))); };
    return prefetching_output(value, argument(ahead_name) + i64(machine_.y) * argument(ahead_stride_name),
                              machine_.x * (ahead_bytes_ / channels));
}

}  // namespace halation::generators
