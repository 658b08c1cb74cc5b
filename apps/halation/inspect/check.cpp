#include "inspect/check.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "core/stopwatch.h"
#include "inspect/signatures.h"
#include "messages.h"
#include "opencl/driver.h"
#include "opencl/programs.h"
#include "whole_files.h"

namespace halation::inspect {
namespace {

using namespace opencl;  // NOLINT(google-build-using-namespace)

/// Apart from the statuses that a driver might exit with.
constexpr int reported_failure = 73;

const std::map<cl_uint, std::string_view> address_spaces = {{CL_KERNEL_ARG_ADDRESS_GLOBAL, "__global"},
                                                            {CL_KERNEL_ARG_ADDRESS_LOCAL, "__local"},
                                                            {CL_KERNEL_ARG_ADDRESS_CONSTANT, "__constant"}};

void print_kernel(cl_program program, cl_device_id device, const std::string& name) {
    const Owned<cl_kernel> owned = create("looking for " + name, cl().clCreateKernel, program, name.c_str());
    cl_kernel kernel = owned.get();
    const auto ask = cl().clGetKernelWorkGroupInfo;
    fmt::print(
        "\nkernel {}\n  work-group limit: {} items\n  private memory: {} bytes an item\n"
        "  local memory: {} bytes, and what each launch gives the __local argument\n",
        name, query<std::size_t>(ask, kernel, device, CL_KERNEL_WORK_GROUP_SIZE),
        query<cl_ulong>(ask, kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE),
        query<cl_ulong>(ask, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE));
    for (cl_uint index = 0; index < query<cl_uint>(cl().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS); ++index) {
        const auto space = query<cl_uint>(cl().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        fmt::print("  argument {:<3}{:<11}{:<9}{}\n", index,
                   address_spaces.contains(space) ? address_spaces.at(space) : "__private",
                   query<std::string>(cl().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME),
                   query<std::string>(cl().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME));
    }
}

void check_here(const ProgramSource& program, const CheckRequest& request) {
    const Context context(find_device(request.device), nullptr);
    const Stopwatch stopwatch;
    const Build build =
        build_from_source(context.handle(), context.device(), program.source,
                          build_options(context.device()) + (request.prints_facts ? " -cl-kernel-arg-info" : ""));
    if (!build.program) {
        throw Error(Error::Kind::device,
                    fmt::format("the OpenCL program {} does not build on {}; the driver's log follows\n{}",
                                program.name, context.info().name, build.log));
    }
    if (request.prints_facts) {
        fmt::print("program {} builds on {} in {:.0f} ms\nlog: {}\n", program.name, context.info().name,
                   stopwatch.milliseconds(), build.log.empty() ? "empty" : build.log);
        for (const KernelSignature& kernel : kernel_signatures(program.source)) {
            print_kernel(build.program.get(), context.device(), kernel.name);
        }
        fmt::print("\n");
    }
    if (!request.binary.empty()) {
        std::string binary = binary_of(build.program.get(), context.device());
        // PTX comes with the zero that ends a C string.
        binary.resize(binary.find('\0') + 1 == binary.size() && !binary.empty() ? binary.size() - 1 : binary.size());
        write_file(request.binary, binary);
    }
}

}  // namespace

bool check_in_child(const ProgramSource& program, const CheckRequest& request) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        int status = 0;
        try {
            check_here(program, request);
        } catch (const std::exception& failure) {
            report_failure(failure);
            status = reported_failure;
        }
        std::fflush(nullptr);
        _exit(status);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        throw Error(Error::Kind::device,
                    fmt::format("cannot start a process to build {} in: {}", program.name, std::strerror(errno)));
    }
    if (WIFSIGNALED(status) || (WEXITSTATUS(status) != 0 && WEXITSTATUS(status) != reported_failure)) {
        throw Error(Error::Kind::device,
                    fmt::format("the OpenCL driver crashed while building {}: {}", program.name,
                                WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                    : fmt::format("exit status {}", WEXITSTATUS(status))));
    }
    return status == 0;
}

}  // namespace halation::inspect
