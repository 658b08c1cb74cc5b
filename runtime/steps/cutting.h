#pragma once

#include <optional>
#include <set>

#include "steps/grouping.h"

namespace halation {

struct Reading {
    int reader;
    const Operand* operand;
};

/// Whether it reads at other places than its own, or at least is laid out for that.
[[nodiscard]] bool has_window(const Step& step, const Operand& operand);
/// Whether its definition fits into any host, at any place. A CPU has a method of its own for boxes.
[[nodiscard]] bool shares_tiles(const Step& step, bool for_gpu);
/// Whether it gathers by a plain expression, without loops of its own.
[[nodiscard]] bool is_inline_gather(const Step& step, bool for_gpu);

/// Chooses where generated kernels end. It is told of each step once that has a home, from the last to the first.
class Cutter {
public:
    /// The three lists are by value, and the caller goes on filling them.
    Cutter(const Plan& plan, bool for_gpu, const std::vector<Home>& homes,
           const std::vector<std::vector<Reading>>& direct_readings, const std::vector<bool>& is_load)
        : plan_(plan),
          for_gpu_(for_gpu),
          homes_(homes),
          direct_readings_(direct_readings),
          is_load_(is_load),
          kernels_(plan.size()),
          windows_above_(plan.size()),
          gathered_(plan.size()),
          choices_above_(plan.size()) {}

    /// Whether the kernel of its readers can compute it.
    [[nodiscard]] bool may_join_kernel(int value) const;
    void add_to_kernel(int value);
    /// Whether a step that gathers reads it, or something that is made from it.
    [[nodiscard]] bool is_gathered(int value) const { return gathered_[value].has_value(); }

private:
    /// How a value is computed where a step that gathers reads it, or something that is made from it.
    struct Gathering {
        /// How often its code stands in the kernel, and how often each of its samples is computed.
        int copies = 1;
        double repeats = 1;
    };

    /// What the steps of a kernel have in common so far.
    struct KernelState {
        int nodes = 0;
        /// One of its windows that has a border.
        const Operand* bordered = nullptr;
        /// The values that its steps read, and that are not among them.
        std::set<int> inputs = {};
    };

    [[nodiscard]] int size_of(int value, const std::optional<Gathering>& gathering) const;
    [[nodiscard]] bool passes_border_on(const Step& step, const Operand* window) const;
    [[nodiscard]] bool suits_gathers(int value) const;

    const Plan& plan_;
    bool for_gpu_;
    const std::vector<Home>& homes_;
    const std::vector<std::vector<Reading>>& direct_readings_;
    const std::vector<bool>& is_load_;
    /// By root.
    std::vector<KernelState> kernels_;
    /// By value: within the kernel of its readers, a window reads it or something that is made from it.
    std::vector<bool> windows_above_;
    /// By value, for the kernel of its readers.
    std::vector<std::optional<Gathering>> gathered_;
    /// By value: how many formulas with a result for each channel stand in a row between it and its kernel's result.
    std::vector<int> choices_above_;
};

}  // namespace halation
