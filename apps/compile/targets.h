#pragma once

#include <string>
#include <vector>

#include "Halide.h"
#include "halation/filter.h"

namespace halation::compile {

/// What a library is built for.
struct System {
    /// `--target`, or with "" this system. Throws on one that cannot be built for.
    explicit System(const std::string& text, bool is_asked_to_stand_free = false);

    [[nodiscard]] bool is(Halide::Target::OS os) const { return base.os == os; }
    [[nodiscard]] bool is_apple() const { return is(Halide::Target::OSX) || is(Halide::Target::IOS); }
    [[nodiscard]] bool is_wasm() const { return base.arch == Halide::Target::WebAssembly; }

    /// Those of `--backend` that it has. AVX ones are left out for other processors.
    [[nodiscard]] std::vector<Backend> backends_for(const std::string& list) const;
    /// Those of the driver that a backend has kernels for, the plainest first. The one after the last stands for
    /// OpenCL. A backend's second set differs from its first only by the dot products of bytes.
    [[nodiscard]] std::vector<int> instruction_sets_of(Backend backend) const;
    [[nodiscard]] Halide::Target target_for(int instruction_set) const;
    /// The flags with which a program links the library.
    [[nodiscard]] std::vector<std::string> libraries() const;

    /// With only the instructions that each of its processors has.
    Halide::Target base;
    bool is_freestanding = false;
    /// The library can find out whether an Arm processor has dot products.
    bool asks_for_dot_products = false;
};

}  // namespace halation::compile
