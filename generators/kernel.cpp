// Defines the steps of a segment one after another, and then puts each into the loops of its host.
#include "kernel.h"

#include <cstdlib>

#include "algorithms/algorithms.h"
#include "core/words.h"
#include "lowering/lowering.h"
#include "steps/grouping.h"
#include "steps/inlining.h"
#include "values.h"

namespace halation::generators {
namespace {

class Fuser {
public:
    Fuser(const Segment& segment, const Target& target, Binding& binding, Grouping grouping, int ahead_bytes)
        : segment_(segment),
          plan_(segment.plan()),
          machine_{target},
          binding_(binding),
          grouping_(std::move(grouping)),
          values_(segment, machine_, binding, grouping_, ahead_bytes),
          steps_(plan_.size()) {}

    /// The output's buffer starts at (0, 0).
    Func run() {
        const int first = segment_.first(), last = segment_.last();
        for (int value = first; value <= last; ++value) {
            define_step(value);
        }
        if (plan_[last].is<Interpreted>()) {
            return steps_[last].definition.result;
        }
        for (int value = last; value >= first; --value) {
            schedule_step(value);
        }
        Func output = values_[last].samples;
        const int together = pixel_samples_of_host(last);
        output.output_buffer().dim(0).set_min(0).dim(1).set_min(0);
        if (!machine_.is_gpu() && segment_.takes_whole_groups()) {
            const Expr rows = output.output_buffer().dim(1).extent();
            output.output_buffer().dim(1).set_extent(rows / least_call_rows * least_call_rows);
        }
        if (together > 1) {
            output.output_buffer().dim(0).set_extent(output.output_buffer().dim(0).extent() / together * together);
        }
        return output;
    }

private:
    struct Defined {
        StepFuncs definition;
        /// The samples of a pixel that it computes together, or 1.
        int pixel_samples = 1;
        /// Of a host.
        std::optional<Loops> loops;
    };

    [[nodiscard]] const Home& home(int value) const { return grouping_.homes[value]; }
    /// On a CPU, every loop runs over whole vectors from the start of a pixel.
    [[nodiscard]] bool has_pixels_in_vectors() const {
        return !machine_.is_gpu() && segment_.counts_channels() &&
               std::ranges::all_of(segment_.steps(), [&](const Step& step) {
                   return !step.is<Formula>() || treats_colours_alike(plan_, step);
               });
    }

    /// On a GPU, all items of a group should take part in filling its tile, so each takes one channel of RGBA.
    [[nodiscard]] bool loads_rgba_by_sample(int value) const {
        return machine_.is_gpu() && home(value).kind == Home::Kind::load && segment_.counts_channels() &&
               plan_[value].is<Formula>() && treats_colours_alike(plan_, plan_[value]);
    }

    void define_step(int value) {
        const Step& step = plan_[value];
        const Var &x = machine_.x, &y = machine_.y;
        ValueFunc& image = values_.start(value);
        const auto argument = [this](std::string_view name) {
            return [this, name] { return Expr(binding_.scalar(std::string(name), Int(32))); };
        };
        Site site{machine_,
                  step,
                  binding_,
                  {},
                  argument(first_column_name),
                  argument(first_row_name),
                  argument(made_columns_name),
                  argument(made_rows_name),
                  argument(first_plane_name)};
        // Prebuilt kernels give the same bits on every backend. And where the rows of a block share products, LLVM
        // would fuse only some of them, so that a result would depend on where its band starts.
        site.may_fuse_products = binding_.is_generated() && std::ranges::all_of(segment_.steps(), [](const Step& each) {
                                     return each.is<Formula>() || each.is<Convert>();
                                 });
        site.has_pixels_in_vectors = has_pixels_in_vectors() || loads_rgba_by_sample(value);
        site.is_last = value == segment_.last();
        site.uses_global_memory = grouping_.groups[grouping_.homes[value].root].uses_global_memory;
        for (const Operand& operand : step.operands) {
            site.sources.push_back(values_.source_of(step, operand));
            values_.share_copy(site, operand, site.sources.back());
        }
        StepFuncs& definition = steps_[value].definition = std::visit(
            [&]<typename AnyKind>(const AnyKind& kind) -> StepFuncs {
                if constexpr (std::is_same_v<AnyKind, Input> || std::is_same_v<AnyKind, Hysteresis> ||
                              std::is_same_v<AnyKind, Repeat>) {
                    throw std::logic_error("this step has no definition in Halide");
                } else {
                    return define(site, kind);
                }
            },
            step.kind);
        image.samples = definition.result;
        if (step.is<Interpreted>()) {
            return;
        }
        const std::string name =
            home(value).kind == Home::Kind::load || home(value).kind == Home::Kind::inlined ? "" : name_of(value);
        if (value == segment_.last()) {
            image.samples = Func(name.empty() ? definition.output_name : name);
            const Expr row = y + site.first_row();
            const auto wishes = [](const Defined& each) { return each.definition.tiling.prefetches_along_rows; };
            image.samples(x, y) =
                values_.prefetcher().as_output(definition.result(x, row), row, std::ranges::any_of(steps_, wishes));
        } else if (!name.empty()) {
            image.samples = named(site, name, definition.result(x, y));
        }

        const auto* formula = std::get_if<Formula>(&step.kind);
        image.pixel_samples = formula != nullptr && !formula->treats_channels_alike && !site.has_pixels_in_vectors
                                  ? step.shape.channels
                                  : definition.pixel_samples;
        for (const Operand& operand : step.operands) {
            const bool is_address = step.is<Sample>() && &operand != step.operands.data();
            const bool is_inline = !values_.is_input(operand.value) && (step.is_pointwise() || is_address) &&
                                   (formula == nullptr || formula->treats_channels_alike) &&
                                   plan_[operand.value].shape.channels == step.shape.channels;
            image.pixel_samples = std::max(image.pixel_samples, is_inline ? values_[operand.value].pixel_samples : 1);
        }
        steps_[value].pixel_samples = image.pixel_samples;
        if (home(value).kind == Home::Kind::tile || home(value).kind == Home::Kind::root) {
            image.pixel_samples = 1;
        }
        if (home(value).kind == Home::Kind::load) {
            values_.take_held_rows(image, step);
        }
    }

