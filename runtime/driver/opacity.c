/* Looks at the alpha under a box in cells of some columns, and makes each run of cells of one opacity by itself. A kernel
 * gives the same result whatever it is told, as long as that is true. */
#include "opacity.h"

#include <string.h>

enum { halation_cell_pixels = 64, halation_run_pixels = 512, halation_cell_rows = 64 };

/* The least and the greatest alpha. */
struct halation_alphas {
    uint8_t least, most;
};

/* Each byte of a cell's row has a least and a greatest of its own, so that the compiler takes whole vectors. */
static struct halation_alphas halation_alphas_in(const struct halation_view* image, struct halation_span columns,
                                                 struct halation_span rows, int plane) {
    enum { lanes = 16 };
    const struct halation_box box = {{columns, rows, {plane, 1}}};
    const struct halation_view part = halation_part(image, box);
    uint8_t least[lanes], most[lanes] = {0};
    memset(least, 255, lanes);
    for (int y = 0; y < rows.count; ++y) {
        const uint8_t* const row = (const uint8_t*)part.data + y * part.stride[halation_y];
        for (int line = 0; line < 4 * halation_cell_pixels; line += 64) {
            __builtin_prefetch(row + 6 * halation_cell_pixels + line, 0, 2);
        }
        for (int at = 0; at < 4 * columns.count; at += lanes) {
            const uint8_t* const bytes = row + halation_min(at, 4 * columns.count - lanes);
            for (int lane = 0; lane < lanes; ++lane) {
                least[lane] = bytes[lane] < least[lane] ? bytes[lane] : least[lane];
                most[lane] = bytes[lane] > most[lane] ? bytes[lane] : most[lane];
            }
        }
    }
    struct halation_alphas alphas = {255, 0};
    for (int lane = 3; lane < lanes; lane += 4) {
        alphas.least = least[lane] < alphas.least ? least[lane] : alphas.least;
        alphas.most = most[lane] > alphas.most ? most[lane] : alphas.most;
    }
    return alphas;
}

static int halation_opacity_under(const struct halation_job* job, const struct halation_kernel_call* call,
                                  const struct halation_view* image, const struct halation_box* cell) {
    const struct halation_operand* const operand = &call->operands[0];
    const struct halation_box wanted = halation_wanted_of(job, call, operand, cell);
    struct halation_box held = wanted;
    for (int axis = 0; axis < halation_axes; ++axis) {
        held.axis[axis] = halation_held(wanted.axis[axis], job->sizes[operand->value].length[axis], operand->border);
    }
    const int is_from_afar = operand->border == halation_constant || operand->border == halation_wrap;
    if (held.axis[halation_x].count < 4 || !halation_contains(&image->box, is_from_afar ? &wanted : &held)) {
        return halation_mixed;
    }
    const struct halation_alphas alphas =
        halation_alphas_in(image, held.axis[halation_x], held.axis[halation_y], held.axis[halation_z].first);
    return alphas.least == 255 ? halation_opaque
           : alphas.most == 0  ? halation_clear
           : alphas.most < 255 ? halation_translucent
                               : halation_mixed;
}

/* `band` lies in one plane. A run ends before it has pushed its start out of the cache. */
static int halation_make_band(const struct halation_job* job, const struct halation_kernel_call* call,
                              const struct halation_stored* const* operands, const struct halation_view* band,
                              void* context) {
    struct halation_job told = *job;
    struct halation_box run = band->box, cell = band->box;
    struct halation_span* const columns = &cell.axis[halation_x];
    const int end = halation_end(*columns);
    int status = 0;
    for (run.axis[halation_x].count = 0; status == 0; columns->first += columns->count) {
        columns->count = end - columns->first < 2 * halation_cell_pixels ? end - columns->first : halation_cell_pixels;
        const int opacity = columns->count > 0 ? halation_opacity_under(job, call, &operands[0]->view, &cell) : -1;
        if (run.axis[halation_x].count > 0 && (opacity != told.opacity || run.axis[halation_x].count >= halation_run_pixels)) {
            const struct halation_view part = halation_part(band, run);
            status = halation_make(&told, call, operands, &part, context);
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
                             void* context) {
    const struct halation_span rows = output->box.axis[halation_y], planes = output->box.axis[halation_z];
    /* A narrow image needs all its rows in one call, to fill the vectors. */
    const int band_rows = output->box.axis[halation_x].count < halation_cell_pixels ? rows.count : halation_cell_rows;
    int status = 0;
    for (int z = planes.first; z < halation_end(planes); ++z) {
        for (int y = rows.first; status == 0 && y < halation_end(rows); y += band_rows) {
            const struct halation_box box = {
                {output->box.axis[halation_x], {y, halation_min(band_rows, halation_end(rows) - y)}, {z, 1}}};
            const struct halation_view band = halation_part(output, box);
            status = halation_make_band(job, call, operands, &band, context);
        }
    }
    return status;
}
