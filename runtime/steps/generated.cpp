#include "steps/generated.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <limits>
#include <map>
#include <set>

#include "steps/grouping.h"
#include "steps/inlining.h"
#include "steps/merging.h"
#include "steps/spreading.h"

namespace halation {
namespace {

/// Appends a step whose operands are known by their old places.
int append(Plan& plan, Step step, const std::vector<int>& places) {
    for (Operand& operand : step.operands) {
        operand.value = places[operand.value];
    }
    plan.steps.push_back(std::move(step));
    return plan.size() - 1;
}

std::set<int> values_read_by(const Step& step) {
    std::set<int> values;
    std::ranges::transform(step.operands, std::inserter(values, values.end()), &Operand::value);
    return values;
}

/// The plan with the values that are `is_repeated` computed again for each reader. Those readers that `shares` picks
/// have one copy between them.
Plan with_copies(const Plan& given, const std::vector<bool>& is_repeated, bool (*shares)(const Step&) = nullptr) {
    Plan plan;
    std::vector<int> places(given.size(), -1), shared = places;
    for (int value = 0; value < given.size(); ++value) {
        const bool is_own = shares == nullptr || !shares(given[value]);
        for (const int read : values_read_by(given[value])) {
            if (is_repeated[read]) {
                places[read] = is_own || shared[read] < 0 ? append(plan, given[read], places) : shared[read];
                shared[read] = is_own ? shared[read] : places[read];
            }
        }
        places[value] = is_repeated[value] ? -1 : append(plan, given[value], places);
    }
    return plan;
}

/// Converting an input again is cheaper than to store it, so each reader gets a conversion of its own. A CPU's window
/// would store it anyway, and those share one.
Plan with_own_conversions(const Plan& given, bool for_gpu) {
    std::vector<bool> converts_input(given.size());
    for (int value = 0; value < given.size() - 1; ++value) {
        const Step& step = given[value];
        converts_input[value] =
            step.is<Convert>() && given[step.operands.front().value].is<Input>() && !step.is_stored_whole;
    }
    return for_gpu ? with_copies(given, converts_input)
                   : with_copies(given, converts_input, [](const Step& reader) { return !reader.is_pointwise(); });
}

/// Likewise for a short formula of the inputs that is no smaller than they are, where a GPU's kernels for different
/// sizes would all read it.
Plan with_own_formulas(const Plan& given) {
    const auto input_bytes = [&](const Operand& operand) {
        const Step& read = given[operand.value];
        const Step& input = read.is<Convert>() ? given[read.operands.front().value] : read;
        return input.is<Input>() ? input.shape.row_bytes() : std::numeric_limits<std::uint32_t>::max();
    };
    const bool gathers = std::ranges::any_of(given.steps, &Step::gathers);
    std::vector<bool> is_repeated(given.size());
    for (int value = 0; value < given.size(); ++value) {
        const Step& step = given[value];
        std::size_t bytes = 0;
        for (const Operand& operand : step.operands) {
            // Each of its operations may come with a load, which counts for several.
            constexpr int for_its_loads = 4;
            const bool may_compute = step.is_pointwise() || (step.gathers() && !operand.is_sampled);
            is_repeated[operand.value] =
                is_repeated[operand.value] && may_compute &&
                is_worth_repeating(given[operand.value], for_its_loads * reads_of_each_sample(given, step, operand));
            bytes += input_bytes(operand);
        }
        is_repeated[value] = gathers && step.is<Formula>() && step.is_pointwise() && !step.operands.empty() &&
                             !step.is_leaf() && !step.is_stored_whole && value != given.size() - 1 &&
                             bytes <= step.shape.row_bytes();
    }
    return with_copies(given, is_repeated);
}

/// Puts each kernel right after those that it reads, which keeps few values alive at a time.
class Sorter {
public:
    Sorter(const Plan& given, const std::vector<int>& roots, GeneratedPlan& sorted)
        : given_(given), roots_(roots), sorted_(sorted), places_(given.size(), -1), members_(given.size()) {
        for (int value = 0; value < given.size(); ++value) {
            if (given[value].is<Input>()) {
                places_[value] = append(sorted.plan, given[value], places_);
            } else {
                members_[roots[value]].push_back(value);
            }
        }
    }

