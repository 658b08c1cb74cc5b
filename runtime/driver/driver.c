/* Runs the passes of a table one after another, and shares out the tiles of each among the threads. */
#include "driver.h"

#include "borders.h"
#include "hysteresis.h"
#include "tiles.h"

/* Waking a thread costs about as much as one small step on this many samples. */
static const double halation_work_of_a_thread = 1 << 17;

struct halation_tiling {
    const struct halation_job* job;
    const struct halation_pass* pass;
    const struct halation_stored* kept;
    struct halation_box box;
    /* Along each axis: where the first tile starts, the tiles' length and their number. */
    int start[halation_axes], length[halation_axes], count[halation_axes];
};

/* In threads that it would pay to wake. */
static double halation_work_in(const struct halation_pass* pass, const struct halation_box* box) {
    double work = pass->work / halation_work_of_a_thread;
    for (int axis = 0; axis < halation_axes; ++axis) {
        work *= box->axis[axis].count;
    }
    return work;
}

int halation_threads_for(const struct halation_pass* pass, const struct halation_box* box, int most) {
    const double work = halation_work_in(pass, box);
    return work + 1 < most ? (int)work + 1 : most;
}

/* Gives the tiles this length along an axis, or a little less where that makes them more alike. */
static void halation_cut(struct halation_tiling* tiling, int axis, int most) {
    const struct halation_span span = tiling->box.axis[axis];
    const int group = axis == halation_y ? tiling->pass->row_group : 1;
    tiling->start[axis] = span.first - (axis == halation_y && tiling->pass->aligns_rows ? span.first % group : 0);
    const int length = halation_end(span) - tiling->start[axis];
    if (length <= most && (group & (group - 1)) == 0) {
        /* On a tiny image, the divisions would take as long as the kernel. */
        tiling->length[axis] = (length + group - 1) & -group;
        tiling->count[axis] = 1;
        return;
    }
    const int even = halation_divide_up(length, halation_divide_up(length, halation_min(most, length)));
    tiling->length[axis] = halation_divide_up(even, group) * group;
    tiling->count[axis] = halation_divide_up(length, tiling->length[axis]);
}

/* Halves the tiles until each thread has several, each time along the axis where the margin repeats least work. Short
 * rows cost about as much as a margin of 32 pixels. Returns their number. */
static int halation_lay_out(struct halation_tiling* tiling, int threads) {
    const struct halation_pass* const pass = tiling->pass;
    for (int axis = 0; axis < halation_axes; ++axis) {
        halation_cut(tiling, axis, pass->tile[axis]);
    }
    for (;;) {
        const int tiles = tiling->count[halation_x] * tiling->count[halation_y] * tiling->count[halation_z];
        if (threads == 1 || tiles >= 4 * threads ||
            (tiles >= 2 * threads && tiles >= halation_work_in(pass, &tiling->box))) {
            return tiles;
        }
        int best = -1;
        double most = 0;
        for (int axis = 0; axis < halation_axes; ++axis) {
            const double margins = tiling->length[axis] / (pass->margin[axis] + (axis == halation_x ? 32 : 0.5));
            if (tiling->length[axis] / 2 >= pass->least_tile[axis] && margins > most) {
                best = axis;
                most = margins;
            }
        }
        if (best < 0) {
            return tiles;
        }
        halation_cut(tiling, best, halation_divide_up(tiling->length[best], 2));
    }
}

static int halation_tile_task(void* context, int index, uint8_t* work) {
    const struct halation_tiling* const tiling = (const struct halation_tiling*)work;
    struct halation_box tile;
    for (int axis = 0; axis < halation_axes; ++axis) {
        const int later = index < tiling->count[axis] ? 0 : index / tiling->count[axis];
        const int start = tiling->start[axis] + (index - later * tiling->count[axis]) * tiling->length[axis];
        index = later;
        const int first = halation_max(start, tiling->box.axis[axis].first);
        const int end = halation_min(start + tiling->length[axis], halation_end(tiling->box.axis[axis]));
        tile.axis[axis] = (struct halation_span){first, end - first};
    }
    return halation_run_tile(tiling->job, tiling->pass, tiling->kept, tile, context);
}

