// How a CPU's kernel finds its samples in memory, and asks for them early.
#include <fmt/format.h>

#include <utility>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::Stmt;

/// LLVM steps a pointer through a loop only if the index is as wide as a pointer in all its terms. Otherwise each turn
/// widens a 32-bit sum and multiplies it by the stride.
class WidenIndices final : public Internal::IRMutator {
public:
    explicit WidenIndices(int pointer_bits) : type_(Int(pointer_bits)) {}

private:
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
        if (const auto* wide = index.as<Internal::Cast>(); wide != nullptr && wide->value.type() == Int(32)) {
            return widened(wide->value);
        }
        const auto* name = index.as<Internal::Variable>();
        const Expr* value = name != nullptr ? values_.find(name->name) : nullptr;
        return value != nullptr && is_affine(*value) ? widened(*value) : cast(type_, index);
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

    Type type_;
    Internal::Scope<Expr> values_;
    int loops_ = 0;
};

/// LLVM's numbers. The output goes into the first level, since on Intel's processors a store across two lines takes
/// twice as long unless both are there.
enum CacheLevel { second_level = 2, first_level = 3 };

/// Halide's own prefetch keeps its line out of the second-level cache, where windows come back for it.
Expr prefetch_into(CacheLevel level, const Expr& address) {
    constexpr int for_reading = 0, as_data = 1;
    return Call::make(Int(32), "llvm.prefetch.p0",
                      {reinterpret(Handle(), address), for_reading, static_cast<int>(level), as_data}, Call::Extern);
}

/// `index` counts units of `bytes` from `start`.
Stmt prefetch_of(const Expr& start, const Expr& index, int bytes, CacheLevel level = second_level) {
    constexpr int line_bytes = 64;
    const auto* ramp = index.as<Internal::Ramp>();
    const std::int64_t units = ramp != nullptr ? ramp->lanes * Internal::as_const_int(ramp->stride).value_or(1) : 0;
    Stmt lines = Internal::Evaluate::make(0);
    for (int byte = 0; ramp != nullptr && ramp->base.type().is_scalar() && byte < units * bytes; byte += line_bytes) {
        const Expr address = start + i64(ramp->base) * bytes + byte;
        lines = Internal::Block::make(lines, Internal::Evaluate::make(prefetch_into(level, address)));
    }
    return lines;
}

Expr address_of(const std::string& buffer) {
    return reinterpret<int64_t>(Internal::Variable::make(Handle(), buffer));
}

/// Moves each prefetch out of its expression, to just before the statement.
class PrefetchRows final : public Internal::IRMutator {
public:
    explicit PrefetchRows(Func output) : output_(std::move(output)) {}

private:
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
        if (call->name == name_of(Marker::fetching_output)) {
            const auto scalar = [&](int index) { return i64(Internal::extract_lane(call->args[index], 0)); };
            const Expr stride = Internal::Variable::make(Int(32), output_.name() + ".stride.1");
            const Expr sample = Internal::Ramp::make(scalar(2) * stride + scalar(1), i64(1), 2);
            found_ = joined(found_, prefetch_of(address_of(output_.name()), sample, output_.type().bytes()));
            return mutate(call->args[0]);
        }
        if (call->name != name_of(Marker::prefetching)) {
            return IRMutator::visit(call);
        }
        if (!Internal::is_const(call->args[1])) {
            found_ = joined(found_, prefetch_of_load(call->args[1]));
        } else if (store_ != nullptr && store_->param.defined()) {
            const std::string stride = fmt::format("{}.stride.{}", store_->name, store_->param.dimensions() - 1);
            const int bytes = store_->value.type().bytes();
            const std::int64_t along_row = Internal::as_const_int(call->args[1]).value();
            const Expr ahead = along_row != 0
                                   ? Expr(along_row)
                                   : i64(Internal::Variable::make(Int(32), stride)) * (prefetched_rows * bytes);
            found_ = joined(found_, prefetch_of(address_of(store_->name) + ahead, store_->index, bytes, first_level));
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

    Func output_;
    const Internal::Store* store_ = nullptr;
    Stmt found_;
};

}  // namespace

Expr prefetch_at(const Expr& address) {
    return prefetch_into(second_level, address);
}

Stmt with_wide_indices(const Stmt& kernel, int pointer_bits) {
    return WidenIndices(pointer_bits).mutate(kernel);
}

Stmt with_prefetches(const Stmt& kernel, const Func& output) {
    return PrefetchRows(output).mutate(kernel);
}

/// LLVM aligns the registers that it spills only in a frame that holds an aligned array. In any other they may lie
/// across cache lines, by the luck of the stack's address. The prefetch keeps this array from being dropped.
Stmt with_aligned_frame(const Stmt& kernel) {
    const std::string name = "aligned_frame";
    const Stmt use = prefetch_of(address_of(name), Internal::Ramp::make(0, 1, 2), 1);
    return Internal::Allocate::make(name, UInt(8), MemoryType::Stack, {64}, Internal::const_true(),
                                    Internal::Block::make(use, kernel));
}

}  // namespace halation::generators
