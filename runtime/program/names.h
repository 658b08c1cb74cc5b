#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace halation::program {

/// What a name stands for.
struct Meaning {
    enum class Kind { image, param, counter, function, expression };
    Kind kind = Kind::image;
    /// The definition, the param, the present number of a range or a loop, the function, or the kept expression.
    int index = 0;

    bool operator==(const Meaning&) const = default;
};

/// The names of a program. Each remembers what it has meant, since a function sees them as they were where it stands.
class Names {
public:
    /// What the text that is being read can see.
    struct Scope {
        /// The declarations before this one, or all.
        std::optional<int> moment = {};
        /// A function's arguments, and the counters of ranges.
        std::map<std::string, Meaning, std::less<>> own = {};
    };
    Scope scope;

    [[nodiscard]] std::optional<Meaning> find(std::string_view name) const;
    /// Whether any statement so far has, in sight or not.
    [[nodiscard]] bool is_declared(std::string_view name) const { return histories_.contains(name); }
    /// Without a meaning, the name is free again.
    void declare(const std::string& name, std::optional<Meaning> meaning);
    [[nodiscard]] int now() const { return static_cast<int>(declared_.size()); }
    /// Those whose meaning is not what it was at that moment.
    [[nodiscard]] std::vector<std::string> changed_since(int moment) const;
    [[nodiscard]] std::vector<std::string_view> visible() const;

private:
    using History = std::map<int, std::optional<Meaning>>;

    [[nodiscard]] static std::optional<Meaning> at(const History& history, int moment);

    std::map<std::string, History, std::less<>> histories_;
    /// By moment.
    std::vector<std::string_view> declared_;
};

}  // namespace halation::program
