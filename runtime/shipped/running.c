/* Runs a compiled filter on a CPU. All its memory is one workspace: the caller's, or one that the system lends. */
#include "driver/borders.h"
#include "driver/driver.h"
#include "measuring.h"
#include "requests.h"

/* One run of a piece. It is the driver's context outside the tasks. */
struct halation_running {
    /* It comes first, since `halation_take` gets the context too. */
    struct halation_worker kept;
    const struct halation_piece* piece;
    struct halation_job job;
    halation_call call;
    /* The rooms of one thread as they were last measured, and for which pass. */
    struct halation_worker measured;
    int measured_pass;
    /* The threads' memory. */
    char* shares;
};

/* The tasks of one pass. Each thread takes the next until none is left. */
struct halation_tasks {
    const struct halation_running* running;
    halation_task task;
    uint8_t* work;
    int count, next, status;
};

static int halation_rooms_of(const struct halation_piece* piece) {
    return piece->room_count + piece->most_racks + 1;
}

static void halation_measure(struct halation_running* running, int pass) {
    if (pass != running->measured_pass) {
        running->measured.storage = &running->piece->storage[pass];
        halation_measure_pass(&running->job, pass, &running->measured);
        running->measured_pass = pass;
    }
}

static void halation_work(void* job, int thread) {
    struct halation_tasks* const tasks = job;
    const struct halation_running* const running = tasks->running;
    int next = __atomic_fetch_add(&tasks->next, 1, __ATOMIC_RELAXED);
    if (next >= tasks->count) {
        return;
    }
    struct halation_room rooms[halation_rooms_of(running->piece)];
    struct halation_worker worker = {rooms, rooms + running->piece->room_count, running->measured.storage};
    __builtin_memcpy(rooms, running->measured.rooms, sizeof rooms);
    halation_move_in(&worker, running->shares + (thread > 0 ? (size_t)thread * halation_worker_bytes(&worker) : 0));
    for (; next < tasks->count; next = __atomic_fetch_add(&tasks->next, 1, __ATOMIC_RELAXED)) {
        if (tasks->task(&worker, next, tasks->work) != 0) {
            __atomic_store_n(&tasks->status, halation_error_memory, __ATOMIC_RELAXED);
            return;
        }
    }
}

static int halation_share_out(void* context, int pass, halation_task task, int count, int threads, uint8_t* work) {
    struct halation_running* const running = context;
    struct halation_tasks tasks = {running, task, NULL, count, 0, 0};
    tasks.work = work;
    halation_measure(running, pass);
    if (threads > 1 && count > 1) {
        running->call.parallel_for(running->call.user, halation_min(threads, count), halation_work, &tasks);
    } else {
        halation_work(&tasks, 0);
    }
    return tasks.status;
}

static int halation_count_threads(void* context) {
    const halation_call* const call = &((const struct halation_running*)context)->call;
    return call->parallel_for != NULL ? call->threads : 1;
}

/* `rooms` has twice `halation_rooms_of`. */
static void halation_start(struct halation_running* running, struct halation_room* rooms) {
    const struct halation_piece* const piece = running->piece;
    running->measured = (struct halation_worker){rooms, rooms + piece->room_count, piece->storage};
    running->measured_pass = -1;
    rooms += halation_rooms_of(piece);
    running->kept = (struct halation_worker){rooms, rooms, &piece->storage[piece->table.pass_count]};
}

/* Returns the bytes for any region, which leave room to align them. The first pass is measured last. */
static uint64_t halation_measure_all(struct halation_running* running) {
    const struct halation_table* const table = &running->piece->table;
    halation_measure_kept(&running->job, &running->kept);
    uint64_t shares = 0;
    for (int pass = table->pass_count; pass-- > 0;) {
        const struct halation_box whole = halation_whole(running->job.sizes[halation_last_call(table, pass)->value]);
        halation_measure(running, pass);
        const uint64_t bytes = halation_worker_bytes(&running->measured) *
                               (uint64_t)halation_threads_for(&table->passes[pass], &whole, running->call.threads);
        shares = bytes > shares ? bytes : shares;
    }
    return halation_room_alignment + halation_worker_bytes(&running->kept) + shares;
}

/* The same. A tiny call would spend a sixth of its time on that, so the last result is kept, for a filter with few
 * rooms and one size. A thread that finds it in use does without. */
static uint64_t halation_measure_once(struct halation_running* running, const struct halation_request* request) {
    static struct {
        int is_in_use, width, height, threads;
        const struct halation_piece* piece;
        uint64_t bytes;
        struct halation_room rooms[32];
    } last;
    const size_t room_bytes = 2 * (size_t)halation_rooms_of(running->piece) * sizeof *last.rooms;
    if (request->size_count > 1 || room_bytes > sizeof last.rooms ||
        __atomic_exchange_n(&last.is_in_use, 1, __ATOMIC_ACQUIRE) != 0) {
        return halation_measure_all(running);
    }
    const int* const size = request->sizes->length;
    if (last.piece == running->piece && last.width == size[halation_x] && last.height == size[halation_y] &&
        last.threads == running->call.threads) {
        __builtin_memcpy(running->measured.rooms, last.rooms, room_bytes);
        running->measured_pass = 0;
    } else {
        last.piece = running->piece;
        last.width = size[halation_x];
        last.height = size[halation_y];
        last.threads = running->call.threads;
        last.bytes = halation_measure_all(running);
        __builtin_memcpy(last.rooms, running->measured.rooms, room_bytes);
    }
    const uint64_t bytes = last.bytes;
    __atomic_store_n(&last.is_in_use, 0, __ATOMIC_RELEASE);
    return bytes;
}

