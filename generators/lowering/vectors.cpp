// Spells a CPU's shuffles and sums of products so that LLVM picks the instructions that were meant.
#include <algorithm>
#include <map>
#include <numeric>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::Shuffle;
using Internal::Stmt;

/// The products of the `parts` pieces of each lane of two vectors.
Expr products_of(const Expr& a, Type a_piece, const Expr& b, Type b_piece, int parts) {
    const int lanes = parts * a.type().lanes();
    return widening_mul(reinterpret(a_piece.with_lanes(lanes), a), reinterpret(b_piece.with_lanes(lanes), b));
}

Expr as_multiply_add(const Call& dot) {
    using Internal::VectorReduce;
    const Expr& a = dot.args[0];
    Expr b = dot.args[1];
    if (const auto* word = b.as<Internal::Broadcast>(); word != nullptr && b.type() != a.type()) {
        b = reinterpret(a.type(), Internal::Broadcast::make(word->value, word->lanes / 2));
    }
    return dot.type.bits() == 16
               ? VectorReduce::make(VectorReduce::SaturatingAdd, products_of(a, UInt(8), b, Int(8), 2),
                                    dot.type.lanes())
               : VectorReduce::make(VectorReduce::Add, products_of(a, Int(16), b, Int(16), 2), dot.type.lanes());
}

Expr as_dot_product(const Call& dot) {
    const Expr &a = dot.args[1], &b = dot.args[2];
    const Expr products = products_of(a, a.type().with_bits(8), b, b.type().with_bits(8), 4);
    return dot.args[0] + Internal::VectorReduce::make(Internal::VectorReduce::Add, i32(products), dot.type.lanes());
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
        return Shuffle::make(call.args, indices);
    };
}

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
            value = Call::make(narrow, Call::saturating_cast, {Shuffle::make({value}, order)}, Call::PureIntrinsic);
        }
        std::vector<int> places(to.lanes());
        for (int lane = 0; lane < to.lanes(); ++lane) {
            places[origins[lane]] = lane;
        }
        return Shuffle::make({value}, places);
    }

    /// A shuffle of that result becomes one with it.
    Expr visit(const Shuffle* shuffle) override {
        const Expr first = shuffle->vectors.front();
        if (shuffle->vectors.size() > 1 || Call::as_intrinsic(first, {Call::saturating_cast}) == nullptr) {
            return IRMutator::visit(shuffle);
        }
        const Expr packed = mutate(first);
        const auto* inner = packed.as<Shuffle>();
        std::vector<int> indices = shuffle->indices;
        for (int& index : indices) {
            index = inner != nullptr ? inner->indices[index] : index;
        }
        return Shuffle::make(inner != nullptr ? inner->vectors : std::vector{packed}, indices);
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
        return reinterpret(a.type().widen(), Shuffle::make({a, b}, indices));
    };
    const auto row = [&](int index) { return Shuffle::make({call.args[index]}, order); };
    return unpacked(unpacked(row(0), row(1)), unpacked(row(2), row(3)));
}

/// In two rounds, since LLVM would interleave four vectors at once through tables.
Expr as_interleaving(const Call& call) {
    const auto zipped = [](const Expr& a, const Expr& b) {
        return reinterpret(a.type().widen(), Shuffle::make_interleave({a, b}));
    };
    return zipped(zipped(call.args[0], call.args[1]), zipped(call.args[2], call.args[3]));
}

Expr as_saturated_bytes(const Call& call) {
    const int lanes = call.type.lanes();
    std::vector<int> order(4 * lanes);
    for (int byte = 0; byte < 4 * lanes; ++byte) {
        order[byte] = byte % 4 * lanes + byte / 4;
    }
    const Expr bytes = saturating_cast(UInt(8, 4 * lanes), Shuffle::make_concat(call.args));
    return reinterpret(call.type, Shuffle::make({bytes}, order));
}

/// The lanes of x86's unpacking of two vectors: from each `piece` of both, the lower or the upper half, in turns of
/// `run` lanes.
std::vector<int> unpacking(int lanes, int piece, int run, int half) {
    std::vector<int> indices(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
        indices[lane] = lane / run % 2 * lanes + lane / piece * piece + half * piece / 2 +
                        lane % piece / (2 * run) * run + lane % run;
    }
    return indices;
}

