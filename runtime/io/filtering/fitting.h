#pragma once

#include "io/formats/codec.h"

namespace halation::io {

/// Makes a filter's result fit a format that lacks its type or its channels. Alpha that `to` lacks is composited over
/// white, further bands are left out, and grey is repeated.
struct Fitting {
    Shape from;
    Shape to;
    /// White stays white. Otherwise the numbers stay.
    bool maps_range = false;
    bool from_has_alpha = false;
    bool to_has_alpha = false;
    /// The type whose numbers the samples are. Those that are yet to be saturated come in a wider one.
    SampleType nominal = from.type;
    /// What a missing sample counts as, where `to` has integers. One that comes as NaN gets this number too.
    std::optional<double> filler = {};

    /// `result` has the shape of the filter's output and says what its channels are. `extension` is a plain one.
    /// Where nothing fits, `to` keeps the channels, and the writer refuses them.
    [[nodiscard]] static Fitting choose(const Header& result, SampleType stored, bool maps_range, Format format,
                                        std::string_view extension);

    [[nodiscard]] bool drops_bands() const { return !from_has_alpha && to.channels < from.channels; }
    /// The number that the file gets for `filler`.
    [[nodiscard]] std::optional<double> stored_filler() const;
    /// Returns `rows`, or a view of `buffer`. Adds the samples that did not fit the range to `clipped`.
    [[nodiscard]] ConstImageView apply(ConstImageView rows, Image& buffer, std::uint64_t& clipped) const;
    /// What is done to the type, if anything, and then what is done to the channels.
    [[nodiscard]] std::string type_note(Format format) const;
    [[nodiscard]] std::string channel_note(Format format) const;
};

}  // namespace halation::io
