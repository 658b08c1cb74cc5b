/* A tile is made in strips of a few rows. All the calls of a strip run back to back, so that what they hand on stays in
 * the nearest caches. The rows that the next strip's windows read again roll up to the top of their buffer, so none is
 * computed twice. */
#include "tiles.h"

/* A value that lives in a tile. */
struct halation_rows {
    struct halation_stored stored;
    void* block;
    /* All that the block has room for. It starts where `stored.room` does. */
    struct halation_view whole;
    /* The rows of this strip that have rolled over from the last, and need not be made. */
    int rolled;
};

struct halation_tile {
    const struct halation_job* job;
    const struct halation_pass* pass;
    const struct halation_stored* kept;
    void* context;
    /* For each value. */
    struct halation_rows* values;
    struct halation_box *needed, *rooms;
};

void halation_add_needs(const struct halation_job* job, const struct halation_kernel_call* call,
                        const struct halation_box* output, struct halation_box* needed, struct halation_box* rooms) {
    for (int index = 0; index < call->operand_count; ++index) {
        const struct halation_operand* const operand = &call->operands[index];
        const struct halation_box wanted = halation_wanted_of(job, call, operand, output);
        for (int axis = 0; axis < halation_axes; ++axis) {
            const struct halation_span held =
                halation_held(wanted.axis[axis], job->sizes[operand->value].length[axis], operand->border);
            needed[operand->value].axis[axis] = halation_hull(needed[operand->value].axis[axis], held);
            if (rooms != NULL) {
                /* Deep within a wide border, the pixels that stand in for it are far away. */
                const struct halation_span both = halation_hull(held, wanted.axis[axis]);
                const int is_near = both.count <= held.count + wanted.axis[axis].count;
                rooms[operand->value].axis[axis] =
                    halation_hull(rooms[operand->value].axis[axis], is_near ? both : held);
            }
        }
    }
}

static int halation_is_same(struct halation_span a, struct halation_span b) {
    return a.first == b.first && a.count == b.count;
}

/* How many of the first rows of `needed` are there from the last strip. */
static int halation_rows_at_hand(const struct halation_rows* rows, const struct halation_box* needed) {
    const struct halation_box* const held = &rows->stored.view.box;
    struct halation_box start = *needed;
    start.axis[halation_y].count = 1;
    return rows->block == NULL || !halation_contains(held, &start)
               ? 0
               : halation_min(halation_end(held->axis[halation_y]) - needed->axis[halation_y].first,
                              needed->axis[halation_y].count);
}

static void halation_release(const struct halation_tile* tile, struct halation_rows* rows) {
    if (rows->block != NULL) {
        halation_give_back(tile->context, rows->block);
        rows->block = NULL;
    }
}

/* Lays a value's buffer out for this strip, with the rows that have rolled over in their new place. */
static int halation_roll(const struct halation_tile* tile, int value, int holder) {
    struct halation_rows* const rows = &tile->values[value];
    struct halation_rows before = *rows;
    const struct halation_box room = tile->rooms[value], needed = tile->needed[value];
    const struct halation_box* const whole = &rows->whole.box;
    if (rows->block != NULL && halation_is_same(whole->axis[halation_x], room.axis[halation_x]) &&
        halation_is_same(whole->axis[halation_z], room.axis[halation_z]) &&
        whole->axis[halation_y].first <= room.axis[halation_y].first &&
        whole->axis[halation_y].count >= room.axis[halation_y].count) {
        rows->whole.box.axis[halation_y].first = room.axis[halation_y].first;
        before.block = NULL;
    } else {
        rows->block = halation_allocate(&tile->job->table->values[value], room, room.axis[halation_y].count,
                                        needed.axis[halation_x].first, &rows->whole, holder, tile->context);
    }
    if (rows->block != NULL) {
        const struct halation_view to = halation_part(&rows->whole, needed);
        const struct halation_view from = rows->rolled > 0 ? halation_part(&before.stored.view, needed) : to;
        for (int z = 0; z < needed.axis[halation_z].count; ++z) {
            for (int y = 0; y < rows->rolled; ++y) {
                __builtin_memmove(to.data + z * to.stride[halation_z] + y * to.stride[halation_y],
                                  from.data + z * from.stride[halation_z] + y * from.stride[halation_y],
                                  (size_t)(needed.axis[halation_x].count * to.stride[halation_x]));
            }
        }
        rows->stored = (struct halation_stored){to, room};
    }
    halation_release(tile, &before);
    return rows->block != NULL ? 0 : halide_error_code_out_of_memory;
}