/* Without an operating system to ask, an Arm processor's own register says what it has. */
static int halation_ask_processor(void) {
#if defined(__aarch64__) && defined(__ELF__)
    uint64_t features = 0;
    __asm__ volatile("mrs %0, id_aa64isar0_el1" : "=r"(features));
    return (features >> 44 & 15) != 0 ? halation_dot_product : halation_baseline;
#else
    return halation_instruction_set();
#endif
}

/* The pieces for the best instruction set up to `most` that this processor runs, or null. */
static const struct halation_piece* halation_best_pieces(const struct halation_filter* filter, int most) {
    /* Each answer plus 2, or 0 until it is known: the processor's own, and the system's. */
    static int answers[2];
    while (most > 0 && filter->pieces[most] == NULL) {
        --most;
    }
    if (most > 0 || filter->system != NULL) {
        int* const known = &answers[filter->system != NULL];
        int answer = __atomic_load_n(known, __ATOMIC_RELAXED);
        if (answer == 0) {
            const int is_asked = filter->system != NULL && filter->system->instruction_set != NULL;
            answer = 2 + (is_asked ? filter->system->instruction_set() : halation_ask_processor());
            __atomic_store_n(known, answer, __ATOMIC_RELAXED);
        }
        most = halation_min(most, answer - 2);
    }
    while (most >= 0 && filter->pieces[most] == NULL) {
        --most;
    }
    return most >= 0 ? filter->pieces[most] : NULL;
}

static int halation_threads_of(const struct halation_filter* filter, int threads) {
    return halation_min(halation_most_threads, threads > 0              ? threads
                                               : filter->system != NULL ? filter->system->default_threads()
                                                                        : 1);
}

/* For all the pieces, so that one workspace serves any params. */
static uint64_t halation_most_bytes(const struct halation_request* request, const struct halation_piece* pieces,
                                    int threads) {
    uint64_t most = 0;
    for (const struct halation_piece* piece = pieces; piece < pieces + request->filter->piece_count; ++piece) {
        struct halation_size sizes[piece->size_count];
        struct halation_room rooms[2 * halation_rooms_of(piece)];
        struct halation_running running = {
            .piece = piece, .job = {.table = &piece->table, .sizes = sizes}, .call = {.threads = threads}};
        halation_start(&running, rooms);
        const uint64_t bytes = halation_sizes_for(request, piece, sizes) == 0 ? halation_measure_all(&running) : 0;
        most = bytes > most ? bytes : most;
    }
    return most;
}

HALATION_SHARED_DEFINITION size_t halation_shared_workspace_bytes(const struct halation_request* request, int threads) {
    const struct halation_piece* const pieces = halation_best_pieces(request->filter, halation_opencl - 1);
    const uint64_t bytes =
        pieces != NULL ? halation_most_bytes(request, pieces, halation_threads_of(request->filter, threads)) : 0;
    return bytes <= PTRDIFF_MAX ? (size_t)bytes : 0;
}

/* Cuts the outputs down to the call's region. */
static int halation_take_region(const halation_call* call, struct halation_view* outputs, int count) {
    const struct halation_box whole = outputs[0].box;
    const struct halation_box region = {{{call->x, call->width}, {call->y, call->height}, {0, 1}}};
    for (int index = 0; (call->x | call->y | call->width | call->height) != 0 && index < count; ++index) {
        for (int axis = halation_x; axis <= halation_y; ++axis) {
            const struct halation_span span = region.axis[axis];
            const int length = outputs[index].box.axis[axis].count;
            if (length != whole.axis[axis].count || span.first < 0 || span.count < 1 ||
                span.count > length - span.first) {
                return halation_error_region;
            }
        }
        outputs[index] = halation_part(&outputs[index], region);
    }
    return 0;
}

/* The address of a view's lowest byte, or of the one after its highest. */
static uintptr_t halation_limit(const struct halation_view* view, int is_highest) {
    const ptrdiff_t last_row = (view->box.axis[halation_y].count - 1) * view->stride[halation_y];
    return (uintptr_t)view->data + (uintptr_t)((last_row > 0) == is_highest ? last_row : 0) +
           (uintptr_t)(is_highest ? halation_row_bytes(view) : 0);
}

