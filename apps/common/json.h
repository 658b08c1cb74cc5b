#pragma once

#include <nlohmann/json.hpp>

namespace halation {

using Json = nlohmann::ordered_json;

/// A driver's names need not be UTF-8.
[[nodiscard]] inline std::string text_of(const Json& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace halation
