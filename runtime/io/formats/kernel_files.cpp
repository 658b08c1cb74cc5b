#include "halation/io.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "io/formats/codec.h"
#include "io/samples.h"
#include "text/kernel_text.h"

namespace halation::io {
namespace {

/// A point-spread function keeps an image's brightness, so it is divided by its sum.
Kernel kernel_from_image(InputFile file) {
    const std::unique_ptr<Source> source = open_source(std::move(file));
    const std::unique_ptr<Reader> reader = source->page(0);
    const Shape shape = reader->header.shape;
    if (std::max(shape.width, shape.height) > max_kernel_side) {
        reader->file.fail(fmt::format("a kernel of {}x{} is past the limit of {} a side", shape.width, shape.height,
                                      max_kernel_side));
    }
    Image image(shape);
    reader->read(image.view());
    if (source->has_page(1)) {
        reader->file.fail("a kernel image must have one page");
    }
    const int colours = shape.channels - (reader->header.has_alpha ? 1 : 0);
    Kernel kernel{.width = shape.width, .height = shape.height, .weights = {}, .divisor = 0};
    with_sample_type(shape.type, [&]<typename Sample>(Sample) {
        const auto* pixel = static_cast<const Sample*>(image.data());
        for (int cell = 0; cell < shape.width * shape.height; ++cell, pixel += shape.channels) {
            const bool is_opaque = !reader->header.has_alpha || pixel[shape.channels - 1] == white<Sample>;
            if (!std::isfinite(pixel[0]) || !is_opaque || std::count(pixel, pixel + colours, pixel[0]) != colours) {
                reader->file.fail(fmt::format("row {}, column {}: a kernel image must be grey, opaque and finite",
                                              cell / shape.width + 1, cell % shape.width + 1));
            }
            kernel.divisor += kernel.weights.emplace_back(pixel[0]);
        }
    });
    if (kernel.divisor == 0) {
        reader->file.fail("a point-spread function is divided by its sum, but this image's is 0");
    }
    return kernel;
}

}  // namespace

Kernel load_kernel(std::string_view text) {
    std::error_code ignored;
    if (is_kernel_name(text) || !std::filesystem::exists(text, ignored)) {
        return parse_kernel(text);
    }
    InputFile file(text);
    const std::optional<Format> format = format_by_content(file);
    if (format == Format::npy) {
        return read_npy_kernel(std::move(file));
    }
    if (format) {
        return kernel_from_image(std::move(file));
    }
    if (constexpr std::uint64_t longest = 64 << 20; file.size() > longest) {
        file.fail("a kernel's text is past the limit of 64 MiB");
    }
    return parse_kernel_file(file.peek(0, file.size()), file.name());
}

}  // namespace halation::io
