#pragma once

#include <optional>
#include <vector>

#include "halation/pipeline.h"
#include "stages/stage_syntax.h"

namespace halation {

/// All that a plan depends on, beside the recipe.
struct PlanRequest {
    Shape input;
    std::optional<SampleType> type = {};
    View view = View::automatic;
    InputMeaning meaning = {};
};

struct Planned {
    Plan plan;
    OutputMeaning meaning;
};

/// What a `Pipeline` holds: stages whose settings have been checked.
struct Recipe {
    std::vector<BoundStage> stages;

    [[nodiscard]] static Recipe of(const std::vector<WrittenStage>& stages, const KernelLoader& load_kernel);
    [[nodiscard]] static Recipe of(const Chain& chain);
    [[nodiscard]] static const Recipe& of(const Pipeline& pipeline) { return *pipeline.recipe_; }
    [[nodiscard]] Pipeline pipeline() const { return Pipeline(std::make_shared<const Recipe>(*this)); }

    [[nodiscard]] bool reads_input() const { return stages.front().kind->syntax.reads_image; }
    [[nodiscard]] Result result() const;
    [[nodiscard]] bool is_signed() const;
    [[nodiscard]] SampleType default_type(SampleType input) const;
    /// Pure, and the same for every backend. Throws on a request that is wrong or past a limit.
    [[nodiscard]] Planned plan(const PlanRequest& request) const;

    /// Likely mistakes in the settings that are no errors. `saturates` says that results past white are cut off.
    [[nodiscard]] std::vector<std::string> hints(bool saturates) const;
    /// The stages' kernels as they lie on the image, in lines for people.
    [[nodiscard]] std::string describe_kernels(SampleType input) const;
};

}  // namespace halation
