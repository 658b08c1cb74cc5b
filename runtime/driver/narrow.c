/* A kernel's vectors lie along the rows, so on a box of a few columns most of their lanes would be idle. That is an
 * image that is so thin, or the columns along the two edges of any other. Such boxes are cut into pieces of some rows
 * each. These are copied side by side with their borders, and made as one wide image. */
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

/* The columns from a piece of this width to the next. */
static int halation_pitch(const struct halation_kernel_call* call, int columns) {
    return columns == 0 ? 0 : columns + halation_longest_window(call, halation_x) - 1;
}

/* Enough to fill several of the kernel's blocks, as long as a piece is tall beside its margin and worth its copying. */
static int halation_pieces(const struct halation_kernel_call* call, int pitch, int rows) {
    const int least_rows = halation_max(48, 2 * halation_longest_window(call, halation_y));
    return halation_max(1, halation_min(rows / least_rows, 4 * call->least_columns / pitch));
}

int halation_is_narrow(const struct halation_kernel_call* call, const struct halation_box* output) {
    const int pitch = halation_pitch(call, output->axis[halation_x].count);
    return call->may_pack && 2 * pitch <= call->least_columns &&
           halation_pieces(call, pitch, output->axis[halation_y].count) > 1;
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
                                const struct halation_box* pieces, int piece_count, const struct halation_view* packed,
                                void* context) {
    const int count = call->operand_count;
    for (int piece = 0, column = 0; piece < piece_count; ++piece) {
        for (int index = 0; index < count; ++index) {
            const struct halation_operand* const operand = &call->operands[index];
            const struct halation_view to =
                halation_place(&packed[index], column, halation_slid(operand->reach, pieces[piece]));
            halation_copy_with_border(&operands[index]->view, &to, &job->sizes[operand->value], operand,
                                      job->table->values[operand->value].sample_bytes);
        }
        column += halation_pitch(call, pieces[piece].axis[halation_x].count);
    }
    const int status = halation_invoke(job, call, packed, &packed[count], context);
    for (int piece = 0, column = 0; status == 0 && piece < piece_count; ++piece) {
        const struct halation_view from = halation_place(&packed[count], column, pieces[piece]);
        const struct halation_view to = halation_part(output, pieces[piece]);
        halation_copy_box(&from, &to);
        column += halation_pitch(call, pieces[piece].axis[halation_x].count);
    }
    return status;
}

int halation_make_narrow(const struct halation_job* job, const struct halation_kernel_call* call,
                         const struct halation_stored* const* operands, const struct halation_view* output,
                         const struct halation_span* sides, void* context) {
    const struct halation_span rows = output->box.axis[halation_y], planes = output->box.axis[halation_z];
    const int count = call->operand_count;
    const int pitch = halation_pitch(call, sides[0].count) + halation_pitch(call, sides[1].count);
    const int cuts = halation_pieces(call, pitch, rows.count), height = halation_divide_up(rows.count, cuts);
    /* Its rows start far from the top, so that no kernel takes them for an image's edge. */
    const struct halation_box wide = {
        {{0, halation_max(call->least_columns, cuts * pitch - halation_longest_window(call, halation_x) + 1)},
         {halation_longest_window(call, halation_y), halation_divide_up(height, call->least_rows) * call->least_rows},
         {0, 1}}};
    struct halation_view packed[count + 1];
    void* blocks[count + 1];
    int status = 0;
    for (int index = 0; index <= count; ++index) {
        const struct halation_box box = index < count ? halation_slid(call->operands[index].reach, wide) : wide;
        const int value = index < count ? call->operands[index].value : call->value;
        blocks[index] = halation_allocate(&job->table->values[value], box, box.axis[halation_y].count,
                                          box.axis[halation_x].first, &packed[index], halation_briefly, context);
        if (blocks[index] == NULL) {
            status = halide_error_code_out_of_memory;
        } else if (index < count) {
            halation_zero(&packed[index]);
        }
    }
    for (int z = planes.first; status == 0 && z < halation_end(planes); ++z) {
        struct halation_box pieces[2 * cuts];
        int piece_count = 0;
        for (int index = 0; index < 2 * cuts; ++index) {
            /* The last pieces overlap those before them. */
            const int top = rows.first + halation_min(index / 2 * height, rows.count - height);
            pieces[piece_count] = (struct halation_box){{sides[index % 2], {top, height}, {z, 1}}};
            piece_count += sides[index % 2].count > 0;
        }
        status = halation_make_pieces(job, call, operands, output, pieces, piece_count, packed, context);
    }
    for (int index = 0; index <= count; ++index) {
        if (blocks[index] != NULL) {
            halation_give_back(context, blocks[index]);
        }
    }
    return status;
}
