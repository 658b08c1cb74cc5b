#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include "HalideRuntime.h"
#include "dispatch/pipelines.h"
#include "plan/plan.h"

namespace halation {

/// Some rows of a value, in host or device memory.
struct Storage {
    void* host = nullptr;
    std::uint64_t device = 0;       ///< On OpenCL, what `halide_opencl_run` finds in `halide_buffer_t::device`.
    std::ptrdiff_t row_stride = 0;  ///< In bytes.
    Rows rows;
};

/// What a pipeline receives as its user context. The OpenCL backend derives its own.
struct CallContext {
    /// The first failure during a call, which `BoundStep::run` throws. Generated code cannot be unwound.
    std::exception_ptr failure;
};

/// A step whose scalars and tables have been matched to a pipeline's signature.
class BoundStep {
public:
    BoundStep(const Plan& plan, std::size_t index, Backend backend);

    [[nodiscard]] std::string_view name() const { return pipeline_->name; }
    /// In the types that the pipeline takes.
    [[nodiscard]] const std::vector<std::vector<std::byte>>& tables() const { return tables_; }

    /// Computes `values[index + 1]`. On OpenCL, `device_tables` has a handle for each of `tables()`.
    void run(CallContext& context, std::span<const Storage> values,
             std::span<const std::uint64_t> device_tables = {}) const;

private:
    struct Argument {
        enum class Kind { context, scalar, first_row, table, image } kind;
        halide_type_t type;
        halide_scalar_value_t value = {};
        std::size_t index = 0;  ///< Of the table, or of the plan's value.
        int samples = 0;        ///< In the table, or in a row.
    };

    const Pipeline* pipeline_;
    std::size_t output_;
    std::vector<Argument> arguments_;
    std::vector<std::vector<std::byte>> tables_;
};

}  // namespace halation
