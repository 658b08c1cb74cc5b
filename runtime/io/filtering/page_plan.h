#pragma once

#include "io/filtering/fitting.h"
#include "io/filtering/job.h"

namespace halation::io {

/// How the pages of one kind are filtered and stored.
class PagePlan {
public:
    PagePlan(const Job& job, const Header& input, std::vector<Header> further, const Target& target, int threads);

    [[nodiscard]] bool suits(const Header& input, const std::vector<Header>& further) const;
    [[nodiscard]] Change change(bool is_lone_page) const;
    /// The header of a page's result, with its annotations corrected. It has passed `check_page`.
    [[nodiscard]] Header result_header(const Header& input, bool is_lone_page) const;

    [[nodiscard]] const Shape& input_shape() const { return input_.shape; }
    [[nodiscard]] const Filter& filter() const { return filter_; }
    [[nodiscard]] const Fitting& fitting() const { return fitting_; }
    /// Whether the user neither chose the range that results are saturated to, nor is told of it by a note on the type.
    [[nodiscard]] bool counts_saturation() const { return types_.counts_saturation; }
    /// Why the result is probably not what was meant, or "".
    [[nodiscard]] std::string hint() const;
    /// What the input holds and the result lacks, such as "precision".
    [[nodiscard]] std::vector<std::string> losses() const;

private:
    /// The type that the filter is planned for, and the type that the file stores.
    struct Types {
        SampleType filtered;
        SampleType stored;
        bool maps_range = false;
        /// For these two the filter leaves its results unrounded.
        bool writes_mask = false;
        bool counts_saturation = false;
        /// Instead it rounds them to i16, which shows what u8 cannot hold and leaves the writer less to do.
        bool counts_in_i16 = false;
        /// What missing samples are, if the output has no way to mark them.
        double filler = 0;
    };
    [[nodiscard]] Types choose_types() const;
    [[nodiscard]] Types with_rounding(Types types) const;
    [[nodiscard]] Filter planned(int threads) const;
    [[nodiscard]] Header filtered_header() const;
    [[nodiscard]] Fitting choose_fitting() const;
    [[nodiscard]] bool has_view() const;
    [[nodiscard]] SampleType input_type() const { return input_.masked_type.value_or(input_.shape.type); }
    void mark_missing(Header& header) const;
    void keep_palette(Header& header, const Palette& palette) const;

    const Job& job_;
    const Target& target_;
    Header input_;
    std::vector<Header> further_;
    PlanRequest request_;
    Types types_;
    Filter filter_;
    OutputMeaning meaning_;
    Fitting fitting_;
};

}  // namespace halation::io
