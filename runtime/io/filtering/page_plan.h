#pragma once

#include <string>

#include "io/filtering/fitting.h"
#include "io/filtering/planning.h"
#include "io/filtering/settings.h"

namespace halation::io {

/// How the pages of one kind are filtered and stored.
class PagePlan {
public:
    PagePlan(const Job& job, const Header& input, std::vector<Header> further, const Target& target, int threads);

    [[nodiscard]] bool suits(const Header& input, const std::vector<Header>& further) const;
    [[nodiscard]] Change change(bool is_lone_page) const;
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

}  // namespace halation::io
