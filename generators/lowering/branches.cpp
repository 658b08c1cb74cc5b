// Gives loops and statements a form of their own for the case that is usual.
#include <algorithm>
#include <span>
#include <utility>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

/// The conditions of `usually_in_loop` in a statement, in terms of what is defined outside it.
class UsualConditions final : public Internal::IRVisitor {
public:
    std::vector<Expr> found;

private:
    using IRVisitor::visit;

    template <typename AnyLet>
    void visit_let(const AnyLet* let) {
        let->value.accept(this);
        const std::size_t outside = found.size();
        let->body.accept(this);
        for (Expr& condition : std::span(found).subspan(outside)) {
            condition = Internal::substitute(let->name, let->value, condition);
        }
    }
    void visit(const Internal::Let* let) override { visit_let(let); }
    void visit(const Internal::LetStmt* let) override { visit_let(let); }
    void visit(const Call* call) override {
        IRVisitor::visit(call);
        if (call->name == name_of(Marker::usually_in_loop) || call->name == name_of(Marker::by_form_of_loop)) {
            found.push_back(only_argument(*call));
        }
    }
};

Stmt in_form(const Stmt& loop, bool is_usual) {
    const Stmt chosen =
        replaced(loop, Marker::by_form_of_loop, [&](const Call& call) { return call.args[is_usual ? 1 : 2]; });
    return replaced(chosen, Marker::usually_in_loop,
                    [&](const Call& call) { return is_usual ? Internal::const_true() : only_argument(call); });
}

/// Moves the definitions around a test of `same_in_block` into it.
Stmt with_test_first(const Stmt& body) {
    const auto* let = body.as<Internal::LetStmt>();
    const Stmt inner = let != nullptr ? with_test_first(let->body) : Stmt();
    const auto* test = inner.as<IfThenElse>();
    const auto* call = test != nullptr && !test->else_case.defined() ? test->condition.as<Call>() : nullptr;
    return call == nullptr || call->name != name_of(Marker::same_in_block)
               ? body
               : IfThenElse::make(Internal::substitute(let->name, let->value, test->condition),
                                  Internal::LetStmt::make(let->name, let->value, test->then_case));
}

class UnswitchLoops final : public Internal::IRMutator {
    using IRMutator::visit;

    Internal::Scope<> private_arrays_;
    bool is_in_kernel_ = false;

    Stmt visit(const Internal::Allocate* array) override {
        const Internal::ScopedBinding<> own(is_in_kernel_ && array->memory_type != MemoryType::GPUShared,
                                            private_arrays_, array->name);
        return IRMutator::visit(array);
    }

    Stmt visit(const For* loop) override {
        const Internal::ScopedValue inside(is_in_kernel_, is_in_kernel_ || Internal::is_gpu(loop->for_type));
        return unswitched(loop, with_test_first(mutate(loop->body)));
    }

    Stmt unswitched(const For* loop, const Stmt& body) const {
        Stmt whole = with_body(*loop, loop->extent, body);
        if (loop->for_type != Internal::ForType::Serial) {
            return in_form(whole, false);
        }
        if (const auto* test = body.as<IfThenElse>(); test != nullptr && !test->else_case.defined()) {
            const auto* call = test->condition.as<Call>();
            if (call != nullptr && (call->name == name_of(Marker::same_in_block) ||
                                    (call->name == name_of(Marker::outside_loops) &&
                                     !Internal::expr_uses_var(test->condition, loop->name)))) {
                return IfThenElse::make(Internal::substitute(loop->name, loop->min, test->condition),
                                        unswitched(loop, test->then_case));
            }
        }
        UsualConditions conditions;
        body.accept(&conditions);
        const auto depends = [&](const Expr& condition) { return Internal::expr_uses_var(condition, loop->name); };
        // An address that comes from a table can be anywhere between its first turn and its last.
        if (std::ranges::none_of(conditions.found, depends) || std::ranges::any_of(conditions.found, reads_memory)) {
            return whole;
        }
        Expr holds_throughout = Internal::const_true();
        for (const Expr& condition : conditions.found) {
            holds_throughout = holds_throughout && Internal::substitute(loop->name, loop->min, condition) &&
                               Internal::substitute(loop->name, loop->min + loop->extent - 1, condition);
        }
        // The rare form is kept short, unless it indexes an array that could then not live in registers.
        const Stmt rare = indexes(body, loop->name, private_arrays_)
                              ? whole
                              : with_body(*loop, loop->extent, with_pragma(Marker::keep_rolled, body));
        return IfThenElse::make(Internal::simplify(holds_throughout), Internal::simplify(in_form(whole, true), false),
                                in_form(rare, false));
    }
};

