#include "program/names.h"

#include <set>

namespace halation::program {

std::optional<Meaning> Names::at(const History& history, int moment) {
    const auto after = history.lower_bound(moment);
    return after == history.begin() ? std::nullopt : std::prev(after)->second;
}

std::optional<Meaning> Names::find(std::string_view name) const {
    if (const auto own = scope.own.find(name); own != scope.own.end()) {
        return own->second;
    }
    const auto history = histories_.find(name);
    return history == histories_.end() ? std::nullopt : at(history->second, scope.moment.value_or(now()));
}

void Names::declare(const std::string& name, std::optional<Meaning> meaning) {
    auto& [kept_name, history] = *histories_.try_emplace(name).first;
    history[now()] = meaning;
    declared_.emplace_back(kept_name);
}

std::vector<std::string> Names::changed_since(int moment) const {
    std::vector<std::string> changed;
    for (const std::string_view name : std::set(declared_.begin() + moment, declared_.end())) {
        if (const History& history = histories_.find(name)->second; at(history, moment) != at(history, now())) {
            changed.emplace_back(name);
        }
    }
    return changed;
}

std::vector<std::string_view> Names::visible() const {
    std::vector<std::string_view> names;
    for (const auto& [name, meaning] : scope.own) {
        names.emplace_back(name);
    }
    for (const auto& [name, history] : histories_) {
        if (find(name)) {
            names.emplace_back(name);
        }
    }
    return names;
}

}  // namespace halation::program
