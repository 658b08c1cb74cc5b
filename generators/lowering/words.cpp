// A GPU's loads and stores of several samples at once. An OpenCL buffer starts at a multiple of any vector's size, so
// an index says how its address is aligned. Rows may have any stride.
#include "lowering/passes.h"

namespace halation::generators {

using Internal::For;
using Internal::IfThenElse;
using Internal::Stmt;

namespace {

const Internal::Load& load_in(const Expr& argument) {
    const auto* load = argument.as<Internal::Load>();
    if (load == nullptr) {
        throw std::logic_error("this marker needs a sample that is in memory");
    }
    return *load;
}

Expr word_of_buffer(const Internal::Load& byte, const Expr& index) {
    return Internal::Load::make(UInt(32), byte.name, index, byte.image, byte.param, byte.predicate, {});
}

/// From the two aligned words that hold the bytes.
Expr unaligned_word(const Expr& first_byte) {
    const Internal::Load& first = load_in(first_byte);
    const Expr index = Internal::simplify(first.index / 4);
    const Expr both = u64(word_of_buffer(first, index + 1)) << 32 | u64(word_of_buffer(first, index));
    return u32(both >> u64(Internal::simplify(first.index % 4) * 8));
}

/// Serial loops around one store, whose value and index are given without the definitions between them.
struct Nest {
    /// From the inside out.
    std::vector<const For*> loops;
    std::string name;
    Expr value, index;

    static std::optional<Nest> of(const Stmt& statement) {
        if (const auto* store = statement.as<Internal::Store>()) {
            return Nest{{}, store->name, store->value, store->index};
        }
        const auto* let = statement.as<Internal::LetStmt>();
        const auto* loop = statement.as<For>();
        std::optional<Nest> nest = let != nullptr                                                   ? of(let->body)
                                   : loop != nullptr && loop->for_type == Internal::ForType::Serial ? of(loop->body)
                                                                                                    : std::nullopt;
        if (nest && loop != nullptr) {
            nest->loops.push_back(loop);
        } else if (nest) {
            nest->value = Internal::Let::make(let->name, let->value, nest->value);
            nest->index = Internal::substitute(let->name, let->value, nest->index);
        }
        return nest;
    }

    [[nodiscard]] Stmt store(const Expr& word) const {
        return Internal::Store::make(name, Internal::common_subexpression_elimination(word), index, {},
                                     Internal::const_true(), {});
    }

    [[nodiscard]] Stmt around(Stmt body) const {
        for (const For* loop : loops) {
            body = with_body(*loop, loop->extent, body);
        }
        return body;
    }

    /// Makes the words a byte at a time, in a loop that is not unrolled. An array that is indexed by such a loop cannot
    /// live in registers, so the bytes go into one of their own. A block whose size is an argument lies in local
    /// memory.
    [[nodiscard]] Stmt byte_by_byte(const Expr& byte) const {
        const For &rows = *loops.front(), *columns = loops.size() > 1 ? loops.back() : nullptr;
        const auto in_first_column = [&](const Expr& term) {
            return columns != nullptr ? Internal::substitute(columns->name, columns->min, term) : term;
        };
        const bool is_private = Internal::is_const(rows.extent);
        const Expr words = columns != nullptr ? columns->extent : 1;
        const std::string turn = Internal::unique_name("byte"),
                          spare = is_private ? Internal::unique_name("mended") : name;
        const Expr place = Internal::Variable::make(Int(32), turn);
        const Stmt row = Internal::Store::make(spare, Internal::common_subexpression_elimination(in_first_column(byte)),
                                               Internal::simplify(4 * in_first_column(index) + place), {},
                                               Internal::const_true(), {});
        const Stmt body = with_pragma(
            Marker::keep_rolled,
            with_body(rows, rows.extent, replaced(row, Marker::byte_of_word, [&](const Internal::Call&) -> const Expr& {
                          return place;
                      })));
        Stmt bytes = For::make(turn, 0, Internal::simplify(4 * words), Internal::ForType::Serial, Partition::Never,
                               DeviceAPI::None, body);
        if (!is_private) {
            return bytes;
        }
        const Stmt copy =
            around(store(Internal::Load::make(UInt(32), spare, index, {}, {}, Internal::const_true(), {})));
        return Internal::Allocate::make(spare, UInt(32), MemoryType::Register,
                                        {Internal::simplify(words * rows.extent)}, Internal::const_true(),
                                        Internal::Block::make({bytes, copy, Internal::Free::make(spare)}));
    }

