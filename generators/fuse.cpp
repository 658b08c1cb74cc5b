#include "fuse.h"

#include "algorithms/algorithms.h"
#include "arithmetic.h"
#include "lowering.h"

namespace halation::generators {
namespace {

class ConstantArguments final : public Arguments {
public:
    ConstantArguments(const Step& step, const std::vector<Source>& values) : step_(step), values_(values) {}

    Source image(int index, Type /*type*/) override {
        Source source = values_[step_.inputs.at(index).value];
        const bool wraps = step_.inputs[index].window.value_or(RowWindow{}).wraps();
        // The inner bounds change nothing. They show Halide that a strip needs only the rows near it.
        source.held_row = [wraps, height = source.height](const Expr& row, const Expr& wanted) {
            return clamp(wraps ? row : clamp(row, min(wanted, 2 * height - 2 - wanted), max(wanted, -wanted)), 0,
                         height - 1);
        };
        source.is_fused = step_.inputs[index].value != 0;
        source.first_held_row = 0;
        source.last_held_row = source.height - 1;
        return source;
    }

    Expr scalar(const std::string& name, Type type) override {
        return Internal::make_const(type, name == "first_row" ? 0.0 : step_.scalars.at(name));
    }

    Lookup table(const std::string& name, Type type) override {
        const std::vector<double>& numbers = step_.tables.at(name);
        Buffer<> table(type, std::vector{static_cast<int>(numbers.size())}, Internal::unique_name(name));
        const auto fill = [&]<typename Number>(Number) {
            if (type == type_of<Number>()) {
                std::ranges::transform(numbers, table.as<Number>().data(),
                                       [](double number) { return static_cast<Number>(number); });
            }
        };
        fill(std::int16_t{});
        fill(std::int32_t{});
        fill(std::int64_t{});
        fill(float{});
        fill(double{});
        return [table](const Expr& index) { return table(unsafe_promise_clamped(index, 0, table.width() - 1)); };
    }

    const std::vector<double>* known_table(const std::string& name) override { return &step_.tables.at(name); }

private:
    const Step& step_;
    const std::vector<Source>& values_;
};

/// For each value, the one in whose strips it is computed. That is itself where all of it is needed at once.
std::vector<std::size_t> find_owners(const Plan& plan) {
    constexpr std::size_t unseen = 0;
    std::vector<std::size_t> owners(plan.values.size(), unseen);
    owners.back() = plan.steps.size();
    for (std::size_t step = plan.steps.size(); step-- > 0;) {
        // A strip of a later step would cut across a spectral step's groups.
        if (plan.steps[step].is_hysteresis() || plan.steps[step].algorithm == "spectral") {
            owners[step + 1] = step + 1;
        }
        for (const Operand& input : plan.steps[step].inputs) {
            std::size_t& owner = owners[input.value];
            const bool is_local = input.window && !input.window->wraps();
            owner = is_local && (owner == unseen || owner == owners[step + 1]) ? owners[step + 1] : input.value;
        }
    }
    return owners;
}

/// Threads take strips of the owners, and all the local steps before one run within its strip.
void schedule_strips(const Plan& plan, std::vector<Built>& steps) {
    const std::vector<std::size_t> owners = find_owners(plan);
    const int strip_rows = std::clamp(plan.band_rows(), 32, 1024);
    const Var strip("strip");
    for (std::size_t step = 0; step < steps.size(); ++step) {
        Built& built = steps[step];
        const LoopLevel strips(steps[owners[step + 1] - 1].output, strip);
        if (owners[step + 1] != step + 1) {
            built.output.compute_at(strips);
        } else if (!plan.steps[step].is_hysteresis() && plan.values[step + 1].height > 1) {
            const Expr bands = Internal::simplify(divide_up(strip_rows, built.band_rows));
            built.output.split(built.band, strip, built.band, bands, TailStrategy::GuardWithIf)
                .parallel(strip)
                .never_partition(strip);
        }
    }
}

}  // namespace

FusedChain fuse(const Plan& plan, const Target& target, const std::string& hysteresis) {
    const auto type_of_value = [&](Element element) { return type_named(name_of(element), target); };
    ImageParam input(type_of_value(plan.values.front().element), 2, "input");
    input.dim(0).set_min(0).dim(1).set_min(0);
    const Expr width = input.width() / plan.values.front().channels;
    const auto source_of = [&](const Func& samples, const Layout& layout) {
        constexpr int without_end = 1 << 24;
        return Source{samples,
                      width + (layout.width - nominal_side),
                      layout.follows_input ? input.height() + (layout.height - nominal_side) : without_end,
                      layout.channels,
                      {},
                      {},
                      {}};
    };

    std::vector<Source> values = {source_of(input, plan.values.front())};

    std::vector<Built> steps;
    for (const Step& step : plan.steps) {
        const Layout& layout = plan.values[steps.size() + 1];
        ConstantArguments arguments(step, values);
        const Context context{arguments, target, type_of_value(plan.input_element(steps.size())),
                              type_of_value(layout.element)};
        Built built{Func("edges"), context.y};
        if (step.is_hysteresis()) {
            const Source& classes = values[step.inputs.front().value];
            built.output.define_extern(hysteresis, {classes.samples}, UInt(8), {context.x, context.y}, NameMangling::C);
            built.output.bound(context.x, 0, classes.width).bound(context.y, 0, classes.height);
        } else {
            built = build_algorithm(step.algorithm, context);
        }
        if (&step != &plan.steps.back() && !Internal::is_const_one(built.row_alignment)) {
            built.output.align_bounds(context.y, built.row_alignment);
        }
        values.push_back(source_of(built.output.compute_root(), layout));
        steps.push_back(built);
    }
    // On a GPU each step stays a kernel of its own.
    if (!target.has_gpu_feature()) {
        schedule_strips(plan, steps);
    }
    steps.back().output.output_buffer().dim(0).set_min(0).dim(1).set_min(0);
    return {pipeline_of(steps.back(), input.type(), steps.size() == 1 ? Expr(0) : Expr()), input};
}

}  // namespace halation::generators
