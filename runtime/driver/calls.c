/* Calls a kernel, which reads its inputs where they lie and knows no borders. A value that lives in a tile has room
 * around it, so its border is written there. For any other, the strips along the image's edges are made from copies
 * that have the border. So is a box that is below the kernel's least size. */
#include "calls.h"

#include "borders.h"
#include "narrow.h"

struct halation_box halation_wanted_of(const struct halation_job* job, const struct halation_kernel_call* call,
                                       const struct halation_operand* operand, const struct halation_box* output) {
    const int* const from = job->sizes[operand->value].length;
    struct halation_box wanted;
    for (int axis = 0; axis < halation_axes; ++axis) {
        wanted.axis[axis] = halation_wanted(&operand->reach[axis], output->axis[axis], from[axis],
                                            job->sizes[call->value].length[axis]);
        if (operand->is_sampled) {
            wanted.axis[axis] = halation_held(wanted.axis[axis], from[axis], operand->border);
        }
    }
    if (call->repeats_edge_rows) {
        wanted.axis[call->row_axis] = halation_held(wanted.axis[call->row_axis], from[call->row_axis], halation_clamp);
    }
    return wanted;
}

enum { halation_cache_line = 64 };

/* An odd number of cache lines keeps the rows of a column out of one cache set. */
static uint64_t halation_stride_for(const struct halation_value* value, int columns) {
    const uint64_t bytes = (uint64_t)columns * (uint64_t)(value->channels * value->sample_bytes);
    return ((bytes + halation_cache_line - 1) / halation_cache_line | 1) * halation_cache_line;
}

uint64_t halation_block_bytes(const struct halation_value* value, int columns, int64_t rows) {
    return halation_cache_line + halation_stride_for(value, columns) * (uint64_t)rows;
}

void* halation_allocate(const struct halation_value* value, struct halation_box box, int rows, int aligned,
                        struct halation_view* view, int holder, void* context) {
    const int columns = box.axis[halation_x].count;
    const ptrdiff_t pixel = (ptrdiff_t)value->channels * value->sample_bytes;
    const ptrdiff_t lead = (box.axis[halation_x].first - aligned) * pixel & (halation_cache_line - 1);
    const ptrdiff_t stride = (ptrdiff_t)halation_stride_for(value, columns);
    const uint64_t bytes = halation_block_bytes(value, columns, (int64_t)rows * box.axis[halation_z].count);
    char* const block = (char*)halation_take(context, holder, (size_t)bytes);
    *view = (struct halation_view){block != NULL ? block + lead : NULL, 0, {pixel, stride, stride * rows}, box};
    return block;
}

/* One plane of a view, or with `row_axis` z one row of all its planes, as an image. */
static struct halation_view halation_slice(const struct halation_view* view, int row_axis, int at) {
    const int other = halation_y + halation_z - row_axis;
    struct halation_view slice = *view;
    slice.data += (at - view->box.axis[other].first) * view->stride[other];
    slice.stride[halation_y] = view->stride[row_axis];
    slice.box.axis[halation_y] = view->box.axis[row_axis];
    slice.box.axis[halation_z] = (struct halation_span){at, 1};
    return slice;
}

/* What stays the same while a box is cut into parts. */
struct halation_making {
    const struct halation_job* job;
    const struct halation_kernel_call* call;
    const struct halation_stored* const* operands;
    void* context;
    int least[halation_axes];
    /* The output is one long row, which the kernel gets in as many pieces as it needs rows. */
    int folds;
    /* The outputs whose windows are in memory, and the longest window. */
    struct halation_box inner;
    int window[halation_axes];
};

/* A row as `count` rows, `step` pixels apart. They overlap by all that is left over. */
static void halation_fold(struct halation_view* row, int count, int step) {
    row->stride[halation_y] = step * row->stride[halation_x];
    row->box.axis[halation_x].count -= (count - 1) * step;
    row->box.axis[halation_y].count = count;
}

