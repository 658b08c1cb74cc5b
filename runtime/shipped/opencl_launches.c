#include "opencl_launches.h"

#include <stdlib.h>

#include "driver/arguments.h"
#include "requests.h"

static void* halation_handle_of(uint64_t device) {
    return (void*)(uintptr_t)device;
}

int halation_enqueued(const struct halation_launching* launching, int code) {
    struct halation_session* const session = launching->session;
    return halation_note(session, code) &&
           (!launching->needs_barriers ||
            halation_note(session, session->cl->EnqueueBarrierWithWaitList(launching->queue, 0, NULL, NULL)));
}

static uint64_t halation_buffer_bytes(const struct halide_buffer_t* buffer) {
    uint64_t samples = 1;
    for (int axis = 0; axis < buffer->dimensions; ++axis) {
        samples += (uint64_t)halation_max(0, buffer->dim[axis].extent - 1) * (uint32_t)buffer->dim[axis].stride;
    }
    return samples * (buffer->type.bits / 8U);
}

/* It lasts until the kernel's code has returned. */
static void* halation_borrow_buffer(struct halation_launching* launching, size_t bytes) {
    void** const borrowed = realloc(launching->borrowed, (size_t)(launching->borrowed_count + 1) * sizeof *borrowed);
    if (borrowed == NULL) {
        halation_note(launching->session, halation_cl_out_of_host_memory);
        return NULL;
    }
    launching->borrowed = borrowed;
    return borrowed[launching->borrowed_count++] = halation_take_buffer(launching->session, bytes);
}

HALATION_SHARED_DEFINITION int halation_shared_choose_program(void* context, void* state, const char* source,
                                                              int bytes) {
    (void)state, (void)bytes;
    ((struct halation_launching*)context)->source = source;
    return 0;
}

/* A buffer with memory on the host is a table, which goes to the device when a kernel is launched. */
HALATION_SHARED_DEFINITION int halation_shared_provide(void* context, struct halide_buffer_t* buffer) {
    struct halation_launching* const launching = context;
    const uint64_t bytes = halation_buffer_bytes(buffer);
    const int is_addressable = bytes / (buffer->type.bits / 8U) <= INT32_MAX && bytes <= PTRDIFF_MAX;
    if (halation_note(launching->session, is_addressable ? 0 : halation_cl_out_of_host_memory) && buffer->device == 0 &&
        buffer->host == NULL) {
        buffer->device = (uintptr_t)halation_borrow_buffer(launching, (size_t)bytes);
    }
    return launching->session->failure;
}

/* After its other arguments, each kernel has one of local memory, which may not be empty. */
static void halation_launch_kernel(const struct halation_launching* launching, void* kernel, unsigned arguments,
                                   int local_bytes, const size_t* groups, const size_t* items) {
    struct halation_session* const session = launching->session;
    const size_t all[] = {groups[0] * items[0], groups[1] * items[1], groups[2] * items[2]};
    if (session->failure == 0 && all[0] != 0 && all[1] != 0 && all[2] != 0 &&
        (local_bytes == 0 ||
         halation_note(session, session->cl->SetKernelArg(kernel, arguments, (size_t)local_bytes, NULL)))) {
        halation_enqueued(
            launching, session->cl->EnqueueNDRangeKernel(launching->queue, kernel, 3, NULL, all, items, 0, NULL, NULL));
    }
}

HALATION_SHARED_DEFINITION int halation_shared_launch(void* context, void* state, const char* name, int groups_x,
                                                      int groups_y, int groups_z, int items_x, int items_y, int items_z,
                                                      int local_bytes, const size_t* sizes, void* const* values,
                                                      const int8_t* is_buffer) {
    (void)state;
    const struct halation_launching* const launching = context;
    struct halation_session* const session = launching->session;
    void* const kernel = halation_kernel_of(session, launching->source, name);
    unsigned index = 0;
    for (; session->failure == 0 && sizes[index] != 0; ++index) {
        void* memory = NULL;
        if (is_buffer[index]) {
            const struct halide_buffer_t* const buffer = values[index];
            const int may_change = (uintptr_t)buffer->host - (uintptr_t)launching->job->tuned <
                                   (uintptr_t)launching->tuned_words * sizeof(uint64_t);
            memory = buffer->host == NULL
                         ? halation_handle_of(buffer->device)
                         : halation_table_of(session, buffer->host, (size_t)halation_buffer_bytes(buffer), may_change);
        }
        halation_note(session, is_buffer[index]
                                   ? session->cl->SetKernelArg(kernel, index, sizeof memory, &memory)
                                   : session->cl->SetKernelArg(kernel, index, sizes[index], values[index]));
    }
    const size_t groups[] = {(size_t)halation_max(groups_x, 0), (size_t)halation_max(groups_y, 0),
                             (size_t)halation_max(groups_z, 0)};
    halation_launch_kernel(launching, kernel, index, local_bytes, groups,
                           (const size_t[]){(size_t)items_x, (size_t)items_y, (size_t)items_z});
    return session->failure;
}

