#include "text/stage_syntax.h"

#include "core/words.h"
#include "plan/plan.h"
#include "text/kernel_text.h"

namespace halation {
namespace {

[[noreturn]] void refuse(const std::string& complaint) {
    throw Error(Error::Kind::usage, complaint);
}

/// Typed access to a stage's flags.
class Flags {
public:
    explicit Flags(const WrittenStage& stage) : stage_(stage) {}

    [[nodiscard]] bool has(std::string_view flag) const { return stage_.flags.contains(flag); }
    [[nodiscard]] const std::string& text(const std::string& flag) const { return stage_.flags.at(flag); }
    [[nodiscard]] std::optional<double> number(const std::string& flag) const {
        return has(flag) ? std::optional(parse_number(flag, text(flag))) : std::nullopt;
    }
    template <typename Enum>
    [[nodiscard]] Enum name(const std::string& flag, Enum otherwise) const {
        return has(flag) ? parse_name<Enum>(flag, text(flag)) : otherwise;
    }
    void exclude(std::string_view one, std::string_view other) const {
        if (has(one) && has(other)) {
            refuse(fmt::format("give {} or {}, not both", one, other));
        }
    }

private:
    const WrittenStage& stage_;
};

Convolve convolve_of(const Flags& flags, const KernelLoader& load_kernel) {
    if (!flags.has("--kernel")) {
        refuse("convolve needs --kernel, such as -k sharpen or -k '1,2,1;2,4,2;1,2,1'");
    }
    flags.exclude("--normalize", "--divisor");
    Convolve convolve{load_kernel(flags.text("--kernel")), flags.has("--correlate"), flags.has("--normalize")};
    convolve.kernel.divisor *= flags.number("--divisor").value_or(1);
    convolve.kernel.bias = flags.number("--bias").value_or(convolve.kernel.bias);
    if (flags.has("--anchor")) {
        const std::vector<std::string_view> cell = split(flags.text("--anchor"), ",");
        if (cell.size() != 2) {
            refuse(fmt::format("--anchor: {} is not X,Y", in_quotes(flags.text("--anchor"))));
        }
        convolve.kernel.anchor = {parse_integer("--anchor", cell[0]), parse_integer("--anchor", cell[1])};
    }
    return convolve;
}

Stage blur_of(const Flags& flags) {
    flags.exclude("--sigma", "--box");
    flags.exclude("--radius", "--box");
    if (flags.has("--box")) {
        const auto [width, height] = parse_size("--box", flags.text("--box"));
        return {BoxBlur{width, height}};
    }
    if (!flags.has("--sigma")) {
        refuse("blur needs --sigma S or --box W");
    }
    const std::string_view sigmas = flags.text("--sigma");
    const std::size_t comma = sigmas.find(',');
    GaussianBlur blur{parse_number("--sigma", sigmas.substr(0, comma))};
    if (comma != std::string_view::npos) {
        blur.sigma_y = parse_number("--sigma", sigmas.substr(comma + 1));
    }
    if (flags.has("--radius")) {
        blur.radius = parse_integer("--radius", flags.text("--radius"));
    }
    return {blur};
}

Gradient gradient_of(const Flags& flags) {
    Gradient gradient{.op = flags.name("--operator", Gradient::Operator::sobel),
                      .per_channel = flags.has("--per-channel")};
    if (flags.has("--component")) {
        gradient.components.clear();
        for (const std::string_view name : split(flags.text("--component"), ",")) {
            gradient.components.push_back(parse_name<Gradient::Component>("--component", name));
        }
    }
    return gradient;
}

Stage filter_of(const std::string& name, const Flags& flags, const KernelLoader& load_kernel) {
    if (name == "convolve") {
        return {convolve_of(flags, load_kernel)};
    }
    if (name == "blur") {
        return blur_of(flags);
    }
    if (name == "sharpen") {
        const Sharpen usual;
        return {Sharpen{flags.number("--sigma").value_or(usual.sigma), flags.number("--amount").value_or(usual.amount),
                        flags.number("--threshold").value_or(usual.threshold)}};
    }
    if (name == "gradient") {
        return {gradient_of(flags)};
    }
    if (name == "edges") {
        return {Edges{flags.number("--sigma").value_or(Edges{}.sigma), flags.number("--low"), flags.number("--high")}};
    }
    const Ramp usual;
    return {Ramp{flags.number("--dx").value_or(usual.dx), flags.number("--dy").value_or(usual.dy),
                 flags.number("--offset").value_or(usual.offset)}};
}

Stage build_stage(const WrittenStage& written, const KernelLoader& load_kernel) {
    const Flags flags(written);
    Stage stage = filter_of(written.name, flags, load_kernel);
    if (flags.has("--border") &&
        (lower_case(flags.text("--border")) == "reflect" || lower_case(flags.text("--border")) == "mirror")) {
        refuse(fmt::format(
            "--border {} means different things in different tools; write reflect101 (cb|abcd) or symmetric (ba|abcd)",
            flags.text("--border")));
    }
    stage.border = flags.name("--border", flags.has("--border-value") ? Border::constant : stage.border);
    if (flags.has("--border-value") && stage.border != Border::constant) {
        refuse("--border-value needs --border constant");
    }
    stage.border_value = flags.number("--border-value").value_or(0);
    stage.alpha = flags.name("--alpha", stage.alpha);
    stage.linear = flags.has("--linear");
    return stage;
}

StageSyntax reading_pixels(StageSyntax syntax) {
    syntax.flags.insert(syntax.flags.end(),
                        {{"--border", "NAME", "clamp, reflect101 (default), symmetric, wrap, constant or crop"},
                         {"--border-value", "V", "What a constant border holds (default 0)"},
                         {"--alpha", "NAME", "auto (default), weighted, keep or separate"},
                         {"--linear", "", "Decode sRGB before the stage and encode after it"}});
    return syntax;
}

}  // namespace

const std::vector<StageSyntax>& stage_syntaxes() {
    static const std::vector<StageSyntax> syntaxes = {
        reading_pixels(
            {"convolve",
             "Convolve with any kernel",
             {{"--kernel", "K", "Numbers such as '1,2,1;2,4,2;1,2,1', a file, or one of " + kernel_names(), "-k"},
              {"--correlate", "", "Do not flip the kernel, like OpenCV's filter2D"},
              {"--anchor", "X,Y", "The cell that lies on the output pixel (default: the centre)"},
              {"--normalize", "", "Divide by the sum of the weights"},
              {"--divisor", "D", "Divide by D"},
              {"--bias", "B", "Add B after dividing"}}}),
        reading_pixels({"blur",
                        "Gaussian or box blur",
                        {{"--sigma", "S[,SY]", "The Gaussian's standard deviation in pixels"},
                         {"--radius", "R", "Where it is cut off (default: 3 sigma for u8, else 4)"},
                         {"--box", "W[xH]", "The mean of a rectangle"}}}),
        reading_pixels({"sharpen",
                        "Unsharp mask",
                        {{"--sigma", "S", "The size of the detail (default 1)"},
                         {"--amount", "A", "How much of the detail to add (default 1)"},
                         {"--threshold", "T", "Leave smaller detail alone (default 0)"}}}),
        reading_pixels({"gradient",
                        "Slopes of brightness",
                        {{"--operator", "NAME", "sobel (default), scharr, prewitt or central"},
                         {"--component", "LIST", "magnitude (default), x, y or angle; a list gives a channel each"},
                         {"--per-channel", "", "Of each colour, not of luma"}}}),
        reading_pixels({"edges",
                        "Canny's edge detector",
                        {{"--sigma", "S", "Blur first (default 1.4)"},
                         {"--low", "L", "An edge goes on above this Sobel magnitude"},
                         {"--high", "H", "An edge starts above this one (default: both from the histogram)"}}}),
        {"ramp",
         "Draw offset + dx * x + dy * y",
         {{"--dx", "N", "Default 1"}, {"--dy", "N", "Default 1"}, {"--offset", "N", "Default 0"}}},
    };
    return syntaxes;
}

Chain build_chain(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel) {
    Chain chain;
    for (const WrittenStage& stage : stages) {
        chain.push_back(build_stage(stage, load_kernel));
    }
    check_chain(chain);
    return chain;
}

Chain parse_chain(std::string_view text, const KernelLoader& load_kernel) {
    return build_chain(split_chain(text), load_kernel);
}

}  // namespace halation
