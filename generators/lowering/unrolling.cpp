// Chooses the loops that an OpenCL driver unrolls. They stay loops in the source, which keeps it short.
#include <utility>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

bool is_kept_rolled(const For& loop) {
    const auto* block = loop.body.as<Internal::Block>();
    const auto* first = block != nullptr ? block->first.as<Internal::Evaluate>() : nullptr;
    const auto* call = first != nullptr ? first->value.as<Call>() : nullptr;
    return call != nullptr && call->name == name_of(Marker::keep_rolled);
}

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
    Expr reaches(const Expr& extent, const Expr& turns) const {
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

    /// An extent that is known to be less than `limit`, without the minima that cannot matter then.
    Expr below(const Expr& extent, std::int64_t limit) const {
        if (const auto* name = extent.as<Internal::Variable>(); name != nullptr && values_.contains(name->name)) {
            return below(values_.get(name->name), limit);
        }
        const auto* least = extent.as<Internal::Min>();
        if (least != nullptr && Internal::as_const_int(least->b).value_or(limit - 1) >= limit) {
            return below(least->a, limit);
        }
        // A loop of fewer than no turns has none.
        const auto* most = extent.as<Internal::Max>();
        return most != nullptr && Internal::is_const_zero(most->b) ? below(most->a, limit) : extent;
    }

    Stmt visit(const Internal::Allocate* array) override {
        const Internal::ScopedBinding<> own(is_in_kernel_ && array->memory_type != MemoryType::GPUShared,
                                            private_arrays_, array->name);
        return IRMutator::visit(array);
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
        stores_runs_ = false;
        const Stmt body = mutate(loop->body);
        if (Internal::ends_with(loop->name, fours_suffix) && !is_kept_rolled(*loop)) {
            return with_body(*loop, loop->extent, with_pragma(Marker::unroll_four, body));
        }
        const Internal::ConstantInterval turns = Internal::constant_integer_bounds(loop->extent, bounds_);
        const bool is_fixed = Internal::is_const(loop->extent);
        const bool is_cut_short = turns.max_defined && !is_fixed;
        if (!is_serial || is_kept_rolled(*loop) || !(is_fixed || is_cut_short) ||
            (turns.max > most_turns && loop->name != word_loop) || turns.max * stores_ > most_stores) {
            stores_ += before;
            return with_body(*loop, loop->extent, body);
        }
        stores_ = before + stores_ * turns.max;
        const auto unrolled = [&](const Stmt& each) {
            return with_body(*loop, static_cast<int>(turns.max), with_pragma(Marker::unroll, each));
        };
        const Expr turn = Internal::Variable::make(Int(32), loop->name) - loop->min;
        Internal::Scope<Internal::Interval> turn_bounds;
        turn_bounds.push(loop->name, {loop->min, Internal::simplify(loop->min + static_cast<int>(turns.max) - 1)});
        const Expr is_needed = Internal::simplify(reaches(loop->extent, turn + 1), true, turn_bounds);
        const Expr is_whole = Internal::simplify(reaches(loop->extent, static_cast<int>(turns.max)));
        const Stmt guarded = indexes(body, loop->name, private_arrays_)
                                 ? unrolled(IfThenElse::make(is_needed, body))
                                 : with_body(*loop, static_cast<int>(turns.max),
                                             with_pragma(Marker::keep_rolled, IfThenElse::make(is_needed, body)));
        if (Internal::ends_with(loop->name, run_suffix)) {
            const Stmt whole = stored_at_once(*loop, static_cast<int>(turns.max));
            stores_runs_ = true;
            const Stmt lane = Internal::substitute(loop->name, Internal::Variable::make(Int(32), "lane"), body);
            const Stmt part =
                indexes(body, loop->name, private_arrays_)
                    ? guarded
                    : For::make("lane", loop->min, below(loop->extent, turns.max), Internal::ForType::Serial,
                                Partition::Never, DeviceAPI::None, with_pragma(Marker::keep_rolled, lane));
            return is_fixed ? whole : IfThenElse::make(Internal::simplify(!is_whole), part, whole);
        }
        // Runs are stored from registers, so there are no loads to share.
        return is_fixed       ? unrolled(body)
               : stores_runs_ ? unrolled(IfThenElse::make(is_needed, body))
                              : IfThenElse::make(is_whole, unrolled(body), guarded);
    }

    Internal::Scope<Internal::ConstantInterval> bounds_;
    Internal::Scope<Expr> values_;
    Internal::Scope<> private_arrays_;
    std::int64_t stores_ = 0;
    bool stores_runs_ = false;
    bool is_in_kernel_ = false;
};

/// Halide has printed each marker as the first statements of its loop, which leaves room for the pragma.
void write_pragma(std::string& text, Marker marker, const std::string& pragma) {
    const auto line_start = [&](std::size_t within) { return text.rfind('\n', within) + 1; };
    for (std::size_t at = 0; (at = text.find(name_of(marker), at)) != std::string::npos;) {
        const std::size_t start = erase_marker(text, at);
        const std::size_t loop = text.rfind("for (", start);
        text.insert(loop, pragma + text.substr(line_start(loop), loop - line_start(loop)));
        at = start;
    }
}

}  // namespace

std::size_t erase_marker(std::string& source, std::size_t place) {
    const std::size_t start = source.rfind('\n', place) + 1, end = source.find('\n', place) + 1;
    // Its result is named, and then cast to void.
    const std::size_t next = source.find_first_not_of(' ', end);
    const bool is_cast = source.compare(next, 13, "halide_maybe_") == 0 || source.compare(next, 6, "(void)") == 0;
    source.erase(start, (is_cast ? source.find('\n', end) + 1 : end) - start);
    return start;
}

Stmt with_unrolling_marked(const Stmt& kernel) {
    return MarkForUnrolling().mutate(kernel);
}

void write_pragmas(std::string& source) {
    write_pragma(source, Marker::unroll, "#pragma unroll\n");
    write_pragma(source, Marker::unroll_four, "#pragma unroll 4\n");
    write_pragma(source, Marker::keep_rolled, "#pragma unroll 1\n");
}

}  // namespace halation::generators
