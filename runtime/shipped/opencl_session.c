#include "opencl_session.h"

#include <stdlib.h>
#include <string.h>

#include "driver/builds.h"
#include "errors.h"

enum { halation_most_sessions = 4, halation_most_idle_calls = 64, halation_most_idle_device_bytes = 256 << 20 };

struct halation_kept_kernel {
    const char *source, *name;
    void *program, *kernel;
    struct halation_kept_kernel* next;
};

/* A table that may change has a copy of its numbers after this. */
struct halation_kept_buffer {
    void* buffer;
    size_t bytes;
    /* Of a table, and else null. */
    const void* numbers;
    int is_taken;
    unsigned last_call;
    struct halation_kept_buffer* next;
};

/* The most recently used first. */
static struct halation_session* halation_sessions;

int halation_note(struct halation_session* session, int code) {
    session->failure = session->failure != 0 ? session->failure : code;
    return session->failure == 0;
}

static void* halation_new(struct halation_session* session, size_t bytes) {
    void* const memory = session->failure == 0 ? calloc(1, bytes) : NULL;
    halation_note(session, memory != NULL ? 0 : halation_cl_out_of_host_memory);
    return memory;
}

/* OpenCL frees a buffer only once the commands that use it are done. */
static void halation_free_buffers(struct halation_session* session, unsigned most_calls, size_t most_bytes) {
    size_t idle_bytes = 0;
    for (struct halation_kept_buffer** place = &session->buffers; *place != NULL;) {
        struct halation_kept_buffer* const kept = *place;
        const unsigned calls = session->calls - kept->last_call;
        idle_bytes += calls > 0 ? kept->bytes : 0;
        if (calls >= most_calls || (calls > 0 && idle_bytes > most_bytes)) {
            *place = kept->next;
            session->cl->ReleaseMemObject(kept->buffer);
            free(kept);
        } else {
            place = &kept->next;
        }
    }
}

/* It and all after it. */
static void halation_close_from(struct halation_session** place) {
    while (*place != NULL) {
        struct halation_session* const session = *place;
        const struct halation_opencl_api* const cl = session->cl;
        *place = session->next;
        halation_free_buffers(session, 0, 0);
        while (session->kernels != NULL) {
            struct halation_kept_kernel* const kept = session->kernels;
            session->kernels = kept->next;
            kept->name != NULL ? cl->ReleaseKernel(kept->kernel) : cl->ReleaseProgram(kept->program);
            free(kept);
        }
        if (session->last_event != NULL) {
            cl->ReleaseEvent(session->last_event);
        }
        if (session->own_queue != NULL) {
            cl->ReleaseCommandQueue(session->own_queue);
        }
        cl->ReleaseContext(session->context);
        free(session);
    }
}

void halation_close_sessions(void) {
    halation_close_from(&halation_sessions);
}

static struct halation_session* halation_open_session(struct halation_session wanted) {
    const struct halation_opencl_api* const cl = wanted.cl;
    struct halation_session* const session = malloc(sizeof *session);
    void* platform = NULL;
    if (session != NULL && wanted.context != NULL) {
        cl->RetainContext(wanted.context);
    } else if (session != NULL && (wanted.device = halation_choose_device(cl, &platform)) != NULL) {
        const intptr_t properties[] = {halation_cl_context_platform, (intptr_t)platform, 0};
        wanted.context = cl->CreateContext(properties, 1, &wanted.device, NULL, NULL, NULL);
        if (wanted.context != NULL &&
            (wanted.own_queue = cl->CreateCommandQueue(wanted.context, wanted.device, 0, NULL)) == NULL) {
            cl->ReleaseContext(wanted.context);
            wanted.context = NULL;
        }
    }
    if (session == NULL || wanted.context == NULL) {
        free(session);
        return NULL;
    }
    *session = wanted;
    return session;
}

