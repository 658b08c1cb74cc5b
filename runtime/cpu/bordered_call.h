#pragma once

#include "core/scratch.h"
#include "dispatch/bound_call.h"

namespace halation {

/// Working memory for a region of a value.
class OwnedStorage {
public:
    OwnedStorage() = default;
    OwnedStorage(const Shape& shape, const Region& region);

    [[nodiscard]] const Storage& storage() const { return storage_; }

private:
    Scratch memory_;
    Storage storage_;
};

[[nodiscard]] Storage part_of(const Storage& whole, const Shape& shape, const Region& region);

/// Runs a CPU pipeline on any region. The pipeline reads its inputs where they lie and knows no borders, so for the
/// strips along the image's edges it gets copies that have them. So does a region that is below its least size.
class BorderedCall {
public:
    BorderedCall(const Plan& plan, const Call& call);

    /// `values` has an entry for each step of the plan, and holds what the operands need.
    void run(std::span<const Storage> values, const Storage& output) const;
    [[nodiscard]] const std::vector<Operand>& operands() const { return call_.operands(); }

private:
    void run_part(std::span<const Storage> values, const Storage& output) const;

    const Plan* plan_;
    Shape shape_;
    BoundCall call_;
    int least_width_;
    int least_height_;
    /// The output columns whose windows lie within the image, and the widest window.
    Span inner_;
    /// The pipeline makes the border above and below by itself.
    bool repeats_edge_rows_ = false;
    int widest_ = 1;
};

}  // namespace halation
