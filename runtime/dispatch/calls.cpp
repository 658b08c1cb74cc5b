#include "dispatch/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "core/backends.h"
#include "core/names.h"
#include "core/types.h"
#include "dispatch/pieces.h"
#include "dispatch/printable.h"
#include "driver/processor.h"
#include "steps/interpreted.h"
#include "steps/spreading.h"

namespace halation {
namespace {

/// The kernels of one backend, by signature.
class Catalogue {
public:
    explicit Catalogue(Backend backend) {
        for (const Prebuilt& each : all_prebuilt()) {
            if (each.backend == backend && (!each.needs_vnni || instruction_set_for(backend) == halation_vnni)) {
                by_signature_.emplace(each.signature, &each);
                longest_ = std::max(longest_, each.steps);
            }
        }
    }

    [[nodiscard]] Call longest_call(const Plan& plan, int first) const {
        for (int last = std::min(first + longest_, plan.size()) - 1; last >= first; --last) {
            if (const Prebuilt* prebuilt = find(Segment(plan, first, last))) {
                return {first, last,
                        KernelCode::of(std::string(prebuilt->name), prebuilt->call, *prebuilt->metadata())};
            }
        }
        return {first, first};
    }

private:
    [[nodiscard]] const Prebuilt* find(const Segment& segment) const {
        const std::string kinds = segment.kinds();
        if (const auto next = by_signature_.lower_bound(kinds);
            next == by_signature_.end() || !next->first.starts_with(kinds)) {
            return nullptr;
        }
        // A kernel that goes through global memory is taken only where no other fits.
        const Prebuilt* best = nullptr;
        for (const Specialisation specialisation : {Specialisation{true, true, true},
                                                    {.has_byte_weights = true},
                                                    {true, true},
                                                    {true, false},
                                                    {false, true},
                                                    {}}) {
            for (auto [each, end] = by_signature_.equal_range(segment.signature(specialisation)); each != end; ++each) {
                const Prebuilt* candidate = each->second;
                if (candidate->uses_local_memory ? segment.fits_local_memory() : best == nullptr) {
                    best = candidate;
                }
            }
            if (best != nullptr && (best->uses_local_memory || best->backend != Backend::opencl)) {
                break;
            }
        }
        // Asked last, since it looks through the whole plan.
        return best != nullptr && segment.is_closed() ? best : nullptr;
    }

