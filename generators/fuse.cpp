#include "fuse.h"

#include "algorithms/algorithms.h"
#include "parts/lowering.h"

namespace halation::generators {
namespace {

class Fuser {
public:
    explicit Fuser(const Fusion& fusion)
        : fusion_(fusion),
          plan_(fusion.segment.plan()),
          machine_{fusion.target},
          images_(plan_.size()),
          steps_(plan_.size()) {}

    Func run() {
        const int first = fusion_.segment.first(), last = fusion_.segment.last();
        for (int value = first; value <= last; ++value) {
            define_step(value);
        }
        if (plan_[last].is<Interpreted>()) {
            return steps_[last].definition.result;
        }
        for (int value = last; value >= first; --value) {
            schedule_step(value);
        }
        Func output = images_[last].samples;
        const int together = pixel_samples_of_host(last);
        output.output_buffer().dim(0).set_min(0).dim(1).set_min(0);
        if (together > 1) {
            output.output_buffer().dim(0).set_extent(output.output_buffer().dim(0).extent() / together * together);
        }
        return output;
    }

private:
    struct Defined {
        Definition definition;
        /// The samples of a pixel that it computes together, or 1.
        int pixel_samples = 1;
        /// Of a host.
        std::optional<Loops> loops;
    };

    [[nodiscard]] const Home& home(int value) const { return fusion_.grouping.homes[value]; }
    [[nodiscard]] bool is_input(int value) const { return value < fusion_.segment.first(); }
    [[nodiscard]] bool has_borders() const { return fusion_.is_complete || machine_.is_gpu(); }
    [[nodiscard]] const Image& image_of(const Operand& operand) const {
        return is_input(operand.value) ? fusion_.inputs.at(fusion_.segment.input_of(operand)) : images_[operand.value];
    }

    /// Without borders, every loop runs over whole vectors from the start of a pixel.
    [[nodiscard]] bool has_pixels_in_vectors() const {
        const Segment& segment = fusion_.segment;
        const auto steps = std::span(plan_.steps).subspan(segment.first(), segment.last() - segment.first() + 1);
        return !has_borders() && segment.counts_channels() && std::ranges::all_of(steps, [&](const Step& step) {
            return !step.is<Formula>() || treats_colours_alike(plan_, step);
        });
    }

    /// On a GPU, all items of a group should take part in filling its tile, so each takes one channel of RGBA.
    [[nodiscard]] bool loads_rgba_by_sample(int value) const {
        return machine_.is_gpu() && home(value).kind == Home::Kind::load && fusion_.segment.counts_channels() &&
               plan_[value].is<Formula>() && treats_colours_alike(plan_, plan_[value]);
    }

    /// Only a prebuilt pipeline that makes a sample for each one that it reads.
    [[nodiscard]] bool prefetches() const {
        const std::vector<Operand> operands = fusion_.segment.operands();
        const Step& last = plan_[fusion_.segment.last()];
        return !has_borders() && !operands.empty() && !last.is<Interpreted>() && operands.front().x.slides() &&
               operands.front().y.slides() && plan_[operands.front().value].shape.channels == last.shape.channels;
    }

    [[nodiscard]] Expr with_prefetch(const Expr& value, const Expr& row) const {
        const ImageParam& input = fusion_.inputs.front().buffer;
        const auto held = [&](const Expr& at, int axis) {
            return unsafe_promise_clamped(at, input.dim(axis).min(), input.dim(axis).max());
        };
        return prefetching(value, input(held(machine_.x, 0), held(row + prefetched_rows, 1)));
    }

