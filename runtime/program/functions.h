#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "program/graph.h"

namespace halation::program {

/// A function of numbers that a program may call.
struct Function {
    std::string_view name;
    int arguments;
    int (*make)(Graph& graph, const std::vector<int>& arguments);
    bool takes_more = false;
    /// Of the language that first had it.
    int version = 1;
};

[[nodiscard]] std::span<const Function> functions();

}  // namespace halation::program
