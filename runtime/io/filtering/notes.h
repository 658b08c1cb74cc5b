#pragma once

#include <string>
#include <vector>

#include "halation/files.h"
#include "io/metadata/annotations.h"

namespace halation::io {

/// Collects what the user should know about a file, each thing once however many pages it concerns.
class Notes {
public:
    void add(std::string_view file_name, std::string_view text, Message::Kind kind = Message::Kind::note);
    void add(std::string_view file_name, const std::vector<std::string>& texts);
    /// Takes note of what a writer has left behind.
    void add_left_out(const Annotations& rest);
    /// Once the work has succeeded.
    void send(const FileOptions& options, std::string_view output_name);

private:
    std::vector<Message> messages_;
    std::vector<std::string> left_out_;
};

}  // namespace halation::io