    [[nodiscard]] Source source_of(const Step& step, const Operand& operand) const {
        const Image image = read_of(operand);
        Binding& binding = fusion_.binding;
        const bool is_formula = step.is<Formula>() || step.is<Convert>();
        const auto side = [&](const int& cells) {
            return is_formula ? Expr(cells) : binding.number(&cells, cells, Int(32));
        };
        const bool is_plain =
            (operand.y.is_whole && !step.is<Interpreted>()) ||
            (operand.is_pointwise() && (is_formula || (step.is<Mend>() && &operand != step.operands.data())));
        Source source{is_plain        ? image.samples
                      : has_borders() ? with_border(machine_, binding, image, operand)
                                      : shifted(machine_, binding, image, operand),
                      image.width,
                      image.height,
                      image.channels,
                      side(operand.x.size),
                      operand.y.slides() ? side(operand.y.size) : Expr(1)};
        source.held_row = [&binding, image, &operand, is_band = lies_ready(operand)](const Expr& row) {
            return is_band ? min(row,
                                 image.buffer.dim(1).max() - binding.number(&operand.y.first, operand.y.first, Int(32)))
                           : row;
        };
        if (const auto* formula = std::get_if<Formula>(&plan_[operand.value].kind);
            formula && !is_input(operand.value)) {
            source.is_short = std::ranges::all_of(formula->results, [&](int result) {
                const Node& node = formula->nodes[result];
                return node.op == Op::widen && formula->nodes[node.arguments.front()].is_short;
            });
        }
        if (prefetches()) {
            source.prefetching = [this, top = binding.number(&operand.y.first, operand.y.first, Int(32))](
                                     const Expr& value, const Expr& row) { return with_prefetch(value, row + top); };
        }
        // The interpreter learns its offsets at run time.
        if (step.is<Interpreted>()) {
            source.within = has_borders()
                                ? [samples = source.samples](const Expr& x, const Expr& y) { return samples(x, y); }
                                : shifted_within(binding, image, operand);
        }
        return source;
    }

