#pragma once

#include <string>

#include "compile/interface.h"

namespace halation::compile {

/// NAME.h, which is also the filter's manual.
[[nodiscard]] std::string header_text(const Interface& interface);

}  // namespace halation::compile
