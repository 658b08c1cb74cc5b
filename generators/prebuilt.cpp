// The generator "step": any algorithm, with the planner's values as run-time arguments.
// Its parameters are algorithm=, input=, output= and side=, which fixes a square kernel's size unless it is 0.
// Halide's Generator class wants its inputs declared beforehand,
// whereas here each algorithm asks for what it needs.
#include <array>
#include <map>

#include "algorithms/algorithms.h"
#include "lowering.h"

namespace halation::generators {
namespace {

using Internal::AbstractGenerator;

class RunTimeArguments final : public Arguments {
public:
    Source image(int index, Type type) override {
        const std::array<const char*, 2> names = {"input", "second"};
        const ImageParam& image = buffer(names.at(index), type, 2);
        const auto held_row = [image](const Expr& row, const Expr&) {
            return clamp(row, image.dim(1).min(), image.dim(1).max());
        };
        return {image,    integer("width"),   integer("height"), integer("channels"),
                held_row, image.dim(1).min(), image.dim(1).max()};
    }

    Expr scalar(const std::string& name, Type type) override {
        if (side != 0 && name.starts_with("kernel_")) {
            return side;
        }
        const auto [found, is_new] = scalars_.try_emplace(name, type, name);
        if (is_new) {
            parameters.push_back(found->second.parameter());
            if (name == "channels") {
                found->second.set_range(1, 4);
            } else if (name.starts_with("kernel_")) {
                found->second.set_range(1, 1 << 14);
            }
        }
        return cast(type, Expr(found->second));
    }

    Lookup table(const std::string& name, Type type) override {
        return [table = buffer(name, type, 1)](const Expr& index) {
            return table(unsafe_promise_clamped(index, 0, table.dim(0).max()));
        };
    }

    const std::vector<double>* known_table(const std::string& /*name*/) override { return nullptr; }

    int side = 0;
    std::vector<Parameter> parameters;

private:
    const ImageParam& buffer(const std::string& name, Type type, int dimensions) {
        const auto [found, is_new] = buffers_.try_emplace(name, type, dimensions, name);
        if (is_new) {
            found->second.dim(0).set_min(0);
            parameters.push_back(found->second.parameter());
        }
        return found->second;
    }

    std::map<std::string, Param<>> scalars_;
    std::map<std::string, ImageParam> buffers_;
};

class StepGenerator final : public AbstractGenerator {
public:
    explicit StepGenerator(GeneratorContext context) : context_(std::move(context)) {}

    std::string name() override { return "step"; }
    [[nodiscard]] GeneratorContext context() const override { return context_; }
    void set_generatorparam_value(const std::string& name, const std::string& value) override { params_[name] = value; }

    Pipeline build_pipeline() override {
        output();
        return pipeline_;
    }

    std::vector<ArgInfo> arginfos() override {
        const Func result = output();
        std::vector<ArgInfo> infos;
        for (const Parameter& parameter : arguments_.parameters) {
            infos.push_back({parameter.name(),
                             Internal::ArgInfoDirection::Input,
                             parameter.is_buffer() ? Internal::ArgInfoKind::Buffer : Internal::ArgInfoKind::Scalar,
                             {parameter.type()},
                             parameter.dimensions()});
        }
        infos.push_back(
            {result.name(), Internal::ArgInfoDirection::Output, Internal::ArgInfoKind::Buffer, result.types(), 2});
        return infos;
    }

    std::vector<Parameter> input_parameter(const std::string& name) override {
        return {*std::ranges::find(arguments_.parameters, name, &Parameter::name)};
    }

    std::vector<Func> output_func(const std::string& /*name*/) override { return {output()}; }

    // Only a generator that is called from another one needs the rest.
    void set_generatorparam_value(const std::string& /*name*/, const LoopLevel& /*level*/) override {}
    void bind_input(const std::string& /*name*/, const std::vector<Parameter>& /*values*/) override {}
    void bind_input(const std::string& /*name*/, const std::vector<Func>& /*values*/) override {}
    void bind_input(const std::string& /*name*/, const std::vector<Expr>& /*values*/) override {}
    bool emit_cpp_stub(const std::string& /*path*/) override { return false; }
    bool emit_hlpipe(const std::string& /*path*/) override { return false; }
    [[nodiscard]] bool allow_out_of_order_inputs_and_outputs() const override { return true; }

private:
    Func output() {
        if (!output_.defined()) {
            const Target& target = context_.target();
            arguments_.side = std::stoi(params_.at("side"));
            const Context context{arguments_, target, type_named(params_.at("input"), target),
                                  type_named(params_.at("output"), target)};
            const Built built = build_algorithm(params_.at("algorithm"), context);
            output_ = built.output;
            const Expr input_row = built.reads_in_bursts ? arguments_.integer("first_row") -
                                                               arguments_.image(0, context.input).first_held_row
                                                         : Expr();
            pipeline_ = pipeline_of(built, context.input, input_row);
            output_.output_buffer().dim(0).set_min(0).dim(1).set_min(0);
        }
        return output_;
    }

    GeneratorContext context_;
    std::map<std::string, std::string> params_;
    RunTimeArguments arguments_;
    Func output_;
    Pipeline pipeline_;
};

const Internal::RegisterGenerator registration("step", [](const GeneratorContext& context) {
    return std::make_unique<StepGenerator>(context);
});

}  // namespace
}  // namespace halation::generators
