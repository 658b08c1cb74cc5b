/* What a filter that is not freestanding gets from the operating system, and its entry for Halide's buffers. */
#include <stdlib.h>

#include "pool.h"
#include "requests.h"

#if defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
#include <sys/auxv.h>

static int halation_ask_system(void) {
    const unsigned long has = getauxval(AT_HWCAP);
#ifdef __aarch64__
    const unsigned long dot_products = 1UL << 20;
    return (has & dot_products) != 0 ? halation_dot_product : halation_baseline;
#else
    const unsigned long neon = 1UL << 12;
    return (has & neon) != 0 ? halation_baseline : -1;
#endif
}
#define HALATION_ASK_SYSTEM halation_ask_system
#else
#define HALATION_ASK_SYSTEM NULL
#endif

/* It stays the same, since the size of a workspace depends on it. */
static int halation_default_threads(void) {
    static int known;
    int threads = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (threads == 0) {
        const char* const chosen = getenv("HL_NUM_THREADS");
        const long number = chosen != NULL ? strtol(chosen, NULL, 10) : 0;
        threads = number > halation_most_threads ? halation_most_threads
                  : number > 0                   ? (int)number
                                                 : halation_max(1, halation_processors());
        __atomic_store_n(&known, threads, __ATOMIC_RELAXED);
    }
    return threads;
}

/* Fresh pages cost more than a small filter, so a few workspaces wait for the next calls. Each starts with its size. */
enum { halation_idle_count = 4, halation_idle_bytes_of_a_thread = 128 << 20 };
static size_t* halation_idle[halation_idle_count];

static void* halation_borrow(size_t bytes) {
    size_t* block = NULL;
    for (int index = 0; block == NULL && index < halation_idle_count; ++index) {
        block = __atomic_exchange_n(&halation_idle[index], NULL, __ATOMIC_ACQUIRE);
    }
    if (block == NULL || *block < bytes) {
        free(block);
        if ((block = malloc(sizeof *block + bytes)) == NULL) {
            return NULL;
        }
        *block = bytes;
    }
    return block + 1;
}

static void halation_keep_idle(void* memory) {
    size_t* block = (size_t*)memory - 1;
    const int is_modest = *block <= (uint64_t)halation_idle_bytes_of_a_thread * (uint64_t)halation_default_threads();
    for (int index = 0; block != NULL && is_modest && index < halation_idle_count; ++index) {
        block = __atomic_exchange_n(&halation_idle[index], block, __ATOMIC_ACQ_REL);
    }
    free(block);
}

__attribute__((destructor)) static void halation_free_idle(void) {
    for (int index = 0; index < halation_idle_count; ++index) {
        free(__atomic_exchange_n(&halation_idle[index], NULL, __ATOMIC_ACQUIRE));
    }
}

HALATION_SHARED_DEFINITION const struct halation_system halation_shared_system = {
    HALATION_ASK_SYSTEM, halation_default_threads, halation_run_on_pool, halation_borrow, halation_keep_idle};

HALATION_SHARED_DEFINITION int halation_shared_run_buffers(const struct halation_filter* filter,
                                                           struct halide_buffer_t* const* buffers, const float* params,
                                                           int most_set) {
    const struct halation_table* const table = &halation_any_piece(filter)->table;
    const int count = halation_image_count(table);
    struct halation_image images[count];
    struct halation_size sizes[count], given[count];
    struct halation_request request = {filter, given, 0, images, params};
    for (int image = 0; image < count; ++image) {
        const struct halide_buffer_t* const buffer = buffers[image];
        const struct halation_value* const value = &table->values[halation_value_of(table, image)];
        if (buffer == NULL) {
            return halation_error_pointer;
        }
        const struct halide_dimension_t* const axes = buffer->dim;
        if (buffer->dimensions != 2 || buffer->type.code != filter->type_codes[image] ||
            buffer->type.bits != 8 * value->sample_bytes || (buffer->flags & halide_buffer_flag_device_dirty) != 0 ||
            axes[0].min != 0 || axes[1].min != 0 || axes[0].stride != 1 || axes[0].extent % value->channels != 0) {
            return halation_error_buffer;
        }
        images[image] = (struct halation_image){buffer->host, (ptrdiff_t)axes[1].stride * value->sample_bytes};
        sizes[image] = (struct halation_size){{axes[0].extent / value->channels, axes[1].extent, 1}};
        if (image == 0 || (image < table->input_count && (filter->free_inputs >> image & 1) != 0)) {
            given[request.size_count++] = sizes[image];
        }
    }
    for (int image = 0, width = 0, height = 0; image < count; ++image) {
        const int status = halation_shared_size(&request, image, &width, &height);
        if (status != 0 || width != sizes[image].length[halation_x] || height != sizes[image].length[halation_y]) {
            return status != 0 ? status : halation_error_buffer;
        }
    }
    return halation_shared_run(&request, NULL, most_set);
}
