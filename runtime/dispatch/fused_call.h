#pragma once

#include <map>
#include <string>

#include "dispatch/bound_call.h"
#include "steps/fused.h"

namespace halation {

/// A pipeline that was compiled for one piece of a plan.
struct FusedPipeline {
    /// Differs from that of any other code, since OpenCL dumps name their files by it.
    std::string name;
    int (*call)(void** arguments) = nullptr;
    const halide_filter_metadata_t* metadata = nullptr;
};

/// Such a pipeline, with its arguments matched to a plan for the real size.
class FusedCall {
public:
    /// `values` has for each step of the piece its place in `plan`, or -1 where that plan has other steps.
    FusedCall(FusedPipeline pipeline, const Piece& piece, const std::vector<int>& values, const Plan& plan,
              const std::map<std::string, double>& params);

    [[nodiscard]] const FusedPipeline& pipeline() const { return pipeline_; }
    /// The value that it makes. If `joined` is not 0, that is the hysteresis step which reads the value.
    [[nodiscard]] int made() const { return made_; }
    [[nodiscard]] int joined() const { return joined_; }
    [[nodiscard]] const std::string& description() const { return description_; }

    /// Fills `values[made()]`. Both spans have an entry for each step. `needed` is empty where all rows are.
    void run(CallContext& context, std::span<const Storage> values, std::span<const Region> needed) const;

private:
    struct Argument {
        enum class Role { context, number, first_row, row_count, image } role;
        halide_type_t type;
        halide_scalar_value_t number = {};
        int value = 0;
        int channels = 0;
    };

    FusedPipeline pipeline_;
    int made_;
    int joined_ = 0;
    std::string description_;
    std::vector<Argument> arguments_;
};

/// A plan, and the calls that compute it.
struct FusedCalls {
    Plan plan;
    std::vector<FusedCall> calls;
    /// The calls can make any band of the output. Otherwise they are asked only for all of it.
    bool makes_bands = false;
};

/// One line for each call.
[[nodiscard]] std::string describe(const Plan& plan, std::span<const FusedCall> calls);

/// `pipelines` were compiled from the pieces of `nominal`, which is `plan` for the nominal size.
[[nodiscard]] FusedCalls fused_calls_for(Plan plan, const Plan& nominal, const std::vector<FusedPipeline>& pipelines,
                                         const std::map<std::string, double>& params);

}  // namespace halation
