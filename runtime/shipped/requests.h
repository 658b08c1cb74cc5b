#pragma once

#include "filter.h"

/* What every backend checks of a request, before anything is written. */

/* Any of the filter's tables. They all have the same inputs and outputs. */
HALATION_DRIVER const struct halation_piece* halation_any_piece(const struct halation_filter* filter);

/* Fills the piece's `size_count` sizes. Returns 0 or an error code. */
HALATION_DRIVER int halation_sizes_for(const struct halation_request* request, const struct halation_piece* piece,
                                       struct halation_size* sizes);

/* Fills a view for each image. That of an input which is not read has no data. Returns 0 or an error code. */
HALATION_DRIVER int halation_views_for(const struct halation_request* request, const struct halation_job* job,
                                       struct halation_view* views);

static inline int halation_image_count(const struct halation_table* table) {
    return table->input_count + table->output_count;
}

static inline int halation_value_of(const struct halation_table* table, int image) {
    return image < table->input_count ? image : table->outputs[image - table->input_count];
}

static inline struct halation_box halation_whole(struct halation_size size) {
    return (struct halation_box){{{0, size.length[halation_x]}, {0, size.length[halation_y]}, {0, 1}}};
}

static inline ptrdiff_t halation_row_bytes(const struct halation_view* view) {
    return view->box.axis[halation_x].count * view->stride[halation_x];
}
