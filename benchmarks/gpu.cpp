// Times the OpenCL backend beside NPP and a device copy, checks it against the CPU, and prints Markdown tables.
// usage: gpu_benchmark [--no-npp] [part of a case's name]
#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "halation/halation.h"
#include "measuring.h"
#include "npp.h"
#include "opencl/lane.h"

namespace halation {
namespace {

constexpr int width = 7680;
constexpr int height = 4320;
constexpr int cases_in_mean = 9;

struct Case {
    std::string name;
    Shape shape;
    Stage stage;
    npp::Call npp_call;
    int side;
    std::vector<float> npp_weights = {1};
};

Case dense(const std::string& label, const Shape& shape, int side) {
    std::minstd_rand random(side);
    Kernel kernel{side, side, std::vector<double>(side * side)};
    std::ranges::generate(kernel.weights, [&] { return std::uniform_real_distribution(0.05, 1.0)(random); });
    const double sum = std::accumulate(kernel.weights.begin(), kernel.weights.end(), 0.0);
    std::ranges::for_each(kernel.weights, [&](double& weight) { weight /= sum; });
    return {fmt::format("{} dense {}x{}", label, side, side),
            shape,
            {Convolve{kernel}, Border::clamp},
            npp::Call::dense,
            side,
            {kernel.weights.begin(), kernel.weights.end()}};
}

Case gaussian(const Shape& shape, double sigma, int radius) {
    std::vector<float> taps;
    for (int at = -radius; at <= radius; ++at) {
        taps.push_back(static_cast<float>(std::exp(-0.5 * at * at / (sigma * sigma))));
    }
    const float sum = std::accumulate(taps.begin(), taps.end(), 0.0F);
    std::ranges::for_each(taps, [&](float& tap) { tap /= sum; });
    return {fmt::format("RGB u8 Gaussian, {} taps", taps.size()),
            shape,
            {GaussianBlur{sigma, {}, radius}, Border::clamp},
            radius == 2 ? npp::Call::gaussian_5 : npp::Call::gaussian,
            2 * radius + 1,
            taps};
}

std::vector<Case> cases() {
    const Shape rgb{width, height, 3};
    const Shape real{width, height, 1, SampleType::f32};
    return {dense("RGB u8", rgb, 3),
            dense("RGB u8", rgb, 5),
            dense("RGB u8", rgb, 7),
            dense("RGB u8", rgb, 15),
            dense("grey f32", real, 3),
            dense("grey f32", real, 7),
            gaussian(rgb, 1, 2),
            gaussian(rgb, 2, 6),
            {"grey u8 Sobel magnitude",
             {width, height},
             parse_chain("gradient --border clamp").front(),
             npp::Call::sobel,
             3},
            gaussian(rgb, 10, 30),
            {"RGB u8 box 31x31", rgb, parse_chain("blur --box 31 --border clamp").front(), npp::Call::box, 31}};
}

std::size_t bytes_of(const Shape& shape) {
    return shape.row_bytes() * shape.height;
}

double largest_difference(const Image& first, const Image& second) {
    double largest = 0;
    io::with_sample_type(first.shape().type, [&]<typename A>(A) {
        io::with_sample_type(second.shape().type, [&]<typename B>(B) {
            for (std::size_t at = 0; at < bytes_of(first.shape()) / sizeof(A); ++at) {
                const double gap = std::abs(static_cast<double>(static_cast<const A*>(first.data())[at]) -
                                            static_cast<const B*>(second.data())[at]);
                largest = std::isnan(gap) ? HUGE_VAL : std::max(largest, gap);
            }
        });
    });
    return largest;
}

double device_copy_ms(const Device& device, const Shape& shape) {
    const DeviceImage from(device, shape);
    const DeviceImage to(device, shape);
    cl_command_queue queue = opencl::Access::context(device)->lanes().front()->queue();
    return median_milliseconds(
        [&] {
            opencl::check(
                opencl::cl().clEnqueueCopyBuffer(queue, opencl::Access::memory(from), opencl::Access::memory(to), 0, 0,
                                                 bytes_of(shape), 0, nullptr, nullptr),
                "copying");
            opencl::cl().clFinish(queue);
        },
        100);
}

struct Result {
    std::string on_device;
    std::string with_copies;
    double lead = 1;
    bool matches_cpu = false;
};

Result measure(const Case& each, const Device& device, bool with_npp) {
    const Filter filter({each.stage}, each.shape, {.backend = Backend::opencl, .device = device});
    Image input = device.pinned_image(each.shape);
    Image output = device.pinned_image(filter.output_shape());
    fill_with_noise(input.view());
    DeviceImage source(device, input.shape());
    DeviceImage target(device, output.shape());

    const double upload = median_milliseconds([&] { source.upload(input.view()); }, 20);
    const double build = filter.run(source, target).build_ms;
    Report report;
    const double ours = median_milliseconds([&] { report = filter.run(source, target); }, 100);
    const double download = median_milliseconds([&] { target.download(output.view()); }, 20);
    const Filter on_cpu({each.stage}, each.shape);
    Image expected(output.shape());
    const double cpu = median_milliseconds([&] { on_cpu.run(input.view(), expected.view()); }, 20);
    double difference = largest_difference(output, expected);
    std::memset(output.data(), 0, bytes_of(output.shape()));
    const double host_to_host = median_milliseconds([&] { filter.run(input.view(), output.view()); }, 20);
    difference = std::max(difference, largest_difference(output, expected));

    // Of the output, which for Sobel is larger than the input.
    double copy = device_copy_ms(device, output.shape());
    Result result;
    std::string peer = " | | ";
    if (with_npp) {
        const npp::Timing timing = npp::time(each.npp_call, input, each.side, each.npp_weights);
        copy = input.shape() == output.shape() ? std::min(copy, timing.copy_ms) : copy;
        result.lead = timing.filter_ms / ours;
        peer = fmt::format("{:.3f} | {:.2f} | {:.2g}", timing.filter_ms, result.lead,
                           largest_difference(timing.output, expected));
    }
    // Only a Gaussian past 31 taps is exempt from giving the same bytes.
    const double allowed = output.shape().type == SampleType::f32 ? 1e-3 : each.side > 31 ? 1 : 0;
    result.matches_cpu = difference <= allowed;
    result.on_device = fmt::format("| {} | {:.3f} | {:.3f} | {:.1f} | {:.2g} | {} |\n", each.name, ours, copy,
                                   ours / copy, difference, peer);
    result.with_copies =
        fmt::format("| {} | {:.0f} | {:.2f} | {:.3f} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |\n", each.name, build, upload,
                    report.kernel_ms, download, host_to_host, host_to_host / (upload + download), cpu);
    return result;
}

int run(std::vector<std::string> words) {
    const bool with_npp = std::erase(words, "--no-npp") == 0 && npp::is_installed();
    const Device device = Device::open();
    fmt::print("{}, driver {}; {}x{}; times in ms{}\n\n", device.info().name, device.info().driver_version, width,
               height, with_npp ? "" : "; without NPP");
    fmt::print(
        "| Case | Halation | Copy | x copy | From CPU | NPP | Lead | NPP from CPU "
        "|\n|---|--:|--:|--:|--:|--:|--:|--:|\n");
    std::string with_copies =
        "| Case | Build | Upload | Kernels | Download | Host to host | x copies | CPU, all threads "
        "|\n|---|--:|--:|--:|--:|--:|--:|--:|\n";
    double log_leads = 0;
    bool all_match = true;
    int count = 0;
    for (const Case& each : cases()) {
        if (words.empty() || each.name.find(words.front()) != std::string::npos) {
            const Result result = measure(each, device, with_npp);
            fmt::print("{}", result.on_device);
            with_copies += result.with_copies;
            log_leads += count++ < cases_in_mean ? std::log(result.lead) : 0;
            all_match = all_match && result.matches_cpu;
        }
    }
    if (with_npp && words.empty()) {
        fmt::print("\nGeometric mean of the first nine leads: {:.2f}.\n", std::exp(log_leads / cases_in_mean));
    }
    fmt::print("\n{}{}", with_copies, all_match ? "" : "\nA result differs from the CPU's.\n");
    return all_match ? 0 : 1;
}

}  // namespace
}  // namespace halation

int main(int count, char** words) {
    try {
        return halation::run({words + 1, words + count});
    } catch (const std::exception& failure) {
        fmt::print(stderr, "{}\n", failure.what());
        return 1;
    }
}
