#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "HalideRuntime.h"
#include "dispatch/pipelines.h"
#include "plan/plan.h"

namespace halation {

/// Some rows of a value, or a table, in host or device memory.
struct Storage {
    void* host = nullptr;
    /// On OpenCL, the handle that `halide_opencl_run` finds in `halide_buffer_t::device`.
    /// Image rows there start on multiples of 16 bytes, and may be read and written up to the next multiple.
    std::uint64_t device = 0;
    std::ptrdiff_t row_stride = 0;  ///< In bytes.
    Rows rows;
};

/// What a pipeline receives as its user context. Each backend derives its own.
struct CallContext {
    /// Set for every buffer that has a device handle.
    const halide_device_interface_t* device_interface = nullptr;
    /// The first error reported during a call, which `BoundStep::run` throws.
    std::string error;
};

/// A step whose scalars and tables have been matched to a pipeline's signature.
class BoundStep {
public:
    /// A table in the type that the pipeline takes, with packed rows.
    struct PackedTable {
        std::string name;
        halide_type_t type;
        int width = 0;
        int height = 0;
        std::vector<std::byte> bytes;
    };

    BoundStep(const Plan& plan, std::size_t index, Backend backend);

    [[nodiscard]] const Pipeline& pipeline() const { return *pipeline_; }
    [[nodiscard]] const std::vector<PackedTable>& tables() const { return tables_; }

    /// Computes `output.rows`. On OpenCL, `device_tables` has a handle for each of `tables()`.
    void run(CallContext& context, std::span<const Storage> inputs, const Storage& output,
             std::span<const std::uint64_t> device_tables = {}) const;

private:
    struct Slot {
        enum class Kind { context, scalar, first_row, table, input, output, running_sums } kind;
        halide_type_t type;
        halide_scalar_value_t value;
        std::size_t index = 0;  ///< Of the table or the input.
        int row_samples = 0;
    };

    const Pipeline* pipeline_;
    std::vector<Slot> slots_;
    std::vector<PackedTable> tables_;
};

}  // namespace halation
