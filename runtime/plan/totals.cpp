#include "plan/totals.h"

#include <fmt/format.h>

#include "plan/channels.h"
#include "plan/gaps.h"

namespace halation {
namespace {

constexpr SampleType wide = SampleType::f64;

Operand in_groups(int value, const Reach& columns, int rows) {
    return {.value = value,
            .x = columns,
            .y = rows == 0 ? whole_axis : Reach{.size = rows, .stride = rows, .is_stepped = true},
            .border = Border::clamp,
            .is_sampled = true};
}

/// Threads share the groups of rows, which never need the whole image in memory. Then come the groups, and then a row.
int add_reduced(PlanBuilder& plan, int value, Total total, bool keeps_columns = false) {
    constexpr int rows_in_group = 32;
    plan.require_planes("a total of a whole image");
    const std::string_view name = total == Total::sum ? "sum" : total == Total::minimum ? "minimum" : "maximum";
    const auto reduce = [&](bool takes_whole_rows, int rows, const std::string& what) {
        const int rule = plan.add_size_in_groups(value, takes_whole_rows ? 1 : 0, rows);
        const Shape& size = plan.sizes().planned(rule);
        value =
            plan.add({.kind = Reduce{total == Total::sum, total == Total::maximum ? -1.0 : 1.0, takes_whole_rows, rows},
                      .operands = {in_groups(value, takes_whole_rows ? whole_axis : Reach{}, rows)},
                      .shape = {size.width, size.height, plan.shape(value).channels, wide},
                      .description = fmt::format("{} of {}", name, what),
                      .size_rule = rule});
    };
    value = plan.convert(value, exact_real(plan.type(value)));
    const bool is_known = plan.sizes().is_constant(plan.step(value).size_rule);
    if (!is_known || plan.shape(value).height > 2 * rows_in_group) {
        reduce(false, rows_in_group, fmt::format("every {} rows", rows_in_group));
    }
    if (!is_known || plan.shape(value).height > 1 || keeps_columns) {
        reduce(false, 0, "each column");
    }
    if (!keeps_columns) {
        value = plan.convert(value, wide);
        reduce(true, 0, "the row");
    }
    return value;
}

Term own_statistic(int value) {
    return statistic(value, Read::own_channel);
}

/// The samples with a stand-in for those that are left out.
int without_gaps(PlanBuilder& plan, const Counted& samples, double stand_in) {
    const Term own = sample(samples.value);
    return !samples.has_gaps ? samples.value
                             : plan.each_sample(select(is_gap(own), parameter("stand_in", stand_in), own),
                                                plan.type(samples.value), "leave out missing samples");
}

/// How many samples count, for a formula on statistics.
Term count_of(PlanBuilder& plan, const Counted& samples) {
    if (!samples.has_gaps) {
        return plan.side_of(samples.value, Origin::width) * plan.side_of(samples.value, Origin::height);
    }
    const int present =
        plan.each_sample(1 - is_gap(sample(samples.value)), plan.type(samples.value), "find the samples that count");
    return sample(add_reduced(plan, present, Total::sum));
}

/// Finds the digits of the wanted sample's key one by one, each from a histogram of the samples that have those before.
/// A byte is its own key.
int add_percentile(PlanBuilder& plan, const Counted& samples, double percentile) {
    const bool are_bytes = plan.type(samples.value) == SampleType::u8;
    const SampleType type = are_bytes ? SampleType::u8 : exact_real(plan.type(samples.value));
    const int bins = are_bytes ? 256 : 1 << digit_bits;
    const Term count = count_of(plan, samples);
    Counted left{plan.convert(samples.value, type), true};
    int rank = -1, digit = -1;
    for (int bit = (8 * static_cast<int>(sample_bytes(type)) - 1) / digit_bits * digit_bits; bit >= 0;
         bit -= digit_bits) {
        const Term own = sample(left.value), own_digit = apply(Op::digit, {own, parameter("first_bit", bit)});
        const int counts =
            add_histogram(plan, are_bytes ? left.value : plan.each_sample(own_digit, type, "take a digit"), bins);
        if (rank < 0) {
            // The counts' sum only gives the rank its shape.
            const Term place = max(min(floor(count * parameter("percentile", percentile) / 100), count - 1), 0);
            rank = plan.each_sample(sample(add_reduced(plan, counts, Total::sum)) * 0 + place, wide, "find the rank");
        }
        const Term is_below = sample(add_scan(plan, counts, {})) <= own_statistic(rank);
        digit = add_reduced(plan, plan.each_sample(is_below, wide, "find the bins below the rank"), Total::sum);
        if (are_bytes) {
            return digit;
        }
        const int passed =
            add_reduced(plan, plan.each_sample(is_below * sample(counts), wide, "take those bins"), Total::sum);
        rank = plan.each_sample(sample(rank) - sample(passed), wide, "find the rank within the bin");
        left.value = plan.each_sample(select(equal(own_digit, own_statistic(plan.convert(digit, type))), own, gap()),
                                      type, "keep the bin's samples");
    }
    const int found = add_reduced(plan, without_gaps(plan, left, HUGE_VAL), Total::minimum);
    return plan.each_sample(select(sample(digit) < bins, sample(found), gap()), wide, "take the percentile");
}

}  // namespace

Counted counted_samples(PlanBuilder& plan, const Signal& input, int colours, SampleType real) {
    if (colours == input.channels()) {
        return {input.value, input.missing.has_gaps};
    }
    const auto visible = [&](int channel) {
        return select(input.is_clear(sample(input.value, colours)), gap(), sample(input.value, channel));
    };
    return {add_by_channel(plan, colours, false, visible, exact_real(plan.type(input.value), real),
                           "leave out clear pixels"),
            true};
}

int add_total(PlanBuilder& plan, const Counted& samples, Total total, double percentile) {
    if (total == Total::percentile) {
        return add_percentile(plan, samples, percentile);
    }
    const double neutral = total == Total::minimum ? HUGE_VAL : total == Total::maximum ? -HUGE_VAL : 0;
    const int reduced =
        add_reduced(plan, without_gaps(plan, samples, neutral), total == Total::mean ? Total::sum : total);
    if (total == Total::mean) {
        return plan.each_sample(sample(reduced) / count_of(plan, samples), wide, "divide by the count");
    }
    return total == Total::sum || !samples.has_gaps
               ? reduced
               : plan.each_sample(select(count_of(plan, samples) > 0, sample(reduced), gap()), wide,
                                  "find empty channels");
}

int add_histogram(PlanBuilder& plan, int value, int bins) {
    const int channels = plan.shape(value).channels, counts = (bins + 1) * channels;
    const bool has_few_counts = counts <= Histogram::most_near_counts;
    // A group has so many rows that to clear and to add up its counts is a small part of its work.
    const int rows = std::clamp(counts / (has_few_counts ? 32 : 64), 16, 1 << 12);
    value = plan.type(value) == SampleType::u8 && has_few_counts ? value : plan.convert(value, SampleType::f32);
    const int rule = plan.add_size_in_groups(value, bins, rows);
    const int groups = plan.add({.kind = Histogram{bins, rows, has_few_counts},
                                 .operands = {in_groups(value, whole_axis, rows)},
                                 .shape = {bins, plan.sizes().planned(rule).height, channels, wide},
                                 .description = fmt::format("count the samples of every {} rows", rows),
                                 .is_stored_whole = true,
                                 .size_rule = rule});
    const int all = add_reduced(plan, groups, Total::sum, true);
    plan.set_size_rule(all, plan.add_size(bins, 1));
    return all;
}

int add_scan(PlanBuilder& plan, int value, const Scan& scan) {
    const Operand along{value, scan.is_vertical ? Reach{} : whole_axis, scan.is_vertical ? whole_axis : Reach{}};
    const int sums = plan.add(scan, {along}, plan.type(value), scan.is_vertical ? "scan the columns" : "scan the rows");
    plan.store_whole(sums);
    return sums;
}

}  // namespace halation
