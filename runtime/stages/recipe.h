#pragma once

#include <optional>
#include <vector>

#include "halation/pipeline.h"
#include "program/program.h"
#include "stages/adjustables.h"
#include "stages/stage_syntax.h"

namespace halation {

/// All that a plan depends on, beside the recipe.
struct PlanRequest {
    Shape input;
    std::optional<SampleType> type = {};
    View view = View::automatic;
    InputMeaning meaning = {};
    std::vector<FurtherImage> further = {};
    /// Its kernels will be generated, so no formula has to fit the interpreter.
    bool is_generated = false;
    /// The input's size only stands in for the one that the compiled code will get.
    bool is_nominal = false;
    /// As in `Options`.
    bool is_unrounded = false;
};

/// All that a recipe was read from, so that the compiler can read the same without any file.
struct RecipeSource {
    std::string text;
    std::map<std::string, double> params = {};
    /// By the text that names each.
    std::map<std::string, Kernel, std::less<>> kernels = {};
    /// Which of a program's outputs is wanted, or all of them.
    static constexpr int all_outputs = -1;
    int output = 0;
    /// Set for `compile`, where params that have a range stay arguments in a stage's flags too. Those that it names are
    /// taken to lie in only a part of their range.
    std::optional<Ranges> ranges = {};
    /// The params that come with each run, as further images of one sample, after those of the text.
    std::vector<std::string> given = {};
    /// Unless this is empty, the recipe is the backward pass. After all other images it takes the gradient of each
    /// output that is not declared as integers. It makes the gradients of these inputs, of which `in` is 0.
    std::vector<int> gradients = {};
};

/// For a Python wheel, which has a layout of its own. Empty paths stand for those of an ordinary installation.
struct CompilerPlace {
    std::string compiler = {};
    std::string halide_folder = {};
};

struct Planned {
    Plan plan;
    OutputMeaning meaning;
    /// Results may lie outside the range of an integer type.
    bool may_saturate = false;
    /// What missing samples are in an integer type.
    double filler = 0;
    /// Those above are the first output's.
    std::vector<OutputMeaning> further_meanings = {};
    SizeRules sizes = {};
};

/// What a `Pipeline` holds: a chain or a program, with stages whose settings have been checked.
struct Recipe {
    /// A program's are those of all its definitions, in the order written.
    std::vector<BoundStage> stages;
    /// Null for a chain.
    std::shared_ptr<const program::Program> program = {};
    RecipeSource source = {};
    /// Set if it runs as fused code.
    std::optional<CompilerPlace> jit = {};

    [[nodiscard]] static Recipe read(std::string_view text, const PipelineOptions& options = {});
    [[nodiscard]] static Recipe read(const RecipeSource& source, bool writes_out_loops = false);
    [[nodiscard]] static Recipe of(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel);
    [[nodiscard]] static const Recipe& of(const Pipeline& pipeline) { return *pipeline.recipe_; }
    [[nodiscard]] Pipeline pipeline() const { return Pipeline(std::make_shared<const Recipe>(*this)); }

    /// The same, for another of its outputs or for all.
    [[nodiscard]] Recipe with_output(int output) const;
    /// Those that are wanted. Empty for a chain.
    [[nodiscard]] std::span<const program::Output> outputs() const;
    /// The type that the `output` line of the first of them names.
    [[nodiscard]] std::optional<SampleType> declared_type() const;

    [[nodiscard]] bool reads_input() const;
    /// Whether any output has the size of `in`, or one that follows it.
    [[nodiscard]] bool needs_size() const;
    [[nodiscard]] std::vector<std::string> further_images() const;
    /// Throws a usage error unless these are the names of `further_images()`. `value` is what `--with` takes.
    void check_further(const std::vector<std::string>& given, std::string_view value) const;
    /// The params that compiled code takes as arguments.
    [[nodiscard]] std::vector<program::Param> free_params() const;
    [[nodiscard]] Result result() const;
    [[nodiscard]] bool is_signed() const;
    /// It goes by the types of the request's images.
    [[nodiscard]] SampleType default_type(const PlanRequest& request) const;
    /// Pure, and the same for every backend. Throws on a request that is wrong or past a limit.
    [[nodiscard]] Planned plan(const PlanRequest& request) const;

    /// For a recipe with `gradients`: the program that makes them for this request.
    [[nodiscard]] Recipe backward(const PlanRequest& request) const;
    /// The image of each definition of a program, in a plan that is not finished.
    [[nodiscard]] std::vector<Signal> plan_images(PlanBuilder& plan, const PlanRequest& request) const;

    /// Whether a stage has `--indices`, and whether all that it does is to move samples.
    [[nodiscard]] bool takes_indices() const;
    [[nodiscard]] bool moves_samples() const;
    /// Whether the planes of plain data may be filtered as images of their own.
    [[nodiscard]] bool treats_channels_alike() const;
    /// Whether it takes the last channel of an input for alpha.
    [[nodiscard]] bool has_alpha(int channels, const InputMeaning& meaning) const;
    /// Whether a chain takes luma of 4 channels of plain data, and so ignores the last as if it were alpha.
    [[nodiscard]] bool ignores_last_channel(const Shape& input, const InputMeaning& meaning) const;

    /// Likely mistakes in the settings that are no errors. `saturates` says that results past white are cut off.
    [[nodiscard]] std::vector<std::string> hints(bool saturates) const;
    /// The stages' kernels as they lie on the image, in lines for people.
    [[nodiscard]] std::string describe_kernels(SampleType input, bool is_volume) const;
};

}  // namespace halation
