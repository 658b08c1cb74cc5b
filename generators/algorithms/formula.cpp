// Pointwise steps and formulas. Each becomes one expression, which is folded into the loads or the stores of the
// windowed step beside it. A formula that addresses channels picks its result by x; once its host has unrolled the
// loop over a pixel's samples, that choice is gone, and the channels share what they have in common. That
// takes pixels apart and puts them together again, which a formula that treats the colours of RGBA alike can spare.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"
#include "parts/quotients.h"
#include "steps/spreading.h"

namespace halation::generators {
namespace {

/// Whether node `other` does with `channel` what node `first` does with channel 0. Both may read alpha.
bool is_alike(const Formula& formula, int first, int other, int channel) {
    if (first < 0 || other < 0) {
        return first == other;
    }
    const Node &a = formula.nodes[first], &b = formula.nodes[other];
    if (a.op == Op::read) {
        const Read wanted{a.read.operand, a.read.dx, a.read.dy, a.read.channel == 0 ? channel : a.read.channel};
        return b.op == Op::read && b.read == wanted && (a.read.channel == 0 || a.read.channel == rgba - 1);
    }
    const bool is_leaf = a.arguments.front() < 0;
    return is_leaf ? first == other
                   : a.op == b.op && std::ranges::equal(a.arguments, b.arguments, [&](int one, int another) {
                         return is_alike(formula, one, another, channel);
                     });
}

class FormulaWriter {
public:
    FormulaWriter(const Site& site, const Formula& formula, std::vector<Func> operands)
        : site_(site), formula_(formula), operands_(std::move(operands)) {
        // A literal that is an argument has no known bound. Prebuilt kernels give the same bits on every backend.
        Formula known = formula;
        for (std::size_t index = 0; index < known.nodes.size(); ++index) {
            Node& node = known.nodes[index];
            node.op = node.op == Op::literal && !site.binding.is_constant(&formula.nodes[index].value) ? Op::parameter
                                                                                                       : node.op;
        }
        const auto sums =
            site.binding.is_generated() && !site.is_gpu() ? quotient_sums_in(known) : std::map<int, std::vector<int>>();
        for (const Node& node : formula.nodes) {
            const auto sum = sums.find(static_cast<int>(values_.size()));
            values_.push_back(sum == sums.end() ? value_of(node)
                                                : joined_sum(site, quotients_of(sum->second), value_of(node)));
        }
    }

    [[nodiscard]] Expr result() const {
        std::vector<Expr> results;
        results.reserve(formula_.results.size());
        for (const int node : formula_.results) {
            results.push_back(real(node));
        }
        if (takes_whole_pixels()) {
            return site_.is_gpu() ? select(site_.x % rgba == rgba - 1, results.back(), results.front())
                                  : with_alpha(results.front(), results.back());
        }
        return results.size() == 1 ? results.front() : mux(site_.x % channels(), results);
    }

private:
    [[nodiscard]] int channels() const { return site_.step.shape.channels; }
    [[nodiscard]] bool takes_whole_pixels() const {
        return site_.has_pixels_in_vectors && formula_.results.size() == rgba;
    }
    /// A GPU is faster in floats.
    [[nodiscard]] Type type_of(const Node& node) const {
        return node.is_short && !site_.is_gpu() ? Int(16) : site_.type();
    }
    [[nodiscard]] Expr real(int node) const { return node < 0 ? Expr() : cast(site_.type(), values_[node]); }
    [[nodiscard]] Expr truth(int node) const {
        const Expr& value = values_[node];
        return value.type().is_bool()    ? value
               : value.type().is_float() ? !ieee::equal(value, Internal::make_zero(value.type()))
                                         : value != 0;
    }

    /// In a generated kernel, either side may be the only reader of earlier steps.
    [[nodiscard]] Expr chosen(const Expr& condition, const Expr& if_true, const Expr& if_false) const {
        return site_.binding.is_generated() ? opaque_select(condition, if_true, if_false)
                                            : select(condition, if_true, if_false);
    }

    [[nodiscard]] std::vector<Quotient> quotients_of(const std::vector<int>& divisions) const {
        std::vector<Quotient> quotients;
        std::ranges::transform(divisions, std::back_inserter(quotients), [&](int node) {
            const Node& own = formula_.nodes[node];
            return own.op == Op::divide ? Quotient{real(own.arguments[0]), real(own.arguments[1])}
                                        : Quotient{real(node), {}};
        });
        return quotients;
    }

