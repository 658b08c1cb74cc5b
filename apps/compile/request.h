#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/words.h"

namespace halation::compile {

/// What `halation compile` passes to `halation-compile`.
struct Request {
    std::string chain;
    std::string name;
    std::string folder;
    SampleType input = SampleType::u8;
    int channels = 3;
    std::optional<SampleType> type;
    View view = View::automatic;
    std::string backends;  ///< This and `emit` are lists with commas.
    std::string target;
    std::string emit;
    std::string depfile;
};

[[nodiscard]] inline std::vector<std::string> to_words(const Request& request) {
    return {request.chain,
            request.name,
            request.folder,
            std::string(name_of(request.input)),
            std::to_string(request.channels),
            request.type ? std::string(name_of(*request.type)) : "",
            std::string(name_of(request.view)),
            request.backends,
            request.target,
            request.emit,
            request.depfile};
}

[[nodiscard]] inline Request from_words(const std::vector<std::string>& words) {
    if (words.size() != to_words({}).size()) {
        throw Error(Error::Kind::usage, "this program is started by 'halation compile'; see 'halation compile --help'");
    }
    return {words[0],
            words[1],
            words[2],
            parse_name<SampleType>("--input", words[3]),
            parse_integer("--channels", words[4]),
            words[5].empty() ? std::nullopt : std::optional(parse_name<SampleType>("--type", words[5])),
            parse_name<View>("--view", words[6]),
            words[7],
            words[8],
            words[9],
            words[10]};
}

}  // namespace halation::compile
