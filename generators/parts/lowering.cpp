#include "parts/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "parts/joined_stores.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

/// Calls that stand for something until a pass below replaces them.
enum class Marker {
    usually_in_loop,
    in_all_lanes,
    outside_loops,
    opaque_select,
    contracted,
    dot_of_pairs,
    dot_of_quads,
    word_at,
    word_of,
    alpha_of,
    with_alpha,
    prefetching,
    unroll
};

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

bool reads_memory(const Expr& value) {
    class Search final : public Internal::IRGraphVisitor {
    public:
        bool has_load = false;

    private:
        using IRGraphVisitor::visit;
        void visit(const Internal::Load* /*load*/) override { has_load = true; }
    } search;
    value.accept(&search);
    return search.has_load;
}

class UnswitchLoops final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override { return unswitched(loop, mutate(loop->body)); }

    static Stmt unswitched(const For* loop, const Stmt& body) {
        Stmt whole = with_body(*loop, loop->extent, body);
        if (loop->for_type != Internal::ForType::Serial) {
            return replaced(whole, Marker::usually_in_loop, only_argument);
        }
        if (const auto* test = body.as<IfThenElse>(); test != nullptr && !test->else_case.defined()) {
            const auto* call = test->condition.as<Call>();
            if (call != nullptr && call->name == name_of(Marker::outside_loops) &&
                !Internal::expr_uses_var(test->condition, loop->name)) {
                return IfThenElse::make(test->condition, unswitched(loop, test->then_case));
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
        const Stmt usual = replaced(whole, Marker::usually_in_loop, [](const Call&) { return Internal::const_true(); });
        // An extent that is not a constant keeps the rare loop from being unrolled.
        const Expr opaque_extent = Call::make(Int(32), "max", {loop->extent, 0}, Call::PureExtern);
        return IfThenElse::make(
            Internal::simplify(holds_throughout), Internal::simplify(usual, false),
            replaced(with_body(*loop, opaque_extent, body), Marker::usually_in_loop, only_argument));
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

/// LLVM steps a pointer through a loop only if the index is 64 bits wide in all its terms. Otherwise each turn widens a
/// 32-bit sum and multiplies it by the stride.
class WidenIndices final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr widened(const Expr& index) {
        if (const auto* ramp = index.as<Internal::Ramp>(); ramp != nullptr && ramp->base.type().is_scalar()) {
            return Internal::Ramp::make(widened(ramp->base), widened(ramp->stride), ramp->lanes);
        }
        if (!index.type().is_scalar()) {
            return index;
        }
        if (const auto* sum = index.as<Internal::Add>()) {
            return widened(sum->a) + widened(sum->b);
        }
        if (const auto* difference = index.as<Internal::Sub>()) {
            return widened(difference->a) - widened(difference->b);
        }
        if (const auto* product = index.as<Internal::Mul>()) {
            return widened(product->a) * widened(product->b);
        }
        if (const auto* cast = index.as<Internal::Cast>(); cast != nullptr && cast->value.type() == Int(32)) {
            return widened(cast->value);
        }
        const auto* name = index.as<Internal::Variable>();
        const Expr* value = name != nullptr ? values_.find(name->name) : nullptr;
        return value != nullptr && is_affine(*value) ? widened(*value) : i64(index);
    }

    static bool is_affine(const Expr& value) {
        return Internal::is_pure(value) &&
               (value.as<Internal::Add>() != nullptr || value.as<Internal::Sub>() != nullptr ||
                value.as<Internal::Mul>() != nullptr || value.as<Internal::Cast>() != nullptr);
    }

    Stmt visit(const Internal::LetStmt* let) override {
        const Internal::ScopedBinding known(loops_ > 0, values_, let->name, let->value);
        return IRMutator::visit(let);
    }
    Stmt visit(const For* loop) override {
        const Internal::ScopedValue deeper(loops_, loops_ + 1);
        return IRMutator::visit(loop);
    }
    Expr visit(const Internal::Load* load) override {
        return Internal::Load::make(load->type, load->name, widened(mutate(load->index)), load->image, load->param,
                                    mutate(load->predicate), load->alignment);
    }
    Stmt visit(const Internal::Store* store) override {
        return Internal::Store::make(store->name, mutate(store->value), widened(mutate(store->index)), store->param,
                                     mutate(store->predicate), store->alignment);
    }

    Internal::Scope<Expr> values_;
    int loops_ = 0;
};

/// Halide writes a double into OpenCL with only the digits of a float, so it goes as its bits.
class KeepDigitsOfDoubles final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Internal::FloatImm* number) override {
        const bool fits_float = std::isnan(number->value) || static_cast<float>(number->value) == number->value;
        return fits_float ? number : reinterpret(number->type, Expr(std::bit_cast<std::uint64_t>(number->value)));
    }
};