    /// In the first turn of all loops, or in the last.
    [[nodiscard]] Expr at_end(Expr condition, bool is_last) const {
        for (const For* loop : loops) {
            condition = Internal::substitute(loop->name, is_last ? loop->min + loop->extent - 1 : loop->min, condition);
        }
        return Internal::simplify(condition);
    }
};

class MendWords final : public Internal::IRMutator {
    using IRMutator::visit;

    Stmt visit(const For* loop) override {
        const std::optional<Nest> nest = Nest::of(loop);
        const Expr value =
            nest && nest->value.type() == UInt(32) ? Internal::substitute_in_all_lets(nest->value) : Expr();
        const auto* call = value.as<Internal::Call>();
        if (call == nullptr || call->name != name_of(Marker::mended)) {
            return IRMutator::visit(loop);
        }
        const MendedWord word = {call->args[0], call->args[1], call->args[2], call->args[3]};
        return IfThenElse::make(
            Internal::simplify(nest->at_end(word.is_held, false) && nest->at_end(word.is_held, true)),
            nest->around(nest->store(unaligned_word(word.first_byte))),
            IfThenElse::make(nest->at_end(word.is_needed, false), nest->byte_by_byte(word.byte)));
    }
};

}  // namespace

Stmt with_word_loads(const Stmt& kernel) {
    const Stmt unaligned =
        replaced(kernel, Marker::word_from, [](const Internal::Call& call) { return unaligned_word(call.args[0]); });
    return replaced(unaligned, Marker::word_at, [](const Internal::Call& call) {
        return word_of_buffer(load_in(call.args[0]), (load_in(call.args[0]).index >> 2) + call.args[1]);
    });
}

Stmt with_mended_words(const Stmt& kernel) {
    return MendWords().mutate(kernel);
}

/// OpenCL's `vstore` promises no alignment, so a compiler makes it a store for each sample.
Stmt stored_at_once(const Internal::For& loop, int lanes) {
    Stmt body = loop.body;
    while (const auto* let = body.as<Internal::LetStmt>()) {
        body = Internal::substitute(let->name, let->value, let->body);
    }
    const Stmt first_turn = Internal::substitute(loop.name, loop.min, body);
    const auto* store = first_turn.as<Internal::Store>();
    const auto* byte = store != nullptr ? store->value.as<Internal::Cast>() : nullptr;
    // A byte is shifted out of the eight of its run.
    const auto* shift = byte != nullptr ? byte->value.as<Internal::Call>() : nullptr;
    const Expr source = shift != nullptr ? shift->args.front() : store != nullptr ? store->value : Expr();
    const auto* load = source.as<Internal::Load>();
    if (load == nullptr) {
        throw std::logic_error("a run must be a plain copy");
    }
    const auto stored = [&](const Expr& value, const Expr& index, const Internal::ModulusRemainder& alignment = {}) {
        return Internal::Store::make(store->name, value, index, store->param,
                                     Internal::const_true(value.type().lanes()), alignment);
    };
    const Expr first = Internal::simplify(store->index), is_aligned = (first & (lanes - 1)) == 0;
    if (byte == nullptr) {
        const Expr run = Internal::Load::make(load->type.with_lanes(lanes), load->name,
                                              Internal::Ramp::make(Internal::simplify(load->index), 1, lanes), {}, {},
                                              Internal::const_true(lanes), {});
        const Expr places = Internal::Ramp::make(first, 1, lanes);
        return Internal::IfThenElse::make(is_aligned, stored(run, places, {lanes, 0}), stored(run, places));
    }
    // Eight bytes always hold an aligned word, and the other four lie before it and after it.
    const std::string name = Internal::unique_name("run");
    const Expr bytes = Internal::Variable::make(UInt(64), name), lead = -first & 3;
    const Expr other = Internal::Variable::make(Int(32), "other"), place = select(other < lead, other, other + 4);
    const Stmt others = Internal::For::make("other", 0, 4, Internal::ForType::Serial, Partition::Never, DeviceAPI::None,
                                            stored(u8(bytes >> u64(8 * place)), first + place));
    const Stmt in_parts = Internal::Block::make(stored(u32(bytes >> u64(8 * lead)), (first + lead) >> 2), others);
    return Internal::LetStmt::make(name, source,
                                   Internal::IfThenElse::make(is_aligned, stored(bytes, first >> 3), in_parts));
}

}  // namespace halation::generators
