#include "parts/lowering.h"

#include <algorithm>

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

/// Calls that stand for something until a pass below replaces them.
enum class Marker { usually_in_loop, outside_loops, dot_of_pairs, dot_of_quads, unroll };

std::string name_of(Marker marker) {
    return "halation_marker_" + std::to_string(static_cast<int>(marker));
}

Expr mark(Marker marker, Type type, const std::vector<Expr>& arguments) {
    return Call::make(type, name_of(marker), arguments, marker == Marker::unroll ? Call::Extern : Call::PureExtern);
}

using Replacement = std::function<Expr(const Call&)>;

/// Replaces each call of a marker by what `replacement` makes of it.
class ReplaceMarker final : public Internal::IRMutator {
public:
    ReplaceMarker(Marker marker, Replacement replacement)
        : name_(name_of(marker)), replacement_(std::move(replacement)) {}

private:
    using IRMutator::visit;

    Expr visit(const Call* call) override {
        const Expr mutated = IRMutator::visit(call);
        return call->name == name_ ? replacement_(*mutated.as<Call>()) : mutated;
    }

    std::string name_;
    Replacement replacement_;
};

Stmt replaced(const Stmt& statement, Marker marker, const Replacement& replacement) {
    return ReplaceMarker(marker, replacement).mutate(statement);
}

Expr only_argument(const Call& call) {
    return call.args.front();
}

Stmt with_body(const For& loop, const Expr& extent, const Stmt& body) {
    return For::make(loop.name, loop.min, extent, loop.for_type, loop.partition_policy, loop.device_api, body);
}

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
        if (call->name == name_of(Marker::usually_in_loop)) {
            found.push_back(only_argument(*call));
        }
    }
};

class UnswitchLoops final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override {
        const Stmt body = mutate(loop->body);
        Stmt whole = with_body(*loop, loop->extent, body);
        if (loop->for_type != Internal::ForType::Serial) {
            return replaced(whole, Marker::usually_in_loop, only_argument);
        }
        if (const auto* test = body.as<IfThenElse>(); test != nullptr && !test->else_case.defined()) {
            const auto* call = test->condition.as<Call>();
            if (call != nullptr && call->name == name_of(Marker::outside_loops) &&
                !Internal::expr_uses_var(test->condition, loop->name)) {
                return IfThenElse::make(test->condition, with_body(*loop, loop->extent, test->then_case));
            }
        }
        UsualConditions conditions;
        body.accept(&conditions);
        const auto depends = [&](const Expr& condition) { return Internal::expr_uses_var(condition, loop->name); };
        if (std::ranges::none_of(conditions.found, depends)) {
            return whole;
        }
        Expr holds_throughout = Internal::const_true();
        for (const Expr& condition : conditions.found) {
            holds_throughout = holds_throughout && Internal::substitute(loop->name, loop->min, condition) &&
                               Internal::substitute(loop->name, loop->min + loop->extent - 1, condition);
        }
        const Stmt usual = replaced(whole, Marker::usually_in_loop, [](const Call&) { return Internal::const_true(); });
        // An extent that is not a constant keeps the rare loop from being unrolled.
        const Expr opaque_extent = Call::make(Int(32), "max", {loop->extent, 0}, Call::PureExtern);
        return IfThenElse::make(
            Internal::simplify(holds_throughout), Internal::simplify(usual, false),
            replaced(with_body(*loop, opaque_extent, body), Marker::usually_in_loop, only_argument));
    }
};

/// Marks a kernel's loops for its driver to unroll, from the inside out, as long as the result stays small. Only then
/// can a private array live in registers. A loop that Halide has cut short at the image's end gets its length back.
class MarkForUnrolling final : public Internal::IRMutator {
    using IRMutator::visit;

    static constexpr std::int64_t most_turns = 48;
    static constexpr std::int64_t most_stores = 1024;

    Stmt visit(const Internal::LetStmt* let) override {
        const Internal::ScopedBinding bound(bounds_, let->name, Internal::constant_integer_bounds(let->value, bounds_));
        return IRMutator::visit(let);
    }

    Stmt visit(const Internal::Store* store) override {
        ++stores_;
        return store;
    }