/// The products of the `parts` pieces of each lane of two vectors.
Expr products_of(const Expr& a, Type a_piece, const Expr& b, Type b_piece, int parts) {
    const int lanes = parts * a.type().lanes();
    return widening_mul(reinterpret(a_piece.with_lanes(lanes), a), reinterpret(b_piece.with_lanes(lanes), b));
}

Expr as_select(const Call& call) {
    return Internal::Select::make(call.args[0], call.args[1], call.args[2]);
}

Expr as_multiply_add(const Call& dot) {
    using Internal::VectorReduce;
    const Expr &a = dot.args[0], &b = dot.args[1];
    return dot.type.bits() == 16
               ? VectorReduce::make(VectorReduce::SaturatingAdd, products_of(a, UInt(8), b, Int(8), 2),
                                    dot.type.lanes())
               : VectorReduce::make(VectorReduce::Add, products_of(a, Int(16), b, Int(16), 2), dot.type.lanes());
}

Expr as_vnni(const Call& dot) {
    const Expr products = products_of(dot.args[1], UInt(8), dot.args[2], Int(8), 4);
    return dot.args[0] + Internal::VectorReduce::make(Internal::VectorReduce::Add, i32(products), dot.type.lanes());
}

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

/// Lane i of the result is lane `source(i)` of all the arguments in a row.
Replacement as_shuffle(int (*source)(int lane, int lanes)) {
    return [source](const Call& call) {
        if (call.type.lanes() % 4 != 0) {
            throw std::logic_error("this marker needs vectors of whole pixels");
        }
        std::vector<int> indices(call.type.lanes());
        for (int lane = 0; lane < call.type.lanes(); ++lane) {
            indices[lane] = source(lane, call.type.lanes());
        }
        return Internal::Shuffle::make(call.args, indices);
    };
}

/// Halide's own prefetch keeps its line out of the second-level cache, where windows come back for it. `index` counts
/// units of `bytes` from `start`.
Stmt prefetch_of(const Expr& start, const Expr& index, int bytes) {
    constexpr int line_bytes = 64, for_reading = 0, into_second_level = 2, as_data = 1;
    const auto* ramp = index.as<Internal::Ramp>();
    const std::int64_t units = ramp != nullptr ? ramp->lanes * Internal::as_const_int(ramp->stride).value_or(1) : 0;
    Stmt lines = Internal::Evaluate::make(0);
    for (int byte = 0; ramp != nullptr && ramp->base.type().is_scalar() && byte < units * bytes; byte += line_bytes) {
        const Expr address = start + i64(ramp->base) * bytes + byte;
        const Expr line =
            Call::make(Int(32), "llvm.prefetch.p0",
                       {reinterpret(Handle(), address), for_reading, into_second_level, as_data}, Call::Extern);
        lines = Internal::Block::make(lines, Internal::Evaluate::make(line));
    }
    return lines;
}

Expr address_of(const std::string& buffer) {
    return reinterpret<int64_t>(Internal::Variable::make(Handle(), buffer));
}

