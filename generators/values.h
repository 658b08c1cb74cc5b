#pragma once

#include <map>
#include <vector>

#include "parts/border.h"
#include "parts/prefetcher.h"
#include "steps/grouping.h"

namespace halation::generators {

/// The images within one kernel, which are its inputs and the results of its steps, and the form in which each step
/// reads them.
class Values {
public:
    /// Gives `binding` a buffer for each input. `ahead_bytes` is as in `GeneratedPlan::Kernel`.
    Values(const Segment& segment, const Machine& machine, Binding& binding, const Grouping& grouping, int ahead_bytes);

    /// Gives a step's result its size. The caller then defines its samples.
    ValueFunc& start(int value) { return images_[value] = size_of(value); }
    [[nodiscard]] ValueFunc& operator[](int value) { return images_[value]; }
    [[nodiscard]] const ValueFunc& image_of(const Operand& operand) const {
        return is_input(operand.value) ? inputs_.at(segment_.input_of(operand)) : images_[operand.value];
    }
    [[nodiscard]] const Prefetcher& prefetcher() const { return prefetcher_; }

    [[nodiscard]] bool is_input(int value) const { return value < segment_.first(); }
    [[nodiscard]] bool is_read_in_place(const Operand& operand) const {
        return !machine_.is_gpu() && is_input(operand.value);
    }
    /// Whether any step works out where it reads.
    [[nodiscard]] bool gathers() const;

    [[nodiscard]] OperandFunc source_of(const Step& step, const Operand& operand) const;
    /// Gives the windows that read one copy in local memory the same Func.
    void share_copy(const Site& site, const Operand& operand, OperandFunc& source);
    /// A load can be computed in the rows that all its operands have in memory. If one of them is made for each tile,
    /// there is no such band, and a window must ask only for the rows near it.
    void take_held_rows(ValueFunc& load, const Step& step) const;

private:
    /// A value without its samples. A pointwise step or a formula has the size of its operand, so that a kernel gets
    /// each size once.
    [[nodiscard]] ValueFunc size_of(int value) const;
    void add_input(int value);
    /// What it takes to make a sample of a value from the kernel's inputs. All but plain arithmetic counts as much.
    [[nodiscard]] int operations_for(int value) const;
    /// The image as `OperandFunc::samples` has it for a step with a window. It may define `rows`.
    [[nodiscard]] Func windowed_samples(const Step& step, const Operand& operand, const Func& rows) const;

    const Segment& segment_;
    const Plan& plan_;
    const Machine& machine_;
    Binding& binding_;
    const Grouping& grouping_;
    /// One for each of the segment's inputs.
    std::vector<ValueFunc> inputs_;
    Prefetcher prefetcher_;
    /// By value.
    std::vector<ValueFunc> images_;
    /// By the operand of the step that makes it.
    std::map<const Operand*, Func> copies_;
};

}  // namespace halation::generators
