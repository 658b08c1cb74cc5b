/* Runs a compiled filter on OpenCL, with images in the host's memory or in the caller's buffers. */
#include <stdlib.h>

#include "opencl_launches.h"
#include "requests.h"

#ifndef _WIN32
#include <unistd.h>

/* A forked child may not touch its parent's driver. */
static pid_t halation_opencl_process;

static void halation_release_at_exit(void) {
    if (getpid() == halation_opencl_process) {
        halation_shared_release_opencl();
    }
}
#endif

/* What `atexit` gets runs when the library is unloaded too. At the end of the program it runs before the driver's own
 * handlers, where a destructor would come after them. Windows has ended the driver's threads by then. */
static void halation_arrange_release(void) {
#ifndef _WIN32
    if (halation_opencl_process == 0) {
        halation_opencl_process = getpid();
        atexit(halation_release_at_exit);
    }
#endif
}

HALATION_SHARED_DEFINITION void halation_shared_release_opencl(void) {
    halation_lock_opencl();
    halation_close_sessions();
    halation_unlock_opencl();
}

/* From the first byte to the end of the last row. */
static uint64_t halation_span_bytes(const struct halation_view* view) {
    return (uint64_t)(view->box.axis[halation_y].count - 1) * (uint64_t)view->stride[halation_y] +
           (uint64_t)halation_row_bytes(view);
}

/* Copies between an image on the host and the packed one on the device, and waits for that. Drivers copy one block
 * several times faster than rows, so other strides go through packed memory. */
static void halation_transfer(const struct halation_launching* launching, const struct halation_view* host,
                              const struct halation_view* device, int is_upload) {
    const struct halation_opencl_api* const cl = launching->session->cl;
    const ptrdiff_t row_bytes = halation_row_bytes(host), stride = host->stride[halation_y];
    const int is_packed = stride == row_bytes, rows = host->box.axis[halation_y].count;
    const int rows_at_once = is_packed ? rows : halation_clamped((int)((4 << 20) / row_bytes), 1, rows);
    char* const packed = is_packed ? host->data : malloc((size_t)(rows_at_once * row_bytes));
    halation_note(launching->session, packed != NULL ? 0 : halation_cl_out_of_host_memory);
    for (int top = 0; packed != NULL && launching->session->failure == 0 && top < rows; top += rows_at_once) {
        const int count = halation_min(rows_at_once, rows - top);
        for (int y = 0; !is_packed && is_upload && y < count; ++y) {
            __builtin_memcpy(packed + y * row_bytes, host->data + (top + y) * stride, (size_t)row_bytes);
        }
        const int is_done = halation_note(
            launching->session, (is_upload ? cl->EnqueueWriteBuffer : cl->EnqueueReadBuffer)(
                                    launching->queue, (void*)(uintptr_t)device->device, 1, (size_t)(top * row_bytes),
                                    (size_t)(count * row_bytes), packed, 0, NULL, NULL));
        for (int y = 0; is_done && !is_packed && !is_upload && y < count; ++y) {
            __builtin_memcpy(host->data + (top + y) * stride, packed + y * row_bytes, (size_t)row_bytes);
        }
    }
    free(is_packed ? NULL : packed);
}

static int halation_run_from_host(struct halation_launching* launching, const struct halation_view* given,
                                  const char* hysteresis) {
    const struct halation_table* const table = launching->job->table;
    struct halation_view views[halation_image_count(table)];
    for (int image = 0; image < halation_image_count(table); ++image) {
        views[image] = given[image];
        views[image].data = NULL;
        views[image].stride[halation_y] = halation_row_bytes(&given[image]);
        if (given[image].data != NULL) {
            views[image].device =
                (uintptr_t)halation_take_buffer(launching->session, (size_t)halation_span_bytes(&views[image]));
        }
        if (given[image].data != NULL && image < table->input_count) {
            halation_transfer(launching, &given[image], &views[image], 1);
        }
    }
    halation_launch_all(launching, views, hysteresis);
    for (int image = table->input_count; image < halation_image_count(table); ++image) {
        halation_transfer(launching, &given[image], &views[image], 0);
    }
    return 0;
}

/* The bytes of an image in the buffer that its own is a part of, or else in its own. */
struct halation_extent {
    void* whole;
    size_t first, end;
};

static int halation_find_extent(const struct halation_session* session, const struct halation_view* view,
                                struct halation_extent* extent) {
    int (*const ask)(void*, unsigned, size_t, void*, size_t*) = session->cl->GetMemObjectInfo;
    void* context = NULL;
    size_t bytes = 0;
    if (view->stride[halation_y] < 0) {
        return halation_error_stride;
    }
    if (ask(view->data, halation_cl_buffer_context, sizeof context, &context, NULL) != 0 ||
        ask(view->data, halation_cl_buffer_bytes, sizeof bytes, &bytes, NULL) != 0 ||
        ask(view->data, halation_cl_buffer_parent, sizeof extent->whole, &extent->whole, NULL) != 0 ||
        ask(view->data, halation_cl_buffer_offset, sizeof extent->first, &extent->first, NULL) != 0 ||
        context != session->context || bytes < halation_span_bytes(view)) {
        return halation_error_buffer;
    }
    extent->whole = extent->whole != NULL ? extent->whole : view->data;
    extent->end = extent->first + (size_t)halation_span_bytes(view);
    return 0;
}