/// Moves each prefetch out of its expression, to just before the statement.
class PrefetchRows final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const Internal::Store* store) override {
        const Internal::ScopedValue inside(store_, store);
        const Stmt plain = IRMutator::visit(store);
        return joined(std::exchange(found_, {}), plain);
    }

    /// An update of several places at once names its values before it stores them.
    Stmt visit(const Internal::LetStmt* let) override {
        const Expr value = mutate(let->value);
        const Stmt before = std::exchange(found_, {});
        return joined(before, Internal::LetStmt::make(let->name, value, mutate(let->body)));
    }

    /// An address may use the name.
    Expr visit(const Internal::Let* let) override {
        const Expr value = mutate(let->value);
        const Stmt before = std::exchange(found_, {});
        const Expr body = mutate(let->body);
        const bool uses_name = found_.defined() && Internal::stmt_uses_var(found_, let->name);
        found_ = joined(before, uses_name ? Internal::LetStmt::make(let->name, value, found_) : found_);
        return Internal::Let::make(let->name, value, body);
    }

    Expr visit(const Call* call) override {
        if (call->name != name_of(Marker::prefetching)) {
            return IRMutator::visit(call);
        }
        if (!Internal::is_const(call->args[1])) {
            found_ = joined(found_, prefetch_of_load(call->args[1]));
        } else if (store_ != nullptr && store_->param.defined()) {
            const std::string stride = fmt::format("{}.stride.{}", store_->name, store_->param.dimensions() - 1);
            const int bytes = store_->value.type().bytes();
            const Expr ahead = i64(Internal::Variable::make(Int(32), stride)) * (prefetched_rows * bytes);
            found_ = joined(found_, prefetch_of(address_of(store_->name) + ahead, store_->index, bytes));
        }
        if (const auto* row = call->args.size() > 2 ? call->args[2].as<Internal::Broadcast>() : nullptr) {
            found_ = joined(found_, prefetch_of(row->value, call->args[3], 1));
        }
        return mutate(call->args[0]);
    }

    static Stmt joined(const Stmt& first, const Stmt& rest) {
        return !first.defined() ? rest : !rest.defined() ? first : Internal::Block::make(first, rest);
    }

    static Stmt prefetch_of_load(const Expr& sample) {
        const auto* load = sample.as<Internal::Load>();
        return load != nullptr ? prefetch_of(address_of(load->name), load->index, load->type.bytes()) : Stmt();
    }

    const Internal::Store* store_ = nullptr;
    Stmt found_;
};

/// x86 packs two vectors into one within each 128 bits, and Halide shuffles both before every pack. Here those shuffles
/// are undone beforehand, so that LLVM drops them, and one shuffle of the result puts the samples in order.
class PackWholeVectors final : public Internal::IRMutator {
    using IRMutator::visit;

    static constexpr int vector_bytes = 32;

    Expr visit(const Call* call) override {
        const Type from = call->args.empty() ? Type() : call->args.front().type(), to = call->type;
        const bool packs = call->is_intrinsic(Call::saturating_cast) && from.is_int() && to.is_int_or_uint() &&
                           from.bits() <= 32 && to.bits() < from.bits() && to.lanes() * to.bytes() % vector_bytes == 0;
        if (!packs) {
            return IRMutator::visit(call);
        }
        Expr value = mutate(call->args.front());
        // For each lane, the one that it came from.
        std::vector<int> origins(to.lanes());
        std::iota(origins.begin(), origins.end(), 0);
        while (value.type().bits() > to.bits()) {
            const int per_piece = 16 / value.type().bytes(), pieces = vector_bytes / 16;
            std::vector<int> order(to.lanes()), moved(to.lanes());
            for (int lane = 0; lane < to.lanes(); ++lane) {
                const int piece = lane / per_piece, within = piece % (2 * pieces);
                order[lane] = (piece - within + within / 2 + within % 2 * pieces) * per_piece + lane % per_piece;
                moved[lane] = origins[order[lane]];
            }
            origins = moved;
            const Type narrow = value.type().bits() == 2 * to.bits() ? to : value.type().narrow();
            value = Call::make(narrow, Call::saturating_cast, {Internal::Shuffle::make({value}, order)},
                               Call::PureIntrinsic);
        }
        std::vector<int> places(to.lanes());
        for (int lane = 0; lane < to.lanes(); ++lane) {
            places[origins[lane]] = lane;
        }
        return Internal::Shuffle::make({value}, places);
    }
};

