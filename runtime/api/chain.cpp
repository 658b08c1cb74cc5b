// `Stage` and `Chain`, the plain structs for six of the filters. They are a front to `Pipeline`: a chain is written out
// as the text that a user would type, and `parse_chain` fills the structs from flags that a pipeline has accepted. So
// the filters know only their flags, and each check is made once.
#include <map>
#include <set>

#include "halation/pipeline.h"
#include "stages/recipe.h"

namespace halation {
namespace {

/// Writes stages as chain text. A number gets the fewest digits that read back as the same double. A kernel is not
/// written out: its place among `kernels` stands for it.
struct ChainWriter {
    std::string text;
    std::vector<Kernel> kernels;

    void write(const Stage& stage) {
        text += text.empty() ? "" : " | ";
        std::visit([&](const auto& filter) { write(filter); }, stage.filter);
        check_number("--border-value", stage.border_value);
        const std::string_view border = checked_name("the border", stage.border);
        const std::string_view alpha = checked_name("the alpha mode", stage.alpha);
        if (!std::holds_alternative<Ramp>(stage.filter)) {
            text += fmt::format(" --border {}", border);
            write_number("--border-value",
                         stage.border == Border::constant ? std::optional(stage.border_value) : std::nullopt);
            // Written out, `--alpha auto` would make alpha of a last channel that the caller calls plain data.
            text += stage.alpha == Alpha::automatic ? "" : fmt::format(" --alpha {}", alpha);
            text += stage.linear ? " --linear" : "";
        }
    }

    void write(const Convolve& convolve) {
        text += fmt::format("convolve --kernel {}{}{}", kernels.size(), convolve.correlate ? " --correlate" : "",
                            convolve.normalize ? " --normalize" : "");
        kernels.push_back(convolve.kernel);
    }

    void write(const GaussianBlur& blur) {
        const double sigma_y = blur.sigma_y.value_or(blur.sigma);
        check_sigma(blur.sigma);
        check_sigma(sigma_y);
        text += fmt::format("blur --sigma {}{}", blur.sigma, blur.sigma_y ? fmt::format(",{}", sigma_y) : "");
        write_number("--radius", blur.radius);
    }

    void write(const BoxBlur& box) { text += fmt::format("blur --box {}x{}", box.width, box.height); }

    void write(const Sharpen& sharpen) {
        text += "sharpen";
        write_number("--sigma", sharpen.sigma);
        write_number("--amount", sharpen.amount);
        write_number("--threshold", sharpen.threshold);
    }

    void write(const Gradient& gradient) {
        require(!gradient.components.empty(), "a gradient needs at least one component");
        std::vector<std::string_view> components(gradient.components.size());
        std::ranges::transform(gradient.components, components.begin(),
                               [](Gradient::Component each) { return checked_name("a component", each); });
        text += fmt::format("gradient --operator {} --component {}{}", checked_name("the operator", gradient.op),
                            fmt::join(components, ","), gradient.per_channel ? " --per-channel" : "");
    }

    void write(const Edges& edges) {
        text += "edges";
        write_number("--sigma", edges.sigma);
        write_number("--low", edges.low);
        write_number("--high", edges.high);
    }

    void write(const Ramp& ramp) {
        text += "ramp";
        write_number("--dx", ramp.dx);
        write_number("--dy", ramp.dy);
        write_number("--offset", ramp.offset);
    }

    void write_number(std::string_view flag, std::optional<double> value) {
        if (value) {
            check_number(flag, *value);
            text += fmt::format(" {} {}", flag, *value);
        }
    }

