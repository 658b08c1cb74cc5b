#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace halation {

/// A cell of a kernel as written, counted from 0 at the top left.
struct Anchor {
    int x = 0;
    int y = 0;
    bool operator==(const Anchor&) const = default;
};

struct Kernel {
    int width = 1;
    int height = 1;
    std::vector<double> weights = {1};  ///< Row by row, and plane by plane.
    std::optional<Anchor> anchor = {};  ///< Default: (width / 2, height / 2).
    double divisor = 1;
    double bias = 0;  ///< Added after the division.
    int depth = 1;    ///< Several planes are for a volume. The anchor lies in plane `depth / 2`.

    bool operator==(const Kernel&) const = default;
};

/// Reads a name such as "sobel-x" or "disk:3", or numbers such as "1,2,1;2,4,2;1,2,1".
[[nodiscard]] Kernel parse_kernel(std::string_view text);

}  // namespace halation
