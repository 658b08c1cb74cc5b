#pragma once

#include "steps/plan.h"

/// On a GPU, a step that gathers may compute the samples that it reads, in place of loading them. That spares an
/// image's trip through memory, but repeats work where several results read one sample.
namespace halation {

/// How many samples of its first operand a step that gathers reads for each result.
[[nodiscard]] int taps_of(const Step& step);
/// How often a step reads each sample of an operand, on average.
[[nodiscard]] double reads_of_each_sample(const Plan& plan, const Step& step, const Operand& operand);
/// Whether to compute each sample of a step so many times costs less than to store and load it.
[[nodiscard]] bool is_worth_repeating(const Step& step, double times);

}  // namespace halation
