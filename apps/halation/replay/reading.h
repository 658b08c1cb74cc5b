#pragma once

#include "dump/recording.h"

namespace halation::replay {

/// The calls in the main() of a replay.c, as any release has written it. It alone lists them all. The programs come
/// without their source. Throws, with `name` and the line, at anything else.
[[nodiscard]] dump::Recording calls_in(std::string_view replay_source, const std::string& name);

/// A dump's run, and the two forms of its programs that are compared.
struct StoredRun {
    /// Each program's `own_source` is as it was dumped, and its `source` as it is now.
    dump::Recording run;
    /// The bytes of the transfers, one after another.
    std::string data;
    /// By program: the file that was edited, if any.
    std::map<std::size_t, std::filesystem::path> edits;
    /// What the dump leaves unknown, for the user.
    std::vector<std::string> notes;
};

/// Throws if the dump is damaged or incomplete, or if an edit does not fit.
[[nodiscard]] StoredRun read_dump(const std::filesystem::path& folder);

}  // namespace halation::replay