    [[nodiscard]] Expr sample_of(const Read& read) const {
        const Func& samples = operands_[read.operand];
        const Expr stride = site_.sources[read.operand].channels;
        if (site_.step.operands[read.operand].y.is_whole) {
            return samples(read.channel == Read::own_channel ? site_.x % channels() : read.channel, 0);
        }
        const auto offset = [&](const int& member, const Expr& side) {
            const Expr cell = site_.integer(member);
            return Internal::is_const(cell) ? cell : unsafe_promise_clamped(cell, 0, side - 1);
        };
        const Expr dx = offset(read.dx, site_.sources[read.operand].window_width);
        const Expr dy = offset(read.dy, site_.sources[read.operand].window_height);
        if (takes_whole_pixels()) {
            const auto at = [&](const Expr& x) { return cast(site_.type(), samples(x + dx * stride, site_.y + dy)); };
            return read.channel != rgba - 1 ? at(site_.x)
                   : site_.is_gpu()         ? at(site_.x / rgba * rgba + rgba - 1)
                                            : alpha_of(at(site_.x));
        }
        return samples(read.channel == Read::own_channel ? site_.x + dx * stride
                                                         : (site_.x / channels() + dx) * stride + read.channel,
                       site_.y + dy);
    }

    [[nodiscard]] Expr value_of(const Node& node) {
        const Type type = type_of(node);
        const auto [a, b, c] = node.arguments;
        switch (node.op) {
            case Op::literal:
            case Op::parameter:
                return site_.number(node.value, type);
            case Op::read:
                return cast(type, sample_of(node.read));
            case Op::x:
                return cast(type, site_.x / channels() + site_.first_column());
            case Op::channel:
                return cast(type, site_.x % channels());
            case Op::y:
                return cast(type, site_.y);
            case Op::select:
                return type.is_int() ? chosen(truth(a), values_[b], values_[c]) : chosen(truth(a), real(b), real(c));
            case Op::both:
            case Op::either:
                return operation(site_, node.op, truth(a), truth(b), {});
            default:
                break;
        }
        if (node.op == Op::equal && values_[a].type().is_bool() && values_[b].type().is_bool()) {
            return values_[a] == values_[b];
        }
        // Whole numbers are exact in any order.
        if (node.is_short) {
            return node.op == Op::add        ? values_[a] + values_[b]
                   : node.op == Op::subtract ? values_[a] - values_[b]
                                             : values_[a] * values_[b];
        }
        if (node.op == Op::add && site_.may_fuse_products) {
            return sum_of_terms(node);
        }
        // A compiled library has no say in how its source is built.
        if (site_.is_gpu() && site_.binding.is_generated() && site_.type() == Float(32) &&
            (node.op == Op::divide || node.op == Op::sqrt)) {
            return node.op == Op::divide ? exact_quotient(real(a), real(b)) : exact_root(real(a));
        }
        return operation(site_, node.op, real(a), real(b), real(c));
    }

    /// Whether an addition may take a node's factors, and spare the product its rounding. A constant factor is left
    /// out: weights of either sign must cancel on a flat image.
    [[nodiscard]] bool is_fusable(int index) const {
        const Node& node = formula_.nodes[index];
        const auto is_number = [&](int each) {
            return formula_.nodes[each].op == Op::literal || formula_.nodes[each].op == Op::parameter;
        };
        const auto varies = [&](int factor) {
            const Node& own = formula_.nodes[factor];
            return !is_number(factor) &&
                   !(own.op == Op::multiply && (is_number(own.arguments[0]) || is_number(own.arguments[1])));
        };
        return node.op == Op::multiply && !node.is_short && varies(node.arguments[0]) && varies(node.arguments[1]);
    }

    [[nodiscard]] Expr sum_of_terms(const Node& node) {
        auto [sum, term, unused] = node.arguments;
        if (!is_fusable(term)) {
            std::swap(sum, term);
        }
        if (!is_fusable(term) || fused_.contains(sum)) {
            return ieee::add(real(sum), real(term));
        }
        fused_.insert(static_cast<int>(values_.size()));
        const std::array<int, 3>& factors = formula_.nodes[term].arguments;
        return ieee::add_product(site_, real(sum), real(factors[0]), real(factors[1]));
    }