    template <typename Enum>
    static std::string_view checked_name(std::string_view what, Enum value) {
        check_named(what, value);
        return name_of(value);
    }
};

Pipeline pipeline_of(const Chain& chain) {
    require(!chain.empty(), "the chain has no stage");
    ChainWriter writer;
    for (const Stage& stage : chain) {
        writer.write(stage);
    }
    return Pipeline(writer.text, {.load_kernel = [&](std::string_view place) {
                        return writer.kernels.at(parse_integer("--kernel", place));
                    }});
}

/// Whether the structs have a member for each of a stage's flags.
bool fits_a_struct(const WrittenStage& stage) {
    using Names = std::set<std::string_view>;
    const Names common = {"--border", "--border-value", "--alpha", "--linear"};
    const std::map<std::string_view, Names> by_filter = {
        {"convolve", {"--kernel", "--correlate", "--anchor", "--normalize", "--divisor", "--bias"}},
        {"blur", {"--sigma", "--radius", "--box"}},
        {"sharpen", {"--sigma", "--amount", "--threshold"}},
        {"gradient", {"--operator", "--component", "--per-channel"}},
        {"edges", {"--sigma", "--low", "--high"}},
        {"ramp", {"--dx", "--dy", "--offset"}}};
    const auto own = by_filter.find(stage.name);
    return own != by_filter.end() && std::ranges::all_of(stage.flags, [&](const auto& flag) {
               return common.contains(flag.first) || own->second.contains(flag.first);
           });
}

Convolve read_convolve(const Flags& flags) {
    Convolve convolve{flags.kernel("--kernel"), flags.has("--correlate"), flags.has("--normalize")};
    convolve.kernel.divisor *= flags.number("--divisor").value_or(1);
    convolve.kernel.bias = flags.number("--bias").value_or(convolve.kernel.bias);
    if (flags.has("--anchor")) {
        const std::vector<int> cell = flags.integers("--anchor", "X,Y");
        convolve.kernel.anchor = {cell[0], cell[1]};
    }
    return convolve;
}

Gradient read_gradient(const Flags& flags) {
    Gradient gradient{.op = flags.name("--operator", Gradient{}.op), .per_channel = flags.has("--per-channel")};
    if (flags.has("--component")) {
        gradient.components.clear();
        for (const std::string_view name : split(flags.text("--component"), ",")) {
            gradient.components.push_back(parse_name<Gradient::Component>("--component", name));
        }
    }
    return gradient;
}

decltype(Stage::filter) read_filter(std::string_view name, const Flags& flags) {
    const auto number = [&](const char* flag, double otherwise) { return flags.number(flag).value_or(otherwise); };
    if (name == "convolve") {
        return read_convolve(flags);
    }
    if (name == "blur" && flags.has("--box")) {
        const auto [width, height] = parse_size("--box", flags.text("--box"));
        return BoxBlur{width, height};
    }
    if (name == "blur") {
        const PerAxis sigma = flags.per_axis("--sigma");
        require(sigma.numbers.size() < 3, "a Chain cannot hold a third sigma; make a Pipeline from the text");
        return GaussianBlur{sigma.x(), sigma.numbers.size() == 2 ? std::optional(sigma.y()) : std::nullopt,
                            flags.integer("--radius")};
    }
    if (name == "sharpen") {
        return Sharpen{number("--sigma", Sharpen{}.sigma), number("--amount", Sharpen{}.amount),
                       number("--threshold", Sharpen{}.threshold)};
    }
    if (name == "gradient") {
        return read_gradient(flags);
    }
    if (name == "edges") {
        return Edges{number("--sigma", Edges{}.sigma), flags.number("--low"), flags.number("--high")};
    }
    return Ramp{number("--dx", Ramp{}.dx), number("--dy", Ramp{}.dy), number("--offset", Ramp{}.offset)};
}

}  // namespace

Pipeline::Pipeline(const Chain& chain) : Pipeline(pipeline_of(chain)) {}

Filter::Filter(const Chain& chain, const Shape& input, const Options& options)
    : Filter(Pipeline(chain).plan(input, options)) {}

Report apply_chain(const Chain& chain, ConstImageView input, ImageView output, const Options& options) {
    Options typed = options;
    typed.type = options.type.value_or(output.shape.type);
    return Filter(chain, input.shape, typed).run(input, output);
}

Image apply_chain(const Chain& chain, ConstImageView input, const Options& options) {
    const Filter filter(chain, input.shape, options);
    Image output(filter.output_shape());
    filter.run(input, output.view());
    return output;
}

Chain parse_chain(std::string_view text, const KernelLoader& load_kernel) {
    const std::vector<WrittenStage> written = split_chain(text);
    const Recipe recipe = Recipe::read(text, {.load_kernel = load_kernel});
    const KernelLoader loaded = [&](std::string_view name) { return recipe.source.kernels.at(std::string(name)); };
    Chain chain;
    for (const WrittenStage& stage : written) {
        require(fits_a_struct(stage),
                fmt::format("a Chain cannot hold this {}; make a Pipeline from the text", stage.name));
        const CommonFlags& common = recipe.stages.at(chain.size()).flags;
        chain.push_back({read_filter(stage.name, Flags(stage, loaded)), common.border, common.border_value,
                         common.alpha, common.linear});
    }
    return chain;
}

}  // namespace halation
