// A CPU gathers lane by lane, and each lane's load may as well take several neighbouring samples.
#include <bit>

#include "lowering/passes.h"
#include "steps/segment.h"

namespace halation::generators {
namespace {

using Internal::Shuffle;

int constant_in(const Expr& argument) {
    return static_cast<int>(Internal::as_const_int(argument).value());
}

/// Whether each lane is had with one load, which is less work than to take it out of a vector.
bool is_loaded(const Expr& offsets) {
    const auto* cast = offsets.as<Internal::Cast>();
    const auto* load = (cast != nullptr ? cast->value : offsets).as<Internal::Load>();
    return load != nullptr && load->index.as<Internal::Ramp>() != nullptr;
}

/// One of the offsets. Loads are what a gather runs short of, so those of a byte each are loaded four at a time.
Expr offset_in_lane(const Expr& offsets, int lane) {
    const auto* cast = offsets.as<Internal::Cast>();
    const auto* load = cast != nullptr ? cast->value.as<Internal::Load>() : nullptr;
    const auto* ramp = load != nullptr ? load->index.as<Internal::Ramp>() : nullptr;
    if (ramp == nullptr || load->type.element_of() != UInt(8) || !Internal::is_const_one(ramp->stride) ||
        !Internal::is_const_one(load->predicate) || ramp->lanes % 4 != 0 || !ramp->base.type().is_scalar()) {
        return Internal::extract_lane(offsets, lane);
    }
    const Expr bytes =
        Internal::Load::make(UInt(8, 4), load->name, Internal::Ramp::make(ramp->base + lane / 4 * 4, ramp->stride, 4),
                             load->image, load->param, Internal::const_true(4), {});
    return reinterpret(UInt(32), bytes) >> lane % 4 * 8 & 255;
}

/// Pieces of a run are loaded whole, and its last piece overlaps the one before. LLVM loads equal pieces once.
Expr as_gather(const Internal::Call& call) {
    const Type sample = call.type.element_of();
    const int lanes = call.type.lanes(), count = constant_in(call.args[4]), which = constant_in(call.args[5]);
    const int length =
        std::min(static_cast<int>(std::bit_floor(1U * count)), (sample.bytes() < 4 ? 8 : 16) / sample.bytes());
    const int first = std::min(which / length * length, count - length);
    // Small samples are taken out of words by shifts.
    const int in_a_word = std::clamp(4 / sample.bytes(), 1, length), words = length / in_a_word;

    const std::string name = Internal::unique_name("offsets");
    const Expr offsets = Internal::Variable::make(call.args[3].type(), name);
    std::vector<Expr> pieces;
    for (int lane = 0; lane < lanes; ++lane) {
        const Expr offset = lanes == 1                ? offsets
                            : is_loaded(call.args[3]) ? offset_in_lane(call.args[3], lane)
                                                      : Shuffle::make_extract_element(offsets, lane);
        const Expr start = (lanes == 1 ? call.args[2] : Internal::extract_lane(call.args[2], 0)) + first + i64(offset);
        const Expr piece = Internal::Load::make(sample.with_lanes(length), input_name(constant_in(call.args[1])),
                                                length == 1 ? start : Internal::Ramp::make(start, i64(1), length), {},
                                                {}, Internal::const_true(length), {});
        pieces.push_back(in_a_word > 1 ? reinterpret(UInt(length * sample.bits()), piece) : piece);
    }
    Expr picked = lanes == 1 ? pieces.front() : Shuffle::make_concat(pieces);
    picked = in_a_word > 1 && words > 1 ? reinterpret(UInt(32, words * lanes), picked) : picked;
    picked = words > 1 ? Shuffle::make_slice(picked, (which - first) / in_a_word, words, lanes) : picked;
    picked = in_a_word > 1 ? cast(call.type, picked >> (which - first) % in_a_word * sample.bits()) : picked;
    return Internal::Let::make(name, call.args[3], picked);
}

/// Nobody knows which way the addresses will go next, so it is all four.
Expr as_prefetches(const Internal::Call& call) {
    constexpr int rows_ahead = 6, bytes_ahead = 128;
    const auto first = [&](int argument) { return i64(Internal::extract_lane(call.args[argument], 0)); };
    const Expr buffer = reinterpret<int64_t>(Internal::Variable::make(Handle(), input_name(constant_in(call.args[1]))));
    const int bytes = constant_in(call.args[4]);
    const Expr own = buffer + first(2) * bytes, down = first(3) * (rows_ahead * bytes);
    Expr value = call.args[0];
    for (const Expr& address : {own + down, own - down, own + bytes_ahead, own - bytes_ahead}) {
        value = Internal::Let::make(Internal::unique_name('p'), prefetch_at(address), value);
    }
    return value;
}

}  // namespace

/// The buffer's first sample only keeps Halide from dropping the buffer.
Expr sample_of_run(const ImageParam& buffer, int input, const Expr& start, const Expr& offset, int count,
                   const Expr& which) {
    return mark(Marker::sample_of_run, buffer.type(),
                {buffer(buffer.dim(0).min(), buffer.dim(1).min()), input, start, offset, count, which});
}

Expr prefetching_around(const Expr& value, const ImageParam& buffer, int input, const Expr& index) {
    return mark(Marker::prefetching_around, value.type(),
                {value, input, index, buffer.dim(1).stride(), buffer.type().bytes()});
}

Internal::Stmt with_gathers(const Internal::Stmt& kernel) {
    return replaced(replaced(kernel, Marker::sample_of_run, as_gather), Marker::prefetching_around, as_prefetches);
}

}  // namespace halation::generators
