#pragma once

#include <sys/types.h>

namespace halation::compile {

/// For `--jit`. From now on, the death of `parent` or a SIGTERM ends this process and the C compiler, and removes their
/// temporary files. It must be called before any other thread has started.
void end_with_parent(pid_t parent);

}  // namespace halation::compile
