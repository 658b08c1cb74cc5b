#pragma once

#include <exception>
#include <string_view>

namespace halation {

/// One line on standard error, such as "halation: note: ...". Safe from any thread.
void say(std::string_view kind, std::string_view text);

/// Says what went wrong, and returns the exit status for it.
int report_failure(const std::exception& failure);

}  // namespace halation
