// Prepares a kernel for an OpenCL compiler.
#include <bit>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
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

/// Groups start in the order of their numbers. Those at the bottom of an image take longer, for its border, and the
/// whole device would wait for them if they came last.
class StartWithLastGroups final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Call* call) override {
        has_border_ = has_border_ || call->name == name_of(Marker::usually_in_loop) ||
                      call->name == name_of(Marker::by_form_of_loop);
        return IRMutator::visit(call);
    }

    Stmt visit(const For* loop) override {
        if (!Internal::ends_with(loop->name, Internal::gpu_block_name(1))) {
            return IRMutator::visit(loop);
        }
        has_border_ = false;
        Stmt same = IRMutator::visit(loop);
        const std::string name = Internal::unique_name("row_of_groups");
        const Expr turn = Internal::Variable::make(Int(32), loop->name);
        const Expr count = Call::make(Int(32), "get_num_groups", {1}, Call::PureExtern);
        const Stmt body = Internal::substitute(loop->name, Internal::Variable::make(Int(32), name), loop->body);
        return has_border_ ? with_body(*loop, loop->extent,
                                       Internal::LetStmt::make(name, select(turn == 0, count, turn) - 1, body))
                           : same;
    }

    bool has_border_ = false;
};

/// Halide writes a double into OpenCL with only the digits of a float, so it goes as its bits.
class KeepDigitsOfDoubles final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Internal::FloatImm* number) override {
        const bool fits_float = std::isnan(number->value) || static_cast<float>(number->value) == number->value;
        return fits_float ? number : reinterpret(number->type, Expr(std::bit_cast<std::uint64_t>(number->value)));
    }
};

}  // namespace

Stmt without_kernel_assertions(const Stmt& kernel) {
    return DropKernelAssertions().mutate(kernel);
}

Stmt with_last_groups_first(const Stmt& kernel) {
    return StartWithLastGroups().mutate(kernel);
}

Stmt for_opencl(const Stmt& kernel) {
    const Stmt loops = with_unrolling_marked(with_stand_ins_lifted(kernel));
    return with_word_loads(with_opencl_functions(KeepDigitsOfDoubles().mutate(loops)));
}

}  // namespace halation::generators
