#pragma once

#include <cstddef>
#include <memory>

namespace halation {

enum class SampleType { u8, u16, i16, i32, f32, f64, u32 };

[[nodiscard]] constexpr std::size_t sample_bytes(SampleType type) {
    if (type == SampleType::u8) {
        return 1;
    }
    if (type == SampleType::f64) {
        return 8;
    }
    return type == SampleType::u16 || type == SampleType::i16 ? 2 : 4;
}

/// Pixels are interleaved. With 2 or 4 channels the last is straight (not premultiplied) alpha.
struct Shape {
    int width = 0;
    int height = 0;
    int channels = 1;
    SampleType type = SampleType::u8;

    [[nodiscard]] constexpr std::size_t row_bytes() const {
        return static_cast<std::size_t>(width) * static_cast<std::size_t>(channels) * sample_bytes(type);
    }
    bool operator==(const Shape&) const = default;
};

/// Pixels that someone else owns.
struct ConstImageView {
    const void* data = nullptr;  ///< The top row.
    Shape shape;
    std::ptrdiff_t row_stride = 0;  ///< In bytes, a multiple of the sample size. May be negative; 0 means packed rows.
};

struct ImageView {
    void* data = nullptr;
    Shape shape;
    std::ptrdiff_t row_stride = 0;

    // NOLINTNEXTLINE(google-explicit-constructor): converts as T* does to const T*.
    operator ConstImageView() const { return {data, shape, row_stride}; }
};

/// Owns packed rows of pixels. It can be moved, not copied.
class Image {
public:
    Image() = default;
    /// The samples start out undefined.
    explicit Image(const Shape& shape);

    [[nodiscard]] const Shape& shape() const { return shape_; }
    [[nodiscard]] void* data() { return pixels_.get(); }
    [[nodiscard]] const void* data() const { return pixels_.get(); }
    [[nodiscard]] ImageView view() { return {data(), shape_, static_cast<std::ptrdiff_t>(shape_.row_bytes())}; }
    [[nodiscard]] ConstImageView view() const {
        return {data(), shape_, static_cast<std::ptrdiff_t>(shape_.row_bytes())};
    }

    Image(Image&&) noexcept = default;
    Image& operator=(Image&&) noexcept = default;
    Image(const Image&) = delete;
    Image& operator=(const Image&) = delete;
    ~Image() = default;

private:
    friend class Device;
    Image(const Shape& shape, std::shared_ptr<void> pixels) : shape_(shape), pixels_(std::move(pixels)) {}

    Shape shape_;
    std::shared_ptr<void> pixels_;
};

}  // namespace halation