static int halation_run_on_buffers(struct halation_launching* launching, struct halation_view* views,
                                   const char* hysteresis) {
    struct halation_session* const session = launching->session;
    const struct halation_opencl_api* const cl = session->cl;
    const struct halation_table* const table = launching->job->table;
    struct halation_extent extents[halation_image_count(table)];
    for (int image = 0; image < halation_image_count(table); ++image) {
        extents[image] = (struct halation_extent){NULL, 0, 0};
        const int status =
            views[image].data != NULL ? halation_find_extent(session, &views[image], &extents[image]) : 0;
        if (status != 0) {
            return status;
        }
        views[image].device = (uintptr_t)views[image].data;
        views[image].data = NULL;
    }
    uint64_t properties = 0;
    cl->GetCommandQueueInfo(launching->queue, halation_cl_queue_properties, sizeof properties, &properties, NULL);
    launching->needs_barriers = (properties & halation_cl_out_of_order) != 0;
    halation_enqueued(launching, 0);
    if (session->last_event != NULL) {
        halation_note(session, cl->EnqueueBarrierWithWaitList(launching->queue, 1, &session->last_event, NULL));
        cl->ReleaseEvent(session->last_event);
        session->last_event = NULL;
    }
    for (int input = 0; input < table->input_count; ++input) {
        const struct halation_extent own = extents[input];
        int overlaps = 0;
        for (int output = table->input_count; output < halation_image_count(table); ++output) {
            overlaps |= own.whole == extents[output].whole && own.first < extents[output].end &&
                        extents[output].first < own.end;
        }
        void* const copy = overlaps ? halation_take_buffer(session, own.end - own.first) : NULL;
        if (copy != NULL) {
            halation_enqueued(launching, cl->EnqueueCopyBuffer(launching->queue, (void*)(uintptr_t)views[input].device,
                                                               copy, 0, 0, own.end - own.first, 0, NULL, NULL));
            views[input].device = (uintptr_t)copy;
        }
    }
    halation_launch_all(launching, views, hysteresis);
    /* Another queue can wait only for a command that has been flushed. */
    halation_note(session, cl->EnqueueBarrierWithWaitList(launching->queue, 0, NULL, &session->last_event));
    halation_note(session, cl->Flush(launching->queue));
    return 0;
}

static int halation_run_on_device(const struct halation_request* request, void* queue) {
    const struct halation_filter* const filter = request->filter;
    const int chosen = filter->piece_for(request->params);
    if (chosen < 0) {
        return halation_error_param;
    }
    const struct halation_piece* const piece = &filter->pieces[halation_opencl][chosen];
    const struct halation_table* const table = &piece->table;
    struct halation_size sizes[piece->size_count];
    struct halation_view views[halation_image_count(table)];
    uint64_t tuned[piece->tuned_words + 1];
    const struct halation_job job = {table, sizes, request->params, NULL, NULL, halation_mixed, tuned, NULL};
    int status = halation_sizes_for(request, piece, sizes);
    status = status != 0 ? status : halation_views_for(request, &job, views);
    /* Kernels count their samples in 32 bits. */
    for (int image = 0; status == 0 && image < halation_image_count(table); ++image) {
        const int64_t stride = queue != NULL ? views[image].stride[halation_y] : halation_row_bytes(&views[image]);
        const int64_t samples = stride / table->values[halation_value_of(table, image)].sample_bytes;
        status = samples * views[image].box.axis[halation_y].count > INT32_MAX ? halation_error_size : 0;
    }
    if (status != 0) {
        return status;
    }
    if (piece->tuned_words > 0) {
        piece->tune(request->params, tuned);
    }

    const struct halation_opencl_api* const cl = halation_lock_opencl();
    struct halation_session* const session = cl != NULL ? halation_session_for(cl, queue) : NULL;
    status = halation_error_no_device;
    if (session != NULL) {
        struct halation_launching launching = {
            session, queue != NULL ? queue : session->own_queue, 0, &job, piece->tuned_words, NULL, NULL, 0};
        const int refusal = queue != NULL ? halation_run_on_buffers(&launching, views, filter->hysteresis)
                                          : halation_run_from_host(&launching, views, filter->hysteresis);
        status = halation_end_call(session);
        status = refusal != 0 ? refusal : status;
        halation_arrange_release();
    }
    halation_unlock_opencl();
    return status;
}

HALATION_SHARED_DEFINITION int halation_shared_run_opencl(const struct halation_request* request) {
    return halation_run_on_device(request, NULL);
}

HALATION_SHARED_DEFINITION int halation_shared_enqueue(const struct halation_request* request, void* queue) {
    return queue != NULL ? halation_run_on_device(request, queue) : halation_error_pointer;
}
