/* Follows a pass's largest strip back through its calls, as a tile does, but lets nothing end at the image's edges. The
 * length of each span is then a convex function of the strip's place, so the two ends of the image bound all the rest.
 */
#include "measuring.h"

#include "driver/driver.h"
#include "driver/tiles.h"
#include "requests.h"

static void halation_raise(uint64_t* bytes, uint64_t least) {
    *bytes = *bytes < least ? least : *bytes;
}

static uint64_t halation_bytes_for(const struct halation_job* job, int value, int columns, int rows) {
    return halation_taken_bytes(halation_block_bytes(&job->table->values[value], columns, rows));
}

static void halation_empty(const struct halation_worker* worker) {
    const struct halation_room* const end = &worker->racks[worker->storage->rack_count + 1];
    __builtin_memset(worker->rooms, 0, (size_t)(end - worker->rooms) * sizeof *end);
}

static int halation_far_at_most(double place) {
    const double far = 1 << 28;
    return (int)(place < -far ? -far : place > far ? far : place);
}

/* Holds what `halation_wanted` gives, wherever rounding falls, and the pixels that stand in for its border. */
static struct halation_span halation_most_wanted(const struct halation_operand* operand, int axis,
                                                 struct halation_span output, int from, int to) {
    const struct halation_reach* const reach = &operand->reach[axis];
    struct halation_span wanted = {output.first + reach->first, output.count + reach->size - 1};
    if (!reach->is_whole && !halation_slides(reach)) {
        const double scale = reach->is_scaled ? (double)from / to : (double)reach->stride / reach->group;
        const int radius = halation_scaled_size(reach->size, from, to) / 2 + 2;
        const int before = reach->is_scaled ? radius : (reach->group > 1 ? reach->stride : 0) - reach->first + 1;
        const int after = reach->is_scaled ? radius + (int)scale : reach->first + reach->size + 1;
        wanted.first = halation_far_at_most(output.first * scale - before);
        wanted.count = halation_far_at_most((halation_end(output) - 1) * scale + after) - wanted.first;
    }
    const int stays_inside = reach->is_scaled || operand->is_sampled;
    return reach->is_whole || (stays_inside && wanted.count >= from)
               ? (struct halation_span){0, from}
               : halation_hull(wanted, halation_held(wanted, from, operand->border));
}

/* Whether the driver never copies it, since all that can be read of it is in memory. */
static int halation_is_at_hand(const struct halation_job* job, const struct halation_operand* operand) {
    int is_at_hand = 1;
    for (int axis = halation_x; axis <= halation_y; ++axis) {
        const struct halation_reach* const reach = &operand->reach[axis];
        is_at_hand &=
            reach->is_whole || (operand->value < job->table->input_count && (reach->is_scaled || operand->is_sampled));
    }
    return is_at_hand;
}

/* The kernel's rooms and the driver's copies, for boxes up to this size. Returns the bytes of the copies. */
static uint64_t halation_measure_call(const struct halation_job* job, const struct halation_kernel_call* call,
                                      int columns, int rows, const struct halation_worker* worker) {
    const int* const size = job->sizes[call->value].length;
    int window = 1;
    for (int index = 0; call->may_pack && index < call->operand_count; ++index) {
        window = halation_max(window, call->operands[index].reach[halation_x].size);
    }
    /* A box that is too small is enlarged, and narrow pieces are laid side by side. */
    const int narrow = !call->may_pack ? call->least_columns : 4 * call->least_columns + window;
    rows = halation_divide_up(rows, call->least_rows) * call->least_rows;
    columns = halation_max(columns, narrow);
    uint64_t copies = halation_bytes_for(job, call->value, narrow, rows);
    halation_raise(&copies, halation_bytes_for(job, call->value, columns, call->least_rows));

    /* In the middle of the image, no window is cut short. */
    const struct halation_box box = {{{halation_max(0, size[halation_x] - columns) / 2, columns},
                                      {halation_max(0, size[halation_y] - rows) / 2, rows},
                                      {0, 1}}};
    struct halation_view views[call->operand_count + 1];
    for (int index = 0; index < call->operand_count; ++index) {
        const struct halation_operand* const operand = &call->operands[index];
        const int* const from = job->sizes[operand->value].length;
        int lengths[2];
        views[index] = (struct halation_view){NULL, 0, {0, 0, 0}, halation_whole(job->sizes[operand->value])};
        for (int axis = halation_x; axis <= halation_y; ++axis) {
            const struct halation_span wanted =
                halation_most_wanted(operand, axis, box.axis[axis], from[axis], size[axis]);
            views[index].box.axis[axis] = halation_hull(views[index].box.axis[axis], wanted);
            lengths[axis] = wanted.count;
        }
        copies += halation_is_at_hand(job, operand)
                      ? 0
                      : halation_bytes_for(job, operand->value, lengths[halation_x], lengths[halation_y]);
    }
    views[call->operand_count] = (struct halation_view){NULL, 0, {0, 0, 0}, box};
    if (call->arguments[0].count > 0) {
        struct halation_job asked = *job;
        asked.ahead = views;
        asked.params = NULL;
        asked.tuned = NULL;
        halation_invoke(&asked, call, views, &views[call->operand_count], (void*)worker);
    }
    return copies;
}

