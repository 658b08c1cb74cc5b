#include "compile/pieces.h"

namespace halation::compile {
namespace {

constexpr std::size_t most_pieces = 16;

Planned planned_within(const CodeRequest& wanted, const Ranges& ranges) {
    RecipeSource source = wanted.source;
    source.ranges = ranges;
    return Recipe::read(source).plan(wanted.planning);
}

bool has_tuned_coarse_rows(const Plan& plan) {
    return std::ranges::any_of(plan.steps, [&](const Step& step) {
        const auto is_fitted = [](const auto& rule) { return rule.second.starts_with("halation_fit_coarse"); };
        return std::ranges::any_of(step.rules, is_fitted);
    });
}

bool have_one_method(const Plan& a, const Plan& b) {
    return std::ranges::equal(a.steps, b.steps, {}, &Step::description, &Step::description);
}

/// From the greatest value down. Rows can be no further apart than the least sigma of a piece allows. So that the top
/// of the range costs what a constant does, its piece ends where they would have to be closer. The others are longer.
std::vector<std::pair<double, double>> cut_range(const CodeRequest& wanted, Ranges others,
                                                 const program::Param& param) {
    const auto plan_for = [&](double low, double high) {
        others[param.name] = {low, high};
        return planned_within(wanted, others).plan;
    };
    std::vector<std::pair<double, double>> parts;
    const double least = param.range->first;
    for (double high = param.range->second; high > 0 && parts.size() + 1 < most_pieces; high = parts.back().first) {
        double low = high / 1.01;
        const Plan top = low > least ? plan_for(low, high) : Plan();
        if (!has_tuned_coarse_rows(top)) {
            break;
        }
        while (parts.empty() && low / 1.05 > least && have_one_method(plan_for(low / 1.05, high), top)) {
            low /= 1.05;
        }
        low = parts.empty() ? low : high / (parts.size() == 1 ? 1.4 : 2);
        if (low <= least) {
            break;
        }
        parts.emplace_back(low, high);
    }
    parts.emplace_back(least, parts.empty() ? param.range->second : parts.back().first);
    return parts;
}

}  // namespace

std::vector<Piece> pieces_of(const CodeRequest& wanted) {
    const Recipe recipe = Recipe::read(wanted.source);
    std::vector<program::Param> params = recipe.free_params();
    std::erase_if(params,
                  [&](const program::Param& param) { return !param.range || recipe.program->in_flags.empty(); });
    // While one param is tried, the others are constants.
    Ranges tops;
    for (const program::Param& param : params) {
        tops[param.name] = {param.range->second, param.range->second};
    }
    std::vector<Ranges> boxes(1);
    for (const program::Param& param : params) {
        std::vector<std::pair<double, double>> parts;
        try {
            parts = cut_range(wanted, tops, param);
        } catch (const Error&) {
            // The tops of two ranges need not go together. The whole range is planned below, and may well be sound.
            continue;
        }
        while (parts.size() * boxes.size() > most_pieces) {
            parts[parts.size() - 2].first = parts.back().first;
            parts.pop_back();
        }
        std::vector<Ranges> finer;
        for (const Ranges& box : boxes) {
            for (const auto& part : parts) {
                finer.emplace_back(box)[param.name] = part;
            }
        }
        boxes = parts.size() > 1 ? finer : boxes;
    }
    std::vector<Piece> pieces;
    pieces.reserve(boxes.size());
    for (const Ranges& box : boxes) {
        pieces.push_back({box, planned_within(wanted, box)});
    }
    return pieces;
}

}  // namespace halation::compile