    Stmt visit(const For* loop) override {
        const bool is_serial = is_in_kernel_ && loop->for_type == Internal::ForType::Serial;
        const Internal::ScopedValue inside(is_in_kernel_, is_in_kernel_ || Internal::is_gpu(loop->for_type));
        const std::int64_t before = std::exchange(stores_, 0);
        Stmt body = mutate(loop->body);
        const Internal::ConstantInterval turns = Internal::constant_integer_bounds(loop->extent, bounds_);
        const bool is_fixed = Internal::is_const(loop->extent);
        const bool is_cut_short = turns.max_defined && !is_fixed;
        if (!is_serial || !(is_fixed || is_cut_short) || turns.max > most_turns || turns.max * stores_ > most_stores) {
            stores_ += before;
            return with_body(*loop, loop->extent, body);
        }
        stores_ = before + stores_ * turns.max;
        if (is_cut_short) {
            body = IfThenElse::make(Internal::Variable::make(Int(32), loop->name) < loop->min + loop->extent, body);
        }
        return with_body(*loop, static_cast<int>(turns.max),
                         Internal::Block::make(Internal::Evaluate::make(mark(Marker::unroll, Int(32), {})), body));
    }

    Internal::Scope<Internal::ConstantInterval> bounds_;
    std::int64_t stores_ = 0;
    bool is_in_kernel_ = false;
};

Expr as_multiply_add(const Call& dot) {
    const int lanes = dot.type.lanes();
    const auto halves = [&](const Expr& pairs) { return reinterpret(Int(16, 2 * lanes), pairs); };
    return Internal::VectorReduce::make(Internal::VectorReduce::Add,
                                        widening_mul(halves(dot.args[0]), halves(dot.args[1])), lanes);
}

Expr as_byte_dot(const Call& dot) {
    const int lanes = dot.type.lanes();
    const Expr products = widening_mul(reinterpret(UInt(8, 4 * lanes), dot.args[0]), reinterpret(Int(8, 4 * lanes), dot.args[1]));
    return Internal::VectorReduce::make(Internal::VectorReduce::Add, cast(Int(32, 4 * lanes), products), lanes);
}

class Finish final : public Internal::IRMutator {
public:
    using IRMutator::mutate;

    Stmt mutate(const Stmt& pipeline) override {
        Stmt finished = UnswitchLoops().mutate(DropKernelAssertions().mutate(pipeline));
        finished = replaced(finished, Marker::usually_in_loop, only_argument);
        finished = replaced(finished, Marker::outside_loops, only_argument);
        finished = replaced(finished, Marker::dot_of_quads, as_byte_dot);
        return MarkForUnrolling().mutate(replaced(finished, Marker::dot_of_pairs, as_multiply_add));
    }
};

/// Halide has printed each marker as the first statements of its loop, which leaves room for the pragma. The text
/// cannot grow, since its size is part of the pipeline's code.
void write_pragmas(Buffer<> source) {
    const std::span room(static_cast<char*>(source.data()), source.size_in_bytes());
    std::string text(room.data());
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
    std::ranges::fill(room, '\0');
    std::ranges::copy(text, room.begin());
}

}  // namespace

Expr usually_in_loop(const Expr& condition) {
    return mark(Marker::usually_in_loop, Bool(), {condition});
}

Expr outside_loops(const Expr& condition) {
    return mark(Marker::outside_loops, Bool(), {condition});
}

Expr dot_of_pairs(const Expr& a, const Expr& b) {
    return mark(Marker::dot_of_pairs, Int(32), {a, b});
}

Expr dot_of_quads(const Expr& unsigned_bytes, const Expr& signed_bytes) {
    return mark(Marker::dot_of_quads, Int(32), {unsigned_bytes, signed_bytes});
}

Module lowered(const Func& output, const std::vector<Argument>& arguments, const std::string& name,
               const Target& target) {
    Halide::Pipeline pipeline(output);
    pipeline.add_custom_lowering_pass(new Finish);
    Module module = pipeline.compile_to_module(arguments, name, target);
    if (const Buffer<> source = module.get_device_code_buffer(); source.defined()) {
        write_pragmas(source);
    }
    return module;
}

}  // namespace halation::generators