/* The kernels of `hysteresis.cl`. An item for every 32 pixels is about one for each weak edge of a photograph. */
static void halation_launch_hysteresis(struct halation_launching* launching, const char* source,
                                       const struct halation_view* classes, const struct halation_view* edges) {
    enum { items = 128, rows_of_an_item = 8, argument_count = 8 };
    struct halation_session* const session = launching->session;
    const int numbers[] = {edges->box.axis[halation_x].count, edges->box.axis[halation_y].count,
                           (int)classes->stride[halation_y], (int)edges->stride[halation_y]};
    const size_t pixels = (size_t)numbers[0] * (size_t)numbers[1], list_groups = pixels / 32 / items + 1;
    void* const weak = halation_borrow_buffer(launching, (pixels + 1) * sizeof(int32_t));
    void* const buffers[] = {weak, halation_borrow_buffer(launching, (pixels + 1) * sizeof(int32_t)),
                             halation_handle_of(classes->device), halation_handle_of(edges->device)};
    const struct {
        const char* name;
        size_t groups[3], items[3];
        unsigned arguments;
    } steps[] = {
        {"empty_list", {1, 1, 1}, {1, 1, 1}, 1},
        {"list_weak_edges",
         {(size_t)halation_divide_up(numbers[0], items), (size_t)halation_divide_up(numbers[1], rows_of_an_item), 1},
         {items, 1, 1},
         argument_count},
        {"unite_weak_edges", {list_groups, 1, 1}, {items, 1, 1}, argument_count},
        {"keep_joined_edges", {list_groups, 1, 1}, {items, 1, 1}, argument_count}};
    for (size_t step = 0; step < sizeof steps / sizeof *steps; ++step) {
        void* const kernel = halation_kernel_of(session, source, steps[step].name);
        for (unsigned index = 0; session->failure == 0 && index < steps[step].arguments; ++index) {
            halation_note(session, index < 4
                                       ? session->cl->SetKernelArg(kernel, index, sizeof(void*), &buffers[index])
                                       : session->cl->SetKernelArg(kernel, index, sizeof(int), &numbers[index - 4]));
        }
        halation_launch_kernel(launching, kernel, steps[step].arguments, 0, steps[step].groups, steps[step].items);
    }
}

/* Rows start on words, which kernels of bytes load faster. */
static void halation_give_memory(const struct halation_launching* launching, int value, struct halation_view* view) {
    const struct halation_value* const own = &launching->job->table->values[value];
    const struct halation_size size = launching->job->sizes[value];
    const int pixel = own->channels * own->sample_bytes;
    const uint64_t stride = ((uint64_t)size.length[halation_x] * (uint64_t)pixel + 15) / 16 * 16;
    const uint64_t bytes = stride * (uint64_t)size.length[halation_y];
    *view = (struct halation_view){NULL, 0, {pixel, (ptrdiff_t)stride, 0}, halation_whole(size)};
    if (halation_note(launching->session, bytes / (uint64_t)own->sample_bytes <= INT32_MAX && bytes <= PTRDIFF_MAX
                                              ? 0
                                              : halation_cl_out_of_host_memory)) {
        view->device = (uintptr_t)halation_take_buffer(launching->session, (size_t)bytes);
    }
}

static void halation_launch_call(struct halation_launching* launching, int index, struct halation_view* views,
                                 const char* hysteresis) {
    const struct halation_table* const table = launching->job->table;
    const struct halation_kernel_call* const call = &table->calls[index];
    struct halation_view operands[call->operand_count + 1];
    for (int each = 0; each < call->operand_count; ++each) {
        operands[each] = views[call->operands[each].value];
    }
    if (views[call->value].device == 0) {
        halation_give_memory(launching, call->value, &views[call->value]);
    }
    if (launching->session->failure == 0 && call->kernel == NULL) {
        halation_launch_hysteresis(launching, hysteresis, operands, &views[call->value]);
    } else if (launching->session->failure == 0) {
        halation_note(launching->session,
                      halation_invoke(launching->job, call, operands, &views[call->value], launching));
    }
    while (launching->borrowed_count > 0) {
        halation_return_buffer(launching->session, launching->borrowed[--launching->borrowed_count]);
    }
    for (int each = 0; each < call->operand_count; ++each) {
        const int value = call->operands[each].value;
        if (value >= table->input_count && table->values[value].last_call == index) {
            halation_return_buffer(launching->session, halation_handle_of(views[value].device));
            views[value].device = 0;
        }
    }
}

void halation_launch_all(struct halation_launching* launching, const struct halation_view* images,
                         const char* hysteresis) {
    const struct halation_table* const table = launching->job->table;
    struct halation_view views[table->value_count];
    /* For the end of a loop: those that are done. */
    int turns[table->call_count];
    __builtin_memset(views, 0, sizeof views);
    __builtin_memset(turns, 0, sizeof turns);
    for (int image = 0; image < halation_image_count(table); ++image) {
        views[halation_value_of(table, image)] = images[image];
    }
    for (int index = 0; launching->session->failure == 0 && index < table->call_count; ++index) {
        const struct halation_kernel_call* const call = &table->calls[index];
        if (call->turns == 0) {
            halation_launch_call(launching, index, views, hysteresis);
            continue;
        }
        for (int each = 0, carried = call->operand_count / 2; each < carried; ++each) {
            const struct halation_view spent = views[call->operands[each].value];
            views[call->operands[each].value] = views[call->operands[carried + each].value];
            views[call->operands[carried + each].value] = spent;
        }
        index = ++turns[index] % call->turns != 0 ? call->loop_start - 1 : index;
    }
    free(launching->borrowed);
}
