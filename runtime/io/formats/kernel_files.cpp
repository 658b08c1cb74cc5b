#include "halation/io.h"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.h"
#include "io/formats/codec.h"
#include "io/samples.h"
#include "text/kernel_text.h"

namespace halation::io {
namespace {

/// Appends a page to the kernel's planes, and adds its weights to the divisor.
void add_plane(Reader& reader, Kernel& kernel) {
    const Shape shape = reader.header.shape;
    if (kernel.depth++ > 0 && (shape.width != kernel.width || shape.height != kernel.height)) {
        reader.file.fail("the pages of a kernel must have one size");
    }
    kernel.width = shape.width;
    kernel.height = shape.height;
    check_kernel_size(reader.file, shape.width, shape.height, kernel.depth);
    Image image(shape);
    reader.read(image.view());
    const int colours = shape.channels - (reader.header.has_alpha ? 1 : 0);
    with_sample_type(shape.type, [&]<typename Sample>(Sample) {
        const auto* pixel = static_cast<const Sample*>(image.data());
        for (int cell = 0; cell < shape.width * shape.height; ++cell, pixel += shape.channels) {
            const bool is_opaque = !reader.header.has_alpha || pixel[shape.channels - 1] == white<Sample>;
            if (!std::isfinite(pixel[0]) || !is_opaque || std::count(pixel, pixel + colours, pixel[0]) != colours) {
                reader.file.fail(fmt::format("row {}, column {}: a kernel image must be grey, opaque and finite",
                                             cell / shape.width + 1, cell % shape.width + 1));
            }
            kernel.divisor += kernel.weights.emplace_back(pixel[0]);
        }
    });
}

/// A point-spread function keeps an image's brightness, so it is divided by its sum.
Kernel kernel_from_image(InputFile file) {
    const std::unique_ptr<Source> source = open_source(std::move(file));
    Kernel kernel{.weights = {}, .divisor = 0, .depth = 0};
    do {
        add_plane(*source->page(kernel.depth), kernel);
    } while (source->has_page(kernel.depth));
    if (source->format == Format::tiff && source->volumes().size() > 1) {
        source->file.fail("the pages of a kernel must be planes, but its description has several channels or times");
    }
    if (kernel.divisor == 0) {
        source->file.fail("a point-spread function is divided by its sum, but this image's is 0");
    }
    return kernel;
}

}  // namespace

void check_kernel_size(const InputFile& file, std::size_t width, std::size_t height, std::size_t depth) {
    const auto [least, most] = std::minmax({width, height, depth});
    if (least < 1 || most > max_kernel_side || width * height * depth > max_kernel_cells) {
        file.fail(fmt::format("a kernel of {}x{}{} is empty or past the limit of {} a side and {} cells", width, height,
                              depth == 1 ? "" : fmt::format("x{}", depth), max_kernel_side, max_kernel_cells));
    }
}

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
