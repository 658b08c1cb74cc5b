#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace halation::io {

/// Where the samples of volumes or pages (n), planes (z), rows (y), columns (x) and channels (c) lie among an array's
/// items.
struct NpyLayout {
    struct Axis {
        std::size_t length = 1;
        std::size_t step = 1;  ///< In items.
    };
    Axis n, z, y, x, c;

    /// `axes` has one of these letters for each side.
    NpyLayout(std::string_view axes, std::span<const std::int64_t> sides, bool is_fortran_order) {
        std::size_t step = 1;
        for (std::size_t turn = 0; turn < axes.size(); ++turn) {
            const std::size_t index = is_fortran_order ? turn : axes.size() - 1 - turn;
            Axis& axis = *std::array{&n, &z, &y, &x, &c}.at(std::string_view("nzyxc").find(axes[index]));
            axis = {static_cast<std::size_t>(sides[index]), step};
            step *= axis.length;
        }
    }

    [[nodiscard]] std::size_t page_items() const { return y.length * x.length * c.length; }
    [[nodiscard]] std::size_t row_start(std::size_t page, std::size_t row) const {
        return page / z.length * n.step + page % z.length * z.step + row * y.step;
    }
    /// A row is one run of interleaved pixels.
    [[nodiscard]] bool has_packed_rows() const { return x.step == c.length && (c.length == 1 || c.step == 1); }
    /// Not even one channel of a row is a run.
    [[nodiscard]] bool has_scattered_rows() const { return !has_packed_rows() && x.step != 1; }
};

}  // namespace halation::io
