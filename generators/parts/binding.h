#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lowering/lowering.h"
#include "steps/segment.h"

namespace halation::generators {

using Lookup = std::function<Expr(Expr)>;

/// Where definitions get the values that the planner chose. Each is asked for by the member of the plan that holds it,
/// and is either a constant or an argument. That is all that sets a generated kernel apart from a prebuilt one.
class Binding {
public:
    /// For a prebuilt kernel, whose constants are those that its specialisation takes for granted.
    Binding(const Segment& segment, const Specialisation& specialisation);
    /// For a generated kernel, whose arguments are the numbers that vary.
    Binding(const Segment& segment, const std::vector<bool>& varies);

    Expr number(const void* member, Type type);
    Lookup table(const Numbers& member, Type type);
    Param<> scalar(const std::string& name, Type type);
    ImageParam buffer(const std::string& name, Type type, int dimensions);

    [[nodiscard]] bool is_constant(const void* member) const { return constants_.contains(member); }
    /// Its tables are constants then, and so are the numbers of all steps but formulas, unless they follow a param.
    [[nodiscard]] bool is_generated() const { return is_generated_; }
    [[nodiscard]] bool has_fixed_channels() const { return has_fixed_channels_; }
    /// In the order in which they were first asked for.
    [[nodiscard]] const std::vector<Argument>& arguments() const { return arguments_; }

private:
    explicit Binding(const Segment& segment);

    Fields fields_;
    bool is_generated_ = false;
    bool has_fixed_channels_ = true;
    std::set<const void*> constants_;
    /// The largest value of an argument that is 1 or more.
    std::map<const void*, int> limits_;
    std::vector<Argument> arguments_;
    std::map<std::string, Param<>> scalars_;
    std::map<std::string, ImageParam> buffers_;
    /// By their numbers and their type.
    std::map<std::pair<Numbers, std::uint32_t>, Buffer<>> tables_;
};

}  // namespace halation::generators
