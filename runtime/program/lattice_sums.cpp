#include "program/lattice_sums.h"

#include <algorithm>
#include <set>

#include "core/types.h"

namespace halation::program {
namespace {

/// `weight` times a function of reads that all have one address.
struct Addend {
    int term = 0;
    int read = 0;
    double weight = 1;
};

/// What `a` is multiplied by to give `b`, if there is such a number.
std::optional<double> ratio_of(const AxisWeights& a, const AxisWeights& b) {
    const auto larger = [](const auto& each) { return std::abs(each.second); };
    const auto& [place, weight] = *std::ranges::max_element(a.weights, {}, larger);
    const double ratio = b.weights.contains(place) ? b.weights.at(place) / weight : NAN;
    const auto is_scaled = [&](const auto& one, const auto& other) {
        return one.first == other.first &&
               std::abs(one.second * ratio - other.second) <= 1e-12 * std::abs(other.second);
    };
    return ratio != 0 && std::ranges::equal(a.weights, b.weights, is_scaled) ? std::optional(ratio) : std::nullopt;
}

class Finder {
public:
    Finder(Graph& graph, int taps, const std::function<ReadFacts(int)>& facts_of)
        : graph_(graph), taps_(taps), facts_of_(facts_of) {}

    std::map<int, SplitSum> run(int root) {
        const std::vector<int> parts = graph_.parts_of(root);
        std::ranges::for_each(parts, [&](int part) { classify(part); });
        std::map<int, SplitSum> found;
        std::set<int> used = {root};
        for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
            if (!used.contains(*part)) {
                continue;
            }
            SplitSum split = is_sum(*part) && !tried_.contains(*part) ? split_up(*part) : SplitSum{};
            if (split.sums.empty()) {
                used.insert(graph_[*part].arguments.begin(), graph_[*part].arguments.end());
                continue;
            }
            std::ranges::for_each(split.others, [&](const auto& other) { used.insert(other.first); });
            found[*part] = std::move(split);
        }
        return found;
    }

private:
    [[nodiscard]] const std::array<Lattice, 2>& lattices_of(const Addend& addend) const {
        return lattices_.at(addend.read);
    }

    /// The number that an expression is its other argument times. Only a power of two divides exactly as it multiplies.
    [[nodiscard]] std::optional<std::pair<int, double>> as_multiple(int part) const {
        const auto [a, b, c] = graph_[part].arguments;
        const auto number = [&](int argument) { return graph_.constant(argument).value_or(NAN); };
        const auto is_usual = [&](int argument) { return std::abs(number(argument)) < 1e30; };
        if (graph_[part].op == Op::multiply && (is_usual(a) || is_usual(b))) {
            return is_usual(a) ? std::pair(b, number(a)) : std::pair(a, number(b));
        }
        int exponent = 0;
        const bool halves =
            graph_[part].op == Op::divide && is_usual(b) && std::abs(std::frexp(number(b), &exponent)) == 0.5;
        return halves && std::abs(exponent) < 64 ? std::optional(std::pair(a, 1 / number(b))) : std::nullopt;
    }

    [[nodiscard]] bool is_sum(int part) const {
        return has_lattice_.contains(part) && !addends_.contains(part) &&
               (graph_[part].op == Op::add || graph_[part].op == Op::subtract || as_multiple(part));
    }

    /// Whether a function may be computed for each pixel of the image, and then be read in its place.
    [[nodiscard]] bool may_be_within_function(const Addend& addend, const Addend& first) const {
        const auto are_whole = [&](const Lattice& each) {
            return taps_ == 1 || std::ranges::all_of(each.addresses, is_whole);
        };
        const std::array<int, 3>&own = graph_[addend.read].arguments, &other = graph_[first.read].arguments;
        const ReadFacts& facts = facts_.at(addend.read);
        return own[0] == other[0] && own[1] == other[1] && std::ranges::all_of(lattices_of(addend), are_whole) &&
               !facts.has_alpha && facts.size_rule >= 0 && facts.size_rule == facts_.at(first.read).size_rule;
    }

    void classify_read(int part) {
        const Expression read = graph_[part];
        const std::optional<double> channel =
            read.arguments[2] < 0 ? Read::own_channel : graph_.constant(read.arguments[2]);
        const ReadFacts& facts = facts_[part] = facts_of_(part);
        if (facts.lattices && channel && is_whole(*channel)) {
            lattices_[part] = *facts.lattices;
            addends_[part] = {graph_.read({read.read.operand, 0, 0, static_cast<int>(*channel)}), part};
            has_lattice_.insert(part);
        }
    }

    void classify(int part) {
        const Expression expression = graph_[part];
        if (expression.op == Op::read) {
            expression.is_addressed() ? classify_read(part) : void();
            return;
        }
        const auto is_placeless = [&](int argument) { return argument < 0 || placeless_.contains(argument); };
        if (graph_.is_uniform(part) || expression.op == Op::channel ||
            (expression.arguments[0] >= 0 && std::ranges::all_of(expression.arguments, is_placeless))) {
            placeless_.insert(part);
            return;
        }
        const auto* const first =
            std::ranges::find_if(expression.arguments, [&](int each) { return has_lattice_.contains(each); });
        if (first == expression.arguments.end()) {
            return;
        }
        has_lattice_.insert(part);
        if (const auto multiple = as_multiple(part); multiple && addends_.contains(multiple->first)) {
            addends_[part] = addends_.at(multiple->first);
            addends_[part].weight *= multiple->second;
            return;
        }
        const auto fits = [&](int argument) {
            return is_placeless(argument) ||
                   (addends_.contains(argument) && may_be_within_function(addends_.at(argument), addends_.at(*first)));
        };
        if (addends_.contains(*first) && std::ranges::all_of(expression.arguments, fits)) {
            Addend made{0, addends_.at(*first).read};
            made.term = graph_.with_arguments(part, [&](int argument) {
                const Addend own = is_placeless(argument) ? Addend{argument} : addends_.at(argument);
                made.weight *= expression.op == Op::multiply ? own.weight : 1;
                return expression.op == Op::multiply || own.weight == 1
                           ? own.term
                           : graph_.apply(Op::multiply, own.term, graph_.literal(own.weight));
            });
            addends_[part] = made;
        }
    }