    std::multimap<std::string_view, const Prebuilt*> by_signature_;
    int longest_ = 1;
};

const Catalogue& catalogue_of(Backend backend) {
    static const std::vector<Catalogue> all = [] {
        std::vector<Catalogue> made;
        made.reserve(names<Backend>.size());
        for (std::size_t each = 0; each < names<Backend>.size(); ++each) {
            made.emplace_back(static_cast<Backend>(each));
        }
        return made;
    }();
    return all.at(static_cast<std::size_t>(backend));
}

Call printed_if_longer(const Plan& plan, Call prebuilt, bool varies) {
    const int last = end_of_printable(plan, prebuilt.first, !varies && prebuilt.code.call == nullptr);
    if (last < 0 || (prebuilt.code.call != nullptr && prebuilt.last >= last)) {
        return prebuilt;
    }
    PrintedFormula formula = printed(Segment(plan, prebuilt.first, last), varies);
    return {prebuilt.first, last, {.name = printed_name(formula.source), .printed = std::move(formula)}};
}

/// Lets a step read only its own type, from this operand on. Returns how many steps that put before it.
int convert_operands(Plan& plan, int reader, std::size_t first_operand = 0) {
    std::vector<Step> added;
    std::vector<Operand> operands = plan[reader].operands;
    const SampleType type = plan[reader].shape.type;
    for (Operand& operand : std::span(operands).subspan(first_operand)) {
        if (Step converted = {Convert{}, {{operand.value}}, plan[operand.value].shape}; converted.shape.type != type) {
            converted.shape.type = type;
            converted.depth = plan[operand.value].depth;
            converted.description = fmt::format("convert to {}", name_of(type));
            operand.value = reader + static_cast<int>(added.size());
            added.push_back(std::move(converted));
        }
    }
    plan.insert(reader, added);
    plan.steps[reader + added.size()].operands = operands;
    return static_cast<int>(added.size());
}

/// Takes one step from a `Sample` that has no kernel towards the one that serves all.
void generalise_sample(Plan& plan, int value) {
    Step step = plan[value];
    if (!is_float(step.shape.type)) {
        step.shape.type = SampleType::f32;
        step.output = 0;
        plan.insert(value, {step});
        Step& rounded = plan.steps[value + 1];
        rounded.kind = Convert{};
        rounded.operands = {{value}};
        rounded.description = fmt::format("round to {}", name_of(rounded.shape.type));
        return;
    }
    if (plan[step.operands.front().value].shape.type != step.shape.type && std::get<Sample>(step.kind).stays_inside) {
        const std::vector<Operand> addresses(step.operands.begin() + 1, step.operands.end());
        plan.steps[value].operands.resize(1);
        std::vector<Operand>& operands = plan.steps[value + convert_operands(plan, value)].operands;
        operands.insert(operands.end(), addresses.begin(), addresses.end());
    } else if (!std::exchange(std::get<Sample>(plan.steps[value].kind).stays_inside, false) &&
               convert_operands(plan, value, 1) == 0 && convert_operands(plan, value) == 0) {
        plan.steps[value] = in_general(step);
    }
}

}  // namespace

Calls prebuilt_calls(Plan plan, Backend backend) {
    plan = backend == Backend::opencl ? with_short_formulas(std::move(plan)) : with_spread_reads(plan);
    constexpr int many_formulas = 16;
    const bool varies = std::ranges::count_if(plan.steps, &Step::is<Formula>) > many_formulas;
    std::vector<Call> calls;
    for (int first = 0; first < plan.size();) {
        Call call = catalogue_of(backend).longest_call(plan, first);
        if (backend == Backend::opencl) {
            call = printed_if_longer(plan, std::move(call), varies);
        } else if (call.code.call == nullptr && plan[first].is<Formula>()) {
            // With its operands converted, a formula may find a kernel after all.
            if (convert_operands(plan, first) == 0) {
                plan.steps[first] = interpreted(plan, first);
            }
            continue;
        } else if (call.code.call == nullptr && plan[first].is<Sample>() &&
                   !std::get<Sample>(plan[first].kind).is_general) {
            generalise_sample(plan, first);
            continue;
        } else if (call.code.call == nullptr && plan[first].is<Polyphase>() && convert_operands(plan, first) != 0) {
            continue;
        }
        if (call.code.call != nullptr || call.code.printed || plan[first].is<Hysteresis>() ||
            plan[first].is<Repeat>()) {
            calls.push_back(call);
        } else if (!plan[first].is<Input>()) {
            throw std::logic_error(fmt::format("generators/variants.cmake lacks a kernel for '{}' to {} on {}",
                                               plan[first].description, name_of(plan[first].shape.type),
                                               name_of(backend)));
        }
        first = call.last + 1;
    }
    return {std::move(plan), calls};
}

int instruction_set_for(Backend backend) {
    static const int best = halation_instruction_set();
    return std::min<int>(best, backend == Backend::avx512 ? halation_vnni
                               : backend == Backend::avx2 ? halation_avx2
                                                          : halation_baseline);
}

bool processor_runs(Backend backend) {
    return backend == Backend::avx512 ? instruction_set_for(backend) >= halation_avx512
           : backend == Backend::avx2 ? instruction_set_for(backend) == halation_avx2
                                      : !is_gpu(backend);
}

std::string Calls::describe() const {
    std::string text;
    for (const Call& call : calls) {
        for (int step = call.first; step <= call.last; ++step) {
            text += plan[step].description + (step < call.last ? ", " : "");
        }
        text += plan[call.last].is<Repeat>() ? "\n" : fmt::format(" [{}]\n", call.code.name);
    }
    return text;
}

}  // namespace halation
