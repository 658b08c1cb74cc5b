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

int halation_find_sizes(const struct halation_size_rule* rules, int count, int width, int height, int longest,
                        struct halation_size* sizes) {
    const struct halation_size given = {{width, height, 1}};
    int fits = width >= 1 && height >= 1 && width <= longest && height <= longest;
    for (int value = 0; fits && value < count; ++value) {
        const struct halation_size_rule* const rule = &rules[value];
        struct halation_size size = rule->origin < 0 ? given : sizes[rule->origin];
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
                   (rule->partner < 0 || sizes[rule->partner].length[axis] == *length + rule->difference[axis]);
        }
    }
    return fits;
}
