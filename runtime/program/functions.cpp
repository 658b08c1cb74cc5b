#include "program/functions.h"

#include <array>

namespace halation::program {
namespace {

template <Op Operation>
int plain(Graph& graph, const std::vector<int>& arguments) {
    const auto at = [&](std::size_t index) { return index < arguments.size() ? arguments[index] : -1; };
    return graph.apply(Operation, at(0), at(1), at(2));
}

template <Op Operation>
int of_all(Graph& graph, const std::vector<int>& arguments) {
    return graph.reduce(Operation, arguments);
}

template <int (Graph::*Make)(int)>
int composed(Graph& graph, const std::vector<int>& arguments) {
    return (graph.*Make)(arguments.front());
}

/// The value goes last, where a NaN passes through.
int clamp(Graph& graph, const std::vector<int>& arguments) {
    return graph.apply(Op::minimum, arguments[2], graph.apply(Op::maximum, arguments[1], arguments[0]));
}

}  // namespace

std::span<const Function> functions() {
    static constexpr auto all = std::to_array<Function>({{"abs", 1, plain<Op::abs>},
                                                         {"min", 2, of_all<Op::minimum>, true},
                                                         {"max", 2, of_all<Op::maximum>, true},
                                                         {"clamp", 3, clamp},
                                                         {"sqrt", 1, plain<Op::sqrt>},
                                                         {"exp", 1, composed<&Graph::exp>},
                                                         {"log", 1, composed<&Graph::log>},
                                                         {"sin", 1, plain<Op::sin>},
                                                         {"cos", 1, plain<Op::cos>},
                                                         {"atan2", 2, plain<Op::atan2>},
                                                         {"hypot", 2, plain<Op::hypot>},
                                                         {"floor", 1, plain<Op::floor>},
                                                         {"round", 1, composed<&Graph::round>},
                                                         {"select", 3, plain<Op::select>},
                                                         {"isnan", 1, plain<Op::is_nan>},
                                                         {"tan", 1, composed<&Graph::tan>, false, 2},
                                                         {"tanh", 1, composed<&Graph::tanh>, false, 2},
                                                         {"ceil", 1, composed<&Graph::ceil>, false, 2},
                                                         {"sign", 1, composed<&Graph::sign>, false, 2},
                                                         {"log2", 1, composed<&Graph::log2>, false, 2}});
    return all;
}

}  // namespace halation::program