/// Two rounds of unpacking, the second with zeros. The bytes are first shuffled so that the words come out in order.
Expr as_pairs(const Call& call, int vector_bytes) {
    const int lanes = call.type.lanes();
    if (call.type.bits() == 16 || lanes % vector_bytes != 0) {
        const Expr both = Shuffle::make_interleave(call.args);
        return reinterpret(call.type, cast(both.type().with_bits(call.type.bits() / 2), both));
    }
    std::vector<int> order(vector_bytes);
    for (int lane = 0; lane < vector_bytes; ++lane) {
        order[lane] = lane % 16 / 4 * (vector_bytes / 4) + lane / 16 * 4 + lane % 4;
    }
    const auto unpacked = [&](const Expr& a, const Expr& b, int half) {
        return Shuffle::make({a, b}, unpacking(vector_bytes, 16, 1, half));
    };
    const Expr a = Internal::Variable::make(call.args[0].type(), Internal::unique_name('a'));
    const Expr b = Internal::Variable::make(call.args[1].type(), Internal::unique_name('b'));
    std::vector<Expr> words;
    for (int first = 0; first < lanes; first += vector_bytes) {
        const auto row = [&](const Expr& all) {
            return Shuffle::make({Shuffle::make_slice(all, first, 1, vector_bytes)}, order);
        };
        for (int part = 0; part < 4; ++part) {
            words.push_back(
                unpacked(unpacked(row(a), row(b), part / 2), Internal::make_zero(UInt(8, vector_bytes)), part % 2));
        }
    }
    return Internal::Let::make(a.as<Internal::Variable>()->name, call.args[0],
                               Internal::Let::make(b.as<Internal::Variable>()->name, call.args[1],
                                                   reinterpret(call.type, Shuffle::make_concat(words))));
}

Expr as_unpacked_halves(const Call& call) {
    const Type halves = UInt(16, 2 * call.type.lanes());
    const auto half = static_cast<int>(Internal::as_const_int(call.args[2]).value());
    return reinterpret(call.type, Shuffle::make({reinterpret(halves, call.args[0]), reinterpret(halves, call.args[1])},
                                                unpacking(halves.lanes(), 8, 1, half)));
}

/// For each of the `lanes` words that unpacking makes, the lane that it comes from.
std::vector<int> unpacked_lanes(int lanes, int word_bytes, int vector_bytes) {
    const int words = vector_bytes / word_bytes, piece = 16 / word_bytes;
    std::vector<int> origins(lanes);
    for (int word = 0; word < lanes; ++word) {
        const int within = word % words / piece * 2 * piece + word / words % 2 * piece + word % piece;
        origins[word] = lanes % (2 * words) == 0 ? word / (2 * words) * 2 * words + within : word;
    }
    return origins;
}

Expr as_unpacked(const Call& call, int vector_bytes) {
    std::vector<int> indices;
    for (const int lane : unpacked_lanes(call.type.lanes(), call.type.bytes(), vector_bytes)) {
        indices.insert(indices.end(), {lane, lane + call.type.lanes()});
    }
    return reinterpret(call.type, Shuffle::make(call.args, indices));
}

Expr as_in_order(const Call& call, int vector_bytes) {
    const auto word_bytes = static_cast<int>(Internal::as_const_int(call.args[1]).value());
    const std::vector<int> origins = unpacked_lanes(call.type.lanes(), word_bytes, vector_bytes);
    std::vector<int> places(origins.size());
    for (int word = 0; word < std::ssize(origins); ++word) {
        places[origins[word]] = word;
    }
    return Shuffle::make({call.args.front()}, places);
}

/// Interleaving as many vectors as each has lanes is a transposition. Halide crosses the vectors' 128-bit pieces in
/// every round of it, which takes two shuffles where one does. Here only the last rounds do, and move whole pieces.
class TransposeByPieces final : public Internal::IRMutator {
public:
    explicit TransposeByPieces(int vector_bytes) : vector_bytes_(vector_bytes) {}

private:
    using IRMutator::visit;