/* What is left to make of a value for this strip. */
static struct halation_box halation_new_rows(const struct halation_tile* tile, int value) {
    struct halation_box box = tile->needed[value];
    box.axis[halation_y].first += tile->values[value].rolled;
    box.axis[halation_y].count -= tile->values[value].rolled;
    return box;
}

static int halation_run_call(const struct halation_tile* tile, int index, const struct halation_view* output) {
    const struct halation_table* const table = tile->job->table;
    const struct halation_kernel_call* const call = &table->calls[index];
    const struct halation_stored* operands[call->operand_count + 1];
    for (int each = 0; each < call->operand_count; ++each) {
        const int value = call->operands[each].value;
        operands[each] = table->values[value].is_kept ? &tile->kept[value] : &tile->values[value].stored;
    }
    return call->asks_opacity
               ? tile->job->rarities->make_by_opacity(tile->job, call, operands, output, tile->context, halation_make)
               : halation_make(tile->job, call, operands, output, tile->context);
}

static void halation_release_operands(const struct halation_tile* tile, int index) {
    const struct halation_kernel_call* const call = &tile->job->table->calls[index];
    for (int each = 0; each < call->operand_count; ++each) {
        const struct halation_value* const value = &tile->job->table->values[call->operands[each].value];
        if (!value->is_kept && !value->rolls && value->last_call == index) {
            halation_release(tile, &tile->values[call->operands[each].value]);
        }
    }
}

static int halation_run_strip(const struct halation_tile* tile, const struct halation_box* strip) {
    const struct halation_table* const table = tile->job->table;
    const int* const calls = tile->pass->calls;
    const int last = tile->pass->call_count - 1;
    if (last > 0) {
        __builtin_memset(tile->needed, 0, 2 * (size_t)table->value_count * sizeof *tile->needed);
        halation_add_needs(tile->job, &table->calls[calls[last]], strip, tile->needed, tile->rooms);
    }
    for (int index = last; index-- > 0;) {
        const int value = table->calls[calls[index]].value;
        tile->values[value].rolled = halation_rows_at_hand(&tile->values[value], &tile->needed[value]);
        const struct halation_box box = halation_new_rows(tile, value);
        if (box.axis[halation_y].count > 0) {
            halation_add_needs(tile->job, &table->calls[calls[index]], &box, tile->needed, tile->rooms);
        }
    }
    int status = 0;
    for (int index = 0; status == 0 && index < last; ++index) {
        const int value = table->calls[calls[index]].value;
        const struct halation_box box = halation_new_rows(tile, value);
        status = tile->needed[value].axis[halation_y].count > 0 ? halation_roll(tile, value, index) : 0;
        if (status == 0 && box.axis[halation_y].count > 0) {
            const struct halation_view output = halation_part(&tile->values[value].stored.view, box);
            status = halation_run_call(tile, calls[index], &output);
        }
        halation_release_operands(tile, calls[index]);
    }
    const struct halation_view output = halation_part(&tile->kept[table->calls[calls[last]].value].view, *strip);
    status = status != 0 ? status : halation_run_call(tile, calls[last], &output);
    halation_release_operands(tile, calls[last]);
    return status;
}

size_t halation_tile_bytes(const struct halation_table* table) {
    return (size_t)table->value_count * (sizeof(struct halation_rows) + 2 * sizeof(struct halation_box));
}

int halation_run_tile(const struct halation_job* job, const struct halation_pass* pass,
                      const struct halation_stored* kept, struct halation_box tile, void* context) {
    struct halation_tile state = {job, pass, kept, context, NULL, NULL, NULL};
    if (pass->call_count > 1) {
        const size_t count = (size_t)job->table->value_count;
        state.values = halation_take(context, halation_briefly, halation_tile_bytes(job->table));
        if (state.values == NULL) {
            return halide_error_code_out_of_memory;
        }
        __builtin_memset(state.values, 0, count * sizeof *state.values);
        state.needed = (struct halation_box*)(state.values + count);
        state.rooms = state.needed + count;
    }
    int status = 0;
    struct halation_span* const strip = &tile.axis[halation_y];
    for (const int end = halation_end(*strip); status == 0 && strip->first < end; strip->first += strip->count) {
        /* A short last strip joins the one before it. */
        strip->count = 2 * (end - strip->first) < 3 * pass->strip_rows ? end - strip->first : pass->strip_rows;
        status = halation_run_strip(&state, &tile);
    }
    for (int index = 0; index + 1 < pass->call_count; ++index) {
        halation_release(&state, &state.values[job->table->calls[pass->calls[index]].value]);
    }
    if (state.values != NULL) {
        halation_give_back(context, state.values);
    }
    return status;
}