/* Rows that are left over from whole groups are made by one more, which overlaps the last. */
static int halation_invoke_groups(const struct halation_making* making, const struct halation_view* inputs,
                                  struct halation_view output) {
    const struct halation_kernel_call* const call = making->call;
    struct halation_box last = output.box;
    const int left_over = call->takes_whole_groups ? last.axis[halation_y].count % call->least_rows : 0;
    output.box.axis[halation_y].count -= left_over;
    const int status = halation_invoke(making->job, call, inputs, &output, making->context);
    if (status != 0 || left_over == 0) {
        return status;
    }
    last.axis[halation_y] =
        (struct halation_span){halation_end(last.axis[halation_y]) - call->least_rows, call->least_rows};
    output = halation_part(&output, last);
    return halation_invoke(making->job, call, inputs, &output, making->context);
}

static int halation_invoke_slices(const struct halation_making* making, const struct halation_view* inputs,
                                  const struct halation_view* output) {
    const struct halation_kernel_call* const call = making->call;
    const int other = halation_y + halation_z - call->row_axis;
    struct halation_view slices[call->operand_count + 1];
    int status = 0;
    for (int at = output->box.axis[other].first; status == 0 && at < halation_end(output->box.axis[other]); ++at) {
        for (int index = 0; index < call->operand_count; ++index) {
            const struct halation_reach* const reach = &call->operands[index].reach[other];
            slices[index] = halation_slice(&inputs[index], call->row_axis, reach->is_whole ? 0 : at + reach->first);
            slices[index].box.axis[halation_y].count += (reach->size - 1) * call->operands[index].plane_pitch;
        }
        slices[call->operand_count] = halation_slice(output, call->row_axis, at);
        for (int index = 0; making->folds && index <= call->operand_count; ++index) {
            halation_fold(&slices[index], call->least_rows, output->box.axis[halation_x].count / call->least_rows);
        }
        status = halation_invoke_groups(making, slices, slices[call->operand_count]);
    }
    return status;
}

/* The first operand that reads the same value. */
static int halation_first_reader(const struct halation_kernel_call* call, int index) {
    int first = 0;
    while (call->operands[first].value != call->operands[index].value) {
        ++first;
    }
    return first;
}

static int halation_make_part(const struct halation_making* making, const struct halation_view* output) {
    const struct halation_job* const job = making->job;
    const struct halation_kernel_call* const call = making->call;
    const int count = call->operand_count;
    /* The last of each is the output's. */
    struct halation_view views[count + 1];
    void* copies[count + 1];
    struct halation_box made = output->box;
    for (int axis = 0; axis < halation_axes; ++axis) {
        made.axis[axis].count = halation_max(made.axis[axis].count, making->least[axis]);
    }
    const int is_enlarged = !halation_contains(&output->box, &made);
    views[count] = *output;
    copies[count] =
        !is_enlarged ? NULL
                     : halation_allocate(&job->table->values[call->value], made, made.axis[halation_y].count,
                                         made.axis[halation_x].first, &views[count], halation_briefly, making->context);
    int has_memory = views[count].data != NULL;

    for (int index = 0; index < count; ++index) {
        const struct halation_operand* const operand = &call->operands[index];
        const struct halation_value* const value = &job->table->values[operand->value];
        const struct halation_stored* const stored = making->operands[index];
        const struct halation_box wanted = halation_wanted_of(job, call, operand, &made);
        const int first = halation_first_reader(call, index);
        views[index] = stored->view;
        copies[index] = NULL;
        if (operand->plane_pitch == 0 && halation_contains(&stored->view.box, &wanted)) {
            continue;
        }
        if (first < index && call->operands[first].border == operand->border &&
            call->operands[first].blank == operand->blank && halation_contains(&views[first].box, &wanted)) {
            views[index] = views[first];
            continue;
        }
        if (first == index && operand->plane_pitch == 0 && halation_contains(&stored->room, &wanted)) {
            views[index] = halation_part(&stored->view, wanted);
        } else {
            copies[index] =
                halation_allocate(value, wanted, halation_max(operand->plane_pitch, wanted.axis[halation_y].count),
                                  wanted.axis[halation_x].first, &views[index], halation_briefly, making->context);
        }
        has_memory = has_memory && views[index].data != NULL;
        if (has_memory) {
            struct halation_view filled = views[index];
            if (copies[index] != NULL && made.axis[halation_x].count > output->box.axis[halation_x].count &&
                halation_slides(&operand->reach[halation_x])) {
                /* Zeros cost far less than their stand-ins would. Any integers will do, but odd floats are slow. */
                if (value->sample_bytes >= 4) {
                    halation_zero(&filled);
                }
                filled.box.axis[halation_x].count -= made.axis[halation_x].count - output->box.axis[halation_x].count;
            }
            halation_copy_with_border(&stored->view, &filled, &job->sizes[operand->value], operand,
                                      value->sample_bytes);
        }
    }

    const int status =
        has_memory ? halation_invoke_slices(making, views, &views[count]) : halide_error_code_out_of_memory;
    if (status == 0 && is_enlarged) {
        halation_copy_box(&views[count], output);
    }
    for (int index = 0; index <= count; ++index) {
        if (copies[index] != NULL) {
            halation_give_back(making->context, copies[index]);
        }
    }
    return status;
}