struct halation_session* halation_session_for(const struct halation_opencl_api* cl, void* queue) {
    struct halation_session wanted = {.cl = cl};
    if (queue != NULL &&
        (cl->GetCommandQueueInfo(queue, halation_cl_queue_context, sizeof(void*), &wanted.context, NULL) != 0 ||
         cl->GetCommandQueueInfo(queue, halation_cl_queue_device, sizeof(void*), &wanted.device, NULL) != 0)) {
        return NULL;
    }
    struct halation_session** place = &halation_sessions;
    for (int count = 1; *place != NULL; place = &(*place)->next, ++count) {
        if (queue == NULL ? (*place)->own_queue != NULL
                          : (*place)->context == wanted.context && (*place)->device == wanted.device) {
            break;
        }
        if (count == halation_most_sessions) {
            halation_close_from(place);
            break;
        }
    }
    struct halation_session* const session = *place != NULL ? *place : halation_open_session(wanted);
    if (session != NULL) {
        *place = session->next;
        session->next = halation_sessions;
        halation_sessions = session;
        session->failure = 0;
        ++session->calls;
    }
    return session;
}

/* The PTX that the driver has made for this device, to be freed. A context may have several, and it answers for all. */
static char* halation_binary_of(struct halation_session* session, void* program, size_t* bytes) {
    const struct halation_opencl_api* const cl = session->cl;
    unsigned count = 1, own = 0;
    halation_note(session, cl->GetProgramInfo(program, halation_cl_program_device_count, sizeof count, &count, NULL));
    void* devices[count];
    size_t sizes[count];
    char* binaries[count];
    memset(binaries, 0, sizeof binaries);
    if (!halation_note(session,
                       cl->GetProgramInfo(program, halation_cl_program_devices, sizeof devices, devices, NULL)) ||
        !halation_note(session, cl->GetProgramInfo(program, halation_cl_binary_sizes, sizeof sizes, sizes, NULL))) {
        return NULL;
    }
    while (own + 1 < count && devices[own] != session->device) {
        ++own;
    }
    *bytes = sizes[own];
    if ((binaries[own] = halation_new(session, *bytes + 1)) != NULL) {
        halation_note(session, cl->GetProgramInfo(program, halation_cl_binaries, sizeof binaries, binaries, NULL));
    }
    return binaries[own];
}

static void* halation_build(struct halation_session* session, const char* source) {
    const struct halation_opencl_api* const cl = session->cl;
    void* const device = session->device;
    struct halation_device_facts facts = {0, 0, 0, 0};
    cl->GetDeviceInfo(device, halation_cl_constant_bytes, sizeof facts.constant_bytes, &facts.constant_bytes, NULL);
    cl->GetDeviceInfo(device, halation_cl_float_config, sizeof facts.float_config, &facts.float_config, NULL);
    cl->GetDeviceInfo(device, halation_cl_constant_arguments, sizeof(uint32_t), &facts.constant_arguments, NULL);
    /* Other makers' devices refuse the question. */
    cl->GetDeviceInfo(device, halation_cl_nvidia_generation, sizeof(uint32_t), &facts.nvidia_generation, NULL);
    char options[halation_options_bytes];
    halation_build_options(&facts, options);

    int code = 0;
    void* program = cl->CreateProgramWithSource(session->context, 1, &source, NULL, &code);
    if (halation_note(session, code) &&
        halation_note(session, cl->BuildProgram(program, 1, &device, options, NULL, NULL)) &&
        facts.nvidia_generation != 0) {
        size_t bytes = 0;
        char* const ptx = halation_binary_of(session, program, &bytes);
        const size_t safe_bytes = session->failure == 0 ? halation_safe_ptx(ptx, bytes, NULL) : bytes;
        char* const safe = safe_bytes != bytes ? halation_new(session, safe_bytes + 1) : NULL;
        if (safe != NULL) {
            halation_safe_ptx(ptx, bytes, safe);
            cl->ReleaseProgram(program);
            program = cl->CreateProgramWithBinary(session->context, 1, &device, &safe_bytes, &safe, NULL, &code);
            halation_note(session, code != 0 ? code : cl->BuildProgram(program, 1, &device, options, NULL, NULL));
        }
        free(ptx);
        free(safe);
    }
    if (session->failure != 0 && program != NULL) {
        cl->ReleaseProgram(program);
    }
    return session->failure == 0 ? program : NULL;
}