/* Moves the inputs that an output overlaps to `memory`. Returns their bytes, and with a null `memory` only that. */
static uint64_t halation_move_overlapped(const struct halation_table* table, struct halation_view* views,
                                         char* memory) {
    uint64_t bytes = 0;
    for (struct halation_view* input = views; input < views + table->input_count; ++input) {
        int overlaps = 0;
        for (int output = table->input_count; input->data != NULL && output < halation_image_count(table); ++output) {
            overlaps |= halation_limit(input, 0) < halation_limit(&views[output], 1) &&
                        halation_limit(&views[output], 0) < halation_limit(input, 1);
        }
        if (overlaps && memory != NULL) {
            const struct halation_view original = *input;
            input->data = memory + bytes;
            input->data += (0 - (uintptr_t)input->data) % sizeof(double);
            input->stride[halation_y] = halation_row_bytes(input);
            halation_copy_box(&original, input);
        }
        bytes += overlaps ? (uint64_t)halation_row_bytes(input) * (uint64_t)input->box.axis[halation_y].count : 0;
        bytes += overlaps ? sizeof(double) : 0;
    }
    return bytes;
}

HALATION_SHARED_DEFINITION int halation_shared_run(const struct halation_request* request, const halation_call* call,
                                                   int most_set) {
    const struct halation_filter* const filter = request->filter;
    const struct halation_system* const system = filter->system;
    const struct halation_piece* const pieces = halation_best_pieces(filter, most_set);
    const int chosen = filter->piece_for(request->params);
    if (pieces == NULL || chosen < 0) {
        return pieces == NULL ? halation_error_processor : halation_error_param;
    }
    const struct halation_piece* const piece = &pieces[chosen];
    const struct halation_table* const table = &piece->table;
    struct halation_size sizes[piece->size_count];
    struct halation_view views[halation_image_count(table)];
    struct halation_room rooms[2 * halation_rooms_of(piece)];
    uint64_t tuned[piece->tuned_words + 1];
    struct halation_running running;
    running.piece = piece;
    running.job =
        (struct halation_job){table, sizes, request->params, NULL, NULL, halation_mixed, tuned, filter->rarities};
    running.call = call != NULL ? *call : (halation_call){NULL, 0, 0, NULL, NULL, 0, 0, 0, 0};
    running.call.threads = halation_threads_of(filter, running.call.threads);
    if (running.call.parallel_for == NULL && system != NULL) {
        running.call.parallel_for = system->parallel_for;
    }
    int status = halation_sizes_for(request, piece, sizes);
    status = status != 0 ? status : halation_views_for(request, &running.job, views);
    status =
        status != 0 ? status : halation_take_region(&running.call, &views[table->input_count], table->output_count);
    if (status != 0) {
        return status;
    }

    halation_start(&running, rooms);
    const uint64_t bytes = halation_measure_once(&running, request),
                   copied = halation_move_overlapped(table, views, NULL);
    char* memory = running.call.workspace;
    if (memory != NULL || system == NULL) {
        const uint64_t promised =
            filter->piece_count > 1 ? halation_most_bytes(request, pieces, running.call.threads) : bytes;
        if (memory == NULL || running.call.workspace_bytes < promised + copied) {
            return halation_error_workspace;
        }
    } else if (bytes + copied > PTRDIFF_MAX || (memory = system->borrow((size_t)(bytes + copied))) == NULL) {
        return halation_error_memory;
    }
    if (copied != 0) {
        halation_move_overlapped(table, views, memory + bytes);
    }
    char* const start = memory + (0 - (uintptr_t)memory) % halation_room_alignment;
    halation_move_in(&running.kept, start);
    running.shares = start + halation_worker_bytes(&running.kept);
    if (piece->tuned_words > 0) {
        piece->tune(request->params, tuned);
    }
    static const struct halation_host host = {halation_count_threads, halation_share_out};
    status = halation_run(running.job, &host, views, &views[table->input_count], &running);
    if (running.call.workspace == NULL) {
        system->give_back(memory);
    }
    return status != 0 ? halation_error_memory : 0;
}

HALATION_SHARED_DEFINITION int halation_shared_size(const struct halation_request* request, int image, int* width,
                                                    int* height) {
    const struct halation_piece* const piece = halation_any_piece(request->filter);
    struct halation_size sizes[piece->size_count];
    const int status = halation_sizes_for(request, piece, sizes);
    if (status != 0 || width == NULL || height == NULL) {
        return status != 0 ? status : halation_error_pointer;
    }
    *width = sizes[halation_value_of(&piece->table, image)].length[halation_x];
    *height = sizes[halation_value_of(&piece->table, image)].length[halation_y];
    return 0;
}

HALATION_SHARED_DEFINITION const char* halation_shared_message(int code) {
    /* One after another, since the loader would have to mend each pointer of a table. */
#define HALATION_LIST_MESSAGE(name, macro, message) message "\0"
    const char* message = "no error\0" HALATION_ERRORS(HALATION_LIST_MESSAGE) "unknown error code";
#undef HALATION_LIST_MESSAGE
    for (int skipped = code >= 0 && code < halation_error_count ? code : halation_error_count; skipped > 0; ++message) {
        skipped -= *message == '\0';
    }
    return message;
}
