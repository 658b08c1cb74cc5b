#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "halation/image.h"

namespace halation::files {

/// Makes a filter's result fit a format that lacks its type or its alpha.
class Fitting {
public:
    /// With `maps_range`, white stays white; otherwise the numbers stay. Alpha that `to` lacks is composited over
    /// white.
    Fitting(const Shape& from, const Shape& to, bool maps_range) : from_(from), to_(to), maps_range_(maps_range) {}

    /// The result is valid until the next call.
    [[nodiscard]] ConstImageView apply(ConstImageView rows);
    /// What was done to the rows so far.
    [[nodiscard]] std::vector<std::string> notes(std::string_view format) const;

private:
    template <typename From, typename To>
    void convert_row(const From* from, To* to);

    Shape from_;
    Shape to_;
    bool maps_range_;
    Image fitted_;
    std::uint64_t clipped_ = 0;
};

}  // namespace halation::files
