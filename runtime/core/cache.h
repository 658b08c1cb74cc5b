#pragma once

#include <string>
#include <string_view>

/// Built code on disk. Any number of processes may share the folder. An entry that cannot be written, is damaged, or
/// could have been written by another user, costs only the time to build it again, so nothing here reports a failure.
namespace halation {

/// Sixteen hexadecimal digits.
[[nodiscard]] std::string digest(std::string_view bytes);

/// Empty if there is no sound entry for `key`. `name` only starts the file's name.
[[nodiscard]] std::string read_cached(std::string_view name, const std::string& key);
void write_cached(std::string_view name, const std::string& key, const std::string& bytes);
/// Whether the user has left the cache on.
[[nodiscard]] bool has_cache();

}  // namespace halation