    Expr visit(const Shuffle* shuffle) override {
        const Type type = shuffle->vectors.front().type();
        const int side = type.lanes(), piece = 16 / type.bytes();
        if (!shuffle->is_interleave() || std::ssize(shuffle->vectors) != side || side * type.bytes() != vector_bytes_) {
            return IRMutator::visit(shuffle);
        }
        std::vector<std::pair<std::string, Expr>> definitions;
        const auto named = [&](const Expr& value) {
            return Internal::Variable::make(type, definitions.emplace_back(Internal::unique_name('t'), value).first);
        };
        std::vector<Expr> vectors;
        std::ranges::transform(shuffle->vectors, std::back_inserter(vectors),
                               [&](const Expr& row) { return named(mutate(row)); });
        // For each vector, the column that its first lane comes from.
        std::vector<int> columns(side);
        for (int run = 1; run < side; run *= 2) {
            const std::vector<Expr> before = vectors;
            for (int index = 0; index < side; ++index) {
                const int half = index / run % 2;
                std::vector<int> indices = unpacking(side, piece, run, half);
                for (int lane = 0; run >= piece && lane < side; ++lane) {
                    indices[lane] = (lane / piece * 2 + half) * piece + lane % piece;
                }
                vectors[index] = named(Shuffle::make({before[index & ~run], before[index | run]}, indices));
                columns[index] += half * (run < piece ? piece / (2 * run) : run);
            }
        }
        std::vector<Expr> ordered(side);
        for (int index = 0; index < side; ++index) {
            ordered[columns[index]] = vectors[index];
        }
        Expr whole = Shuffle::make_concat(ordered);
        for (; !definitions.empty(); definitions.pop_back()) {
            whole = Internal::Let::make(definitions.back().first, definitions.back().second, whole);
        }
        return whole;
    }

    int vector_bytes_;
};

/// 32-bit Arm has no store that interleaves 64-bit lanes. Halide asks LLVM for one anyway, and gets wrong samples. It
/// does not see the interleaving behind a reinterpretation.
class HideWideInterleaving final : public Internal::IRMutator {
    using IRMutator::visit;

    Expr visit(const Shuffle* shuffle) override {
        const Expr lanes = IRMutator::visit(shuffle);
        const Type type = shuffle->type;
        return shuffle->is_interleave() && type.bits() == 64
                   ? Internal::Reinterpret::make(type, Internal::Reinterpret::make(UInt(32, 2 * type.lanes()), lanes))
                   : lanes;
    }
};

}  // namespace

Stmt with_vector_instructions(const Stmt& kernel, const Target& target) {
    const int vector_bytes = target.natural_vector_size(UInt(8));
    const std::map<Marker, Replacement> replacements = {
        {Marker::dot_of_pairs, as_multiply_add},
        {Marker::dot_of_quads, as_dot_product},
        {Marker::alpha_of, as_shuffle([](int lane, int /*lanes*/) { return lane | 3; })},
        {Marker::with_alpha, as_shuffle([](int lane, int lanes) { return lane + (lane % 4 == 3 ? lanes : 0); })},
        {Marker::word_of, target.arch == Target::X86 ? as_unpacking : as_interleaving},
        {Marker::pair_of, [=](const Call& call) { return as_pairs(call, vector_bytes); }},
        {Marker::unpacked, [=](const Call& call) { return as_unpacked(call, vector_bytes); }},
        {Marker::in_order, [=](const Call& call) { return as_in_order(call, vector_bytes); }},
        {Marker::saturated_bytes, as_saturated_bytes},
        {Marker::unpacked_halves, as_unpacked_halves}};
    Stmt spelt = TransposeByPieces(vector_bytes).mutate(kernel);
    for (const auto& [marker, replacement] : replacements) {
        spelt = replaced(spelt, marker, replacement);
    }
    if (target.arch == Target::ARM && target.bits == 32) {
        return HideWideInterleaving().mutate(spelt);
    }
    const bool packs_halves = target.has_feature(Target::AVX2) && !target.has_feature(Target::AVX512_Skylake);
    return packs_halves ? PackWholeVectors().mutate(spelt) : spelt;
}

}  // namespace halation::generators
