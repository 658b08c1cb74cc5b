#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace halation {

using Numbers = std::vector<double>;
/// For a table so large that the turns of an iteration should not each have one.
using SharedNumbers = std::shared_ptr<const Numbers>;

/// Who says what a number is.
enum class Origin {
    planner,
    caller,  ///< It is a program's `param`.
    width,   ///< It is a value's size, as is `height`.
    height,
};

/// What a step tells its kernel. The planner's numbers and tables are arguments of a prebuilt kernel and constants of a
/// generated one. Choices change the code itself, so each combination of them is another kernel.
///
/// A definition asks for a field by the member that holds it. The names only label the arguments, for people who read
/// the kernels.
struct Fields {
    struct Number {
        std::string name;
        const void* member;
        double value;
        Origin origin = Origin::planner;
        /// The value whose size it is, or -1 for the step's own.
        int step = -1;
        /// It is a constant in a prebuilt kernel too.
        bool is_literal = false;
        /// Unless this is -1, it is the size of another image, which has this rule of `SizeRules`.
        int size_rule = -1;
        /// As in `Tuned`. So is that of a table.
        std::string rule = {};
    };
    struct Table {
        std::string name;
        const Numbers* member;
        std::string rule = {};
        /// It follows an image's size, so it is an argument of a generated kernel too.
        bool follows_size = false;
    };

    template <typename Member>
    Fields& number(std::string_view name, const Member& member, Origin origin = Origin::planner, int step = -1) {
        numbers.push_back({std::string(name), &member, static_cast<double>(member), origin, step});
        return *this;
    }
    template <typename Member>
    Fields& literal(std::string_view name, const Member& member) {
        number(name, member).numbers.back().is_literal = true;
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
