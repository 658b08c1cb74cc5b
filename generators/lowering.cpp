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

/// While a block of output is stored, asks for the input of a later tile, which then arrives during the arithmetic.
/// Halide's `prefetch` cannot see through the tables that map a border's rows and columns.
class PrefetchInput final : public Internal::IRMutator {
public:
    PrefetchInput(std::string output, Type input, Expr input_row)
        : output_(std::move(output)), input_(input), input_row_(std::move(input_row)) {}

private:
    using IRMutator::visit;

    Stmt visit(const Internal::Store* store) override {
        constexpr int rows_ahead = 20, line_bytes = 64;
        const auto* run = store->index.as<Internal::Ramp>();
        if (store->name != output_ || run == nullptr) {
            return store;
        }
        const Expr stride = Internal::Variable::make(Int(32), "input.stride.1");
        const Expr ahead = i64(run->base) + i64(input_row_ + rows_ahead) * stride;
        std::vector<Stmt> lines;
        for (int lane = 0; lane < run->lanes; lane += line_bytes / input_.bytes()) {
            const std::vector<Expr> place = {Internal::Variable::make(Handle(), "input"), ahead + lane, 1, 1};
            lines.push_back(Internal::Evaluate::make(
                Internal::Call::make(input_, Internal::Call::prefetch, place, Internal::Call::Intrinsic)));
        }
        // Only then does the output's index serve for the input. A prefetch past the end is harmless.
        const Expr is_alike = stride == Internal::Variable::make(Int(32), output_ + ".stride.1");
        return Internal::Block::make(Internal::IfThenElse::make(is_alike, Internal::Block::make(lines)), store);
    }

    std::string output_;
    Type input_;
    Expr input_row_;
};

}  // namespace

Pipeline pipeline_of(const Built& built, Type input, const Expr& input_row) {
    Pipeline pipeline(built.output);
    pipeline.add_custom_lowering_pass(new FinishKernels);
    if (built.reads_in_bursts && input_row.defined()) {
        pipeline.add_custom_lowering_pass(new PrefetchInput(built.output.name(), input, input_row));
    }
    return pipeline;
}

}  // namespace halation::generators