    /// What the program calls a value, or else the last value that is computed within its loops.
    [[nodiscard]] std::string name_of(int value) const {
        for (int part = value; part >= segment_.first(); --part) {
            if (home(part).host == value && !plan_[part].name.empty()) {
                return plan_[part].name;
            }
        }
        // The output may only round a load.
        const bool only_converts = plan_[value].is<Convert>() && value == segment_.last();
        return only_converts ? plan_[plan_[value].operands.front().value].name : "";
    }

    [[nodiscard]] int pixel_samples_of_host(int host) const {
        int together = 1;
        for (int value = segment_.first(); value <= host; ++value) {
            const bool is_hosted = home(value).kind != Home::Kind::load && home(value).host == host;
            together = std::max(together, is_hosted && plan_[value].shape.channels == plan_[host].shape.channels
                                              ? steps_[value].pixel_samples
                                              : 1);
        }
        return together;
    }

    [[nodiscard]] HostLayout layout_of(int host) const {
        const Group& group = grouping_.groups[home(host).root];
        const int unit = binding_.has_fixed_channels() ? plan_[host].shape.channels : 1;
        HostLayout layout{.tiling = {},
                          .pixel_samples = pixel_samples_of_host(host),
                          .gpu_samples = std::min((group.gpu_width + home(host).margin_x()) * unit, gpu_most_items),
                          .gpu_rows = group.gpu_rows + home(host).margin_y()};
        bool keeps_rows = false;
        for (int value = host; value >= segment_.first(); --value) {
            const StepFuncs& definition = steps_[value].definition;
            const Tiling& wish = definition.tiling;
            if (home(value).host == host && home(value).kind != Home::Kind::load &&
                (wish.block_samples != 0 || wish.gpu_rows != 0)) {
                layout.tiling = wish;
                keeps_rows =
                    keeps_rows || (!group.is_exclusive && !values_.is_read_in_place(plan_[value].operands.front()));
            }
        }
        Tiling& tiling = layout.tiling;
        tiling.tile_samples = !tiling.tile_samples.defined() && keeps_rows ? Expr(1024) : tiling.tile_samples;
        layout.gpu_samples = tiling.gpu_samples != 0 ? tiling.gpu_samples / layout.pixel_samples * layout.pixel_samples
                                                     : layout.gpu_samples;
        const bool takes_rgba = layout.pixel_samples == 4 && home(host).kind == Home::Kind::root;
        layout.gpu_rows = takes_rgba ? std::min(layout.gpu_rows, gpu_pixel_tile_rows) : layout.gpu_rows;
        // A gather waits for memory twice, and only more work-items hide that.
        const bool only_gathers = values_.gathers() && std::ranges::all_of(segment_.steps(), [](const Step& step) {
                                      return step.gathers() || step.is_pointwise();
                                  });
        const auto is_long = [](const Step& step) { return step.gathers() && taps_of(step) > Polyphase::few_taps; };
        layout.gpu_rows = !only_gathers ? layout.gpu_rows : std::ranges::any_of(segment_.steps(), is_long) ? 1 : 4;
        layout.gpu_samples = only_gathers ? gpu_tile_samples * layout.pixel_samples : layout.gpu_samples;
        layout.gpu_rows = tiling.gpu_rows != 0 ? tiling.gpu_rows : layout.gpu_rows;
        return layout;
    }