struct halation_bands {
    const struct halation_rarities* rarities;
    struct halation_edges whole;
    int rows, are_joined;
};

static int halation_band_task(void* context, int index, uint8_t* work) {
    (void)context;
    const struct halation_bands* const bands = (const struct halation_bands*)work;
    struct halation_edges band = bands->whole;
    band.top += band.stride * index * bands->rows;
    band.height = halation_min(bands->rows, band.height - index * bands->rows);
    if (bands->are_joined) {
        bands->rarities->keep_strong_edges(band);
    } else {
        bands->rarities->join_edges(band, 0, band.height);
    }
    return 0;
}

static int halation_run_hysteresis(const struct halation_job* job, const struct halation_view* view, int pass,
                                   int threads, const struct halation_host* host, void* context) {
    const int height = view->box.axis[halation_y].count;
    struct halation_bands bands = {
        job->rarities,
        {(uint8_t*)view->data, view->stride[halation_y], view->box.axis[halation_x].count, height},
        threads == 1 ? height : halation_max(64, halation_divide_up(height, 4 * threads)),
        0};
    const int count = halation_divide_up(height, bands.rows);
    const int status = host->parallel_for(context, pass, halation_band_task, count, threads, (uint8_t*)&bands);
    /* Only at a seam can a weak edge still touch a strong one. */
    for (int seam = bands.rows; status == 0 && seam < height; seam += bands.rows) {
        job->rarities->join_edges(bands.whole, seam - 1, seam + 1);
    }
    bands.are_joined = 1;
    return status != 0 ? status
                       : host->parallel_for(context, pass, halation_band_task, count, threads, (uint8_t*)&bands);
}

/* For each value. A kept one that is neither an input nor the output has a block. */
struct halation_values {
    struct halation_stored* kept;
    void** blocks;
    struct halation_box* needed;
    /* For the end of a loop: those that are done. */
    int* turns;
};

static void halation_drop(struct halation_values values, int value, void* context) {
    if (values.blocks[value] != NULL) {
        halation_give_back(context, values.blocks[value]);
        values.blocks[value] = values.kept[value].view.data = NULL;
    }
}

/* One value takes over the memory of another. */
static void halation_hand_over(struct halation_values values, int from, int to, void* context) {
    halation_drop(values, to, context);
    values.kept[to] = values.kept[from];
    values.blocks[to] = values.blocks[from];
    values.blocks[from] = values.kept[from].view.data = NULL;
}

const struct halation_kernel_call* halation_last_call(const struct halation_table* table, int pass) {
    return &table->calls[table->passes[pass].calls[table->passes[pass].call_count - 1]];
}

/* Ends a turn of the loop that this pass ends, and returns the pass that comes next. */
static int halation_end_turn(const struct halation_table* table, int pass, struct halation_values values,
                             void* context) {
    const struct halation_kernel_call* const call = halation_last_call(table, pass);
    const int carried = call->operand_count / 2;
    for (int index = 0; index < carried; ++index) {
        halation_hand_over(values, call->operands[carried + index].value, call->operands[index].value, context);
    }
    values.turns[call->value] = (values.turns[call->value] + 1) % call->turns;
    if (values.turns[call->value] == 0) {
        return pass + 1;
    }
    while (halation_last_call(table, pass - 1) >= &table->calls[call->loop_start]) {
        --pass;
    }
    return pass;
}

struct halation_pass halation_fitted(const struct halation_job* job, int pass) {
    struct halation_pass fitted = job->table->passes[pass];
    const int width = job->sizes[halation_last_call(job->table, pass)->value].length[halation_x];
    const int times = halation_max(1, fitted.full_width / (width + fitted.margin[halation_x]));
    fitted.tile[halation_y] *= times;
    fitted.strip_rows *= times;
    return fitted;
}

