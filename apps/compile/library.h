#pragma once

#include "compile/request.h"
#include "stages/code_request.h"

namespace halation::compile {

/// Builds everything in a temporary folder, and only then writes to the one that was asked for.
void build_library(const Request& request, const CodeRequest& wanted);

}  // namespace halation::compile
