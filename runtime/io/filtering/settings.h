#pragma once

#include <string>
#include <vector>

#include "halation/files.h"
#include "io/formats/codec.h"

/// What the options say about where pages go, and about reading and writing them.
namespace halation::io {

/// Where pages go.
struct Target {
    std::filesystem::path path;
    std::string extension;  ///< A plain one, or empty where the input's format is kept.
    Format format = Format::png;

    /// The format is that of `options.format`, or of the path's extension, or else `fallback`.
    [[nodiscard]] static Target of(const std::filesystem::path& path, const FileOptions& options,
                                   std::optional<Format> fallback = {});
    [[nodiscard]] std::string name() const { return path == "-" ? "standard output" : path.string(); }
};

[[nodiscard]] int threads_of(const FileOptions& options);
[[nodiscard]] Decoding decoding_of(const FileOptions& options);
[[nodiscard]] Encoding encoding_of(const FileOptions& options);
/// A note for each option that was given but has no effect on an output of that format.
[[nodiscard]] std::vector<std::string> unused_options(const FileOptions& options, Format format);

}  // namespace halation::io
