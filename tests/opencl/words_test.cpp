// The kernels that load and store several bytes at once. CI runs this under Oclgrind too.
#include <gmock/gmock.h>

#include <dlfcn.h>

#include "core/views.h"
#include "opencl/driver.h"
#include "support/images.h"

namespace halation::testing {
namespace {

using opencl::cl;

/// Rows in a caller's buffer, which starts within a larger one and ends with the last sample.
class CallersImage {
public:
    CallersImage(const Device& device, const Shape& shape, std::size_t gap)
        : context_(static_cast<opencl::Context&>(*gpu::Access::context(device))),
          shape_(shape),
          stride_(shape.row_bytes() + gap),
          bytes_(offset + stride_ * shape.height - gap, filler),
          whole_(opencl::create("", cl().clCreateBuffer, context_.handle(), CL_MEM_COPY_HOST_PTR, bytes_.size(),
                                bytes_.data())),
          part_(part_of(whole_.get(), {offset, bytes_.size() - offset})),
          image_(DeviceImage::wrap(device, part_.get(), shape, stride_)) {}

    [[nodiscard]] DeviceImage& image() { return image_; }

    /// Also expects that nothing between the rows was written.
    Samples read() {
        EXPECT_EQ(cl().clEnqueueReadBuffer(context_.first_queue(), part_.get(), CL_TRUE, 0, bytes_.size() - offset,
                                           &bytes_[offset], 0, nullptr, nullptr),
                  CL_SUCCESS);
        for (std::size_t byte = 0; byte < bytes_.size() - offset; ++byte) {
            EXPECT_TRUE(byte % stride_ < shape_.row_bytes() || bytes_[offset + byte] == filler) << byte;
        }
        return samples_of({&bytes_[offset], shape_, static_cast<std::ptrdiff_t>(stride_)});
    }

private:
    static constexpr std::size_t offset = 4096;
    static constexpr std::uint8_t filler = 0xa5;

    static opencl::Owned<cl_mem> part_of(cl_mem whole, cl_buffer_region region) {
        // The library has no use for this function of the loader that it has opened.
        const auto create = reinterpret_cast<decltype(&clCreateSubBuffer)>(
            dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clCreateSubBuffer"));
        return opencl::create("", create, whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
    }

    opencl::Context& context_;
    Shape shape_;
    std::size_t stride_;
    std::vector<std::uint8_t> bytes_;
    opencl::Owned<cl_mem> whole_, part_;
    DeviceImage image_;
};

TEST(Words, GiveTheCpusBytesAtAnyWidthStrideAndOffset) {
    Random random;
    const Device device = Device::open();
    const std::vector<std::tuple<std::string, int, std::string>> requests = {
        {"convolve -k sharpen", 3, "dense_plain16_3x3_rgb"},
        {"convolve -k disk:2 --border symmetric", 3, "dense_unsigned_bytes_5x5_rgb"},
        {"blur --sigma 1 --border wrap", 1, "separable_fixed_7x7_grey"},
        {"dilate --size 3", 1, "extreme_3x3_u8_grey"},
        {"blur --box 19x5 --border constant --border-value 77", 3, "box_by_sixteens"},
        {"blur --sigma 0.6", 4, "blur_rgba_5x5"}};
    for (const auto& [chain, channels, kernel] : requests) {
        // The first is wider than a tile. All are tall enough for a tile that needs no border.
        for (const int samples : {random.integer(490, 530), 37, 64}) {
            const Image input = random_image({samples / channels, 39, channels}, random);
            const Filter filter = Pipeline(chain).plan(input.shape(), {.backend = Backend::opencl, .device = device});
            EXPECT_THAT(filter.describe(), ::testing::HasSubstr(kernel));
            CallersImage source(device, input.shape(), random.integer(0, 7)),
                target(device, input.shape(), random.integer(0, 7));
            source.image().upload(input.view());
            EXPECT_EQ(filter.run(source.image(), target.image()).backend, Backend::opencl);
            EXPECT_TRUE(is_same(target.read(), run_on(Backend::cpu, chain, input.view())))
                << chain << ", " << describe(input.shape());
        }
    }
}

}  // namespace
}  // namespace halation::testing
