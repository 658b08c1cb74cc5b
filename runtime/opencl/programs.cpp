#include "opencl/programs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/cache.h"
#include "driver/builds.h"
#include "gpu/context.h"
#include "opencl/soft_doubles.h"

namespace halation::opencl {
namespace {

constexpr std::string_view nvidia_extension = "cl_nv_device_attribute_query";

bool has_extension(cl_device_id device, std::string_view name) {
    return query<std::string>(cl().clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

std::string fitted_to(cl_device_id device, const std::string& name, std::string_view source) {
    constexpr std::string_view doubles = "cl_khr_fp64";
    if (source.find(doubles) == std::string_view::npos || has_extension(device, doubles)) {
        return std::string(source);
    }
    if (std::optional<std::string> soft = with_soft_doubles(source)) {
        return *std::move(soft);
    }
    throw Error(Error::Kind::device,
                fmt::format("{}.cl needs double precision ({}), which this OpenCL device lacks; use a CPU backend",
                            name, doubles));
}

}  // namespace

std::string build_options(cl_device_id device) {
    constexpr cl_device_info compute_capability = 0x4000;
    const halation_device_facts facts{
        query<cl_ulong>(cl().clGetDeviceInfo, device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
        query<cl_device_fp_config>(cl().clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG),
        query<cl_uint>(cl().clGetDeviceInfo, device, CL_DEVICE_MAX_CONSTANT_ARGS),
        has_extension(device, nvidia_extension) ? query<cl_uint>(cl().clGetDeviceInfo, device, compute_capability) : 0};
    std::array<char, halation_options_bytes> options{};
    halation_build_options(&facts, options.data());
    return options.data();
}

Build build_from_source(cl_context context, cl_device_id device, std::string_view source, const std::string& options) {
    const std::string terminated(source);
    const char* text = terminated.c_str();
    Build build{create("creating a program", cl().clCreateProgramWithSource, context, 1, &text, nullptr), {}};
    const cl_int status = cl().clBuildProgram(build.program.get(), 1, &device, options.c_str(), nullptr, nullptr);
    check(status == CL_BUILD_PROGRAM_FAILURE ? CL_SUCCESS : status, "building a program");
    build.log = query<std::string>(cl().clGetProgramBuildInfo, build.program.get(), device, CL_PROGRAM_BUILD_LOG);
    build.log.erase(build.log.find_last_not_of(" \n") + 1);
    if (status != CL_SUCCESS) {
        build.program.reset();
    }
    return build;
}

Owned<cl_program> build_from_binary(cl_context context, cl_device_id device, const std::string& binary,
                                    const std::string& options) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    Owned<cl_program> program(cl().clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr));
    const bool built =
        program && cl().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr) == CL_SUCCESS;
    return built ? std::move(program) : nullptr;
}

std::string binary_of(cl_program program, cl_device_id device) {
    // A caller's context may have several devices, and the driver answers for all of them at once.
    const auto count = query<cl_uint>(cl().clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
    const auto fill = [&](cl_program_info what, auto& list) {
        check(cl().clGetProgramInfo(program, what, std::as_bytes(std::span(list)).size(), list.data(), nullptr),
              "reading a program's binary");
    };
    std::vector<cl_device_id> devices(count);
    std::vector<std::size_t> sizes(count);
    std::vector<char*> places(count);
    fill(CL_PROGRAM_DEVICES, devices);
    fill(CL_PROGRAM_BINARY_SIZES, sizes);
    const std::size_t ours = std::ranges::find(devices, device) - devices.begin();
    std::string binary(sizes.at(ours), '\0');
    places[ours] = binary.data();
    fill(CL_PROGRAM_BINARIES, places);
    return binary;
}

Owned<cl_program> build_cached(cl_context context, cl_device_id device, const std::string& name,
                               std::string_view any_source) {
    const std::string source = fitted_to(device, name, any_source), options = build_options(device);
    std::string key = fmt::format("{}\n{}\n", source, options);
    for (const cl_device_info fact : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
        key += query<std::string>(cl().clGetDeviceInfo, device, fact) + "\n";
    }
    if (const std::string binary = read_cached(name, key); !binary.empty()) {
        if (Owned<cl_program> program = build_from_binary(context, device, binary, options)) {
            return program;
        }
    }
    Build build = build_from_source(context, device, source, options);
    if (!build.program) {
        throw Error(
            Error::Kind::device,
            fmt::format("the OpenCL program {}.cl does not build; the driver's log follows\n{}", name, build.log));
    }
    const bool is_nvidia = has_extension(device, nvidia_extension);
    if (!has_cache() && !is_nvidia) {
        return std::move(build.program);
    }
    const std::string binary = binary_of(build.program.get(), device);
    const std::string safe = is_nvidia ? gpu::without_negated_extremes(binary) : binary;
    write_cached(name, key, safe);
    Owned<cl_program> program =
        safe == binary ? std::move(build.program) : build_from_binary(context, device, safe, options);
    check(program ? CL_SUCCESS : CL_INVALID_BINARY, "building a program");
    return program;
}

}  // namespace halation::opencl
