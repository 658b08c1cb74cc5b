// Programs, kernels and launches. A handle's facts stay until the driver hands that address out again.
#include <algorithm>
#include <cstring>

#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

using std::size_t;

struct ProgramFacts {
    Id id = 0;
    std::vector<Misfit> misfits = {};
};
using Programs = Registry<ProgramFacts>;
/// A kernel is a launch that still lacks its work sizes.
using Kernels = Registry<Launch>;

void announce(cl_program program, NewProgram::Form form, std::string bytes = {}) {
    const Id id = new_id();
    lasting<Programs>().set(program, {id});
    report(NewProgram{id, form, std::move(bytes)});
}

cl_program create_from_source(cl_context context, cl_uint count, const char** parts, const size_t* lengths,
                              cl_int* status) {
    if (count == 0 || parts == nullptr || std::count(parts, parts + count, nullptr) != 0) {
        return driver.clCreateProgramWithSource(context, count, parts, lengths, status);
    }
    NewProgram source{new_id()};
    for (cl_uint part = 0; part < count; ++part) {
        // Some programs count the closing zero in a part's length.
        const bool has_length = lengths != nullptr && lengths[part] != 0;
        source.bytes.append(parts[part], has_length ? strnlen(parts[part], lengths[part]) : std::strlen(parts[part]));
    }
    const Verdict verdict = ask_verdict(source).value_or(Verdict{source.bytes});
    const char* text = verdict.text.c_str();
    cl_program program = driver.clCreateProgramWithSource(context, 1, &text, nullptr, status);
    lasting<Programs>().set(program, {source.program, verdict.misfits});
    return program;
}

void made_from_binary(cl_program program, cl_context /*context*/, cl_uint /*count*/, const cl_device_id* /*devices*/,
                      const size_t* lengths, const unsigned char** binaries, cl_int* /*statuses*/, cl_int* /*status*/) {
    announce(program, NewProgram::Form::binary, {reinterpret_cast<const char*>(binaries[0]), lengths[0]});
}

std::string log_of(cl_program program) {
    size_t bytes = 0;
    driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, 0, nullptr, &bytes);
    std::vector<cl_device_id> devices(bytes / sizeof(void*));
    driver.clGetProgramInfo(program, CL_PROGRAM_DEVICES, bytes, devices.data(), nullptr);
    std::string log;
    for (cl_device_id device : devices) {
        log += text_from(driver.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    }
    return log;
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
             void (*notify)(cl_program, void*), void* data) {
    const double start = now_ms();
    const cl_int status = driver.clBuildProgram(program, count, devices, options, notify, data);
    const bool failed = status != CL_SUCCESS;
    report(Build{lasting<Programs>().find(program).id, options != nullptr ? options : "", now_ms() - start, failed,
                 failed ? log_of(program) : ""});
    return status;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
    const ProgramFacts facts = lasting<Programs>().find(program);
    const auto misfit = std::ranges::find(facts.misfits, name != nullptr ? name : "", &Misfit::kernel);
    if (misfit != facts.misfits.end()) {
        report(*misfit);
        if (status != nullptr) {
            *status = CL_INVALID_KERNEL_DEFINITION;
        }
        return nullptr;
    }
    cl_kernel kernel = driver.clCreateKernel(program, name, status);
    if (kernel != nullptr && name != nullptr) {
        lasting<Kernels>().set(kernel, {facts.id, name});
    }
    return kernel;
}

cl_int create_all_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
    const ProgramFacts facts = lasting<Programs>().find(program);
    if (!facts.misfits.empty()) {
        report(facts.misfits.front());
        return CL_INVALID_KERNEL_DEFINITION;
    }
    cl_uint own_count = 0;
    count = count != nullptr ? count : &own_count;
    const cl_int status = driver.clCreateKernelsInProgram(program, room, kernels, count);
    for (cl_uint index = 0; status == CL_SUCCESS && kernels != nullptr && index < *count; ++index) {
        lasting<Kernels>().set(kernels[index],
                               {facts.id, text_from(driver.clGetKernelInfo, kernels[index], CL_KERNEL_FUNCTION_NAME)});
    }
    return status;
}

Argument argument_of(size_t bytes, const void* value) {
    if (value == nullptr) {
        return {Argument::Kind::local, bytes};
    }
    if (const void* handle = nullptr; bytes == sizeof handle) {
        std::memcpy(&handle, value, bytes);
        if (const Id buffer = buffer_id(handle); buffer != 0) {
            return {Argument::Kind::buffer, buffer};
        }
        if (lasting<OpaqueObjects>().find(handle)) {
            return {Argument::Kind::opaque};
        }
    }
    return {Argument::Kind::scalar, 0, {static_cast<const char*>(value), bytes}};
}

void keep_argument(cl_kernel kernel, cl_uint index, Argument argument) {
    lasting<Kernels>().change(kernel, [&](Launch& launch) {
        launch.arguments.resize(std::max<size_t>(launch.arguments.size(), index + 1));
        launch.arguments[index] = std::move(argument);
    });
}

void launch(Enqueuing& command, cl_kernel kernel, cl_uint dimensions, const size_t* offset, const size_t* global_size,
            const size_t* local_size) {
    const auto listed = [&](const size_t* sizes) {
        return std::vector<std::uint64_t>(sizes, sizes + (sizes != nullptr ? dimensions : 0));
    };
    Launch launched = lasting<Kernels>().find(kernel);
    launched.global_size = listed(global_size);
    launched.local_size = listed(local_size);
    launched.offset = listed(offset);
    command.succeeded(std::move(launched));
}

}  // namespace

void trace_kernels() {
    table.clCreateProgramWithSource = create_from_source;
    after<&Api::clCreateProgramWithBinary>(&made_from_binary);
    const auto made_otherwise = [](cl_program program, auto...) { announce(program, NewProgram::Form::other); };
    after<&Api::clCreateProgramWithIL>(made_otherwise);
    after<&Api::clCreateProgramWithBuiltInKernels>(made_otherwise);
    after<&Api::clLinkProgram>(made_otherwise);
    table.clBuildProgram = build;
    table.clCreateKernel = create_kernel;
    table.clCreateKernelsInProgram = create_all_kernels;
    after<&Api::clCloneKernel>([](cl_kernel clone, cl_kernel original, cl_int*) {
        lasting<Kernels>().set(clone, lasting<Kernels>().find(original));
    });
    after<&Api::clSetKernelArg>([](cl_int, cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
        keep_argument(kernel, index, argument_of(bytes, value));
    });
    after<&Api::clSetKernelArgSVMPointer>([](cl_int, cl_kernel kernel, cl_uint index, const void*) {
        keep_argument(kernel, index, {Argument::Kind::opaque});
    });
    after_enqueuing<&Api::clEnqueueNDRangeKernel>(launch);
    table.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... events) {
        const size_t one = 1;
        return table.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, events...);
    };
}

}  // namespace halation::trace