/* The entry without a name holds the program. */
static const struct halation_kept_kernel* halation_entry_of(struct halation_session* session, const char* source,
                                                            const char* name) {
    for (const struct halation_kept_kernel* kept = session->kernels; kept != NULL; kept = kept->next) {
        if (kept->source == source && kept->name == name) {
            return kept;
        }
    }
    const struct halation_kept_kernel* const built = name != NULL ? halation_entry_of(session, source, NULL) : NULL;
    struct halation_kept_kernel* const kept = halation_new(session, sizeof *kept);
    int code = 0;
    if (kept != NULL) {
        *kept = (struct halation_kept_kernel){source, name, NULL, NULL, session->kernels};
        kept->program = built != NULL ? built->program : halation_build(session, source);
        kept->kernel = built != NULL ? session->cl->CreateKernel(kept->program, name, &code) : NULL;
    }
    if (!halation_note(session, code)) {
        free(kept);
        return NULL;
    }
    return session->kernels = kept;
}

void* halation_kernel_of(struct halation_session* session, const char* source, const char* name) {
    const struct halation_kept_kernel* const kept = halation_entry_of(session, source, name);
    return kept != NULL && session->failure == 0 ? kept->kernel : NULL;
}

static struct halation_kept_buffer* halation_add_buffer(struct halation_session* session, size_t bytes,
                                                        const void* numbers, int copies_numbers) {
    struct halation_kept_buffer* const kept = halation_new(session, sizeof *kept + (copies_numbers ? bytes : 0));
    int code = 0;
    if (kept != NULL) {
        const uint64_t flags = halation_cl_read_write | (numbers != NULL ? halation_cl_copy_host : 0);
        kept->buffer = session->cl->CreateBuffer(session->context, flags, bytes, numbers, &code);
        kept->bytes = bytes;
        kept->numbers = copies_numbers ? memcpy(kept + 1, numbers, bytes) : numbers;
        kept->next = session->buffers;
    }
    if (!halation_note(session, code)) {
        free(kept);
        return NULL;
    }
    return session->buffers = kept;
}

static void* halation_use(const struct halation_session* session, struct halation_kept_buffer* kept) {
    if (kept == NULL) {
        return NULL;
    }
    kept->is_taken = 1;
    kept->last_call = session->calls;
    return kept->buffer;
}

void* halation_take_buffer(struct halation_session* session, size_t bytes) {
    struct halation_kept_buffer* best = NULL;
    for (struct halation_kept_buffer* kept = session->buffers; kept != NULL; kept = kept->next) {
        const int serves = kept->numbers == NULL && !kept->is_taken && kept->bytes >= bytes && kept->bytes / 2 <= bytes;
        best = serves && (best == NULL || kept->bytes < best->bytes) ? kept : best;
    }
    return halation_use(session, best != NULL ? best : halation_add_buffer(session, bytes + (bytes == 0), NULL, 0));
}

void* halation_table_of(struct halation_session* session, const void* numbers, size_t bytes, int may_change) {
    struct halation_kept_buffer* kept = session->buffers;
    while (kept != NULL && !(may_change ? kept->numbers == kept + 1 && kept->bytes == bytes &&
                                              memcmp(kept->numbers, numbers, bytes) == 0
                                        : kept->numbers == numbers)) {
        kept = kept->next;
    }
    return halation_use(session, kept != NULL ? kept : halation_add_buffer(session, bytes, numbers, may_change));
}

void halation_return_buffer(struct halation_session* session, const void* buffer) {
    for (struct halation_kept_buffer* kept = session->buffers; kept != NULL; kept = kept->next) {
        kept->is_taken = kept->is_taken && kept->buffer != buffer;
    }
}

/* After a failure no buffer is kept, since the device may have run out of memory. */
int halation_end_call(struct halation_session* session) {
    for (struct halation_kept_buffer* kept = session->buffers; kept != NULL; kept = kept->next) {
        kept->is_taken = 0;
    }
    const int code = session->failure;
    halation_free_buffers(session, code == 0 ? halation_most_idle_calls : 0, halation_most_idle_device_bytes);
    return code == 0                                              ? 0
           : code <= -4 && code >= halation_cl_out_of_host_memory ? halation_error_memory
                                                                  : halation_error_device;
}
