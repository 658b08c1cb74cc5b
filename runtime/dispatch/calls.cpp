#include "dispatch/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "core/names.h"
#include "dispatch/pieces.h"
#include "driver/processor.h"
#include "steps/interpreted.h"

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

/// Lets a formula read only its own type. Returns how many steps that put before it.
int convert_operands(Plan& plan, int formula) {
    std::vector<Step> added;
    Step& step = plan.steps[formula];
    for (Operand& operand : step.operands) {
        if (Step converted = {Convert{}, {{operand.value}}, plan[operand.value].shape};
            converted.shape.type != step.shape.type) {
            converted.shape.type = step.shape.type;
            converted.depth = plan[operand.value].depth;
            converted.description = fmt::format("convert to {}", name_of(step.shape.type));
            operand.value = formula + static_cast<int>(added.size());
            added.push_back(std::move(converted));
        }
    }
    const auto count = static_cast<int>(added.size());
    for (Step& later : std::span(plan.steps).subspan(formula + 1)) {
        for (Operand& operand : later.operands) {
            operand.value += operand.value >= formula ? count : 0;
        }
    }
    plan.steps.insert(plan.steps.begin() + formula, added.begin(), added.end());
    return count;
}

}  // namespace

Calls prebuilt_calls(Plan plan, Backend backend) {
    plan = backend == Backend::opencl ? with_short_formulas(std::move(plan)) : std::move(plan);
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
        }
        if (call.code.call != nullptr || call.code.printed || plan[first].is<Hysteresis>()) {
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
                                      : backend != Backend::opencl;
}

std::string Calls::describe() const {
    std::string text;
    for (const Call& call : calls) {
        for (int step = call.first; step <= call.last; ++step) {
            text += plan[step].description + (step < call.last ? ", " : "");
        }
        text += fmt::format(" [{}]\n", call.code.name);
    }
    return text;
}

}  // namespace halation