    void add_kernel(int root) {
        for (const int member : members_[root]) {
            for (const Operand& operand : given_[member].operands) {
                if (places_[operand.value] < 0 && roots_[operand.value] != root) {
                    add_kernel(operand.value);
                }
            }
        }
        const int first = sorted_.plan.size();
        for (const int member : members_[root]) {
            places_[member] = append(sorted_.plan, given_[member], places_);
        }
        sorted_.calls.push_back({first, places_[root]});
    }

private:
    const Plan& given_;
    const std::vector<int>& roots_;
    GeneratedPlan& sorted_;
    std::vector<int> places_;
    std::vector<std::vector<int>> members_;
};

/// Prefetching pays where a few calls take turns on a strip, all at about the same place.
int bytes_to_prefetch(const Plan& plan, std::size_t calls) {
    constexpr std::size_t most_calls = 8;
    const auto stays_near = [](const Step& step) {
        return !step.is_stored_whole && std::ranges::all_of(step.operands, [](const Operand& operand) {
            return operand.x.slides() && operand.y.slides() && !operand.needs_all_rows();
        });
    };
    const Shape& input = plan.input_shape();
    const bool pays = calls > 1 && calls <= most_calls && plan.last_readers().front() != 0 && plan[0].depth == 1 &&
                      std::ranges::all_of(plan.steps, stays_near);
    return pays ? input.channels * static_cast<int>(sample_bytes(input.type)) : 0;
}

/// Equal for segments that can share a kernel.
std::string likeness_of(const Segment& segment) {
    std::string text = segment.signature({.has_fixed_channels = true, .has_fixed_formulas = false});
    for (const Step& step : segment.steps()) {
        // A formula for RGBA may keep whole pixels in its vectors, if all its colours have the same offsets.
        const bool may_vary = step.is<Formula>() && std::get<Formula>(step.kind).results.size() != 4;
        const Fields fields = step.fields();
        for (const Fields::Number& number : fields.numbers) {
            text += !number.rule.empty()                            ? "?"
                    : number.origin == Origin::planner && !may_vary ? fmt::format("n{}", number.value)
                    : number.origin == Origin::caller               ? fmt::format("({})", number.name)
                                                      : fmt::format("o{}", static_cast<int>(number.origin));
        }
        for (const Fields::Table& table : fields.tables) {
            text += table.follows_size   ? "[?]"
                    : table.rule.empty() ? fmt::format("[{}]", fmt::join(*table.member, ","))
                                         : fmt::format("[{}?]", table.member->size());
        }
        text +=
            step.is<DenseFixed>() ? fmt::format("b{}", static_cast<int>(std::get<DenseFixed>(step.kind).bytes)) : "";
        for (const Operand& operand : step.operands) {
            const Shape& shape = segment.plan()[operand.value].shape;
            text +=
                fmt::format("r{:d}{:d}{:d}{},{}", operand.is_pointwise(), operand.y.is_whole,
                            step.is_pointwise() && shape.width == step.shape.width && shape.height == step.shape.height,
                            static_cast<int>(operand.border), operand.border_value);
            // A window on a value of the same kernel decides how that is laid out.
            if (!may_vary || operand.value >= segment.first()) {
                text += fmt::format("w{},{},{},{}", operand.x.first, operand.y.first, operand.x.size, operand.y.size);
            }
        }
    }
    return text;
}

}  // namespace

GeneratedPlan::GeneratedPlan(Plan given, bool for_gpu) {
    given = with_merged_turns(std::move(given));
    given = with_own_conversions(for_gpu ? with_own_formulas(given) : with_spread_reads(given), for_gpu);
    const std::vector<int> roots = kernel_roots(given, for_gpu);
    Sorter sorter(given, roots, *this);
    // The order of a loop's steps is part of its meaning.
    const bool has_loop = std::ranges::any_of(given.steps, &Step::is<Repeat>);
    for (int value = given.input_count(); value < given.size(); ++value) {
        if (roots[value] == value && (has_loop || given[value].is_leaf() || value == given.size() - 1)) {
            sorter.add_kernel(value);
        }
    }

    std::map<std::string, int> by_likeness;
    std::vector<Fields> first_numbers;
    for (Call& call : calls) {
        if (!plan[call.last].has_kernel()) {
            continue;
        }
        const Segment segment(plan, call.first, call.last);
        const Fields fields = segment.arguments();
        const int ahead_bytes = !for_gpu && &call == &calls.back() ? bytes_to_prefetch(plan, calls.size()) : 0;
        call.kernel = by_likeness.try_emplace(fmt::format("{} {}", likeness_of(segment), ahead_bytes), kernels.size())
                          .first->second;
        if (call.kernel == std::ssize(kernels)) {
            kernels.push_back({call.first, call.last, std::vector<bool>(fields.numbers.size()), ahead_bytes});
            first_numbers.push_back(fields);
        }
        for (std::size_t index = 0; index < fields.numbers.size(); ++index) {
            const Fields::Number &own = fields.numbers[index], &first = first_numbers[call.kernel].numbers[index];
            if (own.origin != Origin::planner || !own.rule.empty() ||
                std::bit_cast<std::uint64_t>(own.value) != std::bit_cast<std::uint64_t>(first.value)) {
                kernels[call.kernel].varies[index] = true;
            }
        }
    }
}

std::string GeneratedPlan::fingerprint(const Kernel& kernel) const {
    const Segment segment(plan, kernel.first, kernel.last);
    const Fields fields = segment.arguments();
    std::string text = fmt::format("{} {}", likeness_of(segment), kernel.ahead_bytes);
    for (std::size_t index = 0; index < fields.numbers.size(); ++index) {
        text += kernel.varies[index] ? " ?" : fmt::format(" {}", fields.numbers[index].value);
    }
    return text;
}

std::string GeneratedPlan::fingerprint() const {
    std::string text;
    std::ranges::for_each(kernels, [&](const Kernel& kernel) { text += fingerprint(kernel) + "\n"; });
    return text;
}

std::string jit_kernel_name(std::size_t index) {
    return index == 0 ? "fused" : fmt::format("fused_{}", index + 1);
}

}  // namespace halation
