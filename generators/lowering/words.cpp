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

/// Neighbouring elements of this type, in the memory that `sample` is loaded from.
Expr loaded_as(Type type, const Internal::Load& sample, const Expr& index) {
    return Internal::Load::make(type, sample.name,
                                type.is_scalar() ? index : Internal::Ramp::make(index, 1, type.lanes()), sample.image,
                                sample.param, Internal::const_true(type.lanes()), {});
}

/// Word number `word` from a byte on, out of the two aligned words that hold it.
Expr unaligned_word(const Expr& first_byte, const Expr& word = 0) {
    const Internal::Load& first = load_in(first_byte);
    const Expr index = Internal::simplify(first.index);
    const Expr both = reinterpret(
        UInt(64), loaded_as(UInt(32, 2), first, Internal::is_const_zero(word) ? index >> 2 : (index >> 2) + word));
    return u32(both >> u64((index & 3) * 8));
}

Expr bytes_of_run(const Internal::Call& call) {
    const Internal::Load& first = load_in(call.args[0]);
    return reinterpret(
        UInt(64), Internal::Call::make(UInt(8, 8), "convert_uchar8_sat", {loaded_as(Float(32, 8), first, first.index)},
                                       Internal::Call::PureExtern));
}

Expr turn_of(const For& loop) {
    return Internal::simplify(Internal::Variable::make(Int(32), loop.name) - loop.min);
}

Expr element_of(const std::string& array, Type type, const Expr& index) {
    return Internal::Load::make(type, array, index, {}, {}, Internal::const_true(), {});
}

Stmt assigned(const std::string& array, const Expr& index, const Expr& value) {
    return Internal::Store::make(array, Internal::common_subexpression_elimination(value), index, {},
                                 Internal::const_true(), {});
}

Stmt serial_loop(const std::string& name, const Expr& turns, const Stmt& body) {
    return For::make(name, 0, turns, Internal::ForType::Serial, Partition::Never, DeviceAPI::None, body);
}

Stmt with_array(const std::string& name, Type type, const Expr& size, const Stmt& body) {
    return Internal::Allocate::make(name, type, MemoryType::Register, {size}, Internal::const_true(),
                                    Internal::Block::make(body, Internal::Free::make(name)));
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

    [[nodiscard]] Stmt around(Stmt body) const {
        for (const For* loop : loops) {
            body = with_body(*loop, loop->extent, body);
        }
        return body;
    }

    [[nodiscard]] const For* columns() const { return loops.size() > 1 ? loops.back() : nullptr; }
    [[nodiscard]] Expr in_first_column(const Expr& term) const {
        return columns() != nullptr ? Internal::substitute(columns()->name, columns()->min, term) : term;
    }

    /// The words of a row count from its first, which lets a driver see that neighbours share their loads.
    [[nodiscard]] Stmt word_by_word(const Expr& first_byte) const {
        const Expr word = columns() != nullptr ? turn_of(*columns()) : 0;
        return around(assigned(name, index, unaligned_word(in_first_column(first_byte), word)));
    }

    /// Makes the words a byte at a time, in a loop that is not unrolled. An array that is indexed by such a loop cannot
    /// live in registers, so the bytes go into one of their own. A block whose size is an argument lies in local
    /// memory.
    [[nodiscard]] Stmt byte_by_byte(const Expr& byte, const Expr& row) const {
        const For& rows = *loops.front();
        const bool is_private = Internal::is_const(rows.extent);
        const Expr words = columns() != nullptr ? columns()->extent : 1,
                   all_words = Internal::simplify(words * rows.extent);
        const std::string turn = Internal::unique_name("byte"), table = Internal::unique_name("rows"),
                          spare = is_private ? Internal::unique_name("mended") : name;
        const Expr place = Internal::Variable::make(Int(32), turn);
        const Expr source_row = is_private ? element_of(table, Int(32), turn_of(rows)) : row;
        Stmt marked = Internal::Evaluate::make(in_first_column(byte));
        marked = replaced(marked, Marker::byte_of_word, [&](const Internal::Call&) -> const Expr& { return place; });
        marked =
            replaced(marked, Marker::row_of_word, [&](const Internal::Call&) -> const Expr& { return source_row; });
        const Stmt one = assigned(spare, Internal::simplify(4 * in_first_column(index) + place),
                                  marked.as<Internal::Evaluate>()->value);
        Stmt bytes = serial_loop(turn, Internal::simplify(4 * words),
                                 with_pragma(Marker::keep_rolled, with_body(rows, rows.extent, one)));
        if (!is_private) {
            return bytes;
        }
        const Expr word = Internal::Variable::make(Int(32), word_loop);
        const Stmt all = Internal::Block::make(
            {with_body(rows, rows.extent, assigned(table, turn_of(rows), row)), bytes,
             serial_loop(word_loop, all_words, assigned(name, word, element_of(spare, UInt(32), word)))});
        return with_array(table, Int(32), rows.extent, with_array(spare, UInt(32), all_words, all));
    }

    /// In the first turn of all loops, or in the last.
    [[nodiscard]] Expr at_end(Expr condition, bool is_last) const {
        for (const For* loop : loops) {
            condition = Internal::substitute(loop->name, is_last ? loop->min + loop->extent - 1 : loop->min, condition);
        }
        return Internal::simplify(condition);
    }

    /// In the first turn and in the last, but each of its tests only at the end where it is hardest.
    [[nodiscard]] Expr throughout(const Expr& condition) const {
        if (const auto* both = condition.as<Internal::And>()) {
            return throughout(both->a) && throughout(both->b);
        }
        const Expr first = at_end(condition, false), last = at_end(condition, true);
        const auto* less = condition.as<Internal::LT>();
        const auto* at_most = condition.as<Internal::LE>();
        const Expr slack = less != nullptr ? less->b - less->a : at_most != nullptr ? at_most->b - at_most->a : Expr();
        const std::optional<std::int64_t> growth =
            slack.defined() ? Internal::as_const_int(Internal::simplify(at_end(slack, true) - at_end(slack, false)))
                            : std::nullopt;
        return !growth ? first && last : *growth >= 0 ? first : last;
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
        const MendedWord word = {call->args[0], call->args[1], call->args[2], call->args[3], call->args[4]};
        return IfThenElse::make(
            nest->throughout(word.is_held), nest->word_by_word(word.first_byte),
            IfThenElse::make(nest->at_end(word.is_needed, false), nest->byte_by_byte(word.byte, word.row)));
    }
};

}  // namespace

Stmt with_word_loads(const Stmt& kernel) {
    const Stmt unaligned =
        replaced(kernel, Marker::word_from, [](const Internal::Call& call) { return unaligned_word(call.args[0]); });
    return replaced(
        replaced(unaligned, Marker::packed_run, bytes_of_run), Marker::word_at, [](const Internal::Call& call) {
            return loaded_as(UInt(32), load_in(call.args[0]), (load_in(call.args[0]).index >> 2) + call.args[1]);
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
    const Expr lead = -first & 3;
    const Expr place = Internal::Variable::make(Int(32), "byte") & 7;
    const Stmt others = Internal::For::make("byte", lead + 4, 4, Internal::ForType::Serial, Partition::Never,
                                            DeviceAPI::None, stored(u8(source >> u64(8 * place)), first + place));
    const Stmt in_parts = Internal::Block::make(stored(u32(source >> u64(8 * lead)), (first + 3) >> 2), others);
    return Internal::IfThenElse::make(is_aligned, stored(source, first >> 3), in_parts);
}

}  // namespace halation::generators
