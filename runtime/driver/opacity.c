/* Looks at the alpha under a box in cells of some columns, and makes each run of cells of one opacity by itself. A
 * kernel gives the same result whatever it is told, as long as that is true. */
#include "opacity.h"

enum { halation_least_scanned = 4, halation_cell_pixels = 64, halation_run_pixels = 512, halation_cell_rows = 64 };

typedef uint8_t halation_bytes __attribute__((vector_size(4 * halation_least_scanned)));

/* With a `step` of 1, rows are taken in pairs. A window of three rows or more is opaque only if it holds an opaque
 * pair. */
static int halation_opacity_of(const struct halation_view* pixels, int step) {
    enum { lanes = sizeof(halation_bytes) };
    const ptrdiff_t stride = pixels->stride[halation_y];
    const int rows = pixels->box.axis[halation_y].count, bytes = 4 * pixels->box.axis[halation_x].count;
    halation_bytes any = {0}, any_pair = any, all = ~any;
    for (int y = 0; y < rows; y += 1 + step) {
        const char* const upper = pixels->data + halation_max(0, halation_min(y, rows - 1 - step)) * stride;
        const char* const lower = upper + (rows > step ? step : 0) * stride;
        for (int line = 0; line < 4 * halation_cell_pixels; line += 64) {
            __builtin_prefetch(upper + 6 * halation_cell_pixels + line, 0, 2);
            __builtin_prefetch(lower + 6 * halation_cell_pixels + line, 0, 2);
        }
        for (int next = 0; next < bytes; next += lanes) {
            halation_bytes a, b;
            __builtin_memcpy(&a, upper + halation_min(next, bytes - lanes), lanes);
            __builtin_memcpy(&b, lower + halation_min(next, bytes - lanes), lanes);
            all &= a & b;
            any |= a | b;
            any_pair |= (halation_bytes)((a & b) == 255);
        }
    }
    int is_opaque = 1, is_clear = 1, is_translucent = 1;
    for (int lane = 3; lane < lanes; lane += 4) {
        is_opaque &= all[lane] == 255;
        is_clear &= any[lane] == 0;
        is_translucent &= any_pair[lane] == 0;
    }
    return is_opaque        ? halation_opaque
           : is_clear       ? halation_clear
           : is_translucent ? halation_translucent
                            : halation_mixed;
}

static int halation_opacity_under(const struct halation_job* job, const struct halation_kernel_call* call,
                                  const struct halation_view* image, const struct halation_box* cell) {
    const struct halation_operand* const operand = &call->operands[0];
    struct halation_box wanted, held;
    for (int axis = 0; axis < halation_axes; ++axis) {
        wanted.axis[axis] = halation_wanted(&operand->reach[axis], cell->axis[axis], 0, 0);
        held.axis[axis] = halation_held(wanted.axis[axis], job->sizes[operand->value].length[axis], operand->border);
    }
    const int is_from_afar = operand->border == halation_constant || operand->border == halation_wrap;
    if (held.axis[halation_x].count < halation_least_scanned ||
        !halation_contains(&image->box, is_from_afar ? &wanted : &held)) {
        return halation_mixed;
    }
    const struct halation_view pixels = halation_part(image, held);
    return halation_opacity_of(&pixels, operand->reach[halation_y].size > 2);
}

/* `band` lies in one plane. A run ends before it has pushed its start out of the cache. */
static int halation_make_band(const struct halation_job* job, const struct halation_kernel_call* call,
                              const struct halation_stored* const* operands, const struct halation_view* band,
                              void* context, halation_maker* make) {
    struct halation_job told = *job;
    struct halation_box run = band->box, cell = band->box;
    struct halation_span* const columns = &cell.axis[halation_x];
    const int end = halation_end(*columns);
    int status = 0;
    for (run.axis[halation_x].count = 0; status == 0; columns->first += columns->count) {
        columns->count = end - columns->first < 2 * halation_cell_pixels ? end - columns->first : halation_cell_pixels;
        const int opacity = columns->count > 0 ? halation_opacity_under(job, call, &operands[0]->view, &cell) : -1;
        if (run.axis[halation_x].count > 0 &&
            (opacity != told.opacity || run.axis[halation_x].count >= halation_run_pixels)) {
            const struct halation_view part = halation_part(band, run);
            status = make(&told, call, operands, &part, context);
            run.axis[halation_x] = (struct halation_span){columns->first, 0};
        }
        if (opacity < 0) {
            break;
        }
        told.opacity = opacity;
        run.axis[halation_x].count += columns->count;
    }
    return status;
}

int halation_make_by_opacity(const struct halation_job* job, const struct halation_kernel_call* call,
                             const struct halation_stored* const* operands, const struct halation_view* output,
                             void* context, halation_maker* make) {
    const struct halation_span rows = output->box.axis[halation_y], planes = output->box.axis[halation_z];
    /* A narrow image needs all its rows in one call, to fill the vectors. */
    const int band_rows = output->box.axis[halation_x].count < halation_cell_pixels ? rows.count : halation_cell_rows;
    int status = 0;
    for (int z = planes.first; z < halation_end(planes); ++z) {
        for (int y = rows.first; status == 0 && y < halation_end(rows); y += band_rows) {
            const struct halation_box box = {
                {output->box.axis[halation_x], {y, halation_min(band_rows, halation_end(rows) - y)}, {z, 1}}};
            const struct halation_view band = halation_part(output, box);
            status = halation_make_band(job, call, operands, &band, context, make);
        }
    }
    return status;
}
