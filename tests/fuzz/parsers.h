#pragma once

#include <string_view>

namespace halation::testing {

/// Feeds any bytes to the parser that has this folder in `samples/`. Returns whether it took them; `Error` is the
/// only other way out that is allowed.
bool try_parser(std::string_view parser, std::string_view bytes);

/// One of the ways to parse a program: for the gradient with respect to `in`, as PyTorch asks for it.
void plan_backward(std::string_view text);

}  // namespace halation::testing
