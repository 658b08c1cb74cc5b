#pragma once

#include <chrono>
#include <deque>
#include <fstream>
#include <string>
#include <vector>

#include "Halide.h"
#include "dispatch/calls.h"
#include "steps/generated.h"

namespace halation::compile {

/// A kernel whose object file has been written.
struct BuiltKernel {
    Halide::Module module;
    std::string object;
    std::vector<halide_filter_argument_t> arguments;
    /// As in `StandaloneKernel`.
    int rooms = 0;

    [[nodiscard]] KernelCode code() const {
        return {module.name(), nullptr, arguments, {}, module.target().natural_vector_size(Halide::UInt(8))};
    }
};

/// Builds kernels into the temporary folder. Once that has taken two seconds, it counts them on a terminal.
class KernelBuilder {
public:
    /// `terminal` is its path, or "". `count` is how many kernels are to come. With the `prefix` of the driver's
    /// functions, they stand alone, and else they call Halide's runtime.
    KernelBuilder(const std::string& terminal, std::size_t count, std::string prefix = "")
        : terminal_(terminal), count_(count), prefix_(std::move(prefix)) {}
    KernelBuilder(const KernelBuilder&) = delete;
    KernelBuilder& operator=(const KernelBuilder&) = delete;
    ~KernelBuilder();

    const BuiltKernel& build(const GeneratedPlan& generated, std::size_t kernel, const Halide::Target& target,
                             const std::string& name);
    [[nodiscard]] std::vector<std::string> objects() const;

private:
    std::ofstream terminal_;
    std::size_t count_;
    std::string prefix_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    bool has_shown_ = false;
    std::deque<BuiltKernel> built_;
};

/// Whether a kernel has a faster form for the processors that have VNNI, or Arm's dot products.
[[nodiscard]] bool gains_from_dot_products(const Plan& plan, const GeneratedPlan::Kernel& kernel);

}  // namespace halation::compile
