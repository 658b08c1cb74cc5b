#pragma once

#include <functional>
#include <string>
#include <vector>

#include "Halide.h"
#include "plan/geometry.h"

namespace halation::generators {

using namespace Halide;                // NOLINT(google-build-using-namespace): this folder is written in Halide.
using namespace Halide::ConciseCasts;  // NOLINT(google-build-using-namespace)

/// An image as rows of `width * channels` interleaved samples, so that one pipeline serves 1 to 4 channels.
struct Source {
    Func samples;
    Expr width, height, channels;
    /// Brings a row that the border rule chose into the rows that exist. The second argument is the row asked for.
    std::function<Expr(Expr, Expr)> held_row;
    Expr first_held_row, last_held_row;
    /// Made a moment ago by the step before, so it is in the cache.
    bool is_fused = false;
};

using Lookup = std::function<Expr(Expr)>;

/// Where an algorithm gets the values that the planner chose: run-time parameters in a prebuilt pipeline, and
/// constants in a compiled chain. The names are those of `halation::Step`.
class Arguments {
public:
    virtual ~Arguments() = default;

    /// Input 0, 1 or 2.
    virtual Source image(int index, Type type) = 0;
    virtual Expr scalar(const std::string& name, Type type) = 0;
    virtual Lookup table(const std::string& name, Type type) = 0;
    /// The numbers in a table, where they are known when the code is generated.
    virtual const std::vector<double>* known_table(const std::string& name) = 0;

    Expr integer(const std::string& name) { return scalar(name, Int(32)); }
    Expr real(const std::string& name) { return scalar(name, Float(32)); }
    Expr flag(const std::string& name) { return integer(name) != 0; }
};

/// What an algorithm is built for.
struct Context {
    Arguments& arguments;
    Target target;
    Type input;
    Type output;
    Var x{"x"};
    Var y{"y"};
    /// The height of a work-group's tile.
    int gpu_rows = gpu_tile_rows;

    [[nodiscard]] bool on_gpu() const { return target.has_gpu_feature(); }
    [[nodiscard]] int lanes(Type type) const { return target.natural_vector_size(type); }
    /// AVX-512 has twice the registers of AVX2 and SSE.
    [[nodiscard]] bool has_32_registers() const {
        return target.has_feature(Target::AVX512_Skylake) || target.arch == Target::ARM;
    }
    /// The image row that `y` stands for. A call's output starts at y = 0, whichever band it makes.
    [[nodiscard]] Expr row() const { return y + arguments.integer("first_row"); }
};

/// A defined and scheduled step.
struct Built {
    Func output;
    /// On the CPU, the outermost loop of `output`, and the rows that each of its turns makes.
    Var band;
    Expr band_rows = 1;
    /// The first row computed must be a multiple of this.
    Expr row_alignment = 1;
    /// Output (x, y) is made from input near (x, y), which is read in bursts between spells of arithmetic.
    bool reads_in_bursts = false;
};

/// Whole numbers below 2^52. Both types hold them exactly; x86 vectors multiply doubles, and not every GPU has them.
inline Type wide_type(const Target& target) {
    return target.has_gpu_feature() ? Int(64) : Float(64);
}

}  // namespace halation::generators
