// Pointwise steps and formulas. Each becomes one expression, which is folded into the loads or the stores of the
// windowed step beside it. A formula that addresses channels picks its result by x; once its host has unrolled the
// loop over a pixel's samples, that choice is gone, and the channels share what they have in common.
#include "algorithms/algorithms.h"

namespace halation::generators {
namespace {

class FormulaWriter {
public:
    FormulaWriter(const Site& site, const Formula& formula, std::vector<Func> operands)
        : site_(site), formula_(formula), operands_(std::move(operands)) {
        for (const Node& node : formula.nodes) {
            values_.push_back(value_of(node));
        }
    }

    [[nodiscard]] Expr result() const {
        std::vector<Expr> results;
        results.reserve(formula_.results.size());
        for (const int node : formula_.results) {
            results.push_back(real(node));
        }
        return results.size() == 1 ? results.front() : mux(site_.x % channels(), results);
    }

private:
    [[nodiscard]] int channels() const { return static_cast<int>(formula_.results.size()); }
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

    [[nodiscard]] Expr sample_of(const Read& read) const {
        const Func& samples = operands_[read.operand];
        const Expr stride = site_.sources[read.operand].channels;
        if (site_.step.operands[read.operand].y.is_whole) {
            return samples(read.channel, 0);
        }
        return samples(formula_.treats_channels_alike ? site_.x + read.dx * stride
                                                      : (site_.x / channels() + read.dx) * stride + read.channel,
                       site_.y + read.dy);
    }

    [[nodiscard]] Expr value_of(const Node& node) const {
        const Type type = type_of(node);
        const auto [a, b, c] = node.arguments;
        switch (node.op) {
            case Op::literal:
                return Internal::make_const(type, node.value);
            case Op::parameter:
                return site_.number(node.value, type);
            case Op::read:
                return cast(type, sample_of(node.read));
            case Op::x:
                return cast(type, site_.x / channels() + site_.first_column());
            case Op::y:
                return cast(type, site_.y);
            case Op::select:
                return type.is_int() ? select(truth(a), values_[b], values_[c]) : select(truth(a), real(b), real(c));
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
        return operation(site_, node.op, real(a), real(b), real(c));
    }

    const Site& site_;
    const Formula& formula_;
    std::vector<Func> operands_;
    std::vector<Expr> values_;
};

}  // namespace

Definition define(const Site& site, const Formula& step) {
    std::vector<Func> operands;
    std::vector<std::size_t> windows;
    for (std::size_t index = 0; index < site.sources.size(); ++index) {
        const Source& source = site.sources[index];
        const Operand& operand = site.step.operands[index];
        const bool is_window = !operand.is_pointwise() && !operand.y.is_whole;
        operands.push_back(is_window ? staged_as(site, source, site.is_gpu() ? site.type() : source.samples.type())
                                     : source.samples);
        if (is_window) {
            windows.push_back(index);
        }
    }
    const Func result = named(site, "formula", FormulaWriter(site, step, operands).result());
    if (windows.empty()) {
        return {result};
    }
    const bool is_short = std::ranges::any_of(step.nodes, &Node::is_short);
    return {result,
            {.block_samples = site.lanes(is_short ? Int(16) : site.type())},
            [operands, windows, sources = site.sources](const Loops& loops) {
                for (const std::size_t index : windows) {
                    loops.stage(operands[index], sources[index], index);
                }
            }};
}

Definition define(const Site& site, const Convert& /*step*/) {
    return {named(site, "converted", converted(site, site.source().samples(site.x, site.y), site.type()))};
}

Definition define(const Site& site, const Pad& /*step*/) {
    return {named(site, "padded", site.source().samples(site.x, site.y))};
}

/// Halide's first lesson. One work-item a group is slow, but keeps x and y whole in the kernel, which is here to be
/// read.
Definition define(const Site& site, const PlainRamp& /*step*/) {
    return {named(site, "ramp", site.is_gpu() ? site.x + site.y : site.x + site.y + site.first_column()),
            {.gpu_samples = 1, .gpu_rows = 1},
            {},
            "gradient"};
}

}  // namespace halation::generators