    /// The terms of a sum, by their weights. A term that is reached in several ways gets them all.
    std::map<int, double> terms_of(int root) {
        std::map<int, double> left = {{root, 1}}, terms;
        while (!left.empty()) {
            const auto [part, weight] = *left.rbegin();
            left.erase(part);
            const auto [a, b, c] = graph_[part].arguments;
            if (!is_sum(part)) {
                terms[part] = weight;
            } else if (const auto multiple = as_multiple(part)) {
                left[multiple->first] += weight * multiple->second;
            } else {
                left[a] += weight;
                left[b] += graph_[part].op == Op::add ? weight : -weight;
            }
            tried_.insert(part);
        }
        return terms;
    }

    /// Rows whose weights are multiples of one another make one filter. The row of the least weights goes first, so
    /// that whole multiples stay whole.
    [[nodiscard]] LatticeSum sum_of(const std::vector<std::pair<int, double>>& terms) const {
        const Addend& first = addends_.at(terms.front().first);
        LatticeSum sum{first.term, first.read};
        std::map<Numbers, PlaneWeights> by_row;
        for (const auto& [part, factor] : terms) {
            const Addend& addend = addends_.at(part);
            const auto& [x, y] = lattices_of(addend);
            by_row[y.addresses].y = AxisWeights::at(y.addresses, y.stride, taps_);
            by_row[y.addresses].x.add(AxisWeights::at(x.addresses, x.stride, taps_), factor * addend.weight);
            sum.total += factor * addend.weight;
        }
        std::vector<PlaneWeights> rows;
        std::ranges::transform(by_row, std::back_inserter(rows), [](const auto& each) { return each.second; });
        std::ranges::stable_sort(rows, {},
                                 [](const PlaneWeights& row) { return std::abs(row.x.weights.begin()->second); });
        for (const PlaneWeights& row : rows) {
            const auto like = std::ranges::find_if(
                sum.filters, [&](const PlaneWeights& each) { return ratio_of(each.x, row.x).has_value(); });
            like != sum.filters.end() ? like->y.add(row.y, ratio_of(like->x, row.x).value_or(1))
                                      : sum.filters.push_back(row);
        }
        return sum;
    }

    /// A function is computed for all the pixels of its image, which pays only if the sum reads most of them. Alpha
    /// weighs a sum as one read only if that is a mean.
    [[nodiscard]] bool is_worth_a_filter(const std::vector<std::pair<int, double>>& terms) const {
        const Addend& first = addends_.at(terms.front().first);
        const auto& [x, y] = lattices_of(first);
        const double area = 1.0 * x.stride * y.stride / x.phases() / y.phases();
        const auto is_positive = [&](const auto& term) { return term.second * addends_.at(term.first).weight > 0; };
        return terms.size() > 1 &&
               (graph_[first.term].op == Op::read || 2.0 * static_cast<double>(terms.size()) >= area) &&
               (!facts_.at(first.read).has_alpha || std::ranges::all_of(terms, is_positive));
    }

    SplitSum split_up(int root) {
        // Taps that lie far apart would make a window of all that is between them.
        constexpr double neighbourhood = 2048;
        std::map<std::array<long, 7>, std::vector<std::pair<int, double>>> groups;
        SplitSum split;
        for (const auto& [part, weight] : terms_of(root)) {
            if (!addends_.contains(part)) {
                split.others.emplace_back(part, weight);
                continue;
            }
            const auto& [x, y] = lattices_of(addends_.at(part));
            groups[{addends_.at(part).term, x.phases(), x.stride, y.phases(), y.stride,
                    std::lround(x.addresses.front() / neighbourhood), std::lround(y.addresses.front() / neighbourhood)}]
                .emplace_back(part, weight);
        }
        for (const auto& [key, terms] : groups) {
            if (is_worth_a_filter(terms)) {
                split.sums.push_back(sum_of(terms));
            } else {
                split.others.insert(split.others.end(), terms.begin(), terms.end());
            }
        }
        return split;
    }

    Graph& graph_;
    int taps_;
    const std::function<ReadFacts(int)>& facts_of_;
    /// By expression.
    std::map<int, ReadFacts> facts_;
    std::map<int, std::array<Lattice, 2>> lattices_;
    std::map<int, Addend> addends_;
    /// Those that are the same at every pixel, that have a read on lattices, and that were part of a larger sum.
    std::set<int> placeless_, has_lattice_, tried_;
};

}  // namespace

std::map<int, SplitSum> lattice_sums_in(Graph& graph, int root, int taps,
                                        const std::function<ReadFacts(int read)>& facts_of) {
    return Finder(graph, taps, facts_of).run(root);
}

}  // namespace halation::program
