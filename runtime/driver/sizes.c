#include "sizes.h"

static int64_t halation_at_most_scaled(int64_t length, int64_t own, int64_t by, int64_t over) {
    const int64_t scaled = by != 0 ? (2 * own * by + over) / (2 * over) : length;
    return scaled < length ? scaled : length;
}

int halation_length_by(const struct halation_length_rule* rule, int own, int other) {
    int64_t length = rule->own_limit != 0 ? rule->own_limit : 1 << 30;
    length = halation_at_most_scaled(length, own, rule->other_limit, other);
    length = halation_at_most_scaled(length, own, rule->numerator, rule->denominator);
    return length < 1 ? 1 : (int)length;
}

/* What a rule starts from. A side that is out of range is 0. */
static struct halation_size halation_start_of(const struct halation_size_rule* rule, const struct halation_size* given,
                                              int longest, const struct halation_size* sizes) {
    if (rule->formula == NULL && rule->origin >= 0) {
        return sizes[rule->origin];
    }
    double sides[2];
    if (rule->formula != NULL) {
        rule->formula(sizes, sides);
    }
    struct halation_size size = {{0, 0, 1}};
    for (int axis = halation_x; axis <= halation_y; ++axis) {
        const double side = rule->formula != NULL ? sides[axis] : given[-1 - rule->origin].length[axis];
        size.length[axis] = side >= 1 && side <= longest && side == (int)side ? (int)side : 0;
    }
    return size;
}

int halation_find_sizes(const struct halation_size_rule* rules, int count, const struct halation_size* given,
                        int given_count, int longest, struct halation_size* sizes) {
    int fits = 1;
    for (int value = 0; fits && value < count; ++value) {
        const struct halation_size_rule* const rule = &rules[value];
        if (rule->follows_further_input && given_count == 1) {
            sizes[value] = (struct halation_size){{0, 0, 0}};
            continue;
        }
        struct halation_size size = halation_start_of(rule, given, longest, sizes);
        for (int axis = halation_x; axis <= halation_y; ++axis) {
            const int divisor = rule->divisor[axis];
            size.length[axis] = divisor == 0 ? rule->offset[axis] : (size.length[axis] + rule->offset[axis]) / divisor;
            fits = fits && size.length[axis] >= rule->least[axis];
        }
        sizes[value] = size;
        for (int axis = halation_x; fits && axis <= halation_y; ++axis) {
            int* const length = &sizes[value].length[axis];
            *length =
                rule->is_origin ? halation_length_by(&rule->lengths[axis], *length, size.length[1 - axis]) : *length;
            fits = (!rule->is_origin || *length <= longest) &&
                   (rule->partner < 0 || sizes[rule->partner].length[axis] == 0 ||
                    sizes[rule->partner].length[axis] == *length + rule->difference[axis]);
        }
    }
    return fits;
}
