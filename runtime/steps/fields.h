#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halation {

using Numbers = std::vector<double>;

/// What a step tells its generated code. Numbers and tables are arguments of a prebuilt pipeline and constants of a
/// compiled one. Choices change the code itself, so each combination of them is another pipeline.
///
/// A definition asks for a field by the member that holds it. The names only label the arguments, for people who read
/// the kernels.
struct Fields {
    struct Number {
        std::string name;
        const void* member;
        double value;
    };
    struct Table {
        std::string name;
        const Numbers* member;
    };

    template <typename Member>
    Fields& number(std::string_view name, const Member& member) {
        numbers.push_back({std::string(name), &member, static_cast<double>(member)});
        return *this;
    }
    Fields& table(std::string_view name, const Numbers& member) {
        tables.push_back({std::string(name), &member});
        return *this;
    }
    template <typename Member>
    Fields& choice(const Member& member) {
        choices.push_back(static_cast<double>(member));
        return *this;
    }

    std::vector<Number> numbers;
    std::vector<Table> tables;
    Numbers choices;
};

}  // namespace halation
