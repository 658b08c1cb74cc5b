#pragma once

#include <string>
#include <vector>

#include "halation/error.h"

namespace halation::compile {

/// What `halation compile` passes to `halation-compile` as words, beside the `CodeRequest` on its standard input.
struct Request {
    std::string name;
    std::string folder;
    std::string backends;  ///< This and `emit` are lists with commas.
    std::string target;
    std::string emit;
    std::string depfile;
    bool is_freestanding = false, is_shared = false;
    std::vector<std::string> files_read = {};
};

[[nodiscard]] inline std::vector<std::string> to_words(const Request& request) {
    std::vector<std::string> words = {request.name,
                                      request.folder,
                                      request.backends,
                                      request.target,
                                      request.emit,
                                      request.depfile,
                                      request.is_freestanding ? "1" : "",
                                      request.is_shared ? "1" : ""};
    words.insert(words.end(), request.files_read.begin(), request.files_read.end());
    return words;
}

[[nodiscard]] inline Request from_words(const std::vector<std::string>& words) {
    const auto fixed = std::ssize(to_words({}));
    if (std::ssize(words) < fixed) {
        throw Error(Error::Kind::usage, "this program is started by 'halation compile'; see 'halation compile --help'");
    }
    return {words[0],          words[1],          words[2],
            words[3],          words[4],          words[5],
            !words[6].empty(), !words[7].empty(), {words.begin() + fixed, words.end()}};
}

}  // namespace halation::compile