    const Site& site_;
    const Formula& formula_;
    std::vector<Func> operands_;
    std::vector<Expr> values_;
    /// The sums that have taken a product in.
    std::set<int> fused_;
};

/// A window in 16 bits has so little arithmetic that its loads count. Four rows are made before any is stored, and so
/// share them.
StepFuncs in_shared_rows(const Site& site, const Func& formula) {
    Func whole = named(site, "whole_numbers", i16(formula(site.x, site.y)));
    return {named(site, "widened", cast(site.type(), whole(site.x, site.y))),
            {.block_samples = 32, .block_rows = 4, .cases = with_usual_channels(site.source())},
            [=](const Loops& loops) mutable {
                whole.compute_at(loops.block).vectorize(loops.x).unroll(loops.y);
                whole.bound_extent(loops.x, loops.block_samples).bound_extent(loops.y, loops.block_rows);
            }};
}

}  // namespace

bool treats_colours_alike(const Plan& plan, const Step& step) {
    const auto& formula = std::get<Formula>(step.kind);
    const std::vector<int>& results = formula.results;
    const auto is_rgba = [&](const Operand& operand) { return plan[operand.value].shape.channels == rgba; };
    // Halide takes a vector apart by channels for the column `x / 4`, so that a pixel's lanes are no neighbours.
    const bool reads_column = std::ranges::count(formula.nodes, Op::x, &Node::op) > 0;
    // The last test says that the result's alpha comes from alpha alone.
    return results.size() == rgba && !reads_column && std::ranges::all_of(step.operands, is_rgba) &&
           is_alike(formula, results[0], results[1], 1) && is_alike(formula, results[0], results[2], 2) &&
           is_alike(formula, results[3], results[3], 1);
}

StepFuncs define(const Site& site, const Formula& step) {
    std::vector<Func> operands;
    std::vector<std::size_t> windows;
    for (std::size_t index = 0; index < site.sources.size(); ++index) {
        const OperandFunc& source = site.sources[index];
        const Operand& operand = site.step.operands[index];
        // Local memory has a fixed size, so a GPU reads a window whose size is an argument from global memory.
        const bool has_room =
            !site.is_gpu() || (Internal::is_const(source.window_width) && Internal::is_const(source.window_height) &&
                               !spread_channel(site.step, operand) && !only_shifts(site.step, operand));
        const bool is_window = !operand.is_pointwise() && !operand.y.is_whole && has_room;
        operands.push_back(is_window ? staged_as(site, source, site.is_gpu() ? site.type() : source.samples.type())
                                     : source.samples);
        if (is_window) {
            windows.push_back(index);
        }
    }
    const Func result = named(site, "formula", FormulaWriter(site, step, operands).result());
    if (windows.empty()) {
        // A curve is a long chain of operations, which only several vectors side by side keep the processor busy with.
        const auto is_curve = [](const Node& node) { return node.op == Op::decode_srgb || node.op == Op::encode_srgb; };
        return {result, {.block_samples = std::ranges::any_of(step.nodes, is_curve) ? least_call_samples / 4 : 0}};
    }
    const auto is_in_floats = [](const Node& node) { return !node.is_short && node.op != Op::widen; };
    if (!site.is_gpu() && step.treats_channels_alike && std::ranges::none_of(step.nodes, is_in_floats)) {
        return in_shared_rows(site, result);
    }
    // Two vectors hide each other's latency.
    return {result,
            {.block_samples = 2 * site.lanes(site.type())},
            [operands, windows, sources = site.sources](const Loops& loops) {
                for (const std::size_t index : windows) {
                    loops.stage(operands[index], sources[index], index);
                }
            }};
}

StepFuncs define(const Site& site, const Convert& /*step*/) {
    const Expr sample = site.source().samples(site.x, site.y);
    // LLVM drops the way to floats and back.
    const bool is_whole = site.source().is_short && site.type() == Int(16);
    return {named(site, "converted", is_whole ? i16(sample) : converted(site, sample, site.type()))};
}

StepFuncs define(const Site& site, const Pad& /*step*/) {
    return {named(site, "padded", site.source().samples(site.x, site.y))};
}

/// Halide's first lesson. One work-item a group is slow, but keeps x and y whole in the kernel, which is here to be
/// read.
StepFuncs define(const Site& site, const PlainRamp& /*step*/) {
    return {named(site, "ramp", site.is_gpu() ? site.x + site.y : site.x + site.y + site.first_column()),
            {.gpu_samples = 1, .gpu_rows = 1},
            {},
            "gradient"};
}

}  // namespace halation::generators
