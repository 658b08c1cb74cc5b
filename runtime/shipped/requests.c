#include "requests.h"

const struct halation_piece* halation_any_piece(const struct halation_filter* filter) {
    int set = 0;
    while (filter->pieces[set] == NULL) {
        ++set;
    }
    return filter->pieces[set];
}

int halation_sizes_for(const struct halation_request* request, const struct halation_piece* piece,
                       struct halation_size* sizes) {
    struct halation_size by_rule[piece->rule_count];
    if (!halation_find_sizes(piece->rules, piece->rule_count, request->sizes, request->size_count,
                             request->filter->longest_side, by_rule)) {
        return halation_error_size;
    }
    for (int index = 0; index < piece->size_count; ++index) {
        sizes[index] = by_rule[piece->size_rules[index]];
    }
    return 0;
}

int halation_views_for(const struct halation_request* request, const struct halation_job* job,
                       struct halation_view* views) {
    const struct halation_table* const table = job->table;
    for (int image = 0; image < halation_image_count(table); ++image) {
        const int value = halation_value_of(table, image), sample_bytes = table->values[value].sample_bytes;
        const int is_used = image >= table->input_count || (request->filter->read_inputs >> image & 1) != 0;
        const struct halation_image given = is_used ? request->images[image] : (struct halation_image){NULL, 0};
        views[image] =
            (struct halation_view){(char*)given.data,
                                   0,
                                   {(ptrdiff_t)table->values[value].channels * sample_bytes, given.stride, 0},
                                   halation_whole(job->sizes[value])};
        /* Sizes of samples are powers of two. */
        if (is_used && (given.data == NULL || ((uintptr_t)given.data & (uintptr_t)(sample_bytes - 1)) != 0)) {
            return halation_error_pointer;
        }
        const uint64_t stride = given.stride < 0 ? 0 - (uint64_t)given.stride : (uint64_t)given.stride;
        const uint64_t row_bytes =
            (uint64_t)job->sizes[value].length[halation_x] * (uint64_t)views[image].stride[halation_x];
        if (is_used && (stride < row_bytes || stride > INT32_MAX || (stride & (uint64_t)(sample_bytes - 1)) != 0)) {
            return halation_error_stride;
        }
    }
    return 0;
}
