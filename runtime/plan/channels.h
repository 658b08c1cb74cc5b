#pragma once

#include <functional>

#include "plan/linear_stage.h"

/// Steps that treat colours and alpha apart.
namespace halation {

/// A float type that holds every sample of `type` exactly, and is at least `real`.
[[nodiscard]] SampleType exact_real(SampleType type, SampleType real = SampleType::f32);

/// The channels that a stage takes as colours: all but alpha, unless that is `separate`.
[[nodiscard]] inline int colours_of(const Signal& signal, const CommonFlags& flags) {
    return flags.alpha == Alpha::separate ? signal.channels() : signal.colours();
}

/// Whether a stage that weighs by default multiplies colour by alpha.
[[nodiscard]] inline bool weighs_by_alpha(const Signal& signal, const CommonFlags& flags) {
    return signal.has_alpha && (flags.alpha == Alpha::automatic || flags.alpha == Alpha::weighted);
}

/// Whether a stage that does not weigh leaves out the colours of clear pixels.
[[nodiscard]] inline bool skips_clear_pixels(const Signal& signal, const CommonFlags& flags) {
    return signal.has_alpha && flags.alpha != Alpha::separate;
}

/// A formula with a term for each channel. If `are_alike`, it is made once, for `Read::own_channel`.
int add_by_channel(PlanBuilder& plan, int channels, bool are_alike, const std::function<Term(int)>& term,
                   SampleType type, std::string description);

/// The first channels of `colours`, and the last channel of `source`.
int with_alpha_of(PlanBuilder& plan, int colours, const Operand& source);

/// The first `colours` channels of a signal as floats, and in linear light if the flags ask for it.
int add_colours_alone(PlanBuilder& plan, const Signal& input, int colours, const CommonFlags& flags, SampleType type);

/// Encodes the first `colours` channels of a value by a signal's curve.
int add_encoded(PlanBuilder& plan, int value, int colours, const Signal& signal);

/// A signal's value as floats, with `stand_in` for the colours of its clear pixels.
int add_visible(PlanBuilder& plan, const Signal& input, double stand_in, SampleType type);

}  // namespace halation