    void schedule_step(int value) {
        const Step& step = plan_[value];
        const Home& own = home(value);
        ValueFunc& image = values_[value];
        if (own.kind == Home::Kind::load) {
            return;
        }
        if (own.kind == Home::Kind::root && value != segment_.last()) {
            throw std::logic_error("a step of this segment does not fit into the loops of its kernel");
        }
        if (own.kind == Home::Kind::copied) {
            Loops& loops = steps_[value].loops.emplace(steps_[own.root].loops.value());
            loops.tile_samples = layout_of(value).gpu_samples;
            loops.tile_rows = layout_of(value).gpu_rows;
        } else if (own.kind != Home::Kind::inlined) {
            steps_[value].loops = own.kind == Home::Kind::root
                                      ? loops_of_root(machine_, image.samples, layout_of(value))
                                      : loops_within(steps_[own.root].loops.value(), image.samples, layout_of(value));
        }
        if (const auto& schedule = steps_[value].definition.schedule) {
            Loops loops = steps_[own.host].loops.value();
            loops.uses_global_memory = grouping_.groups[own.root].uses_global_memory || step.is<WindowSums>();
            for (const Operand& operand : step.operands) {
                // A formula's operands may have other channels than its result.
                loops.operand_samples.push_back(binding_.has_fixed_channels()
                                                    ? loops.tile_samples * plan_[operand.value].shape.channels /
                                                          step.shape.channels
                                                    : loops.tile_samples);
                loops.is_read_in_place.push_back(values_.is_read_in_place(operand));
                loops.pixel_samples.push_back(values_.image_of(operand).pixel_samples);
            }
            schedule(loops);
        }
    }

    const Segment& segment_;
    const Plan& plan_;
    Machine machine_;
    Binding& binding_;
    Grouping grouping_;
    Values values_;
    /// By value.
    std::vector<Defined> steps_;
};

/// What the program calls the result, or else the first word that describes the last step with a window.
std::string filter_of(const Segment& segment, const Func& output) {
    if (!output.name().starts_with("output")) {
        return output.name();
    }
    const std::span steps = segment.steps();
    const auto windowed = std::find_if_not(steps.rbegin(), steps.rend(), std::mem_fn(&Step::is_pointwise));
    const std::string words = lower_case((windowed != steps.rend() ? *windowed : steps.front()).description);
    const std::string word = words.substr(0, words.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    return word.empty() ? "formula" : word;
}

Module kernel_module(const Segment& segment, Binding& binding, Grouping grouping, Target target,
                     const std::string& name, int ahead_bytes = 0) {
    // OpenCL has doubles only where a program asks for them, and not on every device.
    const auto is_f64 = [](const Step& step) { return step.shape.type == SampleType::f64 || step.is<Scan>(); };
    if (target.has_feature(Target::OpenCL) &&
        (std::ranges::any_of(segment.steps(), is_f64) ||
         std::ranges::any_of(segment.inputs(), [&](int value) { return is_f64(segment.plan()[value]); }))) {
        target.set_feature(Target::CLDoubles);
    }
    // Resizing bytes is mostly shuffles, for which a Xeon has a second port only in 256 bits.
    if (const auto resizes_bytes =
            [](const Step& step) { return step.is<Resample>() && step.shape.type == SampleType::u8; };
        std::ranges::all_of(segment.steps(), resizes_bytes)) {
        target.set_features({Target::AVX512, Target::AVX512_Skylake, Target::AVX512_Cannonlake, Target::AVX512_Zen4},
                            false);
    }
    // Where a register holds one pixel, and a formula takes it both whole and with one channel repeated, the LLVM of
    // Halide 21 mistakes the one for the other. This turns that fold off, for all the kernels of the process.
    if (std::ranges::any_of(segment.plan().steps, [](const Step& step) {
            return step.is<Formula>() && std::get<Formula>(step.kind).results.size() > 1;
        })) {
        setenv("HL_LLVM_ARGS", "-vector-combine-max-scan-instrs=0", 1);
    }
    const Func output = Fuser(segment, target, binding, std::move(grouping), ahead_bytes).run();
    return lowered(output, binding.arguments(), name, target,
                   binding.is_generated() ? filter_of(segment, output) : name.substr(0, name.rfind('_')));
}

}  // namespace

Module prebuilt_kernel(const Segment& segment, const Specialisation& specialisation, bool uses_global_memory,
                       const Target& target, const std::string& name) {
    Binding binding(segment, specialisation);
    Grouping grouping = group_steps(segment, false, binding.has_fixed_channels());
    // The library asks `Segment` whether a window fits local memory, so the tile is the one that that assumes.
    Group& group = grouping.groups[segment.last()];
    group.gpu_width = gpu_tile_samples / (binding.has_fixed_channels() ? segment.steps().back().shape.channels : 1);
    group.gpu_rows = segment.gpu_rows();
    group.uses_global_memory = uses_global_memory;
    return kernel_module(segment, binding, grouping, target, name);
}

Module generated_kernel(const Plan& plan, const GeneratedPlan::Kernel& kernel, const Target& target,
                        const std::string& name) {
    const Segment segment(plan, kernel.first, kernel.last);
    Binding binding(segment, kernel.varies);
    return kernel_module(segment, binding, group_steps(segment, target.has_gpu_feature(), true), target, name,
                         kernel.ahead_bytes);
}

}  // namespace halation::generators
