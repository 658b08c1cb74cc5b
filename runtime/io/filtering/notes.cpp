#include "io/filtering/notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace halation::io {

void Notes::add(std::string_view file_name, std::string_view text, Message::Kind kind) {
    const std::string line = fmt::format("{}: {}", file_name, text);
    if (!text.empty() && std::ranges::count(messages_, line, &Message::text) == 0) {
        messages_.push_back({kind, line});
    }
}

void Notes::add(std::string_view file_name, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
        add(file_name, text);
    }
}

void Notes::add_left_out(const Annotations& rest) {
    for (const std::vector<std::string>& names : {rest.contents(), rest.left_out}) {
        for (const std::string& name : names) {
            if (std::ranges::count(left_out_, name) == 0) {
                left_out_.push_back(name);
            }
        }
    }
}

void Notes::send(const FileOptions& options, std::string_view output_name) {
    if (!left_out_.empty()) {
        add(output_name, fmt::format("metadata that it cannot carry was left out: {}", fmt::join(left_out_, ", ")));
    }
    if (options.on_message) {
        std::ranges::for_each(messages_, options.on_message);
    }
}

}  // namespace halation::io
