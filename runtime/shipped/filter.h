#pragma once

#include "call.h"
#include "driver/processor.h"
#include "driver/sizes.h"
#include "driver/table.h"
#include "errors.h"

/* A compiled filter as constants, and the functions that run it. All the filters of a program share one copy of these,
 * which it does not export. `halation compile` puts a digest of this folder and the driver in place of "shared" in
 * their names, so that the filters of two versions each get their own. */
#ifdef _WIN32
#define HALATION_SHARED
#define HALATION_SHARED_DEFINITION
#else
#define HALATION_SHARED __attribute__((visibility("hidden")))
/* A program may link whole archives, or the sources of two filters. */
#define HALATION_SHARED_DEFINITION __attribute__((weak))
#endif

/* Where values lie in the workspace. A rack is some blocks of one size, and values that are never alive at once share
 * one. */
struct halation_storage {
    /* For each holder of `halation_take`, its rack, or -1 for none. */
    const int* racks;
    /* For each rack. */
    const int* blocks;
    int rack_count;
};

/* The table for one instruction set, and for a part of the params' ranges. */
struct halation_piece {
    struct halation_table table;
    const struct halation_size_rule* rules;
    int rule_count;
    /* The rule for each of a job's sizes. */
    const int* size_rules;
    int size_count;
    /* For the tiles of each pass, and then for the kept values. */
    const struct halation_storage* storage;
    /* The rooms of all its kernels, and the most racks that one storage has. */
    int room_count, most_racks;
    /* Fills a job's `tuned`, unless that has no words. */
    void (*tune)(const float* params, uint64_t* tuned);
    int tuned_words;
};

/* What a filter gets from the operating system. */
struct halation_system {
    int (*instruction_set)(void);
    int (*default_threads)(void);
    /* Always runs the task 0, and of the others those that start before that has returned. */
    void (*parallel_for)(void* user, int count, void (*task)(void* job, int index), void* job);
    /* Null when memory runs out. */
    void* (*borrow)(size_t bytes);
    void (*give_back)(void* memory);
};

enum { halation_opencl = halation_instruction_sets, halation_most_threads = 256 };

struct halation_filter {
    /* By instruction set, and then for OpenCL. Null where it was not compiled. */
    const struct halation_piece* pieces[halation_opencl + 1];
    int piece_count;
    /* -1 if a param is out of range. */
    int (*piece_for)(const float* params);
    /* A bit for each input: that it is read at all, and that it may have any size. */
    unsigned read_inputs, free_inputs;
    /* For each image, Halide's code for the kind of its samples. */
    const int* type_codes;
    int longest_side;
    /* Null for a freestanding filter. */
    const struct halation_system* system;
    /* As in a job. */
    const struct halation_rarities* rarities;
    /* The OpenCL source of hysteresis, where it is needed. */
    const char* hysteresis;
};

struct halation_image {
    /* Its first sample, or a `cl_mem`. */
    const void* data;
    ptrdiff_t stride;
};

/* The arguments of one of a filter's functions. */
struct halation_request {
    const struct halation_filter* filter;
    /* Those of `in`, and of each input that may have any size. Functions that do not need the latter give only one. */
    const struct halation_size* sizes;
    int size_count;
    /* The inputs, and then the outputs. */
    const struct halation_image* images;
    const float* params;
};

/* On the best instruction set up to `most_set`. `call` may be null. */
HALATION_SHARED int halation_shared_run(const struct halation_request* request, const halation_call* call,
                                        int most_set);
HALATION_SHARED size_t halation_shared_workspace_bytes(const struct halation_request* request, int threads);
/* Of an image, counted as in a request. */
HALATION_SHARED int halation_shared_size(const struct halation_request* request, int image, int* width, int* height);
HALATION_SHARED const char* halation_shared_message(int code);
HALATION_SHARED extern const struct halation_rarities halation_shared_rarities;

/* These two are not for freestanding filters. */
HALATION_SHARED extern const struct halation_system halation_shared_system;
HALATION_SHARED int halation_shared_run_buffers(const struct halation_filter* filter,
                                                struct halide_buffer_t* const* buffers, const float* params,
                                                int most_set);

/* With images in the host's memory, and in buffers of a queue's device. */
HALATION_SHARED int halation_shared_run_opencl(const struct halation_request* request);
HALATION_SHARED int halation_shared_enqueue(const struct halation_request* request, void* queue);
HALATION_SHARED void halation_shared_release_opencl(void);
