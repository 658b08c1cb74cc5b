#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <vector>

#include "dispatch/calls.h"

namespace halation {

/// A region of a value, in host or device memory.
struct Storage {
    void* host = nullptr;           ///< The region's first pixel.
    std::uint64_t device = 0;       ///< On OpenCL, what `halide_opencl_run` finds in `halide_buffer_t::device`.
    std::ptrdiff_t row_stride = 0;  ///< In bytes.
    Region region;
};

/// What a pipeline receives as its user context. The OpenCL backend derives its own.
struct CallContext {
    /// The first failure during a call, which `BoundCall::run` throws. Generated code cannot be unwound.
    std::exception_ptr failure;
};

/// A call whose numbers and tables have been matched to its pipeline's arguments.
class BoundCall {
public:
    BoundCall(const Plan& plan, const Call& call);

    [[nodiscard]] std::string_view name() const { return prebuilt_->name; }
    /// What the call reads, in the order in which `run` takes it.
    [[nodiscard]] const std::vector<Operand>& operands() const { return operands_; }
    /// In the types that the pipeline takes.
    [[nodiscard]] const std::vector<std::vector<std::byte>>& tables() const { return tables_; }

    /// Fills `output`. A CPU pipeline knows no borders, so its inputs must hold all that the operands want, past the
    /// image's edges too. On OpenCL, `device_tables` has a handle for each of `tables()`.
    void run(CallContext& context, std::span<const Storage> inputs, const Storage& output,
             std::span<const std::uint64_t> device_tables = {}) const;

private:
    struct Argument {
        enum class Role { context, number, first_column, first_row, columns, rows, table, input, output } role;
        halide_type_t type;
        halide_scalar_value_t value = {};
        std::size_t index = 0;  ///< Of the table or the input.
        int samples = 0;        ///< In the table, or in a pixel.
    };

    Argument bind(const halide_filter_argument_t& wanted, const Segment& segment, const Fields& fields);

    const Prebuilt* prebuilt_;
    std::vector<Operand> operands_;
    std::vector<Argument> arguments_;
    std::vector<std::vector<std::byte>> tables_;
    /// The interpreter's output has a first dimension for the results of one lane. 0 for other pipelines.
    int results_ = 0;
};

}  // namespace halation