Expr as_false(const Call& call) {
    return Internal::const_false(call.type.lanes());
}

/// Takes the conditions of `in_all_lanes` to be true in a run of definitions and in the store that ends it.
class AssumeAllLanes final : public Internal::IRMutator {
public:
    /// The test of that, or undefined if there was no condition.
    Expr holds;

    using IRMutator::mutate;

    Stmt mutate(const Stmt& statement) override {
        const bool is_in_run =
            statement.as<Internal::LetStmt>() != nullptr || statement.as<Internal::Store>() != nullptr;
        return is_in_run ? IRMutator::mutate(statement) : statement;
    }

private:
    using IRMutator::visit;

    /// Halide tests just one end of a ramp, if each comparison is reduced by itself.
    static Expr reduced(const Expr& condition) {
        using Internal::VectorReduce;
        const auto* both = condition.as<Internal::And>();
        return both != nullptr                ? reduced(both->a) && reduced(both->b)
               : condition.type().is_scalar() ? condition
                                              : VectorReduce::make(VectorReduce::And, condition, 1);
    }

    /// A later test may read what an earlier one guards.
    static Expr in_turn(const Expr& first, const Expr& second) {
        return !first.defined()    ? second
               : !second.defined() ? first
                                   : Call::make(Bool(), Call::if_then_else, {first, second, Internal::const_false()},
                                                Call::PureIntrinsic);
    }

    template <typename AnyLet>
    auto visit_let(const AnyLet* let) {
        const Expr value = mutate(let->value);
        const Expr outside = std::exchange(holds, Expr());
        const auto body = mutate(let->body);
        holds = in_turn(outside, holds.defined() ? Internal::Let::make(let->name, value, holds) : holds);
        return AnyLet::make(let->name, value, body);
    }
    Expr visit(const Internal::Let* let) override { return visit_let(let); }
    Stmt visit(const Internal::LetStmt* let) override { return visit_let(let); }

    Expr visit(const Call* call) override {
        if (call->name != name_of(Marker::in_all_lanes)) {
            return IRMutator::visit(call);
        }
        const Expr condition = reduced(mutate(only_argument(*call)));
        holds = in_turn(holds, condition);
        return Internal::const_true(call->type.lanes());
    }
};

/// Gives each statement that asks `in_all_lanes` a form for either answer. Halide's own `likely` splits a loop only
/// where it can solve for the bounds, which among the tiles of fused steps it often cannot.
class BranchOnVectors final : public Internal::IRMutator {
public:
    using IRMutator::mutate;

    Stmt mutate(const Stmt& statement) override {
        // A load that serves only one answer may be out of bounds for the other, so it must not precede the test.
        const auto* let = statement.as<Internal::LetStmt>();
        AssumeAllLanes first, all;
        if (let != nullptr) {
            first.mutate(let->value);
        }
        const bool may_start =
            let == nullptr || first.holds.defined() || (!is_in_plain_run_ && reads_memory(let->value));
        const Stmt assumed = may_start ? all.mutate(statement) : statement;
        if (!all.holds.defined()) {
            const Internal::ScopedValue plain(is_in_plain_run_, let != nullptr && (may_start || is_in_plain_run_));
            return IRMutator::mutate(statement);
        }
        const Stmt usual = Internal::simplify(assumed);
        const Stmt rare = Internal::simplify(replaced(statement, Marker::in_all_lanes, as_false));
        // LLVM would keep what the test has computed in registers for the rare form, and spill them in every turn.
        // After a call that it knows nothing of, it has to load the samples again.
        const Expr barrier = reads_memory(all.holds) ? Call::make(Int(32), "fegetround", {}, Call::Extern) : 0;
        return IfThenElse::make(Internal::simplify(all.holds), mutate(usual),
                                Internal::Block::make(Internal::Evaluate::make(barrier), rare));
    }

private:
    /// The rest of this run of definitions has been searched, and asks nothing.
    bool is_in_plain_run_ = false;
};

}  // namespace

Stmt with_unswitched_loops(const Stmt& kernel) {
    const Stmt unswitched = replaced(UnswitchLoops().mutate(kernel), Marker::usually_in_loop, only_argument);
    return replaced(replaced(unswitched, Marker::outside_loops, only_argument), Marker::same_in_block, only_argument);
}

Stmt with_branches_on_vectors(const Stmt& kernel) {
    return replaced(BranchOnVectors().mutate(kernel), Marker::in_all_lanes, as_false);
}

}  // namespace halation::generators