/* The middle of `span` that needs no copy, with ends that the kernel can make. It is all of `span` where cutting does
 * not pay, since each further part pays for its window's margin again. */
static struct halation_span halation_middle(const struct halation_making* making, int axis, struct halation_span span) {
    const struct halation_span inner = making->inner.axis[axis];
    const int least = making->least[axis];
    const int first = inner.first > span.first ? halation_max(inner.first, span.first + least) : span.first;
    const int end = halation_end(inner) < halation_end(span)
                        ? halation_min(halation_end(inner), halation_end(span) - least)
                        : halation_end(span);
    const int pays = end - first >= halation_max(least, (axis == halation_x ? 8 : 2) * making->window[axis]);
    return pays ? (struct halation_span){first, end - first} : span;
}

/* Moves the start of a long middle back into the end before it, by up to a cache line, to where the output starts one.
 * Stores that straddle two lines take twice as long. */
static struct halation_span halation_aligned(const struct halation_making* making, const struct halation_view* output,
                                             struct halation_span middle) {
    enum { line = halation_cache_line };
    const int left = output->box.axis[halation_x].first;
    const int least = halation_max(halation_max(left, making->inner.axis[halation_x].first), middle.first - line);
    for (int x = middle.first; output->stride[halation_y] % line == 0 && middle.count >= 8 * line && x >= least; --x) {
        if ((uintptr_t)(output->data + (x - left) * output->stride[halation_x]) % line == 0) {
            return (struct halation_span){x, halation_end(middle) - x};
        }
    }
    return middle;
}

/* Cuts the ends off along this axis and those after it. */
static int halation_make_in_parts(const struct halation_making* making, const struct halation_view* output, int axis) {
    if (axis == halation_axes) {
        return halation_make_part(making, output);
    }
    const struct halation_span span = output->box.axis[axis], middle = halation_middle(making, axis, span);
    const struct halation_span parts[] = {axis == halation_x ? halation_aligned(making, output, middle) : middle,
                                          {span.first, middle.first - span.first},
                                          {halation_end(middle), halation_end(span) - halation_end(middle)}};
    int status = 0;
    for (int index = 0; index < 3 && status == 0; ++index) {
        struct halation_box box = output->box;
        box.axis[axis] = parts[index];
        const struct halation_span inner = making->inner.axis[axis];
        const int is_copied = parts[index].first < inner.first || halation_end(parts[index]) > halation_end(inner);
        if (parts[index].count > 0) {
            const struct halation_view part = halation_part(output, box);
            status = halation_make_in_parts(making, &part, is_copied ? halation_axes : axis + 1);
        }
    }
    return status;
}

/* On rows of a few blocks, ends as wide as a block would be much of the work. So the middle takes all that it can, and
 * the few columns beside it are packed. A long row gains more from wide ends, which let its middle start a cache line.
 */
