#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace halation::gpu {

/// One clEnqueueNDRangeKernel, with the clSetKernelArg calls before it. Any local memory is one more argument.
struct Launch {
    struct Argument {
        std::optional<int> buffer;
        std::vector<std::byte> value;  ///< Of a scalar.
    };

    std::string program;
    std::string kernel;
    std::vector<Argument> arguments = {};
    std::array<std::size_t, 3> global_size = {};
    std::array<std::size_t, 3> local_size = {};
    std::size_t local_bytes = 0;
    double milliseconds = 0;
};

/// One copy of packed rows, to or from the start of a buffer.
struct Transfer {
    bool to_device = true;
    int buffer = 0;
    std::string what;
    std::span<const std::byte> bytes;
    double milliseconds = 0;
};

/// Sees a context's calls, in OpenCL's terms, each when it has finished. Buffers are numbered from 0 as they are
/// created.
class Observer {
public:
    virtual ~Observer() = default;

    /// Returns the text to build for this program.
    virtual std::string source_to_build(const std::string& program, std::string_view embedded) = 0;
    virtual void built(const std::string& program, const std::string& options, double milliseconds) = 0;
    virtual void created(int buffer, std::size_t bytes) = 0;
    virtual void transferred(const Transfer& transfer) = 0;
    /// Comes before the launch, and may throw to stop it.
    virtual void launching(const std::string& /*program*/, const std::string& /*kernel*/) {}
    virtual void launched(const Launch& launch) = 0;
};

}  // namespace halation::gpu