/* For the strips at both ends of the image, along x and y. */
struct halation_extremes {
    struct halation_span spans[2][2];
};

static int halation_longest(const struct halation_extremes* extremes, int axis) {
    return halation_max(extremes->spans[0][axis].count, extremes->spans[1][axis].count);
}

static void halation_add_extremes(const struct halation_job* job, const struct halation_kernel_call* call,
                                  struct halation_extremes* extremes) {
    for (int index = 0; index < 4 * call->operand_count; ++index) {
        const struct halation_operand* const operand = &call->operands[index / 4];
        const int end = index / 2 % 2, axis = index % 2, length = job->sizes[call->value].length[axis];
        const struct halation_span room = extremes[call->value].spans[end][axis];
        const struct halation_span made = room.count < length ? room : (struct halation_span){0, length};
        struct halation_span* const span = &extremes[operand->value].spans[end][axis];
        if (!job->table->values[operand->value].is_kept) {
            *span = halation_hull(
                *span, halation_most_wanted(operand, axis, made, job->sizes[operand->value].length[axis], length));
        }
    }
}

void halation_measure_pass(const struct halation_job* job, int pass, const struct halation_worker* worker) {
    const struct halation_table* const table = job->table;
    const struct halation_pass fitted = halation_fitted(job, pass);
    const struct halation_kernel_call* const last = halation_last_call(table, pass);
    halation_empty(worker);
    if (last->kernel == NULL) {
        return;
    }
    struct halation_extremes extremes[table->value_count];
    for (int index = 0; index + 1 < fitted.call_count; ++index) {
        extremes[table->calls[fitted.calls[index]].value] = (struct halation_extremes){{{{0, 0}}}};
    }
    /* Tiles are whole groups of rows, and a short last strip joins the one before. */
    const int most[] = {fitted.tile[halation_x],
                        halation_min(halation_divide_up(fitted.tile[halation_y], fitted.row_group) * fitted.row_group,
                                     fitted.strip_rows + fitted.strip_rows / 2)};
    for (int axis = halation_x; axis <= halation_y; ++axis) {
        const int length = job->sizes[last->value].length[axis], count = halation_min(most[axis], length);
        extremes[last->value].spans[0][axis] = (struct halation_span){0, count};
        extremes[last->value].spans[1][axis] = (struct halation_span){length - count, count};
    }
    uint64_t copies = 0;
    for (int index = fitted.call_count; index-- > 0;) {
        const struct halation_kernel_call* const call = &table->calls[fitted.calls[index]];
        const int* const size = job->sizes[call->value].length;
        const int columns = halation_longest(&extremes[call->value], halation_x);
        const int rows = halation_longest(&extremes[call->value], halation_y);
        if (call != last) {
            halation_raise(&worker->racks[worker->storage->racks[index]].bytes,
                           halation_bytes_for(job, call->value, columns, rows));
        }
        halation_raise(&copies, halation_measure_call(job, call, halation_min(columns, size[halation_x]),
                                                      halation_min(rows, size[halation_y]), worker));
        if (index > 0) {
            halation_add_extremes(job, call, extremes);
        }
    }
    worker->racks[worker->storage->rack_count].bytes = halation_taken_bytes(halation_tile_bytes(table)) + copies;
}

void halation_measure_kept(const struct halation_job* job, const struct halation_worker* worker) {
    halation_empty(worker);
    for (int pass = 0; pass < job->table->pass_count; ++pass) {
        const int value = halation_last_call(job->table, pass)->value, rack = worker->storage->racks[pass];
        const int* const size = job->sizes[value].length;
        if (rack >= 0) {
            halation_raise(&worker->racks[rack].bytes,
                           halation_bytes_for(job, value, size[halation_x], size[halation_y]));
        }
    }
    worker->racks[worker->storage->rack_count].bytes = halation_taken_bytes(halation_run_bytes(job->table));
}
