#include "arguments.h"

struct halation_slot {
    union {
        uint64_t bits;
        void* pointer;
        int integer;
        float single;
        double wide;
    } number;
    struct halide_buffer_t buffer;
    struct halide_dimension_t axes[3];
};

static void* halation_buffer(struct halation_slot* slot, const struct halation_job* job, struct halide_type_t type,
                             const void* data, uint64_t device, int axes) {
    slot->buffer = (struct halide_buffer_t){.device = device,
                                            .device_interface = device != 0 ? job->device : NULL,
                                            .host = (uint8_t*)data,
                                            .type = type,
                                            .dimensions = axes,
                                            .dim = slot->axes};
    return &slot->buffer;
}

/* An input's rows count from the top of the image. The columns of a sliding window count from the output's first. */
static void* halation_image_buffer(struct halation_slot* slot, const struct halation_job* job,
                                   const struct halation_argument* argument, const struct halation_view* view, int left,
                                   int top, int results) {
    const int samples = view->box.axis[halation_x].count * argument->count;
    const int stride = (int)(view->stride[halation_y] >> __builtin_ctz(argument->type.bits / 8U));
    const struct halide_dimension_t rows = {top, view->box.axis[halation_y].count, stride, 0};
    slot->axes[0] = (struct halide_dimension_t){left * argument->count, samples, 1, 0};
    slot->axes[1] = slot->axes[2] = rows;
    if (results != 0) {
        slot->axes[0] = (struct halide_dimension_t){0, samples / results, results, 0};
        slot->axes[1] = (struct halide_dimension_t){0, results, 1, 0};
    }
    return halation_buffer(slot, job, argument->type, view->data, view->device, results != 0 ? 3 : 2);
}

int halation_invoke(const struct halation_job* job, const struct halation_kernel_call* call,
                    const struct halation_view* inputs, const struct halation_view* output, void* context) {
    struct halation_slot slots[call->argument_count];
    void* pointers[call->argument_count];
    for (int index = 0; index < call->argument_count; ++index) {
        const struct halation_argument* const argument = &call->arguments[index];
        struct halation_slot* const slot = &slots[index];
        pointers[index] = &slot->number;
        switch (argument->role) {
            case halation_context:
                slot->number.pointer = context;
                break;
            case halation_rooms:
                slot->number.pointer = *(struct halation_room**)context + argument->index;
                break;
            case halation_tuned_number:
                slot->number.bits = job->tuned != NULL ? job->tuned[argument->index] : 0;
                break;
            case halation_number:
                slot->number.bits = argument->number;
                break;
            case halation_first:
                slot->number.integer = output->box.axis[argument->index].first;
                break;
            case halation_extent:
                slot->number.integer = output->box.axis[argument->index].count;
                break;
            case halation_length:
                slot->number.integer = job->sizes[argument->index].length[argument->count];
                break;
            case halation_param:
                if (job->params == NULL) {
                    slot->number.bits = 0;
                } else if (argument->type.bits == 64) {
                    slot->number.wide = job->params[argument->index];
                } else {
                    slot->number.single = job->params[argument->index];
                }
                break;
            case halation_ahead: {
                const struct halation_view* const ahead = job->ahead;
                const int row =
                    halation_end(output->box.axis[halation_y]) + argument->index - ahead->box.axis[halation_y].first;
                slot->number.bits =
                    (uintptr_t)ahead->data + (uint64_t)(row * ahead->stride[halation_y] +
                                                        output->box.axis[halation_x].first * ahead->stride[halation_x]);
                break;
            }
            case halation_ahead_stride:
                slot->number.bits = (uint64_t)job->ahead->stride[halation_y];
                break;
            case halation_opacity:
                slot->number.integer = job->opacity;
                break;
            case halation_numbers:
            case halation_tuned_numbers:
                slot->axes[0] = (struct halide_dimension_t){0, argument->count, 1, 0};
                pointers[index] = halation_buffer(slot, job, argument->type,
                                                  argument->role == halation_numbers || job->tuned == NULL
                                                      ? argument->numbers
                                                      : job->tuned + argument->index,
                                                  argument->number, 1);
                break;
            case halation_input: {
                const struct halation_box* const box = &inputs[argument->index].box;
                const int slides = halation_slides(&call->operands[argument->index].reach[halation_x]);
                pointers[index] = halation_image_buffer(
                    slot, job, argument, &inputs[argument->index],
                    box->axis[halation_x].first - (slides ? output->box.axis[halation_x].first : 0),
                    box->axis[halation_y].first, 0);
                break;
            }
            default:
                pointers[index] = halation_image_buffer(slot, job, argument, output, 0, 0, call->results);
        }
    }
    return call->kernel(pointers);
}