    void define_step(int value) {
        const Step& step = plan_[value];
        const Var &x = machine_.x, &y = machine_.y;
        Image& image = images_[value] = fusion_.size_of(value);
        if (step.is<Hysteresis>()) {
            image.samples = Func("edges");
            image.samples.define_extern(fusion_.hysteresis, {image_of(step.operands.front()).samples}, UInt(8), {x, y},
                                        NameMangling::C);
            return;
        }
        const auto first_row = [this, root = home(value).root] {
            return fusion_.band_of && root >= 0 ? fusion_.band_of(root).min : fusion_.first_row();
        };
        Site site{machine_, step, fusion_.binding, {}, fusion_.first_column, first_row, fusion_.is_complete};
        site.columns = fusion_.is_complete ? [width = image.width] { return width; } : fusion_.columns;
        site.rows = fusion_.is_complete ? [this, root = home(value).root] { return stored_rows(root); } : fusion_.rows;
        site.height = image.height;
        site.has_pixels_in_vectors = has_pixels_in_vectors() || loads_rgba_by_sample(value);
        for (const Operand& operand : step.operands) {
            site.sources.push_back(source_of(step, operand));
        }
        Definition& definition = steps_[value].definition = std::visit(
            [&]<typename AnyKind>(const AnyKind& kind) -> Definition {
                if constexpr (std::is_same_v<AnyKind, Input> || std::is_same_v<AnyKind, Hysteresis>) {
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
        if (value == fusion_.segment.last() && !fusion_.is_complete) {
            image.samples = Func(definition.output_name);
            const Expr result = definition.result(x, y + fusion_.first_row());
            image.samples(x, y) = prefetches() ? prefetching_output(result) : result;
        } else if (fusion_.is_complete) {
            name_and_cut(value);
        }

        const auto* formula = std::get_if<Formula>(&step.kind);
        image.pixel_samples = formula != nullptr && !formula->treats_channels_alike && !site.has_pixels_in_vectors
                                  ? step.shape.channels
                                  : 1;
        for (const Operand& operand : step.operands) {
            const bool is_inline = !is_input(operand.value) && step.is_pointwise() &&
                                   (formula == nullptr || formula->treats_channels_alike);
            image.pixel_samples = std::max(image.pixel_samples, is_inline ? images_[operand.value].pixel_samples : 1);
        }
        steps_[value].pixel_samples = image.pixel_samples;
        if (home(value).kind == Home::Kind::tile || home(value).kind == Home::Kind::root) {
            image.pixel_samples = 1;
        }
        // A load has the rows of the images that it reads.
        if (home(value).kind == Home::Kind::load && !step.operands.empty()) {
            image.first_held_row = image_of(step.operands.front()).first_held_row;
            image.last_held_row = image_of(step.operands.front()).last_held_row;
        }
    }

    /// What the program calls a value, or else the last value that is computed within its loops.
    [[nodiscard]] std::string name_of(int value) const {
        for (int part = value; part >= fusion_.segment.first(); --part) {
            if (home(part).host == value && !plan_[part].name.empty()) {
                return plan_[part].name;
            }
        }
        // The output may only round a load.
        const bool only_converts = plan_[value].is<Convert>() && value == fusion_.segment.last();
        return only_converts ? plan_[plan_[value].operands.front().value].name : "";
    }

    /// Gives a stored value the program's name for it, and makes a root's rows start at its band's first.
    void name_and_cut(int value) {
        const Var &x = machine_.x, &y = machine_.y;
        const Home::Kind kind = home(value).kind;
        const bool is_band = kind == Home::Kind::root && fusion_.band_of;
        const std::string name = kind == Home::Kind::root || kind == Home::Kind::tile ? name_of(value) : "";
        const bool prefetches_output = value == fusion_.segment.last() && !machine_.is_gpu();
        if (name.empty() && !is_band && !prefetches_output) {
            return;
        }
        Image& image = images_[value];
        Func stored(name.empty() ? steps_[value].definition.output_name : name);
        const Expr result = image.samples(x, is_band ? y + fusion_.band_of(value).min : y);
        stored(x, y) = prefetches_output ? prefetching_output(result) : result;
        image.samples = stored;
    }

    [[nodiscard]] Expr stored_rows(int value) const {
        const Expr height = fusion_.size_of(value).height;
        return fusion_.band_of ? min(fusion_.band_of(value).extent, height - fusion_.band_of(value).min) : height;
    }

    /// An operand as its readers see it. A tile may reach past the rows of a band, and then any row will do.
    [[nodiscard]] Image read_of(const Operand& operand) const {
        Image image = image_of(operand);
        if (!fusion_.is_complete || !(is_input(operand.value) || home(operand.value).kind == Home::Kind::root)) {
            return image;
        }
        // Halide bounds the starts and the lengths of tiles apart, and would ask for more than the whole image.
        const Var &x = machine_.x, &y = machine_.y;
        const Expr row = fusion_.band_of && !is_input(operand.value)
                             ? clamp(y - fusion_.band_of(operand.value).min, 0, stored_rows(operand.value) - 1)
                             : unsafe_promise_clamped(y, 0, image.height - 1);
        image.samples = Func("held");
        image.samples(x, y) =
            image_of(operand).samples(unsafe_promise_clamped(x, 0, image.width * image.channels - 1), row);
        return image;
    }

    [[nodiscard]] int pixel_samples_of_host(int host) const {
        int together = 1;
        for (int value = fusion_.segment.first(); value <= host; ++value) {
            const bool is_hosted = home(value).kind != Home::Kind::load && home(value).host == host;
            together = std::max(together, is_hosted && plan_[value].shape.channels == plan_[host].shape.channels
                                              ? steps_[value].pixel_samples
                                              : 1);
        }
        return together;
    }

    [[nodiscard]] bool lies_ready(const Operand& operand) const { return !has_borders() && is_input(operand.value); }

    [[nodiscard]] HostLayout layout_of(int host) const {
        const Group& group = fusion_.grouping.groups[home(host).root];
        const int unit = fusion_.has_fixed_channels ? plan_[host].shape.channels : 1;
        HostLayout layout{.tiling = {},
                          .pixel_samples = pixel_samples_of_host(host),
                          .is_complete = fusion_.is_complete,
                          .gpu_samples = std::min((group.gpu_width + home(host).margin_x()) * unit, gpu_most_items),
                          .gpu_rows = group.gpu_rows + home(host).margin_y()};
        bool keeps_rows = fusion_.is_complete && !group.is_exclusive;
        for (int value = host; value >= fusion_.segment.first(); --value) {
            const Definition& definition = steps_[value].definition;
            const Tiling& wish = definition.tiling;
            if (home(value).host == host && home(value).kind != Home::Kind::load &&
                (wish.block_samples != 0 || wish.gpu_rows != 0)) {
                layout.tiling = wish;
                keeps_rows = keeps_rows || (!group.is_exclusive && !lies_ready(plan_[value].operands.front()));
            }
        }
        Tiling& tiling = layout.tiling;
        tiling.tile_samples = !tiling.tile_samples.defined() && keeps_rows ? Expr(1024) : tiling.tile_samples;
        tiling.strip_rows = tiling.strip_rows.defined() ? tiling.strip_rows : Expr(std::max(32, 4 * group.margin_y));
        layout.gpu_samples = tiling.gpu_samples != 0 ? tiling.gpu_samples / layout.pixel_samples * layout.pixel_samples
                                                     : layout.gpu_samples;
        const bool takes_rgba = layout.pixel_samples == 4 && home(host).kind == Home::Kind::root;
        layout.gpu_rows = takes_rgba ? std::min(layout.gpu_rows, gpu_pixel_tile_rows) : layout.gpu_rows;
        layout.gpu_rows = tiling.gpu_rows != 0 ? tiling.gpu_rows : layout.gpu_rows;
        return layout;
    }

    void schedule_step(int value) {
        const Step& step = plan_[value];
        const Home& own = home(value);
        Image& image = images_[value];
        if (own.kind == Home::Kind::load) {
            return;
        }
        if (own.kind == Home::Kind::root && value != fusion_.segment.last()) {
            image.samples.compute_root();
        }
        if (own.kind == Home::Kind::root && fusion_.is_complete &&
            (value != fusion_.segment.last() || step.is<Hysteresis>())) {
            image.samples.bound(machine_.x, 0, image.width * image.channels).bound(machine_.y, 0, stored_rows(value));
        }
        if (step.is<Hysteresis>()) {
            return;
        }
        if (own.kind != Home::Kind::inlined) {
            steps_[value].loops = own.kind == Home::Kind::root
                                      ? loops_of_root(machine_, image.samples, layout_of(value))
                                      : loops_within(steps_[own.root].loops.value(), image.samples, layout_of(value));
        }
        if (const auto& schedule = steps_[value].definition.schedule) {
            Loops loops = steps_[own.host].loops.value();
            loops.uses_global_memory = fusion_.grouping.groups[own.root].uses_global_memory || step.is<WindowSums>();
            for (const Operand& operand : step.operands) {
                // A formula's operands may have other channels than its result.
                loops.operand_samples.push_back(fusion_.has_fixed_channels
                                                    ? loops.tile_samples * plan_[operand.value].shape.channels /
                                                          step.shape.channels
                                                    : loops.tile_samples);
                loops.lies_ready.push_back(lies_ready(operand));
                loops.pixel_samples.push_back(image_of(operand).pixel_samples);
            }
            schedule(loops);
        }
    }

    const Fusion& fusion_;
    const Plan& plan_;
    Machine machine_;
    std::vector<Image> images_;
    std::vector<Defined> steps_;
};

}  // namespace

Target with_needed_features(const Target& target, const Segment& segment) {
    std::vector<int> values = segment.inputs();
    for (int value = segment.first(); value <= segment.last(); ++value) {
        values.push_back(value);
    }
    const bool has_doubles =
        std::ranges::any_of(values, [&](int value) { return segment.plan()[value].shape.type == SampleType::f64; });
    return has_doubles && target.has_feature(Target::OpenCL) ? target.with_feature(Target::CLDoubles) : target;
}

Func fuse(const Fusion& fusion) {
    return Fuser(fusion).run();
}

}  // namespace halation::generators