static int halation_run_pass(const struct halation_job* job, const struct halation_host* host, int pass,
                             struct halation_values values, void* context) {
    const struct halation_kernel_call* const call = halation_last_call(job->table, pass);
    struct halation_stored* const own = &values.kept[call->value];
    const struct halation_pass fitted = halation_fitted(job, pass);
    struct halation_tiling tiling = {job, &fitted, values.kept, values.needed[call->value], {0}, {0}, {0}};
    const int threads = halation_threads_for(&fitted, &tiling.box, 2) == 1
                            ? 1
                            : halation_threads_for(&fitted, &tiling.box, host->threads(context));
    if (call->kernel == NULL) {
        const struct halation_view output = own->view;
        halation_hand_over(values, call->operands[0].value, call->value, context);
        const int status = halation_run_hysteresis(job, &own->view, pass, threads, host, context);
        if (status == 0 && output.data != NULL && output.data != own->view.data) {
            halation_copy_box(&own->view, &output);
        }
        return status;
    }
    if (own->view.data == NULL) {
        own->room = tiling.box;
        values.blocks[call->value] =
            halation_allocate(&job->table->values[call->value], own->room, own->room.axis[halation_y].count,
                              own->room.axis[halation_x].first, &own->view, pass, context);
    }
    return own->view.data == NULL ? halide_error_code_out_of_memory
                                  : host->parallel_for(context, pass, halation_tile_task,
                                                       halation_lay_out(&tiling, threads), threads, (uint8_t*)&tiling);
}

size_t halation_run_bytes(const struct halation_table* table) {
    return (size_t)table->value_count *
           (sizeof(struct halation_stored) + sizeof(void*) + sizeof(struct halation_box) + sizeof(int));
}

int halation_run(struct halation_job job, const struct halation_host* host, const struct halation_view* inputs,
                 const struct halation_view* outputs, void* context) {
    const struct halation_table* const table = job.table;
    job.ahead = inputs;
    const int count = table->value_count;
    struct halation_values values;
    const size_t bytes = halation_run_bytes(table);
    if ((values.kept = halation_take(context, halation_briefly, bytes)) == NULL) {
        return halide_error_code_out_of_memory;
    }
    __builtin_memset(values.kept, 0, bytes);
    values.blocks = (void**)(values.kept + count);
    values.needed = (struct halation_box*)(values.blocks + count);
    values.turns = (int*)(values.needed + count);
    for (int input = 0; input < table->input_count; ++input) {
        values.kept[input] = (struct halation_stored){inputs[input], inputs[input].box};
    }
    for (int output = 0; output < table->output_count; ++output) {
        values.kept[table->outputs[output]] = (struct halation_stored){outputs[output], outputs[output].box};
        values.needed[table->outputs[output]] = outputs[output].box;
    }
    for (int index = table->call_count; table->pass_count > 1 && index-- > 0;) {
        const struct halation_kernel_call* const call = &table->calls[index];
        halation_add_needs(&job, call, &values.needed[call->value], values.needed, NULL);
        if (call->kernel == NULL && call->turns == 0) {
            /* Hysteresis works in place, so the memory of a whole output can serve for its operand too. */
            values.needed[call->value] = values.needed[call->operands[0].value];
            if (halation_contains(&values.kept[call->value].room, &values.needed[call->value])) {
                values.kept[call->operands[0].value] = values.kept[call->value];
            }
        }
    }

    int status = 0;
    for (int pass = 0, next = 0; status == 0 && pass < table->pass_count; pass = next) {
        const int ends_loop = halation_last_call(table, pass)->turns != 0;
        next = ends_loop ? halation_end_turn(table, pass, values, context) : pass + 1;
        status = ends_loop ? 0 : halation_run_pass(&job, host, pass, values, context);
        for (int value = 0; value < count; ++value) {
            if (status != 0 || table->values[value].last_pass < next) {
                halation_drop(values, value, context);
            }
        }
    }
    halation_give_back(context, values.kept);
    return status;
}
