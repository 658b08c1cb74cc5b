// Prepares a kernel for an OpenCL compiler, and patches the source that Halide writes for it.
#include <fmt/format.h>

#include <bit>
#include <utility>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

bool is_barrier(const Stmt& statement) {
    const auto* call = statement.as<Internal::Evaluate>();
    return call != nullptr &&
           Internal::Call::as_intrinsic(call->value, {Internal::Call::gpu_thread_barrier}) != nullptr;
}

class DropKernelAssertions final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const Internal::For* loop) override {
        const Internal::ScopedValue inside(is_in_kernel_, is_in_kernel_ || Internal::is_gpu(loop->for_type));
        return IRMutator::visit(loop);
    }

    /// `bound_storage` asserts that its bound is large enough. OpenCL has no assertions, and Halide would warn of each.
    Stmt visit(const Internal::AssertStmt* assertion) override {
        return is_in_kernel_ ? Internal::Evaluate::make(0) : assertion;
    }

    /// What only served an assertion goes with it: its values, and the test and the barrier around it.
    Stmt visit(const Internal::LetStmt* let) override {
        const Stmt body = mutate(let->body);
        const bool is_dead = is_in_kernel_ && !Internal::stmt_uses_var(body, let->name);
        return is_dead ? body : Internal::LetStmt::make(let->name, let->value, body);
    }
    Stmt visit(const Internal::Block* block) override {
        const auto* test = block->first.as<Internal::IfThenElse>();
        const auto* rest = block->rest.as<Internal::Block>();
        const bool only_asserts = is_in_kernel_ && test != nullptr && !test->else_case.defined() &&
                                  test->then_case.as<Internal::AssertStmt>() != nullptr;
        return only_asserts && rest != nullptr && is_barrier(rest->first) ? mutate(rest->rest)
                                                                          : IRMutator::visit(block);
    }

    bool is_in_kernel_ = false;
};

/// Marks a kernel's loops for its driver to unroll, from the inside out, as long as the result stays small. Only then
/// can a private array live in registers. A loop that Halide has cut short at the image's end gets its length back,
/// with a test in each turn. Those keep turns from sharing their loads, so whole tiles get a form without them.
class MarkForUnrolling final : public Internal::IRMutator {
    using IRMutator::visit;

    static constexpr std::int64_t most_turns = 48;
    static constexpr std::int64_t most_stores = 1024;

    Stmt visit(const Internal::LetStmt* let) override {
        const Internal::ScopedBinding bound(bounds_, let->name, Internal::constant_integer_bounds(let->value, bounds_));
        const Internal::ScopedBinding value(is_in_kernel_, values_, let->name, let->value);
        return IRMutator::visit(let);
    }

    /// `extent >= turns`, asked of the terms inside the extent's minima and maxima. NVIDIA's assembler (driver 580, for
    /// Hopper) merges a clamp and a comparison with its limit into one instruction, which gives the wrong answer.
    Expr reaches(const Expr& extent, int turns) const {
        if (const auto* name = extent.as<Internal::Variable>(); name != nullptr && values_.contains(name->name)) {
            return reaches(values_.get(name->name), turns);
        }
        if (const auto* least = extent.as<Internal::Min>()) {
            return reaches(least->a, turns) && reaches(least->b, turns);
        }
        if (const auto* most = extent.as<Internal::Max>()) {
            return reaches(most->a, turns) || reaches(most->b, turns);
        }
        const auto* sum = extent.as<Internal::Add>();
        const auto constant = sum != nullptr ? Internal::as_const_int(sum->b) : std::nullopt;
        return constant ? reaches(sum->a, turns - static_cast<int>(*constant)) : extent >= turns;
    }

    Stmt visit(const Internal::Store* store) override {
        ++stores_;
        return store;
    }

    Stmt visit(const For* loop) override {
        if (Internal::ends_with(loop->name, once_suffix)) {
            return IfThenElse::make(Internal::simplify(loop->extent > 0),
                                    mutate(Internal::substitute(loop->name, loop->min, loop->body)));
        }
        const bool is_serial = is_in_kernel_ && loop->for_type == Internal::ForType::Serial;
        const Internal::ScopedValue inside(is_in_kernel_, is_in_kernel_ || Internal::is_gpu(loop->for_type));
        const std::int64_t before = std::exchange(stores_, 0);
        const Stmt body = mutate(loop->body);
        const Internal::ConstantInterval turns = Internal::constant_integer_bounds(loop->extent, bounds_);
        const bool is_fixed = Internal::is_const(loop->extent);
        const bool is_cut_short = turns.max_defined && !is_fixed;
        if (!is_serial || !(is_fixed || is_cut_short) || turns.max > most_turns || turns.max * stores_ > most_stores) {
            stores_ += before;
            return with_body(*loop, loop->extent, body);
        }
        stores_ = before + stores_ * turns.max;
        const auto unrolled = [&](const Stmt& turn) {
            return with_body(*loop, static_cast<int>(turns.max),
                             Internal::Block::make(Internal::Evaluate::make(mark(Marker::unroll, Int(32), {})), turn));
        };
        const Expr is_needed = Internal::Variable::make(Int(32), loop->name) < loop->min + loop->extent;
        const Expr is_whole = Internal::simplify(reaches(loop->extent, static_cast<int>(turns.max)));
        return is_fixed ? unrolled(body)
                        : IfThenElse::make(is_whole, unrolled(body), unrolled(IfThenElse::make(is_needed, body)));
    }

