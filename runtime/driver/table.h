#pragma once

#include "HalideRuntime.h"
#include "geometry.h"

/* A plan as the driver runs it: calls of kernels, each of which makes a value from earlier ones. The library fills
 * these structs when it plans a filter, and `halation compile` writes them as constants. They hold no image's size. */

/* What a kernel gets for an argument. */
enum {
    halation_context,
    halation_number,
    halation_numbers, /* A table of `count` numbers. */
    halation_input,   /* The operand `index`, of `count` channels. */
    halation_output,  /* Of `count` channels. Its buffer starts at (0, 0). */
    halation_first,   /* Where the output starts in its value, along the axis `index`. */
    halation_extent,  /* The output's pixels along the axis `index`. */
    halation_length,  /* The pixels of the value `index` along the axis `count`. */
    halation_param,   /* The caller's float number `index`. */
    halation_ahead,   /* To prefetch: the address of the first input, `index` rows below the output's end. */
    halation_ahead_stride,
    halation_opacity, /* One of the following, for the pixels that the call reads. */
    halation_rooms, /* In place of the context: those from `index` on, of the rooms that the context first points to. */
    halation_tuned_number,  /* It follows the params, and is word `index` of the job's `tuned`. */
    halation_tuned_numbers, /* A table of `count` such numbers, from that word on. */
};

/* The alpha of RGBA bytes: any, only 255, only 0, or below 255 somewhere in every window. */
enum { halation_mixed, halation_opaque, halation_clear, halation_translucent };

/* Memory in a compiled filter's workspace. A kernel there has one for each of its arrays, and allocates nothing. If the
 * first has no address, the kernel only raises each `bytes` to what it would need. */
struct halation_room {
    uint64_t address, bytes;
    /* The workspace's own note of what has been taken from it. */
    uint64_t taken;
};

struct halation_argument {
    int role, index, count;
    struct halide_type_t type;
    /* The bits of a number. For a table on a device, its handle. */
    uint64_t number;
    const void* numbers;
};

struct halation_operand {
    int value;
    struct halation_reach reach[halation_axes];
    int border;
    /* The bits of a constant border's sample. */
    uint64_t blank;
    /* Unless this is 0, the kernel takes its window's planes below one another, this many rows apart. */
    int plane_pitch;
    /* The kernel applies the border by itself, and gets only pixels of the image. */
    int is_sampled;
};

struct halation_kernel_call {
    /* Null for hysteresis, and for the end of a loop. */
    int (*kernel)(void** arguments);
    /* The value that it makes. */
    int value;
    const struct halation_operand* operands;
    int operand_count;
    const struct halation_argument* arguments;
    int argument_count;
    /* The axis that the kernel takes for its rows: y or z. */
    int row_axis;
    /* The least output that it can make. */
    int least_columns, least_rows;
    /* Its rows must be a multiple of the least. */
    int takes_whole_groups;
    /* It makes the first operand's border before the first row and after the last by itself. */
    int repeats_edge_rows;
    /* Its windows slide along a row and nothing depends on a pixel's place, so any piece of a row can be a row. */
    int may_fold;
    /* They slide down the columns too, so narrow pieces of an image can lie side by side. */
    int may_pack;
    /* Its first operand is RGBA bytes, and it is faster for being told their opacity. */
    int asks_opacity;
    /* Unless this is 0, its output has an axis of this many results between the lanes and the rows. */
    int results;
    /* Unless this is 0, it ends a loop of so many turns, whose first call is `loop_start`. After each turn, the first
     * half of its operands take the places of the second half, which are the values that the turn has made. */
    int turns, loop_start;
};

struct halation_value {
    int channels, sample_bytes;
    /* It is an input, or is made by a pass of its own. Any other lives only within a tile. */
    int is_kept;
    /* A window reads it, so its last rows stay for the tile's next strip. */
    int rolls;
    /* The last call that reads it and, for a kept value, the last pass. */
    int last_call, last_pass;
};

/* A kept value, and how to make it in tiles. */
struct halation_pass {
    /* In their order. The last makes the value. */
    const int* calls;
    int call_count;
    /* A tile's largest size, and the least to which it is cut so that all threads have work. */
    int tile[halation_axes], least_tile[halation_axes];
    /* By how many pixels a tile's inputs are larger than the tile. */
    int margin[halation_axes];
    /* The calls take turns on strips of about this many rows. */
    int strip_rows;
    /* Where rows are shorter than this with their margin, tiles and strips are as many times taller. */
    int full_width;
    /* Tiles and strips have multiples of this many rows, which with `aligns_rows` count from the top of the image. */
    int row_group, aligns_rows;
    /* The time for a pixel, in small steps on one sample. */
    double work;
};

/* The inputs are the first values. */
struct halation_table {
    const struct halation_value* values;
    int value_count, input_count;
    const struct halation_kernel_call* calls;
    int call_count;
    const struct halation_pass* passes;
    int pass_count;
    /* The values that the caller gets. The first of them is the last value. */
    const int* outputs;
    int output_count;
};

struct halation_job;
struct halation_stored;
struct halation_edges;

// NOLINTNEXTLINE(modernize-use-using): this is C.
typedef int halation_maker(const struct halation_job* job, const struct halation_kernel_call* call,
                           const struct halation_stored* const* operands, const struct halation_view* output,
                           void* context);

/* The parts of the driver that few filters need. It reaches them through pointers, so that others do not link them. */
struct halation_rarities {
    int (*make_by_opacity)(const struct halation_job* job, const struct halation_kernel_call* call,
                           const struct halation_stored* const* operands, const struct halation_view* output,
                           void* context, halation_maker* make);
    void (*join_edges)(struct halation_edges edges, int first, int end);
    void (*keep_strong_edges)(struct halation_edges edges);
};

/* One run of a table. */
struct halation_job {
    const struct halation_table* table;
    /* For each value, and then for the other images whose size a kernel takes. */
    const struct halation_size* sizes;
    /* Null while a compiled filter's memory is measured, and so is `tuned`. */
    const float* params;
    /* Null for a CPU. */
    const struct halide_device_interface_t* device;
    /* The driver sets this to the first input. */
    const struct halation_view* ahead;
    /* And this for a call that asks. */
    int opacity;
    /* What a compiled filter has worked out from the params. */
    const uint64_t* tuned;
    /* On a CPU. Null if no call needs them. */
    const struct halation_rarities* rarities;
};
