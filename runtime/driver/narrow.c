/* A kernel's vectors lie along the rows, so on an image of a few columns most of their lanes would be idle. Such a box
 * is cut into pieces of some rows each. They are copied side by side with their borders, and made as one wide image. */
#include "narrow.h"

#include "borders.h"

/* The most pixels that one of the call's windows has along an axis. */
static int halation_longest_window(const struct halation_kernel_call* call, int axis) {
    int longest = 1;
    for (int index = 0; index < call->operand_count; ++index) {
        longest = halation_max(longest, call->operands[index].reach[axis].size);
    }
    return longest;
}

/* The columns from one piece to the next. */
static int halation_pitch(const struct halation_kernel_call* call, const struct halation_box* output) {
    return output->axis[halation_x].count + halation_longest_window(call, halation_x) - 1;
}

/* Enough to fill several of the kernel's blocks, as long as a piece is tall beside its margin. */
static int halation_pieces(const struct halation_kernel_call* call, const struct halation_box* output) {
    const int least_rows = halation_max(call->least_rows, 2 * halation_longest_window(call, halation_y));
    return halation_min(output->axis[halation_y].count / least_rows,
                        4 * call->least_columns / halation_pitch(call, output));
}

int halation_is_narrow(const struct halation_kernel_call* call, const struct halation_box* output) {
    return call->may_pack && 2 * halation_pitch(call, output) <= call->least_columns &&
           halation_pieces(call, output) > 1;
}

/* What a box reads through windows that slide. */
static struct halation_box halation_slid(const struct halation_reach* reach, struct halation_box box) {
    for (int axis = 0; axis < halation_axes; ++axis) {
        box.axis[axis] = halation_wanted(&reach[axis], box.axis[axis], 0, 0);
    }
    return box;
}

/* The memory from this column of `packed` on, seen as `box`. */
static struct halation_view halation_place(const struct halation_view* packed, int column, struct halation_box box) {
    struct halation_view place = *packed;
    place.data += column * packed->stride[halation_x];
    place.box = box;
    return place;
}

/* `packed` has a view for each operand, and then the output's. */
static int halation_make_pieces(const struct halation_job* job, const struct halation_kernel_call* call,
                                const struct halation_stored* const* operands, const struct halation_view* output,
                                const struct halation_view* packed, void* context) {
    const int count = call->operand_count, pitch = halation_pitch(call, &output->box);
    const int pieces = halation_pieces(call, &output->box), rows = packed[count].box.axis[halation_y].count;
    struct halation_box boxes[pieces];
    for (int piece = 0; piece < pieces; ++piece) {
        /* The last pieces overlap those before them. */
        boxes[piece] = output->box;
        boxes[piece].axis[halation_y].first += halation_min(piece * rows, output->box.axis[halation_y].count - rows);
        boxes[piece].axis[halation_y].count = rows;
        for (int index = 0; index < count; ++index) {
            const struct halation_operand* const operand = &call->operands[index];
            const struct halation_view to =
                halation_place(&packed[index], piece * pitch, halation_slid(operand->reach, boxes[piece]));
            halation_copy_with_border(&operands[index]->view, &to, &job->sizes[operand->value], operand,
                                      job->table->values[operand->value].sample_bytes);
        }
    }
    const int status = halation_invoke(job, call, packed, &packed[count], context);
    for (int piece = 0; status == 0 && piece < pieces; ++piece) {
        const struct halation_operand plain = {.border = halation_clamp};
        const struct halation_view from = halation_place(&packed[count], piece * pitch, boxes[piece]);
        const struct halation_view to = halation_part(output, boxes[piece]);
        halation_copy_with_border(&from, &to, &job->sizes[call->value], &plain, 1);
    }
    return status;
}

int halation_make_narrow(const struct halation_job* job, const struct halation_kernel_call* call,
                         const struct halation_stored* const* operands, const struct halation_view* output,
                         void* context) {
    const int count = call->operand_count, pieces = halation_pieces(call, &output->box);
    /* Its rows start far from the top, so that no kernel takes them for an image's edge. */
    const struct halation_box wide = {
        {{0, halation_max(call->least_columns, pieces * halation_pitch(call, &output->box))},
         {halation_longest_window(call, halation_y), halation_divide_up(output->box.axis[halation_y].count, pieces)},
         {0, 1}}};
    struct halation_view packed[count + 1];
    void* blocks[count + 1];
    int status = 0;
    for (int index = 0; index <= count; ++index) {
        const struct halation_box box = index < count ? halation_slid(call->operands[index].reach, wide) : wide;
        const int value = index < count ? call->operands[index].value : call->value, rows = box.axis[halation_y].count;
        blocks[index] = halation_allocate(&job->table->values[value], box, rows, box.axis[halation_x].first,
                                          &packed[index], context);
        if (blocks[index] == NULL) {
            status = halide_error_code_out_of_memory;
        } else if (index < count) {
            halation_zero(&packed[index]);
        }
    }
    struct halation_box plane = output->box;
    plane.axis[halation_z].count = 1;
    for (int z = 0; status == 0 && z < output->box.axis[halation_z].count; ++z, ++plane.axis[halation_z].first) {
        const struct halation_view part = halation_part(output, plane);
        status = halation_make_pieces(job, call, operands, &part, packed, context);
    }
    for (int index = 0; index <= count; ++index) {
        if (blocks[index] != NULL) {
            halide_free(context, blocks[index]);
        }
    }
    return status;
}