    Internal::Scope<Internal::ConstantInterval> bounds_;
    Internal::Scope<Expr> values_;
    std::int64_t stores_ = 0;
    bool is_in_kernel_ = false;
};

/// Halide writes a double into OpenCL with only the digits of a float, so it goes as its bits.
class KeepDigitsOfDoubles final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Internal::FloatImm* number) override {
        const bool fits_float = std::isnan(number->value) || static_cast<float>(number->value) == number->value;
        return fits_float ? number : reinterpret(number->type, Expr(std::bit_cast<std::uint64_t>(number->value)));
    }
};

/// `build_options` in runtime/opencl defines HAS_DP4A for the NVIDIA GPUs that have the instruction.
std::string dot_in_opencl(bool is_signed) {
    return fmt::format(R"(// The sum plus the four products of the bytes of a and b.
inline int dot_of_quads(int sum, uint a, {0}int b) {{
#if defined(__NV_CL_C_VERSION) && defined(HAS_DP4A)
    asm("dp4a.u32.{1}32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
#else
    const int4 products = convert_int4(as_uchar4(a)) * convert_int4(as_{0}char4(b));
    return sum + products.x + products.y + products.z + products.w;
#endif
}}
)",
                       is_signed ? "" : "u", is_signed ? "s" : "u");
}

/// The source cannot grow once Halide has written it, so the function's name takes the room of its definition.
std::string roomy_name(bool is_signed) {
    return fmt::format("dot_of_quads_{:d}{:x<{}}", is_signed, "", dot_in_opencl(is_signed).size());
}

Expr as_opencl_call(const Call& dot) {
    return Call::make(dot.type, roomy_name(dot.args[2].type().is_int()), dot.args, Call::PureExtern);
}

const Internal::Load& load_in(const Expr& argument) {
    const auto* load = argument.as<Internal::Load>();
    if (load == nullptr) {
        throw std::logic_error("this marker needs a sample that is in memory");
    }
    return *load;
}

Expr as_word_load(const Call& call) {
    const Internal::Load& first = load_in(call.args[0]);
    return Internal::Load::make(UInt(32), first.name, (first.index >> 2) + call.args[1], first.image, first.param,
                                first.predicate, {});
}

/// Halide moves what is the same for all work-items to the host, where `fma` is C's function of doubles.
class NameHostFunctions final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override { return Internal::is_gpu(loop->for_type) ? loop : IRMutator::visit(loop); }

    Expr visit(const Call* call) override {
        const Expr mutated = IRMutator::visit(call);
        return call->name == "fma" && call->type == Float(32)
                   ? Call::make(call->type, "fmaf", mutated.as<Call>()->args, Call::PureExtern)
                   : mutated;
    }
};

void define_dot_of_quads(std::string& text) {
    for (const bool is_signed : {false, true}) {
        const std::string name = roomy_name(is_signed);
        if (text.find(name) == std::string::npos) {
            continue;
        }
        for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos;) {
            text.replace(at, name.size(), "dot_of_quads");
        }
        text.insert(text.find("__kernel"), dot_in_opencl(is_signed));
    }
}

/// Halide has printed each marker as the first statements of its loop, which leaves room for the pragma.
void write_pragmas(std::string& text) {
    const auto line_start = [&](std::size_t within) { return text.rfind('\n', within) + 1; };
    for (std::size_t at = 0; (at = text.find(name_of(Marker::unroll), at)) != std::string::npos;) {
        const std::size_t start = line_start(at);
        std::size_t end = text.find('\n', at) + 1;
        // Its result is named, and then cast to void.
        const std::size_t next = text.find_first_not_of(' ', end);
        end = text.compare(next, 13, "halide_maybe_") == 0 || text.compare(next, 6, "(void)") == 0
                  ? text.find('\n', end) + 1
                  : end;
        text.erase(start, end - start);
        const std::size_t loop = text.rfind("for (", start);
        text.insert(loop, "#pragma unroll\n" + text.substr(line_start(loop), loop - line_start(loop)));
        at = start;
    }
}

}  // namespace

Stmt without_kernel_assertions(const Stmt& kernel) {
    return DropKernelAssertions().mutate(kernel);
}

Stmt for_opencl(const Stmt& kernel) {
    const Stmt marked = NameHostFunctions().mutate(KeepDigitsOfDoubles().mutate(MarkForUnrolling().mutate(kernel)));
    return replaced(replaced(marked, Marker::dot_of_quads, as_opencl_call), Marker::word_at, as_word_load);
}

void patch_opencl(std::string& source) {
    write_pragmas(source);
    define_dot_of_quads(source);
}

}  // namespace halation::generators
