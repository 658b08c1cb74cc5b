#include "messages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <new>

#include "halation/error.h"

namespace halation {

void say(std::string_view kind, std::string_view text) {
    // On a terminal, a progress bar may stand on the line.
    std::fputs(fmt::format("{}halation: {}: {}\n", isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : "", kind, text).c_str(),
               stderr);
}

int report_failure(const std::exception& failure) {
    say("error", dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "out of memory" : failure.what());
    const auto* error = dynamic_cast<const Error*>(&failure);
    return error != nullptr && error->kind() == Error::Kind::usage ? 2 : 1;
}

}  // namespace halation
