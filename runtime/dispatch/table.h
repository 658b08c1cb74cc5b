#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "dispatch/calls.h"
#include "driver/table.h"

namespace halation {

/// Owns the driver's table for some calls, with each kernel's arguments bound to the plan's numbers.
class CallTable {
public:
    /// A number, or with a count a table, that a compiled function works out from its params.
    struct Tuning {
        std::string rule;
        int count = 0;
        halide_type_t type;
        /// Where it starts in a job's `tuned`.
        int word = 0;
    };

    /// Of the program's params, those named here stay arguments. The others have the values that the plan has.
    explicit CallTable(Calls calls, const std::vector<std::string>& params = {});
    CallTable(const CallTable&) = delete;
    CallTable& operator=(const CallTable&) = delete;
    ~CallTable() = default;

    [[nodiscard]] const Calls& calls() const { return calls_; }
    [[nodiscard]] const Plan& plan() const { return calls_.plan; }
    [[nodiscard]] const halation_table& table() const { return table_; }
    /// A run at the planned size.
    [[nodiscard]] halation_job job() const {
        return {&table_, sizes_.data(), nullptr, nullptr, nullptr, halation_mixed, nullptr, nullptr};
    }
    /// The rule of `SizeRules` for each of a job's sizes.
    [[nodiscard]] const std::vector<int>& size_rules() const { return size_rules_; }
    [[nodiscard]] const std::vector<Tuning>& tunings() const { return tunings_; }
    [[nodiscard]] int tuned_words() const { return tuned_words_; }
    /// For a device, which adds its handles of the tables.
    [[nodiscard]] std::span<halation_argument> arguments_of(std::size_t call) { return arguments_[call]; }

private:
    halation_argument bind(const halide_filter_argument_t& wanted, const Segment& segment, const Fields& fields,
                           const std::vector<std::string>& params);
    int tuned_word(Tuning wanted);
    void add_call(const Call& call, const std::vector<std::string>& params);

    Calls calls_;
    std::vector<int> outputs_, size_rules_;
    halation_table table_ = {};
    std::vector<halation_size> sizes_;
    std::vector<halation_value> values_;
    std::vector<halation_kernel_call> kernel_calls_;
    std::vector<halation_pass> passes_;
    std::vector<Tuning> tunings_;
    int tuned_words_ = 0;
    /// What those point to.
    std::deque<std::vector<halation_operand>> operands_;
    std::deque<std::vector<halation_argument>> arguments_;
    /// By the plan's table and the kernel's type for it. Steps may share one.
    std::map<std::pair<const Numbers*, std::uint32_t>, std::vector<std::byte>> numbers_;
    std::deque<std::vector<int>> calls_of_passes_;
};

[[nodiscard]] inline std::span<const std::byte> table_bytes(const halation_argument& table) {
    return {static_cast<const std::byte*>(table.numbers), std::size_t{1} * table.count * table.type.bytes()};
}

}  // namespace halation
