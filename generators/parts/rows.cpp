#include "parts/rows.h"

#include "parts/arithmetic.h"

namespace halation::generators {

Expr sum_in_order(int count, const std::function<Expr(int)>& term) {
    Expr sum = term(0);
    for (int index = 1; index < count; ++index) {
        sum = ieee::add(sum, term(index));
    }
    return sum;
}

WrittenRow::WrittenRow(const Site& site, const std::string& name) : machine_(site), type_(site.type()), row_(name) {
    row_(site.x, site.y) = undef(type_);
}

void WrittenRow::write(const Vectors& vectors, const std::function<Expr(const Lane&)>& place, const Terms& terms) {
    constexpr int most_written_terms = 16;
    const Var& y = machine_.y;
    const Expr blocks = Internal::simplify(vectors.blocks);
    if (Internal::is_const_zero(blocks)) {
        return;
    }
    const RDom at(0, vectors.lanes, 0, vectors.unrolled, 0, blocks, 0, vectors.rounds, "at");
    const Lane own{at.x, at.y, at.z, at.w};
    const std::optional<std::int64_t> count = Internal::as_const_int(terms.count);
    if (count && *count <= most_written_terms) {
        row_(place(own), y) = sum_in_order(static_cast<int>(*count), [&](int index) { return terms.term(own, index); });
    } else {
        const Var lane("lane"), vector("vector"), block("block"), round("round");
        const RDom later(1, terms.count - 1, "later");
        Func sums("sums");
        sums(lane, vector, block, round, y) = terms.term({lane, vector, block, round}, 0);
        sums(lane, vector, block, round, y) =
            ieee::add(sums(lane, vector, block, round, y), terms.term({lane, vector, block, round}, later));
        row_(place(own), y) = sums(at.x, at.y, at.z, at.w, y);
        sums.compute_at(row_, at.z).vectorize(lane).unroll(vector).never_partition_all();
        sums.update().reorder(lane, vector, later).vectorize(lane).unroll(vector).never_partition_all();
    }
    Halide::Stage update = row_.update(row_.num_update_definitions() - 1);
    update.allow_race_conditions().vectorize(at.x).unroll(at.y).never_partition_all();
}

void WrittenRow::write_pixels(const Expr& pixels, const Expr& channels, int unrolled, bool is_exact, const Expr& count,
                              const std::function<Expr(const Expr&, const Expr&, const Expr&)>& term) {
    const auto in_vectors_of = [&](int lanes, const Expr& applies) {
        // A pixel of more channels takes several vectors, of which the last overlaps the one before.
        const auto channel = [&](const Expr& part, const Expr& lane) {
            return max(min(part * lanes, channels - lanes), 0) + lane;
        };
        const Expr parts = Internal::simplify(divide_up(channels, lanes));
        const int at_once = static_cast<int>(Internal::as_const_int(parts).value_or(0));
        const int together = at_once >= 1 && at_once <= 4 ? at_once : 1;
        const auto pixel_of = [&](const Lane& at) { return at.block * unrolled + at.vector / together; };
        const auto channel_of = [&](const Lane& at) {
            return channel(together > 1 ? at.vector % together : at.round, at.lane);
        };
        write({lanes, unrolled * together, select(applies, divide_up(pixels, unrolled), 0), together > 1 ? 1 : parts},
              [&](const Lane& at) { return pixel_of(at) * channels + channel_of(at); },
              {count, [&](const Lane& at, const Expr& index) { return term(pixel_of(at), channel_of(at), index); }});
    };
    const Expr is_narrow = is_exact ? channels < 8 : channels <= 4;
    in_vectors_of(4, is_narrow);
    in_vectors_of(8, !is_narrow);
}

void WrittenRow::schedule(const Loops& loops, bool is_allocated_once) const {
    Func(row_)
        .compute_at(loops.strip)
        .hoist_storage(is_allocated_once ? loops.tile : loops.strip)
        .never_partition_all();
}

}  // namespace halation::generators
