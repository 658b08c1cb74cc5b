#include "values.h"

#include "algorithms/algorithms.h"

namespace halation::generators {
namespace {

/// Whether a step works out where it reads.
bool finds_its_samples(const Step& step) {
    return step.gathers() || step.is<Scan>() || step.needs_own_kernel();
}

}  // namespace

Values::Values(const Segment& segment, const Machine& machine, Binding& binding, const Grouping& grouping,
               int ahead_bytes)
    : segment_(segment),
      plan_(segment.plan()),
      machine_(machine),
      binding_(binding),
      grouping_(grouping),
      prefetcher_(segment, machine, binding, inputs_, ahead_bytes),
      images_(plan_.size()) {
    for (const int value : segment.inputs()) {
        add_input(value);
    }
}

bool Values::gathers() const {
    return std::ranges::any_of(segment_.steps(), finds_its_samples);
}

ValueFunc Values::size_of(int value) const {
    if (value == segment_.last()) {
        return {};
    }
    const Expr channels = binding_.number(&plan_[value].shape.channels, Int(32));
    const auto keeps_size = [&](const Step& step) {
        const Shape& from = plan_[step.operands.empty() ? 0 : step.operands.front().value].shape;
        const bool slides = step.is_pointwise() || (step.is<Formula>() && binding_.is_generated());
        return slides && !step.operands.empty() && !step.operands.front().y.is_whole &&
               from.width == step.shape.width && from.height == step.shape.height;
    };
    while (!is_input(value) && keeps_size(plan_[value])) {
        value = plan_[value].operands.front().value;
    }
    const Shape& shape = plan_[value].shape;
    return {Func(), binding_.number(&shape.width, Int(32)), binding_.number(&shape.height, Int(32)),
            binding_.has_fixed_channels() ? channels : binding_.number(&shape.channels, Int(32))};
}

void Values::add_input(int value) {
    const Var &x = machine_.x, &y = machine_.y;
    ImageParam buffer = binding_.buffer(input_name(inputs_.size()), type_of(plan_[value].shape.type), 2);
    ValueFunc& image = inputs_.emplace_back(size_of(value));
    image.samples = image.buffer = buffer;
    if (machine_.is_gpu()) {
        buffer.dim(0).set_min(0);
        image.first_held_row = buffer.dim(1).min();
        image.last_held_row = buffer.dim(1).max();
    }
    // The driver provides all that is read. Halide's own check would refuse some of it, since it bounds the start
    // and the length of a tile's rows apart. A GPU's inner tile may reach past a band, and then any row will do.
    const bool has_inner_tiles = std::ranges::any_of(grouping_.homes, [](const Home& each) {
        return each.kind == Home::Kind::tile || each.kind == Home::Kind::copied;
    });
    const bool clamps = machine_.is_gpu() && has_inner_tiles && binding_.is_generated();
    if (!machine_.is_gpu() || clamps || gathers()) {
        const Expr top = buffer.dim(1).min(), bottom = buffer.dim(1).max();
        image.samples = Func("held");
        image.samples(x, y) = buffer(unsafe_promise_clamped(x, buffer.dim(0).min(), buffer.dim(0).max()),
                                     clamps      ? clamp(y, top, bottom)
                                     : gathers() ? unsafe_promise_clamped(y, top, bottom)
                                                 : y);
    }
}

int Values::operations_for(int value) const {
    constexpr int much = 9;
    if (is_input(value)) {
        return 0;
    }
    const Step& step = plan_[value];
    int count = step.is<Convert>() ? 1 : step.is_pointwise() ? 0 : much;
    for (const Node& node : step.is<Formula>() ? std::get<Formula>(step.kind).nodes : std::vector<Node>()) {
        const bool is_plain = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply;
        count += node.arguments.front() < 0 ? 0 : is_plain ? 1 : much;
    }
    for (const Operand& operand : step.operands) {
        count += count < much ? operations_for(operand.value) : 0;
    }
    return count;
}

Func Values::windowed_samples(const Step& step, const Operand& operand, const Func& rows) const {
    const ValueFunc& image = image_of(operand);
    if (!machine_.is_gpu()) {
        return shifted(machine_, binding_, image, operand);
    }
    // A resize has no border, and each of its taps is in the band.
    if (step.is<Resample>()) {
        const Var &x = machine_.x, &y = machine_.y;
        Func held("held");
        held(x, y) = image.samples(x, image.first_held_row.defined()
                                          ? unsafe_promise_clamped(y, image.first_held_row, image.last_held_row)
                                          : y);
        return held;
    }
    const bool reads_along_rows = step.is<Spectral>() || step.is<WindowSums>();
    return with_border(machine_, binding_, image, operand, !reads_along_rows, rows);
}

OperandFunc Values::source_of(const Step& step, const Operand& operand) const {
    const ValueFunc image = image_of(operand);
    Binding& binding = binding_;
    const bool is_formula = step.is<Formula>() || step.is<Convert>();
    const auto side = [&](const int& cells) { return binding.number(&cells, Int(32)); };
    if (finds_its_samples(step)) {
        return {.samples = image.samples,
                .width = image.width,
                .height = image.height,
                .channels = image.channels,
                .window_width = 1,
                .window_height = 1,
                .within = [samples = image.samples](const Expr& x, const Expr& y) { return Expr(samples(x, y)); },
                .buffer = image.buffer,
                .input = segment_.input_of(operand)};
    }
    const bool is_plain =
        (operand.y.is_whole && !step.is<Interpreted>()) ||
        (operand.is_pointwise() && (is_formula || (step.is<RestoreOutliers>() && &operand != step.operands.data())));
    const Func rows("source_rows");
    OperandFunc source{is_plain ? image.samples : windowed_samples(step, operand, rows),
                       image.width,
                       image.height,
                       image.channels,
                       side(operand.x.size),
                       operand.y.slides() ? side(operand.y.size) : Expr(1)};
    source.rows = rows;
    source.held_row = [&binding, image, &operand, is_band = is_read_in_place(operand)](const Expr& row) {
        return is_band ? min(row, image.buffer.dim(1).max() - binding.number(&operand.y.first, Int(32))) : row;
    };
    if (const auto* formula = std::get_if<Formula>(&plan_[operand.value].kind); formula && !is_input(operand.value)) {
        source.is_short = std::ranges::all_of(formula->results, [&](int result) {
            const Node& node = formula->nodes[result];
            return node.op == Op::widen && formula->nodes[node.arguments.front()].is_short;
        });
    }
    if (machine_.is_gpu() && !is_plain && is_input(operand.value) && image.samples.type() == UInt(8)) {
        source.words = words_with_border(machine_, binding, image, operand);
    }
    source.is_in_memory = is_read_in_place(operand);
    source.is_cheap = image.pixel_samples == 1 && operations_for(operand.value) <= 2;
    source.fetching = [this, &operand](const Expr& value, const Expr& column, const Expr& row) {
        return prefetcher_.fetching_input(value, column, row + binding_.number(&operand.y.first, Int(32)));
    };
    if (prefetcher_.is_worthwhile()) {
        source.prefetching = [this, fetching = source.fetching](const Expr& value, const Expr& row) {
            return fetching(value, machine_.x, row + prefetched_rows);
        };
    }
    // The interpreter learns its offsets at run time.
    if (step.is<Interpreted>()) {
        source.within = shifted_within(binding, image, operand);
    }
    return source;
}

void Values::share_copy(const Site& site, const Operand& operand, OperandFunc& source) {
    const auto& shared = grouping_.shared_copies;
    const auto known = shared.find(&operand);
    if (!binding_.is_generated() || (known == shared.end() && !copies_.contains(&operand))) {
        return;
    }
    source.makes_copy = known == shared.end();
    Func& copy = copies_[source.makes_copy ? &operand : known->second];
    source.copy = copy = copy.defined() ? copy : staged_as(site, source, site.type());
}

void Values::take_held_rows(ValueFunc& load, const Step& step) const {
    Expr first, last;
    for (const Operand& operand : step.operands) {
        const ValueFunc& own = image_of(operand);
        if (!own.first_held_row.defined()) {
            return;
        }
        if (!operand.y.is_whole) {
            first = first.defined() ? max(first, own.first_held_row) : own.first_held_row;
            last = last.defined() ? min(last, own.last_held_row) : own.last_held_row;
        }
    }
    load.first_held_row = first;
    load.last_held_row = last;
}

}  // namespace halation::generators