/// Words from four vectors of bytes, by x86's two rounds of unpacking within each 128 bits. Each vector is first
/// shuffled so that the words come out in order.
Expr as_unpacking(const Call& call) {
    const int lanes = call.type.lanes();
    std::vector<int> order(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
        order[lane] = lane / 64 * 64 + lane % 16 / 4 * 16 + lane % 64 / 16 * 4 + lane % 4;
    }
    const auto unpacked = [](const Expr& a, const Expr& b) {
        const int count = a.type().lanes(), per_vector = 64 / a.type().bytes(), per_piece = per_vector / 4;
        std::vector<int> indices(2 * count);
        for (int lane = 0; lane < 2 * count; ++lane) {
            const int vector = lane / per_vector;
            indices[lane] = lane % 2 * count + vector / 2 * per_vector + lane % per_vector / per_piece * per_piece +
                            vector % 2 * per_piece / 2 + lane % per_piece / 2;
        }
        return reinterpret(a.type().widen(), Internal::Shuffle::make({a, b}, indices));
    };
    const auto row = [&](int index) { return Internal::Shuffle::make({call.args[index]}, order); };
    return unpacked(unpacked(row(0), row(1)), unpacked(row(2), row(3)));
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

const Call* as_prefetching(const Expr& value) {
    const auto* call = value.as<Call>();
    return call != nullptr && call->name == name_of(Marker::prefetching) ? call : nullptr;
}

Expr without_prefetch(const Expr& value) {
    return as_prefetching(value) != nullptr ? as_prefetching(value)->args[0] : value;
}

Expr with_prefetch_of(const Expr& was, const Expr& value) {
    std::vector<Expr> arguments = as_prefetching(was) != nullptr ? as_prefetching(was)->args : std::vector{was};
    arguments.front() = value;
    return arguments.size() > 1 ? mark(Marker::prefetching, value.type(), arguments) : value;
}

/// LLVM aligns the registers that it spills only in a frame that holds an aligned array. In any other they may lie
/// across cache lines, by the luck of the stack's address. The prefetch keeps this array from being dropped.
Stmt with_aligned_frame(const Stmt& kernel) {
    const std::string name = "aligned_frame";
    const Stmt use = prefetch_of(address_of(name), Internal::Ramp::make(0, 1, 2), 1);
    return Internal::Allocate::make(name, UInt(8), MemoryType::Stack, {64}, Internal::const_true(),
                                    Internal::Block::make(use, kernel));
}

class Finish final : public Internal::IRMutator {
public:
    explicit Finish(const Target& target) : target_(target), is_gpu_(target.has_gpu_feature()) {}

    using IRMutator::mutate;

    Stmt mutate(const Stmt& pipeline) override {
        Stmt finished = UnswitchLoops().mutate(DropKernelAssertions().mutate(pipeline));
        finished = is_gpu_ ? finished
                           : with_joined_stores(WidenIndices().mutate(finished), without_prefetch, with_prefetch_of);
        finished = is_gpu_
                       ? NameHostFunctions().mutate(KeepDigitsOfDoubles().mutate(MarkForUnrolling().mutate(finished)))
                       : PrefetchRows().mutate(WidenIndices().mutate(BranchOnVectors().mutate(finished)));
        if (target_.has_feature(Target::AVX2) && !target_.has_feature(Target::AVX512_Skylake) && !is_gpu_) {
            finished = PackWholeVectors().mutate(finished);
        }
        const std::map<Marker, Replacement> replacements = {
            {Marker::usually_in_loop, only_argument},
            {Marker::in_all_lanes, as_false},
            {Marker::outside_loops, only_argument},
            {Marker::opaque_select, as_select},
            {Marker::contracted, [](const Call& call) { return call.args[0] * call.args[1] + call.args[2]; }},
            {Marker::dot_of_pairs, as_multiply_add},
            {Marker::dot_of_quads, is_gpu_ ? as_opencl_call : as_vnni},
            {Marker::word_at, as_word_load},
            {Marker::alpha_of, as_shuffle([](int lane, int /*lanes*/) { return lane | 3; })},
            {Marker::with_alpha, as_shuffle([](int lane, int lanes) { return lane + (lane % 4 == 3 ? lanes : 0); })},
            {Marker::word_of, as_unpacking}};
        for (const auto& [marker, replacement] : replacements) {
            finished = replaced(finished, marker, replacement);
        }
        return is_gpu_ ? finished : with_aligned_frame(finished);
    }

private:
    Target target_;
    bool is_gpu_;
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

Expr usually_in_loop(const Expr& condition) {
    return mark(Marker::usually_in_loop, Bool(), {condition});
}

Expr in_all_lanes(const Expr& condition) {
    return mark(Marker::in_all_lanes, Bool(), {condition});
}

Expr outside_loops(const Expr& condition) {
    return mark(Marker::outside_loops, Bool(), {condition});
}

Expr opaque_select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    return mark(Marker::opaque_select, if_true.type(), {condition, if_true, if_false});
}

Expr contracted(const Expr& a, const Expr& b, const Expr& sum) {
    return mark(Marker::contracted, sum.type(), {a, b, sum});
}

Expr dot_of_pairs(const Expr& a, const Expr& b) {
    return mark(Marker::dot_of_pairs, Int(a.type().bits()), {a, b});
}

Expr dot_of_quads(const Expr& sum, const Expr& unsigned_bytes, const Expr& other_bytes) {
    return mark(Marker::dot_of_quads, Int(32), {sum, unsigned_bytes, other_bytes});
}

Expr word_at(const Expr& first_byte, const Expr& word) {
    return mark(Marker::word_at, UInt(32), {first_byte, word});
}

Expr word_of(const std::array<Expr, 4>& bytes) {
    return mark(Marker::word_of, UInt(32), {bytes.begin(), bytes.end()});
}

Expr alpha_of(const Expr& sample) {
    return mark(Marker::alpha_of, sample.type(), {sample});
}

Expr with_alpha(const Expr& colour, const Expr& alpha) {
    return mark(Marker::with_alpha, colour.type(), {colour, alpha});
}

Expr prefetching(const Expr& value, const Expr& sample) {
    return mark(Marker::prefetching, value.type(), {value, sample});
}

Expr prefetching_output(const Expr& value) {
    return prefetching(value, 0);
}

Expr prefetching_output(const Expr& value, const Expr& row, const Expr& byte) {
    return mark(Marker::prefetching, value.type(), {value, 0, row, byte});
}

Module lowered(const Func& output, const std::vector<Argument>& arguments, const std::string& name,
               const Target& target) {
    Halide::Pipeline pipeline(output);
    pipeline.add_custom_lowering_pass(new Finish(target));
    Module module = pipeline.compile_to_module(arguments, name, target);
    if (Buffer<> source = module.get_device_code_buffer(); source.defined()) {
        // The text cannot grow, since its size is part of the pipeline's code.
        const std::span room(static_cast<char*>(source.get()->data()), source.size_in_bytes());
        std::string text(room.begin(), std::ranges::find(room, '\0'));
        write_pragmas(text);
        define_dot_of_quads(text);
        if (text.size() >= room.size()) {
            throw std::logic_error("the patched OpenCL source is longer than the one that Halide wrote");
        }
        std::ranges::fill(room, '\0');
        std::ranges::copy(text, room.begin());
    }
    return module;
}

}  // namespace halation::generators