static int halation_make_rows(const struct halation_making* making, const struct halation_view* output) {
    const struct halation_span span = output->box.axis[halation_x], middle = making->inner.axis[halation_x];
    const struct halation_span sides[] = {{span.first, middle.first - span.first},
                                          {halation_end(middle), halation_end(span) - halation_end(middle)}};
    const int least = making->least[halation_x], left_over = span.count - middle.count;
    if (!making->call->may_pack || making->folds || left_over == 0 || left_over > least ||
        middle.count < halation_max(least, 4 * left_over) || span.count > 24 * least) {
        return halation_make_in_parts(making, output, halation_x);
    }
    struct halation_box box = output->box;
    box.axis[halation_x] = middle;
    const struct halation_view part = halation_part(output, box);
    const int status = halation_make_in_parts(making, &part, halation_y);
    return status != 0
               ? status
               : halation_make_narrow(making->job, making->call, making->operands, output, sides, making->context);
}

/* A product that stops short of an overflow. */
static int halation_scaled(int count, int factor) {
    return halation_min(count, (1 << 30) / factor) * factor;
}

int halation_make(const struct halation_job* job, const struct halation_kernel_call* call,
                  const struct halation_stored* const* operands, const struct halation_view* output, void* context) {
    if (halation_is_narrow(call, &output->box)) {
        const struct halation_span all[] = {output->box.axis[halation_x], {0, 0}};
        return halation_make_narrow(job, call, operands, output, all, context);
    }
    struct halation_making making = {job, call,        operands, context, {call->least_columns, 1, 1},
                                     0,   output->box, {1, 1, 1}};
    const struct halation_span rows = output->box.axis[halation_y];
    making.folds = call->may_fold && job->sizes[call->value].length[halation_y] == 1 &&
                   output->box.axis[halation_x].count >= call->least_rows * call->least_columns;
    making.least[making.folds ? halation_x : call->row_axis] *= call->least_rows;
    /* Across planes, rows have nothing in common, and the copy of a few with their border stays in the cache. */
    int most_rows = call->row_axis == halation_z ? 8 : rows.count;
    if (output->box.axis[halation_x].count < call->least_columns && call->may_pack) {
        /* All of it will be copied, so no cut can pay. */
        return halation_make_part(&making, output);
    }
    for (int index = 0; index < call->operand_count; ++index) {
        const struct halation_operand* const operand = &call->operands[index];
        for (int axis = 0; axis < halation_axes && operand->plane_pitch == 0; ++axis) {
            const struct halation_reach* const reach = &operand->reach[axis];
            const struct halation_span room = operands[index]->room.axis[axis];
            struct halation_span* const inner = &making.inner.axis[axis];
            if (halation_slides(reach) && !(call->repeats_edge_rows && axis == call->row_axis)) {
                const int end = halation_min(halation_end(*inner), halation_end(room) - reach->first - reach->size + 1);
                inner->first = halation_max(inner->first, room.first - reach->first);
                inner->count = end - inner->first;
                making.window[axis] = halation_max(making.window[axis], reach->size);
            } else if (reach->is_stepped && reach->stride > 0 && !operand->is_sampled) {
                const int spare = halation_end(room) - reach->first - reach->size;
                const int end = halation_min(halation_end(*inner),
                                             spare < 0 ? 0 : halation_scaled(spare / reach->stride + 1, reach->group));
                const int skipped = halation_divide_up(halation_max(0, room.first - reach->first), reach->stride);
                inner->first = halation_max(inner->first, halation_scaled(skipped, reach->group));
                inner->count = end - inner->first;
            }
        }
        if (operand->plane_pitch != 0) {
            most_rows = halation_min(most_rows, operand->plane_pitch - operand->reach[halation_y].size + 1);
        }
    }

    int status = 0;
    for (int y = rows.first; status == 0 && y < halation_end(rows); y += most_rows) {
        struct halation_box box = output->box;
        box.axis[halation_y] = (struct halation_span){y, halation_min(most_rows, halation_end(rows) - y)};
        const struct halation_view part = halation_part(output, box);
        status = halation_make_rows(&making, &part);
    }
    return status;
}
