#pragma once

#include <string>

#include "io/filtering/fitting.h"
#include "io/filtering/planning.h"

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

/// How the pages of one kind are filtered and stored.
class PagePlan {
public:
    PagePlan(const Job& job, const Header& input, std::vector<Header> further, const Target& target, int threads);

    [[nodiscard]] bool suits(const Header& input, const std::vector<Header>& further) const;
    /// The header of a page's result, with its annotations corrected. It has passed `check_page`.
    [[nodiscard]] Header result_header(const Header& input, bool is_lone_page) const;

    [[nodiscard]] const Filter& filter() const { return planned_.filter; }
    [[nodiscard]] const Fitting& fitting() const { return fitting_; }
    /// Why the result is probably not what was meant, or "".
    [[nodiscard]] std::string hint() const;

private:
    /// The type that the filter makes, and the type that the file stores.
    struct Types {
        SampleType filtered;
        SampleType stored;
        bool maps_range = false;
    };
    [[nodiscard]] Types choose_types() const;
    [[nodiscard]] Header filtered_header() const;
    [[nodiscard]] bool has_view() const;

    const Job& job_;
    const Target& target_;
    Header input_;
    std::vector<Header> further_;
    Outcome outcome_;
    Types types_;
    PlannedFilter planned_;
    Fitting fitting_;
};

[[nodiscard]] int threads_of(const FileOptions& options);
[[nodiscard]] Decoding decoding_of(const FileOptions& options);
[[nodiscard]] Encoding encoding_of(const FileOptions& options);

}  // namespace halation::io
