#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "halation/image.h"

/// Files store more kinds of number than there are sample types.
namespace halation::io {

/// As NumPy spells it: 'b' (boolean), 'u', 'i' or 'f', and a size.
struct NumberKind {
    char letter = 'u';
    std::size_t bytes = 1;

    bool operator==(const NumberKind&) const = default;
    /// Whether `to_doubles` takes it.
    [[nodiscard]] bool is_readable() const;
    /// Such as "f64".
    [[nodiscard]] std::string name() const { return letter + std::to_string(8 * bytes); }
};

inline constexpr NumberKind doubles = {'f', 8};

[[nodiscard]] NumberKind kind_of(SampleType type);
/// The narrowest type that holds all numbers of the kind, except that f64 becomes f32 unless it is to be kept.
/// Nothing for integers of 64 bits, and for what is not readable.
[[nodiscard]] std::optional<SampleType> reading_type(NumberKind kind, bool keeps_f64);
inline constexpr const char* narrowed_doubles_note = "f64 samples were rounded to f32; --type f64 keeps them";

/// The nearest f16, or the next one towards zero.
[[nodiscard]] std::uint16_t half_float_bits(double value, bool rounds_towards_zero = false);

/// The numbers are little-endian, and need not be aligned.
void to_doubles(NumberKind kind, const void* numbers, std::span<double> values);
/// An integer type must hold the values.
void from_doubles(std::span<const double> values, SampleType type, void* samples);

/// Copies `count` items of 1, 2, 4 or 8 bytes. The steps count items.
void copy_strided(const void* from, std::size_t from_step, void* to, std::size_t to_step, std::size_t count,
                  std::size_t item_bytes);
/// Fills packed rows of 3 or 4 channels of u8 from row `top` on of a packed RGBA picture of the same width.
void copy_from_rgba(const void* picture, int top, const ImageView& rows);

}  // namespace halation::io
