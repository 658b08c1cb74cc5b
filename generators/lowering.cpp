#include "lowering.h"

namespace halation::generators {
namespace {

using Internal::Stmt;

template <typename Comparison>
bool implies_as(const Expr& first, const Expr& second) {
    const auto *one = first.as<Comparison>(), *other = second.as<Comparison>();
    return one != nullptr && other != nullptr && Internal::can_prove(other->b - other->a >= one->b - one->a);
}

bool implies(const Expr& first, const Expr& second) {
    return implies_as<Internal::LE>(first, second) || implies_as<Internal::LT>(first, second);
}

bool is_barrier(const Stmt& statement) {
    const auto* call = statement.as<Internal::Evaluate>();
    return call != nullptr &&
           Internal::Call::as_intrinsic(call->value, {Internal::Call::gpu_thread_barrier}) != nullptr;
}

class FinishKernels final : public Internal::IRMutator {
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

    /// Halide tests each row of a tile against the image's end, as `if (a) { store; if (b) { store; ... } }`.
    /// Where the last test implies the others, whole tiles get the stores without them.
    Stmt visit(const Internal::IfThenElse* outermost) override {
        std::vector<Stmt> stores;
        Expr condition;
        for (const Internal::IfThenElse* test = outermost; is_in_kernel_ && test != nullptr;) {
            if (test->else_case.defined() || (condition.defined() && !implies(test->condition, condition))) {
                break;
            }
            condition = test->condition;
            if (test->then_case.as<Internal::Store>() != nullptr && stores.size() >= 8) {
                stores.push_back(test->then_case);
                return Internal::IfThenElse::make(condition, Internal::Block::make(stores), outermost);
            }
            const auto* block = test->then_case.as<Internal::Block>();
            if (block == nullptr || block->first.as<Internal::Store>() == nullptr) {
                break;
            }
            stores.push_back(block->first);
            test = block->rest.as<Internal::IfThenElse>();
        }
        return IRMutator::visit(outermost);
    }

    bool is_in_kernel_ = false;
};

}  // namespace

Pipeline pipeline_of(const Func& output) {
    Pipeline pipeline(output);
    pipeline.add_custom_lowering_pass(new FinishKernels);
    return pipeline;
}

}  // namespace halation::generators
