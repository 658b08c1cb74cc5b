#include "npp.h"

#include <dlfcn.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>

#include "measuring.h"

namespace halation::npp {
namespace {

/// NppiSize and NppiPoint.
struct Pair {
    int x;
    int y;
};

/// NppStreamContext, with zeros for what newer versions append.
struct StreamContext {
    void* stream;
    int device;
    int multiprocessors;
    int threads_per_multiprocessor;
    int threads_per_block;
    std::size_t shared_bytes_per_block;
    int capability_major;
    int capability_minor;
    std::array<int, 8> rest;
};

constexpr int replicate = 2;
constexpr int mask_3x3 = 200;
constexpr int mask_5x5 = 201;
constexpr int norm_l2 = 2;
constexpr int copy_by_address = 4;

/// Both libraries return 0 for success.
template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name));
    if (const int status = function != nullptr ? function(arguments...) : -1; status != 0) {
        throw std::runtime_error(std::string(name) + " failed with " + std::to_string(status));
    }
}

int attribute(int which) {
    int value = 0;
    call("cudaDeviceGetAttribute", &value, which, 0);
    return value;
}

std::shared_ptr<void> on_device(std::size_t bytes, const void* contents = nullptr) {
    void* memory = nullptr;
    call("cudaMalloc", &memory, bytes);
    if (contents != nullptr) {
        call("cudaMemcpy", memory, contents, bytes, copy_by_address);
    }
    return {memory, [](void* block) { call("cudaFree", block); }};
}

double time_to_completion(const std::function<void()>& start) {
    return median_milliseconds(
        [&] {
            start();
            call("cudaDeviceSynchronize");
        },
        100);
}

}  // namespace

bool is_installed() {
    return dlopen("libcudart.so", RTLD_NOW | RTLD_GLOBAL) != nullptr &&
           dlopen("libnppif.so", RTLD_NOW | RTLD_GLOBAL) != nullptr;
}

Timing time(Call which, const Image& input, int side, const std::vector<float>& weights) {
    const StreamContext context{nullptr,
                                0,
                                attribute(16),
                                attribute(39),
                                attribute(1),
                                static_cast<std::size_t>(attribute(8)),
                                attribute(75),
                                attribute(76),
                                {}};
    Shape shape = input.shape();
    const std::size_t input_bytes = shape.row_bytes() * shape.height;
    const auto input_step = static_cast<int>(shape.row_bytes());
    shape.type = which == Call::sobel ? SampleType::i16 : shape.type;
    const auto step = static_cast<int>(shape.row_bytes());
    const auto source = on_device(input_bytes, input.data());
    const auto target = on_device(shape.row_bytes() * shape.height);
    const auto table = on_device(weights.size() * sizeof(float), weights.data());
    const Pair size{shape.width, shape.height};
    const Pair window{side, side};
    const Pair anchor{side / 2, side / 2};
    const auto filter = [&](const char* name, auto... rest) {
        call(name, source.get(), input_step, size, Pair{0, 0}, rest..., replicate, context);
    };

    const double copy_ms =
        time_to_completion([&] { call("cudaMemcpy", target.get(), source.get(), input_bytes, copy_by_address); });
    const double filter_ms = time_to_completion([&] {
        switch (which) {
            case Call::dense:
                return filter(
                    shape.type == SampleType::u8 ? "nppiFilterBorder32f_8u_C3R_Ctx" : "nppiFilterBorder_32f_C1R_Ctx",
                    target.get(), step, size, table.get(), window, anchor);
            case Call::gaussian_5:
                return filter("nppiFilterGaussBorder_8u_C3R_Ctx", target.get(), step, size, mask_5x5);
            case Call::gaussian:
                return filter("nppiFilterGaussAdvancedBorder_8u_C3R_Ctx", target.get(), step, size, side, table.get());
            case Call::box:
                return filter("nppiFilterBoxBorder_8u_C3R_Ctx", target.get(), step, size, window, anchor);
            case Call::sobel:
                return filter("nppiGradientVectorSobelBorder_8u16s_C1R_Ctx", nullptr, 0, nullptr, 0, target.get(), step,
                              nullptr, 0, size, mask_3x3, norm_l2);
        }
    });
    Image output(shape);
    call("cudaMemcpy", output.data(), target.get(), shape.row_bytes() * shape.height, copy_by_address);
    return {filter_ms, copy_ms, std::move(output)};
}

}  // namespace halation::npp
