// Programs, kernels and launches. A handle's facts stay until the driver hands that address out again.
#include <algorithm>
#include <cstring>

#include "trace/layer/layer.h"

namespace halation::trace {
namespace {

using std::size_t;

struct ProgramFacts {
    Id id = 0;
    std::vector<std::string> misfits = {};
};
using Programs = Registry<ProgramFacts>;
/// A kernel is a launch that still lacks its work sizes.
using Kernels = Registry<Launch>;

ProgramFacts facts_of(cl_program program) {
    return lasting<Programs>().find(program).value_or(ProgramFacts{});
}

cl_program announced(cl_program program, NewProgram::Form form, std::string bytes = {}) {
    if (program != nullptr) {
        const Id id = new_id();
        lasting<Programs>().set(program, {id});
        report(NewProgram{id, form, std::move(bytes)});
    }
    return program;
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

cl_program create_from_binary(cl_context context, cl_uint count, const cl_device_id* devices, const size_t* lengths,
                              const unsigned char** binaries, cl_int* statuses, cl_int* status) {
    cl_program program = driver.clCreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    return program == nullptr
               ? nullptr
               : announced(program, NewProgram::Form::binary, {reinterpret_cast<const char*>(binaries[0]), lengths[0]});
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
    report(Build{facts_of(program).id, options != nullptr ? options : "", now_ms() - start, failed,
                 failed ? log_of(program) : ""});
    return status;
}

/// Tells the recorder if so.
bool is_refused(const ProgramFacts& program, const std::string& kernel) {
    const bool is_misfit = std::ranges::count(program.misfits, kernel) != 0;
    if (is_misfit) {
        report(Refusal{program.id, kernel});
    }
    return is_misfit;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* status) {
    const ProgramFacts facts = facts_of(program);
    if (name != nullptr && is_refused(facts, name)) {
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
    const ProgramFacts facts = facts_of(program);
    if (!facts.misfits.empty() && is_refused(facts, facts.misfits.front())) {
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

cl_kernel clone_kernel(cl_kernel original, cl_int* status) {
    cl_kernel kernel = driver.clCloneKernel(original, status);
    lasting<Kernels>().set(kernel, lasting<Kernels>().find(original).value_or(Launch{}));
    return kernel;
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
        if (is_opaque(handle)) {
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

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t bytes, const void* value) {
    const cl_int status = driver.clSetKernelArg(kernel, index, bytes, value);
    if (status == CL_SUCCESS) {
        keep_argument(kernel, index, argument_of(bytes, value));
    }
    return status;
}

cl_int set_shared_pointer(cl_kernel kernel, cl_uint index, const void* pointer) {
    const cl_int status = driver.clSetKernelArgSVMPointer(kernel, index, pointer);
    if (status == CL_SUCCESS) {
        keep_argument(kernel, index, {Argument::Kind::opaque});
    }
    return status;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
              const size_t* global_size, const size_t* local_size, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
    Enqueuing command(queue, event);
    const cl_int status = driver.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global_size, local_size,
                                                        waits, wait_list, command.event());
    if (status == CL_SUCCESS) {
        const auto listed = [&](const size_t* sizes) {
            return std::vector<std::uint64_t>(sizes, sizes + (sizes != nullptr ? dimensions : 0));
        };
        Launch launched = lasting<Kernels>().find(kernel).value_or(Launch{});
        launched.global_size = listed(global_size);
        launched.local_size = listed(local_size);
        launched.offset = listed(offset);
        command.succeeded(std::move(launched));
    }
    return status;
}

}  // namespace

void trace_kernels(cl_icd_dispatch& table) {
    table.clCreateProgramWithSource = create_from_source;
    table.clCreateProgramWithBinary = create_from_binary;
    table.clCreateProgramWithIL = [](auto... arguments) {
        return announced(driver.clCreateProgramWithIL(arguments...), NewProgram::Form::other);
    };
    table.clCreateProgramWithBuiltInKernels = [](auto... arguments) {
        return announced(driver.clCreateProgramWithBuiltInKernels(arguments...), NewProgram::Form::other);
    };
    table.clLinkProgram = [](auto... arguments) {
        return announced(driver.clLinkProgram(arguments...), NewProgram::Form::other);
    };
    table.clBuildProgram = build;
    table.clCreateKernel = create_kernel;
    table.clCreateKernelsInProgram = create_all_kernels;
    table.clCloneKernel = clone_kernel;
    table.clSetKernelArg = set_argument;
    table.clSetKernelArgSVMPointer = set_shared_pointer;
    table.clEnqueueNDRangeKernel = launch;
    table.clEnqueueTask = [](cl_command_queue queue, cl_kernel kernel, auto... events) {
        const size_t one = 1;
        return launch(queue, kernel, 1, nullptr, &one, &one, events...);
    };
}

}  // namespace halation::trace
